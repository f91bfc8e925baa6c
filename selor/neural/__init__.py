"""Backbones, the consequent estimator, the generator and their training loop."""
