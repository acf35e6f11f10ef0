"""Finds out what a catalog that owns the storage lets this login do, by trying."""

import secrets
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

from dbt.wap.catalogs.rest.api import LACKING, TRANSACTIONS, identifier
from dbt.wap.catalogs.rest.hidden_names import hidden_name
from dbt.wap.catalogs.rest.lending import Lending
from dbt.wap.catalogs.shared.http import HttpRefusedError
from dbt.wap.core.errors import ForbiddenError, SparkError, WapError
from dbt.wap.core.names import relation_name, split_name
from dbt.wap.core.parallel import in_parallel
from dbt.wap.iceberg.manifests import missing_file
from dbt.wap.iceberg.metadata import Json
from dbt.wap.lake.lake import Lake
from dbt.wap.lake.spark_workspace import SparkWorkspace

_PROBE = "dbt_debug"


def check_write_rights(lake: Lake, relations: Collection[str]) -> None:
    """A server lends a reader's key to a login that may only read. One existing table of each schema is tried."""
    tables = sorted(name for name in relations if lake.outline.relations.get(name) == "table")

    def try_writing(item: tuple[str, str]) -> None:
        name, location = item
        probe = f"{location.rpartition('/')[0]}/wap-probe-{secrets.token_hex(8)}"
        try:
            lake.storage.write(probe, b"probe")
        except WapError as error:
            raise ForbiddenError(
                f"This login may lack the right to write {name}, so nothing was run. {error}"
            ) from None
        with suppress(WapError):  # Some stores leave that to the server.
            lake.storage.delete(probe)

    found = lake.catalog.main.get({split_name(name)[0]: name for name in tables}.values())
    in_parallel(try_writing, [(name, each.location) for name, each in found.items()])


def probe_new_table(workspace: SparkWorkspace) -> str:
    """Spark makes a table on the workspace's branch, and dbt reads it. Returns its folder."""
    lending, storage = workspace.lake.catalog.lending, workspace.storage
    assert lending
    name = workspace.spellings.relation(workspace.settings.schema, f"{_PROBE}_{secrets.token_hex(4)}")
    try:
        workspace.sessions.shared().run(f"create table {workspace.sql_name(name)} using iceberg as select 1 as id")
        table = workspace.metadata(name)
        if table is None or missing_file(storage, table):
            raise WapError("dbt cannot see the files that Spark has just written. Both have to reach the same storage.")
    except SparkError as error:
        raise WapError(
            f"Spark cannot make a table in {workspace.settings.schema}. The login needs the right to, and the server "
            f"has to vend credentials or sign requests.\nSpark said: {error}"
        ) from None
    finally:
        for each, hidden in lending.own("new").items():
            if hidden.stem == split_name(name)[1]:
                lending.discard(each)
    return str(table.document["location"]).rpartition("/")[0]


@contextmanager
def _table(lending: Lending, schema: str) -> Iterator[tuple[str, Json]]:
    name = hidden_name(relation_name(schema, f"{_PROBE}_{secrets.token_hex(4)}"), "new", lending.notes.mark)
    document = lending.make_placeholder(name)
    try:
        yield name, document
    finally:
        lending.discard(name)


def probe_transactions(lending: Lending, schema: str) -> None:
    """Raises if the server claims them and lacks them. It is sent one whose second half it has to refuse."""
    api = lending.api
    if not api.supports(TRANSACTIONS):
        return
    with _table(lending, schema) as (first, document), _table(lending, schema) as (second, _):
        part = {
            "requirements": [{"type": "assert-table-uuid", "uuid": document["table-uuid"]}],
            "updates": [{"action": "set-properties", "updates": {_PROBE: "true"}}],
        }
        changes = [{"identifier": identifier(each), **part} for each in (first, second)]
        try:
            api.change("POST", api.url("transactions", "commit"), {"table-changes": changes})
            fault = "it took one that it had to refuse"
        except HttpRefusedError as error:
            if isinstance(error, ForbiddenError):
                raise
            is_half_done = _PROBE in api.load("table", first)["metadata"]["properties"]
            fault = str(error) if error.status in LACKING else "it kept half of one that it refused" * is_half_done
    if fault:
        raise WapError(
            f"This server's transactions do not work: {fault.rstrip('.')}. Set `without: [transactions]` under "
            "`catalog` in the profile, to publish table by table."
        )
