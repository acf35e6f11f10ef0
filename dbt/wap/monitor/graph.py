"""The part of a project's graph that a run touched or affects, cut to a size that a person can take in."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from graphlib import TopologicalSorter

from dbt.wap.core.graph import reachable
from dbt.wap.core.project import Project
from dbt.wap.gate.outcome import Outcome

# From the most telling to the least, each with its fill and its line.
COLOURS = {
    "rejected": ("#fee4e2", "#b42318"),
    "blocked": ("#fef0c7", "#b54708"),
    "exposure": ("#f4ebff", "#6941c6"),
    "built": ("#dcfae6", "#067647"),
    "refreshed": ("#d1e9ff", "#175cd3"),
    "affected": ("#ffffff", "#475467"),
    "reused": ("#eaecf0", "#667085"),
    "input": ("#ffffff", "#98a2b3"),
}
_RANKS = {state: rank for rank, state in enumerate(COLOURS)}


def states_of(outcome: Outcome, methods: Mapping[str, str]) -> dict[str, str]:
    """By node id, for those that have one. `methods` says which were reused, promoted or refreshed."""
    rejected = {name for each in outcome.verdict.failed for name in outcome.project.subjects(each.test)}
    held, found = {*outcome.verdict.blocked, *outcome.conflicts}, {}
    for key, node in outcome.project.nodes.items():
        name, method = node.relation or key, methods.get(key)
        if name in rejected or name in held:
            found[key] = "rejected" if name in rejected else "blocked"
        elif method in ("reused", "promoted", "refreshed"):
            found[key] = method.replace("promoted", "reused")
        elif name in outcome.changes.relations:
            found[key] = "built"
    return found


@dataclass(frozen=True)
class Box:
    label: str
    state: str
    parents: tuple[str, ...]


@dataclass(frozen=True)
class Graph:
    boxes: Mapping[str, Box]  # Each comes after its parents.
    left_out: int = 0

    @classmethod
    def of(cls, project: Project, states: Mapping[str, str]) -> "Graph":
        """The nodes that have a state, their direct inputs, and all that follows from those which changed."""
        nodes = project.nodes
        changed = {key for key, each in states.items() if each != "reused"} & nodes.keys()
        below = project.nodes_below(changed)
        inputs = {*project.parents_of(changed)} & nodes.keys()
        shown = dict.fromkeys(inputs, "input") | dict.fromkeys(below, "affected") | dict(states)
        boxes = {
            key: Box(each.selector + " (quarantine)" * key.endswith(" quarantine"), shown[key], each.parents)
            for key, each in nodes.items()
            if key in shown
        }
        for label, parents in project.exposures.items():
            if not below.isdisjoint(parents):
                boxes[f"exposure {label}"] = Box(label, "exposure", tuple(parents))
        parents_of = {key: tuple(each for each in box.parents if each in boxes) for key, box in sorted(boxes.items())}
        order = TopologicalSorter(parents_of).static_order()
        return cls({key: Box(boxes[key].label, boxes[key].state, parents_of[key]) for key in order})

    def cut_to(self, most: int) -> "Graph":
        """It keeps the most telling, and what is next to a failure. A line may then skip some nodes."""
        boxes = self.boxes
        near = {parent for each in boxes.values() if each.state == "rejected" for parent in each.parents}
        seen: dict[str, int] = defaultdict(int)
        ranks = {}
        for key, box in boxes.items():  # No state may crowd out all the others.
            seen[box.state] += 1
            ranks[key] = (
                seen[box.state] > most // 3,
                min(_RANKS[box.state], _RANKS["blocked" if key in near else box.state]),
            )
        kept = set(sorted(boxes, key=ranks.__getitem__)[:most])

        def parents(key: str) -> tuple[str, ...]:
            ways = reachable(boxes[key].parents, lambda each: () if each in kept else boxes[each].parents)
            return tuple(sorted(ways & kept))

        cut = {key: Box(each.label, each.state, parents(key)) for key, each in boxes.items() if key in kept}
        return Graph(cut, self.left_out + len(boxes) - len(cut))

    @property
    def states(self) -> list[str]:
        return sorted({each.state for each in self.boxes.values()}, key=_RANKS.__getitem__)
