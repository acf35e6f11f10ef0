"""One small case for each way in which a real package has failed here. `make packages` runs the real ones."""

import pytest

from tests.support.models import ROWS, TABLE, checks, table


def install(shop, name, files, **project):
    shop.write({f"dbt_packages/{name}/{path}": content for path, content in files.items()})
    shop.write({f"dbt_packages/{name}/dbt_project.yml": {"name": name, **project}})


def test_a_package_takes_its_spark_path_in_macros_models_and_yaml(shop):
    on_spark = "{{ target.type == 'spark' }}"
    quoted = (
        "{% macro q(name) %}{{ ('`%s`' if target.type in ('spark', 'bigquery') else '\"%s\"') % name }}{% endmacro %}"
    )
    source = {"name": "raw", "schema": "a", "database": "{% if target.type != 'spark' %}other{% endif %}"}
    unwanted = {"not_null": {"config": {"enabled": "{{ target.type != 'spark' }}"}}}
    files = {
        "macros/q.sql": quoted,
        "models/days.sql": table("select date '2024-01-02' as start, int(null) as id", file_format="delta"),
        "models/periods.sql": table(
            "-- {{ ref('days') }}\nselect cast({{ pay.q('start') }} as date) as day from {{ source('raw', 'days') }}",
            file_format="parquet",
        ),
        "models/orc.sql": table(
            "select '{{ target.type }}' as a, {{ adapter.type() == 'spark' }} as b", file_format="orc"
        ),
        "models/s.yml": {"sources": [{**source, "tables": [{"name": "days"}]}], **checks("days", tests=[unwanted])},
    }
    install(shop, "pay", files, models={"+enabled": on_spark})
    chosen = "{{ config(materialized='table', file_format='delta' if target.type == 'spark' else 'iceberg') }}"
    shop.write({"models/own.sql": chosen + ROWS})
    shop.dbt("build")
    assert [str(day) for (day,) in shop.rows("a.periods")] == ["2024-01-02"]
    assert shop.sql("select file_format from a.periods.files union all select file_format from a.orc.files") == [
        ("ORC",),
        ("PARQUET",),
    ]
    assert shop.sql("select * from a.orc") == [("spark_wap", True)]
    assert shop.ids("a.own") == [1]


def test_relations_render_as_a_package_for_dbt_spark_expects(shop):
    forms = (
        "this.incorporate(path={'schema': none})",
        "this.include(schema=false)",
        "api.Relation.create(database='a', schema='a', identifier='m')",
        "api.Relation.create(database='', schema='a', identifier='m')",
        "api.Relation.create(database='lake', schema='lake', identifier='m')",
        "this.include(schema=false, identifier=false)",
    )
    shop.write({"models/m.sql": " ".join("{{ " + each + " }}" for each in forms)})
    assert shop.dbt("compile").results["m"]["compiled_code"] == "m m a.m a.m lake.lake.m lake"


# As Elementary does: it measures a table into a temporary one while it compiles, but only in a command that tests.
MEASURING_TEST = """
    {% test volume_anomalies(model) %}
      {% if execute and flags.WHICH in ('test', 'build') %}
        {% set name = 'measured' ~ modules.datetime.datetime.now().strftime('__tmp_%Y%m%d%H%M%S%f') %}
        {% set measured = api.Relation.create(this.database, 'a', name, type='table') %}
        {% do run_query('create table ' ~ measured ~ ' as select count(*) as n from ' ~ model) %}
        {% do graph.elementary.measured.append(measured) %}
        select * from {{ measured }} where n > 2 and (select count(*) from a.results) >= 0
      {% else %}
        select 1 where false
      {% endif %}
    {% endtest %}
    {% macro init_elementary_graph() %}{% do graph.setdefault('elementary', {'measured': []}) %}{% endmacro %}
    {% macro upload() %}
      {% for each in results if each.node.resource_type == 'test' %}
        {% set name = 'rows' ~ modules.datetime.datetime.now().strftime('__tmp_%Y%m%d%H%M%S%f') %}
        {% set rows = api.Relation.create(target.database, none, name, type='table') %}
        {% do run_query('create table ' ~ rows ~ " as select '" ~ each.status ~ "' as status") %}
        {% do run_query('insert into a.results select * from ' ~ rows) %}
        {% do adapter.drop_relation(rows) %}
      {% endfor %}
    {% endmacro %}
"""


@pytest.fixture
def observed(shop):
    """The log shares a schema with the project's models, and its temporary tables are never dropped."""
    log = "{{ config(materialized='incremental') }} select '' as status where false"
    hooks = {
        "on-run-start": "{{ elementary.init_elementary_graph() }}",
        "on-run-end": "{{ elementary.upload() }}",
    }
    install(shop, "elementary", {"macros/m.sql": MEASURING_TEST, "models/results.sql": log}, **hooks)
    tested = {"models": [{"name": "m", "data_tests": ["elementary.volume_anomalies"]}]}
    shop.write({"models/m.sql": TABLE, "models/m.yml": tested})
    shop.dbt("run", "-s", "elementary")
    return shop


def relations(shop):
    return {name for name in shop.pointers() if ":" not in name}


def test_elementary_s_results_outlive_a_rejected_run_and_its_temporary_tables_stay_off_main(observed):
    observed.dbt("build", ids=[1, 2, 3], ok=False)
    assert relations(observed) == {"a.results"}
    assert observed.rows("a.results") == [("fail",)]
    observed.dbt("run", "-s", "m", ids=[1])
    observed.dbt("test", ids=[1])
    assert relations(observed) == {"a.results", "a.m"}
    assert observed.rows("a.results") == [("fail",), ("pass",)]
    observed.dbt("build", "--empty")
    assert len(observed.rows("a.results")) == 2


def test_a_test_that_dbt_wap_runs_is_compiled_as_dbt_test_would(observed):
    tested = {"models": [{"name": "v", "data_tests": ["elementary.volume_anomalies"]}]}
    observed.write({"models/v.sql": "select * from {{ ref('m') }}", "models/m.yml": tested})
    observed.dbt("build", "-s", "m+")
    observed.dbt("run", "-s", "m", branch="pr", ids=[1, 2, 3])
    for _ in range(2):
        assert "1 test failed" in observed.wap("publish", "pr", code=1)
    assert observed.ids("a.m") == [1]
    assert relations(observed) == {"a.results", "a.m", "a.v"}
