"""What to run. The Snakefile imports these modules, so they load neither pandas nor torch."""
