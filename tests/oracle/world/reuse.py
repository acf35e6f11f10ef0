"""Offers each node and test for reuse, and holds what is spared against what running it would have given."""

from dataclasses import dataclass
from types import SimpleNamespace

from tests.oracle.script import ACCUMULATING
from tests.oracle.truth import require
from tests.oracle.world.tables import SparkError


@dataclass
class Offer:
    """What the adapter would know of a compiled node."""

    code: str
    loads: object  # Gives the relations that Spark loads to analyse it, with their locations.
    relations: tuple = ()
    accumulates: bool = False
    stamps: bool = False
    is_barred: bool = False


def _offer(run, names, code, **facts):
    def loads():
        query = run.query()
        query.rows(names, scan=False)
        for each in facts.get("relations", ())[: facts.get("accumulates", 0)]:
            query.load(each)
        return query.statement.loaded

    return Offer(code, loads, **facts)


def spares_test(run, check, *, is_waived):
    offer = _offer(run, check.on, run.compiled(check.name), is_barred=check.stores or is_waived)
    offer.code += f" {check.warns}"
    return run.world.history.reuses and run.session.spare(check.name, offer) != "built"


def spares_node(run, node):
    world, checkout, command = run.world, run.checkout, run.command
    if not world.history.reuses or command.empty:
        return False
    relation, sifter, before = checkout.relations[node.name], checkout.sifter(node), run.session.locations()
    relations = (relation, *[f"{relation}__quarantine"] * bool(sifter))
    adds = node.kind in ACCUMULATING and relation in before and not run.is_refreshed(node)
    made = world.seeds[node.name] if node.kind == "seed" else checkout.sql(node.reads) or (run.day, command.bad)
    code = repr([made, sifter and run.limits[sifter.name], node.name in world.upgraded, adds and node.kind == "append"])
    is_doubted = (node.hook or node.kind == "python") and not world.history.insists
    facts = {"accumulates": adds, "stamps": node.kind == "snapshot", "relations": relations}
    offer = _offer(run, node.reads, code, is_barred=is_doubted or node.unbranched or node.kind == "microbatch", **facts)
    if (method := run.session.spare(node.name, offer)) == "built":
        return False
    world.counts[method] += 1
    now = [world.tables.version(run.session.location(each)) for each in relations]
    _check(run, node, now[0], before)
    if method == "promoted":
        for name, version in zip(relations, now, strict=True):
            _follow(world.tables, version, before.get(name))
    elif now[0].history <= run.user.site.published:
        run.branch.owed |= {each.name for each in checkout.checks.values() if each.on == (node.name,)}
    return True


def _check(run, node, version, before):
    if node.kind == "view":
        require(version.sql[0]["sql"] == run.checkout.sql(node.reads), "reused", f"{node.name} is {version.sql}")
        return
    require(run.world.tables.is_whole(version), "reused", f"{node.name} lacks a file")
    try:
        query = run.query(SimpleNamespace(location=before.get))
        batch = run.batch(node, query)
    except SparkError:  # An input has lost a file, so no build could do better.
        return
    old = query.load(run.checkout.relations[node.name]).rows if batch.how == "append" else []
    wanted = sorted((row.id, row.bad) for row in (*old, *batch.kept, *(row for row, _ in batch.rows)))
    is_same = wanted == sorted((row.id, row.bad) for row in version.rows)
    # `reuse: true` says that a rerun need not happen, even where it would add the same rows again.
    is_waved_through = (
        run.world.history.insists
        and node.kind in ACCUMULATING
        and {*wanted} == {(row.id, row.bad) for row in version.rows}
    )
    require(is_same or is_waved_through, "reused", f"{node.name} has {version.rows}, and a build gives {wanted}")


def _follow(tables, version, earlier):
    """A table that is built whole may be put on top of other history than it was built on."""
    if earlier and not version.is_view and "parent-snapshot-id" not in version.snapshot:
        old = tables.version(earlier)
        require(old.snapshots.keys() <= version.snapshots.keys(), "overwritten", "a promotion dropped main's history")
        version.history |= old.history
        tables.lineage[version.snapshot["snapshot-id"]] = version.history, version.content
