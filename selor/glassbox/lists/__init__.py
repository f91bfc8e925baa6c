"""Rule lists: the first rule that covers a row decides it."""
