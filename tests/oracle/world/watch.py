"""Sees what the product has done to main and to the branches, and hears what it says."""

from tests.oracle.truth import Publication, require


class Watch:
    def __init__(self, world):
        self.world = world

    def look(self, site, judge=None, *, undoing=None, in_publish=False):
        """Checks whatever the product has just done to main. Returns whether that was anything."""
        world = self.world
        now = {name: world.tables.version(location) for name, location in world.driver.main(site).items()}
        moved = {
            name: (site.main.get(name), now.get(name))
            for name in sorted(now.keys() | site.main.keys())
            if site.main.get(name) is not now.get(name) and not name.startswith("logs_")
        }
        site.main = now
        was_pending, judges = bool(site.judges), [*site.judges, *([judge] if judge else [])]
        require(judges or undoing or not moved, "isolated", f"{list(moved)} changed")
        for relation, (before, after) in moved.items():
            site.moved[relation] = world.tick()
            require(after is None or world.tables.is_whole(after), "faithful", f"{relation} lacks a file")
            if not undoing:
                world.truth.check_arrival(site, relation, before, after, judges)
        site.landing |= moved
        site.began_ms = site.began_ms if was_pending else world.driver.now_ms()
        if site.journalled and judges and (in_publish or world.driver.is_pending(site)):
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
        world = self.world
        world.counts["publications"] += 1
        if undoing:
            user = undoing[0]
            world.truth.check_undo(landed, undoing[1])
        else:
            steps = {each for _, after in landed.values() for each in after.history} - site.published
            judge = next((each for each in judges if any(step.branch is each.branch for step in steps)), judges[0])
            user = judge.user
            world.truth.check_publication(site, landed, is_torn=is_torn)
        number = world.driver.latest_publication(user)
        site.publications.append(
            Publication(number, user, landed, world.tick(), bool(undoing), not is_torn, site.began_ms)
        )

    def survey(self, site, said, *, is_wanted=False):
        """Notes what each branch has staged, and checks what has gone."""
        world = self.world
        found, staged = world.driver.branches(site), {}
        for key, (_, locations) in found.items():
            versions = ((name, world.tables.version(each)) for name, each in locations.items())
            staged[key] = {
                name: each for name, each in versions if not each.history <= site.published and name[:5] != "logs_"
            }
        world.truth.check_discards(site, list(staged.values()), said, is_wanted=is_wanted)
        for key, branch in world.branches.items():
            if branch.user.site is site:
                branch.is_open, branch.staged = key in found, staged.get(key, {})
                if branch.is_open:
                    branch.name, branch.kind = found[key][0].name, found[key][0].kind
                    held = {name for name in found[key][1] if name[:5] != "logs_"}
                    branch.has_given = world.history.promotes and held != branch.staged.keys()

    def locations(self, branch):
        return self.world.driver.branches(branch.user.site).get(branch.id, (None, {}))[1]

    def hear(self, answer=None):
        """All that the product has said since it was last asked."""
        world = self.world
        said = "\n".join([*world.driver.said, *([answer.text] if answer else [])])
        world.driver.said.clear()
        world.counts["commands"] += 1
        world.transcript.append(said + (f"\n-> exit {int(answer.failed)}" if answer else "\n-> killed"))
        return said

    def after_gate(self, branch, answer, moved):
        if answer is None:
            return
        require(not (moved and "Main is unchanged" in answer.text), "isolated", f"it changed, after: {answer.text}")
        self.world.counts["refusals"] += answer.state in ("rejected", "conflict")
        if answer.state == "published":
            branch.passed, branch.sources, branch.said = {}, {}, ""
