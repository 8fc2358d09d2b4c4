"""The search benchmark's rivals rank as they should."""

from scripts.bench.search import _bm25, _tfidf


def test_the_rivals_weigh_rare_words_and_short_texts():
    texts = ["okapi " + "filler " * 50, "the okapi", "the the the zebra", "the lion"]
    for rival in _tfidf, _bm25:
        assert rival(texts, ["okapi", "the zebra", "lion the"]) == [1, 2, 3]
