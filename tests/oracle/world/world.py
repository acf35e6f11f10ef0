"""Plays a history around one or two lakes, and checks the promises after each event."""

import itertools
from dataclasses import dataclass, field, replace
from pathlib import Path

from tests.oracle import script
from tests.oracle.comparisons import Comparisons
from tests.oracle.flows import Flows
from tests.oracle.truth import Branch, Broken, Truth
from tests.oracle.world.checkout import Checkout
from tests.oracle.world.command_line import CommandLine
from tests.oracle.world.dbt import Results
from tests.oracle.world.outsiders import Outsiders
from tests.oracle.world.routines import Routines
from tests.oracle.world.runner import Runner
from tests.oracle.world.tables import Row, Tables
from tests.oracle.world.watch import Watch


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
    expired: int = 0  # When the last publication was made whose undo `maintain` was free to end.
    cleaned: int = 0  # When files were last deleted.
    landing: dict = field(default_factory=dict)  # What an unfinished publication has changed.
    judges: list = field(default_factory=list)  # Who asked for it.
    began_ms: int = 0  # When, by the product's clock.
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
        self.truth, self.flows, self.comparisons = Truth(self), Flows(self), Comparisons(self)
        self.outsiders, self.watch, self.runner = Outsiders(self), Watch(self), Runner(self)
        self.command_line, self.routines = CommandLine(self), Routines(self)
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
        self.branches, self.running, self.transcript, self.last = {}, [], [], None
        self.was_refreshed = False  # `--full-refresh` lets go of rows on purpose.
        self.starts = []  # Of dbt's commands, by the product's clock.
        self.counts = {
            "commands": 0,
            "publications": 0,
            "refusals": 0,
            "last resorts": 0,
            "reused": 0,
            "promoted": 0,
            "expiries": 0,
        }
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
            self.outsiders.furnish(user)
        for event in self.history.events:
            self.happen(event)

    def happen(self, event):
        user = self.users[getattr(event, "user", 0) % len(self.users)]
        last, self.last = self.last, None
        node = self.checkout(user).everything.get(getattr(event, "node", None))
        self.transcript.append(f"{user.name}$ {event}")
        match event:
            case script.Dbt():
                self.runner.dbt(user, event)
            case script.Status():
                self.command_line.status(user, None, last)
            case script.Publish():
                self.command_line.publish(user, event, last)
            case script.Waive():
                self.command_line.waive(user, event.test)
            case script.Undo():
                self.command_line.undo(user, event.back)
            case script.Drop() if user.last_branch and user.last_branch.is_open:
                self.command_line.drop(user, user.last_branch.name)
            case script.Schedule():
                self.routines.schedule(user, event)
            case script.FollowAdvice():
                self.routines.follow_advice(user, event.ask)
            case script.Edit():
                self.edits[event.test] = event.limit
                self._checkouts = {}
                if event.limit is None:
                    self._trouble("removal")
            case script.Remove() if node and self._is_leaf(node):
                self.removed ^= {node.name}
                self._checkouts = {}
                self._trouble("removal")
            case script.Rewire() if node and node.reads and node.kind not in ("source", "ephemeral"):
                before = self.checkout(user)
                self._rewire(replace(node, reads=event.reads))
                self.truth.rewired(before, self.checkout(user))
            case script.Reset() if user.last_branch and user.last_branch.is_open and not user.site.judges:
                self.command_line.reset(user, user.last_branch, event.back)
            case script.Collect() if not user.site.judges:
                self.command_line.collect(user, event.spares)
            case script.Upkeep() if not user.site.judges:
                self.command_line.maintain(user, event.keeps)
            case script.Upgrade() if node:
                self.upgraded.add(node.name)
            case script.RemoveOrphans() if not user.site.judges:
                self.tables.remove_orphans(user.site.warehouse, user.site.main.values())
                user.site.cleaned = self.tick()
            case script.ByHand() if node and node.kind in script.TABLES and not node.unbranched:
                self.outsiders.by_hand(user, self.checkout(user).relations[node.name], event)
            case script.Load() | script.Mend() if node and node.kind == "seed":
                self.outsiders.edit_seed(node.name, event)
            case script.Load() | script.Mend() | script.Maintain() | script.Alter() if node:
                self.outsiders.write_outside(user, self.checkout(user).relations[node.name], event)

    def _rewire(self, node):
        edited = replace(
            self.history, nodes=tuple(node if each.name == node.name else each for each in self.history.nodes)
        )
        if script.is_valid(edited) and self.removed.isdisjoint(node.reads):
            self.history, self._checkouts = edited, {}

    def _is_leaf(self, node):
        others = (each for each in self.history.nodes if node.name in (*each.reads, each.into))
        return node.kind != "source" and not any(others) and node.name != self.history.end_hook

    def _trouble(self, kind):
        for branch in self.branches.values():
            branch.troubles.add(kind)
            branch.owed.clear()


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
