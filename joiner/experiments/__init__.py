"""Work on many runs, or about one: sweeps, reports and descriptions."""
