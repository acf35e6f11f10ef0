"""Draws a history from a seed. Each leans on a few kinds of event, so that rare ones meet."""

import random
from dataclasses import replace

from tests.oracle import script as s
from tests.oracle.comparisons import draw_comparison

KINDS = (
    *("table", "append") * 4,
    *("view",) * 3,
    *("ephemeral", "merge", "snapshot", "microbatch", "python"),
)
SETTINGS = ("identifier", "location", "retention", "property", "column")
THEMES = {
    "incidents": 0.5,
    "bad rows": 0.6,
    "faults": 0.35,
    "selectors": 0.6,
    "edits": 0.25,
    "waivers": 0.25,
    "passing": 0.25,
    "maintenance": 0.25,
    "outsiders": 0.2,
    "undo": 0.2,
    "overlap": 0.15,
    "kills": 0.2,
    "flags": 0.2,
    "by hand": 0.12,
    "schedules": 0.12,
    "tidying": 0.15,
}


def draw(seed):
    if seed % 16 == 15:
        return draw_comparison(seed)
    if seed % 32 == 14:
        return draw_comparison(seed, compares=False)
    drawing = Draw(random.Random(seed))
    history = drawing.history()
    return drawing.with_reuse(history) if drawing.chance(0.5) else history


class Draw:
    def __init__(self, dice):
        self.pick, self.chance = dice.choice, lambda odds: dice.random() < odds
        self.dice = dice
        self.themes = {theme for theme, odds in THEMES.items() if self.chance(odds)}
        if self.chance(0.5):  # Many kinds of trouble at once keep the gate shut, and so hide its leaks.
            self.themes &= {"incidents", *dice.sample(sorted(THEMES), 4)}
        self.colleague = self.pick(("schema", "catalog")) if self.chance(0.14) else None
        self.journalled = self.colleague == "catalog" or self.chance(0.2)
        # The usual shape, in which only the first layer's test can see a bad row.
        self.is_layered = self.chance(0.35)
        self.nodes = self._nodes()
        self.models = [each for each in self.nodes if each.kind not in ("source", "ephemeral")]
        self.inputs = [each.name for each in self.nodes if each.kind in ("source", "seed") and not each.reads]
        self.tables = [each.name for each in self.nodes if each.kind in s.TABLES and not each.unbranched]
        self.checks = self._checks()
        self.favourite = self.pick(self.tables + self.tables + self.inputs)
        self.style = self.pick(("staging", "staging", "named", "build", "mixed", "mixed"))

    def sometimes(self, theme, odds):
        return theme in self.themes and self.chance(odds)

    def history(self):
        events, length = [], self.dice.randint(3, 20 if self.chance(0.06) else 7)
        while len(events) < length:
            rarer = (self._handover, self._handover, self._tightening, self._leftovers)
            usual = self._incident if self.sometimes("incidents", 0.8) else self._events
            events += (self.pick(rarer) if self.chance(0.14) else usual)(self._user())
        if self.chance(0.4):
            events.append(s.FollowAdvice(self.chance(0.5), self._user()))
        history = s.History(
            tuple(self.nodes),
            tuple(self.checks),
            tuple(events),
            built=self.chance(0.5 if self.colleague == "catalog" else 0.87),
            journalled=self.journalled,
            colleague=self.colleague,
            narrows=self.chance(0.05),
            end_hook=self.pick([*self.tables, "s", "s"]) if self.chance(0.14) else None,
            hook_first=self.chance(0.3),
            sight=self.pick(("nothing", "shortcuts", "shortcuts")) if self.chance(0.25) else "full",
            backwards=self.chance(0.5),
        )
        if history.sight == "nothing":  # Only a read that dbt's graph does not show is then really unknown.
            hidden = replace(
                history,
                nodes=tuple(
                    replace(each, typed=True) if each.reads and each.kind != "source" and self.chance(0.4) else each
                    for each in history.nodes
                ),
            )
            history = hidden if s.is_valid(hidden) else history
        moving = replace(history, end_hook="s", hook_first=True, hook_into="s2")
        return moving if self.chance(0.3) and s.is_valid(moving) else history

    def with_reuse(self, history):
        """Nothing is reused until it has been built once, nor promoted until another branch has built it."""
        events, promotes = list(history.events), self.chance(0.4)
        if commands := [place for place, each in enumerate(events) if isinstance(each, s.Dbt) and each.verb != "retry"]:
            place = self.pick(commands)
            again = replace(events[place], meanwhile=None, at=0, breaks=None, breaks_late=None)
            if promotes:
                events.insert(
                    self.pick((place, place, max(0, place - 1))), s.Dbt("build", branch="pr", user=again.user)
                )
                events += [self.pick((s.Collect, s.Upkeep))()] * self.chance(0.4)
            elif self.chance(0.6):
                events.insert(place + 1, again)
        events[:0] = [s.Dbt("build")] * self.chance(0.6)
        return replace(history, events=tuple(events), reuses=True, insists=self.chance(0.3), promotes=promotes)

    def _nodes(self):
        nodes = [s.Node("s", "source")]
        if self.chance(0.2):
            nodes.append(s.Node("s2", "source"))
        if self.chance(0.25):
            nodes.append(s.Node("seed", "seed"))
            if self.chance(0.35):
                nodes.append(s.Node("seeded", "source", ("seed",)))
        names = "abcde"[: self.pick((1, 2, 2, 2, 2, 3, 3, 3, 4, 5))]
        if self.is_layered:
            first = s.Node("stg", self.pick(("view", "view", "ephemeral", "table")), (nodes[-1].name,))
            nodes.append(s.Node("stg", "table", ("s",), hook="consume") if self.chance(0.1) else first)
            nodes.append(s.Node("fct", self.pick(("append", "append", "snapshot", "table")), ("stg",)))
            names = names[2:]
        for name in names:
            while not s.is_valid(s.History((*nodes, node := self._model(name, nodes)), (), ())):
                pass
            nodes.append(node)
        if all(each.kind in ("source", "ephemeral") for each in nodes):
            nodes.append(s.Node("z", "append", (nodes[-1].name,)))
        return nodes

    def _model(self, name, earlier):
        reads = {earlier[-1].name if self.chance(0.7) else self.pick(earlier).name}
        if self.chance(0.15):
            reads.add(self.pick(earlier).name)
        if self.chance(0.09):
            kind, hook = self.pick((("append", "consume"), ("table", "consume"), ("append", "watermark")))
            return s.Node(name, kind, (earlier[0].name,), hook=hook)
        hook = self.pick(("copy", "copy", "pre-copy")) if self.chance(0.15) else None
        return s.Node(
            name,
            "append" if earlier[-1].reads and self.chance(0.3) else self.pick(KINDS),
            () if self.chance(0.15) else tuple(sorted(reads)),
            typed=self.chance(0.1),
            hook=hook,
            into=self.pick(earlier).name if hook and self.chance(0.6) else None,
            unbranched=self.sometimes("flags", 0.15),
        )

    def _checks(self):
        checks, tested = [], [each for each in self.nodes if not each.unbranched]
        for node in tested:
            if self.chance(0.3 if node.kind == "source" else 0.85 if self.is_layered else 0.7):
                is_blind = self.chance(0.15 if node.name == "stg" else 0.8 if self.is_layered and node.reads else 0.1)
                on = {node.name, *([self.pick(tested).name] if self.chance(0.08) else [])}
                check = s.Check(
                    f"t_{node.name}",
                    tuple(sorted(on)),
                    limit=2
                    if is_blind or (node is tested[-1] and self.chance(0.4))
                    else int(self.sometimes("edits", 0.5)),
                    warns=self.sometimes("flags", 0.25),
                    stores=self.chance(0.15),
                    quarantines=len(on) == 1 and node.kind in ("table", "append") and self.chance(0.1),
                    by_var=self.chance(0.4),
                )
                checks.append(check)
        return checks

    def _user(self):
        return int(bool(self.colleague) and self.chance(0.4))

    def _badness(self, odds):
        return self.pick((1, 2, 2)) if self.sometimes("bad rows", odds) else 0

    def _selection(self):
        if not self.sometimes("selectors", 0.55):
            return ()
        if self.is_layered and self.chance(0.4):
            return ("fct+",)
        names = {self.pick(self.nodes[1:]).name + "+" * self.chance(0.25) for _ in range(self.pick((1, 1, 2)))}
        return tuple(sorted(names))

    def _dbt(self, verb, user, select=None, *, nested=False):
        named = self.style == "named" or (self.style == "mixed" and self.chance(0.2))
        names = [each.name for each in (*self.models, *self.models, *self.checks)]
        exclude = self.pick(("tests", "seeds", self.pick(names))) if self.sometimes("selectors", 0.15) else None
        command = s.Dbt(
            verb,
            self._selection() if select is None else select,
            (exclude,) if exclude and verb != "run-operation" else (),
            branch="task" if named else None,
            manual=self.chance(0.25 if "schedules" in self.themes else 0.04),
            attended=self.chance(0.3),
            full_refresh=verb in ("run", "build") and self.sometimes("flags", 0.15),
            empty=verb in ("run", "build") and self.sometimes("flags", 0.15),
            warn_error=self.sometimes("flags", 0.3),
            loose=self.sometimes("edits", 0.15),
            bad=self._badness(0.25),
            breaks=self.pick([*names, "end"]) if self.sometimes("faults", 0.25) else None,
            breaks_late=self.pick(self.models).name if self.sometimes("faults", 0.2) else None,
            user=user,
        )
        return command if nested else self._disturbed(command)

    def _disturbed(self, command):
        in_publish = self.journalled and self.chance(0.6)
        at = -self.dice.randint(1, 3) if in_publish else self.dice.randint(0, 7)
        if self.sometimes("kills", 0.3) or (self.colleague == "catalog" and in_publish and self.chance(0.4)):
            return replace(command, at=at, meanwhile=s.Kill())
        if not in_publish and self.sometimes("overlap", 0.35):
            other = self._dbt(self.pick(("run", "test", "build")), self._user(), nested=True)
            return replace(command, at=at, meanwhile=other)
        if not in_publish and self.sometimes("tidying", 0.2):
            return replace(command, at=at, meanwhile=self.pick((s.Collect, s.Upkeep))(0, command.user))
        if self.sometimes("maintenance", 0.3) or self.sometimes("outsiders", 0.3):
            return replace(command, at=at, meanwhile=self._outsider(command.user))
        return command

    def _outsider(self, user):
        table = self.favourite if self.chance(0.8) else self.pick(self.tables + self.inputs)
        library = self.pick(("java", "pyiceberg", "pyiceberg"))
        if self.sometimes("maintenance", 0.6):
            return s.Maintain(table, self.chance(0.8), library if self.chance(0.55) else None, user)
        if self.sometimes("outsiders", 0.45):
            return s.Alter(table, self.pick(SETTINGS), user)
        return s.Load(
            table, self._badness(0.15), False, library if self.sometimes("maintenance", 0.7) else None, user=user
        )

    def _events(self, user):
        """Something that is done beside dbt, if anything, and then a command or two."""
        events = []
        if self.chance(0.5):
            events.append(s.Load(self.pick(self.inputs), self._badness(0.6), self.chance(0.15), user=user))
        elif self.sometimes("bad rows", 0.6):
            events.append(s.Mend(self.pick(self.inputs), user))
        if self.sometimes("maintenance", 0.5) or self.sometimes("outsiders", 0.4):
            events.append(self._outsider(user))
        if self.sometimes("maintenance", 0.05):
            events.append(s.RemoveOrphans(user))
        if self.checks and self.sometimes("edits", 0.4):
            events.append(s.Edit(self.pick(self.checks).name, self.pick((0, 0, 1, 1, None))))
        if self.sometimes("edits", 0.25):
            events.append(self._rewiring())
        if self.sometimes("edits", 0.08):
            events.append(s.Remove(self.nodes[-1].name))
        if self.tables and self.sometimes("by hand", 0.4):
            events.append(s.ByHand(self.pick(self.tables), self.pick((None, None, 0, 2)), self.chance(0.5), user))
        self.dice.shuffle(events)
        if self.sometimes("undo", 0.3):
            events += [s.Dbt("build", user=user), s.Upgrade(self.favourite)]
        return [*events, *self._commands(user), *self._afterwards(user)]

    def _incident(self, user):
        """A bad row arrives among the commands of a job, and is dealt with in some way before the job runs again."""
        read = [each for each in self.inputs if any(each in node.reads for node in self.nodes)] or self.inputs
        source, job = self.pick(read), self._job(user)
        first = [self._disturbed(each) for each in (job if self.chance(0.75) else job[:1])]
        if self.chance(0.4 if job[0].verb == "build" else 0.1):
            first[0] = replace(first[0], breaks=self.pick(self.models).name)
        first.insert(
            self.dice.randint(1, len(first)) * self.chance(0.6 if first[0].breaks or len(job) > 2 else 0.2),
            s.Load(source, self.pick((1, 2)), user=user),
        )
        remedies = [s.Mend(source, user)] * self.chance(0.55) or [s.Load(source, 0, True, user=user)] * self.chance(0.3)
        if self.checks and self.sometimes("edits", 0.8):
            remedies.append(s.Edit(self.pick(self.checks).name, self.pick((0, 1, None))))
        remedies += [self._rewiring()] if self.sometimes("edits", 0.25) else []
        remedies += [self._tidying(user)] if self.sometimes("tidying", 0.7) else []
        if self.tables and self.sometimes("by hand", 0.7):
            remedies.append(s.ByHand(self.pick(self.tables), None, self.chance(0.5), user))
        if self.checks and self.sometimes("waivers", 0.5):
            remedies.insert(0, s.Waive(self.pick(self.checks).name, user))
        remedies += [s.Publish(True, user=user)] if self.sometimes("passing", 0.5) else []
        again = [replace(each, breaks=None, breaks_late=None, bad=0) for each in job]
        if self.chance(0.5 if first[0] != job[0] else 0.2):
            remedies *= self.chance(0.5)
            again = self.pick(([s.Dbt("retry", user=user)], [s.Dbt("retry", user=user)], self._job(user), []))
        elif job[0].branch and self.chance(0.4):
            again = []
        ending = (
            [s.Publish(user=user)] if job[0].branch or job[0].manual or self.chance(0.25) else self._afterwards(user)
        )
        return [*first, *remedies, *again, *ending]

    def _handover(self, user):
        """A build of the later models follows a command that staged the earlier ones."""
        cut = self.dice.randint(1, max(1, len(self.models) - 1))
        earlier, later = (tuple(each.name for each in part) for part in (self.models[:cut], self.models[cut:]))
        verb = "seed" if self.models[0].kind == "seed" else "run"
        load = s.Load(self.pick(self.inputs), self._badness(0.5), user=user)
        first, second = (self._dbt(*each, nested=True) for each in ((verb, user, earlier), ("build", user, later)))
        return [
            load,
            replace(first, branch=None),
            self._disturbed(replace(second, branch=None)),
            *self._afterwards(user),
        ]

    def _tightening(self, user):
        """A test that has passed is made stricter before the publish."""
        if not self.checks:
            return []
        test, job = self.pick(self.checks).name, self._job(user)
        ending = self.pick(
            (s.Publish(user=user), s.Publish(True, user=user), replace(job[-1], select=self._selection()))
        )
        held = [replace(each, manual=True) for each in job]
        return [s.Edit(test, 1), s.Load(self.pick(self.inputs), 1, user=user), *held, s.Edit(test, 0), ending]

    def _leftovers(self, user):
        """Someone leaves work on the staging branch before a schedule."""
        left = replace(self._dbt("run", user, (self.pick(self.models).name,)), branch=None, manual=self.chance(0.4))
        selection = (self.pick(self.models).name,) if self.chance(0.7) else ()
        return [left, s.Schedule(selection, selection, user)]

    def _rewiring(self):
        position = self.dice.randrange(1, len(self.nodes))
        return s.Rewire(self.nodes[position].name, (self.pick(self.nodes[:position]).name,))

    def _tidying(self, user):
        if self.chance(0.4):
            return s.Reset(self.pick((1, 1, 2)), user)
        return self.pick((s.Collect, s.Upkeep))(self.pick((0, 1, 2)), user)

    def _job(self, user):
        first = self._dbt("build" if self.chance(0.7 if self.style == "build" else 0.15) else "run", user, nested=True)
        if first.verb == "build":
            return [first]
        if self.chance(0.08):
            return [replace(first, verb="test")]
        plain = s.Dbt("test", branch=first.branch, attended=first.attended, user=user)
        if first.branch and self.chance(0.5):
            return [
                replace(plain, verb=verb, select=(each.name,)) for each in self.models[:3] for verb in ("run", "test")
            ]
        loads = [replace(plain, verb="seed")] if "seed" in self.inputs else []
        return [*loads, first, replace(plain, select=first.select if self.chance(0.25) else ())]

    def _commands(self, user):
        if self.sometimes("undo", 0.4):
            return [s.Dbt("build", user=user)]
        if self.sometimes("schedules", 0.3):
            selection = self._selection()
            return [s.Schedule(selection, selection if self.chance(0.7) else self._selection(), user)]
        if self.tables and self.sometimes("by hand", 0.25):
            targets = [each.name for each in self.nodes if s.takes_copies(each)]
            if targets:
                return [self._dbt("run-operation", user, (self.pick(self.models).name, self.pick(targets)))]
        if "seed" in self.inputs and self.chance(0.25):
            return [self._dbt("seed", user, ())]
        if any(each.kind == "snapshot" for each in self.nodes) and self.chance(0.3):
            return [self._dbt("snapshot", user, ())]
        if self.chance({"build": 0.9, "mixed": 0.4, "named": 0.25, "staging": 0.05}[self.style]):
            return [self._dbt("build", user)]
        if self.chance(0.15):
            return [self._dbt("test", user)]
        run = self._dbt("run", user)
        if self.chance(0.35):
            return [run]
        between = (
            [self._outsider(user)] if self.sometimes("maintenance", 0.5) or self.sometimes("outsiders", 0.5) else []
        )
        test = self._dbt("test", user, run.select if self.chance(0.4) else ())
        return [run, *between, replace(test, branch=run.branch)]

    def _afterwards(self, user):
        events = []
        if self.checks and self.sometimes("waivers", 0.5):
            events.append(s.Waive(self.pick(self.checks).name, user))
        if self.chance(0.4 if self.themes & {"faults", "kills", "waivers"} else 0.06):
            if self.chance(0.35):
                events.append(s.Load(self.pick(self.inputs), self._badness(0.7), user=user))
            if self.sometimes("faults", 0.3):
                events.append(s.Dbt("retry", breaks=self.pick(self.models).name, user=user))
            again = s.Dbt("build", ("result:error+",), user=user)
            events.append(again if self.chance(0.25) else self._disturbed(s.Dbt("retry", user=user)))
        if self.sometimes("tidying", 0.5):
            events.append(self._tidying(user))
        if self.sometimes("passing", 0.5):
            events.append(s.Publish(True, user=user))
        elif self.chance(0.45 if self.style == "named" else 0.15):
            events.append(self._disturbed(s.Publish(user=user)))
        elif self.chance(0.15):
            events.append(s.Status(self._user()))
        elif self.chance(0.03):
            events.append(s.Drop(user))
        if self.sometimes("undo", 0.5):
            events.append(s.Undo(user=self._user()))
            if self.chance(0.7):
                events.append(s.Undo(self.pick((0, 1, 1, 1)), user))
        return events
