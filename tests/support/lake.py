"""Works on branches with pyiceberg and the engine alone, so that no Spark is needed."""

import warnings
from pathlib import Path

import pyarrow
from pyiceberg.catalog import load_catalog
from pyiceberg.catalog.memory import InMemoryCatalog
from pyiceberg.table import StaticTable
from pyiceberg.types import IntegerType

from dbt.adapters.spark_wap.profile.credentials import SparkWapCredentials
from dbt.wap.audit.views import ViewCheck
from dbt.wap.catalogs.rest.hidden_names import hidden_name
from dbt.wap.commands.publish import publish
from dbt.wap.core.author import Origin
from dbt.wap.core.pointers import Change, Changes, Pointer
from dbt.wap.core.project import Project
from dbt.wap.gate.decide import Ask
from dbt.wap.lake.lake import Lake
from dbt.wap.lake.spark_workspace import SparkWorkspace
from dbt.wap.lake.workspace import take

KEYS_OF_SPARK = {}  # With which `written` reaches the files of a catalog that owns the storage.


def open_lake(root, **keys):
    return Lake(SparkWapCredentials(**{"schema": "a", **keys}).settings(root, "shop", "prod", Path("logs"), ""))


def client_on(branch):
    return load_catalog("lake", **branch.pointers.pyiceberg_options())


def rows_of(*values):
    return pyarrow.table({"id": pyarrow.array(values, pyarrow.int32())})


def append(branch, name, value):
    client_on(branch).load_table(name).append(rows_of(value))


def publish_branch(lake, name):
    workspace = SparkWorkspace(lake, lake.branches.get(name), print)
    return publish(workspace, Project(), Ask(), ViewCheck(workspace), Origin("test"), print)


def _placeholder(lending, name):
    """As Spark makes it."""
    api, schema = lending.api, name.partition(".")[0]
    if not api.find(api.schema_url(schema)):
        api.change("POST", api.url("namespaces"), {"namespace": [schema], "properties": {}})
    holder = hidden_name(name, "new", lending.notes.mark) if lending.can_rename else name
    folder = None if lending.can_rename else f"{api.find(api.schema_url(schema))['properties']['location']}/{name}"
    lending.note_placeholder(holder, lending.make_placeholder(holder, folder)["location"])
    location = api.load("table", holder)["metadata-location"]
    lending.notes.save()
    return Pointer("table", location)


def written(lake, name, pointer, change):
    """The version that `change(table)` makes of a table, or of a new one. It is in no catalog yet."""
    settings = lake.settings.catalog
    properties = settings.properties
    if lending := lake.catalog.lending:
        pointer, properties = pointer or _placeholder(lending, name), KEYS_OF_SPARK
    scratch = InMemoryCatalog("scratch", warehouse=settings.warehouse or "file:///unused", **properties)
    scratch.create_namespace(name.partition(".")[0])
    table = scratch.register_table(name, pointer.location) if pointer else scratch.create_table(name, rows_of().schema)
    if "wap.placeholder" in table.properties:
        with table.transaction() as creation:
            creation.remove_properties("wap.placeholder")
            creation.update_schema().delete_column("not_published_yet").add_column("id", IntegerType()).commit()
    change(table)
    scratch.close()
    return Pointer("table", table.metadata_location)


def stage(lake, branch, name, *values, replace=False):
    """Appends on a branch of any catalog."""
    take(lake, branch, [name])
    now = branch.pointers.get([name]).get(name)

    def change(table):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # That there was nothing to replace.
            (table.overwrite if replace else table.append)(rows_of(*values))

    branch.pointers.apply(Changes({name: Change(now, written(lake, name, now, change))}))


def ids_at(lake, pointer):
    if pointer is None:
        return []
    table = StaticTable.from_metadata(pointer.location, dict(lake.settings.catalog.properties))
    return sorted(table.scan().to_arrow()["id"].to_pylist())
