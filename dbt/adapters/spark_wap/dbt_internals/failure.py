"""Fails a dbt command that dbt itself has found successful."""

import inspect
from typing import IO, Any

import click


class NotPublished(click.ClickException):
    """Raised from dbt's last event, this makes the exit status 1. The reason has been logged already."""

    def show(self, file: IO[Any] | None = None) -> None:
        pass


def failed_publish(row_id: str, text: str) -> click.ClickException:
    """To be raised from dbt's last event. `dbtRunner` then returns the nodes' results, and an error row after them."""
    from dbt.artifacts.schemas.results import RunStatus
    from dbt.artifacts.schemas.run import RunExecutionResult, RunResult, RunResultsArtifact, process_run_result
    from dbt.cli.exceptions import ResultExit

    result, row = _result_of_command(), RunResult.from_node(_operation(row_id), RunStatus.Error, text)
    row.failures = 1
    if isinstance(result, RunExecutionResult):
        result.results = [*result.results, row]
    elif isinstance(result, RunResultsArtifact):  # Of `run-operation`.
        result.results = [*result.results, process_run_result(row)]
    else:
        return NotPublished(text)
    return ResultExit(result)  # type: ignore[arg-type]


def could_not_run(cause: Exception) -> click.ClickException:
    """To be raised from dbt's last event, for the exit status 2."""
    from dbt.cli.exceptions import ExceptionExit

    return ExceptionExit(cause)


def _result_of_command() -> object:
    """No event carries it. The function that fires the last one is about to return it."""
    frame = inspect.currentframe()
    while frame is not None:
        if frame.f_globals.get("__name__") == "dbt.cli.requires" and "result" in frame.f_locals:
            return frame.f_locals["result"]
        frame = frame.f_back
    return None


def _operation(row_id: str) -> Any:
    from dbt.artifacts.resources.base import FileHash
    from dbt.artifacts.resources.types import NodeType
    from dbt.contracts.graph.nodes import HookNode

    _, package, name = row_id.split(".")
    return HookNode(
        resource_type=NodeType.Operation,
        unique_id=row_id,
        package_name=package,
        name=name,
        alias=name,
        fqn=[package, name],
        database=None,
        schema="",
        path="",
        original_file_path="",
        checksum=FileHash.empty(),
    )
