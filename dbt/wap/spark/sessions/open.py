"""Opens a session by the profile's method. Each client is imported only if it is used."""

from dbt.wap.core.errors import needs_extra
from dbt.wap.spark.runtime.launch import Launch
from dbt.wap.spark.sessions.local import LocalSession
from dbt.wap.spark.sessions.session import Destination, Session


def open_session(launch: Launch, destination: Destination) -> Session:
    if launch.server.method == "connect":
        with needs_extra("connect", "`method: connect`"):
            from dbt.wap.spark.sessions.connect import ConnectSession

        return ConnectSession(launch, destination)
    if launch.server.method == "thrift":
        with needs_extra("thrift", "`method: thrift`"):
            from dbt.wap.spark.sessions.thrift import ThriftSession

        return ThriftSession(launch, destination)
    return LocalSession.open(launch, destination)
