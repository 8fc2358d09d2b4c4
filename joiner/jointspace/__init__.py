"""The joint-space estimator, for scikit-learn: arrays in, arrays out."""
