"""Tells a webhook of rejections, conflicts and recoveries. Nothing that happens here changes a run's result."""

import contextlib
import html
import threading
from collections.abc import Collection

from sqlalchemy import select

from dbt.wap.core.clock import now_ms
from dbt.wap.core.digest import sha256
from dbt.wap.core.errors import Notify, WapError
from dbt.wap.gate.explain import reasons
from dbt.wap.gate.outcome import Outcome
from dbt.wap.lake.lake import Lake
from dbt.wap.state.schema import alerts

_WAIT_SECONDS = 5


def alert_on(lake: Lake, outcome: Outcome, text: str, *, failed: bool, notify: Notify) -> None:
    staged = outcome.changes.relations.keys()
    if outcome.publication is not None:
        _recovery(lake, outcome.passing.relations.keys(), text, notify)
    elif failed:
        found = list(reasons(outcome))
        # Not the number of rows, nor the branch: tomorrow's run of the same failure has others.
        causes = [each for each in found if each.kind in ("failed", "conflict")] or found
        tested = outcome.project.reads(parent for each in outcome.verdict.failed for parent in each.test.parents)
        at_fault = {*outcome.conflicts, *(tested & staged)} or {*outcome.verdict.blocked, *staged}
        event = "conflict" if outcome.conflicts else "rejected"
        alert_failure(lake, event, str(sorted((each.kind, each.subject) for each in causes)), at_fault, text, notify)


def alert_failure(lake: Lake, event: str, cause: str, relations: Collection[str], text: str, notify: Notify) -> None:
    settings = lake.settings.alerts
    if settings is None:
        return
    key = {"owner": _owner(lake), "signature": sha256(cause)}
    try:
        last = lake.database.read(select(alerts.c.sent_ms).filter_by(**key)).scalar()
    except WapError:  # That the state database is down is news too.
        _post(lake, event, text, notify)
        return
    if (last is None or now_ms() - last >= settings.repeat_seconds * 1000) and _post(lake, event, text, notify):
        with contextlib.suppress(WapError), lake.database.transaction() as connection:
            connection.execute(alerts.delete().filter_by(**key))
            connection.execute(alerts.insert(), {**key, "relations": sorted(relations), "sent_ms": now_ms()})


def _recovery(lake: Lake, published: Collection[str], text: str, notify: Notify) -> None:
    """Another job's success on the same target is no recovery: one of the failed relations has to be published."""
    if lake.settings.alerts is None:
        return
    own = alerts.c.owner == _owner(lake)
    with contextlib.suppress(WapError):
        open_alerts = lake.database.read(select(alerts.c.signature, alerts.c.relations).where(own))
        recovered = [
            each.signature for each in open_alerts if not each.relations or set(each.relations) & set(published)
        ]
        if recovered and _post(lake, "recovered", text, notify):
            lake.database.write(alerts.delete().where(own, alerts.c.signature.in_(recovered)))


def _owner(lake: Lake) -> str:
    return sha256(f"{lake.owner.catalog_id}\0{lake.owner.staging_branch}")


def _post(lake: Lake, event: str, text: str, notify: Notify) -> bool:
    import requests

    settings = lake.settings
    assert settings.alerts is not None
    message = f"*{settings.project} ({settings.target}): {event}*\n```{text.replace('```', '`')}```"
    body = {
        "text": html.escape(message, quote=False),
        "event": event,
        "project": settings.project,
        "target": settings.target,
    }
    ending = [f"no answer within {_WAIT_SECONDS} seconds"]

    def send(url: str) -> None:
        try:
            status = requests.post(url, json=body, timeout=_WAIT_SECONDS, allow_redirects=False).status_code
            ending.append("" if 200 <= status < 300 else f"it answered {status}")
        except Exception as error:  # Its text would give away the address, which is the secret.
            ending.append(type(error).__name__)

    # A timeout bounds each read, and not a server that drips its answer.
    sender = threading.Thread(target=send, args=(settings.alerts.webhook,), daemon=True)
    sender.start()
    sender.join(_WAIT_SECONDS)
    if problem := ending[-1]:
        notify(f"The alert was not delivered ({problem}). Check `alerts.webhook` in the profile.")
    return not problem
