#!/usr/bin/env bash
# Runs the core suite on another Python from conda-forge. Further arguments override the installed packages.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

micromamba create --quiet --yes --channel conda-forge --prefix "$work/env" "python=$1" pip
shift
"$work/env/bin/python" -m pip install --quiet "$checkout[pandas]" "dbt-tests-adapter<1.21" "pytest<10"
if [ $# -gt 0 ]; then
  "$work/env/bin/python" -m pip install --quiet "$@"
fi
cd "$checkout"
"$work/env/bin/python" -m pip list 2>/dev/null | grep "^dbt-core "
"$work/env/bin/pytest" -q tests/unit tests/spark/test_{commands,isolation,guards}.py "tests/spark/test_quarantine.py::test_a_seed_quarantines_too"
