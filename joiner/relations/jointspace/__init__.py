"""The `jointspace` commands: learn a relation from a file of pairs, and find more."""
