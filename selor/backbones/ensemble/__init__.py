"""The default backbone: boosted trees, a forest and a linear model of words."""
