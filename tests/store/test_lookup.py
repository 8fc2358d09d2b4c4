"""Which entity a term means."""

from planted_facts import dataset_of

from joiner.store.lookup import Lookup


def test_an_iri_is_found_by_its_local_name_if_nothing_else_has_that_spelling(tmp_path):
    one, two, other = "http://m.owl#MA_1", "http://m.org/a/MA:2", "http://m.owl#MA_3"
    shared = ["http://a.org/X_1", "http://b.org/X_1"]
    rows = [(one, "r", key) for key in (two, other, "MA:3", *shared)]
    lookup = Lookup(dataset_of(tmp_path, rows))
    meant = {"MA:1": [one], "MA_1": [one], "ma_1": [one], "MA_2": [two], "MA:2": [two]}
    for text, keys in (meant | {"MA:3": ["MA:3"], "X:1": shared, "MA:9": [], "1": []}).items():
        assert sorted(lookup.ids.items[row] for row in lookup.entities(text)) == keys
