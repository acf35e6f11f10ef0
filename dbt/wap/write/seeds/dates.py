"""Reads dates and timestamps, and refuses to guess the order of day and month."""

import re
from datetime import date
from typing import NamedTuple

from dbt.wap.write.seeds.column import RawColumn

FRACTION_DIGITS = 6

_CLOCK = (
    r"(?:(?:T|,? +)(?P<hour>\d\d?)(?::(?P<minute>\d\d?)(?::(?P<second>\d\d?)(?:[.,](?P<fraction>\d+))?)?)?"
    r"(?: ?(?P<half>[AaPp])[Mm])?"
    r"(?: ?(?P<zone>Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)| (?P<place>[A-Z][\w/+:-]+))?)?"
)
_YEAR_FIRST = re.compile(rf"(?P<year>\d{{4}})(?P<mark>[-/.])(?P<a>\d\d?)(?P=mark)(?P<b>\d\d?){_CLOCK}", re.A)
_YEAR_LAST = re.compile(rf"(?P<a>\d\d?)(?P<mark>[-/.])(?P<b>\d\d?)(?P=mark)(?P<year>\d{{4}}|\d\d){_CLOCK}", re.A)
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)(?:T(\d\d)(\d\d)(\d\d)(.*))?", re.A)
_YEAR_OR_MONTH = re.compile(r"(\d{4})(?:-(\d\d?))?", re.A)
_WRITE_ISO = "Write dates as YYYY-MM-DD"


class Moment(NamedTuple):
    day: str
    clock: str = ""
    fraction: str = ""
    zone: str = ""

    @property
    def timestamp(self) -> str:
        fraction = f".{self.fraction}" if self.fraction else ""
        return f"{self.day} {self.clock or '00:00:00'}{fraction}{self.zone}"


def read_moments(column: RawColumn, *, declared: bool) -> dict[str, Moment] | str:
    """Each text's moment, or the first text that is none. A declared column may use looser forms."""
    day_first: dict[str, Moment] = {}
    month_first: dict[str, Moment] = {}
    short_year = ""
    for text in column.texts:
        spelled = _spell_out(text, declared)
        found = _YEAR_FIRST.fullmatch(spelled) or _YEAR_LAST.fullmatch(spelled)
        if not found or not (declared or _is_evident(found)):
            return text
        as_written = _moment(found, month=found["a"], day=found["b"])
        swapped = as_written if found.re is _YEAR_FIRST else _moment(found, month=found["b"], day=found["a"])
        if not as_written and not swapped:
            return text
        if as_written:
            month_first[text] = as_written
        if swapped:
            day_first[text] = swapped
        if len(found["year"]) == 2:
            short_year = short_year or text
    if short_year:
        raise column.error(short_year, "is an ambiguous date: its year has two digits", _WRITE_ISO)
    return _settle(column, day_first, month_first)


def _settle(column: RawColumn, day_first: dict[str, Moment], month_first: dict[str, Moment]) -> dict[str, Moment]:
    needs_day_first = next((text for text in day_first if text not in month_first), None)
    needs_month_first = next((text for text in month_first if text not in day_first), None)
    if needs_day_first and needs_month_first:
        cause = f"has the day first, but {column.cite(needs_month_first)} has the month first"
        raise column.error(needs_day_first, cause, _WRITE_ISO)
    if needs_day_first:
        return day_first
    if not needs_month_first:
        for text, moment in day_first.items():
            if moment != (other := month_first[text]):
                cause = f"is ambiguous: {moment.day} with the day first, {other.day} with the month first"
                raise column.error(text, cause, _WRITE_ISO)
    return month_first


def _spell_out(text: str, declared: bool) -> str:
    """Expands ISO's short forms. Those without a time look like numbers, so they need a declared type."""
    if found := _COMPACT.fullmatch(text):
        year, month, day, hour, minute, second, rest = found.groups()
        if hour:
            return f"{year}-{month}-{day}T{hour}:{minute}:{second}{rest}"
        return f"{year}-{month}-{day}" if declared else text
    if declared and (found := _YEAR_OR_MONTH.fullmatch(text)):
        return f"{found[1]}-{found[2] or 1}-1"
    return text


def _is_evident(found: re.Match[str]) -> bool:
    """Whether to take the text for a date unasked. `10-20-30` and `2024.1.2` are often codes or versions."""
    if found["place"] or (found["hour"] and not found["minute"] and "T" not in found[0]):
        return False
    if found.re is _YEAR_FIRST:
        return found["mark"] == "-"
    if len(found["year"]) == 4:
        return found["year"][0] in "129"
    return found["mark"] == "/" or (found["mark"] == "." and len(found["a"] + found["b"]) == 4)


def _moment(found: re.Match[str], *, month: str, day: str) -> Moment | None:
    # A short year is refused later, so its century only serves to tell dates from other text.
    year = int(found["year"]) + (2000 if len(found["year"]) == 2 else 0)
    try:
        iso_day = date(year, int(month), int(day)).isoformat()
    except ValueError:
        return None
    if not found["hour"]:
        return Moment(iso_day)

    hour, minute, second = int(found["hour"]), int(found["minute"] or 0), int(found["second"] or 0)
    if found["half"]:
        if not 1 <= hour <= 12:
            return None
        hour = hour % 12 + (12 if found["half"] in "Pp" else 0)
    zone = f" {found['place']}" if found["place"] else _offset(found["zone"])
    if hour > 23 or minute > 59 or second > 59 or zone is None:
        return None
    return Moment(iso_day, f"{hour:02}:{minute:02}:{second:02}", (found["fraction"] or "").rstrip("0"), zone)


def _offset(zone: str | None) -> str | None:
    """The zone as Spark reads it: empty when there is none, and None past Spark's 18 hours."""
    if not zone:
        return ""
    if zone[0] not in "+-":
        return "Z"
    hours, minutes = zone[1:3], zone[3:].lstrip(":") or "00"
    return f"{zone[0]}{hours}:{minutes}" if hours + minutes <= "1800" and minutes < "60" else None
