ifeq ($(OS),Windows_NT)
PYTHON ?= py
SCRIPTS := Scripts
else
PYTHON ?= python3
SCRIPTS := bin
endif
BIN := .venv/$(SCRIPTS)
# Windows may have neither touch nor rm, and its shell takes a path with slashes only in quotes.
TOUCH := "$(BIN)/python" -c "import pathlib, sys; [pathlib.Path(name).touch() for name in sys.argv[1:]]"

.PHONY: run test bench clean

run: .venv/installed
	@"$(BIN)/hyptool" design specs/smoke.yaml

test: .venv/installed-dev
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"
	"$(BIN)/pytest" -q -n auto

bench: .venv/installed-dev .venv/accountant/installed
	DP_PYTHON="$(CURDIR)/.venv/accountant/$(SCRIPTS)/python" "$(BIN)/python" -m benchmarks $(ARGS)

clean:
	$(PYTHON) -c "import shutil; shutil.rmtree('.venv', ignore_errors=True)"

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | .venv/pyvenv.cfg
	"$(BIN)/pip" install --quiet --editable .
	@"$(BIN)/python" -m compileall -q hyptool
	@$(TOUCH) $@

.venv/installed-dev: pyproject.toml | .venv/pyvenv.cfg
	"$(BIN)/pip" install --quiet --editable ".[dev]"
	@"$(BIN)/python" -m compileall -q hyptool
	@$(TOUCH) $@ .venv/installed

# This peer pins old libraries that break Typer, so it gets an environment of its own.
.venv/accountant/installed: | .venv/pyvenv.cfg
	"$(BIN)/python" -m venv .venv/accountant
	.venv/accountant/$(SCRIPTS)/pip install --quiet dp-accounting
	@$(TOUCH) $@
