"""What only a process of its own can show: exit statuses, signals, and the JVM's end."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from tests.process.commands import finish, run_and_test_in_parallel
from tests.support.models import TABLE, checks, create_outside, table
from tests.support.project import BIN
from tests.support.spark import SPARK_JOB_ENVIRONMENT

# Runs until it is cancelled.
ENDLESS = table(
    "select max(hash(id)) as id from range(1000000000000000) where (select count(*) from {{ ref('quick') }}) > 0"
)


def jvms_of(process):
    listed = subprocess.run(["ps", "-A", "-o", "pid=,ppid=,comm="], capture_output=True, text=True, check=True)
    rows = (line.split(None, 2) for line in listed.stdout.splitlines())
    return [int(pid) for pid, parent, name in rows if int(parent) == process.pid and name.endswith("java")]


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")


def start_endless_build(shop):
    shop.write(
        {
            "models/quick.sql": TABLE,
            "models/endless.sql": ENDLESS,
            "models/schema.yml": checks("quick", tests=["not_null"]),
        }
    )
    process = shop.start("build", "--debug")
    for line in process.stdout:
        if "range(1000000000000000)" in line:
            time.sleep(3)  # From dbt's logging of the statement to Spark's running it.
            (jvm,) = jvms_of(process)
            return process, jvm
    raise AssertionError("the build ended before its endless model")


def test_ctrl_c_cancels_the_job_leaves_no_jvm_and_a_retry_finishes_only_what_is_whole(shop):
    process, jvm = start_endless_build(shop)

    process.send_signal(signal.SIGINT)

    output, _ = process.communicate(timeout=120)
    assert process.returncode != 0 and "Main is unchanged" in output and "py4j" not in output
    assert not is_running(jvm)
    assert shop.pointers() == {}
    status, output = finish(shop.start("retry"))
    assert status == 1 and "Not published" in output
    assert shop.pointers() == {}


def test_a_killed_command_takes_its_jvm_along_and_its_branch_is_not_published(shop):
    process, jvm = start_endless_build(shop)
    assert shop.wap("status", "--json")["state"] == "running"

    process.kill()
    process.communicate()

    deadline = time.monotonic() + 60
    while is_running(jvm) and time.monotonic() < deadline:
        time.sleep(0.2)
    assert not is_running(jvm)
    assert "dbt build: was interrupted" in shop.wap("publish", shop.last_branch(), code=1)
    assert shop.pointers() == {}


@pytest.mark.parametrize(
    ("environment", "message"),
    [
        ({"JAVA_HOME": "nowhere"}, "Install Java 17 or 21"),
        ({"DBT_WAP_JARS": "nowhere"}, "lacks iceberg-spark-runtime"),
        ({"DBT_WAP_BRANCH": "a b"}, "not a valid branch name"),
    ],
)
def test_a_bad_setup_is_one_clear_error(shop, environment, message):
    shop.write({"models/orders.sql": TABLE})
    status, output = finish(shop.start("build", env=environment))
    assert status == 2 and message in output
    assert not (shop.root / "lake").exists() or shop.wap("branches", "--json") == []


def test_java_is_missed_only_when_there_is_something_to_build(shop):
    shop.write({"models/orders.sql": TABLE})
    shop.dbt("build")
    no_java = {"JAVA_HOME": os.devnull}
    status, output = finish(shop.start("build", env=no_java))
    assert status == 0 and "Nothing to do" in output
    status, output = finish(shop.start("build", "--vars", "ids: [2]", env=no_java))
    assert status == 2 and "Install Java 17 or 21" in output


def test_a_spark_that_cannot_start_says_why(shop):
    shop.write({"models/orders.sql": TABLE})
    shop.profile(spark={"spark.driver.memory": "lots"})
    status, output = finish(shop.start("build"))
    assert status == 2 and "Spark did not start" in output and "lots" in output


def test_commands_that_need_only_metadata_run_without_java(shop):
    shop.write({"models/orders.sql": TABLE})
    no_java = {"JAVA_HOME": os.devnull}
    for command in (["parse"], ["ls"], ["compile"], ["docs", "generate"]):
        assert finish(shop.start(*command, env=no_java))[0] == 0
    assert finish(shop.start("branches", program="dbt-wap", env=no_java))[0] == 0


def test_a_spark_that_dies_in_mid_run_publishes_nothing(shop):
    process, jvm = start_endless_build(shop)
    os.kill(jvm, signal.SIGKILL)
    output, _ = process.communicate(timeout=120)
    assert process.returncode == 1 and "Lost the connection to Spark" in output and "Main is unchanged" in output
    assert shop.pointers() == {}


@pytest.mark.slow
def test_parallel_pairs_of_run_and_test_end_published_each_with_a_spark_of_its_own(shop):
    run_and_test_in_parallel(shop)


JOB = """
from pyspark.sql import SparkSession

spark = SparkSession.builder.config("spark.ui.enabled", "false").getOrCreate()
spark.sql("insert into raw.events values (2)")
spark.sql("drop table raw.old purge")
"""


def test_a_spark_job_joins_a_branch_as_the_manual_says_and_deletes_nothing_of_mains(shop):
    for name in ("raw.events", "raw.old"):
        create_outside(shop, name, 1)
    shop.write({"job.py": JOB})
    main = shop.main_state()
    manual = (Path(__file__).parents[2] / "docs" / "cli.md").read_text()
    steps = manual[manual.index("dbt-wap branch create load") : manual.index("DBT_WAP_BRANCH=load")]
    environment = {**os.environ, "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}", **SPARK_JOB_ENVIRONMENT}

    done = subprocess.run(["bash", "-ec", steps], cwd=shop.root, env=environment, capture_output=True, text=True)

    assert done.returncode == 0, done.stdout + done.stderr[-2000:]
    main.assert_unchanged()
    shop.wap("publish", "load")
    assert (shop.ids("raw.events"), "raw.old" in shop.pointers()) == ([1, 2], False)
