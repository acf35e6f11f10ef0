"""Decides between a refresh and a full build, for a dbt command and for `dbt-wap plan` alike."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from dbt.wap.core.errors import WapError
from dbt.wap.core.receipts import Receipt, Why
from dbt.wap.core.words import some
from dbt.wap.lake.workspace import Workspace
from dbt.wap.refresh.declined import DeclinedError
from dbt.wap.refresh.prepare import Preparation, Refresh
from dbt.wap.reuse.contents import Contents
from dbt.wap.reuse.work import Decision, Work
from dbt.wap.spark.sessions.session import Session

_ASKED_FOR = ("off", "full_refresh")


@contextmanager
def declining() -> Iterator[None]:
    """Whatever goes wrong with a refresh, a full build may still work. If not, it says more."""
    try:
        yield
    except DeclinedError:
        raise
    except WapError as error:
        if "__wap_plan_" in str(error):
            raise DeclinedError("software", "Spark's dbt-spark-wap.jar is too old to refresh") from None
        raise DeclinedError("failed", f"a refresh failed: {str(error).splitlines()[0][:300]}") from None


def examined(
    workspace: Workspace, session: Session, work: Work, basis: Receipt, key: Sequence[str] = ()
) -> Preparation:
    preparation = Preparation(workspace, session, work.queries[0], key)
    if unknown := sorted(preparation.inputs - basis.inputs.keys()):
        raise DeclinedError("columns", f"its last run did not read {some(unknown)}")
    return preparation


def worked_out(preparation: Preparation, contents: Contents, work: Work, basis: Receipt) -> tuple[Refresh, Why]:
    changed = [each for each in contents.changed(basis.inputs) if each in preparation.inputs]
    refresh = preparation.refresh(work.key, {name: basis.inputs[name].snapshots for name in changed})
    return refresh, Why("input", f"{some(changed)} changed") if changed else Why("hooks", "its hooks have to run")


def full_build(workspace: Workspace, work: Work, why: Why) -> Decision:
    """For work that asks for a refresh. With `refresh: incremental` it fails, unless that build is wanted."""
    present = workspace.pointers([work.key]).get(work.key)
    if work.refresh == "incremental" and present and present.kind == "table" and why.code not in _ASKED_FOR:
        return Decision("refused", why)
    return Decision("built", why)
