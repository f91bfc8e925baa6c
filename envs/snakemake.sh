#!/bin/sh
# `make setup` copies this to .venv/bin/snakemake; workflow/launcher.py says why.
bin=$(dirname "$(realpath "$0")")
exec "$bin/python" -P "$bin/../../workflow/launcher.py" "$@"
