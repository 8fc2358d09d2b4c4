"""RDF in its usual syntaxes, with the habits of OWL, Wikidata, Freebase and DBpedia."""
