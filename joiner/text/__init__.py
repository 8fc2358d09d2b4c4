"""From text to tokens, sentences, names and vectors."""
