"""Reduces Spark's analysed plan to the steps of core/plan.py. The other end is Plan.java."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from dbt.wap.core.plan import (
    Explode,
    Expression,
    Filter,
    Group,
    Join,
    Named,
    Other,
    Plan,
    Scan,
    Select,
    Step,
    Union,
    Window,
)

Json = Mapping[str, Any]

_SAME_ROWS = ("SubqueryAlias", "ResolvedHint", "Repartition", "RepartitionByExpression", "RebalancePartitions")
_LIMITS = ("GlobalLimit", "LocalLimit", "Offset")
_RENAMING = ("CTERelationDef", "View")
_JOINS: Mapping[str, Any] = {
    "Inner": "inner",
    "Cross": "inner",
    "LeftOuter": "left",
    "RightOuter": "right",
    "FullOuter": "full",
    "LeftSemi": "lookup",
    "LeftAnti": "lookup",
}
_WORDS = {
    **dict.fromkeys(_LIMITS, "`limit`"),
    "Expand": "`rollup`, `cube`, `grouping sets`, `unpivot` or a sliding `window`",
    "LateralJoin": "a lateral subquery",
    "UnionLoop": "a recursive CTE",
}
_SUBQUERY = "a subquery that every row depends on, such as `not in` (try `not exists`, or a join)"


def plan_from(nodes: Sequence[Json], function: str) -> Plan:
    reader = _Reader(nodes)
    return Plan(reader.steps[-1], {name: column for column, name, _ in nodes[-1]["output"]}, function)


def _expression(told: Json) -> Expression:
    sides = tuple(map(_expression, told.get("equal", ())))
    return Expression(told["number"], told["type"], tuple(told["columns"]), told["is_scalar"], told["is_column"], sides)


def _conjuncts(told: Json | None) -> Iterator[Json]:
    if told is not None:
        yield from (it for each in told["all"] for it in _conjuncts(each)) if "all" in told else [told]


def _conditions(node: Json) -> list[Expression]:
    return [_expression(each) for each in _conjuncts(node["condition"])]


def _made(told: Sequence[Json]) -> dict[int, Expression]:
    return {each["id"]: _expression(each) for each in told}


def _copies(types: Mapping[int, str]) -> dict[int, Expression]:
    return {column: Expression.of_column(column, kind) for column, kind in types.items()}


def _types(node: Json) -> dict[int, str]:
    return {column: kind for column, _, kind in node["output"]}


def _with_condition(step: Step, condition: Expression) -> Step:
    """`from a, b where a.id = b.id` is a join on that condition."""
    if not (isinstance(step, Join) and step.kind == "inner"):
        return step
    holds = [each.types.keys() >= {*condition.columns} for each in step.inputs]
    if not any(holds):
        return replace(step, conditions=[*step.conditions, condition])
    return replace(
        step, inputs=[_with_condition(it, condition) if has else it for it, has in zip(step.inputs, holds, strict=True)]
    )


class _Reader:
    def __init__(self, nodes: Sequence[Json]) -> None:
        self._nodes = nodes
        self._definitions: dict[str, int] = {}
        self._correlated: list[bool] = []  # Whether the node, or one below it, reads a row of an outer query.
        self.steps: list[Step] = []
        for position, node in enumerate(nodes):
            below = [*node["children"], *filter(None, [self._definitions.get(node.get("cteId", ""))])]
            self._correlated.append(node["is_correlated"] or any(self._correlated[each] for each in below))
            self.steps.append(self._step(node))
            if node["kind"] == "CTERelationDef":
                self._definitions[node["id"]] = position

    def _other(self, node: Json, what: str = "") -> Other:
        inputs = [self.steps[each] for each in (*node["children"], *node["subqueries"])]
        return Other(_types(node), inputs, what or _WORDS.get(node["kind"], f"Spark's {node['kind']}"))

    def _step(self, node: Json) -> Step:
        kind, types, children = node["kind"], _types(node), node["children"]
        if "table" in node:
            return Scan(types, (), tuple(node["table"]), {column: name for column, name, _ in node["output"]})
        if kind == "CTERelationRef":
            return self._renamed(self._definitions[node["cteId"]], node)
        if kind in (*_RENAMING, "WithCTE"):
            return self._renamed(children[-1], node)
        if kind in ("Union", "Except", "Intersect"):
            return Union(types, [self._renamed(each, node) for each in children], kind == "Union")
        if kind == "Join":
            return self._join(node)
        return self._on_one_input(node, self._input(node)) if len(children) == 1 else self._other(node)

    def _on_one_input(self, node: Json, source: Step) -> Step:
        kind, types = node["kind"], _types(node)
        if len(node.get("alias", ())) > 2:
            return Named(
                types, [source], [], tuple(node["alias"]), {column: name for column, name, _ in node["output"]}
            )
        if kind in (*_SAME_ROWS, "Sort"):  # An aggregate such as `first` may follow the order.
            return Filter(types, [source], [Expression(-1, "", tuple(node["columns"]), is_scalar=False)])
        if kind == "Project":
            return Select(types, [source], _made(node["projectList"]))
        if kind == "Filter":
            return Filter(types, [source], _conditions(node))
        if kind == "Distinct":
            return Group(types, [source], _copies(types), list(_copies(types).values()))
        if kind == "Aggregate" and node["groupingExpressions"]:
            by = [_expression(each) for each in node["groupingExpressions"]]
            return Group(types, [source], _made(node["aggregateExpressions"]), by)
        if kind == "Window":
            by = [_expression(each) for each in node["partitionSpec"]]
            return Window(types, [source], _made(node["windowExpressions"]), by)
        if kind == "Generate":
            added = [each for each in types if each not in source.types]
            return Explode(types, [source], _expression(node["generator"]), added, node["outer"] == "true")
        if kind == "Aggregate":
            return replace(
                self._other(node, "an aggregate without `group by`"), made=_made(node["aggregateExpressions"])
            )
        return replace(self._other(node), made=_copies(types) if kind in _LIMITS else None)

    def _renamed(self, position: int, node: Json) -> Step:
        """By position. A struct's fields may get other names on the way."""
        step = self.steps[position]
        made: dict[int, Expression] = {}
        for (column, _, kind), (source, _, was) in zip(node["output"], self._nodes[position]["output"], strict=True):
            copy = replace(Expression.of_column(source, kind), is_scalar=kind == was, is_column=kind == was)
            if made.setdefault(column, copy) != copy:
                return Other(_types(node), [step], "one column under two names")
        return Select(_types(node), [step], made)

    def _join(self, node: Json) -> Step:
        left, right = (self.steps[each] for each in node["children"])
        if node["subqueries"]:
            return self._other(node, "a subquery in the condition of a join")
        if node["joinType"] not in _JOINS or left.types.keys() & right.types.keys():
            return self._other(node)
        return Join(_types(node), [left, right], _JOINS[node["joinType"]], _conditions(node))

    def _input(self, node: Json) -> Step:
        """With a lookup for each subquery, so that a row counts as changed when something that it looks up has."""
        step: Step = self.steps[node["children"][0]]
        told = list(_conjuncts(node["condition"])) if node["kind"] == "Filter" else []
        for condition in told:
            step = _with_condition(step, _expression(condition))
        lists = {each["in"]["subquery"]: each["in"]["pairs"] for each in told if "in" in each}
        for position in node["subqueries"]:
            is_used_once = sum(position in each["subqueries"] for each in told) == 1
            inner, conditions = self._looked_up(position, lists.get(position) if is_used_once else None)
            if not conditions or inner.types.keys() & step.types.keys():
                inner, conditions = Other({}, [self.steps[position]], _SUBQUERY), []
            step = Join(step.types, [step, inner], "lookup", conditions, is_subquery=True)
        return step

    def _looked_up(self, position: int, pairs: Sequence[Json] | None) -> tuple[Step, list[Expression]]:
        """Rows, and conditions, such that the subquery's answer follows from those rows that meet them."""
        node = self._nodes[position]
        if not self._correlated[position]:
            return self.steps[position], [_expression(each) for each in pairs or ()]
        while len(node["children"]) == 1 and not node["subqueries"]:
            (child,) = node["children"]
            if not self._correlated[child]:
                return self.steps[child], _conditions(node) if node["kind"] == "Filter" else []
            node = self._nodes[child]
        return self.steps[position], []
