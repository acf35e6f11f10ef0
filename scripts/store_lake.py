"""Stores a small lake made by this version in tests/stored/, for later versions to open.

Run it when the format changes. Iceberg's paths are absolute, so the lake is made,
and later unpacked, in one fixed folder.
"""

import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

from dbt.wap.state.migrations import FORMAT

ROOT = Path(__file__).resolve().parent.parent
HOME = Path("/tmp/dbt-spark-wap-stored")


def run(program: str, *arguments: str, status: int = 0, branch: str = "") -> None:
    environment = {**os.environ, "DBT_WAP_BRANCH": branch, "LOGNAME": "dbt"}
    done = subprocess.run([Path(sys.executable).with_name(program), *arguments], cwd=HOME, env=environment)
    assert done.returncode == status


def build(delivery: str, *flags: str, status: int = 0, branch: str = "") -> None:
    shutil.copy(HOME / "data" / delivery, HOME / "seeds" / "raw_sales.csv")
    run("dbt", "build", *flags, status=status, branch=branch)


shutil.rmtree(HOME, ignore_errors=True)
shutil.copytree(ROOT / "sample_project", HOME)
run("dbt", "build")
build("day_two.csv", status=1, branch="rejected")
build("day_two_corrected.csv")
build("day_three_half.csv", status=1, branch="waived")
run("dbt-wap", "waive", "sales_volume_is_usual", "--reason", "A half day", "--branch", "waived")
run("dbt", "retry", branch="waived")
with tarfile.open(ROOT / "tests" / "stored" / f"format-{FORMAT}.tar.xz", "x:xz") as archive:
    left_out = ("logs", "target", "data", ".user.yml")
    for path in sorted(HOME.iterdir()):
        if path.name not in left_out:
            archive.add(path, path.name, filter=lambda each: None if each.name.endswith(".crc") else each)
shutil.rmtree(HOME)
