"""Files as sources on each catalog. test_methods.py has them on each Spark server."""

import pytest

from tests.support.landing import contents, write_project

pytestmark = pytest.mark.slow


def test_a_declaration_is_published_read_and_undone(lake):
    folder = write_project(lake, views=lake.has_views)
    before = contents(folder)
    lake.dbt("build")
    assert lake.ids("a.kept") == [1, 2, 7]
    assert lake.sql("select id from a.orders") == [(1,), (2,)]
    lake.wap("undo", "--yes")
    assert "a.orders" not in lake.pointers() and contents(folder) == before


def test_as_spark_catalog_a_declaration_does_not_go_straight_to_the_metastore(lake_on):
    lake = lake_on("hive")
    lake.profile(catalog={**lake.keys["catalog"], "name": "spark_catalog"})
    write_project(lake)
    process = lake.start("build")  # Spark needs Hive's support from its start.
    output, _ = process.communicate(timeout=400)
    assert process.returncode == 0, output
    assert "wap.files" in lake.table("a.orders").properties and lake.ids("a.kept") == [1, 2, 7]
