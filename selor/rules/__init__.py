"""Atoms and rules: their notation, their SQL, and their exact counts over the training rows."""
