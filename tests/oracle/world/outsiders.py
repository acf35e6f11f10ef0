"""What other programs do to main and to a branch."""

from tests.oracle import script
from tests.oracle.truth import Step
from tests.oracle.world.dbt import Statement
from tests.oracle.world.tables import Row


class Outsiders:
    def __init__(self, world):
        self.world = world

    def furnish(self, user):
        """Sources, the tables that hooks fill, and perhaps every model as a build of good data left it."""
        world = self.world
        checkout, ids = world.checkout(user), {}
        for node in world.history.nodes:
            relation = checkout.relations[node.name]
            if node.kind == "source" and not node.reads and relation not in user.site.main:
                self.put(user, relation, [(world.new_id(), 0)], "create")
            if node.kind == "source" and not node.reads:
                ids[node.name] = [row.id for row in user.site.main[relation].rows]
            elif node.kind == "seed":
                ids[node.name] = [row.id for row in world.seeds[node.name]]
            else:
                ids[node.name] = sorted({each for name in node.reads for each in ids[name]}) or [world.new_id()]
            if world.history.built and node.kind == "view":
                step, folder = self._outsider(user.site, checkout), user.site.folder(relation)
                view = world.tables.write_view(folder, None, step, checkout.sql(node.reads), user.schema)
                self._move(user.site, relation, view)
            elif world.history.built and node.kind in script.TABLES:
                is_fed_once = node.hook in ("consume", "watermark")
                self.put(user, relation, [(each, 0) for each in ids[node.name] if not is_fed_once], "create")
            if checkout.hook_table(node) and not node.into:
                self.put(user, checkout.hook_table(node), [], "create")
        if world.history.end_hook:
            self.put(user, checkout.end_table, [], "create")

    def edit_seed(self, name, event):
        world = self.world
        if isinstance(event, script.Mend):
            world.seeds[name] = [Row(row.id, 0, None, None) for row in world.seeds[name]]
        else:
            kept = [] if event.replace else world.seeds[name]
            world.seeds[name] = [*kept, Row(world.new_id(), event.bad, None, None)]

    def _outsider(self, site, checkout=None):
        site.published.add(step := Step("of an outsider", site, self.world.tick(), checkout=checkout, finished=True))
        return step

    def _move(self, site, relation, version):
        world = self.world
        world.driver.move_main(site, relation, "view" if version.is_view else "table", version.location)
        site.main[relation] = version
        site.moved[relation] = site.altered = world.tick()
        site.is_disturbed |= bool(site.judges)

    def put(self, user, relation, values, how, kept=()):
        world = self.world
        site, step = user.site, self._outsider(user.site)
        rows = [Row(*each, relation, step) for each in values]
        world.truth.landed.update(rows)
        self._move(
            site,
            relation,
            world.tables.write(site.folder(relation), site.main.get(relation), step, [*kept, *rows], how),
        )

    def write_outside(self, user, relation, event):
        world = self.world
        site = user.site
        now = site.main.get(relation)
        if now is None or now.is_view or relation.startswith("logs_"):
            return
        folder, compacts, library = site.folder(relation), False, None
        if isinstance(event, script.Load):
            key, how = world.new_id(), "overwrite" if event.replace else "append"
            self.put(user, relation, [(key, event.bad)], how)
            if f"raw.{event.also}" in site.main:
                self.put(user, f"raw.{event.also}", [(key, 0)], how)
            compacts, library = bool(event.then), event.then
        elif isinstance(event, script.Mend):
            if bad := [(row.id, 0) for row in now.rows if row.bad]:
                self.put(user, relation, bad, "overwrite", [row for row in now.rows if not row.bad])
        elif isinstance(event, script.Alter):
            self._move(site, relation, world.tables.alter(folder, now, event.setting))
        else:
            compacts, library = event.compact, event.expire
        if compacts:
            now = site.main[relation]
            self._move(site, relation, world.tables.write(folder, now, None, now.rows, "replace"))
        if library:
            self._move(site, relation, world.tables.expire(folder, site.main[relation], library))
            site.cleaned = world.tick()

    def by_hand(self, user, relation, event):
        world = self.world
        branch, bad = user.last_branch, event.bad
        location = branch and branch.is_open and not user.site.judges and world.watch.locations(branch).get(relation)
        if (
            not location
            or location in world.tables.deleted
            or not world.tables.is_whole(old := world.tables.version(location))
        ):
            return
        step = Step("by hand", user.site, world.tick(), None, branch, finished=True, reads={relation})
        if bad is None:
            rows = [Row(row.id, 0, relation, step) for row in old.rows if row.bad]
            all_rows, how = [*(row for row in old.rows if not row.bad), *rows], "overwrite"
        else:
            rows = [Row(world.new_id(), bad, relation, step)]
            all_rows, how = rows, "append"
        step.writes[relation], step.after = rows, set(old.history - user.site.published)
        new = world.tables.write(user.site.folder(relation), old, step, all_rows, how)
        statement = Statement({relation}, {relation: location}, {relation}, {relation: (location, new.location)})
        world.driver.write_by_hand(user, branch.name, statement, unseen=event.unseen)
        branch.troubles.add("by hand")
        world.watch.survey(user.site, "")
