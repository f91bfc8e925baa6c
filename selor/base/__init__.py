"""What all models share: the estimator, the checks of X and y, priors, explanations and saving."""
