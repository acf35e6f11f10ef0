"""Lengths of time as people write them."""

import re

_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
FORM = "a number and a unit, such as 7d, 12h or 30m"


def seconds_in(text: object) -> int | None:
    found = re.fullmatch(r"(\d{1,6})([smhdw])", str(text), re.ASCII)
    return int(found[1]) * _UNIT_SECONDS[found[2]] if found else None
