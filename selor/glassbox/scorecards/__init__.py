"""Scorecards: every rule that covers a row adds its points."""
