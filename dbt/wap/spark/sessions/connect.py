"""A session on a Spark Connect server."""

import contextlib
import os
import uuid
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import quote

import grpc
from pyspark.errors import PySparkException
from pyspark.errors.exceptions.connect import SparkConnectGrpcException
from pyspark.sql.connect.client import DefaultChannelBuilder
from pyspark.sql.connect.dataframe import DataFrame
from pyspark.sql.connect.session import SparkSession

from dbt.wap.core.errors import SparkError, WapError
from dbt.wap.core.types import Field, fields_from_spark
from dbt.wap.spark import internals
from dbt.wap.spark.runtime.launch import own_jar
from dbt.wap.spark.sessions.errors import translated
from dbt.wap.spark.sessions.frames import arrow_table, run_on
from dbt.wap.spark.sessions.remote import ConnectionLostError, RemoteSession
from dbt.wap.spark.sessions.session import Result

_IDENTITY = "spark.wap.session"
# A load balancer cuts a silent connection, often after 350 s. gRPC's servers drop one that pings within 300 s.
_KEEPALIVE = [("grpc.keepalive_time_ms", 305_000), ("grpc.http2.max_pings_without_data", 0)]
_LOST = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.UNAUTHENTICATED, grpc.StatusCode.DEADLINE_EXCEEDED)


class ConnectSession(RemoteSession):
    def _connect(self, settings: dict[str, str]) -> None:
        server = self._server
        options = {"user_id": server.user, "token": server.token, "use_ssl": "true" if server.use_ssl else None}
        given = {**server.headers, **{key: value for key, value in options.items() if value}}
        listed = "".join(f";{key}={quote(value, safe='')}" for key, value in given.items())
        with _translated():
            url = f"sc://{server.host}:{server.port}/;user_agent=dbt-spark-wap{listed}"
            self._spark = SparkSession(DefaultChannelBuilder(url, _KEEPALIVE))
        # Either would send a statement again whose first sending may have run.
        self._spark.client.set_retry_policies([])
        self._spark.client.disable_reattachable_execute()
        self._identity = uuid.uuid4().hex
        try:
            for key, value in {_IDENTITY: self._identity, **settings}.items():
                self._set(key, value)
        except WapError:
            self._spark.client.close()
            raise

    def _set(self, key: str, value: str) -> None:
        try:
            with _translated():
                self._spark.conf.set(key, value)
        except ConnectionLostError:
            raise
        except SparkError as error:
            raise WapError(f"{self._server} refuses the setting {key}. Set it on the server instead. {error}") from None

    def _equip(self) -> None:
        if not self._destination.can_bring_jar:
            return
        try:
            self._comment_of("__wap_logs")
        except ConnectionLostError:
            raise
        except SparkError as error:
            if "plugin class" in str(error):  # Any other fault is reported by whatever comes next.
                with _translated():
                    self._spark.addArtifact(str(own_jar(self._launch)))

    def _disconnect(self) -> None:
        with contextlib.suppress(SparkError), _translated():
            self._spark.client.release_session()
        internals.connect_stop(self._spark)

    def _is_alive(self) -> bool:
        try:
            with _translated():
                return bool(self._spark.conf.get(_IDENTITY, None) == self._identity)
        except SparkError:
            return False

    def _send(self, sql: str, *, fetch: bool = True, limit: int | None = None) -> Result:
        with _translated(sql):
            return run_on(self._spark, sql, fetch=fetch, limit=limit)

    def _text_rows(self, sql: str) -> list[tuple[Any, ...]]:
        with _translated(sql):
            return internals.connect_rows(self._spark, sql)

    def _describe(self, query: str) -> tuple[Field, ...]:
        with _translated(query):
            return fields_from_spark(self._spark.sql(query).schema.jsonValue())

    def stage(self, name: str, data: Any) -> None:
        def create() -> None:
            frame = data.to_spark() if hasattr(type(data), "to_spark") else data
            if isinstance(frame, DataFrame):  # It may have been made in another session, which may be on main.
                frame = internals.connect_moved_to(self._spark, frame)
            with _translated():
                own = frame if isinstance(frame, DataFrame) else self._spark.createDataFrame(arrow_table(frame))
                own.createOrReplaceTempView(name)

        self._guarded(create)

    def call(self, work: Callable[[Any], object]) -> None:
        def run() -> None:
            internals.connect_activate(self._spark)
            os.environ[internals.REMOTE_MODE] = "1"
            with _translated():
                work(self._spark)

        self.is_pristine = False
        self._guarded(run, None)

    def cancel(self) -> None:
        super().cancel()
        with contextlib.suppress(SparkError), _translated():
            self._spark.interruptAll()


@contextlib.contextmanager
def _translated(sql: str = "") -> Iterator[None]:
    with translated(sql=sql):
        try:
            yield
        except (grpc.RpcError, PySparkException) as error:
            code = error.getGrpcStatusCode() if isinstance(error, SparkConnectGrpcException) else None
            if code in _LOST or isinstance(error, grpc.RpcError) or "SESSION_C" in str(error):
                details = str(error).partition('details = "')[2].partition('"')[0]
                raise ConnectionLostError(details or str(error).splitlines()[0]) from None
            raise
