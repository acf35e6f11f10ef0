PYTHON ?= python3
# Each worker runs a Spark JVM of its own.
WORKERS ?= 2
BIN := .venv/bin

export DO_NOT_TRACK := 1
export DBT_SEND_ANONYMOUS_USAGE_STATS := false
export AWS_EC2_METADATA_DISABLED := true

.PHONY: demo test check format bench release-test matrix oracle oracle-released

demo: .venv/installed
	$(BIN)/python scripts/demo.py build/demo

# The tests of whole processes run apart, so that no idle JVM waits beside the ones that they start.
test: check
	$(BIN)/pytest -q -n $(WORKERS) --dist loadscope tests/servers tests/promises tests/stored tests/spark tests/conformance
	$(BIN)/pytest -q -n $(WORKERS) tests/process

check: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -q -n $(WORKERS) tests/unit

format: .venv/installed
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

bench: .venv/installed
	$(BIN)/python -m pip install --quiet --constraint constraints.txt dbt-duckdb psutil
	$(BIN)/python -m benchmarks $(PARTS)

# Fresh seeds, unless SEED is given. Each worker takes a share.
HISTORIES ?= 100000
SEED ?= $(shell date +%s)000000
oracle: .venv/installed
	seq $(WORKERS) | xargs -P $(WORKERS) -I SHARD $(BIN)/python -m tests.oracle --histories $(HISTORIES) --seed $(SEED) --shard SHARD/$(WORKERS)
	$(BIN)/python -m tests.oracle --histories 500 --real
	REPLAYS=40 $(BIN)/pytest -q tests/oracle/test_replay.py

# The release has to fail each regression. Then the oracle searches it afresh, and shows what it finds.
RELEASED := 6a7457e652bbf09b287f3bb9d375f8aba6ed2fcf
ON_RELEASE := cd build/released && PYTHONPATH=$(CURDIR) $(CURDIR)/$(BIN)/python -m tests.oracle --driver released
oracle-released: .venv/installed
	rm -rf build/released && mkdir -p build/released
	git archive $(RELEASED) dbt | tar -x -C build/released
	$(ON_RELEASE) --regressions
	$(ON_RELEASE) --histories $(or $(SEARCH),2000); test $$? = 1

release-test:
	PYTHON=$(PYTHON) scripts/release_test.sh

matrix:
	scripts/core_test.sh 3.10
	scripts/core_test.sh 3.13 dbt-core==1.12.0 dbt-core-experimental-parser==2.0.0a4

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	@echo "Installing dbt, Spark and this package into .venv. Spark is a large download."
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
