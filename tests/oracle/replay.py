"""Does with real dbt and Spark what was done in the world, and compares each exit status and main's rows."""

import itertools
import os
import re
import sys
import time
import warnings
from dataclasses import replace
from types import SimpleNamespace
from unittest import mock

import pyarrow

from tests.oracle import script as s
from tests.oracle.draw import draw
from tests.oracle.drivers.main import Driver
from tests.oracle.world.world import World

_SCHEMA = pyarrow.schema([("id", pyarrow.int64()), ("v", pyarrow.int64())])
_SCHEMA_NAMES = """
{% macro generate_schema_name(custom, node) %}
  {{ return('logs_a' if custom == 'logs' else default__generate_schema_name(custom, node) | trim) }}
{% endmacro %}
"""
_COPY = "insert into {1} select id, v from {0} where id not in (select id from {1})"


def for_spark(history):
    """Without what cannot be timed from outside dbt, or needs another program or user. Main begins empty."""
    tests = {each.name for each in history.checks}

    def plain(event):
        changes = {"meanwhile": None, "at": 0, "user": 0, "then": None}
        changes |= {"breaks": None} if getattr(event, "breaks", None) in tests else {}
        return replace(event, **{key: each for key, each in changes.items() if hasattr(event, key)})

    kinds = {"python": "table", "microbatch": "merge"}
    nodes = tuple(replace(each, kind=kinds.get(each.kind, each.kind)) for each in history.nodes)
    left_out = (s.Maintain, s.Alter, s.RemoveOrphans, s.ByHand, s.Upgrade, s.Collect, s.Upkeep)
    events = [s.Dbt("build")] * history.built + [
        plain(each) for each in history.events if not isinstance(each, left_out)
    ]
    plain_lake = {"built": False, "journalled": False, "colleague": None, "sight": "full", "reuses": False}
    return replace(history, nodes=nodes, events=tuple(events), **plain_lake)


class _Failure:
    """Equals any exit status but 0."""

    def __eq__(self, other):
        return other != 0


def record(world):
    """Plays, and returns each thing that was done, with how it ended and what main held afterwards."""
    acts, user = [], world.users[0]

    def note(owner, name, describe):
        act = getattr(owner, name)

        def noted(*arguments, **options):
            act(*arguments, **options)
            main = {name: None if each.is_view else _values(each.rows) for name, each in user.site.main.items()}
            files = files_of(world.checkout(user), {name: _values(rows) for name, rows in world.seeds.items()})
            acts.append(SimpleNamespace(main=main, files=files, **describe(*arguments)))

        setattr(owner, name, noted)

    def put(_, relation, values, how, kept=()):
        return {"kind": "put", "relation": relation, "values": [*_values(kept), *values], "how": how}

    def dbt(run, answer):
        facts = {"command": run.typed, "day": run.day, "limits": run.limits, "branch": run.branch and run.branch.name}
        return {"kind": "dbt", "failed": answer.failed, **facts}

    note(world.outsiders, "put", put)
    note(world.runner, "finished", dbt)
    note(
        world.command_line,
        "typed",
        lambda _, words, answer: {"kind": "dbt-wap", "words": words, "failed": answer.failed},
    )
    world.play()
    return acts


def _values(rows):
    return sorted((row.id, row.bad) for row in rows)


def acts_of(history):
    """None if they depend on the order in which dbt takes nodes that are ready together."""
    found = []
    with Driver() as driver:
        for backwards in (False, True):
            try:
                found.append(record(World(replace(history, backwards=backwards), driver)))
            finally:
                driver.end()
    outcomes = [[(each.main, getattr(each, "failed", None)) for each in acts] for acts in found]
    return found[0] if outcomes[0] == outcomes[1] else None


def replayable(which, adapt=lambda history: history):
    """A history and its acts: this one, or the first from this seed on that has one outcome."""
    drawn = [which] if isinstance(which, s.History) else map(draw, itertools.count(which))
    return next((each, acts) for each in map(adapt, map(for_spark, drawn)) if (acts := acts_of(each)))


def fresh_seeds():
    first = int(os.environ.get("SEED") or time.time() // 3600 * 10**6)
    return range(first, first + 100 * int(os.environ.get("REPLAYS", 0)), 100)


def files_of(checkout, seeds):
    history, models, sources = checkout.history, [], []
    project = {
        "name": "shop",
        "profile": "shop",
        "vars": {f"limit_{name}": each for name, each in checkout.limits.items()},
    }
    if history.end_hook:
        move = f"insert overwrite lake.raw.{history.hook_into} select * from lake.raw.{history.end_hook};"
        work = move * bool(history.hook_into) + _copy(checkout, history.end_hook, checkout.end_table)
        project["on-run-start" if history.hook_first else "on-run-end"] = f"{_failing('BREAKS', 'end')};{work}"
    files = {"dbt_project.yml": project, "macros/schemas.sql": _SCHEMA_NAMES}
    files["macros/copy.sql"] = "{% macro copy(sql) %}{% do run_query(sql) %}{% endmacro %}"
    properties = {"sources": sources, "models": models, "seeds": [], "snapshots": []}
    for node in checkout.nodes.values():
        tests = [_generic(checkout, each) for each in checkout.checks.values() if each.on == (node.name,)]
        entry = {"name": node.name, "columns": [{"name": "v", "data_tests": tests}]}
        if node.kind == "source":
            schema, _, table = checkout.relations[node.name].partition(".")
            sources.append({"name": node.name, "schema": schema, "tables": [{**entry, "identifier": table}]})
        elif node.kind == "seed":
            files["seeds/seed.csv"] = "id,v\n" + "".join(f"{id},{bad}\n" for id, bad in seeds[node.name])
            types = {"column_types": {"id": "bigint", "v": "bigint"}}
            properties["seeds"].append({**entry, "config": {**types, **_hooks(checkout, node)}})
        elif node.kind == "snapshot":
            files[f"snapshots/{node.name}.sql"] = (
                f"{{% snapshot {node.name} %}}{_model(checkout, node)}{{% endsnapshot %}}"
            )
            properties["snapshots"].append(entry)
        else:
            files[f"models/{node.name}.sql"] = _model(checkout, node)
            models.append(entry)
    for check in checkout.checks.values():
        if check.compares:
            first, second = (f"select id from ({_union(checkout, [each])})" for each in check.on)
            query = f"({first} except {second})" + f" union all ({second} except {first})" * (check.compares == "all")
            joined = f"select * from ({_union(checkout, check.on[:1])}) where v > 0 and id in ({second})"
            files[f"tests/{check.name}.sql"] = joined if check.compares == "joined" else query
        elif len(check.on) > 1:
            query = f"select * from ({_union(checkout, check.on)}) where v > {_limit(checkout, check)}"
            files[f"tests/{check.name}.sql"] = _config(_severity(check)) + query
    return {**files, "models/properties.yml": properties}


def _config(settings):
    return "{{ config(" + ", ".join(f"{key}={each!r}" for key, each in settings.items()) + ") }}\n"


def _limit(checkout, check):
    return f"{{{{ var('limit_{check.name}') }}}}" if check.by_var else checkout.limits[check.name]


def _severity(check):
    return {"severity": "warn" if check.warns else "error", "store_failures": check.stores}


def _generic(checkout, check):
    config = {**_severity(check), "meta": {"quarantine": {"max_fraction": 1}} if check.quarantines else {}}
    return {"wap_range": {"name": check.name, "arguments": {"max": _limit(checkout, check)}, "config": config}}


def _union(checkout, names, *, typed=False):
    def reference(name):
        if typed:
            return f"lake.{checkout.relations[name]}"
        return (
            f"{{{{ source('{name}', '{name}') }}}}"
            if checkout.nodes[name].kind == "source"
            else f"{{{{ ref('{name}') }}}}"
        )

    return " union all ".join(f"select id, v from {reference(each)}" for each in names)


def _failing(variable, name):
    return f"{{% if env_var('{variable}') == '{name}' %}}insert into lake.a.nowhere select 1{{% endif %}}"


def _copy(checkout, name, target):
    if checkout.relations[name].startswith("raw.") and target.endswith("run_log"):
        return f"delete from lake.{checkout.relations[name]}"
    return _COPY.format(f"lake.{checkout.relations[name]}", f"lake.{target}")


def _hooks(checkout, node):
    before, after, table = (
        [_failing("BREAKS", node.name)],
        [_failing("BREAKS_LATE", node.name)],
        checkout.hook_table(node),
    )
    source = node.reads and f"lake.{checkout.relations[node.reads[0]]}"
    if node.hook == "pre-copy":
        before = [_copy(checkout, node.reads[0], table), *before, *after]
    elif node.hook == "copy":
        after.append(_copy(checkout, node.name, table))
    elif node.hook == "consume":
        after.append(f"delete from {source}")
    elif node.hook == "watermark":
        after.append(f"insert into lake.{table} select coalesce(max(id), 0), 0 from {source}")
    return {"pre_hook": before, "post_hook": after}


def _model(checkout, node):
    query = _union(checkout, node.reads, typed=node.typed)
    if not node.reads:
        position = list(checkout.everything).index(node.name)
        query = f"select bigint({{{{ env_var('DAY') }}}} + {position}) as id, bigint({{{{ env_var('BAD') }}}}) as v"
    settings = {
        "append": {"materialized": "incremental", "incremental_strategy": "append"},
        "merge": {"materialized": "incremental", "incremental_strategy": "merge", "unique_key": "id"},
        "snapshot": {"strategy": "check", "check_cols": ["v"], "unique_key": "id"},
    }.get(node.kind, {"materialized": node.kind})
    settings |= {} if node.kind == "ephemeral" else _hooks(checkout, node)
    settings |= {"schema": "logs"} if node.unbranched else {"full_refresh": False} if node.hook else {}
    newer = "select * from ({}) where id > (select coalesce(max(id), 0) from {})"
    if node.kind in ("merge", "snapshot"):
        query = f"select id, max(v) as v from ({query}) group by id"
    elif node.hook == "watermark":
        query = newer.format(query, f"lake.{checkout.hook_table(node)}")
    elif node.kind == "append" and node.reads and node.hook != "consume":
        query = f"{{% if is_incremental() %}}{newer.format(query, '{{ this }}')}{{% else %}}{query}{{% endif %}}"
    return _config(settings) + query


def replay(history, acts, shop):
    shop.profile(threads=1, reuse=False, unbranched=["logs_*"], require_tests="selected" if history.narrows else "all")
    written, branches = {}, {}
    for number, act in enumerate(acts):
        shop.write(dict.fromkeys(written.keys() - act.files.keys()))
        shop.write({name: each for name, each in act.files.items() if written.get(name) != each})
        written = act.files
        if act.kind == "put":
            _put(shop, act)
            continue
        if act.kind == "dbt":
            _dbt(shop, history, act, branches)
        else:
            with mock.patch.dict("os.environ", DAY="0", BAD="0", BREAKS="", BREAKS_LATE=""):
                shop.wap(*(branches.get(each, each) for each in act.words), code=_Failure() if act.failed else 0)
        where = f"after act {number}, {getattr(act, 'command', None) or act.words}, of {history}"
        assert shop.relations() == act.main.keys(), where
        for name, rows in act.main.items():
            if rows is not None and "_dbt_test__audit" not in name:
                # Whether a row that is set aside again is listed again is no matter here.
                arranged = (lambda each: sorted(set(each))) if name.endswith("__quarantine") else sorted
                assert arranged(shop.rows(name, "id", "v")) == arranged(rows), f"{name} {where}"


def _put(shop, act):
    catalog, rows = shop.catalog(), [{"id": id, "v": bad} for id, bad in act.values]
    catalog.create_namespace_if_not_exists(act.relation.partition(".")[0])
    table = catalog.create_table_if_not_exists(act.relation, _SCHEMA)
    table.io = shop.table(act.relation).io
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # That there was nothing to replace.
        (table.append if act.how == "append" else table.overwrite)(
            pyarrow.Table.from_pylist(rows, table.schema().as_arrow())
        )


def _dbt(shop, history, act, branches):
    command, checkout = act.command, SimpleNamespace(relations={each.name: f"a.{each.name}" for each in history.nodes})
    sources = {each.name for each in history.nodes if each.kind == "source"}
    special = {"tests": "resource_type:test", "seeds": "resource_type:seed"}
    words = [command.verb]
    if command.verb == "run-operation":
        query = _copy(checkout, command.select[0], f"a.{command.select[1]}")
        words += [
            "copy",
            "--args",
            f"sql: {'insert into lake.a.nowhere select 1' if command.breaks == command.select[0] else query}",
        ]
    else:
        for flag, names in (("--select", command.select), ("--exclude", command.exclude)):
            named = [f"source:{each}" if each.rstrip("+") in sources else special.get(each, each) for each in names]
            words += [flag, *named] if names else []
    if "result:error+" in command.select:
        shop.write(
            {f"earlier/{each.name}": each.read_bytes() for each in (shop.root / "target").glob("run_results.json")}
        )
        shop.write({"earlier/manifest.json": _manifest(shop)})
        words += ["--state", str(shop.root / "earlier")]
    words += [
        f"--{flag}" for flag in ("full-refresh", "empty", "warn-error") if getattr(command, flag.replace("-", "_"))
    ]
    variables = {f"limit_{name}": each for name, each in act.limits.items()} if command.loose else {}
    environment = {"DAY": str(act.day), "BAD": str(command.bad)}
    environment |= {"BREAKS": command.breaks or "", "BREAKS_LATE": command.breaks_late or ""}
    environment |= {"DBT_WAP_PUBLISH": "manual"} if command.manual else {}
    with mock.patch.object(sys, "stdin", SimpleNamespace(isatty=lambda: command.attended)):
        branch = branches.get(command.branch, command.branch)
        run = shop.dbt(*words, ok=not act.failed, branch=branch, env=environment, **variables)
    if found := re.search(r"Working on branch (\S+)", run.output):
        branches[act.branch] = found[1]


def _manifest(shop):
    with mock.patch.dict("os.environ", DAY="0", BAD="0", BREAKS="", BREAKS_LATE=""):
        return shop.manifest()
