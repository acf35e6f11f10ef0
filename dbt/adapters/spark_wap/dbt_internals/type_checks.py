"""Corrects the checks of the adapter's type that a value equal to both `spark` and `spark_wap` would get wrong.

Each change of a template keeps its meaning on every other adapter, which may share the process.
"""

from collections.abc import Callable, Iterator
from typing import Any

from jinja2 import nodes
from jinja2.visitor import NodeTransformer

from dbt.adapters.spark_wap.adapter_type import OURS, SPARK

_SPARK = nodes.Const(SPARK)


def correct_type_checks() -> None:
    from dbt_common.clients.jinja import MacroFuzzEnvironment

    parse: Callable[..., nodes.Template] = MacroFuzzEnvironment._parse

    def correcting(environment: Any, source: str, name: str | None, filename: str | None) -> nodes.Template:
        template = parse(environment, source, name, filename)
        if "target.type" in source or "adapter.type" in source:
            _Checks().visit(template).set_lineno(1).set_environment(environment)
        return template

    MacroFuzzEnvironment._parse = correcting  # type: ignore[assignment,method-assign]


class _Checks(NodeTransformer):
    def visit_If(self, node: nodes.If | nodes.CondExpr) -> nodes.Node:
        """A case for `spark` must not hide a later one for `spark_wap`."""
        cases = list(_cases(node))
        named = (place for place, case in enumerate(cases) if _names_ours(case.test))
        for case in cases[: max(named, default=0)]:
            case.test = _OnlyOurs().visit(case.test)
        return self.generic_visit(node)

    visit_CondExpr = visit_If

    def visit_Getitem(self, node: nodes.Getitem) -> nodes.Node:
        if _is_type(node.arg):
            node.arg = _key_in(node.node, node.arg)
            return node
        return self.generic_visit(node)

    def visit_Call(self, node: nodes.Call) -> nodes.Node:
        if isinstance(node.node, nodes.Getattr) and node.node.attr == "get" and node.args and _is_type(node.args[0]):
            node.args[0] = _key_in(node.node.node, node.args[0])
            return node
        return self.generic_visit(node)

    def visit_Compare(self, node: nodes.Compare) -> nodes.Node:
        operand = node.ops[0]
        if len(node.ops) > 1 or operand.op not in ("in", "notin") or not _is_type(node.expr):
            return self.generic_visit(node)
        as_spark = nodes.And(_holds(node.expr, "eq", _SPARK), _holds(_SPARK, "in", operand.expr))
        found = nodes.Or(_holds(node.expr, "in", operand.expr), as_spark)
        return found if operand.op == "in" else nodes.Not(found)


class _OnlyOurs(NodeTransformer):
    def visit(self, node: nodes.Node, *_: Any, **__: Any) -> nodes.Node:
        """Joined to the empty string, the type is plain text."""
        return nodes.Concat([node, nodes.Const("")]) if _is_type(node) else self.generic_visit(node)


def _cases(node: nodes.If | nodes.CondExpr) -> Iterator[nodes.If | nodes.CondExpr]:
    yield node
    yield from getattr(node, "elif_", ())
    others: list[nodes.Node | None] = [*node.else_] if isinstance(node, nodes.If) else [node.expr2]
    for otherwise in others:
        if isinstance(otherwise, (nodes.If, nodes.CondExpr)):
            yield from _cases(otherwise)


def _names_ours(test: nodes.Node) -> bool:
    return any(each.value == OURS for each in test.find_all(nodes.Const))


def _is_type(node: nodes.Node) -> bool:
    owner, read = ("adapter", node.node) if isinstance(node, nodes.Call) else ("target", node)
    is_type = isinstance(read, nodes.Getattr) and read.attr == "type"
    return is_type and getattr(getattr(read, "node", None), "name", None) == owner


def _key_in(container: nodes.Expr, kind: nodes.Expr) -> nodes.Expr:
    """`'spark' if kind == 'spark' and kind not in container else kind`, as a mapping finds its keys by their hash."""
    return nodes.CondExpr(nodes.And(_holds(kind, "eq", _SPARK), _holds(kind, "notin", container)), _SPARK, kind)


def _holds(left: nodes.Expr, operator: str, right: nodes.Expr) -> nodes.Compare:
    return nodes.Compare(left, [nodes.Operand(operator, right)])
