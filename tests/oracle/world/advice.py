"""Reads the commands that the product advises out of its own words."""

import re
import shlex

from tests.oracle.script import Dbt

_DETOURS = {"status", "failures", "log", "branches", "checkpoints", "diff", "reset", "waive"}
_COMMAND = re.compile(r"(?:DBT_WAP_\w+=\S+ )*\bdbt(?:-wap)? [a-z].*")


def advised(text):
    """Each line of commands that would change something. A command is a `Dbt`, or the words after `dbt-wap`."""
    for line in text.splitlines():
        found = re.search(r":\s+(" + _COMMAND.pattern + ")", line)
        if found is None or "MACRO" in line:  # Only the user knows which.
            continue
        commands = [_parse(each) for each in re.split(r"\s{2,}|\s\(", found[1])[0].rstrip(".").split(" && ")]
        if isinstance(commands[0], Dbt) or not _DETOURS.intersection(commands[0][:2]):
            yield commands, line


def _parse(command):
    words, environment = shlex.split(command), {}
    while "=" in words[0]:
        key, _, value = words.pop(0).partition("=")
        environment[key] = value
    if words[0] == "dbt-wap":
        return words[1:]
    verb, *rest = words[1:]
    full_refresh = "--full-refresh" in rest
    rest = [each for each in rest if each != "--full-refresh"]
    if rest and (rest[0] not in ("--select", "-s") or any(each.startswith("-") for each in rest[1:])):
        raise ValueError(f"The world cannot type: {command}")
    select = tuple(each.rpartition(".")[2] for each in rest[1:])
    return Dbt(verb, select, branch=environment.get("DBT_WAP_BRANCH"), attended=True, full_refresh=full_refresh)
