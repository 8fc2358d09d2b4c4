"""Reading sentences: their tokens, the features of two mentions, and a classifier on those."""
