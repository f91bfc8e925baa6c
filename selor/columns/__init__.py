"""What a column is: its kind, how its cells are spelt, and what they were like at fit."""
