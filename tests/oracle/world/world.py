"""Plays a history around one or two lakes, and checks the promises after each event."""

import itertools
from dataclasses import dataclass, field, replace
from pathlib import Path

from tests.oracle import script
from tests.oracle.drivers.common import Answer, Refused
from tests.oracle.flows import Flows
from tests.oracle.truth import Branch, Broken, Publication, Step, Truth, require
from tests.oracle.world.advice import advised
from tests.oracle.world.checkout import Checkout
from tests.oracle.world.dbt import Auditor, Invocation, Killed, Results, Statement
from tests.oracle.world.tables import Row, Tables

_ROUNDS_OF_ADVICE = 5


@dataclass(eq=False)
class Site:
    """A catalog."""

    name: str
    warehouse: str
    journalled: bool
    main: dict = field(default_factory=dict)
    published: set = field(default_factory=set)  # The steps that have been on main.
    publications: list = field(default_factory=list)
    moved: dict = field(default_factory=dict)  # When each relation last changed.
    altered: int = 0  # When an outsider last changed anything.
    cleaned: int = 0  # When files were last deleted.
    landing: dict = field(default_factory=dict)  # What an unfinished publication has changed.
    judges: list = field(default_factory=list)  # Who asked for it.
    is_disturbed: bool = False

    def folder(self, relation):
        return f"{self.warehouse}/{relation.replace('.', '/')}"


@dataclass(eq=False)
class User:
    name: str
    schema: str
    site: Site
    results: Results | None = None
    staging: Branch | None = None
    last_build: Branch | None = None
    last_branch: Branch | None = None
    last_words: str = ""
    last_selection: tuple = ()


class World:
    def __init__(self, history, driver):
        self.history, self.driver = history, driver
        self.truth, self.flows = Truth(self), Flows(self)
        self.tick, self._ids = itertools.count(1).__next__, itertools.count(10, 10)
        sites = [Site(name, f"{driver.root}/{name}", history.journalled) for name in ("prod", "dev")]
        self.users = [User("ann", "a", sites[0])]
        if history.colleague:
            self.users.append(
                User("bob", "b", sites[0]) if history.colleague == "schema" else User("bob", "a", sites[1])
            )
        self.sites = sites[: 1 + (history.colleague == "catalog")]
        self.edits, self.removed, self.upgraded, self._checkouts = {}, frozenset(), set(), {}
        self.seeds = {each.name: [Row(self.new_id(), 0, None, None)] for each in history.nodes if each.kind == "seed"}
        self.branches, self.running, self.transcript, self._last = {}, [], [], None
        self.was_refreshed = False  # `--full-refresh` lets go of rows on purpose.
        self._starts = []  # Of dbt's commands, by the product's clock.
        self.counts = {"commands": 0, "publications": 0, "refusals": 0}
        driver.begin(self.users, history)
        self.tables = Tables(driver.files)

    def new_id(self):
        return next(self._ids)

    def checkout(self, user):
        if user not in self._checkouts:
            self._checkouts[user] = Checkout(self.history, user.schema, self.edits, self.removed)
        return self._checkouts[user]

    def play(self):
        for user in self.users:
            self._furnish(user)
        for event in self.history.events:
            self.happen(event)

    def _furnish(self, user):
        """Sources, the tables that hooks fill, and perhaps every model as a build of good data left it."""
        checkout, ids = self.checkout(user), {}
        for node in self.history.nodes:
            relation = checkout.relations[node.name]
            if node.kind == "source" and not node.reads and relation not in user.site.main:
                self._put(user, relation, [(self.new_id(), 0)], "create")
            if node.kind == "source" and not node.reads:
                ids[node.name] = [row.id for row in user.site.main[relation].rows]
            elif node.kind == "seed":
                ids[node.name] = [row.id for row in self.seeds[node.name]]
            else:
                ids[node.name] = sorted({each for name in node.reads for each in ids[name]}) or [self.new_id()]
            if self.history.built and node.kind == "view":
                step, folder = self._outsider(user.site, checkout), user.site.folder(relation)
                view = self.tables.write_view(folder, None, step, checkout.sql(node.reads), user.schema)
                self._move(user.site, relation, view)
            elif self.history.built and node.kind in script.TABLES:
                is_fed_once = node.hook in ("consume", "watermark")
                self._put(user, relation, [(each, 0) for each in ids[node.name] if not is_fed_once], "create")
            if checkout.hook_table(node) and not node.into:
                self._put(user, checkout.hook_table(node), [], "create")
        if self.history.end_hook:
            self._put(user, checkout.end_table, [], "create")

    def happen(self, event):
        user = self.users[getattr(event, "user", 0) % len(self.users)]
        last, self._last = self._last, None
        node = self.checkout(user).everything.get(getattr(event, "node", None))
        self.transcript.append(f"{user.name}$ {event}")
        match event:
            case script.Dbt():
                self.dbt(user, event)
            case script.Status():
                self._status(user, None, last)
            case script.Publish():
                self._publish(user, event, last)
            case script.Waive():
                self._waive(user, event.test)
            case script.Undo():
                self._undo(user, event.back)
            case script.Drop() if user.last_branch and user.last_branch.is_open:
                self._drop(user, user.last_branch.name)
            case script.Schedule():
                self._schedule(user, event)
            case script.FollowAdvice():
                self._follow_advice(user, event.ask)
            case script.Edit():
                self.edits[event.test] = event.limit
                self._checkouts = {}
                self._trouble("edit", only_if=event.limit is None)
            case script.Remove() if node and self._is_leaf(node):
                self.removed ^= {node.name}
                self._checkouts = {}
                self._trouble("removal")
            case script.Rewire() if node and node.reads and node.kind not in ("source", "ephemeral"):
                self._rewire(replace(node, reads=event.reads))
            case script.Reset() if user.last_branch and user.last_branch.is_open and not user.site.judges:
                self._reset(user, user.last_branch, event.back)
            case script.Collect() if not user.site.judges:
                self._collect(user, event.spares)
            case script.Upgrade() if node:
                self.upgraded.add(node.name)
            case script.RemoveOrphans() if not user.site.judges:
                self.tables.remove_orphans(user.site.warehouse, user.site.main.values())
                user.site.cleaned = self.tick()
            case script.ByHand() if node and node.kind in script.TABLES and not node.unbranched:
                self._by_hand(user, self.checkout(user).relations[node.name], event)
            case script.Load() | script.Mend() if node and node.kind == "seed":
                self._edit_seed(node.name, event)
            case script.Load() | script.Mend() | script.Maintain() | script.Alter() if node:
                self._write_outside(user, self.checkout(user).relations[node.name], event)

    def _rewire(self, node):
        edited = replace(
            self.history, nodes=tuple(node if each.name == node.name else each for each in self.history.nodes)
        )
        if script.is_valid(edited) and self.removed.isdisjoint(node.reads):
            self.history, self._checkouts = edited, {}

    def _is_leaf(self, node):
        others = (each for each in self.history.nodes if node.name in (*each.reads, each.into))
        return node.kind != "source" and not any(others) and node.name != self.history.end_hook

    def _trouble(self, kind, *, only_if=True):
        for branch in self.branches.values() if only_if else ():
            branch.troubles.add(kind)

    def _edit_seed(self, name, event):
        if isinstance(event, script.Mend):
            self.seeds[name] = [Row(row.id, 0, None, None) for row in self.seeds[name]]
        else:
            kept = [] if event.replace else self.seeds[name]
            self.seeds[name] = [*kept, Row(self.new_id(), event.bad, None, None)]

    def _outsider(self, site, checkout=None):
        site.published.add(step := Step("of an outsider", site, self.tick(), checkout=checkout, finished=True))
        return step

    def _move(self, site, relation, version):
        self.driver.move_main(site, relation, "view" if version.is_view else "table", version.location)
        site.main[relation] = version
        site.moved[relation] = site.altered = self.tick()
        site.is_disturbed |= bool(site.judges)

    def _put(self, user, relation, values, how, kept=()):
        site, step = user.site, self._outsider(user.site)
        rows = [Row(*each, relation, step) for each in values]
        self.truth.landed.update(rows)
        self._move(
            site, relation, self.tables.write(site.folder(relation), site.main.get(relation), step, [*kept, *rows], how)
        )

    def _write_outside(self, user, relation, event):
        site = user.site
        now = site.main.get(relation)
        if now is None or now.is_view or relation.startswith("logs_"):
            return
        folder, compacts, library = site.folder(relation), False, None
        if isinstance(event, script.Load):
            self._put(user, relation, [(self.new_id(), event.bad)], "overwrite" if event.replace else "append")
            compacts, library = bool(event.then), event.then
        elif isinstance(event, script.Mend):
            if bad := [(row.id, 0) for row in now.rows if row.bad]:
                self._put(user, relation, bad, "overwrite", [row for row in now.rows if not row.bad])
        elif isinstance(event, script.Alter):
            self._move(site, relation, self.tables.alter(folder, now, event.setting))
        else:
            compacts, library = event.compact, event.expire
        if compacts:
            now = site.main[relation]
            self._move(site, relation, self.tables.write(folder, now, None, now.rows, "replace"))
        if library:
            self._move(site, relation, self.tables.expire(folder, site.main[relation], library))
            site.cleaned = self.tick()

    def _by_hand(self, user, relation, event):
        branch, bad = user.last_branch, event.bad
        key = next((key for key, each in self.branches.items() if each is branch and each.is_open), None)
        location = key and not user.site.judges and self.driver.branches(user.site)[key][1].get(relation)
        if (
            not location
            or location in self.tables.deleted
            or not self.tables.is_whole(old := self.tables.version(location))
        ):
            return
        step = Step("by hand", user.site, self.tick(), None, branch, finished=True, reads={relation})
        if bad is None:
            rows = [Row(row.id, 0, relation, step) for row in old.rows if row.bad]
            all_rows, how = [*(row for row in old.rows if not row.bad), *rows], "overwrite"
        else:
            rows = [Row(self.new_id(), bad, relation, step)]
            all_rows, how = rows, "append"
        step.writes[relation], step.after = rows, set(old.history - user.site.published)
        new = self.tables.write(user.site.folder(relation), old, step, all_rows, how)
        statement = Statement({relation}, {relation: location}, {relation}, {relation: (location, new.location)})
        self.driver.write_by_hand(user, branch.name, statement, unseen=event.unseen)
        branch.troubles.add("by hand")
        self._survey(user.site, "")

    def _look(self, site, judge=None, *, undoing=None, in_publish=False):
        """Checks whatever the product has just done to main. Returns whether that was anything."""
        now = {name: self.tables.version(location) for name, location in self.driver.main(site).items()}
        moved = {
            name: (site.main.get(name), now.get(name))
            for name in sorted(now.keys() | site.main.keys())
            if site.main.get(name) is not now.get(name) and not name.startswith("logs_")
        }
        site.main = now
        was_pending, judges = bool(site.judges), [*site.judges, *([judge] if judge else [])]
        require(judges or undoing or not moved, "isolated", f"{list(moved)} changed")
        for relation, (before, after) in moved.items():
            site.moved[relation] = self.tick()
            require(after is None or self.tables.is_whole(after), "faithful", f"{relation} lacks a file")
            if not undoing:
                self.truth.check_arrival(site, relation, before, after, judges)
        site.landing |= moved
        if site.journalled and judges and (in_publish or self.driver.is_pending(site)):
            site.judges = judges
            return bool(moved)
        landed, is_torn = site.landing, site.is_disturbed
        site.landing, site.judges, site.is_disturbed = {}, [], False
        if was_pending:
            judges[0].branch.troubles.add("journal")
        if landed:
            self._conclude(site, landed, judges, undoing, is_torn=is_torn)
        return bool(moved)

    def _conclude(self, site, landed, judges, undoing, *, is_torn):
        self.counts["publications"] += 1
        if undoing:
            user = undoing[0]
            self.truth.check_undo(landed, undoing[1])
        else:
            steps = {each for _, after in landed.values() for each in after.history} - site.published
            judge = next((each for each in judges if any(step.branch is each.branch for step in steps)), judges[0])
            user = judge.user
            self.truth.check_publication(site, landed, is_torn=is_torn)
        number = self.driver.latest_publication(user)
        site.publications.append(Publication(number, user, landed, self.tick(), bool(undoing), not is_torn))

    def _survey(self, site, said, *, is_wanted=False):
        """Notes what each branch has staged, and checks what has gone."""
        found, staged = self.driver.branches(site), {}
        for key, (_, locations) in found.items():
            versions = ((name, self.tables.version(each)) for name, each in locations.items())
            staged[key] = {
                name: each for name, each in versions if not each.history <= site.published and name[:5] != "logs_"
            }
        self.truth.check_discards(site, list(staged.values()), said, is_wanted=is_wanted)
        for key, branch in self.branches.items():
            if branch.user.site is site:
                branch.is_open, branch.staged = key in found, staged.get(key, {})
                if branch.is_open:
                    branch.name, branch.kind = found[key][0].name, found[key][0].kind

    def _hear(self, answer=None):
        """All that the product has said since it was last asked."""
        said = "\n".join([*self.driver.said, *([answer.text] if answer else [])])
        self.driver.said.clear()
        self.counts["commands"] += 1
        self.transcript.append(said + (f"\n-> exit {int(answer.failed)}" if answer else "\n-> killed"))
        return said

    def _branch_for(self, run, info):
        user, branch = run.user, self.branches.get(info.id)
        if branch is None:
            branch = self.branches[info.id] = Branch(info.name, info.kind, user, run.started)
            if info.kind == "staging" and user.staging and user.staging.is_open:  # The old one was set aside.
                branch.rejected = dict(user.staging.rejected)
        require(branch.user is user, "own", f"it works on {info.name}")
        if any(each.branch is branch for each in self.running):
            branch.troubles.add("overlap")
        elif info.kind == "staging" and not run.retries:
            if not branch.staged and "journal" not in branch.troubles:
                branch.troubles, branch.failed_on, branch.excused, branch.since = set(), set(), set(), run.started
            branch.troubles.discard("journal") if not branch.staged else None
            branch.passed, branch.sources = {} if run.command.verb != "test" else branch.passed, {}
        flags = {"manual": run.command.manual, "emptied": run.command.empty, "overlap": bool(self.running)}
        branch.troubles |= {key for key, is_set in flags.items() if is_set}
        if self.history.narrows and run.command.verb == "build":
            branch.excused |= run.checkout.checks.keys() - run.selection
        branch.definitions = (run.limits, run.checkout)
        if info.kind != "scratch":
            user.last_branch = branch
        if info.kind == "staging":
            user.staging = branch
        return branch

    def _arrange(self, event, judge):
        """Makes `meanwhile` happen at its moment. Returns what to call before each step of a journalled publish."""
        site, pauses, swaps = judge.user.site, itertools.count(), itertools.count(-1, -1)

        def interrupt():
            if isinstance(event.meanwhile, script.Kill):
                raise Killed
            heard, self.driver.said[:] = list(self.driver.said), []
            self.happen(event.meanwhile)
            self.driver.said[:0] = heard

        def pause():
            if event.meanwhile and next(pauses) == event.at:
                self._look(site)
                interrupt()

        def before_swap():
            if (
                event.meanwhile
                and next(swaps) == event.at
                and not isinstance(event.meanwhile, (script.Dbt, script.Collect))
            ):
                self._look(site, judge, in_publish=True)
                interrupt()

        if isinstance(judge, Invocation) or not isinstance(event.meanwhile, (script.Dbt, script.Collect)):
            judge.pause = pause
        return before_swap

    def dbt(self, user, command):
        if not self._can_type(user, command):
            return None
        if command.branch and not command.branch.startswith(("build", "aside", "staging")):
            command = replace(command, branch=command.branch.removesuffix(f"_{user.name}") + f"_{user.name}")
        site, run, session, answer, versions = user.site, Invocation(self, user, command), None, None, {}
        run.started, run.succeeded, before = self.tick(), False, site.main.copy()
        self.was_refreshed |= command.full_refresh
        self._starts.append(self.driver.now_ms())
        was_pending, before_swap = bool(site.judges), self._arrange(command, run)
        try:
            try:
                session = self.driver.start(run)
            finally:
                self._look(site)
            run.branch = self._branch_for(run, session.branch)
            run.found = [self.tables.version(each) for each in session.locations().values()]
            self.running.append(run)
            ending = run.run(session)
            user.results = Results(run.id, run.command, run.statuses, run.unfinished)
            run.succeeded = ending == "succeeded"
            versions = {
                name: self.tables.version(each) for name, each in session.locations().items() if name[:5] != "logs_"
            }
            with self.driver.swapping(before_swap):
                answer = session.finish(ending)
            answer.failed |= not run.succeeded
        except Refused as refusal:
            answer = Answer(str(refusal), failed=True)
        except Killed:
            run.branch.troubles.add("kill")
        finally:
            if session is not None:
                session.close()
        moved = self._look(site, run) if session else False
        said = self._hear(answer)
        if session is not None:
            run.branch.said += said
            if answer is not None:
                self.flows.check_reads(run, answer.text)
                if run.succeeded:
                    self.flows.check_publishes(run, answer, versions)
            self.running.remove(run)
            self._after_gate(run.branch, answer, moved)
            if run.branch.kind == "build":
                user.last_build, user.last_selection = run.branch, run.command.select if not run.continues else ()
        if run.command.empty and not run.command.branch and not was_pending and not command.meanwhile:
            require(site.main == before, "isolated", "`--empty` changed it")
        if self.running:
            self.running[0].branch.said += said
            self._nested_words = said
        else:
            self._survey(site, said + vars(self).pop("_nested_words", ""))
            for other in self.sites:
                if other is not site and isinstance(command.meanwhile, script.Dbt):
                    self._survey(other, "\n".join(self.transcript[-3:]))
        self._finished(run, answer)
        return answer

    def _finished(self, run, answer):
        run.user.last_words = answer.text if answer else ""
        self._last = (run, answer) if answer and run.branch and not run.command.meanwhile else None

    def _typed(self, user, words, answer, *, discards=False):
        """A `dbt-wap` command that may change something has ended."""
        self._survey(user.site, self._hear(answer), is_wanted=discards)
        user.last_words = answer.text if answer else ""

    def _can_type(self, user, command):
        nodes = self.checkout(user).nodes
        if command.verb == "retry" or "result:error+" in command.select:
            earlier = user.results and user.results.command
            return earlier and (command.verb != "retry" or earlier.verb != "run-operation")
        if command.verb == "run-operation":
            source, target = (nodes.get(each) for each in (*command.select, None, None)[:2])
            return (
                source and target and source.kind != "source" and not source.unbranched and script.takes_copies(target)
            )
        return True

    def _after_gate(self, branch, answer, moved):
        if answer is None:
            return
        require(not (moved and "Main is unchanged" in answer.text), "isolated", f"it changed, after: {answer.text}")
        self.counts["refusals"] += answer.state in ("rejected", "conflict")
        if answer.state == "published":
            branch.passed, branch.sources, branch.said = {}, {}, ""

    def _status(self, user, name, last):
        answer = self.driver.status(user, name)
        self._hear(answer)
        self._look(user.site)
        self.flows.check_status(user, answer, last if last and last[0].user is user else None)
        return answer

    def _publish(self, user, event, last):
        branch = user.last_branch
        if user.site.judges:
            self._type_publish(user, None, event)
        elif branch and branch.is_open:
            status = self._status(user, branch.name, last)
            answer = self._type_publish(user, branch, event)
            is_as_it_was = branch.definitions == (self.checkout(user).limits, self.checkout(user))
            if is_as_it_was and not event.meanwhile and not event.passing:
                self.flows.check_publish(status, answer)
            branch.definitions = (self.checkout(user).limits, self.checkout(user))

    def _type_publish(self, user, branch, event):
        auditor, answer = Auditor(self, user), None
        auditor.branch = branch or user.last_branch or user.site.judges[0].branch
        try:
            with self.driver.swapping(self._arrange(event, auditor)):
                answer = self.driver.publish(auditor, branch and branch.name, passing=event.passing)
        except Killed:
            auditor.branch.troubles.add("kill")
        was_pending = bool(user.site.judges)
        self._after_gate(auditor.branch, answer, self._look(user.site, auditor) and not was_pending)
        if event.passing:
            auditor.branch.troubles.add("passing")
        self._typed(user, ["publish", *([branch.name] if branch else []), *["--passing"] * event.passing], answer)
        return answer

    def _waive(self, user, test):
        branch = user.last_branch
        if not branch or not branch.is_open or user.site.judges:
            return
        status = self._status(user, branch.name, None)
        answer = self.driver.waive(user, test, branch.name)
        self._typed(user, ["waive", test, "--reason", "This once", "--branch", branch.name], answer)
        if test in status.failed_tests:
            require(not answer.failed, "one answer", f"status says that {test} failed, and waive says: {answer.text}")
        if not answer.failed:
            key = next(key for key, each in self.branches.items() if each is branch)
            locations = self.driver.branches(user.site)[key][1]
            self.truth.waive(test, branch, [self.tables.version(each) for each in locations.values()])

    def _undo(self, user, back):
        site = user.site
        if site.judges:
            return
        own = [each for each in site.publications if each.user is user and (back is None or not each.is_undo)]
        target = own[-1 - (back or 0)] if len(own) > (back or 0) else None
        if back is not None and target is None:
            return
        is_plain = target is not None and target.is_whole and site.altered < target.time and site.cleaned == 0
        is_plain = is_plain and all(
            before and after and name in site.main and site.main[name].history == after.history
            for name, (before, after) in target.moved.items()
        )
        answer = self.driver.undo(user, None if back is None else target.number)
        moved = self._look(site, undoing=(user, target))
        self._typed(user, ["undo", *([] if back is None else [str(target.number)]), "--yes"], answer)
        user.last_words = ""
        require(not (moved and answer.failed), "isolated", f"the undo said: {answer.text}")
        if not moved and not answer.failed:  # A view may be as it was already.
            site.publications.append(
                Publication(self.driver.latest_publication(user), user, {}, self.tick(), True, False)
            )
        require(moved or not is_plain, "undo", f"nothing has changed since, and it says: {answer.text}")

    def _drop(self, user, name):
        name = user.staging.name if name == "staging" else name
        answer = self.driver.drop(user, name)
        self._look(user.site)
        self._typed(user, ["branch", "drop", name, "--yes"], answer, discards=True)
        return answer

    def _reset(self, user, branch, back):
        answer = self.driver.reset(user, branch.name, back)
        self._look(user.site)
        self._typed(user, ["branch", "reset", branch.name, "--back", str(back)], answer, discards=True)
        branch.troubles.add("reset")
        branch.passed, branch.sources = {}, {}

    def _collect(self, user, spares):
        site, gone = user.site, set(self.tables.deleted)
        with self.driver.deleting(lambda path: self.tables.delete({path})):
            answer = self.driver.collect(user, [0, *self._starts][-spares:][0] if spares else None)
        self._look(site)
        self._typed(user, ["gc"], answer, discards=True)
        needed = [each for other in self.sites for each in other.main.values()]
        needed += [each for branch in self.branches.values() for each in branch.staged.values()]
        lost = sorted((self.tables.deleted - gone) & {path for each in needed for path in each.files})
        require(not lost, "lost", f"gc deleted {lost}")

    def _schedule(self, user, event):
        checkout, before = self.checkout(user), len(user.site.publications)
        built = checkout.select("run", event.run or None)
        if all(checkout.nodes[each].unbranched for each in built) or not checkout.select("test", event.test or None):
            return
        failed = False
        for verb, select in [("run", event.run), ("test", event.test)] * 2:
            self.transcript.append(f"  {(command := script.Dbt(verb, select))}")
            failed |= self.dbt(user, command).failed
        require(failed or len(user.site.publications) > before, "green", "every command passed, and nothing came of it")

    def _follow_advice(self, user, ask):
        branch, site, checkout = user.last_branch, user.site, self.checkout(user)
        if not branch or not branch.is_open or not branch.staged:
            return
        if any(each not in site.main for each in checkout.relations.values() if each):
            return  # Something was never built, and no advice could know.
        for name in self.seeds:
            self._edit_seed(name, script.Mend(name))
        for relation in sorted(site.main):
            if "_dbt_test__audit" not in relation and "__quarantine" not in relation:
                self._write_outside(user, relation, script.Mend(relation))
        text, before = "" if ask else user.last_words, len(site.publications)
        for _ in range(_ROUNDS_OF_ADVICE):
            commands, as_before = advised(text)
            if not commands:
                status = self._status(user, branch.name, None)
                commands, as_before = advised("\n".join(self.transcript[-1:]))
                require(commands or "MACRO" in status.text, "advice", f"status has none: {status.text}")
            for command in commands:
                self.transcript.append(f"  {command}")
                answer = self._type(user, branch, command, as_before)
                if answer is None or answer.failed:
                    break
            if len(site.publications) > before or not commands or answer is None:
                return
            text, branch = answer.text, user.last_branch if user.last_branch.staged else branch
            if not branch.is_open or not branch.staged:
                return
        require(False, "advice", f"after {_ROUNDS_OF_ADVICE} rounds it says: {text}")

    def _type(self, user, branch, command, as_before):
        if isinstance(command, script.Dbt):
            is_rebuild = as_before and command.verb == "build" and not command.select
            return self.dbt(user, replace(command, select=user.last_selection) if is_rebuild else command)
        if command[:2] == ["branch", "drop"]:
            return self._drop(user, command[2])
        if command[0] == "publish":
            named = [each for each in self.branches.values() if each.is_open and each.name in command[1:]]
            found = user.staging if "staging" in command[1:] else next(iter(named), None)
            return self._type_publish(user, found, script.Publish("--passing" in command))
        if command[0] == "undo":
            return None
        raise ValueError(f"The world cannot type: dbt-wap {command}")


def play(history, driver):
    """Returns the world, and the promise that was broken, if any."""
    world = World(history, driver)
    try:
        world.play()
    except Broken as broken:
        return world, broken
    except Exception as error:
        trace = error.__traceback__
        while trace.tb_next:
            trace = trace.tb_next
        place = f"{Path(trace.tb_frame.f_code.co_filename).name}:{trace.tb_lineno}"
        broken = Broken("crash", f"{error!r} at {place}")
        broken.__cause__ = error
        return world, broken
    finally:
        driver.end()
    return world, None
