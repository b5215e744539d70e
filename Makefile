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

bench: .venv/installed-dev
	$(BIN)/pip install --quiet dp-accounting
	$(BIN)/python -m benchmarks $(ARGS)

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
