"""Gets the programs that the servers need, once, into the cache. What cannot be had is a skip, and in CI a failure."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from filelock import FileLock

from dbt.wap.spark.runtime.installation import find_java, spark_home
from dbt.wap.spark.runtime.jars import cache_folder


def unavailable(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def _once(name, commands):
    """`commands(folder)` gives the command line that fills the folder."""
    folder = cache_folder() / "test-servers" / name
    folder.parent.mkdir(exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (folder / ".complete").exists():
            shutil.rmtree(folder, ignore_errors=True)
            done = subprocess.run(commands(folder), capture_output=True, text=True, timeout=900)
            if done.returncode != 0:
                unavailable(f"Could not obtain {name}: {(done.stdout + done.stderr)[-1500:]}")
            (folder / ".complete").touch()
    return folder


def from_conda_forge(package, program):
    if shutil.which("micromamba") is None:
        unavailable(f"{program} is not installed, and there is no micromamba to get {package} from conda-forge.")
    create = ["micromamba", "create", "--quiet", "--yes", "--channel", "conda-forge", package, "--prefix"]
    return _once(package.replace("=", "-"), lambda folder: [*create, folder]) / "bin" / program


def java_21():
    """With a compiler, for the launchers."""
    return from_conda_forge("openjdk=21", "java")


def from_maven(name, *coordinates, transitive=False):
    """Each is group:artifact:version, with :classifier for a jar of that kind. Returns the folder of jars."""
    dependencies = ""
    for each in coordinates:
        group, artifact, version, *classifier = each.split(":")
        kind = "".join(f'<artifact name="{artifact}" type="jar" m:classifier="{one}"/>' for one in classifier)
        follows = str(transitive and not classifier).lower()
        dependencies += (
            f'<dependency org="{group}" name="{artifact}" rev="{version}" conf="default" transitive="{follows}">'
            f"{kind}</dependency>"
        )
    module = (
        '<ivy-module version="2.0" xmlns:m="http://ant.apache.org/ivy/maven">'
        f'<info organisation="tests" module="{name}"/><dependencies>{dependencies}</dependencies></ivy-module>'
    )
    with tempfile.TemporaryDirectory() as work:
        Path(work, "ivy.xml").write_text(module)
        ivy = [find_java(), "-cp", next((spark_home() / "jars").glob("ivy-*.jar")), "org.apache.ivy.Main", "-warn"]
        ivy += ["-settings", settings] if (settings := os.environ.get("DBT_WAP_IVY_SETTINGS")) else []
        ivy += ["-cache", f"{work}/cache", "-ivy", f"{work}/ivy.xml", "-retrieve"]
        return _once(name, lambda folder: [*ivy, f"{folder}/[artifact]-[revision](-[classifier]).[ext]"])


def older_spark(version):
    release = {"3.5": "3.5.10", "4.0": "4.0.1"}[version]
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile", f"pyspark=={release}"]
    return _once(f"spark-{version}", lambda folder: [*install, "--target", folder]) / "pyspark"
