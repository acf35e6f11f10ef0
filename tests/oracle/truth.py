"""What the world knows of each row and step, and the promises about data that it holds the product to."""

import re
from contextlib import contextmanager
from dataclasses import dataclass, field

from tests.oracle.script import ACCUMULATING, Dbt

PROMISES = {
    "rejected": "No row that a test rejected reaches main, unless it was waived.",
    "untested": "No row that a required test would reject reaches main, unless it was waived.",
    "vouched": "Nor does one that a run took from another version of a source than its test passed on.",
    "compared": "A test of two tables holds back what was built from versions that fail it, and no more.",
    "reused": "What is reused or promoted has the rows that building it would give, and a reused test would pass.",
    "lost": "A good row is on main, staged or still in its source, or its discarding was announced.",
    "sound": "A rollback keeps sound steps.",
    "whole": "A publication shows whole steps only.",
    "overwritten": "No other writer's change is lost.",
    "faithful": "Main gets the staged rows, all files of them, and its incremental readers get each.",
    "isolated": "Main changes only when the product says so.",
    "own": "A command touches and shows only its own catalog, branches and publications.",
    "undo": "An undo restores what was there, and is refused only for a reason.",
    "pinned": "A run reads one version of each source, or says that it moved on.",
    "present": "A command that only tests sees main's present data where nothing staged was built from it.",
    "goes on": "A build takes up the sound staged work that it reads, and says what else it left.",
    "green": "An unattended schedule publishes by its second round, or else fails.",
    "one answer": "dbt, status, waive and publish agree.",
    "advice": "Following the advice, with good data, ends in a publish.",
    "publishes": "Good data in an ordinary flow is published.",
    "crash": "The product raises only errors that it has words for.",
}


class Broken(BaseException):
    """No handler of the product may take it for an error of its own."""

    def __init__(self, promise, detail):
        super().__init__(f"{PROMISES[promise]} But {detail}")
        self.promise = promise


_watched = set(PROMISES)


@contextmanager
def watching(*promises):
    """Overlooks the other promises, so that a history goes on past a fault that is known."""
    _watched.intersection_update(promises or PROMISES)
    try:
        yield
    finally:
        _watched.update(PROMISES)


def require(holds, promise, detail):
    if not holds and promise in _watched:
        raise Broken(promise, detail)


def _is_replaced_after(step, relation, judge, writes):
    """A table of the project that is published with the step, and that dbt does not build before it."""
    checkout = step.run.checkout
    is_ours = any(
        checkout.relations[name] == relation for name, each in checkout.nodes.items() if each.kind != "source"
    )
    is_ordered = step.name in checkout.nodes and relation in checkout.declared(step.name)
    is_rebuilt = relation in judge.branch.staged or any(it.run is step.run for it, name in writes if name == relation)
    return is_ours and is_rebuilt and not is_ordered


def _loaded(checkout):
    keepers = (each for each in checkout.nodes.values() if each.kind in ("append", "merge"))
    return {name for each in keepers for name in (*each.reads, *checkout.ancestors[each.name])}


def _comes_before_a_loader(step, relation):
    """dbt runs the hook first, so in this project every whole run loses that source's rows."""
    checkout, run = step.checkout, step.run
    waiting = (checkout.nodes[each] for each in (run.selection - run.statuses.keys()) & checkout.nodes.keys())
    above = (checkout.ancestors[it.name] for it in waiting if it.kind in ("append", "merge") and it.name != step.name)
    return any(step.name not in each and relation in map(checkout.relations.get, each) for each in above)


def _keeps(node, name):
    return node.kind in ("append", "merge") and name in node.reads and not node.typed and not node.unbranched


def names(text, relation):
    return re.search(rf"(?<!\w){re.escape(relation)}(?!\w)", text) is not None


@dataclass(eq=False, repr=False)
class Step:
    name: str
    site: object
    time: int
    run: object = None  # None for an outsider's.
    branch: object = None
    checkout: object = None
    finished: bool = False
    stores_failures: bool = False
    emptied: bool = False
    doubted: bool = False  # A test failed on what it wrote, and had not passed on it before.
    torn: bool = False  # An outsider stopped a journalled publish of it half way, which the docs admit.
    writes: dict = field(default_factory=dict)  # The rows that it added to each relation.
    deleted: set = field(default_factory=set)  # The good rows that it deleted from a source.
    saved: set = field(default_factory=set)  # Those of them that a model had added to its own by then.
    reads: set = field(default_factory=set)
    versions: dict = field(default_factory=dict)  # Of the others that it read.
    after: set = field(default_factory=set)  # The staged steps that it built on.
    passed: set = field(default_factory=set)
    owes: frozenset = frozenset()  # The tests of reused nodes that had yet to run when it began.

    def __repr__(self):
        return f"the step {self.name}" + (f" of {self.run.typed}" if self.run else "")


@dataclass(eq=False)
class Branch:
    id: str
    name: str
    kind: str
    user: object
    since: int  # When it last began afresh.
    is_open: bool = True
    staged: dict = field(default_factory=dict)  # As of the end of the last command.
    has_given: bool = False  # It still has something staged that another branch has promoted and published.
    troubles: set = field(default_factory=set)  # All that is not ordinary since then.
    rejected: dict = field(default_factory=dict)  # When a test failed on a row of main, read through which node.
    failed_on: set = field(default_factory=set)  # The relations of those rows.
    passed: dict = field(default_factory=dict)  # When each test passed in this run.
    excused: set = field(default_factory=set)  # By `require_tests: selected`.
    sources: dict = field(default_factory=dict)  # The version of each that this run has read, and the reader.
    taken: set = field(default_factory=set)  # The rows that a model has ever added to its own here.
    owed: set = field(default_factory=set)  # The tests of the nodes that were reused here, until one has run.
    said: str = ""
    definitions: object = None  # As its last command had them.


@dataclass
class Publication:
    number: int
    user: object
    moved: dict  # The versions before and after.
    time: int
    is_undo: bool
    is_whole: bool
    at_ms: int = 0


class Truth:
    def __init__(self, world):
        self.world = world
        self.waived, self.cleared, self.landed, self.live = set(), {}, set(), {}
        self._windfalls = set()  # By id, as a row that is corrected by hand has no origin.

    def step(self, run, name, **facts):
        facts["owes"] = frozenset(run.branch.owed)
        return Step(
            name, run.user.site, self.world.tick(), run, run.branch, run.checkout, emptied=run.command.empty, **facts
        )

    def wrote(self, run, step, relation, query, new, rows):
        if relation.startswith("logs_"):
            return
        site = step.site
        step.writes.setdefault(relation, []).extend(rows)
        if not (step.emptied or step.stores_failures):
            self.live[step, relation] = None
            node = step.checkout.nodes.get(step.name)
            if node and node.kind in ("append", "merge") and relation == step.checkout.relations[node.name]:
                self._windfalls.update(row.id for row in rows if self._is_windfall(row))
                step.branch.taken.update(row.id for row in rows if row.id not in self._windfalls)
        for name, version in query.versions.items():
            if name == relation and new.content == {step}:
                continue
            step.reads.add(name)
            step.versions |= {name: version} if name != relation and not new.is_view else {}
            step.after |= version.history - site.published - {step}
            holds_data = not (new.is_view or step.stores_failures)
            step.emptied |= holds_data and any(each.emptied for each in version.content - site.published)
            if run is not None and name != relation and holds_data:
                self.world.flows.read(run, step, name, version)

    def _is_windfall(self, row):
        """It is from a source that `on-run-start` empties, so a model gets it only in a run where that hook fails."""
        history = self.world.history
        while history.hook_first and row and not (row.relation or "").startswith("raw."):
            row = row.origin
        return history.hook_first and row and row.relation == f"raw.{history.end_hook}"

    def emptying(self, step, relation, locations):
        checkout, held = step.checkout, {name: self.world.tables.version(each) for name, each in locations.items()}
        keepers = [
            checkout.relations[each.name] for each in checkout.nodes.values() if each.kind in ("append", "merge")
        ]
        taken = [row for name in keepers if name in held for row in held[name].rows if row not in self.landed]
        is_whole = getattr(checkout.nodes.get(step.name), "kind", None) == "table"
        if (self.world.history.hook_into or is_whole) and len(self.world.running) > 1:
            step.branch.taken.clear()  # One command's hook overwrites what the other's has moved, as in plain dbt.
        if relation in held:
            step.deleted = {row.id for row in held[relation].rows if not row.bad}
            overlaps = any(isinstance(getattr(each, "meanwhile", None), Dbt) for each in self.world.history.events)
            if not overlaps and any(_keeps(each, step.name) for each in checkout.nodes.values()):
                taken += held[checkout.relations[step.name]].rows
            step.saved = step.deleted & {row.id for row in taken}
            if step.name in checkout.nodes and _comes_before_a_loader(step, relation):
                step.branch.taken -= step.deleted - step.saved

    def hidden(self, branch, ids, present):
        """Another writer's row hides these from a model with a watermark, as it would without a branch."""
        branch.taken -= ids
        for step in {each for each, _ in self.live if each.branch is branch}:
            step.saved -= ids - {row.id for row in present}

    def rewired(self, before, after):
        """Nobody can load the rows of a source again that the project has stopped loading."""
        history, dropped = self.world.history, _loaded(before) - _loaded(after)
        if history.hook_into in dropped:
            dropped.add(history.end_hook)
        relations = set(map(before.relations.get, dropped))
        ids = {row.id for row in self.landed if row.relation in relations}
        for branch in self.world.branches.values():
            branch.taken -= ids

    def batch_retried(self, step, version):
        """dbt runs only the failed batch again, so without the other the step can never be whole."""
        step.emptied |= version is None or step not in version.history

    def retried(self, step, found):
        """As in plain dbt, a retry may go on from a failed step whose hook wrote a table that other steps use."""
        steps = {each for version in found for each in version.history} - step.site.published
        used = {name for each in steps if each.name != step.name for name in (*each.reads, *each.writes)}
        for failed in (each for each in steps if each.name == step.name):
            failed.finished |= not used.isdisjoint(failed.writes.keys() - {step.checkout.relations[step.name]})

    def tested(self, auditor, check, versions, rows, failing, *, owed):
        branch, now, published = auditor.branch, self.world.tick(), auditor.user.site.published
        steps = {each for version in versions.values() for each in version.content} - published
        self.world.flows.tested(auditor, versions, owed=owed)
        branch.owed.clear()
        rejects = failing and (auditor.warn_error or not check.warns)
        failed = {row for row, _ in failing} if rejects else ()
        for row, via in rows:
            if row.bad and row not in failed:
                self.cleared[check.name, row.id, row.bad] = now
            elif row.bad and row in self.landed:
                branch.rejected[check.name, row, via[0][0] if via else None] = now
                branch.failed_on.add(row.relation)
            elif row.bad:
                row.rejected[check.name] = now
        if rejects:
            branch.troubles.add("failure")
            branch.passed.pop(check.name, None)
            for step in {each for version in versions.values() for each in version.history} - published:
                step.doubted |= owed or (check.name, auditor.limits[check.name]) not in step.passed
            for version in versions.values():
                version.writer.doubted = True
            branch.failed_on |= {name for name, version in versions.items() if version.history <= published}
        elif not check.warns:
            branch.passed[check.name] = now
            for step in steps:
                step.passed.add((check.name, auditor.limits[check.name]))

    def waive(self, test, branch, versions):
        """Generous: it covers every row that the branch has, or had, by now."""
        rows = [row for version in versions for row in version.rows] + [row for _, row, _ in branch.rejected]
        while rows:
            row = rows.pop()
            self.waived.add((test, row.id, row.bad))
            rows += [row.origin] if row.origin else []

    def check_arrival(self, site, relation, before, after, judges):
        """One relation of a publication has reached main. `judges` are those who may have asked the gate."""
        require(after is not None, "overwritten", f"{relation} was dropped")
        require(all(each.site is site for each in after.history), "own", f"{relation} came from another catalog")
        if before is not None:
            lost = before.history - after.history
            require(not lost, "overwritten", f"{relation} no longer has {sorted(lost, key=_time)[:1]}")
            require(before.settings == after.settings, "overwritten", f"{relation}'s settings went back")
        if after.is_view:
            return
        staged = self.world.tables.rows_written[after.snapshot["snapshot-id"]]
        require(_same(after.rows, staged), "faithful", f"{relation} has {after.rows}, and {staged} was staged")
        old = set(before.rows) if before else ()
        new = [row for row in after.rows if row not in old]
        if before is not None and (read := after.appended_since(before)) is not None:
            require(_same(read, new), "faithful", f"a reader of {relation}'s appends gets {read} of {new}")
        for row in new:
            if row.bad and not row.step.stores_failures:
                findings = [self._fault(row, judge, site) for judge in judges]
                if all(findings):
                    require(False, findings[0][0], f"main's {relation} has {row}, which {findings[0][1]}")

    def _fault(self, row, judge, site):
        checkout, main = judge.checkout, site.main

        def would_reject(check):
            is_excused = check.warns or check.name in judge.branch.excused or check.name in row.step.branch.excused
            return not is_excused and row.bad > judge.limits[check.name] and not is_waived(check.name)

        def is_waived(test):
            return (test, row.id, row.bad) in self.waived

        def stands(test, time):
            return not is_waived(test) and self.cleared.get((test, row.id, row.bad), 0) < time

        strict = [each for each in checkout.checks.values() if would_reject(each)]
        copy = row
        while copy is not None and copy not in self.landed:
            for test, time in copy.rejected.items():
                if stands(test, time):
                    return "rejected", f"{test} rejected in {copy.relation}"
            step, through = copy.step, [name for name, _ in copy.via]
            for check in strict:
                scanned = set(checkout.scans(check.on, main))
                if None in scanned:
                    continue  # It could not have run.
                if copy.relation in scanned:
                    return "untested", f"{check.name} would reject in the staged {copy.relation}"
                for position, (name, writer) in enumerate(copy.via):
                    # A promoted row came through another branch's view, which is not published with it.
                    is_staged = (
                        writer
                        and writer not in site.published
                        and (writer.branch is judge.branch or step.branch is judge.branch)
                    )
                    if is_staged and set(check.on) & set(through[: position + 1]):
                        return "untested", f"{check.name} would reject in the staged view {name}"
            if copy.origin in self.landed:
                for branch in (step.branch, judge.branch):
                    for (test, seen, node), time in branch.rejected.items():
                        if seen is copy.origin and node in (None, *through) and stands(test, time):
                            # What is built after the test was loosened or removed is not what it judged.
                            check = step.run.checkout.checks.get(test)
                            is_refused = check and not check.warns and row.bad > step.run.limits[test]
                            is_judged = site.moved.get(seen.relation, 0) < time or checkout.checks.get(test) in strict
                            has_warned = check and check.warns and (test, row.id, row.bad) in self.cleared
                            if (step.time < time and not has_warned) or (is_refused and is_judged):
                                return "rejected", f"{test} rejected in {node or seen.relation}"
                for check in () if _is_replaced_after(step, copy.origin.relation, judge, self.live) else strict:
                    sources = (
                        *through,
                        *(name for name, each in checkout.relations.items() if each == copy.origin.relation),
                    )
                    had_passed = check.name in step.branch.passed
                    had_passed &= len(check.on) == 1 or copy.origin.relation.startswith("raw.")
                    is_refused = row.bad > step.run.limits.get(check.name, 2) and stands(check.name, 1)
                    if had_passed and is_refused and not set(check.on).isdisjoint(sources):
                        return "vouched", f"{check.name} would reject, and passed on another version"
                    if (
                        check.name in step.owes
                        and step.branch is judge.branch
                        and is_refused
                        and check.on[0] in sources
                    ):
                        return "untested", f"{check.name} would reject in the reused {check.on[0]}"
            copy = copy.origin
        return None

    def check_publication(self, site, moved, *, is_torn):
        """All of it has reached main."""
        steps = {each for _, after in moved.values() for each in after.content} - site.published
        self.world.comparisons.check_arrival(site, steps)
        for step in sorted(steps, key=_time):
            step.torn |= is_torn
            carriers = {name for name, (_, after) in moved.items() if step in after.content}
            if self.world.history.promotes and not step.deleted and not any(map(step.writes.get, carriers)):
                step.torn |= bool(step.writes.keys() - carriers)  # An adopted table had its commit of no rows.
            require(step.finished and not step.emptied, "whole", f"main has {step}, which was not run in full")
            missing = [name for name in step.writes if name not in site.main or step not in site.main[name].history]
            require(step.torn or not missing, "whole", f"main has {step} without what it wrote to {missing}")
            if step.deleted and not step.torn and not self.world.was_refreshed:
                staged = map(self.world.tables.version, self.world.watch.locations(step.branch).values())
                gone = (step.saved | (step.deleted & step.branch.taken) - _ids(staged)) - _ids(site.main.values())
                require(not gone, "lost", f"{step} deleted the rows {sorted(gone)}, and main has them nowhere")
        for _, after in moved.values():
            site.published |= after.history
            self.landed.update(after.rows)

    def check_undo(self, moved, target):
        for relation, (before, after) in moved.items():
            if not (target and relation in target.moved):
                require(False, "own", f"the undo changed {relation}")
                continue
            earlier, published = target.moved[relation]
            is_same = (before and before.history) == (published and published.history)
            is_same = is_same or (before and published and before.is_view and before.sql == published.sql)
            require(is_same, "overwritten", f"the undo dropped later work on {relation}")
            require((after and after.history) == (earlier and earlier.history), "undo", f"{relation} is otherwise")
            if before and published:
                is_kept = before.settings == (after or published).settings
                require(is_kept, "overwritten", f"the undo changed {relation}'s settings")

    def is_suspect(self, step):
        """Whether the product has any reason to take it back."""
        site, branch, nodes = step.site, step.branch, self.world.history.nodes
        if step in site.published:
            return False
        return bool(
            step.doubted
            or step.emptied
            or not step.finished
            or branch.troubles - {"error", "failure", "manual"}
            or branch.failed_on & step.reads
            or ("error" in branch.troubles and self.world.history.end_hook == "s" and "raw.s" in step.reads)
            or site.cleaned > branch.since
            or (branch.troubles & {"error", "failure"} and any(_is_watermark(step, each) for each in nodes))
            or any(
                site.moved.get(name, 0) > branch.since for name in {*step.writes, *(step.reads & branch.staged.keys())}
            )
            or any(self.is_suspect(each) for each in step.after if each.time < step.time)
        )

    def check_discards(self, site, branches, said, *, is_wanted):
        """`branches` has what each open branch has staged."""
        versions = [*site.main.values(), *(each for staged in branches for each in staged.values())]
        for step, relation in list(self.live):
            if step.site is not site or any(relation in each and step in each[relation].history for each in branches):
                continue
            del self.live[step, relation]
            node = self.world.checkout(step.branch.user).everything.get(step.name)
            if step in site.published or is_wanted or node is None or node.kind not in ACCUMULATING:
                continue
            # One that a later step replaced is no loss.
            had = step.branch.staged.get(relation)
            rows = {row.id for row in (had.rows if had else ()) if row.step is step and not row.bad}
            rows.discard(0)  # The watermark of an empty source.
            if lost := rows - _ids(versions) - {row.id for each in self.world.seeds.values() for row in each}:
                require(names(said, relation), "lost", f"{relation} lost the rows {sorted(lost)} without a word")
                is_blind = self.world.history.sight == "nothing"  # Then it may have read anything.
                require(
                    is_blind or self.is_suspect(step), "sound", f"{step} was discarded, with the rows {sorted(lost)}"
                )


def _is_watermark(step, reader):
    """What an incremental model reads without `ref` goes back with that model."""
    return reader.typed and reader.kind in ACCUMULATING and step.name in reader.reads


def _time(step):
    return step.time


def _ids(versions):
    return {row.id for version in versions for row in version.rows}


def _same(rows, others):
    return len(rows) == len(others) and set(rows) == set(others)
