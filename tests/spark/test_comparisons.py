"""Tests that compare two relations, when several runs come before one `dbt test`."""

import pytest

from tests.support.flows import APPEND, NEW, SALES, follow, load, properties
from tests.support.models import model, table

ONE, TWO = [(1, 10, 1)], [(1, 10, 1), (2, 20, 2)]
KNOWN = {"relationships": {"name": "known", "arguments": {"to": "ref('items')", "field": "id"}}}
JOINED = (
    "select * from (select o.id, i.price, o.batch from {{ ref('orders') }} o left join {{ ref('items') }} i using (id))"
)


@pytest.fixture
def related(shop):
    orders = {"name": "orders", "columns": [{"name": "id", "data_tests": [KNOWN]}]}
    shop.write(properties(orders, sources=[{"name": "sales"}, {"name": "items"}]))
    shop.write({"models/orders.sql": table(SALES), "models/items.sql": table(SALES.replace("sales", "items"))})
    for name in ("raw.sales", "raw.items"):
        load(shop, name, ONE)
    return shop


def test_a_snapshot_of_a_parent_that_had_lost_its_rows_is_held_back(related):
    config = {"unique_key": "id", "strategy": "check", "check_cols": "all", "hard_deletes": "invalidate"}
    related.write(
        {"snapshots/past.yml": {"snapshots": [{"name": "past", "relation": "ref('items')", "config": config}]}}
    )
    related.dbt("build")
    before = related.rows("a.past")
    load(related, "raw.items", [])
    related.dbt("run")
    related.dbt("snapshot")
    load(related, "raw.items", ONE)
    related.dbt("run")

    assert "known: 1 row, in the earlier a.items" in related.dbt("test", ok=False)
    assert related.rows("a.past") == before


def test_a_row_that_was_joined_before_its_parent_arrived_is_built_again(related):
    related.write({"models/facts.sql": model(JOINED + NEW, **APPEND)})
    related.dbt("build")
    load(related, "raw.sales", TWO)
    related.dbt("run")
    load(related, "raw.items", TWO)
    related.dbt("run")

    assert "a.facts: built from rows of a.items that known rejected" in related.dbt("test", ok=False)
    follow(related, "Mend")
    assert related.rows("a.facts") == TWO


def test_the_advice_for_an_orphan_loads_its_parent(related):
    related.dbt("build")
    load(related, "raw.sales", TWO)
    related.dbt("run")
    related.dbt("test", ok=False)
    load(related, "raw.items", TWO)

    follow(related, "Mend")
    assert related.rows("a.orders") == related.rows("a.items") == TWO


def test_an_undo_of_a_parent_names_the_child_that_was_tested_against_it(related):
    related.dbt("build")
    for source, name in (("raw.items", "items"), ("raw.sales", "orders")):
        load(related, source, TWO)
        related.dbt("build", "--select", name)

    assert "tested against it: a.orders. An undo runs no test" in related.wap("undo", "2", "--yes")
    assert "Published later" not in related.wap("undo", "3", "--yes")


def test_a_replaced_table_is_reconciled_with_the_source_that_it_had(shop):
    shop.write({"models/orders.sql": table(SALES), **properties()})
    shop.write({"models/facts.sql": model("select * from {{ ref('orders') }}" + NEW, **APPEND)})
    shop.write({"tests/whole.sql": SALES + " except select * from {{ ref('orders') }}"})
    for rows in (ONE, TWO):
        load(shop, "raw.sales", rows)
        shop.dbt("run")

    assert "whole on the earlier a.orders: pass" in shop.dbt("test")
    assert shop.rows("a.facts") == TWO


@pytest.mark.parametrize(
    ("partner", "price"), [("source('raw', 'items')", 20), ("source('raw', 'items')", 99), ("ref('items')", 99)]
)
def test_each_batch_is_compared_with_the_partner_of_its_own_round(shop, partner, price):
    """Against another batch's, the join would find no row to reject."""
    shop.write(properties(sources=[{"name": "sales"}, {"name": "items"}]))
    shop.write({"models/orders.sql": table(SALES), "models/items.sql": table(SALES.replace("sales", "items"))})
    shop.write({"models/facts.sql": model("select * from {{ ref('orders') }}" + NEW, **APPEND)})
    differing = "select id from {{ ref('orders') }} o left join {{ %s }} i using (id) where not o.price <=> i.price"
    shop.write({"tests/alike.sql": (differing if price == 20 else differing.replace("left ", "")) % partner})
    for sold, listed in ([(2, price, 2), (2, 20, 2)], [(3, 30, 3)] * 2):
        load(shop, "raw.sales", [sold])
        load(shop, "raw.items", [listed])
        for task in ("orders+", "items")[: 1 + ("ref" in partner)]:
            shop.dbt("run", "--select", task)

    shop.dbt("test", ok=price == 20)
    assert shop.catalog().table_exists("a.facts") == (price == 20)
