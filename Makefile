PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready
# The tests start hundreds of processes, and each would compile the source anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint prove bench lock

demo: $(READY)
	$(BIN)/daybook demo

test: $(READY)
	$(BIN)/pytest -q -n auto

# Django's settings create their folder when loaded, so the checks get one of their own.
lint: export DAYBOOK_HOME := $(CURDIR)/.venv/lint-home
lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python manage.py makemigrations --check --dry-run

# On SQLite, or on the PostgreSQL that TEST_DATABASE_URL names.
prove: $(READY)
	$(BIN)/python -m tests.simulation.prove --days 10000 --faults 5000
	$(BIN)/python -m tests.simulation.prove --jobs --days 1000 --faults 5000
	TEST_EXHAUSTIVE=1 $(BIN)/pytest -q -n auto -rP --show-capture=stdout tests/crashes

bench: $(READY)
	$(BIN)/python -m tests.benchmarks.job --peers
	$(BIN)/python -m tests.benchmarks.scale
	$(BIN)/python -m tests.benchmarks.waiting
	$(BIN)/python -m tests.benchmarks.service
	$(BIN)/python -m tests.benchmarks.allowance
	$(BIN)/python -m tests.benchmarks.effects --dbos
	$(BIN)/python -m tests.benchmarks.kills

# Needs uv.
lock:
	uv pip compile -q pyproject.toml --all-extras --group dev --universal --python-version 3.14 \
		--generate-hashes --no-header --no-annotate -o requirements.lock

$(READY): requirements.lock pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q --require-hashes -r requirements.lock
	$(BIN)/pip install -q --no-deps --no-build-isolation -e .
	touch $@
