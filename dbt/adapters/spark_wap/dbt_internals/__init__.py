"""All that the adapter takes from dbt without a documented interface. tests/unit/test_dbt_internals.py checks it."""
