"""Models whose rows a test chooses with `--vars`."""

import pyarrow

# ids=[1, 2] gives those rows, and a None among them fails the not_null test.
ROWS = "select cast(id as int) as id from (select explode(array({{ var('ids', [1]) | tojson | trim('[]') }})) as id)"
TABLE = "{{ config(materialized='table') }}\n" + ROWS
APPENDED = "{{ config(materialized='incremental', incremental_strategy='append') }}\n" + ROWS


def checks(*models, tests=("unique", "not_null")):
    return {"models": [{"name": name, "columns": [{"name": "id", "data_tests": list(tests)}]} for name in models]}


def table(sql, **config):
    return model(sql, materialized="table", **config)


def model(sql, **config):
    return "{{ config(" + ", ".join(f"{key}={value!r}" for key, value in config.items()) + ") }}\n" + sql


def when_finished(node, action):
    """An `on_event` that acts once, in the middle of a command."""
    done = []

    def on_event(event):
        if event.info.name == "NodeFinished" and event.data.node_info.node_name == node and not done:
            done.append(True)
            action()

    return on_event


def append_outside(project, name, *ids):
    """Another program writes to main."""

    project.table(name).append(pyarrow.table({"id": pyarrow.array(ids, pyarrow.int32())}))


def create_outside(project, name, *ids):

    catalog = project.catalog()
    catalog.create_namespace_if_not_exists(name.split(".")[0])
    catalog.create_table(name, pyarrow.schema([("id", pyarrow.int32())]))
    append_outside(project, name, *ids)
