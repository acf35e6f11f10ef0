"""Stores small lakes made by the installed version in tests/stored/, for later versions to open.

Run it when the format changes. It leaves the archives that exist alone. Iceberg's paths are absolute, so each lake is
made, and later unpacked, in one fixed folder.
"""

import importlib
import os
import shlex
import shutil
import tarfile
from collections.abc import Callable
from pathlib import Path
from unittest import mock

import pyarrow
from click.testing import CliRunner
from dbt.cli.main import dbtRunner
from filelock import FileLock
from pyiceberg.catalog.sql import SqlCatalog

from dbt.adapters.spark_wap.cli.main import main as dbt_wap
from dbt.wap.state.migrations import FORMAT

ROOT = Path(__file__).resolve().parent.parent
HOME = Path("/tmp/dbt-spark-wap-stored")
NAMED = ("base", "free", "good", "bad", "late")
SCHEMA = """\
sources: [{name: raw, tables: [{name: landing}]}]
models:
""" + "".join(f"  - {{name: {name}, columns: [{{name: id, data_tests: [not_null]}}]}}\n" for name in (*NAMED, "orders"))
APPEND = "materialized='incremental', incremental_strategy='append'"
FILES = {
    "dbt_project.yml": "name: shop\nprofile: shop\nmodels: {+materialized: table}\n",
    "profiles.yml": "shop: {target: prod, outputs: {prod: {type: spark_wap, schema: a}}}\n",
    "models/schema.yml": SCHEMA,
    "models/facts.sql": f"{{{{ config({APPEND}) }}}} select * from {{{{ ref('base') }}}}",
    "models/orders.sql": f"{{{{ config({APPEND}, post_hook='delete from raw.landing') }}}}\n"
    "select coalesce(id, {{ var('missing', 'null') }}) as id from {{ source('raw', 'landing') }}",
    **{f"models/{name}.sql": f"select int({{{{ var('{name}', 1) }}}}) as id" for name in NAMED},
}


def dbt(line: str, *, ok: bool = True, branch: str = "") -> None:
    with mock.patch.dict(os.environ, DBT_WAP_BRANCH=branch):
        assert dbtRunner().invoke(shlex.split(line)).success == ok


def wap(line: str, status: int = 0) -> None:
    done = CliRunner().invoke(dbt_wap, shlex.split(line), catch_exceptions=False)
    assert done.exit_code == status, done.output


def sample() -> None:
    """Two publications, a rejected branch and a waived one."""

    def build(delivery: str, *, ok: bool = True, branch: str = "") -> None:
        shutil.copy(HOME / "data" / delivery, HOME / "seeds" / "raw_sales.csv")
        dbt("build", ok=ok, branch=branch)

    shutil.copytree(ROOT / "sample_project", HOME, dirs_exist_ok=True)
    dbt("build")
    build("day_two.csv", ok=False, branch="rejected")
    build("day_two_corrected.csv")
    build("day_three_half.csv", ok=False, branch="waived")
    wap("waive sales_volume_is_usual --reason 'A half day' --branch waived")
    dbt("retry", branch="waived")


def unfinished() -> None:
    """A branch in each state that an upgrade can find it in."""
    for name, text in FILES.items():
        (HOME / name).parent.mkdir(exist_ok=True)
        (HOME / name).write_text(text)
    (HOME / "lake").mkdir()
    catalog = SqlCatalog("lake", uri=f"sqlite:///{HOME}/lake/catalog.db", warehouse=f"file://{HOME}/lake/warehouse")
    catalog.create_namespace("raw")
    landing = catalog.create_table("raw.landing", pyarrow.schema([("id", pyarrow.int64())]))
    landing.append(pyarrow.table({"id": [1]}))
    dbt("build")
    catalog.load_table("raw.landing").append(pyarrow.table({"id": [2, None]}))

    dbt("build -s base facts --vars '{base: 2}'", branch="tested")
    dbt("run -s free --vars '{free: 2}'")
    dbt("build -s orders", ok=False, branch="rejected")
    dbt("""build -s good bad --vars '{good: 2, bad: "null"}'""", ok=False, branch="half")
    wap("publish half --passing")
    dbt("build -s late --vars '{late: 2}'", branch="journal")
    # It dies once its journal is stored, as it can on a catalog that takes several steps.
    journal = importlib.import_module("dbt.wap.journal" if FORMAT == 1 else "dbt.wap.publish.journal")
    with mock.patch.object(journal, "finish", side_effect=[None, SystemExit(137)]):
        wap("publish journal", 137)


def store(name: str, make: Callable[[], None]) -> None:
    file = ROOT / "tests" / "stored" / f"{name}-{FORMAT}.tar.xz"
    if file.exists():
        return
    with FileLock(f"{HOME}.lock"):
        shutil.rmtree(HOME, ignore_errors=True)
        HOME.mkdir()
        os.chdir(HOME)
        make()
        with tarfile.open(file, "x:xz") as archive:
            for path in sorted(HOME.iterdir()):
                if path.name not in ("logs", "target", "data", ".user.yml"):
                    archive.add(path, path.name, filter=lambda each: None if each.name.endswith(".crc") else each)
        shutil.rmtree(HOME)


os.environ |= {"LOGNAME": "dbt", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false", "DBT_WAP_ARCHIVE": "false"}
store("format", sample)
store("unfinished", unfinished)
