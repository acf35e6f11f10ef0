"""Runs the commands of docs/github-actions.yml in a shell, with a `gh` that keeps the comment."""

import os
import subprocess

import yaml

from tests.support.models import checks, table
from tests.support.project import BIN
from tests.support.tutorial import ROOT

GH = '#!/bin/sh\n[ "$1 $2 $3 $4" = "pr comment 7 --body-file" ] && cp "$5" posted.md\n'


def run_job(shop, name):
    """Returns what its steps printed."""
    steps = yaml.safe_load((ROOT / "docs" / "github-actions.yml").read_text())["jobs"][name]["steps"]
    environment = {**os.environ, "NUMBER": "7", "PATH": f"{shop.root / 'bin'}:{BIN}:{os.environ['PATH']}"}
    said = ""
    for step in (each for each in steps if "run" in each and each["name"] != "Install"):
        done = subprocess.run(
            ["bash", "-e", "-c", step["run"]], cwd=shop.root, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        said += done.stdout
    return said


def test_a_pull_request_is_built_commented_on_and_promoted(shop):
    shop.write({"bin/gh": GH, "models/t.sql": table("select 1 as id"), "models/schema.yml": checks("t")})
    (shop.root / "bin" / "gh").chmod(0o755)
    run_job(shop, "review")
    comment = (shop.root / "posted.md").read_text()
    assert "Ready to publish: 2 required tests passed" in comment and "take this branch's 1, and run 0 of 2" in comment
    assert shop.relations() == set()
    assert "REUSED from pr-7" in run_job(shop, "promote")
    assert shop.ids("a.t") == [1] and shop.wap("branches", "--json") == []
