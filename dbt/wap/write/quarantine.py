"""The rules by which rows go to quarantine, and their limits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from dbt.wap.core.errors import WapError


@dataclass(frozen=True)
class Rule:
    test: str
    kind: str
    arguments: Mapping[str, Any]
    where: str | None
    max_fraction: float


def check_fractions(rules: Sequence[Rule], total: int, failing: int, by_rule: Sequence[int]) -> None:
    """Each test has its own limit, and together they may not take more than the largest."""
    limits = [(each.test, count, each.max_fraction) for each, count in zip(rules, by_rule, strict=True)]
    for name, count, most in [*limits, ("its tests together", failing, max(each.max_fraction for each in rules))]:
        if total and count / total > most:
            raise WapError(
                f"{count:,} of the batch's {total:,} rows ({count / total:.1%}) fail {name}, and `max_fraction` is "
                f"{most}. Nothing was written. Fix the input, or raise `max_fraction`."
            )
