"""The copy of a project that an orchestrator makes for one task, and then deletes."""

import re
import tempfile
from pathlib import Path

from dbt.wap.core.errors import WapError
from dbt.wap.core.settings import Settings
from dbt.wap.iceberg.storage import is_within

_BY_TEMPFILE = re.compile(r"tmp\w{8}")  # An orchestrator need not pass its TMPDIR on to dbt.
_BY_AIRFLOW_DBT_PYTHON = re.compile(r"airflow_tmp\w{8}")


def refuse_temporary_lake(settings: Settings) -> None:
    root = settings.root.resolve()
    if not _is_temporary_copy(root):
        return
    state_key = "catalog.uri" if settings.catalog.type == "sql" else "state"
    places = {
        state_key: (settings.state.removeprefix("sqlite:///"), "sqlite:////data/lake/catalog.db"),
        "catalog.warehouse": (settings.catalog.warehouse, "/data/lake/warehouse"),
    }
    if lost := [f"  {key}: {example}" for key, (place, example) in places.items() if is_within(place, str(root))]:
        raise WapError(
            f"The lake would be made in {root}, a temporary copy of the project that is deleted when the task ends. "
            "Relative paths start there, and so does the default `lake/`. Give the profile places that last, such as:\n"
            + "\n".join(lost)
        )


def lasting_folder(project: str) -> str:
    """The folder to name in advice, which is read after the copy has gone."""
    root = Path(project).resolve()
    return str((root / "dbt_project.yml").resolve().parent) if _is_temporary_copy(root) else project


def _is_temporary_copy(root: Path) -> bool:
    """Lying in the temp directory is not enough: people try things out there. Cosmos fills its copy with links."""
    if _BY_AIRFLOW_DBT_PYTHON.fullmatch(root.name):
        return True
    is_temporary = root.is_relative_to(Path(tempfile.gettempdir()).resolve()) or bool(_BY_TEMPFILE.fullmatch(root.name))
    return is_temporary and not (root / "dbt_project.yml").resolve().is_relative_to(root)
