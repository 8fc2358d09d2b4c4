"""The joint-space estimator, for scikit-learn: arrays in, arrays out.

The commands that are built on it are in `joiner.relations.jointspace`.
"""
