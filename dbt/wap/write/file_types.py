"""Checks the types that Spark infers for CSV and JSON against the text that they were inferred from.

Spark takes `12F` for a float, `10:30` for today and `007` for 7, and rounds any fraction to a double.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from dbt.wap.core.sql import quote_name, quote_string
from dbt.wap.core.types import Array, Struct, Type
from dbt.wap.spark.sessions.session import Session

_MAX_PRECISION = 38
_DOUBLE_DIGITS = 15  # A double gives back any number of that many digits.
_WHOLE = r"-?(0|[1-9]\d*)"
_NUMBER = rf"({_WHOLE}(\.\d*)?|-?\.\d+)([eE][+-]?\d+)?"
_NOT_FINITE = "(NaN|-?Inf(inity)?)"
_DAY = r"\d{4}-\d\d?-\d\d?"
_MOMENT = _DAY + r"([T ]\d\d?(:\d\d?(:\d\d?(\.\d{0,6}0*)?)?)?( ?(Z|UTC|GMT|[+-][\d:]+|\[?[A-Z]\w+/[\w/+-]+\]?))?)?"
# `12E3` is more often a part than a power of ten, unless its column holds other measurements.
_CODE, _MEASURE = r"\d+E\d+|\d\d+e\d+", r"-.*|.*(\.|[eE][+-]).*"
_FORMAT_OPTIONS = {"date": "dateformat", "timestamp": "timestampformat", "timestamp_ntz": "timestampntzformat"}


@dataclass(frozen=True)
class TextColumn:
    text: str  # SQL for the value as it was written. In JSON it may be a struct or an array of texts.
    type: Type  # What Spark infers.


@dataclass(frozen=True)
class _Leaf:
    text: str
    type: str
    arrays: tuple[tuple[str, str], ...]  # Each array around it, with the name of its element.

    @property
    def texts(self) -> str:
        """SQL for all that one row holds of it, as a flat array."""
        texts = f"array(cast({self.text} as string))"
        for array, element in reversed(self.arrays):
            texts = f"coalesce(flatten(transform({array}, {element} -> {texts})), array())"
        return texts


class _Findings(NamedTuple):
    """What is true of one leaf's texts. All but the first are known only for doubles."""

    is_plain: bool
    has_code: bool
    has_measure: bool
    loses_digits: bool
    has_letter: bool
    whole_digits: int
    scale: int

    def decide(self, inferred: str) -> str:
        if not self.is_plain or (self.has_code and not self.has_measure):
            return "string"
        if not self.loses_digits:
            return inferred
        precision = self.whole_digits + self.scale
        return "string" if self.has_letter or precision > _MAX_PRECISION else f"decimal({precision},{self.scale})"


def convert(text: str, kind: Type, options: Mapping[str, str]) -> str:
    """SQL for the text as that type. Only Spark's reader knows the options that describe dates."""
    told = {key: value for key, value in options.items() if key in (*_FORMAT_OPTIONS.values(), "timezone", "locale")}
    if kind not in _FORMAT_OPTIONS or not told:
        return f"try_cast({text} as {kind})"
    pairs = ", ".join(quote_string(each) for pair in {**told, "sep": "\x01"}.items() for each in pair)
    return f"from_csv({text}, 'value {kind}', map({pairs})).value"


def faithful_types(
    session: Session, source: str, columns: Sequence[TextColumn], options: Mapping[str, str]
) -> list[Type]:
    """Each column's type, with a decimal or text wherever Spark's would change a value. It reads the files once."""
    leaves: list[_Leaf] = []

    def collect(leaf: _Leaf) -> str:
        if leaf.type not in ("string", "boolean", "void"):
            leaves.append(leaf)
        return leaf.type

    for column in columns:
        _map_leaves(column.text, column.type, collect)
    rows = session.run(_survey(source, leaves, options)).rows if leaves else ()
    found = {leaves[index]: _Findings(*answers).decide(leaves[index].type) for index, *answers in rows}
    return [_map_leaves(column.text, column.type, lambda leaf: found.get(leaf, leaf.type)) for column in columns]


def _map_leaves(
    text: str, kind: Type, change: Callable[[_Leaf], str], arrays: tuple[tuple[str, str], ...] = ()
) -> Type:
    if isinstance(kind, Struct):
        return Struct(
            tuple(
                replace(each, type=_map_leaves(f"{text}.{quote_name(each.name)}", each.type, change, arrays))
                for each in kind.fields
            )
        )
    if isinstance(kind, Array):
        element = f"__element_{len(arrays)}"
        return Array(_map_leaves(element, kind.element, change, (*arrays, (text, element))))
    return change(_Leaf(text, str(kind), arrays))


def _survey(source: str, leaves: Sequence[_Leaf], options: Mapping[str, str]) -> str:
    """SQL for each leaf's index and `_Findings`. Cells become rows, as Spark is slow to plan checks for each column."""
    cells = ", ".join(f"struct({index}, '{leaf.type}', {leaf.texts})" for index, leaf in enumerate(leaves))
    plain = " ".join(f"when '{kind}' then {_is_plain(kind, options)}" for kind in sorted({x.type for x in leaves}))
    double, digits = "try_cast(text as double)", _digits("text")
    # A double is printed with up to 17 digits, and some Java versions choose other last ones than the file's writer.
    most = f"if({_matches('.*[eE].*')}, {_DOUBLE_DIGITS + 2}, {_DOUBLE_DIGITS})"
    is_ordinary = f"length({digits}) <= {most} and abs({double}) between 1e-300d and 1e300d"
    printed = f"format_string(concat('%.', least(length({digits}), 20) - 1, 'e'), {double})"
    of_doubles = (
        _matches(_CODE),
        _matches(_MEASURE),
        f"case when {digits} = '' or {is_ordinary} then false else {_digits(printed)} != {digits} end",
        _matches(".*[a-zA-Z].*"),
        "length(regexp_extract(text, '^[ 0-]*([0-9]*)'))",
        "length(regexp_extract(text, '[.]([0-9]*[1-9])'))",
    )
    findings = ", ".join(f"max(if(kind = 'double', {each}, null))" for each in of_doubles)
    return (
        f"select leaf, min(case kind {plain} end), {findings} "
        f"from (select inline(array({cells})) as (leaf, kind, texts) from {source}) "
        "lateral view explode(texts) as text where text is not null group by leaf"
    )


def _is_plain(kind: str, options: Mapping[str, str]) -> str:
    if kind in _FORMAT_OPTIONS:
        shape = "true" if _FORMAT_OPTIONS[kind] in options else _matches(_DAY if kind == "date" else _MOMENT)
    elif kind.endswith(("int", ",0)")):
        shape = _matches(_WHOLE + r"\.?")
    else:
        shape = _matches(f"{_NUMBER}|{_NOT_FINITE}")
    return f"{convert('text', kind, options)} is not null and {shape}"


def _matches(pattern: str) -> str:
    return f"trim(text) rlike {quote_string(f'^({pattern})$')}"


def _digits(number: str) -> str:
    """SQL for the significant digits."""
    return f"trim('0' from regexp_replace({number}, '[eE].*|[^0-9]', ''))"
