"""Ask a run for neighbours, analogies and missing facts."""
