#!/usr/bin/env bash
# Builds the sdist and from it the wheel, installs that outside the checkout, and builds the sample and runs
# `dbt init` with it. With --all it installs with pip, as the README does, runs the whole demo, checks the class-data
# archive, and also builds the sample from the sdist and from a git URL.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
python=${VENV_PYTHON:-$checkout/.venv/bin/python}
all=${1:-}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

uv() { "$python" -m uv "$@"; }

install() {
  local arguments=(install --quiet --constraint "$checkout/constraints.txt" "$1")
  if [ "$all" = --all ]; then
    env/bin/python -m pip "${arguments[@]}"
  else
    # Making .venv left Spark in uv's cache. Online, a mirror's headers can have it fetched and built again.
    arguments+=(--python env/bin/python)
    uv pip "${arguments[@]}" --offline 2>/dev/null || uv pip "${arguments[@]}"
  fi
}

build_sample() {
  rm -rf sample && cp -r "$checkout/sample_project" sample && rm -rf sample/lake sample/target
  (cd sample && ../env/bin/dbt build | grep "Published .* relations")
}

cd "$work"
export DBT_WAP_CACHE="$work/cache" DBT_WAP_ARCHIVE=false
[ "$all" != --all ] || DBT_WAP_ARCHIVE=true
uv build --quiet --python "$python" --out-dir dist "$checkout"
"$python" -m venv env
install dist/*.whl

if [ "$all" = --all ]; then
  env/bin/python "$checkout/scripts/demo.py" "$work/demo"
  # Its first command left a process to make the class-data archive.
  for _ in $(seq 300); do compgen -G "cache/classes-*.jsa" >/dev/null && break || sleep 1; done
else
  build_sample
fi

# `dbt init` lists only adapters that are really installed, so it is tried here.
number=$( (env/bin/dbt init listing --profiles-dir "$work" </dev/null || true) | sed -n 's/^\[\([0-9]*\)\] spark_wap$/\1/p')
printf '%s\n\n\n' "$number" | env/bin/dbt init shop --profiles-dir "$work" >/dev/null
listing="-Xlog:class+load:file=$work/classes-%p.log"
(cd shop && JAVA_TOOL_OPTIONS=$listing ../env/bin/dbt debug --profiles-dir "$work" | grep "All checks passed")

[ "$all" = --all ] || exit 0

grep --no-filename "org.apache.spark.SparkContext source: shared objects file" classes-*.log

# A checkout need not have its .git, so the repository is made from the same files.
mkdir repository && tar -xzf dist/*.tar.gz -C repository --strip-components 1 --no-same-owner && rm repository/PKG-INFO
git -C repository init --quiet && git -C repository add --all
git -C repository -c user.name=test -c user.email=test@localhost commit --quiet --message test

for source in dist/*.tar.gz "git+file://$work/repository"; do
  env/bin/python -m pip uninstall --quiet --yes dbt-spark-wap
  install "$source"
  build_sample
done
