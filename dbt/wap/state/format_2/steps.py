"""From format 1's latest build of each relation to steps.

Format 1 knew neither what was really read nor what SQL a test ran. So its failures and waivers are kept, and its passes
are not. Digests of versions need the warehouse, and are left empty for `lake/record.py` to fill in.

It writes today's tables and rows. A format that changes those has to leave copies here.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, MetaData, Table, select

from dbt.wap.core.digest import digest
from dbt.wap.core.evidence import UNVERSIONED, Step, TestResult, Version, Write
from dbt.wap.core.project import DataTest, Project, quarantine_id
from dbt.wap.state import rows, schema

_MARKS: Mapping[str, Mapping[str, object]] = {"partial": {"sampled": True}, "stale": {"status": "failed"}}


def migrate_steps(connection: Connection) -> None:
    old = {name: Table(f"wap_{name}", MetaData(), autoload_with=connection) for name in ("builds", "results")}
    tables = {**old, "marks": schema.marks, "projects": schema.projects, "checkpoints": schema.checkpoints}
    stored: dict[str, dict[str, list[rows.Row]]] = defaultdict(lambda: defaultdict(list))
    for name, table in tables.items():
        for found in connection.execute(select(table).order_by(*table.primary_key)).mappings():
            stored[found["branch_id"]][name].append(found)
    for table in old.values():
        table.drop(connection)
    schema.layout.create_all(connection, [schema.steps, schema.flows, schema.results])
    connection.execute(schema.marks.delete())

    for branch_id, own in stored.items():
        project = Project()
        for row in own["projects"]:
            project |= Project.from_json(row["document"])
        builds = {row["relation"]: row for row in own["builds"]}
        results = list(_results(own["results"], project))
        parts = {**_record(builds, own["marks"], results, project), "results": list(map(rows.result_row, results))}
        for name, new in parts.items():
            if new:
                connection.execute(getattr(schema, name).insert(), [{**row, "branch_id": branch_id} for row in new])
        for row in own["checkpoints"]:
            then = row["ledger"]
            picture = _record(then["builds"], then["marks"], results, project)
            checkpoint = schema.checkpoints.update().filter_by(branch_id=branch_id, number=row["number"])
            connection.execute(
                checkpoint.values(ledger={**picture, "commands": then["commands"], "held_calls": then["held_calls"]})
            )


def _results(stored: Sequence[rows.Row], project: Project) -> Iterator[TestResult]:
    answers = {(row["test_id"], digest(row["reads"])): row for row in stored if row["status"] != "error"}
    for row in sorted(answers.values(), key=lambda each: each["id"]):
        if row["status"] != "fail" and not row["waiver"]:
            continue
        test = project.tests.get(row["test_id"]) or DataTest(row["test_id"], row["test_id"].split(".")[2], (), "")
        names = project.names(project.read_nodes(test.parents))
        reads = {name: Version(row["reads"].get(name, UNVERSIONED), "") for name in {*names, *row["reads"]}}
        found = replace(test, definition=row["definition"]), "", row["status"], row["failures"], reads, row["command"]
        rejects = frozenset(reads if row["status"] == "fail" else ())
        yield TestResult(*found, rejects, waiver=row["waiver"], measure=row["measure"])


def _record(
    builds: Mapping[str, rows.Row], marks: Sequence[rows.Row], results: Sequence[TestResult], project: Project
) -> dict[str, list[dict[str, Any]]]:
    steps: list[dict[str, Any]] = []
    flows = []
    owners: dict[str, dict[str, Any]] = {}  # A quarantine table was a build of its own, and sorts just after its model.
    for name, build in sorted(builds.items(), key=lambda each: (each[1]["command"], each[0])):
        node = (build["node_id"] or "").removesuffix(quarantine_id(""))
        if not node or node not in owners:
            step = Step(
                build["command"], "node" if node else "hooks", node, "migrated", name if node else None, build["inputs"]
            )
            steps.append(rows.step_row(replace(step, number=len(steps) + 1)))
            owners[node] = steps[-1]
        for mark in marks:
            owners[node] |= _MARKS.get(mark["kind"], {}) if mark["relation"] == name else {}
        read = {next(iter(project.names([each])), each): location for each, location in build["inputs"].items()}
        reads = {(each, Version(location, "")) for each, location in {**read, **build["staged_inputs"]}.items()}
        # Of a table that several commands added to, only the last one's inputs are known.
        for result in (each for each in results if each.rejects and each.command >= build["since"]):
            reads |= {
                each
                for each in result.reads.items()
                if each[0] == name or (each[0] in read and build["since"] < build["command"])
            }
        flows.append(
            rows.write_row(Write(owners[node]["number"], name, Version(build["version"], ""), frozenset(reads)))
        )
    for mark in marks:
        builder = project.builders.get(mark["relation"])
        if mark["kind"] == "pending" and builder and not builder.id.endswith(quarantine_id("")):
            step = Step(mark["command"], "node", builder.id, "writing", mark["relation"], number=len(steps) + 1)
            steps.append(rows.step_row(step))
    kept = [rows.mark_row(rows.mark_from(each)) for each in marks if "aside" in each["kind"]]
    return {"steps": steps, "flows": flows, "marks": kept}
