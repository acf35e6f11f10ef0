"""How the engine tells the user something on the way. dbt and the command line each have their own log."""

from collections.abc import Callable

Notify = Callable[[str], None]
