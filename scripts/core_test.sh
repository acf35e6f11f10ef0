#!/usr/bin/env bash
# Runs the core suite on another Python from conda-forge. A second argument is a file of overrides for uv.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

micromamba create --quiet --yes --channel conda-forge --prefix "$work/env" "python=$1" pip
packages=("$checkout[connect,openlineage]" "dbt-tests-adapter<1.21" "pytest<10" sqlglot)
if [ $# -gt 1 ]; then
  "$work/env/bin/python" -m pip install --quiet uv
  "$work/env/bin/uv" pip install --quiet --python "$work/env/bin/python" --override "$2" "${packages[@]}"
else
  "$work/env/bin/python" -m pip install --quiet "${packages[@]}"
fi
cd "$checkout"
"$work/env/bin/python" -m pip list 2>/dev/null | grep "^dbt-core "
"$work/env/bin/pytest" -q tests/unit tests/spark/test_{commands,isolation,guards}.py "tests/spark/test_quarantine.py::test_a_seed_quarantines_too"
