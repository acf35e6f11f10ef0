"""`dbt-wap log`, `show` and `history`."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import click

from dbt.adapters.spark_wap.cli.names import is_run, publication_numbered, relation_among, run_numbered
from dbt.adapters.spark_wap.cli.output import json_option, limit_option, print_json, print_table
from dbt.adapters.spark_wap.cli.target import RELATION_NAMES, Target, with_target
from dbt.wap.core.clock import moment
from dbt.wap.core.pointers import Change, Pointer
from dbt.wap.core.words import aligned, count, printable
from dbt.wap.lake.lake import Lake
from dbt.wap.monitor.diff.summary import kind_of, row_count, verb_of
from dbt.wap.state.publications import Publication
from dbt.wap.state.runs import Run


def _publication_head(each: Publication) -> dict[str, Any]:
    waived = sum(bool(test["waiver"]) for test in each.tests)
    notes = [
        f"undoes {each.undoes}" if each.undoes else count(len(each.tests) - waived, "test") + " passed",
        *([f"{waived} waived"] if waived else []),
        *([f"{len(each.held_back)} held back"] if each.held_back else []),
    ]
    return {
        "id": str(each.number),
        "time": moment(each.published_ms),
        "state": "published" if each.status == "complete" else each.status,
        "branch": each.branch,
        "project": each.project,
        "target": each.target,
        **asdict(each.origin),
        "undoes": each.undoes,
        "summary": f"{count(len(each.relations), 'relation')}; {', '.join(notes)}",
    }


def _run_head(run: Run) -> dict[str, Any]:
    return {
        "id": f"r{run.number}",
        "time": moment(run.finished_ms or run.started_ms),
        "state": run.state,
        "branch": run.branch,
        "project": run.project,
        "target": run.target,
        **asdict(run.origin),
        "undoes": None,
        "summary": f"dbt {run.command}{': ' * bool(run.headline)}{run.headline}",
    }


def _print_heads(rows: Sequence[Mapping[str, Any]], columns: Sequence[str]) -> None:
    commits = ({**row, "commit": (row["git_commit"] or "")[:8]} for row in rows)
    print_table(columns, (["" if row[key] is None else row[key] for key in columns] for row in commits))


@click.command()
@limit_option(20, "entries")
@click.option("--published", is_flag=True, help="Leave out the runs that were not published.")
@json_option
@with_target
def log(target: Target, limit: int, published: bool, as_json: bool) -> None:
    """List publications (7), and runs that were not published (r12), newest first.

    \b
      dbt-wap log
      dbt-wap log --published --limit 1 --json
    """
    lake = target.lake
    for entry in lake.branches.listed():
        lake.branches.reap(lake.branches.at(entry))
    entries = [(each.published_ms, _publication_head(each)) for each in lake.publications.latest(limit or None)]
    if not published:
        entries += [
            (each.finished_ms or each.started_ms, _run_head(each)) for each in lake.runs.unpublished(limit or None)
        ]
    rows = [row for _, row in sorted(entries, key=lambda entry: entry[0], reverse=True)][: limit or None]
    if as_json:
        print_json(rows)
    elif rows:
        _print_heads(rows, ["id", "time", "state", "branch", "actor", "commit", "summary"])
    else:
        click.echo("Nothing has been run or published yet.")


def _version(lake: Lake, change: Change[Pointer]) -> dict[str, Any]:
    metadata = lake.storage.metadata_if_kept(change.after.location) if change.after else None
    return {
        "type": kind_of(change),
        "change": verb_of(change.before, change.after),
        "version_before": change.before and change.before.location,
        "version": change.after and change.after.location,
        "snapshot_id": str(metadata.snapshot_id) if metadata and metadata.snapshot_id else None,
        "rows": metadata and row_count(metadata),
    }


def _test(test: Mapping[str, Any]) -> dict[str, Any]:
    waiver = test.get("waiver")
    return {
        "name": test["name"],
        "result": "waived" if waiver else test["status"],
        "failures": test["failures"],
        "waiver": waiver and {"actor": waiver["actor"], "reason": waiver["reason"], "time": moment(waiver["at_ms"])},
    }


def _describe(lake: Lake, typed: str) -> dict[str, Any]:
    if is_run(typed):
        run = run_numbered(lake, typed)
        return {
            **_run_head(run),
            "relations": [
                {"name": name, **_version(lake, each), "inputs": {}} for name, each in run.changes.relations.items()
            ],
            "tests": [_test(each) for each in run.document.get("tests", ())],
            "held_back": {each["subject"]: each["text"] for each in run.document.get("reasons", ())},
        }
    found = publication_numbered(lake, typed)
    changes = found.changes.relations
    return {
        **_publication_head(found),
        "relations": [
            {"name": name, **_version(lake, changes[name]), "inputs": each.inputs}
            for name, each in found.relations.items()
        ],
        "tests": [_test(each) for each in found.tests],
        "held_back": found.held_back,
    }


def _inputs_text(inputs: Mapping[str, str]) -> str:
    """A metadata file's name starts with its number, which is enough to tell versions apart by eye."""
    return ", ".join(
        f"{node.split('.', 2)[-1]}@{version.rpartition('/')[2][:14]}" for node, version in sorted(inputs.items())
    )


def _relation_cells(relation: Mapping[str, Any]) -> list[object]:
    rows = "" if relation["rows"] is None else relation["rows"]
    return [relation["name"], relation["change"], rows, relation["snapshot_id"] or "", _inputs_text(relation["inputs"])]


def _test_cells(test: Mapping[str, Any]) -> list[object]:
    waiver = "{actor}: {reason}".format(**test["waiver"]) if test["waiver"] else ""
    return [test["name"], test["result"], test["failures"] or "", waiver]


@click.command()
@click.argument("publication")
@json_option
@with_target
def show(target: Target, publication: str, as_json: bool) -> None:
    """Show one entry of the log: its versions, what they were built from, and its tests.

    \b
      dbt-wap show 7
      dbt-wap show r12
    """
    found = _describe(target.lake, publication)
    if as_json:
        print_json(found)
        return
    kind = "Run" if is_run(publication) else "Publication"
    click.echo(f"{kind} {found['id']} ({found['state']}): {found['summary']}")
    keys = ("time", "actor", "project", "target", "branch", "invocation_id", "git_commit")
    for line in aligned([(key.replace("_", " ").capitalize(), found[key]) for key in keys if found[key]]):
        click.echo(line)
    if found["relations"]:
        click.echo()
        print_table(["relation", "change", "rows", "snapshot", "built from"], map(_relation_cells, found["relations"]))
    if found["tests"]:
        click.echo()
        print_table(["test", "result", "rows", "waiver"], map(_test_cells, found["tests"]))
    if found["held_back"]:
        click.echo("\nNot published:")
        for name, reason in found["held_back"].items():
            click.echo(printable(f"  {name}: {reason}"))


@click.command()
@click.argument("table", shell_complete=RELATION_NAMES)
@limit_option(20, "publications")
@json_option
@with_target
def history(target: Target, table: str, limit: int, as_json: bool) -> None:
    """List the publications that changed TABLE, newest first.

    \b
      dbt-wap history analytics.sales
    """
    lake = target.lake
    name = relation_among(lake, table, lake.publications.relation_names(), "the published relations")
    rows = [
        {
            **{key: value for key, value in _publication_head(each).items() if key != "summary"},
            **_version(lake, each.changes.relations[name]),
            "inputs": each.relations[name].inputs,
        }
        for each in lake.publications.of_relation(name, limit or None)
    ]
    if as_json:
        print_json(rows)
    else:
        shown = [{**row, "snapshot": row["snapshot_id"], "built from": _inputs_text(row["inputs"])} for row in rows]
        _print_heads(shown, ["id", "time", "change", "rows", "snapshot", "branch", "actor", "commit", "built from"])
