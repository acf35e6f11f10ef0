"""Reads and writes the record of one branch."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Executable, RowMapping, Table, func, select

from dbt.wap.core.author import Origin
from dbt.wap.core.clock import now_ms
from dbt.wap.core.evidence import Command, Mark, MarkKind, Step, TestResult, Version, Write
from dbt.wap.database.base import Database
from dbt.wap.state import rows, schema


class LastWrite(NamedTuple):
    position: int
    step: int
    version: Version


class Ledger:
    def __init__(self, database: Database, branch_id: str) -> None:
        self._database = database
        self._branch_id = branch_id

    def _rows(self, table: Table, *conditions: ColumnElement[bool]) -> list[RowMapping]:
        query = select(table).filter_by(branch_id=self._branch_id).where(*conditions).order_by(*table.primary_key)
        with self._database.transaction(write=False) as connection:
            return list(connection.execute(query).mappings().all())

    def _run(self, statement: Executable) -> None:
        with self._database.transaction() as connection:
            connection.execute(statement)

    def _insert(self, table: Table, new: Iterable[Mapping[str, Any]]) -> None:
        if values := [{**row, "branch_id": self._branch_id} for row in new]:
            with self._database.transaction() as connection:
                connection.execute(table.insert(), values)

    def _delete(self, table: Table, *conditions: ColumnElement[bool]) -> None:
        self._run(table.delete().filter_by(branch_id=self._branch_id).where(*conditions))

    def commands(self) -> list[Command]:
        columns = schema.commands.c
        return [rows.command_from(row) for row in self._rows(schema.commands, ~columns.settled, ~columns.void)]

    def live_commands(self) -> set[int]:
        query = select(schema.commands.c.number).filter_by(branch_id=self._branch_id, settled=False, status="live")
        with self._database.transaction(write=False) as connection:
            return set(connection.scalars(query))

    def live_since_ms(self) -> int | None:
        """When the oldest live command started."""
        live = self._rows(schema.commands, ~schema.commands.c.settled, schema.commands.c.status == "live")
        return min((row["started_ms"] for row in live), default=None)

    def stamp(self) -> object:
        """It is equal at two moments only if the gate would read the same record at both."""
        commands, steps, flows, marks = (each.c for each in (schema.commands, schema.steps, schema.flows, schema.marks))
        queries = [
            select(commands.number, commands.status, commands.wrote, commands.void).filter_by(settled=False),
            select(steps.number, steps.command, steps.status),
            select(flows.id, flows.published),
            select(schema.results.c.id),
            select(marks.relation, marks.kind, marks.command),
            select(schema.held_calls.c.statement),
        ]
        with self._database.transaction(write=False) as connection:
            return [set(map(tuple, connection.execute(each.filter_by(branch_id=self._branch_id)))) for each in queries]

    def command_of(self, invocation_id: str) -> Command | None:
        found = self._rows(schema.commands, schema.commands.c.invocation_id == invocation_id)
        return rows.command_from(found[-1]) if found else None

    def was_reset_away(self, invocation_id: str) -> bool:
        columns = schema.commands.c
        return bool(self._rows(schema.commands, columns.invocation_id == invocation_id, columns.void))

    def is_last_reset_away(self) -> bool:
        """Whether `dbt retry` would be refused, as a reset took back the last dbt command."""
        columns = schema.commands.c
        found = self._rows(schema.commands, ~columns.settled, columns.signature != "")
        return bool(found and found[-1]["void"] and rows.command_from(found[-1]).writes)

    def started_since(self, since_ms: int) -> set[int]:
        columns = schema.commands.c
        return {row["number"] for row in self._rows(schema.commands, ~columns.settled, columns.started_ms >= since_ms)}

    def endings(self, commands: Collection[int]) -> list[str]:
        """The state in which each left the branch. Oldest first."""
        query = select(schema.runs.c.state).where(schema.runs.c.command.in_(commands)).order_by(schema.runs.c.command)
        return [row.state for row in self._database.read(query)]

    def flags_of(self, commands: Collection[int]) -> list[str]:
        """The names of the flags that shaped what they built."""
        query = select(schema.runs.c.document).where(schema.runs.c.command.in_(commands))
        return sorted({flag for row in self._database.read(query) for flag in row.document.get("flags", ())})

    def add_command(self, command: Command, origin: Origin) -> int:
        """Returns the command's number."""
        values = {
            **rows.command_row(command, origin),
            "branch_id": self._branch_id,
            "settled": False,
            "started_ms": now_ms(),
        }
        with self._database.transaction() as connection:
            added = connection.execute(schema.commands.insert().returning(schema.commands.c.number), values)
            return int(added.scalar_one())

    def update_command(self, number: int, **values: object) -> None:
        self._run(schema.commands.update().filter_by(number=number).values(**values))

    def steps(self) -> dict[int, Step]:
        return {row["number"]: rows.step_from(row) for row in self._rows(schema.steps)}

    def add_steps(self, steps: Iterable[Step]) -> list[Step]:
        """Returns them with their numbers."""
        with self._database.transaction() as connection:
            last = connection.scalar(select(func.max(schema.steps.c.number)).filter_by(branch_id=self._branch_id)) or 0
            numbered = [replace(step, number=number) for number, step in enumerate(steps, last + 1)]
            self._insert(schema.steps, map(rows.step_row, numbered))
        return numbered

    def update_steps(self, numbers: Collection[int], **values: object) -> None:
        if numbers:
            own = schema.steps.update().filter_by(branch_id=self._branch_id)
            self._run(own.where(schema.steps.c.number.in_(numbers)).values(**values))

    def writes(self) -> list[Write]:
        return [rows.write_from(row) for row in self._rows(schema.flows)]

    def last_writes(self, relations: Collection[str]) -> dict[str, LastWrite]:
        """Of each, the latest that is neither published nor rolled back."""
        flows, steps = schema.flows.c, schema.steps.c
        query = select(flows.id, flows.step, flows.relation, flows.version).where(
            flows.branch_id == self._branch_id, flows.relation.in_(relations), ~flows.published
        )
        query = query.where(steps.branch_id == flows.branch_id, steps.number == flows.step, steps.status != "discarded")
        found = self._database.read(query.order_by(flows.id)) if relations else ()
        return {row.relation: LastWrite(row.id, row.step, Version(*row.version)) for row in found}

    def has_written(self, locations: Mapping[str, str]) -> bool:
        """Whether the record has a write of one of these relations, at that location."""
        flows = schema.flows.c
        query = select(flows.relation, flows.version).filter_by(branch_id=self._branch_id)
        found = self._database.read(query.where(flows.relation.in_(locations.keys())))
        return any(Version(*row.version).location == locations[row.relation] for row in found)

    def last_position(self) -> int:
        """No write has a later one."""
        with self._database.transaction(write=False) as connection:
            return connection.scalar(select(func.max(schema.flows.c.id))) or 0

    def add_writes(self, writes: Iterable[Write]) -> None:
        self._insert(schema.flows, map(rows.write_row, writes))

    def mark_published(self, relations: Collection[str]) -> None:
        """Their writes stay in the record, for what was built from them and is still staged."""
        own = schema.flows.update().filter_by(branch_id=self._branch_id)
        self._run(own.where(schema.flows.c.relation.in_(relations)).values(published=True))

    def results(self, *, passes: bool = True) -> list[TestResult]:
        only = [] if passes else [schema.results.c.status != "pass"]
        return [rows.result_from(row) for row in self._rows(schema.results, *only)]

    def add_result(self, result: TestResult) -> None:
        self._insert(schema.results, [rows.result_row(result)])

    def marks(self, *kinds: MarkKind) -> list[Mark]:
        """Without `kinds`, all."""
        only = [schema.marks.c.kind.in_(kinds)] if kinds else []
        return [rows.mark_from(row) for row in self._rows(schema.marks, *only)]

    def add_marks(self, marks: Iterable[Mark]) -> None:
        self._insert(schema.marks, map(rows.mark_row, marks))

    def clear_marks(self, relations: Collection[str], kinds: Collection[MarkKind]) -> None:
        if relations:
            self._delete(schema.marks, schema.marks.c.relation.in_(relations), schema.marks.c.kind.in_(kinds))

    def held_calls(self) -> list[str]:
        return list(dict.fromkeys(row["statement"] for row in self._rows(schema.held_calls)))

    def hold_call(self, statement: str) -> None:
        self._insert(schema.held_calls, [{"statement": statement}])

    def clear_held_calls(self) -> None:
        self._delete(schema.held_calls)

    def picture(self) -> dict[str, Any]:
        """The record as it stands, for `restore`. Results are facts about versions, and hold in any state."""
        return {
            "commands": [command.number for command in self.commands()],
            "steps": list(map(rows.step_row, self.steps().values())),
            "flows": list(map(rows.write_row, self.writes())),
            "marks": list(map(rows.mark_row, self.marks())),
            "held_calls": self.held_calls(),
        }

    def restore(self, picture: Mapping[str, Any]) -> None:
        parts = {schema.steps: picture["steps"], schema.flows: picture["flows"], schema.marks: picture["marks"]}
        for table, stored in {
            **parts,
            schema.held_calls: [{"statement": each} for each in picture["held_calls"]],
        }.items():
            self._delete(table)
            self._insert(table, stored)
        commands = schema.commands.update().filter_by(branch_id=self._branch_id, settled=False)
        self._run(commands.values(void=schema.commands.c.number.not_in(picture["commands"])))

    def settle(self) -> None:
        """Starts the record afresh, as nothing is staged.

        Kept are live commands, most marks, and the last answer of each test if it is a failure:
        a source that failed must still hold back what is built from it next.
        """
        commands = schema.commands.c
        finished = schema.commands.update().filter_by(branch_id=self._branch_id, settled=False)
        self._run(finished.where(commands.status != "live").values(settled=True))
        self._delete(schema.steps, schema.steps.c.command.not_in(self.live_commands()))
        self._delete(schema.flows)
        self._delete(schema.marks, schema.marks.c.kind == "earlier")
        self._delete(schema.checkpoints)
        self._run(schema.branches.update().filter_by(id=self._branch_id).values(clean_ms=now_ms()))
        self._delete(schema.results, schema.results.c.id.not_in(self._last_failures()))

    def _last_failures(self) -> list[int]:
        if not any(each.status == "fail" for each in self.results(passes=False)):
            return []
        kept: list[TestResult] = []
        for result in (each for each in self.results() if each.status != "error"):
            kept = [each for each in kept if not each.is_answered_by(result.test)] + [result] * (
                result.status == "fail"
            )
        return [each.number for each in kept]

    def erase(self) -> None:
        """For a branch that is closed. Its commands stay, as the history of runs."""
        own = (schema.steps, schema.flows, schema.results, schema.marks, schema.held_calls)
        for table in (*own, schema.projects, schema.checkpoints):
            self._delete(table)
        self._run(schema.receipts.delete().filter_by(holder=self._branch_id))
