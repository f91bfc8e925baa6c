"""One script for each figure."""
