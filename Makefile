PYTHON ?= python3
# Each worker runs a Spark JVM of its own.
WORKERS ?= 2
BIN := .venv/bin
MARKS := not slow
PIP_INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
UV_INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt

export DO_NOT_TRACK := 1
export DBT_SEND_ANONYMOUS_USAGE_STATS := false
export AWS_EC2_METADATA_DISABLED := true
# uv leaves each module to be compiled at its first import, which must not happen again in every process.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-all check lint types unit suite format bench release-test matrix oracle oracle-released values refreshes packages

# It has an environment of its own, without the tools and servers' clients that the tests need.
DEMO := build/demo-venv/bin
demo: $(DEMO)/installed
	$(DEMO)/python scripts/demo.py build/demo

$(DEMO)/installed: pyproject.toml constraints.txt
	@echo "Installing dbt, Spark and this package. Most of the wait is for Spark, a download of 450 MB."
	$(PYTHON) -m venv build/demo-venv
	$(DEMO)/python -m pip install --quiet --constraint constraints.txt uv
	$(DEMO)/uv pip install --compile-bytecode --python $(DEMO)/python --constraint constraints.txt --editable . \
		|| $(DEMO)/python -m pip install --constraint constraints.txt --editable .
	$(DEMO)/dbt-wap spark jars build/demo-venv/jars --project-dir sample_project --profiles-dir sample_project
	touch $@

test: lint
	$(MAKE) -j2 types suite

test-all: lint
	$(MAKE) -j2 types suite MARKS=

check: lint
	$(MAKE) -j2 types unit

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

types: .venv/installed
	$(BIN)/mypy

unit: .venv/installed
	$(BIN)/pytest -q -m "$(MARKS)" tests/unit

suite: .venv/installed
	$(BIN)/pytest -q -m "$(MARKS)" -n $(WORKERS) --no-loadscope-reorder --durations 20

format: .venv/installed
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

bench: .venv/installed
	$(PIP_INSTALL) dbt-duckdb psutil
	$(BIN)/python -m benchmarks $(PARTS)

# Fresh seeds, unless SEED is given. Each worker takes a share.
HISTORIES ?= 100000
SEED ?= $(shell date +%s)000000
oracle: .venv/installed
	seq $(WORKERS) | xargs -P $(WORKERS) -I SHARD $(BIN)/python -m tests.oracle --histories $(HISTORIES) --seed $(SEED) --shard SHARD/$(WORKERS)
	SCHEDULES=300 $(BIN)/pytest -q -n $(WORKERS) tests/oracle/test_schedules.py
	$(BIN)/python -m tests.oracle --histories 500 --real
	REPLAYS=40 $(BIN)/pytest -q tests/oracle/test_replay.py
	REPLAYS=2 $(BIN)/pytest -q -n $(WORKERS) tests/servers/test_histories.py

SEEDS ?= 100-119
values: .venv/installed
	VALUES_SEEDS=$(SEEDS) $(BIN)/pytest -q -n $(WORKERS) tests/values
	SEED_FILES=50000 $(BIN)/pytest -q tests/unit/test_seeds_against_dbt.py

# Each worker starts at a fresh seed, and takes a share.
CASES ?= 2000
refreshes: .venv/installed
	seq $(WORKERS) | xargs -P $(WORKERS) -I SHARD $(BIN)/python -m tests.values.refresh_histories --cases $$(($(CASES) / $(WORKERS)))

# FROM names a folder of the packages, in place of `dbt deps`. ONLY names some suites.
packages: .venv/installed
	$(BIN)/python -m tests.packages $(if $(FROM),--from $(FROM)) $(ONLY)

# The release has to fail each regression. Then the oracle searches it afresh, and shows what it finds.
RELEASED := 6a7457e652bbf09b287f3bb9d375f8aba6ed2fcf
ON_RELEASE := cd build/released && PYTHONPATH=$(CURDIR) $(CURDIR)/$(BIN)/python -m tests.oracle --driver released
oracle-released: .venv/installed
	rm -rf build/released && mkdir -p build/released
	git archive $(RELEASED) dbt | tar -x -C build/released
	$(ON_RELEASE) --regressions
	$(ON_RELEASE) --histories $(or $(SEARCH),2000); test $$? = 1

release-test: .venv/installed
	scripts/release_test.sh --all

matrix:
	scripts/core_test.sh 3.10
	scripts/core_test.sh 3.13 dbt-1.12.txt

# uv takes a quarter of pip's time. pip is there for a mirror that only its own configuration names.
.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	@echo "Installing dbt, Spark and this package into .venv. Spark is a large download."
	$(PIP_INSTALL) uv
	$(UV_INSTALL) --editable ".[dev]" || $(PIP_INSTALL) --editable ".[dev]"
	touch $@
