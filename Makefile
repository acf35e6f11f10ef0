PYTHON ?= python3
# Each worker runs a Spark JVM of its own.
WORKERS ?= 2
BIN := .venv/bin

export DO_NOT_TRACK := 1
export DBT_SEND_ANONYMOUS_USAGE_STATS := false
export AWS_EC2_METADATA_DISABLED := true

.PHONY: demo test check format wheel-test

demo: .venv/installed
	$(BIN)/python scripts/demo.py build/demo

# The tests of whole processes run apart, so that no idle JVM waits beside the ones that they start.
test: check
	$(BIN)/pytest -n $(WORKERS) --dist loadscope tests/spark tests/conformance
	$(BIN)/pytest -n $(WORKERS) tests/process

check: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -q tests/unit

format: .venv/installed
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

wheel-test: .venv/installed
	PYTHON=$(BIN)/python scripts/wheel_test.sh

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	@echo "Installing dbt, Spark and this package into .venv. Spark is a large download."
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
