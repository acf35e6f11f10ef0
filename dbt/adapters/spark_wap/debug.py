"""What `dbt debug` checks and prints."""

from dbt.adapters.spark_wap import messages
from dbt.wap.site import Site


def check_target(site: Site) -> None:
    messages.info(f"  Publishing: {site.workspace.lake.catalog.guarantee}")
