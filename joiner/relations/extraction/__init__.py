"""Relation extraction from sentences, helped by a run's embeddings."""
