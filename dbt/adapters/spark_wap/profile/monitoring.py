"""The profile keys `advice` and `alerts`."""

from collections.abc import Mapping
from typing import Any

from dbt.adapters.spark_wap.profile.checks import check_keys
from dbt.wap.core.clock import DURATION_FORM, seconds_in
from dbt.wap.core.errors import WapError
from dbt.wap.core.settings import AdviceSettings, AlertSettings


def advice_of(given: Mapping[str, Any] | None) -> AdviceSettings:
    given = given or {}
    check_keys(given, ["small_files", "small_file_mib", "merge_rewrite", "overwrite"], "`advice` key")
    for key, value in given.items():
        if not isinstance(value, (int, float)) or isinstance(value, bool) or value < 0:
            raise WapError(f"`advice.{key}` must be a number, such as {getattr(AdviceSettings, key)}.")
    return AdviceSettings(**given)


def alerts_of(given: Mapping[str, Any] | None) -> AlertSettings | None:
    """An empty webhook, as from a variable that is not set, turns them off."""
    given = given or {}
    check_keys(given, ["webhook", "repeat_after"], "`alerts` key")
    if (seconds := seconds_in(given.get("repeat_after", "6h"))) is None:
        raise WapError(f"`alerts.repeat_after` must be {DURATION_FORM}.")
    if not (webhook := given.get("webhook")):
        return None
    if not str(webhook).startswith(("https://", "http://")):
        raise WapError("`alerts.webhook` must be an address that starts with https://.")
    return AlertSettings(webhook, seconds)
