"""The files that users bring and take. Readers yield plain records."""
