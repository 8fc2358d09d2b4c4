"""N-Triples, Turtle and RDF/XML, with the habits of OWL, Wikidata, Freebase and DBpedia."""
