"""A metric over time, as an SVG image."""

import base64
import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timezone

_INK, _BAND, _ALARM = "#1f4e79", "#cfe3cf", "#b42318"
_MOST_TICKS = 4


@dataclass(frozen=True)
class Point:
    at_ms: int
    value: float | None
    low: float | None = None
    high: float | None = None
    is_published: bool = True


def chart(points: Sequence[Point]) -> str:
    """A data URL. Runs are spaced evenly, as retries come minutes apart and schedules days apart."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter

    figure = Figure(figsize=(4.6, 2.0), layout="constrained")
    axes = figure.subplots()
    for position, point in enumerate(points):
        if point.low is not None and point.high is not None:
            axes.fill_between([position - 0.5, position + 0.5], point.low, point.high, color=_BAND, linewidth=0)
    values = [(position, each) for position, each in enumerate(points) if each.value is not None]
    for is_published, style in (
        (True, {"marker": "o", "color": _INK}),
        (False, {"marker": "X", "color": _ALARM, "linestyle": ""}),
    ):
        own = [(position, each.value or 0) for position, each in values if each.is_published == is_published]
        axes.plot([position for position, _ in own], [value for _, value in own], markersize=6, linewidth=1.2, **style)  # type: ignore[arg-type]
    ticks = range(len(points) - 1, -1, -math.ceil(len(points) / _MOST_TICKS))
    axes.set_xticks(
        ticks,
        [datetime.fromtimestamp(points[each].at_ms / 1000, timezone.utc).strftime("%d %b\n%H:%M") for each in ticks],
    )
    axes.set_xlim(-0.5, len(points) - 0.5)
    axes.margins(y=0.15)
    if max((abs(each.value or 0) for each in points), default=0) >= 10_000:
        axes.yaxis.set_major_formatter(EngFormatter(sep=""))
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=8)
    image = io.BytesIO()
    figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
