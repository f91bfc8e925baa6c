"""Torch networks as backbones, and the loop that trains all of SELOR's networks."""
