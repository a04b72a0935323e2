# pyjpegls, which highdicom requires, has wheels only up to Python 3.13.
HAS_WHEELS := import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 14))
FOUND = $(shell for p in python3 python3.13 python3.12 python3.11; do \
	$$p -c '$(HAS_WHEELS)' 2>/dev/null && echo $$p && break; done)
NOT_FOUND := Python 3.11 to 3.13 was not found. A later one needs g++ to build pyjpegls
PYTHON ?= $(or $(FOUND),$(warning $(NOT_FOUND))python3)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --constraint requirements.txt

# Modules are compiled when first used, to keep the install small, so Python must keep the result.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run install test lint

run: install
	$(BIN)/octdr serve

install: .venv/.installed

test: .venv/.installed-test
	$(BIN)/python -m pytest

lint: .venv/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml requirements.txt | $(BIN)/python
	$(INSTALL) --editable .
	$(BIN)/python -c 'import octdr.service.server, octdr.workers.process' # Compiles what is used.
	touch $@

.venv/.installed-%: pyproject.toml requirements.txt | $(BIN)/python
	$(INSTALL) --editable '.[$*]'
	touch $@
