"""Files, column kinds, words, data sets and splits."""
