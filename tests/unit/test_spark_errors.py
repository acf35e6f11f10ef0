"""Which wrapper Spark puts round a failed task depends on timing, so a server cannot be made to show each."""

import pytest
from pyspark.errors.exceptions.connect import SparkException

from dbt.wap.core.errors import SparkError
from dbt.wap.spark.sessions.errors import translated

STACK = """org.apache.spark.SparkException
\tat org.apache.spark.util.ThreadUtils$.awaitResult(ThreadUtils.scala:359)
Caused by: org.apache.spark.SparkRuntimeException: m cannot hold 5.75 unchanged
\tat org.apache.spark.scheduler.Task.run(Task.scala:147)"""


@pytest.mark.parametrize("is_shown", [True, False])
@pytest.mark.parametrize("wrapper", ["Exception thrown in awaitResult: ", "Job aborted due to stage failure"])
def test_connect_names_the_cause_behind_a_wrapper(wrapper, is_shown):
    with pytest.raises(SparkError) as raised, translated():
        raise SparkException(wrapper, server_stacktrace=STACK, display_server_stacktrace=is_shown)
    assert str(raised.value) == "m cannot hold 5.75 unchanged"
