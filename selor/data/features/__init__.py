"""Rows as the arrays that a backbone reads. Nothing here imports torch."""
