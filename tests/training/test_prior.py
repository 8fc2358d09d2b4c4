"""What the text tells the graph, and `eval unseen`, which measures it."""

from dataclasses import replace

import numpy as np
import pytest
from planted import PLACES, TOPICS, fit, place, preprocess, settings_for, start

from joiner.base import threads
from joiner.base.errors import JoinerError, UsageError
from joiner.config.dataset_settings import GraphSelection
from joiner.evaluation.hiding import make_split
from joiner.evaluation.unseen import evaluate_unseen
from joiner.preprocess.anchors.finding import anchors_of
from joiner.queries.engine import QueryEngine
from joiner.text.entity_tokens import EntityTokens
from joiner.text.mentions import mentions_of
from joiner.training import prior, regression
from joiner_eval.unseen import Questions
from joiner_eval.votes import SHARPNESS, spread_of

NEW = {f"new{topic}": f"Upper {place(topic, 0)} {place(topic, 1)}" for topic in range(TOPICS)}


@pytest.fixture(scope="module")
def named(world, tmp_path_factory):
    """The planted world, and for each topic an entity that has a name and nothing else."""
    folder, files = tmp_path_factory.mktemp("named"), world.path.parent
    rows = [*NEW.items(), (place(0, 0), place(0, 0))]
    (folder / "names").write_text("id,name\n" + "".join(f"{key},{name}\n" for key, name in rows))
    return preprocess(
        folder / "data",
        text=[files / "text.txt"],
        triples=[files / "train.txt"],
        names=folder / "names",
        phrases=False,
        min_count=100,
        keep_named=True,
    )


@pytest.fixture(scope="module")
def run(named, tmp_path_factory):
    return fit("joiner", named, tmp_path_factory.mktemp("run") / "run", {"rerank": False})


def test_named_ids_are_kept_only_on_request(world, named):
    assert named.graph.entities[-TOPICS:] == list(NEW)
    assert len(named.graph.entities) == len(world.graph.entities) + TOPICS
    with pytest.raises(UsageError, match="--max-entities"):
        GraphSelection(keep_named=True, max_entities=5)


@pytest.mark.parametrize(
    "above", ["", "Code;Description\n", "Exported;2026-01-01\nKennung;Titel\n"]
)
def test_headings_do_not_become_entities(tmp_path, above):
    (tmp_path / "triples").write_text("Q1\tP\tQ2\n")

    def entities(names):
        (tmp_path / "names").write_text(names)
        files = {"triples": [tmp_path / "triples"], "names": tmp_path / "names"}
        return preprocess(tmp_path / "d", **files, keep_named=True, overwrite=True).graph.entities

    assert entities(f"{above}Q7;Seven\nQ1;One\nQ7;Sept\n") == ["Q1", "Q2", "Q7"]
    with pytest.raises(JoinerError, match="names no entity"):
        entities(f"{above}Seven;Q7\nUno;Q1\n")


def name_words(dataset, anchors):
    """Return the words that training reads in each entity's names."""
    text = EntityTokens.of(dataset.graph.names, dataset.descriptions, 100, dataset.tokeniser)
    bags = regression.read_entities(settings_for("joiner"), dataset, anchors, text).names
    words = np.array(dataset.vocabulary.words)[bags.columns]
    return [sorted(some) for some in np.split(words, bags.starts[1:-1])]


def test_a_name_is_read_as_its_known_words(named):
    words = dict(zip(named.graph.entities, name_words(named, anchors_of(named)), strict=True))
    assert (words["new3"], words["dtown4"]) == (["dtown0", "dtown1"], ["dtown4"])


def test_an_entity_whose_name_is_only_an_id_is_read_as_its_anchored_word(named):
    ids = [[f"Q{number}"] for number in range(len(named.graph.entities))]
    words = name_words(named.but(graph=replace(named.graph, names=ids)), anchors_of(named))
    assert words[named.graph.entities.index("dtown4")] == ["dtown4"]
    assert words[named.graph.entities.index("new3")] == []


def test_an_entity_with_no_triples_is_predicted_from_its_name(named, run, tmp_path):
    def right(engine):
        answers = [engine.predict(key, "lies in", top=1)[0].id for key in NEW]
        return sum(answer == f"region {topic}" for topic, answer in enumerate(answers))

    assert right(QueryEngine(fit("joiner", named, tmp_path / "reranked"))) == TOPICS
    assert right(QueryEngine(run)) == TOPICS
    assert right(QueryEngine(fit("joiner", named, tmp_path / "apart", {"beta": 0}))) == 1
    shares = [answer.score for answer in QueryEngine(run).predict("new2", "lies in", top=50)]
    assert (len(shares), sum(shares)) == (TOPICS, pytest.approx(1, abs=1e-5))
    (head,) = QueryEngine(run).predict(None, "near", "new2", top=1)
    assert (head.id[:5], head.voted) == ("ctown", True)


def test_an_entity_with_no_triples_does_not_move_its_word(named):
    graph = named.graph
    town = graph.entities.index("atown3")
    train = graph.train[(graph.train[:, ::2] != town).all(axis=1)]
    model = start("joiner", named.but(graph=replace(graph, train=train)), None)
    shares = model.job.alignment.word_pulls
    assert (shares == 0).tolist() == (model.anchors.entities == town).tolist()


def test_the_split_leaks_nothing(world):
    anchors = anchors_of(world)
    split = make_split(world, anchors, 0.2, seed=3)
    graph, hidden = split.dataset.graph, split.hidden
    assert hidden.sum() == round(0.2 * len(hidden))
    assert not hidden[graph.train[:, ::2]].any()
    assert (hidden[split.questions.triples[:, ::2]].sum(axis=1) == 1).all()
    shown = anchors.words[~hidden[anchors.entities]].tolist()
    assert sorted([*split.anchors.words, *split.unanchored.words]) == shown
    words = name_words(split.dataset, split.anchors)
    assert len(split.unanchored) > 10
    nameless = [*split.unanchored.entities, *np.flatnonzero(hidden)]
    mentioned = mentions_of(split.dataset, split.anchors).entities
    assert not any(words[entity] or entity in mentioned for entity in nameless)


def test_votes_and_counts_rank_as_brute_force_does():
    random = np.random.default_rng(0)
    known = np.unique(random.integers([30, 3, 30], size=(400, 3)).astype(np.int32), axis=0)
    hidden, entities = np.arange(30) < 4, random.normal(size=(30, 2)).astype(np.float32)
    ends = hidden[known[:, ::2]].sum(axis=1)
    train = known[(ends == 0) & (known[:, 1] < 2)]  # one relation has no voter
    questions = Questions(known[ends == 1], hidden, train, known)
    for sharpness, ranks in (0, questions.by_count()), (SHARPNESS, questions.by_vote(entities)):
        for triple, rank in zip(questions.triples, ranks, strict=True):
            given = 0 if hidden[triple[0]] else 2
            voters = train[train[:, 1] == triple[1]]
            far = np.linalg.norm(entities[voters[:, given]] - entities[triple[given]], axis=1)
            weights = np.exp(-sharpness * far.astype(float) / spread_of(entities))
            scores = np.bincount(voters[:, 2 - given], weights, minlength=30)
            others = known[(known[:, 1] == triple[1]) & (known[:, given] == triple[given])]
            others_scores, true = np.delete(scores, others[:, 2 - given]), scores[triple[2 - given]]
            level = np.isclose(
                others_scores, true, rtol=1e-7, atol=0
            )  # a tie that sums in another order
            assert rank == 1 + (others_scores[~level] > true).sum() + level.sum() / 2


def test_the_command_shows_names_beating_the_commonest_answers(run, joiner):
    before = sorted(path.stat().st_mtime_ns for path in run.path.rglob("*"))
    result = joiner.json("eval", "unseen", run.path)
    assert result["entities"] == round(0.1 * (TOPICS * PLACES + TOPICS + PLACES))
    assert result["links"]["joint"]["mrr"] > 2 * result["links"]["commonest"]["mrr"]
    assert result["alignment"]["joint"]["hits@10"] > 0.5
    assert sorted(path.stat().st_mtime_ns for path in run.path.rglob("*")) == before


def test_eval_unseen_refuses_what_it_cannot_measure(named, run, tmp_path):
    with pytest.raises(JoinerError, match="does not tie words"):
        evaluate_unseen(fit("joiner", named, tmp_path / "apart", {"beta": 0, "graph_epochs": 1}))
    with pytest.raises(JoinerError, match="no triple to ask"):
        evaluate_unseen(run, share=0.001)


def test_blocks_change_no_prior_mean(named, monkeypatch):
    def revised():
        model = start("joiner", named, None)
        model.prior_means.revise()
        return model.layout["prior_means"]

    whole, blocks = revised(), threads.blocks
    for module in prior, regression:
        monkeypatch.setattr(module, "by_block", lambda work, n, _: [*map(work, blocks(n, 7))])
    np.testing.assert_allclose(revised(), whole, atol=1e-6)
