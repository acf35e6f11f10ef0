"""Sets up sources for the tests of reuse, and reads what was decided."""

import pyarrow

TABLE = "{{ config(materialized='table') }} "
SOURCES = {"name": "raw", "tables": [{"name": "s"}, {"name": "other"}]}
S = "{{ source('raw', 's') }}"


def ids(*values):
    return pyarrow.table({"id": pyarrow.array(values, pyarrow.int64())})


def load(shop, name, *values):
    """As another program would."""
    catalog = shop.catalog()
    catalog.create_namespace_if_not_exists(name.partition(".")[0])
    catalog.create_table_if_not_exists(name, ids().schema).append(ids(*values))


def schema(**tests):
    """Each model with the tests of its `id`."""
    models = [{"name": name, "columns": [{"name": "id", "data_tests": each}]} for name, each in tests.items()]
    return {"models/schema.yml": {"sources": [SOURCES], "models": models}}


def decided(run):
    """By node: `reused`, `promoted`, or the code of the reason for which it was built."""
    found = {name: each["adapter_response"].get("reuse") for name, each in run.results.items()}
    return {name: word_for(each) for name, each in found.items() if each}


def word_for(decision):
    return decision["reason"] if decision["method"] == "built" else decision["method"]


def built(run):
    return {name: each for name, each in decided(run).items() if each not in ("reused", "promoted")}


def planned(shop, *flags):
    return {each["name"]: word_for(each) for each in shop.wap("plan", "--json", *flags)}
