"""The search for each row's rule, with its compiled kernels."""
