"""One script for each table."""
