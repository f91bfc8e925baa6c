"""Scorecards: every rule that holds of a row adds its points."""
