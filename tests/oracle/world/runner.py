"""Runs a dbt command from its start to its last line, and whatever happens meanwhile."""

import itertools
from dataclasses import replace

from tests.oracle import script
from tests.oracle.drivers.common import Answer, Refused
from tests.oracle.truth import Branch, require
from tests.oracle.world.dbt import Invocation, Killed, Results


class Runner:
    def __init__(self, world):
        self.world = world

    def _branch_for(self, run, info):
        world = self.world
        user, branch = run.user, world.branches.get(info.id)
        inherited = set()
        if branch is None:
            branch = world.branches[info.id] = Branch(*info, user, run.started)
            if info.kind == "staging" and user.staging and user.staging.is_open:  # The old one was set aside.
                branch.rejected = dict(user.staging.rejected)
                inherited = user.staging.troubles & {"failure"}
        require(branch.user is user, "own", f"it works on {info.name}")
        if any(each.branch is branch for each in world.running):
            branch.troubles.add("overlap")
        elif info.kind == "staging" and not run.retries:
            if not (branch.staged or branch.has_given or "journal" in branch.troubles):
                branch.troubles, branch.failed_on, branch.excused, branch.since = set(), set(), set(), run.started
            if not branch.staged:
                branch.troubles.discard("journal")
            branch.passed, branch.sources = {} if run.command.verb != "test" else branch.passed, {}
        flags = {"manual": run.command.manual, "emptied": run.command.empty, "overlap": bool(world.running)}
        branch.troubles |= inherited | {key for key, is_set in flags.items() if is_set}
        if world.history.narrows and run.command.verb == "build":
            branch.excused |= run.checkout.checks.keys() - run.selection
        unseen = {name for name, each in run.checkout.checks.items() if each.by_var} - run.selection
        earlier = branch.definitions[0] if branch.definitions else {}  # A var shows only when its test is compiled.
        branch.definitions = (run.limits | {name: earlier[name] for name in unseen & earlier.keys()}, run.checkout)
        if info.kind != "scratch":
            user.last_branch = branch
        if info.kind == "staging":
            user.staging = branch
        return branch

    def arrange(self, event, judge):
        """Makes `meanwhile` happen at its moment. Returns what to call before each step of a journalled publish."""
        world = self.world
        site, pauses, swaps = judge.user.site, itertools.count(), itertools.count(-1, -1)

        def interrupt():
            if isinstance(event.meanwhile, script.Kill):
                raise Killed
            world.happen(event.meanwhile)

        def pause():
            if event.meanwhile and next(pauses) == event.at:
                world.watch.look(site)
                interrupt()

        def before_swap():
            if (
                event.meanwhile
                and next(swaps) == event.at
                and not isinstance(event.meanwhile, (script.Dbt, script.Collect, script.Upkeep))
            ):
                world.watch.look(site, judge, in_publish=True)
                interrupt()

        if isinstance(judge, Invocation) or not isinstance(
            event.meanwhile, (script.Dbt, script.Collect, script.Upkeep)
        ):
            judge.pause = pause
        return before_swap

    def dbt(self, user, command):
        world = self.world
        if not self._can_type(user, command):
            return None
        if command.branch and not command.branch.startswith(("build", "aside", "staging")):
            command = replace(command, branch=command.branch.removesuffix(f"_{user.name}") + f"_{user.name}")
        site, run, session, answer, versions = user.site, Invocation(self.world, user, command), None, None, {}
        before, is_doubtful = site.main.copy(), True
        world.was_refreshed |= command.full_refresh
        world.starts.append(world.driver.now_ms())
        heard, was_pending = len(world.transcript), bool(site.judges)
        before_swap = self.arrange(command, run)
        try:
            try:
                session = world.driver.start(run)
            finally:
                world.watch.look(site)
            run.branch = self._branch_for(run, session.branch)
            run.found = [world.tables.version(each) for each in session.locations().values()]
            world.comparisons.started(run, session.locations())
            world.running.append(run)
            ending = run.run(session)
            user.results = Results(run.id, run.command, run.statuses, run.unfinished)
            run.succeeded = ending == "succeeded"
            versions = {
                name: world.tables.version(each) for name, each in session.locations().items() if name[:5] != "logs_"
            }
            is_doubtful = world.comparisons.ended(run, session.locations())
            with world.driver.swapping(before_swap):
                answer = session.finish(ending)
            answer.failed |= not run.succeeded
        except Refused as refusal:
            answer = Answer(str(refusal), failed=True)
        except Killed:
            run.branch.troubles.add("kill")
        finally:
            if session is not None:
                session.close()
        moved = world.watch.look(site, run) if session else False
        world.watch.hear(answer)
        said = "\n".join(world.transcript[heard:])  # With whatever was said meanwhile.
        if session is not None:
            run.branch.said += said
            if answer is not None:
                world.flows.check_reads(run, answer.text)
                world.comparisons.check_answer(answer, is_doubtful=is_doubtful)
                if run.succeeded:
                    world.flows.check_publishes(run, answer, versions)
            world.running.remove(run)
            world.watch.after_gate(run.branch, answer, moved)
            if run.branch.kind == "build":
                user.last_build, user.last_selection = run.branch, run.command.select if not run.continues else ()
        if run.command.empty and not run.command.branch and not was_pending and not command.meanwhile:
            require(site.main == before, "isolated", "`--empty` changed it")
        for each in () if world.running else world.sites:
            world.watch.survey(each, said)
        self.finished(run, answer)
        return answer

    def finished(self, run, answer):
        run.user.last_words = answer.text if answer else ""
        self.world.last = (run, answer) if answer and run.branch and not run.command.meanwhile else None

    def _can_type(self, user, command):
        nodes = self.world.checkout(user).nodes
        if command.verb == "retry" or "result:error+" in command.select:
            earlier = user.results and user.results.command
            # dbt takes results without a row for none at all.
            can_retry = earlier and earlier.verb != "run-operation" and user.results.statuses
            return can_retry if command.verb == "retry" else earlier
        if command.verb == "run-operation":
            source, target = (nodes.get(each) for each in (*command.select, None, None)[:2])
            return (
                source and target and source.kind != "source" and not source.unbranched and script.takes_copies(target)
            )
        return True
