PYTHON ?= python3
BIN := .venv/bin

.PHONY: report test lint

report: .venv/has-test  ## check and time every ladder, then write reports/index.html
	$(BIN)/vecladder run --out reports

test: .venv/has-test
	$(BIN)/pytest -n 2

lint: .venv/has-lint .venv/has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(BIN)/python:
	$(PYTHON) -m venv .venv

# One stamp per extra of pyproject.toml.
.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@
