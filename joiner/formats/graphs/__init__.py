"""Files that hold a graph, read as statements."""
