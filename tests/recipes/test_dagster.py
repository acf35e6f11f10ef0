import json

import pytest

from tests.recipes.tools import Tools, recipe
from tests.support.models import append_outside

pytestmark = pytest.mark.slow

# Runs the recipe's assets and one downstream of them, or re-executes a failed run. Prints what Dagster recorded.
DRIVER = """
import json, sys
import dagster as dg
from recipe import defs

@dg.asset(deps=["orders"])
def dashboard(): ...

def job():
    more = dg.Definitions(assets=[dashboard], jobs=[dg.define_asset_job("all")], executor=dg.in_process_executor)
    return dg.Definitions.merge(defs, more).resolve_job_def("all")

def main():
    instance = dg.DagsterInstance.get()
    again = dg.ReexecutionOptions.from_failure(sys.argv[1], instance) if sys.argv[1:] else None
    with dg.execute_job(dg.reconstructable(job), instance, reexecution_options=again) as run:
        made = {each.asset_key.path[-1]: each.materialization for each in run.get_asset_materialization_events()}
        lineage = made["orders"].metadata["dagster/column_lineage"].value.deps_by_column if made else {}
        print(json.dumps({
            "id": run.run_id,
            "success": run.success,
            "made": sorted(made),
            "checks": {each.check_name: each.passed for each in run.get_asset_check_evaluations()},
            "lineage": {name: [each.asset_key.path[-1] for each in deps] for name, deps in lineage.items()},
        }))
"""


def test_assets_are_materialized_only_once_they_are_published(pipeline, tmp_path_factory):
    home = tmp_path_factory.mktemp("dagster")
    tools = Tools.install(home, "dagster==1.13.27", "dagster-dbt==0.29.27", DAGSTER_HOME=str(home))
    tools.variables["DAGSTER_DISABLE_TELEMETRY"] = "1"
    (home / "dagster.yaml").write_text("telemetry: {enabled: false}")
    (home / "recipe.py").write_text(recipe("Dagster", pipeline))
    (home / "driver.py").write_text(DRIVER)

    def run(*failed):
        return json.loads(tools.run("python", "-c", "import driver; driver.main()", *failed).splitlines()[-1])

    first = run()
    assert (first["success"], first["made"]) == (True, ["dashboard", "landed", "orders"])
    assert (first["checks"], first["lineage"]) == ({"filled": True, "known": True}, {"id": ["landed"]})
    assert pipeline.ids("a.orders") == [1]

    append_outside(pipeline, "raw.events", 2, None)
    main = pipeline.main_state()
    rejected = run()
    assert (rejected["success"], rejected["made"], rejected["checks"]) == (False, [], {"filled": False})
    main.assert_unchanged()

    pipeline.table("raw.events").delete("id is null")
    again = run(rejected["id"])
    assert (again["success"], again["made"]) == (True, first["made"])
    assert pipeline.ids("a.orders") == pipeline.ids("a.landed") == [1, 2]
    assert len(pipeline.wap("log", "--json")) == 3
