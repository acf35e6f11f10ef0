"""Runs real packages' own projects on dbt-spark and on this adapter: `python -m tests.packages --help`."""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

from tests.packages.compare import comparable, faults, tally
from tests.packages.edr import report_faults
from tests.packages.projects import OURS, PEER, download, find, lay_out
from tests.packages.suites import SUITES

CHECKOUT = Path(__file__).parents[2]
QUIET = {
    "DBT_WAP_ARCHIVE": "false",
    "DO_NOT_TRACK": "1",
    "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
    "SPARK_LOCAL_IP": "127.0.0.1",
}


def outcome(suite, adapter, sources, work, *, keep):
    """Each runs in a process, and so a JVM, of its own."""
    folder = work / suite.package / adapter
    if not (keep and (folder / "outcome.json").exists()):
        lay_out(suite, adapter, sources, folder)
        with (folder / "output.txt").open("w") as output:
            command = [sys.executable, "-m", "tests.packages.play", suite.package]
            environment = {**os.environ, "PYTHONPATH": str(CHECKOUT)}
            if subprocess.run(command, cwd=folder, env=environment, stdout=output, stderr=output).returncode:
                sys.exit(f"{suite.package} stopped on {adapter}. See {output.name}")
    return json.loads((folder / "outcome.json").read_text())


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.packages")
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"Default: all of {', '.join(SUITES)}.")
    parser.add_argument("--from", dest="source", type=Path, help="A folder of the packages. Default: `dbt deps`.")
    parser.add_argument("--work", type=Path, default=CHECKOUT / "build" / "packages")
    parser.add_argument("--keep", action="append", default=[], choices=[PEER, OURS], help="Use its last outcome.")
    options = parser.parse_args()
    if unknown := set(options.suites) - SUITES.keys():
        parser.error(f"There is no suite {', '.join(sorted(unknown))}.")
    os.environ.update(QUIET)
    work, suites = options.work.resolve(), [SUITES[name] for name in options.suites or SUITES]
    sources = find(options.source.resolve()) if options.source else download(work / "downloads")
    if missing := {name for each in suites for name in (each.package, *each.needs)} - sources.keys():
        parser.error(f"No project in the folder is called {', '.join(sorted(missing))}.")
    wrong = 0
    for suite in suites:
        peer, ours = (outcome(suite, each, sources, work, keep=each in options.keep) for each in (PEER, OURS))
        found = list(faults(suite, peer, ours))
        if suite.package == "elementary" and OURS not in options.keep:
            found += report_faults(work / suite.package / OURS, work / "edr")
        wrong += len(found)
        compared = len(comparable(suite, peer))
        summary = f"{tally(ours)} nodes pass, and {tally(peer)} on dbt-spark. {compared} relations compared."
        print(f"{suite.package}: {summary}", *found, sep="\n  ", flush=True)
    return wrong


if __name__ == "__main__":
    sys.exit(bool(main()))
