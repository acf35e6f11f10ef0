"""Unpacks a lake that an earlier release stored. scripts/store_lake.py made the archives."""

import shutil
import tarfile
from contextlib import contextmanager
from pathlib import Path

import yaml
from filelock import FileLock

from tests.support.project import Project
from tests.support.spark import SPARK_SETTINGS

HOME = Path("/tmp/dbt-spark-wap-stored")


class Stored(Project):
    def __init__(self):
        self.root = HOME
        profiles = yaml.safe_load((HOME / "profiles.yml").read_text())
        for target in (each for profile in profiles.values() for each in profile["outputs"].values()):
            target["server_side_parameters"] = SPARK_SETTINGS  # It shares this process's JVM.
        self.write({"profiles.yml": profiles})


@contextmanager
def unpacked(name):
    """Iceberg's paths are absolute, so every archive has the same folder, and tests take turns in it."""
    with FileLock(f"{HOME}.lock"):
        shutil.rmtree(HOME, ignore_errors=True)
        with tarfile.open(Path(__file__).parents[1] / "stored" / f"{name}.tar.xz") as archive:
            archive.extractall(HOME, filter="data")
        yield Stored()
        shutil.rmtree(HOME)
