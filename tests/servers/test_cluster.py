import sys

import pytest

from tests.servers.support import sparks
from tests.servers.support.process import LOOPBACK
from tests.support.spark import QUICK_JVM
from tests.support.tutorial import copy_sample


@pytest.mark.slow
def test_the_sample_builds_on_a_standalone_cluster_whose_executors_get_the_jars(shop, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    copy_sample(shop)
    with sparks.standalone(folder) as master:
        cluster = {
            "spark.master": master,
            "spark.driver.host": LOOPBACK,
            "spark.executor.memory": "800m",
            "spark.executor.extraJavaOptions": " ".join(QUICK_JVM),
            "spark.scheduler.minRegisteredResourcesRatio": "1",
            "spark.cores.max": "2",
        }
        shop.profile(spark=cluster, threads=2)
        process = shop.start("build", env={"SPARK_LOCAL_IP": LOOPBACK, "PYSPARK_PYTHON": sys.executable})
        output, _ = process.communicate(timeout=600)

    assert process.returncode == 0, output
    assert len(shop.rows("a.sales")) == 500
    assert ["Finished task" in log for log in sparks.executor_logs(folder)] == [True, True]
