"""The rows that a model reads: frames, cells, words, training data and held-out rows."""
