"""The time, and times as people write them."""

import re
import time
from datetime import datetime, timezone

_UNIT_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86400, "week": 604800}
_SPELLINGS = {form: size for unit, size in _UNIT_SECONDS.items() for form in (unit[0], unit, f"{unit}s")}
DURATION_FORM = "a number and a unit, such as 7d, 12h or 30m"


def seconds_in(text: object) -> int | None:
    found = re.fullmatch(r"(\d{1,6}) ?([a-z]+)", str(text), re.ASCII)
    return int(found[1]) * _SPELLINGS[found[2]] if found and found[2] in _SPELLINGS else None


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def moment(milliseconds: int) -> str:
    return datetime.fromtimestamp(milliseconds / 1000, timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")
