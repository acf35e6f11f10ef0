"""Makes a failing history as short and plain as it can be while it breaks the same promise."""

from dataclasses import MISSING, fields, replace

from tests.oracle.script import Line, is_valid


def shrink(history, fails):
    while True:
        before, position = history, 0
        while position < len(candidates := list(_simpler(history))):
            if is_valid(candidates[position]) and fails(candidates[position]):
                history = candidates[position]
            else:
                position += 1
        if history == before:
            return history


def _simpler(history):
    for part in ("events", "checks"):
        lines = getattr(history, part)
        for index in reversed(range(len(lines))):
            yield replace(history, **{part: lines[:index] + lines[index + 1 :]})
    for node in reversed(history.nodes):
        yield _without(history, node)
    yield from _plainer(history)
    for part in ("events", "checks", "nodes"):
        lines = getattr(history, part)
        for index, each in enumerate(lines):
            for plainer in _plainer(each):
                yield replace(history, **{part: (*lines[:index], plainer, *lines[index + 1 :])})


def _without(history, gone):
    """Whatever read the node reads its inputs."""

    def bypassed(node):
        reads = {name for each in node.reads for name in (gone.reads if each == gone.name else (each,))}
        return replace(node, reads=tuple(sorted(reads)))

    return replace(history, nodes=tuple(bypassed(each) for each in history.nodes if each is not gone))


def _plainer(line):
    for field in fields(line):
        value = getattr(line, field.name)
        if field.default is not MISSING and value != field.default:
            yield replace(line, **{field.name: field.default})
        if isinstance(value, Line):
            yield value
            yield from (replace(line, **{field.name: each}) for each in _plainer(value))
        elif field.name in ("select", "reads", "on") and len(value) > 1:
            yield from (replace(line, **{field.name: (each,)}) for each in value)
        elif field.name == "kind" and value not in ("table", "source"):
            yield replace(line, kind="table")
            if value != "append":
                yield replace(line, kind="append")
