"""The promises about how commands behave: what they read, what they say, and that they get anywhere."""

from tests.oracle.script import ACCUMULATING
from tests.oracle.truth import names, require


class Flows:
    def __init__(self, world):
        self.world = world
        self._moved, self._missed, self._started = {}, {}, {}

    def read(self, run, step, relation, version):
        """A step has read another relation."""
        branch, command, user = run.branch, run.command, run.user
        if command.empty or not self._is_alone(run):
            return
        is_in_graph = step.name in run.checkout.nodes and not any(each.typed for each in self.world.history.nodes)
        is_seen = self.world.history.sight != "nothing" or is_in_graph
        if is_seen and relation.startswith("raw.") and version.history <= user.site.published:
            earlier, reader = branch.sources.get(relation, (version, step))
            is_staged = reader not in user.site.published and any(reader in each.content for each in run.found)
            if earlier.history != version.history and is_staged:
                self._moved.setdefault(run, set()).add(relation)
            branch.sources[relation] = version, step
        if is_seen and command.verb == "build" and not run.retries and not command.branch:
            for other in (user.staging, user.last_build if run.continues else None):
                waiting = other and other.is_open and other.staged.get(relation)
                is_newer = waiting and waiting.history > version.history and waiting.settings == version.settings
                missed = waiting.history - version.history if is_newer else set()
                missed = missed if missed.isdisjoint(user.site.published) else set()  # After an undo it conflicts.
                writers = {each.name for each in missed}
                # What is named only in SQL is not known before it is read.
                is_declared = step.name in run.checkout.nodes and relation in run.checkout.declared(step.name)
                is_rebuilt = relation in {run.checkout.relations.get(each) for each in run.selection}
                if writers - run.selection and step.name not in writers and not is_rebuilt:
                    self._missed.setdefault(run, {})[relation] = is_declared and self._is_sound(
                        other, relation, missed, run
                    )

    def _is_sound(self, branch, relation, steps, run):
        steps = set(steps).union(*(each.after for each in steps))
        history = self.world.history
        uses_up = history.end_hook == "s" or any(each.hook in ("consume", "watermark") for each in history.nodes)
        uses_up = uses_up or any(each.into for each in history.nodes)  # A hook's write to another's input may be that.
        uses_up = uses_up or any(each.run and each.run.command.verb == "run-operation" for each in steps)
        return (
            not (uses_up and (branch.kind == "staging" or relation.startswith("raw.")))  # That could lose rows.
            and all(len(each.on) == 1 for each in history.checks)  # A comparison may be owed that only it can make.
            and branch.troubles <= ({"error"} if run.continues and branch.kind == "build" else set())
            and not any(self.world.truth.is_suspect(each) or each.name in run.selection for each in steps)
            and not any(row.bad for each in branch.staged.values() for row in each.rows)
        )

    def _is_alone(self, run):
        return len(self.world.running) == 1 and self.world.running[0] is run and run.command.meanwhile is None

    def tested(self, auditor, versions, *, owed):
        if owed or not self._is_alone(auditor) or auditor.command.verb != "test" or auditor.retries:
            return
        site, staged = auditor.user.site, auditor.branch.staged
        steps = {each for version in staged.values() for each in version.history} - site.published
        while further := {earlier for each in steps for earlier in each.after} - steps:
            steps |= further
        steps = {each for each in steps if not each.stores_failures}
        if steps and self.world.history.sight == "nothing":  # They may have been built from anything.
            return
        is_shared = self.world.counts["promoted"] and site.publications
        if self.world.history.promotes and (is_shared or any(each.is_undo for each in site.publications)):
            return  # What another branch published or undid may be staged too. The world takes it for main's.
        for relation, version in versions.items():
            is_free = relation not in staged and not any(relation in each.reads for each in steps)
            is_free = is_free and not any(each.torn for each in version.history)  # Its half is still staged.
            if is_free and relation in site.main and version.history <= site.published:
                is_present = version.history == site.main[relation].history
                require(is_present, "present", f"a test read {version.rows} in {relation}")

    def check_reads(self, run, closing):
        for relation in sorted(self._moved.pop(run, ())):
            require(names(run.branch.said, relation), "pinned", f"{relation} moved on without a word")
        for relation, is_sound in sorted(self._missed.pop(run, {}).items()):
            require(not is_sound, "goes on", f"it read main's {relation}, and sound work on it is staged")
            require(names(closing, relation), "goes on", f"it read main's {relation}, and its last lines are silent")

    def check_publishes(self, run, answer, versions):
        """After a command in which dbt itself saw no failure. `versions` are those of its branch at its end."""
        command, branch, site = run.command, run.branch, run.user.site
        steps = {each for version in versions.values() for each in version.history} - site.published
        before, self._started[branch, command.verb] = self._started.get((branch, command.verb)), run.started
        if steps and before and "keeps succeeding" in answer.text:
            published = {name for each in site.publications if each.time > before for name in each.moved}
            staged = {name for name, each in versions.items() if each != site.main.get(name)}
            require(not staged <= published, "green", "it failed, though all was published since it last ran")
        if not steps or answer.state == "published":
            return
        is_automatic = branch.kind != "named" and "manual" not in branch.troubles
        if command.verb == "build" and is_automatic and not command.empty and "emptied" not in branch.troubles:
            require(answer.failed, "green", "`dbt build` published nothing, and exited with 0")
        is_whole = command.verb in ("build", "test") and not command.exclude and not command.select and not run.retries
        is_fresh = command.verb == "build" and not command.branch and not run.retries and not run.continues
        is_fresh = is_fresh and all(
            name in run.selection or run.selection.isdisjoint(each.on) for name, each in run.checkout.checks.items()
        )
        if not (is_whole or is_fresh) or branch.troubles - {"manual"} or not self._is_alone(run):
            return
        steps = steps.union(*(each.after for each in steps))
        rows = [row for each in versions.values() for row in each.rows]
        rows += [row for each in steps for written in each.writes.values() for row in written]
        if any(row.bad for row in rows) or any(self.world.truth.is_suspect(each) for each in steps):
            return
        if self.world.history.sight == "nothing" and "a hook has changed what it was built from" in branch.said:
            return  # A step that nobody saw may have been the only one to load the rows that the hook deleted.
        if branch.has_given:
            return  # That is in conflict with main now, as if the build had made it again.
        loaders = (each for each in run.checkout.nodes.values() if each.typed and each.kind in ACCUMULATING)
        watermarks = (run.checkout.relations[name] for each in loaders for name in each.reads)
        if any(site.moved.get(name, 0) > branch.since for name in watermarks):
            return  # The conflict takes the loader back, and with that a rebuild of what it reads without `ref`.
        written = {name for each in steps for name in each.writes}
        if any(site.moved.get(name, 0) > each.time for each in steps for name in each.reads & written):
            return  # A hook has changed a newer version of a source than the work that was taken up had read.
        require(answer.state == "ready" and not is_automatic, "publishes", f"the answer was: {answer.text}")

    def check_status(self, user, status, last):
        """`last` is the dbt command just before, with its answer, or None."""
        require(status.state is not None, "one answer", f"status failed: {status.text}")
        branch = status.branch and self.world.branches.get(status.branch.id)
        require(not branch or branch.user is user, "own", f"status shows {branch and branch.name}")
        if last is None or last[0].branch is not branch or last[0].command.loose:
            return
        run, answer = last
        is_refusal = answer.state in ("awaiting", "conflict") or (answer.state == "rejected" and run.succeeded)
        agrees = status.state != "ready" if is_refusal else answer.state != "ready" or status.state == "ready"
        require(agrees, "one answer", f"dbt said {answer.state}, and status says {status.state}")

    def check_publish(self, status, answer):
        if status.state == "ready":
            is_agreed = not answer.failed or "has lost its file" in answer.text  # Status does not look for every one.
            require(is_agreed, "one answer", f"status said ready, and publish says: {answer.text}")
        elif status.state in ("rejected", "conflict"):
            has_tested_a_repair = "not tested again" in status.text and "The gate also ran" in answer.text
            is_refused = answer.state != "published" or has_tested_a_repair
            require(is_refused, "one answer", f"status said {status.state}, and publish published")
