"""The `selor` command."""
