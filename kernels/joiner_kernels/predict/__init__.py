"""Kernels of the reranker: paths, similarity, shortlists and their features."""
