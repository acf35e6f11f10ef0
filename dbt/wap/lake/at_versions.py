"""A read-only view of the lake at versions that no branch holds any longer."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager

from dbt.wap.core.errors import Notify, WapError
from dbt.wap.core.evidence import ABSENT
from dbt.wap.core.names import split_name
from dbt.wap.core.pointers import EXISTS, Change, Changes, Pointer
from dbt.wap.lake.branch import Branch
from dbt.wap.lake.lake import Lake
from dbt.wap.lake.spark_workspace import SparkWorkspace
from dbt.wap.lake.workspace import take


def reading(lake: Lake, branch: Branch | None, progress: Notify) -> closing[SparkWorkspace]:
    return closing(SparkWorkspace(lake, branch, progress, writable=False))


@contextmanager
def pinned(
    lake: Lake, versions: Mapping[str, Change[Pointer]], progress: Notify, *, writable: bool = False
) -> Iterator[SparkWorkspace]:
    """Each relation is at `after`, and at `before` for `published()`. The others are as on main."""
    for name, change in versions.items():
        for pointer in (change.before, change.after):
            if pointer is not None:
                _check_kept(lake, name, pointer.location)
    scratch = lake.branches.open_scratch()
    with closing(SparkWorkspace(lake, scratch, progress, writable=writable)) as workspace:
        take(lake, scratch, versions.keys())
        now = scratch.pointers.get(versions.keys())
        missing = {split_name(name)[0] for name in versions} - scratch.pointers.read().schemas.keys()
        scratch.pointers.reset(
            Changes(
                {name: Change(now.get(name), each.before) for name, each in versions.items()},
                {schema: Change(None, EXISTS) for schema in missing},
            )
        )
        scratch.pointers.apply(Changes({name: each for name, each in versions.items() if each.before != each.after}))
        workspace.learn_spellings()
        yield workspace


def pointer_at(lake: Lake, name: str, version: str) -> Pointer | None:
    if version == ABSENT:
        return None
    _check_kept(lake, name, version)
    return Pointer("view" if lake.storage.metadata(version).is_view else "table", version)


def _check_kept(lake: Lake, name: str, location: str) -> None:
    if not lake.storage.exists(location):
        raise WapError(
            f"That version of {name} has been cleaned away, by `dbt-wap gc` or by maintenance on main, "
            f"so it can no longer be read. It was {location}."
        )
