"""Measures of predictions and of explanations."""
