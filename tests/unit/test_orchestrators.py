"""What orchestrators rely on, tried without them. tests/recipes/ runs them."""

import tempfile
from pathlib import Path

import pytest
import sqlglot
from dbt.adapters.factory import reset_adapters
from dbt.cli.main import dbtRunner

from dbt.adapters.spark_wap.lifecycle import events
from dbt.wap.commands import dbt_command
from dbt.wap.core.errors import WapError
from tests.support.models import checks, create_outside
from tests.support.project import Project


@pytest.fixture
def project(shop, monkeypatch):
    """Its test is answered from metadata."""
    monkeypatch.setattr(events, "start_spark", lambda *_, **__: None)
    monkeypatch.setattr(events, "needs_probe", lambda _: False)
    (table,) = checks("events", tests=["not_null"])["models"]
    shop.write({"models/sources.yml": {"sources": [{"name": "raw", "tables": [table]}]}})
    return shop


def linked_copy(project, folder):
    """As Cosmos makes one."""
    copy = Project(Path(folder))
    copy.write({"dbt_project.yml": None})
    for each in project.root.iterdir():
        if each.name != "profiles.yml":
            (copy.root / each.name).symlink_to(each)
    return copy


def test_a_lake_in_a_temporary_copy_is_refused_before_it_is_made(project):
    with tempfile.TemporaryDirectory() as folder:
        copy = linked_copy(project, folder)
        copy.dbt("ls")
        run = copy.dbt("build", ok=False)
        assert "a temporary copy of the project" in run and "catalog.uri:" in run and "catalog.warehouse:" in run

        copy.profile(catalog={"uri": f"sqlite:///{project.root}/lake/catalog.db"})
        refusal = copy.wap("branches", code=2)
        assert "catalog.warehouse:" in refusal and "catalog.uri:" not in refusal
        assert not (copy.root / "lake").exists() and not (project.root / "lake").exists()


def test_a_copy_of_the_files_is_known_by_its_name(tmp_path):
    with tempfile.TemporaryDirectory(prefix="airflow_tmp", dir=tmp_path) as folder:
        assert "a temporary copy of the project" in Project(Path(folder)).wap("branches", code=2)


def test_a_link_to_a_lasting_lake_and_a_project_of_its_own_in_the_temp_directory_are_allowed(project):
    create_outside(project, "raw.events", 1)
    with tempfile.TemporaryDirectory() as linked, tempfile.TemporaryDirectory() as own:
        advice = linked_copy(project, linked).wap("branch", "create", "b", "--project-dir", linked)
        assert advice.endswith(f"--project-dir {project.root.resolve()}\n")  # The copy will be gone.
        assert project.wap("status", "b", "--json")["state"] == "empty"
        assert Project(Path(own)).wap("branches", "--json") == []


@pytest.mark.parametrize(
    ("command", "status"),
    [(["test"], "pass"), (["test", "--no-write-json"], "pass"), (["run-operation", "idle"], "success")],
)
def test_the_runner_returns_the_nodes_results_when_the_publish_fails(project, monkeypatch, command, status):
    def fail(*_):
        raise WapError("The disk is full.")

    create_outside(project, "raw.events", 1)
    project.write({"macros/idle.sql": "{% macro idle() %}{% endmacro %}"})
    monkeypatch.setattr(dbt_command, "publish", fail)
    folders = ["--project-dir", str(project.root), "--profiles-dir", str(project.root)]
    answer = dbtRunner().invoke([*command, *folders, "--log-level", "none", "--log-level-file", "none"])
    reset_adapters()

    node, publish = answer.result.results
    assert (answer.success, answer.exception, node.status, publish.status) == (False, None, status, "error")
    assert getattr(publish, "node", publish).unique_id == "operation.shop.wap_publish"
    assert publish.message == "Not published. Main is unchanged.\nThe disk is full."


def test_sqlglot_reads_the_adapters_type_as_spark():
    sql = "select `a b` from t lateral view explode(items) as item"
    assert sqlglot.parse_one(sql, dialect="spark_wap") == sqlglot.parse_one(sql, dialect="spark")
