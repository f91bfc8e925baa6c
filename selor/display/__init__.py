"""Explanations to look at: in a notebook, on a page, and summed up in a table and a plot."""
