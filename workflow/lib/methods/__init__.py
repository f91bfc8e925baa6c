"""How each method is fitted from the workflow's settings, and how it answers."""
