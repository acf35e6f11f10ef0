"""Turns what pyspark and the JVM raise into Spark's own message, without a stack."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from py4j.protocol import Py4JError, Py4JJavaError, Py4JNetworkError
from pyspark.errors import PySparkException
from pyspark.errors.exceptions.captured import CapturedException

from dbt.wap.core.errors import SparkError
from dbt.wap.spark.internals import java_cause

_STACK_OR_PLAN = re.compile(r"\n\s+at [\w.$/<>]+\(|\n\nJVM stacktrace:|\n\s*Driver stacktrace:|(?<=;)\n['\w]")
_WRAPPING = re.compile(r"^(?:(?:[\w.]+\.\w*(?:Exception|Error)|Error running query): |\[[A-Z_.0-9]+\] (?=org\.))+")
_WRAPPERS = ("Job aborted", "Writing job", "Exception thrown in awaitResult", "Multiple failures")
_JARS = "A Spark server needs the adapter's jars on its class path. Get them: dbt-wap spark jars FOLDER"
_GONE = "A file of that table is gone. If the table is staged, this says what to build again: dbt-wap status"
_HINTS = {
    "dbt.wap.WapCatalog": _JARS,
    "No suitable driver": _JARS,
    "Failed to open input stream for file": _GONE,
    "Location does not exist": _GONE,
    "unknown is not supported until v3": "A bare `null` has no type. Write `cast(null as string)` or the like.",
    "DATATYPE_MISSING_SIZE": "Write `string` in place of `varchar` or `char`. Iceberg's text has no length.",
    "UNSUPPORTED_MERGE_CONDITION.SUBQUERY": (
        "In `incremental_predicates`, compare with a constant or a var: DBT_INTERNAL_DEST.day >= current_date() - 7"
    ),
    "INVALID_PARAMETER_VALUE.PATTERN": "A pattern is a Java regular expression. Close or escape each ( [ { in it.",
    "NOT_NULL_ASSERT_VIOLATION": "That column is `not null` in the table or in the model's contract.",
}
_ADVICE_FOR_SCALA = re.compile(r"\s*If the schema is inferred from a Scala.*", re.DOTALL)
_POSITION = re.compile(r"line (\d+) pos (\d+)")


@contextmanager
def translated(prefix: str = "", sql: str = "") -> Iterator[None]:
    try:
        yield
    except (Py4JError, PySparkException, ConnectionError) as error:
        raise SparkError(prefix + _tidy(_describe(error), sql)) from None


def _describe(error: Exception) -> str:
    if isinstance(error, Py4JJavaError):
        return _java_message(error.java_exception)
    if isinstance(error, CapturedException) and (cause := java_cause(error)) is not None:
        return str(error) if type(error).__name__ == "PythonException" else _java_message(cause)
    if isinstance(error, (Py4JNetworkError, ConnectionError)) or type(error) is Py4JError:
        return "Lost the connection to Spark's JVM, which may have run out of memory. See logs/spark.log."
    # Connect sends the causes apart, and shows them only for some errors.
    text, stack = str(error), getattr(error, "getStackTrace", str)() or ""
    trace = text if stack in text else f"{text}\n\nJVM stacktrace:\n{stack}"
    is_wrapped = any(each in text.partition("\n")[0] for each in _WRAPPERS) and "PythonException" not in text
    return _cause_in(trace) if is_wrapped and "\nCaused by: " in trace else text


def _without_stack(text: str) -> str:
    return _STACK_OR_PLAN.split(text, maxsplit=1)[0]


def _tidy(text: str, sql: str) -> str:
    text = _ADVICE_FOR_SCALA.sub("", _without_stack(text)).strip()
    return _with_excerpt("\n".join([text, *(hint for sign, hint in _HINTS.items() if sign in text)]), sql)


def trace_message(trace: str, sql: str) -> str:
    """For a server that sends a printed Java stack trace."""
    return _tidy(_cause_in(trace), sql)


def _cause_in(trace: str) -> str:
    return _most_telling([_WRAPPING.sub("", _without_stack(each)) for each in trace.split("\nCaused by: ")])


def _java_message(throwable: Any) -> str:
    chain: list[str] = []
    while throwable is not None and len(chain) < 10:
        chain.append(throwable.getMessage() or throwable.getClass().getSimpleName())
        throwable = throwable.getCause()
    return _most_telling(chain)


def _most_telling(chain: list[str]) -> str:
    """The first message that says something. Failed jobs and writes wrap their cause in ones that do not."""
    telling = [message for message in chain if not message.startswith((*_WRAPPERS, "java."))] or chain[-1:]
    first, root = telling[0], telling[-1]
    if root in first:
        return first
    return f"{_without_stack(first).strip()}\nCause: {root}"


def _with_excerpt(message: str, sql: str) -> str:
    """Adds the line that the position points at, since dbt's comment and DDL shift the model's lines."""
    position = _POSITION.search(message)
    lines = sql.split("\n")
    if position is None or "== SQL" in message or int(position[1]) > len(lines):
        return message
    line, column = lines[int(position[1]) - 1], int(position[2])
    return f"{message}\n{line}\n{' ' * column}^" if column < len(line) else message
