"""The calls of Iceberg's procedures that compact a table."""

from collections.abc import Mapping

from dbt.wap.core.sql import quote_name, quote_string
from dbt.wap.iceberg.metadata import Metadata
from dbt.wap.lake.workspace import Workspace


def _call(workspace: Workspace, procedure: str, name: str, options: Mapping[str, str], more: str = "") -> str:
    listed = ", ".join(quote_string(each) for pair in options.items() for each in pair)
    arguments = f"table => {quote_string(workspace.sql_name(name))}, options => map({listed}){more}"
    return f"call {quote_name(workspace.catalog_name)}.system.{procedure}({arguments})"


def rewrite_data_files(workspace: Workspace, name: str, table: Metadata, options: Mapping[str, str]) -> str:
    return _call(workspace, "rewrite_data_files", name, options, ", strategy => 'sort'" * bool(table.sort_fields))


def rewrite_delete_files(workspace: Workspace, name: str) -> str:
    """That drops those whose data files are gone."""
    return _call(workspace, "rewrite_position_delete_files", name, {"rewrite-all": "true"})
