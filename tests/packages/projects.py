"""Gets the packages, and lays out a suite's project for one adapter."""

import shutil
import subprocess
import sys
from pathlib import Path

import yaml
from dbt_common.utils.dict import deep_merge

from benchmarks.projects import target_for, write
from tests.packages.suites import JAFFLE_SHOP, PACKAGES
from tests.support.spark import SPARK_SETTINGS

BIN = Path(sys.executable).parent
PEER, OURS = "dbt-spark", "dbt-spark-wap"
# Packages ask for Delta or Parquet, and the peer is dbt-spark on Iceberg.
PEER_MACRO = "{% macro spark__file_format_clause() %}using iceberg{% endmacro %}"


def download(folder):
    """jaffle-shop pins other versions of its packages, so it is fetched apart."""
    pinned = [{"package": name, "version": version} for name, version in PACKAGES.values()]
    for name, packages in (("hub", pinned), ("jaffle", [JAFFLE_SHOP])):
        write(folder / name, {"dbt_project.yml": {"name": name}, "packages.yml": {"packages": packages}})
        subprocess.run([BIN / "dbt", "deps"], cwd=folder / name, check=True)
    return find(folder / "jaffle" / "dbt_packages") | find(folder / "hub" / "dbt_packages")


def find(folder):
    """The dbt projects directly in a folder, by name."""
    return {yaml.safe_load(each.read_text())["name"]: each.parent for each in folder.glob("*/dbt_project.yml")}


def lay_out(suite, adapter, sources, folder):
    shutil.rmtree(folder, ignore_errors=True)
    home = sources[suite.package]
    shutil.copytree(
        home / suite.folder, folder, ignore=shutil.ignore_patterns(".*", "dbt_packages", "package-lock.yml")
    )
    installed = {name: sources[name] for name in suite.needs} | find(folder)
    if suite.folder != ".":
        installed[suite.package] = home
    (folder / "dbt_packages").mkdir()
    for name, path in installed.items():
        (folder / "dbt_packages" / name).symlink_to(path)

    project = yaml.safe_load((folder / "dbt_project.yml").read_text())
    target = {**target_for(adapter, folder), "schema": suite.schema, "threads": 2}
    target["server_side_parameters"] = {**target["server_side_parameters"], **SPARK_SETTINGS}
    files = {
        "packages.yml": {"packages": [{"local": str(path)} for path in installed.values()]},
        "profiles.yml": {project["profile"]: {"target": "trial", "outputs": {"trial": target}}},
    }
    project = deep_merge(project, suite.settings)
    for name, (old, new) in suite.renamed.items():
        (folder / name).write_text((folder / name).read_text().replace(old, new))
    for name in suite.without:
        (folder / name).unlink(missing_ok=True)
    if suite.bucket:
        for file in (folder / "models").rglob("*.yml"):
            file.write_text(file.read_text().replace(suite.bucket, str(folder / "public_data")))
    if adapter == PEER and suite.bucket:  # An Iceberg catalog has no tables of plain files.
        del target["server_side_parameters"]["spark.sql.defaultCatalog"]
    elif adapter == PEER:
        files[f"{project.get('macro-paths', ['macros'])[0]}/on_iceberg.sql"] = PEER_MACRO
        for kind in ("models", "seeds", "snapshots"):
            project[kind] = {"+file_format": "iceberg", **(project.get(kind) or {})}
    write(folder, {**files, "dbt_project.yml": yaml.safe_dump(project, sort_keys=False)})
    if (additions := Path(__file__).with_name("additions") / suite.package).is_dir():
        shutil.copytree(additions, folder, dirs_exist_ok=True)
