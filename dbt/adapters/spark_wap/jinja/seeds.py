"""Finds a seed's file, and hands its cells to Spark in one piece."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dbt_common.exceptions import CompilationError

from dbt.adapters.spark_wap.dbt_internals import messages
from dbt.adapters.spark_wap.jinja.seed_differences import differences_from_dbt
from dbt.wap.core.errors import SparkError, WapError
from dbt.wap.spark.sessions.rows import ColumnType, Rows
from dbt.wap.spark.sessions.session import Session
from dbt.wap.write.seeds.reader import Seed, read_seed

if TYPE_CHECKING:
    import agate

_LARGEST_SEED_MB = 200
_PLAIN_TYPES = ("string", "boolean", "int", "bigint", "double", "date", "timestamp")


@dataclass(frozen=True)
class LoadedSeed:
    seed: Seed
    shown_as: str
    table: "agate.Table"  # For `dbt seed --show` and for hooks that read `results`.

    @property
    def contents(self) -> object:
        return [(each.name, each.type, each.values) for each in self.seed.columns]


def load_seed(config: Any, node: Any) -> LoadedSeed:
    import agate

    path = _path(config, node)
    if path.is_file() and path.stat().st_size > _LARGEST_SEED_MB * 1_000_000:
        raise CompilationError(
            f"{node.original_file_path} is larger than {_LARGEST_SEED_MB} MB, and a seed is held in memory. "
            "Move it out of the seeds' folder, and read it in a model with read_files()."
        )
    date_format, decimal_mark = node.config.get("date_format"), node.config.get("decimal_mark")
    try:
        seed = read_seed(
            path,
            shown_as=node.original_file_path,
            delimiter=node.config.delimiter,
            column_types=node.config.column_types,
            date_format=date_format,
            decimal_mark=decimal_mark,
            keep_empty_rows=node.config.get("keep_empty_rows", False),
        )
    except WapError as error:
        raise CompilationError(str(error)) from None
    differences = differences_from_dbt(seed, has_date_format=bool(date_format), has_decimal_mark=bool(decimal_mark))
    for note in (*seed.notes, *differences):
        messages.warning(note)
    names, values = [each.name for each in seed.columns], [each.values for each in seed.columns]
    table = agate.Table(list(zip(*values, strict=True)), names, [agate.Text(cast_nulls=False)] * len(names))
    return LoadedSeed(seed, node.original_file_path, table)


def stage_seed(loaded: LoadedSeed, session: Session, view: str) -> None:
    """The view has the columns `line`, `cell_1`, `cell_2` and so on, the cells as text."""
    seed, values = loaded.seed, [each.values for each in loaded.seed.columns]
    _check_types(seed, loaded.shown_as, session)
    cells: dict[str, ColumnType] = {f"cell_{number}": "string" for number in range(1, len(values) + 1)}
    session.stage_rows(view, Rows({"line": "bigint", **cells}, list(zip(seed.lines, *values, strict=True))))


def _check_types(seed: Seed, shown_as: str, session: Session) -> None:
    """Spark's own complaint would be about SQL that the user never wrote."""
    for column in seed.columns:
        try:
            if column.name not in seed.inferred and column.type not in _PLAIN_TYPES:
                session.columns(f"select try_cast('' as {column.type})")
        except SparkError as error:
            raise CompilationError(
                f"{shown_as}: column `{column.name}` is declared {column.type}, which Spark cannot make from text.\n"
                f"Use a type such as bigint, decimal(18,2) or date, or use string and convert it in a model.\n"
                f"Spark said: {str(error).splitlines()[0]}"
            ) from None


def _path(config: Any, node: Any) -> Path:
    """A manifest may have been parsed in another folder, so the present one is tried first."""
    package = "" if node.package_name == config.project_name else Path(config.packages_install_path, node.package_name)
    path = Path(config.project_root, package, node.original_file_path)
    return path if path.exists() else Path(node.root_path, node.original_file_path)
