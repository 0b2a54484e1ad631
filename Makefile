PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slurm test-slow lint bench docs constraints

demo: .venv/.has-package
	$(BIN)/uhiscale demo -o uhiscale-demo

test: .venv/.has-test
	$(BIN)/pytest -n 2 --dist loadscope

# These two need root, to start a private SLURM cluster.
test-slurm: .venv/.has-test
	tests/with-slurm $(BIN)/pytest -m 'slurm and not slow'

test-slow: .venv/.has-test
	tests/with-slurm $(BIN)/pytest -m slow

lint: .venv/.has-test .venv/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.has-peers
	$(BIN)/python -m benchmarks

docs: .venv/.has-package
	$(BIN)/python -m uhiscale.study.reference > docs/steps.md

# The pinned versions are those for Python 3.11. A later Python takes the newest.
PINS = $(shell $(PYTHON) -c 'import sys; print("-c constraints.txt" * (sys.version_info < (3, 12)))')

.venv/.has-package: setup.cfg constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet $(PINS) -e .
	touch $@

.venv/.has-%: .venv/.has-package
	$(BIN)/pip install --quiet $(PINS) -e '.[$*]'
	touch $@

constraints:
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet -e '.[test,lint,peers]'
	$(BIN)/pip freeze --exclude-editable > constraints.txt
