"""Where Spark runs, and how to log in there."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Server:
    method: str = "session"
    host: str = ""
    port: int = 0
    user: str | None = None
    password: str | None = field(default=None, repr=False)
    token: str | None = field(default=None, repr=False)
    auth: str = "NONE"
    kerberos_service_name: str | None = None
    use_ssl: bool = False
    connect_retries: int = 0
    connect_timeout: int = 10  # Seconds between tries, as in dbt-spark.
    query_timeout: int | None = None

    @property
    def is_remote(self) -> bool:
        return self.method != "session"

    def __str__(self) -> str:
        return (
            f"Spark's {self.method.title()} server at {self.host}:{self.port}"
            if self.is_remote
            else "Spark in this process"
        )
