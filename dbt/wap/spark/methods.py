"""Opens a session by the profile's method. Each client is imported only if it is used."""

from dbt.wap.errors import needs_extra
from dbt.wap.spark.launch import Launch
from dbt.wap.spark.local import LocalSession
from dbt.wap.spark.session import Destination, Session


def open_session(launch: Launch, destination: Destination) -> Session:
    if launch.server.method == "connect":
        with needs_extra("connect", "`method: connect`"):
            from dbt.wap.spark.connect import ConnectSession

        return ConnectSession(launch, destination)
    if launch.server.method == "thrift":
        with needs_extra("thrift", "`method: thrift`"):
            from dbt.wap.spark.thrift import ThriftSession

        return ThriftSession(launch, destination)
    return LocalSession.open(launch, destination)
