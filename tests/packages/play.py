"""Runs a suite's commands in the current folder, and notes each node's status and each relation's rows."""

import json
import os
import subprocess
import sys
from pathlib import Path

from dbt.cli.main import dbtRunner

from tests.packages.projects import BIN, OURS
from tests.packages.suites import SUITES


def run(command):
    """From its events, as a command whose last hook raises returns no results."""
    nodes = {}

    def note(event):
        if event.info.name == "NodeFinished" and event.data.node_info.materialized != "ephemeral":
            nodes[event.data.node_info.unique_id] = [event.data.run_result.status, event.data.run_result.message]

    outcome = dbtRunner(callbacks=[note]).invoke(list(command))
    return {"command": command, "success": outcome.success, "error": str(outcome.exception), "nodes": nodes}


def play(suite):
    commands = [run(each) for each in suite.commands]
    staged = look_at_what_is_staged() if Path.cwd().name == OURS else []
    return {"commands": commands, "rows": rows_of(commands), "staged": staged}


def rows_of(commands):
    """Of each relation that was built. None if it cannot be read."""
    manifest = dbtRunner().invoke(["parse"]).result
    built = {name for each in commands for name, (status, _) in each["nodes"].items() if status == "success"}
    nodes = [manifest.nodes[each] for each in sorted(built & manifest.nodes.keys())]
    nodes = [each for each in nodes if each.relation_name and each.is_refable]
    batches = (read(nodes[start : start + 16], manifest) for start in range(0, len(nodes), 16))
    return {node: rows for batch in batches for node, rows in batch.items()}


def look_at_what_is_staged():
    """Where a node fails on both adapters, nothing is published, and the rows are read on the branch."""
    status = subprocess.run([BIN / "dbt-wap", "status", "--json"], capture_output=True, text=True)
    status = json.loads(status.stdout)
    if status["relations"]:
        os.environ["DBT_WAP_BRANCH"] = status["branch"]
    return status["relations"]


def bind_as_on_thrift():
    """dbt-spark's session method loads a seed's null as 'None', and fails on an apostrophe. Its usual one does not."""
    from dbt.adapters.spark.connections import PyhiveConnectionWrapper
    from dbt.adapters.spark.session import SessionConnectionWrapper
    from pyhive.hive import HiveParamEscaper

    escape, convert = HiveParamEscaper().escape_item, PyhiveConnectionWrapper._fix_binding
    SessionConnectionWrapper._fix_binding = staticmethod(lambda value: escape(convert(value)))


def read(nodes, manifest):
    queries = (
        f"select '{each.unique_id}' as node, to_json(struct(*)) as row from {each.relation_name}" for each in nodes
    )
    flags = ["--limit", "-1", "--no-populate-cache", "--no-write-json", "--log-level", "none"]
    outcome = dbtRunner(manifest=manifest).invoke(["show", "--inline", " union all ".join(queries), *flags])
    if outcome.success:
        rows = outcome.result.results[0].agate_table
        return {each.unique_id: [json.loads(row) for node, row in rows if node == each.unique_id] for each in nodes}
    manifest.nodes.pop(f"sql_operation.{manifest.metadata.project_name}.inline_query", None)  # dbt leaves it behind.
    if len(nodes) == 1:
        print(f"{nodes[0].unique_id} cannot be read: {outcome.exception}")
        return {nodes[0].unique_id: None}
    return read(nodes[: len(nodes) // 2], manifest) | read(nodes[len(nodes) // 2 :], manifest)


if __name__ == "__main__":
    bind_as_on_thrift()
    Path("outcome.json").write_text(json.dumps(play(SUITES[sys.argv[1]])))
