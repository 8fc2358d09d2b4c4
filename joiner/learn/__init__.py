"""Small models and their fitting: logistic regression, a network, folds and calibration."""
