"""Column descriptions: each column's kind, the spelling of its cells, and its profile at fit."""
