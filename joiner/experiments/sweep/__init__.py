"""Train and score models, or named variants of them, × β × seeds."""
