PYTHON ?= python3
BIN := .venv/bin

.PHONY: report test test-ladders test-libraries lint history regress peers calibration

report: .venv/has-test  ## check and time every ladder, then write reports/index.html
	$(BIN)/vecladder run --out reports

test: .venv/has-test
	$(BIN)/pytest -n 2 -m "not vecladder"

test-ladders: .venv/has-test  ## the full check of every built-in ladder, as the pytest plugin runs it
	$(BIN)/pytest -m vecladder

test-libraries: .venv/has-test .venv/has-libraries  ## with PyTorch, JAX, polars, xarray and Dask; for CI
	$(BIN)/pytest tests/libraries

lint: .venv/has-lint .venv/has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

history: .venv/has-test  ## time the commits that changed kernels: [KERNEL=name] [COMMITS=n] [MINUTES=m] [MACHINE=name]
	$(BIN)/vecladder history $(KERNEL) --commits $(or $(COMMITS),1000) $(MINUTES:%=--minutes %) $(MACHINE:%=--machine %)

regress: .venv/has-test  ## is the working tree slower than a commit? BASE=rev [KERNEL=name] [THREADS=n]
	$(BIN)/vecladder gate '$(or $(BASE),$(error name the commit to compare with: make regress BASE=main))' $(KERNEL) $(THREADS:%=--threads %)

peers: .venv/has-peers  ## race the top rungs against other libraries: [KERNEL=name]
	$(BIN)/python -m benchmarks.peers $(KERNEL) --out reports/peers
	test ! -f reports/results.json || $(BIN)/vecladder report reports/results.json reports/peers/results.json --out reports

calibration: .venv/has-test  ## count false and missed alarms of the timing and the gate
	$(BIN)/python -m benchmarks.calibration
	$(BIN)/python -m benchmarks.calibration.gate

$(BIN)/python:
	$(PYTHON) -m venv .venv

# One stamp per extra of pyproject.toml.
.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@
