"""Places a graph's boxes in columns, from inputs on the left to what they feed on the right."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean

from dbt.wap.monitor.graph import Box, Graph

BOX_WIDTH, BOX_HEIGHT = 164, 38
_COLUMN, _ROW = BOX_WIDTH + 34, BOX_HEIGHT + 10
_LONGEST_LABEL = 21


@dataclass(frozen=True)
class Placed:
    box: Box
    x: int
    y: int

    @property
    def short_label(self) -> str:
        """Names in one project often differ only at their end."""
        label = self.box.label
        return label if len(label) <= _LONGEST_LABEL else f"{label[:8]}…{label[9 - _LONGEST_LABEL :]}"


@dataclass(frozen=True)
class Drawing:
    boxes: list[Placed]
    lines: list[str]  # As SVG paths.
    width: int
    height: int


def draw(graph: Graph) -> Drawing:
    depths: dict[str, int] = {}
    columns: dict[int, list[str]] = defaultdict(list)
    for key, box in graph.boxes.items():
        depths[key] = 1 + max((depths[each] for each in box.parents), default=-1)
        columns[depths[key]].append(key)
    placed: dict[str, Placed] = {}
    for depth in sorted(columns):  # Each goes beside its parents. The first column starts with what failed.
        wanted = {
            key: fmean(
                [placed[each].y for each in graph.boxes[key].parents] or [graph.states.index(graph.boxes[key].state)]
            )
            for key in columns[depth]
        }
        for row, key in enumerate(sorted(wanted, key=lambda each: (wanted[each], each))):
            placed[key] = Placed(graph.boxes[key], 2 + depth * _COLUMN, 2 + row * _ROW)
    lines = [_line(placed[parent], each) for each in placed.values() for parent in each.box.parents]
    width, height = (max((getattr(each, axis) for each in placed.values()), default=0) for axis in "xy")
    return Drawing(list(placed.values()), lines, width + BOX_WIDTH + 2, height + _ROW + 2)  # With room for an arch.


def _line(start: Placed, end: Placed) -> str:
    x, y, last_y = start.x + BOX_WIDTH, start.y + BOX_HEIGHT // 2, end.y + BOX_HEIGHT // 2
    middle = (x + end.x) // 2
    arch = _ROW * 2 // 3 if y == last_y and end.x - x > _COLUMN else 0  # Or it would hide behind the boxes between.
    return f"M{x} {y}C{middle} {y + arch} {middle} {last_y + arch} {end.x} {last_y}"
