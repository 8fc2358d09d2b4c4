"""What is kept on disk: datasets and runs, and the look-up of a term in them."""
