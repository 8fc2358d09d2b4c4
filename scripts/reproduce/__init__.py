"""The comparison of the JOINER paper, on any dataset."""
