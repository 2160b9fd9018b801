PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow gpu-check lint

demo: .venv/installed
	$(BIN)/padbench run --detector tacl --protocol single-category --data demo

test: .venv/installed
	$(BIN)/pytest -m 'not slow'

test-slow: .venv/installed
	$(BIN)/pytest -m slow

gpu-check: .venv/installed
	$(BIN)/python benchmarks/gpu_check.py

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --editable '.[dev]'
	touch $@
