"""Runs Elementary's own command line on the lake that its suite has left."""

import json
import os
import subprocess
import sys
from pathlib import Path

import yaml

from benchmarks.projects import write
from dbt.wap.spark.runtime.jars import cache_folder
from tests.packages.suites import PACKAGES

REJECTED = "elementary_exposure_schema_validity_orders_"
QUIET = {"anonymous_usage_tracking": False, "disable_elementary_version_check": True, "run_dbt_deps_if_needed": False}


def report_faults(project, environment):
    """A line for each. The suite's first build is rejected, and the report has to show why."""
    install(environment)
    target = yaml.safe_load((project / "profiles.yml").read_text())["elementary_tests"]["outputs"]["trial"]
    catalog = {"uri": f"sqlite:///{project}/lake/catalog.db", "warehouse": f"{project}/lake/warehouse"}
    profile = {"target": "trial", "outputs": {"trial": {**target, "schema": "trial_elementary", "catalog": catalog}}}
    folder = project / "edr"
    write(folder, {"profiles.yml": {"elementary": profile}, ".edr/config.yml": QUIET})
    # Its own project would fetch these, unless it finds them.
    packages = next(environment.glob("lib/*/site-packages/elementary/monitor/dbt_project")) / "dbt_packages"
    packages.unlink(missing_ok=True)
    packages.symlink_to(project / "dbt_packages")
    with (folder / "output.txt").open("w") as output:
        done = subprocess.run(
            [environment / "bin" / "edr", "report", "--profiles-dir", folder, "--open-browser", "false"],
            cwd=folder,
            env={**os.environ, "HOME": str(folder), "DBT_WAP_CACHE": str(cache_folder())},
            stdout=output,
            stderr=output,
        )
    if done.returncode:
        return [f"edr report fails. See {output.name}"]
    report = json.loads((folder / "edr_target" / "elementary_output.json").read_text())
    results = (each["metadata"] for model in report["test_results"].values() for each in model)
    failed = {each["test_unique_id"].split(".")[2] for each in results if each["latest_run_status"] == "fail"}
    return [] if failed == {REJECTED} else [f"edr report shows these as failed: {sorted(failed)}"]


def install(environment):
    if not (environment / "bin" / "edr").exists():
        uv, wanted = [sys.executable, "-m", "uv", "--quiet"], f"elementary-data=={PACKAGES['elementary'][1]}"
        subprocess.run([*uv, "venv", "--clear", "--python", sys.executable, environment], check=True)
        checkout = Path(__file__).parents[2]
        subprocess.run([*uv, "pip", "install", "--python", environment, "--editable", checkout, wanted], check=True)
