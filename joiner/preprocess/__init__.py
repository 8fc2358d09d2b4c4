"""Number a corpus and a graph, and tie words to entities."""
