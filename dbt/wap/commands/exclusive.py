"""The turn that a command takes to change a branch or main."""

from collections.abc import Iterator
from contextlib import contextmanager

from dbt.wap.core.errors import Notify
from dbt.wap.lake.lake import Lake
from dbt.wap.publish.journal import finish


@contextmanager
def settled(lake: Lake, notify: Notify) -> Iterator[None]:
    """The lake's lock, with no publication pending. It must not be held already."""
    while True:
        with lake.lock():
            pending = lake.publications.pending()
            if not pending:
                yield
                return
        for each in pending:
            if finish(lake, each.number).status == "complete":
                notify(f"Finished publication {each.number} from branch {each.branch}, which had been left half done.")
