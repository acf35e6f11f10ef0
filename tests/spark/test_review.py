"""The comment for a pull request, what changed columns feed, and mutual information."""

import datetime
import random

import numpy
import pyarrow
import pytest
from sklearn.metrics import mutual_info_score, normalized_mutual_info_score

from tests.support.models import model, table

ORDERS = "select id, id * 10 + {bonus} as amount, 'secret' || id as note, id % 2 as kind{more} from range(4)"
READERS = {
    "shown": model("select id, amount as cents, note, kind from {{ ref('inlined') }}", materialized="view"),
    "inlined": model("select * from {{ ref('orders') }}", materialized="ephemeral"),
    "totals": table("select kind, sum(cents) / 100 as euros, count(*) as n from {{ ref('shown') }} group by kind"),
    "top": table("select max(euros) as most, max(n) as n from {{ ref('totals') }} limit 1"),
    "large": table("select id from {{ ref('shown') }} where cents > 15"),
    "notes": table("select note from {{ ref('shown') }}"),
    "cubed": table("select kind, sum(cents) as cents from {{ ref('shown') }} group by cube(kind)"),
    "whole": table("select * from {{ ref('orders') }}"),
}
WARN = {"severity": "warn"}
PYTHON = "def model(dbt, session):\n    dbt.config(materialized='table')\n    return dbt.ref('totals')"
PROPERTIES = {
    "models": [{"name": "orders", "columns": [{"name": "id", "data_tests": ["unique"]}]}],
    "exposures": [{"name": "board", "type": "dashboard", "owner": {"name": "Finance"}, "depends_on": ["ref('top')"]}],
}


def test_the_comment_the_diff_and_the_report_say_what_a_change_affects(shop):
    shop.write({f"models/{name}.sql": sql for name, sql in READERS.items()})
    shop.write({"models/scored.py": PYTHON, "models/apart.sql": table("select 1 as id"), "models/p.yml": PROPERTIES})
    shop.write({"models/orders.sql": table(ORDERS.format(bonus=0, more=", 1 as old"))})
    shop.dbt("build")
    shop.write({"models/orders.sql": table(ORDERS.format(bonus="if(id = 1, 7, 0)", more=""))})
    shop.dbt("build", "--select", "orders", "shown", "apart", branch="pr")

    impact = shop.wap("diff", "pr", "--rows", "--json")["impact"]
    found = {it["column"]: {each.pop("name"): tuple(each.values()) for each in it["feeds"]} for it in impact}
    assert found["amount"] == {
        "a.shown": (["cents"], False, None),
        "a.totals": (["euros"], False, None),
        "a.top": (["most"], False, None),
        "a.large": ([], True, None),
        "a.cubed": ([], False, "it uses the column in SQL that cannot be followed"),
        "a.scored": ([], False, "it is not SQL"),
        "a.whole": (["amount"], False, None),
    }
    assert found["old"] == {"a.whole": (["old"], False, None)}

    comment = shop.wap("diff", "pr", "--format", "markdown")
    for part in (
        "**Ready to publish: 1 required test passed.**",
        '["orders<br>built"]:::built',
        '["board #40;dashboard#41;<br>exposure"]',
        '["top<br>affected"]',
        "| a.orders | table | changed | 4 | 4 |",
        "| column old | dropped | int |",
        "| amount | 1 | 25.0% |",
        "| a.orders.amount | values | a.totals | euros |",
        "a build would keep main's 1, take this branch's 2, build 7, and run 0 of 1 test",
    ):
        assert part in comment
    assert "apart<br>" not in comment and "17" not in comment.partition("classDef")[2].split("```")[1]
    assert "| 1 | amount | 10 | 17 |" in shop.wap("diff", "pr", "--format", "markdown", "--samples", "3")
    page = (shop.root / shop.wap("report").strip()).read_text()
    assert "<td>a.orders.amount</td><td>values</td><td>a.large</td><td>which rows it has</td>" in page

    shop.write({"models/orders.sql": table(ORDERS.format(bonus=0, more="").replace("select id,", "select 1L as id,"))})
    shop.dbt("build", "--select", "orders", branch="pr", ok=False)
    comment = shop.wap("diff", "pr", "--format", "markdown", "--quick")
    assert "Not ready to publish: 1 test failed" in comment and "| unique_orders_id | 1 row |" in comment
    assert '["orders<br>rejected"]' in comment and "secret" not in comment


def test_the_comment_shows_warnings_and_follows_a_rename_and_a_changed_view(shop):
    def write(name, factor):
        keyed = f"select id, id * {factor} as amount, email as {name} from {{{{ ref('people') }}}}"
        shop.write(
            {
                "models/keyed.sql": model(keyed, materialized="view"),
                "models/loose.sql": model(f"select {factor} as n from {{{{ ref('people') }}}}", materialized="view"),
                "models/contacts.sql": table(f"select {name} as email, amount as due from {{{{ ref('keyed') }}}}"),
                "models/counts.sql": table("select count(n) as n from {{ ref('loose') }}"),
            }
        )

    tests = {"id": ["unique"], "amount": [{"accepted_values": {"arguments": {"values": [2]}, "config": WARN}}]}
    columns = [{"name": name, "data_tests": each} for name, each in tests.items()]
    shop.write({"models/people.sql": table("select 1 as id, 'a' as email")})
    shop.write({"models/p.yml": {"models": [{"name": "keyed", "columns": columns}]}})
    write("email", 2)
    shop.dbt("build")
    write("mail", 3)
    shop.dbt("build", branch="pr")

    comment = shop.wap("diff", "pr", "--format", "markdown")
    assert "1 required test passed, and 1 warned" in comment and "| warned, with 1 row |" in comment
    assert "| a.keyed.amount | values | a.contacts | due |" in comment
    assert "| a.keyed.email | dropped | no model |" in comment
    assert "| unknown | a.counts | unknown: a.loose was not compared by a key" in comment


def load(shop, scrambled=False, seed=0):
    draw = random.Random(seed)
    countries = draw.choices(["fr", "de", "us", None], k=600)
    currencies = [{"us": "usd", None: None}.get(each, "eur") for each in countries]
    prices = [draw.gauss(50 if each == "us" else 40, 5) for each in countries]
    if scrambled:
        draw.shuffle(currencies)
    rows = pyarrow.table({"id": range(600), "country": countries, "currency": currencies, "price": prices})
    shop.catalog().create_namespace_if_not_exists("raw")
    shop.catalog().create_table_if_not_exists("raw.s", rows.schema).overwrite(rows)
    cuts = numpy.quantile(prices, numpy.arange(1, 10) / 10, method="inverted_cdf")
    return {
        "country": list(map(str, countries)),
        "currency": list(map(str, currencies)),
        "price": numpy.searchsorted(cuts, prices),
    }


def test_mutual_information_is_scikit_learns(shop):
    columns = load(shop)
    found = shop.wap("profile", "raw.s", "--json")["mutual_information"]
    assert [each["columns"] for each in found] == [["country", "currency"], ["country", "price"], ["currency", "price"]]
    for each in found:
        pair = [columns[name] for name in each["columns"]]
        assert each["nats"] == pytest.approx(mutual_info_score(*pair))
        assert each["normalized"] == pytest.approx(normalized_mutual_info_score(*pair))


def test_a_scrambled_pair_is_caught_and_a_known_incident_is_left_out_of_the_history(shop):
    def configure(**more):
        arguments = {"metric": "mutual_information", "column": "country", "other_column": "currency", "min_history": 2}
        test = {"wap_anomaly": {"name": "paired", "arguments": {**arguments, "sigmas": 9, **more}}}
        sources = [{"name": "raw", "tables": [{"name": "s"}]}]
        shop.write({"models/p.yml": {"sources": sources, "models": [{"name": "t", "data_tests": [test]}]}})

    shop.write({"models/t.sql": table("select * from {{ source('raw', 's') }}")})
    configure()
    for seed in (1, 2):
        load(shop, seed=seed)
        shop.dbt("build")
    columns = load(shop, scrambled=True)
    value = mutual_info_score(columns["country"], columns["currency"])
    assert f"mutual_information of country and currency is {value:.5g}, and" in shop.dbt("build", ok=False)

    today = datetime.datetime.now(datetime.timezone.utc).date()
    configure(incidents=[today - datetime.timedelta(9), f"{today - datetime.timedelta(1)}..{today} 23:59"])
    assert "0 of 2 published runs are known" in shop.dbt("build")
    configure(incidents=["last week"])
    assert "cannot read the incident last week" in shop.dbt("build", ok=False)
