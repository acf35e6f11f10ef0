"""Which versions of a real Iceberg table count as the same."""

from contextlib import closing

import pytest
from pyiceberg.table.update import SetSnapshotRefUpdate
from pyiceberg.types import StringType

from dbt.wap.iceberg.identity import Unknown, content_id, data_snapshot, has_same_content, is_only_maintained
from dbt.wap.iceberg.metadata import Metadata
from tests.support.lake import open_lake, written
from tests.support.versions import adding, commit, compact, expire, in_turn


@pytest.fixture
def after(tmp_path):
    """The version that some changes make of another, or of a new table."""
    with closing(open_lake(tmp_path)) as lake:
        yield lambda base, *changes: lake.storage.metadata(written(lake, "a.t", base, in_turn(*changes)).location)


def edited(metadata, **keys):
    return Metadata("elsewhere", {**metadata.document, **{key.replace("_", "-"): each for key, each in keys.items()}})


def set_property(table):
    table.transaction().set_properties(team="sales").commit_transaction()


def comment(table):
    table.update_schema().update_column("id", doc="The key").commit()


def add_column(table):
    table.update_schema().add_column("note", StringType()).commit()


def drop_column(table):
    table.update_schema().delete_column("note").commit()


def tag(table):
    table.manage_snapshots().create_tag(table.current_snapshot().snapshot_id, "audited").commit()


def retain(table):
    now = table.current_snapshot().snapshot_id
    commit(table, SetSnapshotRefUpdate(ref_name="main", type="branch", snapshot_id=now, min_snapshots_to_keep=9))


def roll_back(table):
    table.manage_snapshots().rollback_to_snapshot(table.current_snapshot().parent_snapshot_id).commit()


@pytest.mark.parametrize(
    ("changes", "is_same", "is_maintenance"),
    [
        ([compact], True, True),
        ([compact, compact], True, True),
        ([expire], True, True),
        ([expire, compact], True, True),
        ([set_property], True, False),
        ([comment], True, False),
        ([retain], True, False),
        ([add_column, drop_column], True, False),
        ([adding(3), roll_back], True, False),
        ([adding(3)], False, False),
        ([adding(3), compact], False, False),
        ([add_column], False, False),
        ([tag], False, False),
    ],
)
def test_what_keeps_the_content_and_what_is_maintenance(after, changes, is_same, is_maintenance):
    base = after(None, adding(1), adding(2))
    now = after(base, *changes)
    assert (content_id(now) == content_id(base), is_only_maintained(base, now)) == (is_same, is_maintenance)


def test_a_key_of_a_later_format_a_location_or_identifier_fields_are_not_maintenance(after):
    base = after(None, adding(1))
    keyed = [{**base.schema, "identifier-field-ids": [1]}]
    for keys in ({"row_filter": "id > 1"}, {"location": "file:///moved"}, {"schemas": keyed}, {"format_version": 3}):
        assert not is_only_maintained(base, edited(base, **keys))
    assert is_only_maintained(base, edited(base, encryption_keys=[]))


def test_a_published_copy_and_renumbered_schemas_keep_the_content(after):
    base = after(None, adding(1))
    staged = after(base, adding(2))
    renumbered = edited(staged, schemas=[{**staged.schema, "schema-id": 7}], current_schema_id=7)
    assert content_id(Metadata(*staged.as_published(base, 0))) == content_id(renumbered) == content_id(staged)


def test_two_empty_tables_differ_and_an_empty_table_equals_its_copy(after):
    one, other = after(None), after(None)
    assert data_snapshot(one) is None
    assert content_id(edited(one)) == content_id(one) != content_id(other)


def test_a_compaction_keeps_the_content_after_its_parent_has_expired_as_in_java(after):
    base = after(None, adding(1))
    compacted = after(base, compact)
    assert content_id(edited(compacted, snapshots=[compacted.snapshot])) == content_id(base)


def test_rows_of_unknown_origin_equal_only_their_own_file(after):
    base = after(None, adding(1), compact, expire)
    now = after(base, adding(2), compact, expire)
    assert data_snapshot(base) == Unknown(base.location)
    assert content_id(Metadata(base.location, base.document)) == content_id(base) != content_id(edited(base))
    assert content_id(now) != content_id(base) and not has_same_content(base, now)
    assert is_only_maintained(base, after(base, compact))


def view(sql="select 1 as id", namespace=("a",), column="id", number=1, **others):
    version = {
        "version-id": number,
        "schema-id": number,
        "default-namespace": list(namespace),
        "representations": [{"type": "sql", "dialect": "spark", "sql": sql}],
    }
    schema = {"schema-id": number, "fields": [{"id": number, "name": column, "type": "int", "required": False}]}
    document = {"view-uuid": str(number), "current-version-id": number, "versions": [version], "schemas": [schema]}
    return Metadata(str(number), document | others)


def test_a_view_is_its_sql_its_namespace_and_its_columns():
    assert content_id(view()) == content_id(view(number=2, properties={"comment": "x"}))
    others = [view(), view(sql="select 2 as id"), view(namespace=["b"]), view(column="key")]
    assert len({content_id(each) for each in others}) == len(others)
