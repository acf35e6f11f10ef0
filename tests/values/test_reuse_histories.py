"""One random project in two lakes, one with reuse and one without. After every change and build they are equal."""

import random
from collections import Counter

import pyarrow
import pytest

from tests.support.models import model
from tests.support.project import Project
from tests.support.reuse import decided
from tests.values.typed import seeds

SOURCES = ("s0", "s1", "unlisted")  # dbt's graph does not know of the last.
# Each has the columns `id` and `n`, and reads one or two relations that have them.
QUERIES = (
    "select * from {0}",
    "select id, n + {k} as n from {0}",
    "select id, n from {0} where id % 3 != {{{{ var('skipped') }}}}",
    "select id, n + {{{{ env_var('BONUS') }}}} as n from {0}",
    "select id, {{{{ scaled('n') }}}} as n from {0}",
    "select id, n from {0} union all select id + 100, n from {1}",
    "select id, max(x.n) + coalesce(sum(y.n), 0) as n from {0} x left join {1} y using (id) group by id",
    "select id, n + (select count(*) from identifier('raw.' || 'unlisted')) as n from {0}",
    "select id, n + hour(timestamp '2020-01-01 00:00Z') as n from {0}",
    "{{% set other %}}select count(*) from {1}{{% endset %}}"
    "select id, n + {{{{ run_query(other)[0][0] if execute else 0 }}}} as n from {0}",
)
NEWER = "{% if is_incremental() %} where id > (select coalesce(max(id), 0) from {{ this }}){% endif %}"
KINDS = {
    "view": ("{}", {}),
    "ephemeral": ("{}", {}),
    "table": ("{}", {}),
    "hooked": ("{}", {"materialized": "table", "post_hook": "update {{ this }} set n = n + 1"}),
    "appended": ("select id, n from ({})", {"materialized": "incremental", "incremental_strategy": "append"}),
    "newer": ("select id, n from ({}) NEWER", {"materialized": "incremental", "incremental_strategy": "append"}),
    "merged": ("select id, max(n) as n from ({}) group by id", {"materialized": "incremental", "unique_key": "id"}),
}
MODELS = 6
ROUNDS = 8


def rows(pairs):
    ids, numbers = zip(*pairs, strict=True) if pairs else ((), ())
    return pyarrow.table({"id": pyarrow.array(ids, pyarrow.int64()), "n": pyarrow.array(numbers, pyarrow.int64())})


class Twins:
    def __init__(self, root, seed):
        self.draw, self.story, self.tally = random.Random(seed), [], Counter()
        self.shops = self.on, self.off = [Project(root / name) for name in ("on", "off")]
        self.variables, self.environment, self.last_id = {"skipped": 0}, {"BONUS": "0"}, 0
        self.kinds = {f"m{number}": self.draw.choice([*KINDS, "table", "table", "view"]) for number in range(MODELS)}
        for shop in self.shops:
            shop.catalog().create_namespace("raw")
            for name in SOURCES:
                shop.catalog().create_table(f"raw.{name}", rows([]).schema)
        for name in SOURCES:
            self.append(name)
        for name in self.kinds:
            self.edit_model(name)
        for change in (self.edit_seed, self.edit_macro, self.edit_test, self.set_zone):
            change()

    def write(self, files):
        self.story.append(files)
        for shop in self.shops:
            shop.write(files)

    def tables(self, name):
        self.story.append(name)
        return [shop.table(name) for shop in self.shops]

    def fresh_rows(self):
        self.last_id += 2
        return rows([(self.last_id - each, self.draw.randint(1, 9)) for each in range(2)])

    def append(self, name=None):
        batch = self.fresh_rows()
        for table in self.tables(f"raw.{name or self.draw.choice(SOURCES)}"):
            table.append(batch)

    def overwrite(self):
        batch = self.fresh_rows()
        for table in self.tables(f"raw.{self.draw.choice(SOURCES)}"):
            table.overwrite(batch)

    def roll_back(self):
        for table in self.tables(f"raw.{self.draw.choice(SOURCES)}"):
            table.manage_snapshots().set_current_snapshot(table.snapshots()[0].snapshot_id).commit()

    def recreate(self):
        name, batch = f"raw.{self.draw.choice(SOURCES)}", self.fresh_rows()
        for shop in self.shops:
            shop.catalog().drop_table(name)
            shop.catalog().create_table(name, batch.schema).append(batch)

    def swap_columns(self):
        """No snapshot is made, and every row changes."""
        for table in self.tables(f"raw.{self.draw.choice(SOURCES)}"):
            for old, new in (("id", "was"), ("n", "id"), ("was", "n")):
                table.update_schema().rename_column(old, new).commit()

    def meddle(self):
        names = {f"a.{name}" for name, kind in self.kinds.items() if kind != "view"} | {"a.listed"}
        name, is_dropped = self.draw.choice(sorted(names & self.off.relations())), self.draw.random() < 0.5
        for shop, table in zip(self.shops, self.tables(name), strict=True):
            shop.catalog().drop_table(name) if is_dropped and name != "a.listed" else table.delete("id > 1")

    def edit_model(self, name=None):
        name = name or self.draw.choice(list(self.kinds))
        earlier = [f"{{{{ ref('{each}') }}}}" for each in ("listed", *self.kinds) if each < name]
        parents = self.draw.choices([*earlier, *(f"{{{{ source('raw', '{each}') }}}}" for each in SOURCES[:2])], k=2)
        query = self.draw.choice(QUERIES).format(*parents, k=self.draw.randint(1, 99))
        if "run_query" in query and "ephemeral" in self.kinds.values():  # A query at compile time lacks their CTEs.
            return self.edit_model(name)
        outer, config = KINDS[self.kinds[name]]
        sql = outer.format(query).replace("NEWER", NEWER)
        return self.write({f"models/{name}.sql": model(sql, **{"materialized": self.kinds[name], **config})})

    def edit_seed(self):
        self.write({"seeds/listed.csv": f"id,n\n2,{self.draw.randint(2, 99)}\n3,5\n"})

    def edit_macro(self):
        self.write({"macros/m.sql": f"{{% macro scaled(x) %}}{{{{ x }}}} * {self.draw.randint(1, 9)}{{% endmacro %}}"})

    def edit_test(self):
        """It fails for about one sum in six."""
        name, bad = self.draw.choice(list(self.kinds)), self.draw.randrange(6)
        sources = [{"name": "raw", "tables": [{"name": each} for each in SOURCES[:2]]}]
        tested = [{"name": each, "columns": [{"name": "id", "data_tests": ["not_null"]}]} for each in self.kinds]
        sql = f"select sum(n) from {{{{ ref('{name}') }}}} having sum(n) % 6 = {bad}"
        self.write({"tests/lucky.sql": sql, "models/schema.yml": {"sources": sources, "models": tested}})

    def set_zone(self):
        zone = self.draw.choice(["UTC", "Asia/Tokyo", "America/Lima"])
        for shop in self.shops:
            shop.profile({"spark.sql.session.timeZone": zone}, reuse=shop is self.on, reuse_from=["pr-*"], threads=2)

    def set_variable(self):
        self.variables["skipped"] = self.draw.randrange(3)

    def set_environment(self):
        self.environment["BONUS"] = str(self.draw.randint(1, 9))

    def change(self):
        data = [self.append, self.append, self.overwrite, self.roll_back, self.recreate, self.swap_columns]
        code = [self.edit_model, self.edit_model, self.edit_seed, self.edit_macro, self.edit_test]
        others = [self.set_zone, self.set_variable, self.set_environment]
        change = self.draw.choice([*data, *code, *others, *[self.meddle] * 2 * ("a.listed" in self.off.relations())])
        self.story.append(change.__name__)
        change()

    def dbt(self, shop, *command, branch=None):
        return shop.dbt(*command, ok=None, branch=branch, env=self.environment, **self.variables)

    def build(self, *flags):
        self.story.append(f"build {flags}")
        on, off = (self.dbt(shop, "build", *flags) for shop in self.shops)
        self.tally.update(decided(on).values())
        assert set(decided(off).values()) <= {"off"}
        statuses = [{name: each["status"] for name, each in run.results.items()} for run in (on, off)]
        assert (on.success, statuses[0]) == (off.success, statuses[1]), (self.story, on.output, off.output)
        with_views = off.success and not flags  # Otherwise one may be over a table that was dropped.
        assert self.contents(self.on, with_views) == self.contents(self.off, with_views), (self.story, on.output)
        return off.success

    def contents(self, shop, with_views):
        names = sorted(each for each in shop.relations() if each.startswith("a."))
        views = [each for each in names if self.kinds.get(each[2:]) == "view"]
        query = " union all ".join(f"select '{each}', to_json(struct(*)) from {each}" for each in views)
        tables = {each: shop.rows(each, "id", "n") for each in names if each not in views}
        return names, tables, shop.sql(query) if views and with_views else None


@pytest.mark.parametrize("seed", seeds([1]))
def test_a_build_with_reuse_equals_one_without(tmp_path, seed):
    twins = Twins(tmp_path, seed)
    for number in range(ROUNDS):
        for _ in range(twins.draw.choice([0, 1, 1, 2]) if number else 0):
            twins.change()
        if number % 3 == 2:
            twins.edit_model()
            twins.dbt(twins.on, "build", branch=f"pr-{number}")
            twins.story.append(f"build on pr-{number}")
            if twins.draw.random() < 0.3:
                twins.change()
        selection = ["--select", f"+{twins.draw.choice(list(twins.kinds))}"]
        if not twins.build(*twins.draw.choice([[]] * 8 + [selection, ["--full-refresh"]])):
            twins.edit_test()
    print(dict(twins.tally))
    assert twins.tally["reused"] + twins.tally["promoted"] >= ROUNDS
