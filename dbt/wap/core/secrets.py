"""Keeps the profile's passwords, tokens and keys out of messages and results."""

import re
from collections.abc import Mapping, Sequence
from urllib.parse import quote, unquote

_SECRET_KEY = re.compile(
    r"secret|passw|token(?!-)|credential(?!s-provider)|access[.-]?key|[.-]key$|authorization|webhook", re.I
)
_PASSWORD_IN_URL = re.compile(r"://[^/:@]*:(.+)@|[?&;](?:password|token)=([^&;]+)")
_HIDDEN = "*****"
# Hiding a shorter one wherever it occurs would mangle ordinary text.
_SHORTEST = 8

_known: set[str] = set()
_public: set[str] = set()  # The profile's other values.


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
        else:
            _public.add(without_url_password(value))
        _known.update(form for each in found for form in (each, unquote(each), quote(each)) if form)


def without_url_password(value: str) -> str:
    """For a setting that has to go on working, where any other match of a secret is a coincidence."""
    return _PASSWORD_IN_URL.sub(lambda found: _HIDDEN.join(found[0].rsplit(found[1] or found[2], 1)), value)


def without_secrets(text: str) -> str:
    for secret in sorted(_known, key=len, reverse=True):
        if secret not in text:
            continue
        word = re.escape(secret)
        if len(secret) >= _SHORTEST and not secret.isalpha():
            text = text.replace(secret, _HIDDEN)
        elif len(secret) >= _SHORTEST and not any(secret in each for each in _public):
            text = re.sub(rf"(?<![A-Za-z]){word}(?![A-Za-z])", _HIDDEN, text)
        else:  # To hide `postgres` in postgresql:// would be to give it away.
            given = rf"""(:(?={word}@)|(?i:passw|secret|token|credential|key)[\w.-]*['"]?\s*[=:]\s*['"]?)"""
            text = re.sub(rf"{given}{word}(?!\w)", rf"\1{_HIDDEN}", text)
    return text


def setting_without_secrets(row: Sequence[object]) -> tuple[str, ...]:
    """A setting's name, followed by its value and whatever else is said of it."""
    name, *others = map(str, row)
    hide = [_HIDDEN if is_secret(name) and each in _known else without_secrets(each) for each in others]
    return without_secrets(name), *hide
