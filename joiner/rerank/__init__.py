"""Rerank the vectors' shortlist by what the graph and the text say. Arrays in, arrays out."""
