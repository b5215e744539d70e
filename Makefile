PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test bench clean

run: .venv/installed
	@$(BIN)/hyptool design specs/smoke.yaml

test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q -n auto

bench: .venv/installed-dev .venv/accountant/installed
	DP_PYTHON="$(CURDIR)/.venv/accountant/bin/python" $(BIN)/python -m benchmarks $(ARGS)

clean:
	rm -rf .venv

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@$(BIN)/python -m compileall -q hyptool
	@touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	@$(BIN)/python -m compileall -q hyptool
	@touch $@ .venv/installed

# This peer pins old libraries that break Typer, so it gets an environment of its own.
.venv/accountant/installed: | $(BIN)/pip
	$(BIN)/python -m venv .venv/accountant
	.venv/accountant/bin/pip install --quiet dp-accounting
	@touch $@
