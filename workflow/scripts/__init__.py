"""One script for each rule, and for each table and figure."""
