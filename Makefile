# Needs Python 3.14 or later. Each target first sets up what it uses in .venv.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet

# Without bytecode every process that the service starts would compile its sources again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo serve test check validate bench soak pins

demo: .venv/runtime
	$(BIN)/traitgraph demo

serve: .venv/runtime
	$(BIN)/traitgraph serve

test: check
	$(BIN)/pytest --numprocesses 2 --dist loadfile --quiet

check: .venv/development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# No test waits for these: umap-learn is only compared with, and outside simulators use bed-reader.
validate: .venv/development
	$(PIP) --constraint requirements-dev.txt bed-reader umap-learn
	$(BIN)/python -m validation $(ONLY)

bench: .venv/development
	$(BIN)/python -m benchmarks $(ONLY)

soak: .venv/development
	$(BIN)/python -m tests.soak

.venv/runtime: pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(PIP) --constraint requirements.txt --editable .
	touch $@

.venv/development: .venv/runtime requirements-dev.txt
	$(PIP) --requirement requirements-dev.txt
	touch $@

# Run after changing the dependencies in pyproject.toml. Needs uv.
COMPILE := uv pip compile --quiet --universal --python-version 3.14 --no-annotate \
	--custom-compile-command 'make pins' pyproject.toml
pins:
	$(COMPILE) --all-extras --output-file requirements-dev.txt
	$(COMPILE) --extra pgen --constraint requirements-dev.txt --output-file requirements.txt
