"""SELOR's speed beside its peers. `python -m benchmarks.speed --help` lists the comparisons."""
