"""Runs docs/tutorial.md as it is written."""

import re
import shlex
import shutil
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]


def copy_sample(project):
    """The project keeps its own profile, with the sample's schema."""
    ignored = shutil.ignore_patterns("lake", "logs", "target", "profiles.yml")
    shutil.copytree(ROOT / "sample_project", project.root, ignore=ignored, dirs_exist_ok=True)
    project.configure(**{**yaml.safe_load((project.root / "dbt_project.yml").read_text()), "profile": "shop"})


def follow_tutorial(project):
    copy_sample(project)
    project.profile(schema="analytics")
    page = "".join(re.findall(r"```console\n(.*?)```", (ROOT / "docs" / "tutorial.md").read_text(), re.DOTALL))
    steps = [step.splitlines() for step in re.split(r"^\$ ", page, flags=re.MULTILINE)[1:]]
    assert len(steps) > 15
    for line, *expected in steps:
        words = shlex.split(line.replace("\\`", "`").replace("$PWD", str(project.root)))
        branch = words.pop(0).partition("=")[2] if words[0].startswith("DBT_WAP_BRANCH=") else None
        fails = any(each.startswith("Not published") for each in expected)
        output = (
            project.dbt(*words[1:], ok=not fails, branch=branch).output
            if words[0] == "dbt"
            else project.wap(*words[1:])
        )
        for each in expected:
            assert f" {' '.join(each.split())}" in f" {' '.join(output.split())}", f"{line}\n{output}"
        if "undo" not in line and "publish" not in line and "946" not in str(expected) and "branches" not in line:
            assert len(project.rows("analytics.sales")) == 500
