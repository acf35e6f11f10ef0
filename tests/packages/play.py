"""Runs a suite's commands in the current folder, and notes each node's status and each relation's rows."""

import json
import subprocess
import sys
from pathlib import Path

from dbt.cli.main import dbtRunner

from tests.packages.projects import BIN, OURS
from tests.packages.suites import SUITES


def play(suite):
    commands = []
    for command in suite.commands:
        outcome = dbtRunner().invoke(list(command))
        results = getattr(outcome.result, "results", [])
        nodes = {each.node.unique_id: [str(each.status), each.message] for each in results if each.node}
        commands.append(
            {"command": command, "success": outcome.success, "error": str(outcome.exception), "nodes": nodes}
        )
    manifest = dbtRunner().invoke(["parse"]).result
    built = {name for each in commands for name, (status, _) in each["nodes"].items() if status == "success"}
    nodes = [manifest.nodes[each] for each in sorted(built & manifest.nodes.keys())]
    rows = {each.unique_id: read(each, manifest) for each in nodes if each.relation_name and each.is_refable}
    return {"commands": commands, "rows": rows, "staged": staged() if Path.cwd().name == OURS else []}


def staged():
    status = subprocess.run([BIN / "dbt-wap", "status", "--json"], capture_output=True, text=True)
    return json.loads(status.stdout)["relations"]


def read(node, manifest):
    """None if it cannot be read."""
    query = f"select to_json(struct(*)) from {node.relation_name}"
    flags = ["--limit", "-1", "--no-populate-cache", "--no-write-json", "--log-level", "none"]
    outcome = dbtRunner(manifest=manifest).invoke(["show", "--inline", query, *flags])
    return [json.loads(row[0]) for row in outcome.result.results[0].agate_table] if outcome.success else None


if __name__ == "__main__":
    Path("outcome.json").write_text(json.dumps(play(SUITES[sys.argv[1]])))
