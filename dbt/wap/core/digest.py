"""Hashes that name and compare things. Users have them stored, so their values must never change."""

import hashlib
import json


def sha256(content: str | bytes) -> str:
    return hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()


def digest(*parts: object) -> str:
    return sha256(json.dumps(parts, sort_keys=True, default=str))[:32]
