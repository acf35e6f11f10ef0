"""Reads and writes the record of one branch."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import asdict, fields
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Executable, RowMapping, Table, func, select

from dbt.wap.core.author import Origin
from dbt.wap.core.clock import now_ms
from dbt.wap.core.evidence import Build, Command, Mark, MarkKind, TestResult
from dbt.wap.database.base import Database
from dbt.wap.state import schema

T = TypeVar("T", Command, Build, TestResult, Mark)


class Ledger:
    def __init__(self, database: Database, branch_id: str) -> None:
        self._database = database
        self._branch_id = branch_id

    def _rows(self, table: Table, *conditions: ColumnElement[bool]) -> list[RowMapping]:
        query = select(table).filter_by(branch_id=self._branch_id).where(*conditions).order_by(*table.primary_key)
        with self._database.transaction(write=False) as connection:
            return list(connection.execute(query).mappings())

    def _run(self, statement: Executable) -> None:
        with self._database.transaction() as connection:
            connection.execute(statement)

    def _insert(self, table: Table, rows: Iterable[Mapping[str, Any]]) -> None:
        if values := [{**row, "branch_id": self._branch_id} for row in rows]:
            with self._database.transaction() as connection:
                connection.execute(table.insert(), values)

    def _delete(self, table: Table, *conditions: ColumnElement[bool]) -> None:
        self._run(table.delete().filter_by(branch_id=self._branch_id).where(*conditions))

    def commands(self) -> list[Command]:
        columns = schema.commands.c
        return [_command(row) for row in self._rows(schema.commands, ~columns.settled, ~columns.void)]

    def live_commands(self) -> set[int]:
        query = select(schema.commands.c.number).filter_by(branch_id=self._branch_id, settled=False, status="live")
        with self._database.transaction(write=False) as connection:
            return set(connection.scalars(query))

    def command_of(self, invocation_id: str) -> Command | None:
        rows = self._rows(schema.commands, schema.commands.c.invocation_id == invocation_id)
        return _command(rows[-1]) if rows else None

    def was_reset_away(self, invocation_id: str) -> bool:
        columns = schema.commands.c
        return bool(self._rows(schema.commands, columns.invocation_id == invocation_id, columns.void))

    def add_command(self, command: Command, origin: Origin) -> int:
        """Returns the command's number."""
        values = {**asdict(command), "selection": sorted(command.selection), "branch_id": self._branch_id}
        del values["number"]
        values |= {
            **asdict(origin),
            "invocation_id": origin.invocation_id or "",
            "settled": False,
            "started_ms": now_ms(),
        }
        with self._database.transaction() as connection:
            added = connection.execute(schema.commands.insert().returning(schema.commands.c.number), values)
            return int(added.scalar_one())

    def update_command(self, number: int, **values: object) -> None:
        self._run(schema.commands.update().filter_by(number=number).values(**values))

    def builds(self, relation: str | None = None) -> dict[str, Build]:
        only = [] if relation is None else [schema.builds.c.relation == relation]
        return {row["relation"]: _load(Build, row) for row in self._rows(schema.builds, *only)}

    def set_build(self, relation: str, build: Build) -> None:
        self._delete(schema.builds, schema.builds.c.relation == relation)
        self._insert(schema.builds, [{**asdict(build), "relation": relation}])

    def results(self) -> list[TestResult]:
        return [_load(TestResult, row) for row in self._rows(schema.results, ~schema.results.c.void)]

    def add_result(self, result: TestResult) -> None:
        self._insert(schema.results, [asdict(result)])

    def marks(self) -> list[Mark]:
        return [_load(Mark, row) for row in self._rows(schema.marks)]

    def add_marks(self, marks: Iterable[Mark]) -> None:
        self._insert(schema.marks, map(asdict, marks))

    def clear_marks(self, relations: Collection[str], kinds: Collection[MarkKind], spare: Collection[int] = ()) -> None:
        """Leaves the marks of the commands in `spare`."""
        columns = schema.marks.c
        self._delete(
            schema.marks,
            columns.relation.in_(relations),
            columns.kind.in_(kinds),
            columns.command.not_in(spare),
        )

    def forget(self, relations: Collection[str]) -> None:
        """For relations that have gone back to main's version."""
        for table in (schema.builds, schema.marks):
            self._delete(table, table.c.relation.in_(relations))

    def held_calls(self) -> list[str]:
        return list(dict.fromkeys(row["statement"] for row in self._rows(schema.held_calls)))

    def hold_call(self, statement: str) -> None:
        self._insert(schema.held_calls, [{"statement": statement}])

    def clear_held_calls(self) -> None:
        self._delete(schema.held_calls)

    def picture(self) -> dict[str, Any]:
        """The record as it stands, for `restore`."""
        results = self._rows(schema.results)
        return {
            "commands": [command.number for command in self.commands()],
            "builds": {relation: asdict(build) for relation, build in self.builds().items()},
            "marks": [asdict(mark) for mark in self.marks()],
            "held_calls": self.held_calls(),
            "last_result": max((row["id"] for row in results), default=0),
            "void_results": [row["id"] for row in results if row["void"]],
        }

    def restore(self, picture: Mapping[str, Any], still_counts: Callable[[TestResult], bool]) -> None:
        """Goes back to a picture. `still_counts` is asked of each result that it does not have."""
        for table in (schema.builds, schema.marks, schema.held_calls):
            self._delete(table)
        self._insert(schema.builds, ({**build, "relation": name} for name, build in picture["builds"].items()))
        self._insert(schema.marks, picture["marks"])
        self._insert(schema.held_calls, ({"statement": call} for call in picture["held_calls"]))
        commands = schema.commands.update().filter_by(branch_id=self._branch_id, settled=False)
        self._run(commands.values(void=schema.commands.c.number.not_in(picture["commands"])))
        void_then = set(picture["void_results"])
        for row in self._rows(schema.results):
            counted = row["id"] <= picture["last_result"] and row["id"] not in void_then
            if (void := not counted and not still_counts(_load(TestResult, row))) != row["void"]:
                self._run(schema.results.update().filter_by(id=row["id"]).values(void=void))

    def settle(self) -> None:
        """Starts the record afresh, as nothing is staged.

        Kept are live commands, notices of work set aside, and the last result of each test if it is a
        failure: a source that failed must still hold back what is built from it next.
        """
        commands, results = schema.commands.c, schema.results.c
        finished = schema.commands.update().filter_by(branch_id=self._branch_id, settled=False)
        self._run(finished.where(commands.status != "live").values(settled=True))
        self._delete(schema.builds)
        self._delete(schema.checkpoints)
        self._delete(schema.results, results.void)
        self._run(schema.branches.update().filter_by(id=self._branch_id).values(clean_ms=now_ms()))
        self._delete(schema.marks, schema.marks.c.kind.not_in(["aside", "aside_reported"]))
        verdicts = select(func.max(results.id)).filter_by(branch_id=self._branch_id).where(results.status != "error")
        self._delete(schema.results, (results.status != "fail") | results.id.not_in(verdicts.group_by(results.test_id)))

    def erase(self) -> None:
        """For a branch that is closed. Its commands stay, as the history of runs."""
        for table in (
            schema.builds,
            schema.marks,
            schema.results,
            schema.projects,
            schema.held_calls,
            schema.checkpoints,
        ):
            self._delete(table)


def _load(kind: type[T], row: Mapping[Any, Any]) -> T:
    return kind(**{field.name: row[field.name] for field in fields(kind)})


def _command(row: RowMapping) -> Command:
    return _load(Command, {**row, "selection": frozenset(row["selection"])})
