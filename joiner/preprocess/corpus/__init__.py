"""From running text to word ids, with names and phrases as single tokens."""
