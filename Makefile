PYTHON ?= python3
# Each worker runs a Spark JVM of its own.
WORKERS ?= 2
BIN := .venv/bin

export DO_NOT_TRACK := 1
export DBT_SEND_ANONYMOUS_USAGE_STATS := false
export AWS_EC2_METADATA_DISABLED := true

.PHONY: demo test check format bench release-test matrix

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
