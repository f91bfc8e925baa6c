"""Atoms, rules and exact counting. Nothing here imports torch."""
