"""The spellings of a `unique_key`."""

import pytest

from dbt.wap.core.errors import WapError
from dbt.wap.core.types import parse_type
from dbt.wap.write.keys import check_key, check_key_is_written, qualified, split_keys

TABLE = parse_type("struct<id:int,date:date,My Key:string,s:struct<a:int,deep:struct<x:int>>>").fields


@pytest.mark.parametrize(
    ("configured", "parts"),
    [
        (None, []),
        ("ID", ["(t.ID)"]),
        (['"My Key"', "`my key`"], ["(t.`My Key`)", "(t.`my key`)"]),
        ("id, s.a,", ["(t.id)", "(t.s.a)"]),
        ("concat(id, ',id', \"id\")", ["(concat(t.id, ',id', \"id\"))"]),
        ("coalesce(date(date), date'2024-01-01')", ["(coalesce(date(t.date), date'2024-01-01'))"]),
        ("cast(date as date) || id::date", ["(cast(t.date as date) || t.id::date)"]),
    ],
)
def test_each_column_of_a_key_gets_the_alias(configured, parts):
    assert [qualified(key, "t", TABLE) for key in split_keys(configured)] == parts


@pytest.mark.parametrize("key", ["idd", "'id'", "1", "uuid()", "date('2024-01-01')"])
def test_a_key_that_reads_no_column_is_refused(key):
    with pytest.raises(WapError, match="orders has no such column"):
        check_key(key, TABLE, "orders")


def test_a_key_has_to_be_written_whole():
    batch = parse_type("struct<ID:int,s:struct<a:int,deep:struct<x:int,y:int>>>").fields
    for key in ("id", "s.a", "s.deep.x"):
        check_key_is_written(key, TABLE, batch)
    for key, cause in {"S.deep": "s.deep.y", "hash(s)": "s.deep.y", "date": "no longer has date"}.items():
        with pytest.raises(WapError, match=cause):
            check_key_is_written(key, TABLE, batch)
