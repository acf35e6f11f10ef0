"""What becomes of a branch's receipts and marks when the gate opens."""

from dbt.wap.gate.outcome import Outcome
from dbt.wap.lake.branch import Branch
from dbt.wap.lake.lake import Lake


def hand_over(lake: Lake, branch: Branch, outcome: Outcome) -> None:
    """If the publish then fails, main has receipts that its tables do not match, which costs a rebuild."""
    now, record, project = branch.pointers.read().relations, outcome.record, outcome.project
    lake.receipts.publish(branch.entry.id, {it.location for name, it in now.items() if name not in outcome.held_back})
    if record.reused and not outcome.held_back:
        tested = {each.test.id for each in record.results}
        waiting = project.reads(
            parent for each in project.tests.values() if each.id not in tested for parent in each.parents
        ) - {name for each in record.results for name in each.reads}
        branch.ledger.clear_marks(record.reused.keys() - waiting, ["reused"])
