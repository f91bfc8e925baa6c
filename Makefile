# Pass Snakemake's own arguments as ARGS, as in: make all ARGS="--config preset=small"
PYTHON ?= python3
CORES ?= all
# The address of an index with another build of torch, as the README describes.
TORCH_INDEX ?=
BIN := .venv/bin
READY := .venv/.ready
TORCH := $(shell grep '^torch==' envs/requirements.txt)
PYTEST := $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

.PHONY: all setup resume test test-all test-slurm docs lint bench gpu-check torch

all: $(READY)
	$(BIN)/snakemake all --cores $(CORES) $(ARGS)

setup: $(READY)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "SELOR needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

# Any build of the pinned version satisfies pip, so the one that is there must go first.
torch: | $(BIN)/python
	$(BIN)/python -m pip download --quiet --no-deps --dest .venv/torch --index-url '$(TORCH_INDEX)' $(TORCH)
	$(BIN)/python -m pip uninstall --quiet --yes torch
	$(BIN)/python -m pip install --quiet --find-links .venv/torch --index-url '$(TORCH_INDEX)' $(TORCH)
	rm -r .venv/torch

$(READY): pyproject.toml selor/__init__.py envs/requirements.txt envs/snakemake.sh $(if $(TORCH_INDEX),torch) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint envs/requirements.txt --editable '.[dev]'
	cp envs/snakemake.sh $(BIN)/snakemake
	$(BIN)/python -m selor.warm_up
	touch $@

# After a crash. Never run it while another run is using this folder.
resume: $(READY)
	$(BIN)/snakemake $(or $(TARGET),all) --unlock $(ARGS)
	$(BIN)/snakemake $(or $(TARGET),all) --cores $(CORES) $(ARGS)

test: $(READY)
	$(PYTEST) -m "not slow"

test-all: test
	$(PYTEST) -m slow

docs: $(READY)
	$(BIN)/mkdocs build --strict

test-slurm: $(READY)
	tests/slurm/run.sh $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/snakefmt --check Snakefile workflow/Snakefile workflow/rules
	$(BIN)/snakemake --lint

bench: $(READY)
	$(BIN)/python -m benchmarks.speed $(ARGS)

gpu-check: $(READY)
	$(BIN)/python -m benchmarks.gpu_check
