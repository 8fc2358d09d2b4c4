"""From statements to numbered triples, with their names and splits."""
