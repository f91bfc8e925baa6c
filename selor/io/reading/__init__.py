"""Files to cells. Only `table` goes on from there, to columns of a kind."""
