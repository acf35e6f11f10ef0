"""Runs pages of the manual as they are written."""

import re
import shlex
import shutil
from itertools import groupby
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]


def copy_sample(project):
    """The project keeps its own profile, with the sample's schema."""
    ignored = shutil.ignore_patterns("lake", "logs", "target", "profiles.yml")
    shutil.copytree(ROOT / "sample_project", project.root, ignore=ignored, dirs_exist_ok=True)
    project.configure(**{**yaml.safe_load((project.root / "dbt_project.yml").read_text()), "profile": "shop"})


def follow(project, page):
    """Saves each block that follows a file's name, types each command and checks its output. Yields the commands."""
    text = (ROOT / "docs" / page).read_text()
    for name, language, block in re.findall(r"(?:`([\w./]+)`:\n\n)?```(\w+)\n(.*?)```", text, re.DOTALL):
        if language != "console":
            project.write({name: block})
            continue
        for line, *expected in (step.splitlines() for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]):
            words = shlex.split(line.replace("\\`", "`").replace("$PWD", str(project.root)))
            env = dict([words.pop(0).split("=")]) if "=" in words[0] else {}
            fails = any(each.startswith("Not published") for each in expected)
            output = (
                project.dbt(*words[1:], ok=not fails, env=env).output if words[0] == "dbt" else project.wap(*words[1:])
            )
            for each in expected:
                assert f" {' '.join(each.split())}" in f" {' '.join(output.replace('*', '').split())}", (
                    f"{line}\n{output}"
                )
            yield line


def follow_tutorial(project):
    copy_sample(project)
    project.profile(schema="analytics")
    sizes = [len(project.rows("analytics.sales")) for _ in follow(project, "tutorial.md")]
    assert len(sizes) > 15 and [size for size, _ in groupby(sizes)] == [500, 946, 500]
    assert sizes.count(946) == 3  # From the publish to the undo.
