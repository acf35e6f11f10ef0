"""Reads numbers with decimal points or commas, thousands separators and units, without rounding."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

from dbt.wap.write.seeds.column import RawColumn
from dbt.wap.write.seeds.messages import excerpt

# Each text of a column as a plain number with a decimal point, such as `-1234.50` or `1.5e-7`.
Numbers = Mapping[str, str]
# The column by each decimal mark. A reading omits what it cannot read.
Readings = Mapping[str, Numbers]

_CURRENCY = "[$¢£¥؋ƒ៛฿﷼\u20a0-\u20bf]"
_UNIT = re.compile(rf"([+-]?)(?:({_CURRENCY}|%)\s?(.+)|(.+?)\s?({_CURRENCY}|%))")
_GROUP_MARKS = " '\u00a0\u202f\u2009\u2019"
_NOT_FINITE = re.compile(r"nan|[+-]?inf(?:inity)?", re.IGNORECASE)
_TO_ASCII = {0x2212: "-", **{ord(each) + 0xFEE0: each for each in "0123456789."}}  # The minus sign, and wide forms.
_DEBIT = re.compile(r"^\((.+)\)$|^(.+)-$")  # Unasked, `(1)` may be a footnote and `5-` a grade.

_LEADING_ZERO = re.compile(rf"[+-]?{_CURRENCY}?0[0-9]")
# A plus marks a phone number, and `12E3` is more often a part than a power of ten, unless the column measures.
_CODE = re.compile(r"\+|[0-9]{2,}[eE][0-9]+$")
_MEASURE = re.compile(rf"^-|^0$|[.,][0-9]{{1,6}}$|[.,][0-9]*[eE]|[eE][+-]|%|{_CURRENCY}")
_ALL_CODES = re.compile(r"[0-9]{1,3}(?:\.[012][0-9]{2}){3}|[0-9]E[0-9]+|(?i:nan|inf|infinity)")
_GROUPED_DIGITS = re.compile(r"\+?[0-9]{1,3}(?:(?:\.[0-9]{3}){2,}|(?:\s[0-9]{3})+)")


def _pattern(decimal_mark: str, group_mark: str) -> re.Pattern[str]:
    mark = re.escape(decimal_mark)
    thousands = rf"[1-9][0-9]{{0,2}}([{group_mark}{_GROUP_MARKS}])[0-9]{{3}}(?:\1[0-9]{{3}})*"
    lakhs = r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if group_mark == "," else ""
    whole = rf"(?:[0-9]+|{thousands}{lakhs})"
    return re.compile(rf"[+-]?(?:{whole}(?:{mark}[0-9]*)?|{mark}[0-9]+)(?:[eE][+-]?[0-9]{{1,3}})?")


_SPELLINGS = {
    mark: (_pattern(mark, group), str.maketrans(mark, ".", group + _GROUP_MARKS))
    for mark, group in {".": ",", ",": "."}.items()
}


@dataclass(frozen=True)
class Habits:
    """What the rest of the file says about a column that could be read both ways."""

    delimiter: str
    is_detected: bool  # The delimiter was not configured, so dbt has no reading of this file.
    stated: str | None  # The seed's `decimal_mark`.
    mark: str | None  # The decimal mark on which all columns that show one agree.

    @staticmethod
    def of(columns: Iterable[Readings | str], delimiter: str, *, is_detected: bool, stated: str | None) -> "Habits":
        marks = {_own_mark(each) for each in columns if not isinstance(each, str)} - {None}
        return Habits(delimiter, is_detected, stated, marks.pop() if len(marks) == 1 else None)


def read_numbers(texts: Sequence[str], is_declared: bool, stated: str | None) -> Readings | str:
    """The readings, or the first text that is no number in the same unit as the others, or "" if they are codes."""
    readings: dict[str, dict[str, str]] = {".": {}, ",": {}}
    unit = bare = ""
    for text in texts:
        if text.isascii() and text.isdigit():
            readings["."][text] = readings[","][text] = text
            bare = bare or text.strip("0")
        elif _NOT_FINITE.fullmatch(text):
            readings["."][text] = readings[","][text] = str(Decimal(text))
        else:
            signed = (_DEBIT.sub(r"-\1\2", text) if is_declared else text).translate(_TO_ASCII)
            found = _UNIT.fullmatch(signed)
            digits, own_unit = (found[1] + (found[3] or found[4]), found[2] or found[5]) if found else (signed, "")
            unit, bare = unit or own_unit, bare or ("" if own_unit else text.strip("0.,"))
            for mark, (pattern, plain) in _SPELLINGS.items():
                if own_unit in ("", unit) and stated in (None, mark) and pattern.fullmatch(digits):
                    readings[mark][text] = digits.translate(plain).lstrip("+")
        if (unit == "%" and bare) or not (text in readings["."] or text in readings[","]):
            return text
    return readings if is_declared or not _are_codes([text.translate(_TO_ASCII) for text in texts]) else ""


def _are_codes(texts: Sequence[str]) -> bool:
    if any(map(_LEADING_ZERO.match, texts)) or all(map(_ALL_CODES.fullmatch, texts)):
        return True
    # Amounts vary in length. Phone and tax numbers such as `612 345 678` do not.
    is_one_length = all(map(_GROUPED_DIGITS.fullmatch, texts)) and len(set(map(len, texts))) == 1
    return is_one_length or (any(map(_CODE.match, texts)) and not any(map(_MEASURE.search, texts)))


def _own_mark(readings: Readings) -> str | None:
    only_point, only_comma = readings["."].keys() - readings[","], readings[","].keys() - readings["."]
    return None if bool(only_point) == bool(only_comma) else "." if only_point else ","


def settle(column: RawColumn, readings: Readings, habits: Habits, *, is_declared: bool, scale: int | None) -> Numbers:
    """The one right reading. `scale` is that of the declared type, if it has one."""
    point, comma = readings["."], readings[","]
    if mark := _own_mark(readings):
        return readings[mark]
    if with_comma := next((text for text in comma if text not in point), None):
        with_point = next(text for text in point if text not in comma)
        cause = f"implies a decimal comma, but {excerpt(with_point)} implies a decimal point"
        raise column.error(with_comma, cause, "Write every number like 1234.5")
    unclear = [text for text in point if point[text] != comma[text]]
    text = next(iter(unclear), "")
    # Semicolons come from places that write decimal commas, so points in other columns prove little there.
    if not text or not (habits.mark == "," or (habits.delimiter == ";" and ("," in text or not habits.mark))):
        return point

    has_room = scale is None or scale >= 3
    chosen: Numbers | None = point
    if habits.delimiter == "," or ("," in text and scale == 0):
        pass  # Whatever the other columns hold: their `3,7` may be a list.
    elif "," not in text:
        if not has_room or (not is_declared and (habits.mark or _look_like_thousands(point, unclear))):
            chosen = None
    elif habits.mark == ",":
        is_suspect = (is_declared or habits.delimiter != ";") and _look_like_thousands(comma, unclear)
        chosen = comma if has_room and not is_suspect else None
    elif habits.is_detected:
        chosen = None
    way_out = f'Set `decimal_mark: "."` for {point[text]} or `decimal_mark: ","` for {comma[text]}'
    if chosen is None:
        raise column.error(text, f"is ambiguous: it could be {point[text]} or {comma[text]}", way_out)
    column.note(text, f"is ambiguous, and is read as {chosen[text]}", way_out)
    return chosen


def _look_like_thousands(numbers: Numbers, unclear: Sequence[str]) -> bool:
    """No fraction needs the zeros of `1.500` and `25.000`, and whatever pads those would pad `950` too."""
    zeros = [len(numbers[text]) - len(numbers[text].rstrip("0")) for text in unclear]
    has_unpadded = any(number.isdigit() and number != "0" for number in numbers.values())
    return any(zeros) if has_unpadded else all(zeros) and sum(zeros) >= 3
