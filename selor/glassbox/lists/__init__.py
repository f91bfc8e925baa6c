"""Rule lists: the first rule that holds of a row decides it."""
