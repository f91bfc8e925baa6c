"""Scorecards: every rule that holds adds its points."""
