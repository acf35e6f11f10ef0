"""The commands, flags, exit statuses and `--json` fields of `dbt-wap`, as far as they need no Spark."""

import shlex

import click
import pytest

from dbt.adapters.spark_wap.cli.main import main
from tests.support.golden import assert_golden, fields
from tests.support.stored import unpacked


@pytest.fixture
def stored():
    with unpacked("format-1") as project:
        yield project


def flags(command, path):
    for each in command.params:
        facts = each.to_info_dict()
        kept = {key: facts.get(key) for key in ("required", "multiple", "envvar", "is_flag")}
        default = facts["default"] if isinstance(facts["default"], (str, int)) else None
        yield f"{path} {'/'.join(each.opts + each.secondary_opts)}", {**kept, "default": default, **facts["type"]}
    for name, inner in command.commands.items() if isinstance(command, click.Group) else ():
        yield from flags(inner, f"{path} {name}")


def test_commands_and_flags():
    found = {name: " ".join(f"{k}={v}" for k, v in facts.items() if v) for name, facts in flags(main, "dbt-wap")}
    assert_golden("flags", found)


def test_the_history_reads_as_it_did(stored):
    lines = ["log", "show 2", "show r2", "history sales", "metrics sales", "diff 1..2", "diff rejected"]
    lines += ["branch checkpoints waived", "branch conf waived --engine pyiceberg"]
    assert_golden("history", {line: stored.wap(*line.split(), "--json") for line in lines})
    assert_golden("metrics_csv", stored.wap("metrics", "sales", "--csv").splitlines())


def test_fields_of_what_changes_from_day_to_day(stored):
    lines = ["status rejected", "branches", "spark status", "gc --older-than 0s --yes", "status", "undo 2 --yes"]
    assert_golden("fields", {line: fields(stored.wap(*line.split(), "--json")) for line in lines})


def test_exit_statuses(stored):
    for line, status in {
        "status rejected": 0,
        "publish rejected --dry-run": 1,
        "undo 1 --yes": 1,
        "undo 2": 1,  # Nobody says yes.
        "branch drop rejected": 1,
        "status nowhere": 2,
        "show 99": 2,
        "publish --give-up": 2,
        "waive no_such_test --reason x --branch rejected": 2,
        "branch reset waived": 2,
        "branch create main": 2,
        "log --no-such-flag": 2,
        "log --target nowhere": 2,
    }.items():
        stored.wap(*shlex.split(line), code=status)
