# Each target sets up all that it needs: uv, the Python packages, and Verilator on first use.

PYTHON ?= python3
WORKERS ?= 2
UV := $(if $(shell command -v uv),uv,.uv/bin/uv)
NEEDS := $(filter .uv/%,$(UV))
# The workers already fill the cores, and NumPy's own threads would only fight them.
ONE_THREAD := OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1
PYTEST := pytest --numprocesses $(WORKERS) --dist worksteal

.PHONY: demo test test-3.15 lint

demo: $(NEEDS)
	$(UV) run --no-dev neurocomputer demo

test: $(NEEDS)
	$(ONE_THREAD) $(UV) run $(PYTEST)

# cocotb has no build for Python 3.15, which is why .python-version says 3.14.
test-3.15: $(NEEDS)
	$(ONE_THREAD) UV_PROJECT_ENVIRONMENT=.venv-3.15 $(UV) run --python 3.15 \
		$(PYTEST) -m "not cocotb and not slow"

lint: $(NEEDS)
	$(UV) run ruff check
	$(UV) run ruff format --check
	$(UV) run mypy
	$(UV) run lint-imports --no-cache

.uv/bin/uv:
	$(PYTHON) -m venv .uv
	.uv/bin/python -m pip install --quiet --disable-pip-version-check 'uv>=0.14.1'
