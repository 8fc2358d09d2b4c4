"""Files of vectors, for other programs and from them."""
