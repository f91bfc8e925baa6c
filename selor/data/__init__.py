"""Rows, the kinds of their columns, and their words."""
