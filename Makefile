PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint requirements.txt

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
	touch $@

.venv/.installed-%: pyproject.toml requirements.txt | $(BIN)/python
	$(INSTALL) --editable '.[$*]'
	touch $@
