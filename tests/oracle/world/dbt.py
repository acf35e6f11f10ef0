"""dbt and Spark: one command's nodes, hooks and tests, its skipping and its exit status."""

from dataclasses import dataclass, field, replace
from types import SimpleNamespace

from tests.oracle.script import ACCUMULATING
from tests.oracle.truth import require
from tests.oracle.world.reuse import spares_node, spares_test
from tests.oracle.world.tables import Row, SparkError


class Killed(BaseException):
    pass


@dataclass
class Statement:
    """What one statement did, as a driver may tell its engine."""

    named: set = field(default_factory=set)  # The relations in its SQL.
    loaded: dict = field(default_factory=dict)  # The location of each that it asked the catalog for.
    scanned: set = field(default_factory=set)
    changed: dict = field(default_factory=dict)  # The locations before and after.


@dataclass
class Results:
    """run_results.json."""

    id: str
    command: object
    statuses: dict
    half_done: dict  # The step of each microbatch model whose first batch succeeded.

    def having(self, *statuses):
        return {name for name, status in self.statuses.items() if status in statuses}


class Query:
    """Reads through a driver's session, as one statement."""

    def __init__(self, world, checkout, session):
        self._tables, self._checkout, self._session = world.tables, checkout, session
        self.statement, self.versions = Statement(), {}

    def load(self, relation):
        location = self._session.location(relation)
        if location is None:
            return None
        if location in self._tables.deleted:
            raise SparkError(f"{location} is gone")
        self.statement.loaded[relation] = location
        self.versions[relation] = self._tables.version(location)
        return self.versions[relation]

    def table(self, relation, *, scan=True):
        version = self.load(relation)
        if version is None:
            raise SparkError(f"There is no {relation}")
        if scan and not version.is_view:
            if not self._tables.is_whole(version):
                raise SparkError(f"{relation} has lost a file")
            self.statement.scanned.add(relation)
        return version

    def rows(self, names, *, scan=True, via=(), checkout=None):
        """Each row with the views and ephemeral models that it came through, a view with the step that wrote it."""
        found, checkout = [], checkout or self._checkout
        if not via:
            self.statement.named |= checkout.named(names)
        for name in names:
            relation = checkout.relations[name]
            version = relation and self.table(relation, scan=scan)
            if version is None or version.is_view:
                step = version and version.writer
                inner = step.checkout if step else checkout  # A view reads what it read when it was made.
                found += self.rows(inner.everything[name].reads, scan=scan, via=(*via, (name, step)), checkout=inner)
            elif scan:
                found += [(row, via) for row in version.rows]
        return found

    def failing(self, check, limit):
        """The rows that a test reads, and those of them that it rejects."""
        if not check.compares:
            rows = self.rows(check.on)
            return rows, [(row, via) for row, via in rows if row.bad > limit]
        first, second = (self.rows([each]) for each in check.on)
        rows = first + second * (check.compares == "all")
        in_both = {row.id for row, _ in first} & {row.id for row, _ in second}
        if check.compares == "joined":
            return rows, [(row, via) for row, via in rows if row.id in in_both and row.bad]
        return rows, [(row, via) for row, via in rows if row.id not in in_both]


class Auditor:
    """Runs tests, for dbt or for the gate. Drivers use `checkout`, `compiled` and `audit`."""

    def __init__(self, world, user, *, loose=False, warn_error=False):
        self.world, self.user, self.checkout = world, user, world.checkout(user)
        self.limits, self.warn_error = self.checkout.limits_under(loose), warn_error
        self.branch = None  # What the world knows of the branch, once the driver has chosen it.
        self.breaks, self.pause = None, lambda: None

    def compiled(self, name):
        return f"select * from ({self.checkout.sql(self.checkout.checks[name].on)}) where v > {self.limits[name]}"

    def audit(self, name, session, *, waived=False, owed=False, store=None):
        """Returns dbt's status for a test, its failures, and what it read."""
        check, query = self.checkout.checks[name], Query(self.world, self.checkout, session)
        self.pause()
        try:
            if name == self.breaks:
                self.branch.troubles.add("error")
                raise SparkError("Spark failed")
            rows, failing = query.failing(check, self.limits[name])
            if store:
                store(query, failing)
        except SparkError:
            return "error", 0, query.statement
        status = "pass" if not failing else "warn" if waived or (check.warns and not self.warn_error) else "fail"
        self.world.truth.tested(self, check, query.versions, rows, failing, owed=owed)
        return status, len(failing), query.statement


class Invocation(Auditor):
    """Drivers also use `id`, `command`, `selection`, `retries` and `continues`."""

    def __init__(self, world, user, command):
        self.typed, earlier = command, user.results
        self.retries = earlier.id if command.verb == "retry" else None
        self.continues = earlier.id if "result:error+" in command.select else None
        if self.retries:
            kept = ("verb", "select", "exclude", "full_refresh", "empty", "loose", "branch")
            command = replace(command, **{key: getattr(earlier.command, key) for key in kept})
        super().__init__(world, user, loose=command.loose, warn_error=command.warn_error)
        self.id, self.command, self.breaks = f"invocation-{world.tick()}", command, command.breaks
        self.half_done = earlier.half_done if self.retries else {}
        self.selection, self.day = self._select(earlier), world.new_id()
        self.statuses, self.unfinished, self.session = {}, {}, None
        self.started, self.succeeded = world.tick(), False
        self.found = []  # The versions on its branch when it began.

    def _select(self, earlier):
        command, checkout = self.command, self.checkout
        if self.retries:
            return earlier.having("error", "fail", "skipped", "partial success") & checkout.ancestors.keys()
        if command.verb == "run-operation":
            return set()
        selectors = [f"{each}+" for each in earlier.having("error")] if self.continues else command.select or None
        return checkout.select(command.verb, selectors, command.exclude)

    def run(self, session):
        """Returns how the command ended."""
        self.session = session
        command, checkout = self.command, self.checkout
        if command.verb == "run-operation":
            source, target = command.select
            done = self._outside_nodes("operation", source, checkout.relations[target], command.breaks == source)
            return "succeeded" if done else "failed"
        stopped, hooks_passed = set(), not checkout.history.hook_first or self._run_hook()
        session.nodes_starting(hooks_passed)
        for name, waits in checkout.in_order(command.verb, self.selection):
            if waits & stopped:
                status = "skipped"
            else:
                self.pause()
                status = self._test(name) if name in checkout.checks else self._build(checkout.nodes[name])
            self.statuses[name] = status
            if status not in ("success", "pass", "warn"):
                stopped.add(name)
        hooks_passed &= checkout.history.hook_first or self._run_hook()
        self.pause()
        return "hook_failed" if not hooks_passed else "failed" if stopped else "succeeded"

    def _run_hook(self):
        copied, breaks = self.selection and self.checkout.history.end_hook, self.command.breaks == "end"
        return not copied or self._outside_nodes("on-run", copied, self.checkout.end_table, breaks)

    def _outside_nodes(self, name, source, target, breaks):
        self.pause()
        step = self.world.truth.step(self, name)
        try:
            if breaks:
                raise SparkError("Spark failed")
            if self.checkout.everything[source].kind == "source":
                if work := name == "on-run" and self.checkout.history.hook_into:
                    query = self.query()
                    self._write(step, None, query, self.checkout.relations[work], query.rows([source]), "overwrite")
                self._empty(step, None, source)
            else:
                self._copy(step, None, source, target)
            step.finished = True
        except SparkError:
            with self.session.writing(None, Statement()):
                self.branch.troubles.add("unfinished")
        return step.finished

    def _test(self, name):
        check, session = self.checkout.checks[name], self.session
        if not session.node_starting(name):
            self.branch.troubles.add("error")
            return "error"

        def store(query, failing):
            step = self.world.truth.step(self, name, stores_failures=True, finished=True)
            self._write(step, name, query, self.checkout.failures_table(check), failing, "create")

        if self.command.empty:
            query = Query(self.world, self.checkout, session)
            try:
                query.rows(check.on, scan=False)
                status, failures, statement = "pass", 0, query.statement
            except SparkError:
                status, failures, statement = "error", 0, query.statement
        else:
            waived = session.is_waived(name)
            is_spared = name != self.breaks and spares_test(self, check, is_waived=waived)
            if is_spared:
                status, failures, statement = self._as_if_run(name)
            else:
                session.examine(name)
                status, failures, statement = self.audit(name, session, waived=waived, store=check.stores and store)
        if status == "error":
            self.branch.troubles.add("error")
        session.test_finished(name, status, failures, statement)
        return status

    def _as_if_run(self, name):
        """No time passes, so nothing can happen meanwhile."""
        pause, self.pause = self.pause, lambda: None
        status, _, statement = self.audit(name, self.session)
        self.pause = pause
        require(status in ("pass", "error"), "reused", f"{name} would {status}")
        return "pass", 0, statement

    def _build(self, node):
        step, status = self.half_done.get(node.name) or self.world.truth.step(self, node.name), "error"
        if node.name in self.half_done:  # dbt carries the batches that succeeded along.
            self.unfinished[node.name] = step
        if self.session.node_starting(node.name):
            try:
                self._materialize(step, node)
                step.finished, status = True, "success"
                if self.retries:
                    self.world.truth.retried(step, self.found)
            except SparkError:
                with self.session.writing(node.name, Statement()):  # The statement that failed.
                    pass
                if node.name in self.unfinished.keys() - self.half_done.keys():
                    status = "partial success"
        if status == "success":
            self.unfinished.pop(node.name, None)
        else:
            self.branch.troubles.add("error")
        self.session.node_finished(node.name, status)
        return status

    def _materialize(self, step, node):
        checkout, command = self.checkout, self.command
        hook_table, is_retried_batch = checkout.hook_table(node), node.name in self.half_done
        if node.name not in (command.breaks, command.breaks_late) and spares_node(self, node):
            return
        if node.hook == "pre-copy" and not is_retried_batch:
            self._copy(step, node.name, node.reads[0], hook_table)
        self.session.examine(node.name)
        if command.breaks == node.name or (command.breaks_late == node.name and node.hook == "pre-copy"):
            raise SparkError("Spark failed")
        if node.kind == "microbatch":
            if is_retried_batch:
                self.world.truth.batch_retried(step, self.query().load(checkout.relations[node.name]))
            else:
                self._model(step, node, window=0)
            self.unfinished[node.name] = step
            if command.breaks_late == node.name:
                raise SparkError("Spark failed")
            self._model(step, node, window=1)
            del self.unfinished[node.name]
        else:
            self._model(step, node)
        if command.breaks_late == node.name:
            raise SparkError("Its post-hook failed")
        if node.hook == "copy":
            self._copy(step, node.name, node.name, hook_table)
        elif node.hook == "consume":
            self._empty(step, node.name, node.reads[0])
        elif node.hook == "watermark":
            query = self.query()
            highest = max((row.id for row, _ in query.rows(node.reads)), default=0)
            query.table(hook_table, scan=False)
            self._write(step, node.name, query, hook_table, [(Row(highest, 0, None, None), ())], "append")

    def query(self, session=None):
        return Query(self.world, self.checkout, session or self.session)

    def _empty(self, step, name, source):
        relation = self.checkout.relations[source]
        self.world.truth.emptying(step, relation, self.session.locations())
        self._write(step, name, self.query(), relation, [], "delete")

    def _copy(self, step, name, source, target):
        query = self.query()
        rows, known = query.rows([source]), {row.id for row in query.table(target).rows}
        self._write(step, name, query, target, [each for each in rows if each[0].id not in known], "append")

    def _input(self, node, query):
        if node.kind == "seed":
            return [(row, ()) for row in self.world.seeds[node.name]]
        if not node.reads:
            return [(Row(self.day + list(self.checkout.everything).index(node.name), self.command.bad, None, None), ())]
        return query.rows(node.reads, scan=node.kind != "view" and (node.typed or not self.command.empty))

    def is_refreshed(self, node):
        return self.command.full_refresh and node.kind != "snapshot" and not node.hook

    def batch(self, node, query, window=None):
        """What a run of the model would write."""
        checkout = self.checkout
        relation, rows = checkout.relations[node.name], self._input(node, query)
        adds = (
            node.kind in ACCUMULATING and query.load(relation) is not None and (window or not self.is_refreshed(node))
        )
        kept, how = [], "append" if adds else "create"
        if node.hook == "watermark" or (adds and node.kind == "append" and node.reads and node.hook != "consume"):
            marks = query.table(checkout.hook_table(node) if node.hook == "watermark" else relation)
            query.statement.named.add(checkout.hook_table(node) if node.hook == "watermark" else relation)
            highest = max((row.id for row in marks.rows), default=0)
            if any(row.id == highest and row.step.name != node.name for row in marks.rows):
                self.world.truth.hidden(self.branch, {row.id for row, _ in rows if row.id <= highest}, marks.rows)
            rows = [each for each in rows if each[0].id > highest]
        elif node.kind in ("merge", "snapshot"):
            rows = list({each[0].id: each for each in sorted(rows, key=lambda each: each[0].bad)}.values())
            old = query.table(relation).rows if adds else []
            if node.kind == "snapshot":
                current = {row.id: row.bad for row in old}
                rows = [each for each in rows if current.get(each[0].id) != each[0].bad]
            ids = {row.id for row, _ in rows if node.kind == "merge"}
            kept, how = [row for row in old if row.id not in ids], "overwrite" if adds else how
        elif node.kind == "microbatch":
            rows = [each for each in rows if each[0].id // 10 % 2 == window]
            old = query.table(relation).rows if adds else []
            kept, how = [row for row in old if row.id // 10 % 2 != window], "overwrite" if adds else how
        limit = self.limits[sifter.name] if (sifter := checkout.sifter(node)) else 2
        passing, aside = ([each for each in rows if (each[0].bad > limit) == fails] for fails in (False, True))
        return SimpleNamespace(rows=passing, aside=aside, kept=kept, how=how)

    def _model(self, step, node, window=None):
        checkout, query = self.checkout, self.query()
        relation = checkout.relations[node.name]
        if node.kind == "view":
            self._input(node, query)
            self._write(step, node.name, query, relation, checkout.sql(node.reads), "view")
            return
        batch, upgrade = self.batch(node, query, window), node.name in self.world.upgraded
        if checkout.sifter(node):
            sifting = self.query()
            sifting.statement = replace(query.statement, loaded=dict(query.statement.loaded), changed={})
            sifting.versions = dict(query.versions)
            self._write(step, node.name, sifting, f"{relation}__quarantine", batch.aside, batch.how)
        self._write(step, node.name, query, relation, batch.rows, batch.how, batch.kept, upgrade=upgrade)

    def _write(self, step, name, query, relation, rows, how, kept=(), *, upgrade=False):
        with self.session.writing(name, query.statement):
            self._commit(step, query, relation, rows, how, kept, upgrade)
        self.pause()

    def _commit(self, step, query, relation, rows, how, kept, upgrade):
        world, session = self.world, self.session
        old, folder = query.load(relation), self.user.site.folder(relation)
        if how == "delete" and old is None:
            raise SparkError(f"There is no {relation}")
        if how == "append" and old is not None and not world.tables.is_whole(old):
            raise SparkError(f"{relation} has lost a file")
        if how == "view":
            new = world.tables.write_view(folder, old, step, rows, self.checkout.schema)
        else:
            rows = [Row(row.id, row.bad, relation, step, row.step and row, via) for row, via in rows]
            new = world.tables.write(folder, old, step, [*kept, *rows], how, upgrade=upgrade and how == "create")
        world.truth.wrote(self, step, relation, query, new, () if how == "view" else rows)
        session.commit(relation, "view" if how == "view" else "table", new.location)
        query.statement.named.add(relation)
        query.statement.changed[relation] = (old and old.location, new.location)
