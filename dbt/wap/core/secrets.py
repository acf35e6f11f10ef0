"""Keeps the profile's passwords, tokens and keys out of messages and results."""

import re
from collections.abc import Mapping
from urllib.parse import quote, unquote

_SECRET_KEY = re.compile(
    r"secret|passw|token(?!-)|credential(?!s-provider)|access[.-]?key|[.-]key$|authorization|webhook", re.I
)
_PASSWORD_IN_URL = re.compile(r"://[^/:@]*:(.+)@|[?&;](?:password|token)=([^&;]+)")
# A shorter one is a placeholder for a local server, and hiding it would mangle ordinary words.
_SHORTEST = 8

_known: set[str] = set()


def is_secret(key: str) -> bool:
    return _SECRET_KEY.search(key) is not None


def remember(settings: Mapping[str, object]) -> None:
    """Notes the secret values among these, and the passwords in those that are URLs."""
    for key, value in settings.items():
        if not isinstance(value, str):
            continue
        found = [each for pair in _PASSWORD_IN_URL.findall(value) for each in pair]
        if is_secret(key):
            found += [value, value.rpartition(":")[2], value.rpartition(" ")[2]]
        _known.update(form for each in found for form in (each, unquote(each), quote(each)) if len(form) >= _SHORTEST)


def without_secrets(text: str) -> str:
    for secret in sorted(_known, key=len, reverse=True):
        text = text.replace(secret, "*****")
    return text
