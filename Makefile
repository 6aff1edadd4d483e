# Needs Python 3.11 or newer. `make run PORT=8001` and `make test ARGS="-k cap"` pass options on.
PYTHON ?= python3
PORT ?= 8000
WORKERS ?= 2
EMMA_HOME ?= $(CURDIR)/.emma
BIN := .venv/bin
SYNC := $(BIN)/uv sync --frozen --inexact --python $(BIN)/python

.PHONY: run install test lint

run: .venv/.runtime
	EMMA_HOME="$(EMMA_HOME)" exec $(BIN)/emma up --demo --port $(PORT)

install: .venv/.everything

test: install
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses $(WORKERS) --dist worksteal $(ARGS)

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
