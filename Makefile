PYTHON ?= python3
BIN := .venv/bin
# The tests run side by side and start processes, so threads within each would only compete.
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1 \
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 8 --dist loadgroup

.PHONY: run test test-all check benchmark-setup clean

## Open the dashboard. Pass options as in: make run ARGS="--port 8600 --no-browser"
run: .venv/installed
	$(BIN)/ntk app $(ARGS)

## Run the tests, on every core. Pass options as in: make test ARGS="tests/runs -x"
test: .venv/installed-dev
	$(PYTEST) -m "not slow" $(ARGS)

## The same, with the long browser and cluster tests. CI runs this.
test-all: .venv/installed-dev
	$(PYTEST) $(ARGS)

## Check style, types and the direction of imports.
check: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

## Add the peers that benchmarks/ compares with.
## optbinning's solver needs an older protobuf than the pinned one, so it goes in last.
benchmark-setup: .venv/installed-benchmarks
	$(BIN)/python -m pip install $(PIP_FLAGS) optbinning==1.0.0

clean:
	rm -rf .venv build dist .mypy_cache .ruff_cache .pytest_cache .hypothesis .import_linter_cache

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed. Name one as in: make run PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/installed: requirements.txt pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install $(PIP_FLAGS) -r requirements.txt -e .
	touch $@

.venv/installed-%: requirements-%.txt .venv/installed
	$(BIN)/python -m pip install $(PIP_FLAGS) -r $<
	touch $@
