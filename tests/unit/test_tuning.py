import gc
import subprocess

import pytest

from dbt.adapters.spark_wap.dbt_internals.collector import seldom_collecting
from dbt.wap.spark.runtime.installation import find_java
from dbt.wap.spark.runtime.tuning import jvm_options, page_settings


def collector_of(heap, theirs=""):
    ours = jvm_options({"spark.driver.memory": heap, "spark.driver.extraJavaOptions": theirs})
    command = [find_java(), f"-Xmx{heap}", *ours.split(), *theirs.split(), "-Xlog:gc*", "-version"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "[warning]" not in output
    return output.partition("Using ")[2].split()[0]


@pytest.mark.parametrize("heap", ["200m", "1G", "4g"])
def test_the_young_generation_fits_any_heap(heap, monkeypatch):
    monkeypatch.setattr("os.cpu_count", lambda: 64)
    assert collector_of(heap) == "Parallel"


@pytest.mark.parametrize(("heap", "is_set"), [("4g", True), ("1g", False), ("64g", False), ("much", False)])
def test_pages_are_left_to_spark_if_its_own_are_small_or_ours_would_be_too_many(heap, is_set, monkeypatch):
    monkeypatch.setattr("os.cpu_count", lambda: 4)
    assert bool(page_settings({"spark.driver.memory": heap})) == is_set


def test_a_collector_that_the_user_chose_stands(monkeypatch):
    assert collector_of("1g", "-XX:+UseSerialGC") == "Serial"
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-XX:+UseG1GC")
    assert collector_of("1g") == "G1"


@pytest.mark.parametrize(("host", "during"), [(700, 100_000), (0, 0), (500_000, 500_000)])
def test_the_host_gets_its_python_collector_back(host, during):
    before = gc.get_threshold()
    try:
        gc.set_threshold(host)
        with seldom_collecting():
            assert gc.get_threshold()[0] == during
        assert gc.get_threshold()[0] == host
    finally:
        gc.set_threshold(*before)
