"""Rule lists: the first rule that holds decides, and the list is the whole model."""
