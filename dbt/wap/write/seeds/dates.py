"""Reads dates and timestamps, and never guesses the order of day and month."""

import re
from contextlib import suppress
from datetime import date, datetime, timezone
from typing import NamedTuple

from dbt.wap.core.errors import WapError
from dbt.wap.write.seeds.column import RawColumn
from dbt.wap.write.seeds.messages import excerpt

_CLOCK = (
    r"(?P<clock>(?:T|,? +)(?P<hour>\d\d?)(?::(?P<minute>\d\d?)(?::(?P<second>\d\d?)(?:[.,](?P<fraction>\d+))?)?)?"
    r"(?: ?(?P<half>[AaPp])[Mm])?"
    r"(?: ?(?P<zone>Z|UTC|GMT|[+-]\d\d?(?::?\d\d)??)| ?(?P<place>[A-Z][\w/+:-]+))?)?"
)
_YEAR_FIRST = re.compile(rf"(?P<year>\d{{4}})(?P<mark>[-/.])(?P<a>\d\d?)(?P=mark)(?P<b>\d\d?){_CLOCK}", re.A)
_YEAR_LAST = re.compile(rf"(?P<a>\d\d?)(?P<mark>[-/.])(?P<b>\d\d?)(?P=mark)(?P<year>\d{{4}}|\d\d){_CLOCK}", re.A)
_ANY_DAY = re.compile(rf"(?P<day>.+?){_CLOCK}", re.A)
_COMPACT = re.compile(r"(\d{4})(-?)(\d\d)\2(\d\d)(?:T(\d\d)(\d\d)(\d\d)?(.*))?", re.A)
_YEAR_OR_MONTH = re.compile(r"(\d{4})(?:-(\d\d?))?", re.A)
DATE_LIKE = re.compile(
    r"\d\d?/\d\d?/\d\d\b|\d\d[-.]\d\d[-.]\d\d\b|\d\d?[-/.]\d\d?[-/.][129]\d{3}\b|\d{4}(?:[-/.]\d\d?[-/.]\d|[-\dW]*T\d)"
    r"|(?:\d\d?[ -])?(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?[ -](?:\d\d?, |\d\d)",
    re.IGNORECASE,
)
_ORDERS = ("%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%Y %m %d", "%d %b %Y", "%d %B %Y", "%d %b %y", "%b %y")
_SUGGESTED = (*(order.replace(" ", mark) for mark in "/-. " for order in _ORDERS), "%b %d, %Y", "%B %d, %Y", "%b %Y")


class Moment(NamedTuple):
    day: str
    clock: str = ""
    fraction: str = ""
    zone: str = ""

    @property
    def timestamp(self) -> str:
        return f"{self.day} {self.clock or '00:00:00'}{self.fraction and '.'}{self.fraction[:6]}{self.zone}"


class Doubt(NamedTuple):
    """Why a column is not read as dates."""

    text: str
    cause: str

    def way_out(self, column: str) -> str:
        first, *others = [each for each in _SUGGESTED if _by_format(self.text, each)] or _SUGGESTED[:1]
        setting = " or ".join([f'`date_format: {{{column}: "{first}"}}`', *(f'`"{each}"`' for each in others)])
        return f"Write it like 2024-12-31, give its format, such as {setting}"


def check_format(date_format: str, shown_as: str) -> None:
    """`strptime` would take 1900 for a missing year, and January where `%M` was typed for `%m`."""
    probe = datetime(2031, 12, 25, tzinfo=timezone.utc)
    with suppress(ValueError, TypeError, re.error):
        read = datetime.strptime(probe.strftime(date_format), date_format)
        if (read.year, read.month) == (probe.year, probe.month) and "%Z" not in date_format:
            return
    raise WapError(
        f"{shown_as}: `date_format` needs a year and a month in the codes of Python's strptime, without %Z, but is "
        f'{date_format!r}.\nWrite it like "%d/%m/%Y", "%m/%d/%y" or "%b %d, %Y".'
    )


def read_moments(column: RawColumn, date_format: str | None, *, is_declared: bool) -> dict[str, Moment] | Doubt:
    """Each text's moment. A declared column may use looser forms."""
    day_first: dict[str, Moment] = {}
    month_first: dict[str, Moment] = {}
    unknown = f"does not fit {excerpt(date_format)}" if date_format else "is not a valid date or time in a known format"
    for text in column.texts:
        spelled = (date_format and _by_format(text, date_format)) or _spell_out(text, is_declared)
        found = _YEAR_FIRST.fullmatch(spelled) or (None if date_format else _YEAR_LAST.fullmatch(spelled))
        if found and len(found["year"]) == 2:
            return Doubt(text, "is ambiguous as a date: its year has two digits")
        if not found or not (is_declared or _is_evident(found)):
            return Doubt(text, unknown)
        if as_written := _moment(found, month=found["a"], day=found["b"]):
            month_first[text] = as_written
        if swapped := as_written if found.re is _YEAR_FIRST else _moment(found, month=found["b"], day=found["a"]):
            day_first[text] = swapped
        if not as_written and not swapped:
            return Doubt(text, unknown)

    needs_day_first = next((text for text in day_first if text not in month_first), None)
    needs_month_first = next((text for text in month_first if text not in day_first), None)
    if needs_day_first and needs_month_first:
        return Doubt(needs_day_first, f"has the day first, but {excerpt(needs_month_first)} has the month first")
    for text, moment in () if needs_day_first or needs_month_first else day_first.items():
        if moment != (other := month_first[text]):
            return Doubt(text, f"is ambiguous: {moment.day} with the day first, {other.day} with the month first")
    return day_first if needs_day_first else month_first


def _by_format(text: str, date_format: str) -> str | None:
    """The text in ISO's spelling. A format without a time may be followed by one."""
    has_clock = re.search("%[HIcX]", date_format)
    found = _ANY_DAY.fullmatch(text)
    for day, clock in [(text, ""), *([(found["day"], found["clock"])] if found and not has_clock else [])]:
        with suppress(ValueError):
            parsed = datetime.strptime(day, date_format)
            return (parsed if has_clock else parsed.date()).isoformat() + (clock or "")
    return None


def _spell_out(text: str, is_declared: bool) -> str:
    """Expands ISO's short forms. Those without a time look like numbers, so they need a declared type."""
    if (found := _COMPACT.fullmatch(text)) and (found[5] or is_declared):
        year, _, month, day, hour, minute, second, rest = found.groups()
        return f"{year}-{month}-{day}" + (f"T{hour}:{minute}{f':{second}' if second else ''}{rest}" if hour else "")
    found = _YEAR_OR_MONTH.fullmatch(text)
    return f"{found[1]}-{found[2] or 1}-1" if found and is_declared else text


def _is_evident(found: re.Match[str]) -> bool:
    """Whether to take the text for a date unasked. `10-20-3000` and `2024.1.2` are often codes or versions."""
    if found["place"] or (found["hour"] and not found["minute"] and "T" not in found[0]):
        return False
    return found["mark"] == "-" if found.re is _YEAR_FIRST else found["year"][0] in "129"


def _moment(found: re.Match[str], *, month: str, day: str) -> Moment | None:
    try:
        iso_day = date(int(found["year"]), int(month), int(day)).isoformat()
    except ValueError:
        return None
    if not found["hour"]:
        return Moment(iso_day)
    hour, minute, second = int(found["hour"]), int(found["minute"] or 0), int(found["second"] or 0)
    if found["half"]:
        hour = hour % 12 + (12 if found["half"] in "Pp" else 0) if 1 <= hour <= 12 else 24
    zone = f" {found['place']}" if found["place"] else _offset(found["zone"])
    if hour > 23 or minute > 59 or second > 59 or zone is None:
        return None
    return Moment(iso_day, f"{hour:02}:{minute:02}:{second:02}", (found["fraction"] or "").rstrip("0"), zone)


def _offset(zone: str | None) -> str | None:
    """The zone as Spark reads it: empty when there is none, and None past Spark's 18 hours."""
    if not zone or zone[0] not in "+-":
        return "Z" if zone else ""
    digits = zone[1:].replace(":", "")
    digits = digits.zfill(4) if len(digits) > 2 else f"{digits:0>2}00"
    return f"{zone[0]}{digits[:2]}:{digits[2:]}" if digits <= "1800" and digits[2:] < "60" else None
