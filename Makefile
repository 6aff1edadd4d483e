# Needs Python 3.11 or newer. `make run PORT=8001` and `make test ARGS="-k cap"` pass options on.
PYTHON ?= python3
PORT ?= 8000
WORKERS ?= 2
EMMA_HOME ?= $(CURDIR)/.emma
BIN := .venv/bin
LOWEST := .venv/lowest
PYTEST = pytest --numprocesses $(WORKERS) --dist worksteal $(ARGS)
SYNC := $(BIN)/uv sync --frozen --inexact --python $(BIN)/python

.PHONY: run install test test-lowest lint

run: .venv/.runtime
	EMMA_HOME="$(EMMA_HOME)" exec $(BIN)/emma up --demo --port $(PORT)

install: .venv/.everything

test test-lowest: export OPENBLAS_NUM_THREADS = 1

test: install
	$(BIN)/$(PYTEST)

# The same tests, with each dependency at the lowest version that pyproject.toml allows.
test-lowest: | $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip compile --quiet --python $(LOWEST) --resolution lowest-direct --no-deps \
		--all-extras --output-file $(LOWEST)/versions.txt pyproject.toml
	$(BIN)/uv pip install --quiet --python $(LOWEST) --requirements $(LOWEST)/versions.txt \
		--editable . --group dev
	$(LOWEST)/bin/$(PYTEST)

lint: install
	$(BIN)/uv lock --check --offline
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports
	$(BIN)/mypy

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "EMMA needs Python 3.11 or newer. Name one with PYTHON=...")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/.runtime: pyproject.toml uv.lock | $(BIN)/uv
	$(SYNC) --no-dev --all-extras
	@touch $@

.venv/.everything: pyproject.toml uv.lock | $(BIN)/uv
	$(SYNC) --all-extras --compile-bytecode
	@touch $@ .venv/.runtime
