"""Tells when a query's new rows are simply its rows over the new rows of its inputs."""

from collections.abc import Collection

from dbt.wap.core.plan import Explode, Filter, Group, Join, Scan, Select, Step, Table, Union


def tables_to_narrow(root: Step, grown: Collection[Table]) -> set[Table] | None:
    """The tables of which only the new rows are to be read, which for some is none. The others are read whole."""
    narrowed: set[Table] = set()
    whole: set[Table] = set()

    def is_linear(step: Step) -> bool:
        if isinstance(step, Scan):
            narrowed.add(step.table)
            return True
        if isinstance(step, Join):
            side = 1 if step.kind == "right" or (step.kind == "inner" and step.inputs[1].reads_any(grown)) else 0
            whole.update(step.inputs[1 - side].tables)
            return step.kind != "full" and is_linear(step.inputs[side])
        if isinstance(step, Group):  # Of no rows it makes none.
            return not step.reads_any(grown) and is_linear(step.inputs[0])
        is_by_row = isinstance(step, (Select, Filter, Explode)) or (isinstance(step, Union) and step.keeps_all)
        return is_by_row and all(map(is_linear, step.inputs))

    return narrowed if is_linear(root) and whole.isdisjoint([*narrowed, *grown]) else None
