"""Finding, downloading and reading data sets, and their splits on disk."""
