import pytest
from planted import preprocess

from joiner.base.errors import JoinerError
from joiner.preprocess.anchors.finding import anchors_of

TEXT = "It is said that aspirin, ibuprofen or warfarin may do it, and it does. We knew.\n" * 6


def anchored(folder, name, graph):
    (folder / "text").write_text(TEXT)
    (folder / name).write_text(graph)
    dataset = preprocess(folder / "data", text=[folder / "text"], triples=[folder / name])
    return {dataset.vocabulary.words[word] for word in anchors_of(dataset).words}


def test_a_graph_that_capitalises_every_cell_is_still_anchored(tmp_path):
    graph = "Aspirin,meets,Warfarin\nIbuprofen,meets,Warfarin\nIt,meets,Aspirin\n"
    assert anchored(tmp_path, "facts.csv", graph) == {"aspirin", "ibuprofen", "warfarin"}


def test_an_iri_without_a_label_is_named_by_its_last_part(tmp_path):
    graph = "@prefix : <http://example.org/drugs#> .\n:aspirin :meets :warfarin .\n"
    assert anchored(tmp_path, "facts.ttl", graph) == {"aspirin", "warfarin"}


def test_a_header_in_unknown_words_is_not_taken_for_a_fact(tmp_path):
    rows = "".join(f"drug {n};treats;illness {n}\n" for n in range(25))
    with pytest.raises(JoinerError, match=r"'Condition', looks like a header.\n.*--header"):
        anchored(tmp_path, "facts.csv", "Drug;Effect;Condition\n" + rows)
