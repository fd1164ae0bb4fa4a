PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install -qq --no-compile --constraint constraints.txt
# On every core, where pip uses one. Some packages ship files that are not meant to compile.
COMPILE := $(BIN)/python -m compileall -qq -j0 . || true
# In the usual order, files with the fewest tests come last, and they are the slowest.
PYTEST := $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

.PHONY: install run test test-services lint

install: .venv/installed

# make run ARGS="--port 9000"
run: .venv/installed
	@$(BIN)/crowdgold serve $(ARGS)

# make test ARGS="tests/core/scoring -x"
test: .venv/installed-dev
	$(PYTEST) $(ARGS)

# The tests that touch the database, again, on a throwaway PostgreSQL and Redis with Celery.
test-services: .venv/installed-dev
	$(BIN)/python -m tests.services $(PYTEST) -m database $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/python manage.py makemigrations --check --dry-run --settings tests.settings
	$(BIN)/mypy

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Crowdgold into .venv. The first time takes a minute or two." >&2
	@$(INSTALL) --editable .
	@$(COMPILE)
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable ".[dev]"
	$(COMPILE)
	@touch $@ .venv/installed
