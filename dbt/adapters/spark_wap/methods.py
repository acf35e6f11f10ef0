"""The profile keys that say how to reach Spark."""

from typing import Any

from dbt.wap.errors import WapError
from dbt.wap.spark.server import Server


def server_of(credentials: Any) -> Server:
    if credentials.method != "session":
        raise WapError(f"`method` cannot be `{credentials.method}`. This release knows: session.")
    return Server()
