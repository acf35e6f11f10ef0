"""Changes main as another program would, and compares refreshed tables with what their queries give."""

from collections import Counter
from contextlib import closing, contextmanager
from dataclasses import replace

from dbt.adapters.spark_wap.dbt_internals.projects import find_project
from dbt.wap.lake.lake import Lake
from dbt.wap.lake.spark_workspace import SparkWorkspace

AUTO = "{{ config(materialized='table', refresh='auto') }} "


@contextmanager
def spark_on_main(shop):
    """A function that runs a statement there, and gives its rows."""
    folders = dict.fromkeys(["project-dir", "profiles-dir"], str(shop.root))
    found = find_project(folders | dict.fromkeys(["profile", "target", "vars"]))
    settings = found.credentials.settings(found.root, found.name, found.target, shop.root / "logs", "")
    with closing(Lake(replace(settings, wap=False))) as lake, closing(SparkWorkspace(lake, None, print)) as main:
        yield lambda sql: main.sessions.shared().run(sql).rows


def differences(spark, result):
    """The rows that a model's table has too often, and those that it lacks. `result` is from run_results.json."""
    sides = (result["relation_name"], f"({result['compiled_code']}\n)")
    rows = spark(
        " union all ".join(f"select {side}, to_json(struct(*)) from {each}" for side, each in enumerate(sides))
    )
    stored, full = (Counter(row for side, row in rows if side == each) for each in (0, 1))
    return stored - full, full - stored


def ways(run):
    """By model: `append`, `keys`, `reused`, `promoted`, or the code of the reason for which it was built."""
    found = {}
    for name, result in run.results.items():
        if decision := result["unique_id"].startswith("model.") and result["adapter_response"].get("reuse"):
            way = "keys" if " key" in result["message"] else "append"
            found[name] = {"built": decision["reason"], "refreshed": way}.get(decision["method"], decision["method"])
    return found
