"""The Snakemake workflow that reproduces the paper."""
