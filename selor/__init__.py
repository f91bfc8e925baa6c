"""Self-explaining models that predict through a logic rule."""
