"""Relation extraction, from example pairs or from sentences."""
