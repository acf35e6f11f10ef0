"""A metric over time, as an SVG image."""

import base64
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timezone
from decimal import Decimal

_INK, _BAND, _ALARM, _GRID = "#1f4e79", "#cfe3cf", "#b42318", "#d0d5dd"
_WIDTH, _HEIGHT, _TOP, _BOTTOM, _DIGIT_WIDTH = 460, 200, 12, 160, 7
_MOST_TICKS = 4
_SUFFIXES = {0: "", 3: "k", 6: "M", 9: "G", 12: "T"}


@dataclass(frozen=True)
class Point:
    at_ms: int
    value: float | None
    low: float | None = None
    high: float | None = None
    is_published: bool = True


def chart(points: Sequence[Point]) -> str:
    """A data URL."""
    frame = (
        f'xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {_HEIGHT}" font-family="sans-serif" font-size="11"'
    )
    image = f"<svg {frame}>{''.join(_shapes(points))}</svg>"
    return f"data:image/svg+xml;base64,{base64.b64encode(image.encode()).decode()}"


def _shapes(points: Sequence[Point]) -> Iterator[str]:
    """Runs are spaced evenly, as retries come minutes apart and schedules days apart."""
    numbers = [each for point in points for each in (point.value, point.low, point.high) if each is not None]
    levels = _levels(list(filter(math.isfinite, numbers)))
    lowest, highest = min(levels), max(levels)
    left = _DIGIT_WIDTH * (max(map(len, levels.values())) + 2)
    slot = (_WIDTH - left - 2 * _DIGIT_WIDTH) // len(points)
    placed = [(left + slot * (position + 0.5), each) for position, each in enumerate(points)]

    def y(value: float | Decimal) -> int:
        return round(_BOTTOM - (Decimal(str(value)) - lowest) / (highest - lowest) * (_BOTTOM - _TOP))

    for level, label in levels.items():
        yield f'<path d="M{left} {y(level)}H{_WIDTH}" stroke="{_GRID}"/>'
        yield f'<text x="{left - _DIGIT_WIDTH}" y="{y(level) + 4}" text-anchor="end">{label}</text>'
    for x, each in placed[:: -math.ceil(len(points) / _MOST_TICKS)]:
        time = datetime.fromtimestamp(each.at_ms / 1000, timezone.utc)
        yield f'<text x="{x}" y="{_BOTTOM + 20}" text-anchor="middle">{time:%d %b}</text>'
        yield f'<text x="{x}" y="{_BOTTOM + 34}" text-anchor="middle">{time:%H:%M}</text>'
    for x, each in placed:
        if each.low is not None and each.high is not None and math.isfinite(each.high - each.low):
            yield f'<path d="M{x} {y(each.low) + 1}V{y(each.high) - 1}" stroke="{_BAND}" stroke-width="{slot}"/>'
    marks = [(x, y(each.value), each.is_published) for x, each in placed if each.value is not None]
    line = " ".join(f"{x},{height}" for x, height, is_published in marks if is_published)
    yield f'<polyline points="{line}" fill="none" stroke="{_INK}" stroke-width="1.5"/>'
    for x, height, is_published in marks:
        cross = f'<path d="M{x - 4} {height - 4}l8 8m0-8l-8 8" stroke="{_ALARM}" stroke-width="3"/>'
        yield f'<circle cx="{x}" cy="{height}" r="4" fill="{_INK}"/>' if is_published else cross


def _levels(values: Sequence[float]) -> dict[Decimal, str]:
    """A few round numbers that span the values, with their labels."""
    low, high = Decimal(str(min(values, default=0))), Decimal(str(max(values, default=0)))
    if low == high:
        low, high = sorted((Decimal(0), high or Decimal(1)))
    rough = (high - low) / 4
    step = next(each for factor in (1, 2, 5, 10) if (each := Decimal(factor).scaleb(rough.adjusted())) >= rough)
    levels = [step * each for each in range(math.floor(low / step), math.ceil(high / step) + 1)]
    magnitude = max(-low, high).adjusted()
    power = 0 if abs(magnitude) < 4 else magnitude // 3 * 3
    suffix = _SUFFIXES.get(power, f"e{power}")
    return {each: f"{each.scaleb(-power).normalize():f}{suffix}" if each else "0" for each in levels}
