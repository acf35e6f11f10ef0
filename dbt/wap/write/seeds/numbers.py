"""Reads numbers with decimal points or commas, thousands separators and units, without rounding."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from dbt.wap.write.seeds.column import RawColumn

# Each text of a column as a plain number with a decimal point, such as `-1234.50` or `1.5e-7`.
Numbers = Mapping[str, str]

_CURRENCY = "[$¢£¥؋ƒ៛฿﷼\u20a0-\u20bf]"
_UNIT = re.compile(rf"([+-]?)(?:({_CURRENCY}) ?(.+)|(.+?)\s?({_CURRENCY}|%))")
_GROUP_MARKS = " '\u00a0\u202f\u2009\u2019"
_WITHOUT_GROUP_MARKS = str.maketrans("", "", _GROUP_MARKS)
_PLAIN = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")

# A leading plus or zero marks a phone number or a code, and `12E3` is more often a part than a power of ten.
_CODE = re.compile(rf"\+|-?{_CURRENCY}?0[0-9]|[0-9]+E[0-9]+$|[0-9]{{2,}}e[0-9]+$")
_GROUPED_DIGITS = re.compile(r"[0-9]{1,3}(?:\.[0-9]{3}){2,}|[0-9]{1,3}(?:\s[0-9]{3})+")
_IP_ADDRESS = re.compile(r"[0-9]{1,3}(?:\.[012][0-9]{2}){3}")


def _pattern(decimal_mark: str, group_mark: str) -> re.Pattern[str]:
    mark = re.escape(decimal_mark)
    thousands = rf"[1-9][0-9]{{0,2}}([{group_mark}{_GROUP_MARKS}])[0-9]{{3}}(?:\1[0-9]{{3}})*"
    lakhs = r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if group_mark == "," else ""
    whole = rf"(?:[0-9]+|{thousands}{lakhs})"
    return re.compile(rf"[+-]?(?:{whole}(?:{mark}[0-9]*)?|{mark}[0-9]+)(?:[eE][+-]?[0-9]{{1,3}})?")


_GROUP_MARK = {".": ",", ",": "."}
_PATTERNS = {mark: _pattern(mark, group) for mark, group in _GROUP_MARK.items()}


@dataclass(frozen=True)
class Readings:
    """A column read with a decimal point and with a decimal comma. A reading omits what it cannot read."""

    texts: Sequence[str]
    point: Numbers
    comma: Numbers

    @property
    def by_point(self) -> bool:
        return len(self.point) == len(self.texts)

    @property
    def by_comma(self) -> bool:
        return len(self.comma) == len(self.texts)

    @property
    def mark(self) -> str | None:
        """The decimal mark, if this column alone settles it."""
        if self.by_point == self.by_comma:
            return None
        return "." if self.by_point else ","


@dataclass(frozen=True)
class Habits:
    """What the rest of the file says about a column that could be read both ways."""

    mark: str | None  # The decimal mark on which all columns that show one agree.
    semicolons: bool

    @property
    def settles_commas(self) -> bool:
        # Semicolons come from places that write decimal commas, so a column of points there proves little.
        return self.mark == "," or (self.mark == "." and not self.semicolons)


def read_both_ways(texts: Sequence[str]) -> Readings | str:
    """The readings, or the first text that is not a number in the same unit as the others."""
    point: dict[str, str] = {}
    comma: dict[str, str] = {}
    unit = bare = ""
    for text in texts:
        digits, own_unit = (text, "") if _PLAIN.fullmatch(text) else _split_unit(text)
        unit = unit or own_unit
        bare = bare or ("" if own_unit else text.strip("0.,"))
        if own_unit not in ("", unit) or (unit == "%" and bare):
            return text
        if digits.isascii() and digits.isdigit():
            point[text] = comma[text] = digits
            continue
        for mark, reading in ((".", point), (",", comma)):
            if _PATTERNS[mark].fullmatch(digits):
                ungrouped = digits.replace(_GROUP_MARK[mark], "").translate(_WITHOUT_GROUP_MARKS)
                reading[text] = ungrouped.replace(",", ".").lstrip("+")
        if text not in point and text not in comma:
            return text
    return Readings(texts, point, comma)


def are_codes(texts: Sequence[str]) -> bool:
    """Whether the texts are identifiers, even if they could be read as numbers."""
    if any(map(_CODE.match, texts)) or all(map(_IP_ADDRESS.fullmatch, texts)):
        return True
    # Amounts vary in length. Phone and tax numbers such as `612 345 678` do not.
    return all(map(_GROUPED_DIGITS.fullmatch, texts)) and len(set(map(len, texts))) == 1


def habits_of_file(readings: Iterable[Readings], delimiter: str) -> Habits:
    marks = {each.mark for each in readings} - {None}
    return Habits(marks.pop() if len(marks) == 1 else None, semicolons=delimiter == ";")


def settle(column: RawColumn, readings: Readings, habits: Habits, *, whole: bool = False) -> Numbers:
    """The one right reading. `whole` says that the column's declared type has no fraction."""
    point, comma = readings.point, readings.comma
    if readings.mark:
        return point if readings.by_point else comma
    if not readings.by_point:
        with_comma = next(text for text in readings.texts if text not in point)
        with_point = next(text for text in readings.texts if text not in comma)
        cause = f"implies a decimal comma, but {column.cite(with_point)} implies a decimal point"
        raise column.error(with_comma, cause, "Write every number like 1234.5")

    unclear = [text for text in readings.texts if point[text] != comma[text]]
    points_in_doubt = bool(unclear) and _may_group_with_points(readings, habits)
    for text in unclear:
        if "," in text and not (whole or habits.settles_commas):
            way_out = f"Write {comma[text]} or {point[text]}, or declare the column bigint for thousands"
            raise column.error(text, f"is ambiguous: it could be {comma[text]} or {point[text]}", way_out)
        if "." in text and points_in_doubt:
            way_out = f"Write {point[text].replace('.', ',')} or {comma[text]}"
            raise column.error(text, f"is ambiguous: it could be {point[text]} or {comma[text]}", way_out)
    return comma if habits.mark == "," else point


def _may_group_with_points(readings: Readings, habits: Habits) -> bool:
    """`1.500` is a plain number, so its surroundings can cast doubt on it but cannot make it 1500."""
    if habits.mark or not habits.semicolons:
        return habits.mark == ","
    # Whatever pads 1.5 to `1.500` would also pad 950 to `950.000`.
    numbers = readings.point.values()
    padded = any("." in number and number.endswith("0") for number in numbers)
    return padded and any("." not in number and number != "0" for number in numbers)


def _split_unit(text: str) -> tuple[str, str]:
    found = _UNIT.fullmatch(text)
    if not found:
        return text, ""
    return found[1] + (found[3] or found[4]), found[2] or found[5]
