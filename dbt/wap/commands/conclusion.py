"""The last word of a dbt command: where its work now is, and whether that is a failure."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from dbt.wap.commands.running import Running
from dbt.wap.commands.stalled import is_stalled
from dbt.wap.commands.status import reminder
from dbt.wap.core.errors import Notify
from dbt.wap.core.words import count
from dbt.wap.gate.explain import summary
from dbt.wap.gate.outcome import Outcome
from dbt.wap.lake.lake import Lake
from dbt.wap.publish.deferred import run_held_calls


@dataclass(frozen=True)
class Conclusion:
    text: str
    failed: bool = False
    published: bool = False

    def with_notes(self, notes: Sequence[str]) -> "Conclusion":
        return replace(self, text="\n".join([self.text, *notes]))


def conclude(lake: Lake, running: Running, outcome: Outcome, notify: Notify) -> Conclusion:
    return _judged(lake, running, outcome, notify).with_notes(running.notes)


def _judged(lake: Lake, running: Running, outcome: Outcome, notify: Notify) -> Conclusion:
    settings = lake.settings
    text, automatic = summary(outcome, settings), running.branch.publishes_itself(settings)
    if outcome.released and not outcome.changes and running.reusing.has_spared_all(running.project, running.command):
        text = "Nothing to do: nothing has changed since the last run. Main is unchanged."
    if outcome.released:
        return after_publish(lake, outcome, text, notify)
    text = "\n".join([text, *reminder(lake, outcome)])
    if is_stalled(lake, running, outcome):
        ways = "Add the awaited tests to it, use `dbt build`, or set `publish: manual`."
        if not automatic:
            ways = "Someone opened the staging branch for publishing by hand. Publish that branch, or drop it."
        text += "\nThis job keeps succeeding with nothing published in between, so its schedule never "
        text += f"publishes.\n{ways}"
        return Conclusion(text, failed=True)
    return Conclusion(text, failed=_is_failure(running, outcome, automatic))


def after_publish(lake: Lake, outcome: Outcome, text: str, notify: Notify) -> Conclusion:
    """Runs the maintenance that was held back."""
    calls = outcome.held_calls
    failures = run_held_calls(lake, calls, notify)
    if calls and outcome.publication is None:
        text = "Nothing was staged."
    if failures:
        listed = "".join(f"\n  {failure}" for failure in failures)
        calls_failed = f"{count(len(failures), 'maintenance call')} then failed on main"
        return Conclusion(f"{text}\nThe publish succeeded, but {calls_failed}:{listed}", failed=True)
    ran = f"\nRan {count(len(calls), 'maintenance call')} on main." if calls else ""
    return Conclusion(text + ran, published=outcome.publication is not None)


def _is_failure(running: Running, outcome: Outcome, automatic: bool) -> bool:
    verdict = outcome.verdict
    if verdict.command_failed or (automatic and (outcome.conflicts or verdict.broken_views or outcome.errors)):
        return True
    if running.command.name == "build":
        has_failed = any(each.command == running.command.number for each in verdict.failed)
        return has_failed or (automatic and not running.request.partial)
    return running.command.name == "test" and verdict.rejects
