"""Score a run: its words, its anchors and its predictions."""
