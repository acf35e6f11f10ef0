"""As much of a dbt project as the gate needs: what builds each relation, and what tests it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal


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


def quarantine_id(node_id: str) -> str:
    """A quarantine table is a node too. It is selected, built, spoiled and published with its model."""
    return f"{node_id} quarantine"


@dataclass(frozen=True)
class DataTest:
    id: str
    name: str
    parents: tuple[str, ...]
    definition: str  # A digest. A pass counts only for the definition that it ran with.
    blocking: bool = True  # Its severity is `error`.
    stores: str | None = None  # The relation that holds its failing rows.


@dataclass(frozen=True)
class Project:
    nodes: Mapping[str, Node] = field(default_factory=dict)
    tests: Mapping[str, DataTest] = field(default_factory=dict)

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
        return Project({**self.nodes, **other.nodes}, {**self.tests, **other.tests})

    def to_json(self) -> dict[str, Any]:
        return {
            "nodes": [vars(node) for node in self.nodes.values()],
            "tests": [vars(test) for test in self.tests.values()],
        }

    @classmethod
    def from_json(cls, json: Mapping[str, Any]) -> "Project":
        nodes = [
            Node(**{**each, "parents": tuple(each["parents"]), "key": tuple(each["key"])}) for each in json["nodes"]
        ]
        tests = [DataTest(**{**each, "parents": tuple(each["parents"])}) for each in json["tests"]]
        return cls.of([*nodes, *tests])

    @property
    def all_relations(self) -> set[str]:
        """All that the project names: what it builds, its sources, and where tests store their rows."""
        return self.relations(self.nodes) | {test.stores for test in self.tests.values() if test.stores}

    @cached_property
    def builders(self) -> Mapping[str, Node]:
        """The node that builds each relation."""
        return {node.relation: node for node in self.nodes.values() if node.relation and node.kind != "source"}

    @cached_property
    def partners(self) -> Mapping[str, str]:
        """Each model's relation with its quarantine's, both ways round."""
        pairs = [(node.relation, self.nodes.get(quarantine_id(node.id))) for node in self.nodes.values()]
        forward = {own: other.relation for own, other in pairs if own and other and other.relation}
        return {**forward, **{other: own for own, other in forward.items()}}

    @cached_property
    def _direct_tests(self) -> Mapping[str, list[DataTest]]:
        tests = defaultdict(list)
        for test in self.tests.values():
            for relation in self.relations(test.parents):
                tests[relation].append(test)
        return tests

    def blocking_tests_on(self, relation: str) -> list[DataTest]:
        return [test for test in self._direct_tests.get(relation, ()) if test.blocking]

    def relations(self, node_ids: Iterable[str]) -> set[str]:
        nodes = (self.nodes.get(node_id) for node_id in node_ids)
        return {node.relation for node in nodes if node and node.relation}

    def read_nodes(self, parents: Iterable[str]) -> set[str]:
        """The nodes that a query on these reads: they, and what lies behind views and ephemeral models."""
        seen: set[str] = set()
        waiting = list(parents)
        while waiting:
            node = self.nodes.get(waiting.pop())
            if node is not None and node.id not in seen:
                seen.add(node.id)
                if node.kind in ("view", "ephemeral"):
                    waiting += node.parents
                elif node.kind == "source" and node.relation and node.relation in self.builders:
                    waiting.append(self.builders[node.relation].id)
        return seen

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

    def blocking_tests_below(self, relations: Iterable[str]) -> list[DataTest]:
        """Those on the relations, and on everything built from them."""
        seen: set[str] = set()
        waiting = list(relations)
        while waiting:
            if (item := waiting.pop()) not in seen:
                seen.add(item)
                waiting += self._children.get(item, ())
        return [test for test in self.tests.values() if test.id in seen and test.blocking]


SUFFIX = "__quarantine"
