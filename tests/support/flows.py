"""A source of sales that another program loads, and a user who follows the advice."""

import shlex

import pyarrow

APPEND = {"materialized": "incremental", "incremental_strategy": "append"}
NEW = " {% if is_incremental() %} where batch > (select coalesce(max(batch), 0) from {{ this }}) {% endif %}"
SALES = "select * from {{ source('raw', 'sales') }}"


def load(shop, name, rows):
    """Another program replaces a table's rows on main."""
    schema = pyarrow.schema([(each, pyarrow.int64()) for each in ("id", "price", "batch")])
    data = pyarrow.Table.from_pylist([dict(zip(schema.names, row, strict=True)) for row in rows], schema)
    catalog = shop.catalog()
    catalog.create_namespace_if_not_exists("raw")
    if catalog.table_exists(name):
        catalog.load_table(name).overwrite(data)
    else:
        catalog.create_table(name, schema).append(data)


def priced(name, *tests):
    return {"name": name, "columns": [{"name": "price", "data_tests": list(tests or ["not_null"])}]}


def properties(*models, sources=({"name": "sales"},)):
    return {"models/schema.yml": {"sources": [{"name": "raw", "tables": list(sources)}], "models": list(models)}}


def follow(shop, step, **keywords):
    """Types what `dbt-wap status` advises."""
    (advice,) = (each["command"] for each in shop.wap("status", "--json")["next"] if each["step"] == step)
    for line in advice.partition("   (")[0].split(" && "):
        settings, _, arguments = line.partition("dbt ")
        run = shop.dbt(*shlex.split(arguments), env=dict(each.split("=") for each in settings.split()), **keywords)
    return run
