"""Counted SELOR: rules found by search, with consequents counted on the training rows."""
