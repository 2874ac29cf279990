PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: quickstart test test-slow test-gpu bench reference

quickstart: $(INSTALLED)
	$(BIN)/sepsis run quickstart

test: $(INSTALLED)
	$(BIN)/nox

test-slow: $(INSTALLED)
	$(BIN)/pytest -m slow packages tests

test-gpu: $(INSTALLED)
	$(BIN)/pytest -m gpu -rs tests/test_devices.py
	$(BIN)/python benchmarks/devices.py

reference: $(INSTALLED)
	$(BIN)/nox -s reference

bench: $(INSTALLED)
	$(BIN)/python benchmarks/run.py $(NAME)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e ".[dev]"
	touch $@
