"""Predict missing facts: a shortlist from the vectors, reranked by the graph and the text."""
