"""The dbt side of dbt-spark-wap. Its modules are internal: dbt finds `Plugin` here by the profile's `type`."""

from dbt.adapters.base.plugin import AdapterPlugin

from dbt.adapters.spark_wap.dbt_internals.collector import seldom_collecting
from dbt.include.spark_wap import PACKAGE_PATH

with seldom_collecting():
    from dbt.adapters.spark_wap.dbt_internals.type_checks import correct_type_checks
    from dbt.adapters.spark_wap.impl import SparkWapAdapter
    from dbt.adapters.spark_wap.profile.credentials import SparkWapCredentials

correct_type_checks()

Plugin = AdapterPlugin(
    adapter=SparkWapAdapter,  # type: ignore[arg-type]
    credentials=SparkWapCredentials,
    include_path=PACKAGE_PATH,
    dependencies=["spark"],
)
