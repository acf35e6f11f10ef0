"""Keeps the state database from growing without end where nobody runs `dbt-wap gc`. No file is deleted here."""

from contextlib import suppress

from sqlalchemy import select

from dbt.wap.commands.hidden_tables import discard, unneeded_placeholders
from dbt.wap.core.clock import now_ms
from dbt.wap.core.errors import WapError
from dbt.wap.lake.lake import Lake
from dbt.wap.state import schema

DAY_MS = 86_400_000
KEPT_BRANCHES = 20
_RUN_DAYS = 30
_DRAFT_DAYS = 90
_METRIC_DAYS = 400


def tidy(lake: Lake) -> None:
    _retire_branches(lake)
    if lake.catalog.lending:
        with suppress(WapError):  # They are left for `gc`, which says what is wrong.
            discard(lake, unneeded_placeholders(lake, [lake.branches.at(each) for each in lake.register.open()]))
    branches, commands, runs, drafts = schema.branches, schema.commands, schema.runs, schema.drafts
    receipts = schema.receipts
    cutoff = now_ms() - _RUN_DAYS * DAY_MS
    closed = select(branches.c.id).where(branches.c.status != "open")
    old = (commands.c.started_ms < cutoff) & (commands.c.settled | commands.c.branch_id.in_(closed))
    with lake.database.transaction() as connection:
        connection.execute(runs.delete().where(runs.c.command.in_(select(commands.c.number).where(old))))
        connection.execute(commands.delete().where(old))
        connection.execute(schema.passes.delete().where(schema.passes.c.used_ms < now_ms() - _DRAFT_DAYS * DAY_MS))
        connection.execute(schema.writes.delete().where(schema.writes.c.at_ms < now_ms() - _METRIC_DAYS * DAY_MS))
        connection.execute(receipts.delete().where(receipts.c.made_ms < now_ms() - _METRIC_DAYS * DAY_MS))
        connection.execute(schema.adoptions.delete().where(schema.adoptions.c.donor_id.not_in(select(branches.c.id))))
        connection.execute(drafts.delete().where(drafts.c.created_ms < now_ms() - _DRAFT_DAYS * DAY_MS))
        connection.execute(
            branches.delete().where(
                branches.c.status != "open",
                (branches.c.used_ms < cutoff) | (branches.c.kind == "scratch"),
                ~select(commands.c.number).where(commands.c.branch_id == branches.c.id).exists(),
                ~select(drafts.c.location).where(drafts.c.branch_id == branches.c.id).exists(),
            )
        )


def _retire_branches(lake: Lake) -> None:
    """Each failed `dbt build` leaves a branch. Those that a person named, or has yet to publish, stay."""
    left = [each for each in lake.register.surely_own() if each.kind in ("build", "aside") and each.publish == "auto"]
    for entry in left[KEPT_BRANCHES:]:
        branch = lake.branches.at(entry)
        if not lake.branches.is_in_use(branch):
            lake.branches.close(branch, "dropped")
