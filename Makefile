PYTHON ?= python$(shell cat .python-version)
DATA ?= ../shared/data
TEXTS := build/docstrings
BIN := .venv/bin

# Or each of the many processes that the tests start would compile torch anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test browser denoiser trajectory-denoiser benchmarks

demo: .venv/.base
	$(BIN)/python examples/demo.py

test: .venv/.dev browser
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --num-workers auto
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 8

# The five text sets are named four times, to weigh as much as twenty tables.
denoiser: .venv/.base
	$(BIN)/python scripts/docstring_sets.py $(TEXTS)
	$(BIN)/labelsift denoiser train $(DATA)/source $(TEXTS) $(TEXTS) $(TEXTS) $(TEXTS) \
		--draws 90 --generated 3600 --out src/labelsift/denoiser/shipped.safetensors

trajectory-denoiser: .venv/.dev
	$(BIN)/python -m scripts.trajectory_denoiser $(DATA)/source

benchmarks: .venv/.benchmarks
	for name in quality speed reviewing training annotators scale large_review recorder loops cifar_n; do \
		LABELSIFT_DATA=$(DATA) $(BIN)/python -m benchmarks.$$name || exit; \
	done

# Without Chromium the review page's tests are skipped. Only root on Debian gets it installed.
browser:
	@if ! command -v chromium >/dev/null && [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null; \
	then apt-get update -qq && apt-get install -y -qq chromium >/dev/null; fi

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

# uv unpacks torch's gigabytes in a third of the time, but only pip knows a mirror that pip.conf names.
.venv/.dev .venv/.benchmarks: .venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --editable ".[$*]" || \
		$(BIN)/pip install --quiet --no-compile --editable ".[$*]"
	touch $@
