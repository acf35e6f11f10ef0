"""What a build or a passed test leaves behind, so that a later one can tell that it would change nothing."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Why(NamedTuple):
    code: str  # For programs. They are listed in the docs, and keep their meaning.
    text: str


class Content(NamedTuple):
    """All that a query can see of one version of a table or view."""

    form: str  # A digest of which table it is and of its columns, or of a view's SQL.
    snapshots: tuple[int, ...]  # Those that are known to hold its rows. 0 stands for none yet.

    def equals(self, other: "Content | None") -> bool:
        return other is not None and self.form == other.form and not {*self.snapshots}.isdisjoint(other.snapshots)


class Output(NamedTuple):
    location: str
    content: Content
    properties: tuple[str, ...]  # Their names. A catalog may add others, which a rebuild would keep too.
    layout: str  # A digest of their values, the partitioning and the order.


@dataclass(frozen=True)
class Findings:
    """What a query's rows depend on, besides its text and the tables and views of the catalog."""

    unsteady: Why | None = None  # The clock, chance or unknown code. `reuse: true` overlooks it.
    unversioned: Why | None = None  # An input of which nobody knows when it changes.
    foreign: Mapping[str, str] = field(default_factory=dict)  # The versions of other catalogs' tables, by SQL name.
    day_ends_ms: int | None = None  # Set if it reads the date.

    def __or__(self, other: "Findings") -> "Findings":
        ends = min(filter(None, [self.day_ends_ms, other.day_ends_ms]), default=None)
        foreign = {**other.foreign, **self.foreign}
        return Findings(self.unsteady or other.unsteady, self.unversioned or other.unversioned, foreign, ends)


@dataclass(frozen=True)
class Receipt:
    key: str
    definition: Mapping[str, str]  # A digest of each part.
    findings: Findings
    inputs: Mapping[str, Content]  # With the views on the way. Its own tables are here, as they were, if it read them.
    outputs: Mapping[str, Output]  # The node's own relation comes first. A test has none.
    made_ms: int
    is_alone: bool = True  # Its hooks wrote nothing else.
    is_plain: bool = False  # Its table holds just what its query gave, so a refresh can start from it.
    refreshes: bool = False  # One is meant to, and needs the snapshots of its inputs.

    @property
    def location(self) -> str | None:
        return next((each.location for each in self.outputs.values()), None)

    def to_text(self) -> str:
        found = self.findings
        findings = found.unsteady, found.unversioned, found.foreign, found.day_ends_ms
        facts = {"definition": self.definition, "findings": findings, "inputs": self.inputs, "outputs": self.outputs}
        flags = {"is_alone": self.is_alone, "is_plain": self.is_plain, "refreshes": self.refreshes}
        return json.dumps({**facts, "made_ms": self.made_ms, **flags})

    @classmethod
    def from_text(cls, key: str, text: str) -> "Receipt":
        stored = json.loads(text)
        unsteady, unversioned, foreign, day_ends_ms = stored["findings"]
        return cls(
            key,
            stored["definition"],
            Findings(unsteady and Why(*unsteady), unversioned and Why(*unversioned), foreign, day_ends_ms),
            {name: _content(each) for name, each in stored["inputs"].items()},
            {
                name: Output(location, _content(content), tuple(properties), layout)
                for name, (location, content, properties, layout) in stored["outputs"].items()
            },
            stored["made_ms"],
            stored["is_alone"],
            stored.get("is_plain", False),
            stored.get("refreshes", False),
        )


def _content(stored: Any) -> Content:
    return Content(stored[0], tuple(stored[1]))
