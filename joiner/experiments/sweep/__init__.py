"""Train and score models × β × seeds."""
