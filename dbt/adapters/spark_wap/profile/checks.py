"""Checks that the parts of a profile share."""

from collections.abc import Iterable

from dbt.wap.core.errors import WapError, suggestion


def check_keys(given: Iterable[str], known: list[str], what: str) -> None:
    for key in given:
        if key not in known:
            hint = suggestion(str(key), known) or f" It can be: {', '.join(sorted(known))}."
            raise WapError(f"Unknown {what} `{key}`.{hint}")


def check_choice(key: str, value: str, choices: list[str]) -> None:
    if value not in choices:
        raise WapError(f"`{key}` cannot be `{value}`. This release knows: {', '.join(choices)}.")
