"""The real projects that are compared, and the commands that their makers run on them."""

from dataclasses import dataclass, field

# By the name in each one's dbt_project.yml.
PACKAGES = {
    "dbt_utils": ("dbt-labs/dbt_utils", "1.4.1"),
    "dbt_date": ("godatadriven/dbt_date", "0.21.0"),
    "dbt_expectations": ("metaplane/dbt_expectations", "0.10.9"),
    "audit_helper": ("dbt-labs/audit_helper", "0.12.2"),
    "dbt_project_evaluator": ("dbt-labs/dbt_project_evaluator", "1.3.2"),
    "dbt_external_tables": ("dbt-labs/dbt_external_tables", "0.12.2"),
    "elementary": ("elementary-data/elementary", "0.25.1"),
    "stripe": ("fivetran/stripe", "1.7.0"),
    "mixpanel": ("fivetran/mixpanel", "0.16.1"),
    "fivetran_utils": ("fivetran/fivetran_utils", "0.4.10"),
    "spark_utils": ("dbt-labs/spark_utils", "0.3.1"),
}
JAFFLE_SHOP = {
    "git": "https://github.com/dbt-labs/jaffle-shop.git",
    "revision": "7be2c5838dbdeca8e915d4e46db70e910753d7f6",
}

OFF = {"+enabled": False}
TABLE = {"+materialized": "table"}
STAGE = ("run-operation", "dbt_external_tables.stage_external_sources")
CATALOG = "It names the catalog, which dbt-spark leaves out"
BUILD = (("build", "--full-refresh"),)
SEED = ("seed", "--full-refresh")


@dataclass(frozen=True)
class Suite:
    package: str
    needs: tuple[str, ...] = ()
    commands: tuple[tuple[str, ...], ...] = BUILD
    folder: str = "integration_tests"
    schema: str = "trial"
    bucket: str = ""  # Where its sources are published. The same files are in its `public_data`.
    renamed: dict[str, tuple[str, str]] = field(default_factory=dict)  # In a file, this text becomes that.
    without: tuple[str, ...] = ()
    settings: dict = field(default_factory=dict)  # Added to dbt_project.yml, for both adapters.
    # Patterns of `name.column` or a node's id, each with the reason why two runs or two adapters cannot agree on it.
    unequal: dict[str, str] = field(default_factory=dict)


SUITES = {
    each.package: each
    for each in (
        Suite(
            "dbt_utils",
            settings={"seeds": {"+keep_empty_rows": True}},
            unequal={"recency_*.created_at": "the clock", "*._dbt_source_relation": CATALOG},
        ),
        Suite("dbt_date"),
        Suite("dbt_expectations", ("dbt_date",), unequal={"timeseries_*.row_value*": "random"}),
        Suite("audit_helper", ("dbt_utils",), unequal={"unit_test_model_?.created_at": "the clock"}),
        Suite(
            "dbt_project_evaluator",
            ("dbt_utils",),
            unequal={
                "*.measured_at": "the clock",
                "*.database": CATALOG,
                "*.source_db_location": CATALOG,
                "*._dbt_source_relation": CATALOG,
            },
            # As the package does on Databricks. Spark takes minutes to plan each query on the views.
            settings={
                "models": {
                    "dbt_project_evaluator": {
                        "marts": {"core": {"int_direct_relationships": TABLE, "int_all_dag_relationships": TABLE}}
                    }
                }
            },
        ),
        Suite(
            "dbt_external_tables",
            ("dbt_utils",),
            (("seed",), (*STAGE, "--vars", "ext_full_refresh: true"), STAGE, ("test",)),
            bucket="s3://dbt-external-tables-testing",
        ),
        Suite(
            "stripe",
            ("dbt_utils", "fivetran_utils", "spark_utils"),
            (SEED, ("run", "--full-refresh"), ("test",)),
            schema="stripe_integrations_tests",
            unequal={"*.source_relation": CATALOG},
        ),
        Suite(
            "mixpanel",
            ("dbt_utils", "fivetran_utils", "spark_utils"),
            (SEED, ("run", "--full-refresh"), ("run",), ("test",)),
            schema="mixpanel_integration_tests_3",
            # They have a partition for each day since 2020, and an open file for each would fill the heap.
            settings={
                "vars": {"mixpanel_database": ""},
                "models": {
                    "mixpanel": {"staging": {"stg_mixpanel__user_event_date_spine": OFF}, "mixpanel__daily_events": OFF}
                },
            },
            renamed={"seeds/event.csv": ("_file,", "file,")},  # Iceberg reserves the name.
            without=("models/srcs.yml",),  # Unused sources, which dbt-spark cannot parse.
        ),
        Suite(
            "elementary",
            ("dbt_utils",),
            # The metrics models need seeds that only its pytest suite makes. The test of `orders` is meant to fail.
            (
                ("build", "--exclude", "path:models/metrics"),
                ("build", "--exclude", "path:models/metrics", "orders", "package:elementary"),
            ),
            folder="integration_tests/dbt_project",
            unequal={"model.elementary.*": "a log of its own run", "model.elementary_tests.orders": "never published"},
        ),
        Suite(
            "jaffle_shop",
            ("dbt_utils", "dbt_date", "audit_helper"),
            (("seed", "--full-refresh", "--vars", '{"load_source_data": true}'), ("build",)),
            folder=".",
        ),
    )
}
