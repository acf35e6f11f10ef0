"""What the order of commands shows: one that did not finish, and a schedule that never publishes."""

from collections.abc import Sequence

from dbt.wap.core.evidence import Command
from dbt.wap.gate.record import Record

# A schedule shows that it will never publish by starting over. `run` twice and then `test` is
# ordinary, so a command that tests nothing is given one more round.
_ROUNDS_OF_TESTS = 2
_ROUNDS_OF_WRITES = 3


def unfinished(record: Record, succeeding: int | None = None) -> list[Command]:
    """Commands that were interrupted or had a hook fail, and that no later one has done again, even if only just."""
    broken: list[Command] = []
    for command in record.commands:
        if (command.status == "succeeded" or command.number == succeeding) and command.ran:
            broken = [earlier for earlier in broken if not redoes(command, earlier)]
        elif command.name == "run-operation":
            # A macro has no nodes to leave pending, so any failure after its first write leaves it half done.
            if command.wrote and command.status not in ("live", "succeeded"):
                broken.append(command)
        elif command.status in ("hook_failed", "interrupted") and command.ran:
            broken.append(command)
    return broken


def redoes(later: Command, earlier: Command) -> bool:
    """Whether `later` runs the same hooks or macro. Nodes left undone are tracked as pending."""
    if "run-operation" in (later.name, earlier.name):
        return later.signature == earlier.signature
    return later.name in (earlier.name, "build")


def keeps_repeating(commands: Sequence[Command], number: int, *, is_ready: bool = False) -> bool:
    """Whether a command shows that a scheduled job keeps succeeding and never publishes."""
    passing: list[Command] = []
    for command in commands:
        if command.status == "succeeded":
            passing.append(command)
        elif command.status != "live":
            passing = []
    this = next((command for command in passing if command.number == number), None)
    if this is None or not this.ran:
        return False
    rounds, written = 0, False
    for command in passing:
        if this.writes and not command.writes and command.ran:
            rounds = 0  # It has its tests, and if they never publish, it is they that fail.
        written = written or (command.writes and command.wrote)
        if command.signature == this.signature and written:
            rounds, written = rounds + 1, False
    return rounds >= (_ROUNDS_OF_WRITES if this.writes and not is_ready else _ROUNDS_OF_TESTS)
