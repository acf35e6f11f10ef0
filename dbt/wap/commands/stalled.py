"""Whether an unattended command shows that its schedule never publishes."""

from collections.abc import Collection, Sequence

from dbt.wap.commands.running import Running
from dbt.wap.core.evidence import Command
from dbt.wap.gate.commands import keeps_repeating
from dbt.wap.gate.outcome import Outcome
from dbt.wap.lake.branch import Branch
from dbt.wap.lake.lake import Lake


def is_stalled(lake: Lake, running: Running, outcome: Outcome) -> bool:
    def repeats(commands: Sequence[Command]) -> bool:
        return keeps_repeating(commands, running.command.number, is_ready=outcome.verdict.is_open)

    if not _is_waiting(lake, running, outcome):
        return False
    own = outcome.record.commands
    if repeats(own):
        # A schedule may publish from another branch, as `dbt seed` and then `dbt build` does.
        recent = running.branch.ledger.started_since(min(_published_ms(lake, outcome.changes.relations)))
        return repeats([each for each in own if each.number in recent])
    if running.branch.entry.kind != "staging" or not (aside := _set_aside_twice(lake)):
        return False
    if not repeats([*(each for branch in aside for each in branch.ledger.commands()), *own]):
        return False
    written = {each.relation for branch in aside for each in branch.ledger.writes()}
    return max(_published_ms(lake, written)) < aside[0].entry.used_ms


def _is_waiting(lake: Lake, running: Running, outcome: Outcome) -> bool:
    """The staging branch is a schedule's own, whoever else has used it and in whichever mode."""
    is_shared = running.branch.entry.kind == "staging" and lake.settings.publish != "manual"
    automatic = running.branch.publishes_itself(lake.settings)
    is_waiting = (automatic or is_shared) and not running.request.attended and bool(outcome.changes)
    return is_waiting and not (outcome.conflicts and automatic)  # That fails as what it is.


def _set_aside_twice(lake: Lake) -> list[Branch]:
    """The last two staging branches that were set aside, oldest first. One alone may have been left by a person."""
    entries = [each for each in lake.register.surely_own() if each.kind == "aside"][:2]
    return [lake.branches.at(each) for each in reversed(entries)] if len(entries) == 2 else []


def _published_ms(lake: Lake, names: Collection[str]) -> list[int]:
    """When each was last published. 0 for one that never was, and for no names."""
    lasts = (lake.publications.of_relation(name, 1) for name in names)
    return [each[0].published_ms if each else 0 for each in lasts] or [0]
