"""Files that hold documents, read as prose."""
