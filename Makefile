PYTHON ?= python3
VENV ?= .venv
ARGS ?=

BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt -e

.PHONY: demo test kafka lint dashboards speed quality

demo: $(VENV)/.base
	$(BIN)/oddwire demo $(ARGS)

test: $(VENV)/.tensorflow
	. $(BIN)/activate && pytest -n 2 --dist worksteal $(ARGS)

kafka:
	$(PYTHON) -m tools.kafka_broker $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

dashboards: $(VENV)/.dev
	$(BIN)/python -m tools.dashboards

speed: $(VENV)/.bench
	$(BIN)/python -m benchmarks.speed $(ARGS)

quality: $(VENV)/.bench
	$(BIN)/python -m benchmarks.quality $(ARGS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("oddwire needs Python 3.11 or later: pass PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	@touch $@

$(VENV)/.dev: $(VENV)/.base
	$(INSTALL) '.[dev]'
	@touch $@

$(VENV)/.tensorflow: $(VENV)/.dev
	$(INSTALL) '.[dev,tensorflow]'
	@touch $@

$(VENV)/.bench: $(VENV)/.tensorflow
	$(INSTALL) '.[dev,tensorflow,bench]'
	@touch $@
