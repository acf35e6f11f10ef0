"""The last word of a dbt command: where its work now is, and whether that is a failure."""

from dataclasses import dataclass

from dbt.adapters.spark_wap.dbt_internals import messages
from dbt.wap.commands.dbt_command import Work
from dbt.wap.core.errors import WapError
from dbt.wap.core.evidence import CommandStatus
from dbt.wap.core.words import count
from dbt.wap.gate.decide import is_stalled
from dbt.wap.gate.explain import next_steps, summary
from dbt.wap.gate.outcome import Outcome
from dbt.wap.lake.spark_workspace import Site
from dbt.wap.monitor.alerts import alert_failure, alert_on
from dbt.wap.publish.deferred import run_held_calls


@dataclass(frozen=True)
class Conclusion:
    text: str
    failed: bool = False
    published: bool = False

    def log(self) -> None:
        if not self.text:
            return
        messages.info("")
        (messages.error if self.failed else messages.success if self.published else messages.info)(self.text)


def conclude(site: Site, work: Work | None, command: str, status: CommandStatus) -> Conclusion:
    if work is None:
        return Conclusion(_whereabouts(site, command))
    lake = site.workspace.lake
    try:
        outcome = work.finish(status, site.views, messages.warning)
    except WapError as error:
        alert_failure(lake, "rejected", type(error).__name__, (), str(error), messages.warning)
        raise
    conclusion = _judged(site, work, outcome)
    alert_on(lake, outcome, conclusion.text, failed=conclusion.failed, notify=messages.warning)
    return conclusion


def _judged(site: Site, work: Work, outcome: Outcome) -> Conclusion:
    settings = site.workspace.lake.settings
    text = summary(outcome, settings)
    if outcome.released:
        return after_publish(site, outcome, text)
    if work.request.has_vars and any(label in ("Test", "Mend") for label, _ in next_steps(outcome, settings)):
        text += "\nGive dbt the same --vars again."  # They are not repeated, as this text also goes to alerts.
    if _is_stalled(work, outcome):
        text += (
            "\nThis command has now passed again with nothing published in between, so its schedule never "
            "publishes.\nAdd the awaited tests to it, use `dbt build`, or set `publish: manual`."
        )
        return Conclusion(text, failed=True)
    return Conclusion(text, failed=_is_failure(work, outcome))


def after_publish(site: Site, outcome: Outcome, text: str) -> Conclusion:
    """Runs the maintenance that was held back."""
    calls = outcome.held_calls
    failures = run_held_calls(site.workspace.lake, site.launch, calls)
    if calls and outcome.publication is None:
        text = "Nothing was staged."
    if failures:
        listed = "".join(f"\n  {failure}" for failure in failures)
        return Conclusion(
            f"{text}\nThat stands, but {count(len(failures), 'maintenance call')} then failed on main:{listed}",
            True,
        )
    ran = f"\nRan {count(len(calls), 'maintenance call')} on main." if calls else ""
    return Conclusion(text + ran, published=outcome.publication is not None)


def _whereabouts(site: Site, command: str) -> str:
    branch = site.workspace.branch
    if branch is None:
        return "" if command == "debug" else "Worked on main itself, without an audit (`wap: false`)."
    if command == "debug":
        return ""
    if command == "freshness":
        return "Read main."
    if branch.entry.kind == "scratch":
        return "Built on a throw-away branch, as the data is empty or sampled. Main is unchanged."
    return f"Read branch {branch.name}." if branch.changes().relations else "Read main: nothing is staged."


def _is_failure(work: Work, outcome: Outcome) -> bool:
    verdict, automatic = outcome.verdict, work.branch.publishes_itself
    if verdict.command_failed or outcome.conflicts or (automatic and verdict.broken_views):
        return True
    if work.command.name == "build":
        return automatic and not work.request.partial
    return work.command.name == "test" and verdict.rejects


def _is_stalled(work: Work, outcome: Outcome) -> bool:
    waits = work.branch.publishes_itself and not work.request.attended and not outcome.verdict.running
    return waits and bool(outcome.changes) and is_stalled(outcome.record, work.command.number)
