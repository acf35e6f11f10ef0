"""Types the commands of `dbt-wap`."""

from tests.oracle.truth import Publication, require
from tests.oracle.world.dbt import Auditor, Killed


class CommandLine:
    def __init__(self, world):
        self.world = world

    def typed(self, user, words, answer, *, discards=False):
        """A `dbt-wap` command that may change something has ended."""
        world = self.world
        world.watch.survey(user.site, world.watch.hear(answer), is_wanted=discards)
        user.last_words = answer.text if answer else ""

    def status(self, user, name, last):
        world = self.world
        answer = world.driver.status(user, name)
        world.watch.hear(answer)
        world.watch.look(user.site)
        world.flows.check_status(user, answer, last if last and last[0].user is user else None)
        return answer

    def publish(self, user, event, last):
        world = self.world
        branch = user.last_branch
        if user.site.judges:
            self.type_publish(user, None, event)
        elif branch and branch.is_open:
            status = self.status(user, branch.name, last)
            answer = self.type_publish(user, branch, event)
            is_as_it_was = branch.definitions == (world.checkout(user).limits, world.checkout(user))
            if is_as_it_was and not event.meanwhile and not event.passing:
                world.flows.check_publish(status, answer)
            branch.definitions = (world.checkout(user).limits, world.checkout(user))

    def type_publish(self, user, branch, event):
        world = self.world
        auditor, answer = Auditor(self.world, user), None
        auditor.branch = branch or user.last_branch or user.site.judges[0].branch
        try:
            with world.driver.swapping(world.runner.arrange(event, auditor)):
                answer = world.driver.publish(auditor, branch and branch.name, passing=event.passing)
        except Killed:
            auditor.branch.troubles.add("kill")
        was_pending = bool(user.site.judges)
        world.watch.after_gate(auditor.branch, answer, world.watch.look(user.site, auditor) and not was_pending)
        if answer and not answer.failed and not auditor.branch.staged:  # That ends the run.
            auditor.branch.passed = {}
        if event.passing:
            auditor.branch.troubles.add("passing")
        self.typed(user, ["publish", *([branch.name] if branch else []), *["--passing"] * event.passing], answer)
        return answer

    def waive(self, user, test):
        world = self.world
        branch = user.last_branch
        if not branch or not branch.is_open or user.site.judges:
            return
        status = self.status(user, branch.name, None)
        answer = world.driver.waive(user, test, branch.name)
        self.typed(user, ["waive", test, "--reason", "This once", "--branch", branch.name], answer)
        if test in status.failed_tests:
            require(not answer.failed, "one answer", f"status says that {test} failed, and waive says: {answer.text}")
        if not answer.failed:
            world.truth.waive(
                test, branch, [world.tables.version(each) for each in world.watch.locations(branch).values()]
            )

    def undo(self, user, back):
        world = self.world
        site = user.site
        if site.judges:
            return
        own = [each for each in site.publications if each.user is user and (back is None or not each.is_undo)]
        target = own[-1 - (back or 0)] if len(own) > (back or 0) else None
        if back is not None and target is None:
            return
        is_plain = (
            target is not None
            and target.is_whole
            and max(site.altered, site.expired) < target.time
            and site.cleaned == 0
        )
        is_plain = is_plain and all(
            before and after and name in site.main and site.main[name].history == after.history
            for name, (before, after) in target.moved.items()
        )
        answer = world.driver.undo(user, None if back is None else target.number)
        moved = world.watch.look(site, undoing=(user, target))
        self.typed(user, ["undo", *([] if back is None else [str(target.number)]), "--yes"], answer)
        user.last_words = ""
        require(not (moved and answer.failed), "isolated", f"the undo said: {answer.text}")
        if not moved and not answer.failed:  # A view may be as it was already.
            site.publications.append(
                Publication(world.driver.latest_publication(user), user, {}, world.tick(), True, False)
            )
        require(moved or not is_plain, "undo", f"nothing has changed since, and it says: {answer.text}")

    def drop(self, user, name):
        world = self.world
        name = user.staging.name if name == "staging" else name
        answer = world.driver.drop(user, name)
        world.watch.look(user.site)
        self.typed(user, ["branch", "drop", name, "--yes"], answer, discards=True)
        return answer

    def reset(self, user, branch, back):
        world = self.world
        answer = world.driver.reset(user, branch.name, back)
        world.watch.look(user.site)
        self.typed(user, ["branch", "reset", branch.name, "--back", str(back)], answer, discards=True)
        branch.troubles.add("reset")
        branch.passed, branch.sources, branch.taken, branch.owed = {}, {}, set(), set()

    def collect(self, user, spares):
        world = self.world
        site, gone = user.site, set(world.tables.deleted)
        with world.driver.deleting(lambda path: world.tables.delete({path})):
            answer = world.driver.collect(user, [0, *world.starts][-spares:][0] if spares else None)
        world.watch.look(site)
        self.typed(user, ["gc"], answer, discards=True)
        needed = [each for other in world.sites for each in other.main.values()]
        needed += [each for branch in world.branches.values() for each in branch.staged.values()]
        lost = sorted((world.tables.deleted - gone) & {path for each in needed for path in each.files})
        require(not lost, "lost", f"gc deleted {lost}")

    def maintain(self, user, keeps):
        """Whatever was whole and is needed stays whole. Later events show that branches publish and undo works."""
        world = self.world
        site, tables, before = user.site, world.tables, dict(user.site.main)
        since = [0, *world.starts][-keeps:][0] if keeps else None
        recent, gone = (
            [each for each in site.publications if since is not None and each.at_ms > since],
            set(tables.deleted),
        )
        with world.driver.deleting(lambda path: tables.delete({path})):
            answer = world.driver.maintain(
                user, sorted({*before, *(name for it in site.publications for name in it.moved)}), since
            )
        self.typed(user, ["maintain"], answer)
        site.main = {name: tables.version(each) for name, each in world.driver.main(site).items()}
        site.expired = max([site.expired, *(each.time for each in site.publications if each not in recent)])
        require(not answer.failed, "lost", f"maintain said: {answer.text}")
        needed = [earlier for each in recent for earlier, _ in each.moved.values() if earlier]
        for other in world.sites:
            branches = world.driver.branches(other).values()
            needed += [*other.main.values(), *(tables.version(it) for _, each in branches for it in each.values())]
        for name, was in before.items():
            now = site.main.get(name)
            require(now and (now.snapshot, now.settings) == (was.snapshot, was.settings), "isolated", f"{name} changed")
            lists = {each["manifest-list"] for each in now.snapshots.values()}
            require(now is was or tables.deleted.isdisjoint(lists), "lost", f"{name} has a snapshot without its files")
        lost = sorted(tables.deleted & {path for each in needed if gone.isdisjoint(each.files) for path in each.files})
        require(not lost, "lost", f"maintain deleted {lost}")
        world.counts["expiries"] += sum(site.main[name] is not was for name, was in before.items())
