"""`eval links` and `eval triples` score what `predict` answers."""

import numpy as np
import pytest
from planted import fit
from planted_facts import spelt, unaware

from joiner.api import Embeddings
from joiner.base.errors import JoinerError
from joiner.evaluation.link_prediction import rank_split


@pytest.mark.parametrize("name", ["composed", "described"])
def test_ranks_are_those_of_predict(request, name):
    run = request.getfixturevalue(name)
    loaded, ranks, facts = unaware(run), rank_split(run), set(spelt(run, run.facts))
    for number, (head, relation, tail) in enumerate(spelt(run, run.graph.test[:20])):
        for side, query in enumerate([(None, relation, tail), (head, relation, None)]):
            answers = {a.id: a for a in loaded.predict(*query, top=1000, known="mark")}
            true = answers.pop((head, tail)[side]).score
            beating = np.array([(a.score > true) + (a.score == true) / 2 for a in answers.values()])
            unknown = [tuple(part or key for part in query) not in facts for key in answers]
            assert ranks.raw[number, side] == 1 + beating.sum()
            assert ranks.filtered[number, side] == 1 + beating[unknown].sum()
        assert loaded.predict(head, relation, tail)[0].rank == ranks.raw[number, 1]


def test_the_relations_figures_add_up_to_the_whole(world, tmp_path, joiner):
    loaded = Embeddings(fit("joiner", world, tmp_path / "run", {"graph_epochs": 20}))
    result = loaded.eval_links(by_relation=True)
    relations = result["relations"]
    assert list(relations) == ["near", "lies in"]
    sizes = [each["triples"] for each in relations.values()]
    for figure in (lambda r: r["raw"]["mrr"], lambda r: r["vectors"]["filtered"]["mean_rank"]):
        parts = [*map(figure, relations.values())]
        assert figure(result) == pytest.approx(np.average(parts, weights=sizes))
    rows = joiner("eval", "links", "run", "--by-relation").stdout.splitlines()
    near = ["near", str(sizes[0]), f"{relations['near']['filtered']['mrr']:.3f}"]
    assert near in [row.split()[:3] for row in rows]


def write_negatives(run, split, path):
    """Each triple with the tail of another, where that is no fact."""
    triples = getattr(run.graph, split).copy()
    triples[:, 2] = np.roll(triples[::-1, 2], 7)
    facts = spelt(run, run.facts)
    rows = sorted(set(spelt(run, triples)) - set(facts))
    path.write_text("".join("\t".join(row) + "\n" for row in [*rows, ("nobody", "knows", "it")]))
    return len(rows)


def test_true_triples_are_told_from_false_ones(composed, joiner):
    false = write_negatives(composed, "test", joiner.folder / "test")
    write_negatives(composed, "valid", joiner.folder / "valid")
    for more in [], ["--valid-negatives", "valid"]:
        result = joiner.json("eval", "triples", composed.path, "--negatives", "test", *more)
        assert (result["true"], result["false"], result["skipped"]) == (100, false, 1)
        assert min(result["accuracy"], result["f1"]) > 0.95
        assert result["calibration_error"] < 0.05


def test_vectors_that_know_nothing_classify_at_chance(described, tmp_path):
    run = fit("transe", described.open_dataset(), tmp_path / "run", {"graph_epochs": 5})
    write_negatives(run, "test", tmp_path / "false")
    assert Embeddings(run).eval_triples(tmp_path / "false")["accuracy"] < 0.58
    (tmp_path / "false").write_text("no\tsuch\ttriple\n")
    with pytest.raises(JoinerError, match="has no triple of this run"):
        Embeddings(run).eval_triples(tmp_path / "false")
