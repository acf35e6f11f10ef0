"""`dbt-wap failures` and `dbt-wap waive`."""

import click

from dbt.adapters.spark_wap.cli.names import test_among
from dbt.adapters.spark_wap.cli.output import cut, json_option, limit_option, print_json, print_rows, progress, working
from dbt.adapters.spark_wap.cli.target import TEST_NAMES, Target, branch_option, with_target
from dbt.wap.commands.failing_rows import failing_rows
from dbt.wap.commands.status import look_at, required_branch
from dbt.wap.commands.waive import waivable
from dbt.wap.commands.waive import waive as waive_test
from dbt.wap.core.author import current_origin
from dbt.wap.core.clock import moment
from dbt.wap.core.errors import WapError
from dbt.wap.core.words import aligned, count
from dbt.wap.gate.advice import next_steps

_RUNS_SEARCHED = 200
_VERBS = {"fail": "failed", "warn": "warned", "error": "could not run"}

_test = click.argument("test", shell_complete=TEST_NAMES)


@click.command()
@_test
@branch_option("any of this target's")
@limit_option(20, "rows")
@json_option
@with_target
def failures(target: Target, test: str, branch: str | None, limit: int, as_json: bool) -> None:
    """Show the rows for which TEST last failed or warned, on the versions that it read then.

    \b
      dbt-wap failures not_null_sales_price
      dbt-wap failures not_null_sales_price --branch pr-42 --limit 0 --json
    """
    lake = target.lake
    named = branch or lake.settings.branch
    runs = lake.runs.own(_RUNS_SEARCHED, named and lake.branches.stored_name(named))
    if named and not runs:
        lake.branches.get(named)
    results = [(run, each) for run in runs for each in run.document.get("tests", ())]
    newest = {each["name"]: run for run, each in reversed(results)}  # A test that is edited gets a new id.
    names = {each["id"]: each["name"] for run, each in results if run is newest[each["name"]] or each["id"] == test}
    test_id = test_among(test, names, "the tests of recent runs")
    own = [(run, each) for run, each in results if each["id"] == test_id]
    run, result = next(((run, each) for run, each in own if each["status"] != "pass"), own[0])
    if result["status"] == "pass":
        raise WapError(f"{result['name']} has passed in every recent run, so it has no failing rows.")
    with working("Running the test's query in Spark"):
        rows = failing_rows(lake, run, result, limit + 1 if limit else None, progress)
    if as_json:
        facts = {"test": result["name"], "result": result["status"], "failures": result["failures"]}
        print_json({**facts, "run": f"r{run.number}", "branch": run.branch, **cut(rows, limit)})
        return
    since = " It has passed since." if own[0][0] is not run else ""
    click.echo(
        f"{result['name']} {_VERBS[result['status']]} with {count(result['failures'], 'row')} on branch "
        f"{run.branch}, in run r{run.number} at {moment(run.started_ms)}.{since}\n"
    )
    print_rows(rows, limit)


@click.command()
@_test
@click.option("--reason", required=True, help="Why. It is kept with the publication, beside your name.")
@branch_option("that of the last command")
@with_target
def waive(target: Target, test: str, reason: str, branch: str | None) -> None:
    """Make TEST only warn on the versions that the branch has now. A new version has to pass it again.

    \b
      dbt-wap waive not_null_sales_price --reason "Free samples have no price"
    """
    lake = target.lake
    found = required_branch(lake, branch)
    tests = waivable(lake, found)
    test_id = test_among(test, {each.id: each.name for each in tests.values()}, f"the tests on branch {found.name}")
    waive_test(lake, found, tests[test_id], current_origin(target.root).actor, reason, progress)
    click.echo(f"Waived {tests[test_id].name} on the present versions of branch {found.name}. Main is unchanged.")
    for line in aligned(next_steps(look_at(lake, found), lake.settings)):
        click.echo(line)
