"""Decisions about a table's layout and columns."""

import pytest

from dbt.wap.core.errors import WapError
from dbt.wap.core.types import Array, Field, Struct
from dbt.wap.iceberg.evolution import plan_columns
from dbt.wap.iceberg.layout import Layout


@pytest.mark.parametrize(
    ("config", "terms"),
    [
        ({"partition_by": "Day, months(ts)"}, ["`day`", "months(`ts`)"]),
        (
            {"partition_by": ["bucket(8, id)", "truncate(name, 2)", "date(s.`a b`)"]},
            ["bucket(8, `id`)", "truncate(2, `name`)", "days(`s`.`a b`)"],
        ),
        ({"clustered_by": ["id"], "buckets": 4}, ["bucket(4, `id`)"]),
    ],
)
def test_partitioning_is_read_in_each_spelling(config, terms):
    assert [term.sql for term in Layout.configured(config).partitioning] == terms


@pytest.mark.parametrize("value", ["weeks(ts)", "bucket(id)", "a + b", "a; drop table t", {"field": "ts"}])
def test_partitioning_that_iceberg_lacks_is_refused(value):
    with pytest.raises(WapError, match="`partition_by`"):
        Layout.configured({"partition_by": value})


def test_only_properties_that_came_from_the_config_are_removed():
    created = Layout.configured({"tblproperties": {"kept": 1, "removed": True}}).creation_properties()
    stored = Layout(properties={**created, "theirs": "x"})
    assert Layout.configured({"tblproperties": {"kept": 1}}).change_from(stored).unset_properties == ("removed",)


def changes(mode, old, new):
    return [str(change) for change in plan_columns(mode, [Field("c", old)], [Field("C", new)])]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("bigint", "int"),
        ("double", "float"),
        ("decimal(12,4)", "decimal(6,2)"),
        ("string", "void"),
        ("int", "smallint"),
    ],
)
def test_a_type_that_the_column_holds_already_is_no_change(old, new):
    assert changes("fail", old, new) == []


@pytest.mark.parametrize(("old", "new"), [("int", "bigint"), ("float", "double"), ("decimal(6,2)", "decimal(9,2)")])
def test_what_iceberg_can_widen_is_widened(old, new):
    assert changes("sync_all_columns", old, new) == [f"c was {old} and is now {new}"]


@pytest.mark.parametrize(("old", "new"), [("int", "string"), ("decimal(6,2)", "decimal(9,4)"), ("int", Array("int"))])
def test_any_other_change_of_type_asks_for_a_full_refresh(old, new):
    with pytest.raises(WapError, match="--full-refresh"):
        changes("sync_all_columns", old, new)


def test_nested_fields_are_compared_by_name():
    old, new = (Array(Struct(tuple(Field(name, "int") for name in names))) for names in ("ab", "cb"))
    assert changes("sync_all_columns", old, new) == ["c.element.c is new", "c.element.a is gone"]
    assert changes("append_new_columns", old, new) == ["c.element.c is new"]
