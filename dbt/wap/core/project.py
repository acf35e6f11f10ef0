"""As much of a dbt project as the gate needs: what builds each relation, and what tests it."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal
from urllib.parse import quote, unquote

from dbt.wap.core.graph import reachable

Given = Mapping[str, Any]  # Values from `--vars` and the environment, by `var NAME` or `env NAME`.


@dataclass(frozen=True)
class Node:
    """A model, seed, snapshot or source."""

    id: str
    selector: str  # What `--select` takes.
    kind: Literal["table", "view", "ephemeral", "source"]
    relation: str | None  # None if it is ephemeral or in another catalog.
    parents: tuple[str, ...] = ()
    verb: str = "run"  # The dbt command that builds it.
    key: tuple[str, ...] = ()  # Columns that tell its rows apart, if the project says.
    code: str = ""  # An ephemeral model's version: a digest of its SQL, and what that was given.
    accumulates: bool = False  # A run adds to its rows.
    overwrites: bool = False  # And may remove some, such as a partition's, that need not come again.

    @property
    def given(self) -> Given:
        return dict(json.loads(unquote(self.code.partition(" ")[2]) or "{}"))

    def under(self, given: Given) -> "Node":
        values = quote(json.dumps(given, sort_keys=True, default=str)) if given else ""
        return replace(self, code=f"{self.code.partition(' ')[0]} {values}".strip())

    def to_json(self) -> dict[str, Any]:
        facts = {"id": self.id, "selector": self.selector, "kind": self.kind, "relation": self.relation}
        return {
            **facts,
            "parents": self.parents,
            "verb": self.verb,
            "key": self.key,
            "code": self.code,
            "accumulates": self.accumulates,
            "overwrites": self.overwrites,
        }

    @classmethod
    def from_json(cls, json: Mapping[str, Any]) -> "Node":
        facts = json["id"], json["selector"], json["kind"], json["relation"]
        return cls(
            *facts,
            tuple(json["parents"]),
            json["verb"],
            tuple(json["key"]),
            json.get("code", ""),
            json.get("accumulates", False),
            json.get("overwrites", False),
        )


def quarantine_id(node_id: str) -> str:
    """A quarantine table is a node too. Its model's step writes it."""
    return f"{node_id} quarantine"


@dataclass(frozen=True)
class DataTest:
    id: str
    name: str
    parents: tuple[str, ...]
    definition: str  # A digest of its code and config. A pass counts only for the one that it ran with.
    blocking: bool = True  # Its severity is `error`.
    stores: str | None = None  # The relation that holds its failing rows.
    subject: str | None = None  # The parent whose rows it judges, if it is declared on one.
    family: str = ""  # Its kind, parents and column. dbt gives a test whose arguments are edited a new id.
    per_row: bool = True  # False if it judges the table of today as a whole, as by its growth or age.

    @property
    def compares(self) -> bool:
        return len(self.parents) > 1

    def to_json(self) -> dict[str, Any]:
        facts: dict[str, Any] = {
            "id": self.id,
            "name": self.name,
            "parents": self.parents,
            "definition": self.definition,
        }
        facts |= {"blocking": self.blocking, "stores": self.stores}
        return {**facts, "subject": self.subject, "family": self.family, "per_row": self.per_row}

    @classmethod
    def from_json(cls, json: Mapping[str, Any]) -> "DataTest":
        facts = json["id"], json["name"], tuple(json["parents"]), json["definition"], json["blocking"], json["stores"]
        return cls(*facts, json.get("subject"), json.get("family", ""), json.get("per_row", True))


@dataclass(frozen=True)
class Project:
    nodes: Mapping[str, Node] = field(default_factory=dict)
    tests: Mapping[str, DataTest] = field(default_factory=dict)
    exposures: Mapping[str, Sequence[str]] = field(default_factory=dict)  # The parents of each, by its label.

    @classmethod
    def of(cls, items: Iterable[Node | DataTest]) -> "Project":
        items = list(items)
        return cls(
            {item.id: item for item in items if isinstance(item, Node)},
            {item.id: item for item in items if isinstance(item, DataTest)},
        )

    def __bool__(self) -> bool:
        return bool(self.nodes or self.tests)

    def __or__(self, other: "Project") -> "Project":
        return Project(
            {**self.nodes, **other.nodes}, {**self.tests, **other.tests}, {**self.exposures, **other.exposures}
        )

    def given_to(self, test: DataTest) -> Given:
        nodes = (self.nodes[each] for each in test.parents if each in self.nodes)
        return {key: value for node in nodes for key, value in node.given.items()}

    def as_it_was(self, versions: Mapping[str, str], *, adding: bool = False) -> "Project":
        """With what its ephemeral models were given in those versions of them, unless they have been edited since."""
        nodes = dict(self.nodes)
        for node in (nodes[each] for each in versions if each in nodes and nodes[each].kind == "ephemeral"):
            earlier = replace(node, code=versions[node.id])
            if earlier.under({}) == node.under({}):
                nodes[node.id] = node.under({**earlier.given, **(node.given if adding else {})})
        return replace(self, nodes=nodes)

    def following(self, earlier: "Project", selection: Collection[str]) -> "Project":
        """An ephemeral model that the selection does not read keeps what an earlier command gave it."""
        read = self.read_nodes(self.parents_of(selection))
        return self.as_it_was({key: each.code for key, each in earlier.nodes.items() if key not in read}, adding=True)

    def to_json(self) -> dict[str, Any]:
        return {
            "nodes": [node.to_json() for node in self.nodes.values()],
            "tests": [test.to_json() for test in self.tests.values()],
            **({"exposures": self.exposures} if self.exposures else {}),
        }

    @classmethod
    def from_json(cls, json: Mapping[str, Any]) -> "Project":
        project = cls.of([*map(Node.from_json, json["nodes"]), *map(DataTest.from_json, json["tests"])])
        return replace(project, exposures=json.get("exposures", {}))

    @cached_property
    def stores(self) -> set[str]:
        """Where tests keep their failing rows. These are reports, and no rows are traced through them."""
        return {test.stores for test in self.tests.values() if test.stores}

    @cached_property
    def all_relations(self) -> set[str]:
        return self.relations(self.nodes) | self.stores

    @cached_property
    def builders(self) -> Mapping[str, Node]:
        """The node that builds each relation."""
        return {node.relation: node for node in self.nodes.values() if node.relation and node.kind != "source"}

    def names(self, node_ids: Iterable[str]) -> set[str]:
        """What the record calls these nodes: their relations, or the ids of those that have none here."""
        return {self.nodes[each].relation or each for each in node_ids if each in self.nodes}

    def subjects(self, test: DataTest) -> set[str]:
        return self.names([test.subject] if test.subject else test.parents)

    def relations(self, node_ids: Iterable[str]) -> set[str]:
        nodes = (self.nodes.get(node_id) for node_id in node_ids)
        return {node.relation for node in nodes if node and node.relation}

    def written_by(self, selection: Collection[str]) -> set[str]:
        """The relations that running these nodes builds, with their quarantine tables."""
        return self.relations([*selection, *map(quarantine_id, selection)]) & self.builders.keys()

    def parents_of(self, selection: Iterable[str]) -> list[str]:
        """Of its nodes and tests alike."""
        items = (self.nodes.get(each) or self.tests.get(each) for each in selection)
        return [parent for each in items if each for parent in each.parents]

    def read_nodes(self, parents: Iterable[str]) -> set[str]:
        """The nodes that a query on these reads: they, and what lies behind views and ephemeral models."""

        def behind(node_id: str) -> Sequence[str]:
            node = self.nodes.get(node_id)
            if node is not None and node.kind == "source" and node.relation and node.relation in self.builders:
                return [self.builders[node.relation].id]
            return node.parents if node is not None and node.kind in ("view", "ephemeral") else ()

        return reachable(parents, behind) & self.nodes.keys()

    def reads(self, parents: Iterable[str]) -> set[str]:
        return self.relations(self.read_nodes(parents))

    @cached_property
    def _children(self) -> Mapping[str, list[str]]:
        children = defaultdict(list)
        items: list[Node | DataTest] = [*self.nodes.values(), *self.tests.values()]
        for item in items:
            for parent in item.parents:
                children[parent].append(item.id)
        for node in self.nodes.values():
            if node.relation:  # A source may name a relation that a model builds, so both lead to it.
                children[node.relation].append(node.id)
                children[node.id].append(node.relation)
        return children

    def keepers(self, relation: str, *, for_good: bool = False) -> set[str]:
        """The relations that add its rows to their own: the first on each path below it, or itself.

        With `for_good`, one that overwrites rows does not count.
        """

        def keeper(item: str) -> str | None:
            node = self.nodes.get(item) or self.builders.get(item)
            return node.relation if node and node.accumulates and not (for_good and node.overwrites) else None

        below = reachable([relation], lambda item: () if keeper(item) else self._children.get(item, ()))
        return set(filter(None, map(keeper, below)))

    def nodes_below(self, relations: Iterable[str]) -> set[str]:
        """Those that have these relations, and all that is built from them."""
        return reachable(relations, lambda item: self._children.get(item, ())) & self.nodes.keys()

    def blocking_tests_below(self, relations: Iterable[str]) -> list[DataTest]:
        """Those on the relations, and on everything built from them."""
        seen = reachable(relations, lambda item: self._children.get(item, ()))
        return [test for test in self.tests.values() if test.id in seen and test.blocking]


SUFFIX = "__quarantine"
