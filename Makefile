PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench

demo: .venv/.local
	$(BIN)/python -m harness run spec.toml

test: .venv/.test
	$(BIN)/python -m pytest -q -n 4

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Linux only. The local models are fetched first, since the benchmarks run with no network.
bench: .venv/.dev .venv-peers/.installed
	$(BIN)/python -m harness run spec.toml --limit 0 --out runs/fetch || test $$? = 1
	HARNESS_PEERS=$(CURDIR)/.venv-peers/bin/python .ci/offline $(BIN)/python -m benchmarks $(ONLY)

$(BIN)/python:
	$(PYTHON) -m venv .venv

# One stamp for each extra.
.venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[$*]"
	touch $@

.venv-peers/.installed:
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install -q lm-deluge==0.0.168 "lm-eval[api]==0.4.13"
	touch $@
