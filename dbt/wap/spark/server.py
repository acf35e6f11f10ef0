"""Where Spark runs."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Server:
    method: str = "session"
