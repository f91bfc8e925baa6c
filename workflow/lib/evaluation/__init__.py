"""Checks of any method's rules: faithfulness, stability, precision and planted rules."""
