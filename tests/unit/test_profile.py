from pathlib import Path

import pytest
from dbt_common.exceptions import DbtRuntimeError

from dbt.adapters.spark_wap.profile.credentials import SparkWapCredentials


def load(**keys):
    data = {"schema": "analytics", **keys}
    SparkWapCredentials.validate(data)
    return SparkWapCredentials.from_dict(data)


def settings(**keys):
    return load(**keys).settings(Path("/project"), "shop", "prod", Path("logs"), "")


def test_a_schema_is_all_that_is_needed():
    catalog = settings().catalog
    assert (catalog.name, catalog.uri) == ("lake", "sqlite:////project/lake/catalog.db")
    assert catalog.warehouse == "file:///project/lake/warehouse"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"catalog": {"warehouse": "~no-such-user/lake"}}, "a home folder that this machine lacks"),
        ({"pubish": "manual"}, "Unknown key `pubish`. Did you mean `publish`?"),
        ({"catalog": {"warehose": "x"}}, "Did you mean `warehouse`?"),
        ({"catalog": "lake"}, "must be a mapping"),
        ({"schema": None}, "`schema` is missing"),
        ({"publish": "later"}, "auto, manual"),
        ({"require_tests": "some"}, "all, selected"),
        ({"method": "odbc"}, "`method` cannot be `odbc`"),
        ({"host": "spark"}, "`method` is not"),
        ({"method": "connect", "host": "spark"}, "needs `catalog`"),
        ({"catalog": {"type": "hive", "uri": "thrift://h:9083", "warehouse": "s3://b"}}, "needs `state`"),
        ({"catalog": {"type": "nessie", "uri": "http://n/api/v1"}}, "API v2"),
        ({"advice": {"small_file": 1}}, "Did you mean `small_files`?"),
        ({"alerts": {"webhook": "slack"}}, "starts with https://"),
        ({"branch": "a b"}, "not a valid branch name"),
        ({"branch": "b", "wap": False}, "writes straight to main"),
        ({"publish": "manual", "wap": False}, "writes straight to main"),
        ({"database": "other"}, "Set `catalog.name`"),
        ({"state": "sqlite:///other.db"}, "Remove `state`"),
        ({"catalog": {"uri": "sqlite:///:memory:"}}, "must name a SQLite file"),
        ({"catalog": {"properties": {"uri": "x"}}}, "cannot set `uri`"),
        ({"server_side_parameters": {"spark.sql.catalog.lake.uri": "x"}}, "off their branch"),
    ],
)
def test_a_bad_profile_names_the_cause(keys, message):
    with pytest.raises(DbtRuntimeError) as raised:
        load(**keys)
    assert message in str(raised.value)


def test_the_environment_overrides_the_profile(monkeypatch):
    monkeypatch.setenv("DBT_WAP_BRANCH", "from-env")
    monkeypatch.setenv("DBT_WAP_PUBLISH", "manual")
    found = settings(branch="own", publish="auto")
    assert (found.branch, found.publish) == ("from-env", "manual")


def test_target_catalog_is_the_name_and_holds_no_secret():
    target = dict(
        load(catalog={"name": "prod", "properties": {"token": "hunter2"}}, password="hunter2").connection_info()
    )
    assert target["catalog"] == target["database"] == "prod"
    assert "hunter2" not in str(target)


@pytest.mark.parametrize(
    ("schema", "matches"), [("elementary", True), ("A_Logs", True), ("elementary2", False), ("axlogs", False)]
)
def test_unbranched_patterns_are_globs_that_ignore_case(schema, matches):
    assert settings(unbranched=["elementary", "*_logs"]).is_unbranched(schema) == matches
