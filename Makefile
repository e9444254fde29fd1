PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
KERNEL_TESTS ?= tests/tree tests/linear tests/cluster tests/data tests/test_saved_models.py \
	tests/scaling/test_trees.py tests/scaling/test_model_trees.py tests/scaling/test_clusters.py

.PHONY: demo test test-bounds lint benchmarks

demo: $(VENV)/.installed
	$(BIN)/cartwheel fit src/cartwheel/examples/concrete.csv

test: $(VENV)/.test
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile

# The setting is part of the compile cache's key, so checked and unchecked kernels never mix.
test-bounds: $(VENV)/.test
	NUMBA_BOUNDSCHECK=1 $(BIN)/python -m pytest --numprocesses 2 --dist loadfile $(KERNEL_TESTS)

lint: $(VENV)/.test $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: $(VENV)/.peers
	$(BIN)/python -m benchmarks $(SUITES)

# Dependency groups need pip 25.1.
$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --upgrade "pip>=25.1"
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.test $(VENV)/.lint $(VENV)/.peers: $(VENV)/.%: $(VENV)/.installed
	$(BIN)/python -m pip install --quiet --editable ".[dask,onnx]" --group $*
	touch $@
