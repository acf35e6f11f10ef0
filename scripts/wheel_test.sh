#!/usr/bin/env bash
# Installs the built wheel outside the checkout, with an empty jar cache, and runs the demo with it.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"${PYTHON:-python3}" -m build --wheel --outdir "$work/dist" "$checkout" >"$work/build.log" 2>&1 || { cat "$work/build.log"; exit 1; }
"${PYTHON:-python3}" -m venv "$work/env"
cd "$work"
env/bin/python -m pip install --quiet --constraint "$checkout/constraints.txt" dist/*.whl
DBT_WAP_CACHE="$work/cache" env/bin/python "$checkout/scripts/demo.py" "$work/demo"
