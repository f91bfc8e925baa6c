# Pass Snakemake's own arguments as ARGS, as in: make all ARGS="--config preset=small"
PYTHON ?= python3
CORES ?= all
BIN := .venv/bin
READY := .venv/.ready

.PHONY: all setup resume test test-slurm lint bench

all: $(READY)
	$(BIN)/snakemake all --cores $(CORES) $(ARGS)

setup: $(READY)

$(READY): pyproject.toml envs/requirements.txt envs/snakemake.sh
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "SELOR needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint envs/requirements.txt --editable '.[dev]'
	cp envs/snakemake.sh $(BIN)/snakemake
	touch $@

# After a crash. Never run it while another run is using this folder.
resume: $(READY)
	$(BIN)/snakemake $(or $(TARGET),all) --unlock $(ARGS)
	$(BIN)/snakemake $(or $(TARGET),all) --cores $(CORES) $(ARGS)

test: $(READY)
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile

test-slurm: $(READY)
	tests/slurm/run.sh $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile workflow/rules
	$(BIN)/snakemake --lint

bench: $(READY)
	$(BIN)/python -m benchmarks.speed $(ARGS)
