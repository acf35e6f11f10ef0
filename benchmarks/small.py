"""`dbt build` of 3 seeds, 5 models and 20 tests, with seeds that change every round."""

import random
from pathlib import Path

from benchmarks.measure import COMPARISON_HEADER, compare, require_equal, timed
from benchmarks.projects import accepted, arrow_table, checks, create, related, write

STATUSES = ("placed", "shipped", "returned")
KEY: list[object] = ["unique", "not_null"]
TABLE = "{{ config(materialized='table') }}\n"
FILES = {
    "models/stg_customers.sql": "select id as customer_id, name from {{ ref('raw_customers') }}",
    "models/stg_orders.sql": "select id as order_id, customer_id, day, status from {{ ref('raw_orders') }}",
    "models/stg_payments.sql": "select id as payment_id, order_id, method, cents from {{ ref('raw_payments') }}",
    "models/orders.sql": TABLE
    + """
        select order_id, customer_id, day, status, cast(coalesce(sum(cents), 0) as bigint) as cents
        from {{ ref('stg_orders') }} left join {{ ref('stg_payments') }} using (order_id) group by 1, 2, 3, 4
    """,
    "models/customers.sql": TABLE
    + """
        select customer_id, name, count(order_id) as orders, cast(coalesce(sum(cents), 0) as bigint) as cents
        from {{ ref('stg_customers') }} left join {{ ref('orders') }} using (customer_id) group by 1, 2
    """,
    "models/schema.yml": {
        "models": [
            checks("stg_customers", customer_id=[*KEY]),
            checks("stg_orders", order_id=[*KEY], status=[accepted(*STATUSES)]),
            checks("stg_payments", payment_id=[*KEY], method=[accepted("card", "cash")]),
            checks("customers", customer_id=[*KEY], name=["not_null"], orders=["not_null"], cents=["not_null"]),
            checks(
                "orders",
                order_id=[*KEY],
                customer_id=["not_null", related("customers", "customer_id")],
                status=[accepted(*STATUSES)],
                day=["not_null"],
                cents=["not_null"],
            ),
        ]
    },
}


def seeds(number: int) -> dict[str, str]:
    pick, keys = random.Random(number), range(1, 101)
    orders = (f"{key},{pick.choice(keys)},2025-01-{pick.randint(10, 28)},{pick.choice(STATUSES)}" for key in keys)
    payments = (f"{key},{pick.choice(keys)},{pick.choice(['card', 'cash'])},{pick.randint(2, 999)}" for key in keys)
    return {
        "seeds/raw_customers.csv": "\n".join(["id,name", *(f"{key},name {pick.randint(2, 999)}" for key in keys)]),
        "seeds/raw_orders.csv": "\n".join(["id,customer_id,day,status", *orders]),
        "seeds/raw_payments.csv": "\n".join(["id,order_id,method,cents", *payments]),
    }


def run(root: Path, rounds: int) -> None:
    print(COMPARISON_HEADER)
    folders = {name: create(root, name, FILES) for name in ("cold", "dbt-spark", "warm", "dbt-duckdb")}
    folders["off"] = create(root, "off", FILES, reuse=False)
    seconds: dict[str, list[float]] = {name: [] for name in folders}
    try:
        for number in range(rounds + 1):  # The first round creates the tables, and is not counted.
            for name, folder in folders.items():
                write(folder, seeds(number))
                if name == "warm" and not number:
                    timed(folder, "dbt-wap", "spark", "start")
                found = timed(folder, "dbt", "build")
                assert "PASS=28 " in found.output and "REUSED" not in found.output, found.output
                seconds[name] += [found.seconds] if number else []
            results = {
                name: arrow_table(each, "customers").sort_by("customer_id").to_pylist()
                for name, each in folders.items()
            }
            require_equal("customers", dict(results))
    finally:
        timed(folders["warm"], "dbt-wap", "spark", "stop")
    compare(
        "Small `dbt build`, Spark started by the command", seconds["cold"], "dbt-spark", seconds["dbt-spark"], "0.55"
    )
    compare("The same", seconds["cold"], "`reuse: false`", seconds["off"], "1.03")
    compare("The same after `dbt-wap spark start`", seconds["warm"], "dbt-duckdb", seconds["dbt-duckdb"], "1.35")
