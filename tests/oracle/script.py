"""A history: a small project, and what people and programs do with it. Its `repr` is a script that runs again.

Every row has an id and a badness: 0 is good, 1 passes a loose test, and 2 only one that looks for something else.
"""

from dataclasses import MISSING, dataclass, fields

ACCUMULATING = ("append", "merge", "snapshot", "microbatch")
TABLES = ("table", "python", "seed", *ACCUMULATING)


class Line:
    def __repr__(self):
        values = ((field, getattr(self, field.name)) for field in fields(self))
        shown = (
            repr(value) if field.default is MISSING else f"{field.name}={value!r}"
            for field, value in values
            if value != field.default
        )
        return f"{type(self).__name__}({', '.join(shown)})".replace("'", '"')


line = dataclass(frozen=True, repr=False)


@line
class Node(Line):
    """A model passes on the rows that it reads. One that reads nothing makes a new row on each run.

    A source that reads a seed is another name for that seed's table.
    """

    name: str
    kind: str  # source, view, ephemeral, or one of TABLES.
    reads: tuple = ()
    typed: bool = False  # Its SQL names what it reads, so dbt does not know.
    hook: str | None = None  # consume its source, keep a watermark, copy its rows, or pre-copy its input's.
    into: str | None = None  # The model that the hook copies into, if not a plain table.
    unbranched: bool = False


@line
class Check(Line):
    """A data test, which rejects the rows that are worse than its limit."""

    name: str
    on: tuple
    limit: int = 0
    warns: bool = False
    stores: bool = False
    quarantines: bool = False
    by_var: bool = False  # A var gives its limit.
    compares: str | None = None  # The first's "keys" are in the second, "all" are in both, or "joined" rows are good.


@line
class Dbt(Line):
    verb: str
    select: tuple = ()  # Names, with + for descendants, or "result:error+". For run-operation: from and into.
    exclude: tuple = ()  # Names, "tests" or "seeds".
    branch: str | None = None
    manual: bool = False
    attended: bool = False
    full_refresh: bool = False
    empty: bool = False
    warn_error: bool = False
    loose: bool = False  # --vars raises the limits that a var gives.
    bad: int = 0  # The badness of the rows that models make.
    breaks: str | None = None  # Spark fails in this node, or in "end", the on-run-end hook.
    breaks_late: str | None = None  # It fails after this node's first write.
    at: int = 0  # The pause at which `meanwhile` happens. Below 0, the step of a journalled publish.
    meanwhile: Line | None = None
    user: int = 0


@line
class Kill(Line):
    pass


@line
class Load(Line):
    """Another program adds a row to a table on main, or someone to a seed's file."""

    node: str
    bad: int = 0
    replace: bool = False
    then: str | None = None  # It compacts, and expires with this library.
    also: str | None = None  # Another source that gets the same row, without its badness.
    user: int = 0


@line
class Mend(Line):
    """Another program corrects the bad rows of a table on main, or someone those of a seed's file."""

    node: str
    user: int = 0


@line
class Maintain(Line):
    node: str
    compact: bool = True
    expire: str | None = None  # java or pyiceberg.
    user: int = 0


@line
class Alter(Line):
    node: str
    setting: str  # identifier, location, retention, property or column.
    user: int = 0


@line
class RemoveOrphans(Line):
    user: int = 0


@line
class ByHand(Line):
    """`dbt-wap sql` on the user's last branch adds a row, or without `bad` corrects the bad ones."""

    node: str
    bad: int | None = None
    unseen: bool = False  # Another program does it.
    user: int = 0


@line
class Edit(Line):
    test: str
    limit: int | None  # None disables it.


@line
class Remove(Line):
    """Takes a model out of the project, or puts it back."""

    node: str


@line
class Rewire(Line):
    """Edits a model to read something else."""

    node: str
    reads: tuple


@line
class Upgrade(Line):
    """Sets a model's format-version to 3."""

    node: str


@line
class Publish(Line):
    """`dbt-wap status`, then `dbt-wap publish`, of the branch that the user last worked on."""

    passing: bool = False
    at: int = 0
    meanwhile: Line | None = None
    user: int = 0


@line
class Status(Line):
    user: int = 0


@line
class Waive(Line):
    test: str
    user: int = 0


@line
class Undo(Line):
    back: int | None = None  # Names the user's publication that has this many after it, undoings aside.
    user: int = 0


@line
class Drop(Line):
    user: int = 0


@line
class Reset(Line):
    back: int = 1
    user: int = 0


@line
class Collect(Line):
    """`dbt-wap gc`, which spares what this many of the last dbt commands have used."""

    spares: int = 0
    user: int = 0


@line
class Upkeep(Line):
    """`dbt-wap maintain` of every table, with no grace. Its window holds this many of the last dbt commands."""

    keeps: int = 0
    user: int = 0


@line
class Schedule(Line):
    """An unattended `dbt run` and `dbt test`, twice."""

    run: tuple = ()
    test: tuple = ()
    user: int = 0


@line
class FollowAdvice(Line):
    """All data is corrected, and then the user types what the product says until it publishes."""

    ask: bool = False  # Begins with `dbt-wap status`, and not with dbt's last lines.
    user: int = 0


@line
class History(Line):
    nodes: tuple
    checks: tuple
    events: tuple
    built: bool = True  # Main begins with every model built.
    journalled: bool = False
    colleague: str | None = None  # User 1 has another "schema", or another "catalog" on the same state database.
    narrows: bool = False  # require_tests: selected.
    end_hook: str | None = None  # An on-run-end hook copies this model's rows, or empties this source.
    hook_first: bool = False  # It is an on-run-start hook instead.
    hook_into: str | None = None  # Before it empties the source, it overwrites this other one with its rows.
    sight: str = "full"  # The catalog tells "nothing" of what a statement did, or nothing of tests' "shortcuts".
    backwards: bool = False  # dbt takes the nodes that are ready in reverse order.
    reuses: bool = False  # reuse: true in the profile.
    insists: bool = False  # And on every node.
    promotes: bool = False  # reuse_from names every branch.

    def __repr__(self):
        def block(lines):
            return "    (\n" + "".join(f"        {each!r},\n" for each in lines) + "    ),\n" if lines else "    (),\n"

        options = (
            f"    {field.name}={getattr(self, field.name)!r},\n".replace("'", '"')
            for field in fields(self)[3:]
            if getattr(self, field.name) != field.default
        )
        return f"History(\n{block(self.nodes)}{block(self.checks)}{block(self.events)}{''.join(options)})"


def is_valid(history):
    """Whether dbt and the adapter would accept the project. Events that name nothing in it do nothing."""
    nodes = {}
    for node in history.nodes:
        if not set(node.reads) <= nodes.keys() or not _is_possible(node, [nodes[each] for each in node.reads]):
            return False
        if node.into and not (
            node.hook in ("copy", "pre-copy") and node.into in nodes and takes_copies(nodes[node.into])
        ):
            return False
        nodes[node.name] = node
    for check in history.checks:
        if not check.on or not all(each in nodes and not nodes[each].unbranched for each in check.on):
            return False
        if check.compares and len(check.on) != 2:
            return False
        if check.quarantines and (len(check.on) > 1 or nodes[check.on[0]].kind not in ("table", "append")):
            return False
    copied = nodes.get(history.end_hook)
    if history.end_hook and not (copied and (copied.kind in TABLES or is_landing(copied)) and not copied.unbranched):
        return False
    work = nodes.get(history.hook_into)
    if history.hook_into and not (work and copied and work is not copied and is_landing(work) and is_landing(copied)):
        return False
    return history.colleague != "catalog" or history.journalled


def is_landing(node):
    return node.kind == "source" and not node.reads


def takes_copies(node):
    return node.kind == "append" and not node.unbranched


def _is_possible(node, inputs):
    if any(each.unbranched for each in inputs):
        return False
    if node.kind in ("source", "seed"):
        aliases = len(inputs) == 1 and node.kind == "source" and inputs[0].kind == "seed"
        return (aliases or not inputs) and not (node.typed or node.hook or node.unbranched)
    if not inputs and (node.kind not in ("table", "append") or node.typed or node.hook == "pre-copy"):
        return False
    if node.typed and any(each.kind == "ephemeral" for each in (node, *inputs)):
        return False  # What an ephemeral model names only in SQL is not known before its test has run.
    if node.hook in ("consume", "watermark"):
        kinds = ("append", "table") if node.hook == "consume" else ("append",)
        return node.kind in kinds and len(inputs) == 1 and is_landing(inputs[0]) and not node.unbranched
    if node.hook == "pre-copy" and inputs[0].kind == "ephemeral":
        return False
    if node.unbranched:
        return node.kind == "table" and not node.hook
    return node.kind != "ephemeral" or not node.hook
