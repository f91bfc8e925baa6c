"""A fitted model: its parameters, inputs and priors, and fitting and saving it."""
