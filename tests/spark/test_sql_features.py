"""Names, packages, files, history, Python models, and the rest of dbt that its shared tests do not reach."""

import json
from datetime import datetime, timedelta, timezone

from tests.support.models import APPENDED, ROWS, TABLE, append_outside, checks, create_outside, model, table


def test_names_ignore_case_in_refs_in_plain_sql_and_for_tables_stored_with_capitals(shop):
    create_outside(shop, "Raw.Events", 1)
    shop.write(
        {
            "models/sources.yml": {"sources": [{"name": "raw", "tables": [{"name": "EVENTS"}]}]},
            "models/MyModel.sql": model(
                "select * from {{ source('raw', 'EVENTS') }}", materialized="incremental", schema="Mart"
            ),
            "models/plain.sql": table(
                "-- {{ ref('MyModel') }}\nselect * from A_MART.mymodel union all select * from lake.raw.events"
            ),
        }
    )
    shop.dbt("build")
    shop.dbt("build")
    assert (shop.ids("a_mart.mymodel"), shop.ids("a.plain")) == ([1, 1], [1, 1, 1])


def test_a_source_in_another_catalog_is_read_listed_and_documented(shop):
    other = {"": "org.apache.iceberg.spark.SparkCatalog", ".type": "hadoop", ".warehouse": f"file://{shop.root}/other"}
    shop.profile(spark={f"spark.sql.catalog.other{key}": value for key, value in other.items()})
    shop.configure(**{"on-run-start": "create table if not exists other.raw.events using iceberg as select 7 as id"})
    lookup = """
        {% set found = adapter.get_relation('other', 'raw', 'events') %}
        select id, '{{ adapter.get_columns_in_relation(found)[0].name if execute }}' as first,
          {{ adapter.get_relation('other', 'nope', 'events') is none }} as absent
        from {{ source('raw', 'events') }}
    """
    sources = {"sources": [{"name": "raw", "database": "other", "tables": [{"name": "events"}]}]}
    shop.write({"models/m.sql": table(lookup), "models/sources.yml": sources})
    shop.dbt("build")
    assert shop.rows("a.m") == [(7, "id", True)]
    shop.dbt("docs", "generate")
    assert (
        json.loads((shop.root / "target/catalog.json").read_text())["sources"]["source.shop.raw.events"]["columns"][
            "id"
        ]["type"]
        == "int"
    )


def test_a_package_finds_its_spark_macros_and_lists_relations_by_pattern(shop):
    macros = """
        {% macro flavour() %}{{ return(adapter.dispatch('flavour', 'tools')()) }}{% endmacro %}
        {% macro default__flavour() %}'default'{% endmacro %}
        {% macro spark__flavour() %}'spark'{% endmacro %}
        {% macro by_pattern(pattern) %}
          {% set query %}
            select table_schema, table_name from {{ target.database }}.information_schema.tables
            where table_schema ilike 'RAW' and table_name ilike '{{ pattern }}' and table_type = 'BASE TABLE' order by 2
          {% endset %}
          {% for row in run_query(query) if execute %}
            {% set relation = adapter.get_relation(none, row[0], row[1]) %}
            union all select {{ adapter.get_columns_in_relation(relation)[0].quoted }}, '{{ relation.name }}'
            from {{ relation }}
          {% endfor %}
        {% endmacro %}
    """
    for number, name in enumerate(("day_1", "day_2", "other"), 1):
        create_outside(shop, f"raw.{name}", number)
    shop.write({"dbt_packages/tools/dbt_project.yml": {"name": "tools"}, "dbt_packages/tools/macros/m.sql": macros})
    shop.write(
        {
            "models/m.sql": table(
                "select 0 as id, {{ tools.flavour() }} as name {{ tools.by_pattern('day%') if execute }}"
            )
        }
    )
    shop.dbt("build")
    assert shop.rows("a.m") == [(0, "spark"), (1, "day_1"), (2, "day_2")]


def test_defer_reads_a_manifest_whose_databases_are_null_as_dbt_sparks_are(shop):
    shop.write({"models/base.sql": TABLE, "models/top.sql": table("select * from {{ ref('base') }}")})
    shop.dbt("build", ids=[4])
    manifest = json.loads(shop.manifest())
    manifest["metadata"]["adapter_type"] = "spark"
    for node in manifest["nodes"].values():
        node.update(database=None, relation_name=f"a.{node['alias']}")
    shop.write({"state/manifest.json": json.dumps(manifest)})

    shop.dbt("build", "-t", "dev", "-s", "top", "--defer", "--state", str(shop.root / "state"))

    assert shop.ids("dev.top") == [4]


def test_a_clone_shares_no_file_with_its_origin(shop):
    shop.write({"models/m.sql": table(ROWS, partition_by="id")})
    shop.dbt("build", ids=[1, 2])
    shop.write({"state/manifest.json": shop.manifest()})
    shop.dbt("clone", "-t", "dev", "--state", str(shop.root / "state"))

    for path in shop.files():
        if "/warehouse/a/" in str(path):
            path.unlink()
    assert shop.ids("dev.m") == [1, 2] and len(shop.table("dev.m").spec().fields) == 1


def test_docs_have_full_types_comments_row_counts_and_sizes(shop):
    described = [{"name": "id", "description": "It's the key"}, {"name": "s.x", "description": "Inner"}]
    shop.write(
        {
            "models/m.sql": table(
                "select id, named_struct('x', 1.5, 'y z', array(1L)) as s from range(3)",
                persist_docs={"relation": True, "columns": True},
            )
        }
    )
    shop.write({"models/schema.yml": {"models": [{"name": "m", "description": "A \\ model", "columns": described}]}})
    shop.dbt("build")
    shop.dbt("docs", "generate")

    node = json.loads((shop.root / "target/catalog.json").read_text())["nodes"]["model.shop.m"]
    assert node["metadata"]["comment"] == "A \\ model"
    assert [(each["type"], each["comment"]) for each in node["columns"].values()] == [
        ("bigint", "It's the key"),
        ("struct<x:decimal(2,1),`y z`:array<bigint>>", None),
    ]
    size = sum(path.stat().st_size for path in shop.files() if path.suffix == ".parquet")
    assert (node["stats"]["rows"]["value"], node["stats"]["bytes"]["value"]) == (3, size)
    assert shop.table("a.m").schema().find_field("s.x").doc == "Inner"


def test_freshness_comes_from_mains_snapshots_or_from_a_column(shop):
    create_outside(shop, "raw.events", 1)
    limit = {"freshness": {"error_after": {"count": 1, "period": "hour"}}}
    tables = [
        {"name": "events", "config": limit},
        {"name": "old", "identifier": "events", "config": {**limit, "loaded_at_field": "timestamp '2020-01-01'"}},
    ]
    shop.write({"models/sources.yml": {"sources": [{"name": "raw", "tables": tables}]}})
    shop.wap("branch", "create", "b")
    append_outside(shop, "raw.events", 2)

    shop.dbt("source", "freshness", ok=False, branch="b")

    results = {
        each["unique_id"].split(".")[-1]: each
        for each in json.loads((shop.root / "target/sources.json").read_text())["results"]
    }
    assert (results["events"]["status"], results["old"]["status"]) == ("pass", "error")
    written = datetime.fromtimestamp(shop.table("raw.events").current_snapshot().timestamp_ms / 1000, timezone.utc)
    assert abs(datetime.fromisoformat(results["events"]["max_loaded_at"].replace("Z", "+00:00")) - written) < timedelta(
        milliseconds=2
    )


def test_grants_give_one_warning(shop):
    shop.configure(models={"+grants": {"select": ["analyst"]}})
    shop.write({"models/one.sql": TABLE, "models/two.sql": TABLE})
    assert shop.dbt("build").output.count("`grants` are not applied") == 1


def test_python_models_return_spark_pandas_or_arrow_frames_and_merge(shop):
    def python(body, **config):
        return f"import pandas, pyarrow\ndef model(dbt, spark):\n    dbt.config({config['config']})\n    {body}\n"

    merged = "materialized='incremental', unique_key='id'"
    doubled = (
        "from pyspark.sql.functions import udf\n"
        "    return dbt.ref('arrow').select(udf(lambda x: x * 2, 'long')('id').alias('id'))"
    )
    shop.write(
        {
            "models/arrow.py": python("return pyarrow.table({'id': [1, 2]})", config="materialized='table'"),
            "models/spark.py": python(doubled, config="materialized='table'"),
            "models/frame.py": python(
                "return pandas.DataFrame({'id': [2, 3] if dbt.is_incremental else [1, 2], "
                "'again': dbt.is_incremental})",
                config=merged,
            ),
        }
    )
    shop.dbt("build")
    shop.dbt("build", "-s", "frame")
    assert (shop.ids("a.spark"), shop.rows("a.frame")) == ([2, 4], [(1, False), (2, True), (3, True)])


def test_a_faulty_python_model_names_its_line(shop):
    shop.write({"models/raises.py": "def model(dbt, spark):\n    size = {}['nope']\n    return spark.range(size)\n"})
    shop.write({"models/returns.py": "def model(dbt, spark):\n    return [1]\n"})
    run = shop.dbt("build", ok=False)
    assert "KeyError: 'nope'" in run and "size = {}['nope']" in run
    assert "must return a Spark, pandas or Arrow frame, not list" in run


def test_models_read_history_metadata_tables_and_mains_version(shop):
    shop.write({"models/orders.sql": APPENDED, "models/recent.sql": "select id * 10 as id from {{ ref('orders') }}"})
    shop.write(
        {"models/guarded.sql": table("select {{ published(ref('orders'), required=false) is none }} as is_first")}
    )
    shop.dbt("build", ids=[1])
    assert shop.rows("a.guarded") == [(True,)]
    first = shop.table("a.orders").history()[0]
    moment = datetime.fromtimestamp((first.timestamp_ms + 1) / 1000, timezone.utc)
    shop.dbt("build", ids=[2])
    shop.write(
        {
            "models/by_snapshot.sql": table(f"select * from {{{{ as_of(ref('orders'), {first.snapshot_id}) }}}}"),
            "models/by_time.sql": table(f"select o.id from {{{{ as_of(ref('orders'), '{moment}') }}}} as o"),
            "models/on_main.sql": table(
                "select * from {{ published(ref('orders')) }} union all select * from {{ published(ref('recent')) }}"
            ),
            "models/counts.sql": table(
                "select "
                + ", ".join(
                    f"(select count(*) from {{{{ ref('orders') }}}}.{each}) as {each}"
                    for each in ("history", "snapshots", "files")
                )
            ),
        }
    )

    shop.dbt("build", ids=[3])

    assert shop.ids("a.by_snapshot") == shop.ids("a.by_time") == [1]
    assert shop.ids("a.on_main") == [1, 2, 10, 20]
    assert shop.rows("a.counts") == [(3, 3, 3)]


def test_a_snapshot_merges_on_its_second_run_and_a_rejected_one_leaves_no_history(shop):
    config = {"unique_key": "id", "strategy": "check", "check_cols": "all", "hard_deletes": "invalidate"}
    shop.write({"snapshots/s.yml": {"snapshots": [{"name": "history", "relation": "ref('orders')", "config": config}]}})
    shop.write({"models/orders.sql": TABLE, "models/schema.yml": checks("orders")})
    shop.dbt("build", ids=[1, 2])
    shop.dbt("run", ids=[None])
    shop.dbt("snapshot")
    shop.dbt("test", ok=False)

    shop.dbt("run", ids=[2, 3])
    shop.dbt("snapshot")
    shop.dbt("test")

    assert [(key, ended is None) for key, ended in shop.rows("a.history", "id", "dbt_valid_to")] == [
        (1, False),
        (2, True),
        (3, True),
    ]


def test_published_is_refused_in_a_view_and_works_in_an_inline_query(shop):
    shop.write({"models/orders.sql": TABLE})
    shop.dbt("build", ids=[4242])
    query = "select 'id ' || id as name from {{ published(ref('orders')) }}"
    assert "id 4242" in shop.dbt("show", "--inline", query)
    shop.write({"models/recent.sql": query})
    assert "published() cannot be stored in a view" in shop.dbt("build", "--select", "recent", ok=False)
