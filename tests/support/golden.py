"""Compares what users and programs rely on with a recorded copy. `GOLDEN=write` records it again."""

import json
import os
from pathlib import Path

FOLDER = Path(__file__).parents[1] / "public" / "golden"


def _recorded(name, found):
    file = FOLDER / f"{name}.json"
    if os.environ.get("GOLDEN") == "write":
        file.write_text(json.dumps(found, indent=1, sort_keys=True) + "\n")
    return json.loads(file.read_text())


def assert_golden(name, found):
    assert json.loads(json.dumps(found)) == _recorded(name, found)


def assert_keeps_golden(name, found):
    """Each recorded field is still there. Others may have come, and what was empty may have been filled."""

    def is_kept(line, lines):
        path, _, kind = line.rpartition(": ")
        inside = {"list": f"{path}[]", "dict": f"{path}."}.get(kind)
        return line in lines or (inside is not None and any(each.startswith(inside) for each in lines))

    recorded = _recorded(name, found)
    lost = [(key, line) for key, lines in recorded.items() for line in lines if not is_kept(line, found.get(key, ()))]
    assert not lost, lost


def fields(value, path=""):
    """Each path in a JSON document with its type. A key with a dot in it is a name, and not a field."""
    if isinstance(value, dict) and value:
        steps = {key: "*" if "." in key else key for key in value}
        return sorted({line for key, each in value.items() for line in fields(each, f"{path}.{steps[key]}")})
    if isinstance(value, list) and value:
        return sorted({line for each in value for line in fields(each, f"{path}[]")})
    return [f"{path}: {type(value).__name__}"]
