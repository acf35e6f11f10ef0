"""Ends a publication that no gate is waiting for: an undo, or one that another command left unfinished."""

from dbt.wap.core.errors import Notify
from dbt.wap.lake.lake import Lake
from dbt.wap.monitor.lineage.announce import announce_publication
from dbt.wap.publish import journal
from dbt.wap.state.publications import Publication


def carry_out(lake: Lake, number: int, notify: Notify, *, give_up: bool = False) -> Publication:
    try:
        return journal.finish(lake, number, give_up=give_up)
    finally:  # One that stopped half way has changed main too.
        announce_publication(lake, number, notify)
