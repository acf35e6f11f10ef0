"""Works on branches with pyiceberg and the engine alone, so that no Spark is needed."""

from pathlib import Path

import pyarrow
from pyiceberg.catalog import load_catalog

from dbt.adapters.spark_wap.credentials import SparkWapCredentials
from dbt.wap.gate import Ask
from dbt.wap.lake import Lake
from dbt.wap.origin import Origin
from dbt.wap.project import Project
from dbt.wap.publish import publish
from dbt.wap.site import Site
from dbt.wap.workspace import Workspace


def open_lake(root, **keys):
    return Lake(SparkWapCredentials(schema="a", **keys).settings(root, "shop", "prod", Path("logs"), ""))


def client_on(branch):
    return load_catalog("lake", **branch.pointers.pyiceberg_options())


def rows_of(*values):
    return pyarrow.table({"id": pyarrow.array(values, pyarrow.int32())})


def append(branch, name, value):
    client_on(branch).load_table(name).append(rows_of(value))


def publish_branch(lake, name):
    branch = lake.branch(name)
    return publish(branch, Project(), Ask(), Site(Workspace(lake, branch), print).views, Origin("test"), print)
