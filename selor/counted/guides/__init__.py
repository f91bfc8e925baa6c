"""The models whose prediction for a row the search tries to match."""
