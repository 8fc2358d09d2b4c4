"""N-Triples and Turtle, with the habits of Wikidata, Freebase and DBpedia."""
