"""The heap, pages, collector and compilers of a local JVM, chosen for commands that last seconds as well as hours."""

import contextlib
import os
import re
from collections.abc import Mapping
from pathlib import Path

from dbt.wap.spark.runtime.installation import spark_home

# Most of what Spark runs is planning code that runs once or twice. With these the optimising compiler leaves it
# alone, and still takes up a loop over data within milliseconds.
_LATE_OPTIMISING = (
    "-XX:Tier4InvocationThreshold=100000 -XX:Tier4MinInvocationThreshold=20000 "
    "-XX:Tier4CompileThreshold=200000 -XX:Tier4BackEdgeThreshold=400000"
)
_YOUNG_MB_PER_CORE = 128
_FIRST_HEAP_MB = 1024
_ROOMY_MB_PER_CORE = 512  # With less, Spark's own pages are small.
_MB_IN = {"k": 1 / 1024, "m": 1, "g": 1024, "t": 1024**2}
_OPTION_VARIABLES = ("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS", "SPARK_SUBMIT_OPTS")
_COLLECTOR_OPTION = re.compile(r"Use\w+GC|G1|-Xm[nx]|New(Size|Ratio)|OptionsFile|Flags=|(^|\s)@")


def default_heap() -> str:
    """A quarter of the machine's memory, between 1 and 8 GiB. Spark's own 1 GiB fails on real tables."""
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    with contextlib.suppress(OSError, ValueError):
        memory = min(memory, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return f"{min(max(memory // 4 // 2**20, 1024), 8192)}m"


def _heap_mb(settings: Mapping[str, str]) -> int | None:
    heap = re.fullmatch(r"(\d+)([kmgt])b?", settings["spark.driver.memory"].strip().lower())
    return int(int(heap[1]) * _MB_IN[heap[2]]) if heap else None


def page_settings(settings: Mapping[str, str]) -> dict[str, str]:
    """Each sort and aggregate takes a page at once, which Spark makes up to 64 MiB. A task can have 8,192 of them."""
    heap = _heap_mb(settings) or 0
    is_roomy = heap >= _ROOMY_MB_PER_CORE * (os.cpu_count() or 1)
    return {"spark.buffer.pageSize": "4m"} if is_roomy and heap <= 4 * 8192 else {}


def jvm_options(settings: Mapping[str, str]) -> str:
    heap = _heap_mb(settings)
    if heap is None or _may_choose_a_collector(settings):
        return _LATE_OPTIMISING
    # Left to itself the young generation takes a third of the heap, all of which then counts as used memory.
    young = min(_YOUNG_MB_PER_CORE * (os.cpu_count() or 1), heap // 3)
    # With the usual MetaspaceSize, loading Spark's classes sets off several full collections.
    options = f"{_LATE_OPTIMISING} -XX:+UseParallelGC -XX:MaxNewSize={young}m -XX:MetaspaceSize=256m"
    options += f" -Xms{min(heap // 2, _FIRST_HEAP_MB)}m"  # The heap grows only by a full collection.
    return options + " -XX:+UseTransparentHugePages" * _has_huge_pages_on_request()


def _has_huge_pages_on_request() -> bool:
    """A young JVM spends much of its time on touching new memory. Outside Linux it would refuse the option."""
    with contextlib.suppress(OSError):
        return "[madvise]" in Path("/sys/kernel/mm/transparent_hugepage/enabled").read_text()
    return False


def _may_choose_a_collector(settings: Mapping[str, str]) -> bool:
    """The JVM refuses to start with two."""
    given = [value for key, value in settings.items() if key.startswith("spark.driver.") and "JavaOptions" in key]
    given += [os.environ.get(name, "") for name in _OPTION_VARIABLES]
    has_own_files = "SPARK_CONF_DIR" in os.environ or (spark_home() / "conf").is_dir()
    return has_own_files or any(map(_COLLECTOR_OPTION.search, given))
