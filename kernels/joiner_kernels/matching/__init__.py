"""Kernels that find the entities whose names resemble a text."""
