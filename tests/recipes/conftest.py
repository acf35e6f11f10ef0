import pytest

from tests.support.models import create_outside, model, table

LANDED = "select id from {{ source('raw', 'events') }}"
NEW = "select id from {{ ref('landed') }} {% if is_incremental() %} except all select id from {{ this }} {% endif %}"


@pytest.fixture
def pipeline(shop):
    """`landed` copies a source. `orders` adds its new rows, and rejects a null. One test reads both."""
    create_outside(shop, "raw.events", 1)
    known = {"relationships": {"name": "known", "arguments": {"to": "ref('landed')", "field": "id"}}}
    orders = {"name": "orders", "columns": [{"name": "id", "data_tests": [{"not_null": {"name": "filled"}}, known]}]}
    shop.write(
        {
            "models/landed.sql": table(LANDED),
            "models/orders.sql": model(NEW, materialized="incremental", incremental_strategy="append"),
            "models/schema.yml": {"sources": [{"name": "raw", "tables": [{"name": "events"}]}], "models": [orders]},
        }
    )
    lake = shop.root / "lake"
    shop.profile(catalog={"uri": f"sqlite:///{lake}/catalog.db", "warehouse": f"{lake}/warehouse"})
    shop.dbt("parse")
    return shop
