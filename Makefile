PYTHON ?= python3
BIN := .venv/bin
SOLC := 0.8.39

.PHONY: run test lint contracts

run: .venv/installed
	$(BIN)/python -m orchestrator run scenarios/five_node.yaml

test: .venv/installed
	$(BIN)/python -m pytest -q --numprocesses 2 --dist loadfile

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs Node. The compiled artifact is committed, so only a change to the Solidity calls for it.
contracts:
	npm install --silent --no-save --prefix build/solc solc@$(SOLC)
	NODE_PATH=build/solc/node_modules node contracts/compile.cjs

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
