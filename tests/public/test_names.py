"""Hashes that name stored things. If one changed, a new release would not find what an older one left."""

import sqlite3
from contextlib import closing
from dataclasses import replace

from dbt.wap.catalogs import hive
from dbt.wap.core.pointers import Change, Pointer
from dbt.wap.core.settings import AlertSettings
from dbt.wap.database import postgres
from dbt.wap.monitor import alerts
from tests.support.golden import assert_golden
from tests.support.lake import open_lake


def test_hashes(tmp_path, monkeypatch):
    with closing(open_lake(tmp_path)) as lake:
        lake.settings = replace(lake.settings, alerts=AlertSettings("unused", 1))
        monkeypatch.setattr(alerts, "_post", lambda *_: True)
        alerts.alert_failure(lake, "rejected", "cause", (), "text", print)
        staging = lake.settings.staging_branch
    with closing(sqlite3.connect(tmp_path / "lake" / "catalog.db")) as database:
        alert = database.execute("select owner, signature from wap_alerts").fetchall()
    found = {
        "staging branch": staging,
        "alert": alert,
        "advisory locks": [postgres._key("turn"), postgres._key("build_0101_abcd_0123456789ab-7")],
        "metastore lock": hive._mark("a.orders", Change(Pointer("table", "before"), Pointer("table", "after"))),
    }
    assert_golden("hashes", found)
