"""What a fitted reranker finds, what it must not see, and how it is stored."""

import shutil
import signal
from dataclasses import replace

import numpy as np
import pytest
from planted import fit, settings_for
from planted_facts import corpus, dataset_of, learnt_bytes, nonsense, random_pairs, spelt, unaware

from joiner.api import Embeddings
from joiner.base.errors import JoinerError, Stopped, UsageError
from joiner.base.progress import Progress, watching
from joiner.evaluation.link_prediction import evaluate_links
from joiner.store import storage
from joiner.store.run import Run
from joiner.training.reranking import PAUSE_AT
from joiner.training.train import train

BRIEF = {"epochs": 3, "graph_epochs": 20}


def mrrs(run):
    result = evaluate_links(run)
    return result["vectors"]["filtered"]["mrr"], result["filtered"]["mrr"]


def both_ways(pairs):
    return [(f"d{a}", "interacts", f"d{b}") for pair in pairs for a, b in (pair, pair[::-1])]


def test_a_composition_is_learnt_with_no_text(composed):
    by_vectors, reranked = mrrs(composed)
    assert composed.manifest.reranker.helps
    assert reranked > max(0.9, by_vectors + 0.1)


@pytest.mark.parametrize(
    ("model", "flags"),
    [
        ("transh", {}),
        ("transd", {}),
        ("distmult", {}),
        ("transe", {"graph.reciprocal": True}),
        ("joiner", {"validate_every": 2, "patience": 1}),
    ],
)
def test_any_graph_model_can_be_reranked(composed, tmp_path, model, flags):
    flags = {"rerank": True, "graph_epochs": 30, **flags}
    run = fit(model, composed.open_dataset(), tmp_path / "run", flags)
    assert mrrs(run)[1] > 0.9
    head, relation, tail = spelt(run, run.graph.test)[0]
    assert tail in [a.id for a in Embeddings(run).predict(head, relation, known="mark", top=5)]


def test_descriptions_that_name_the_answer_are_read_but_not_at_beta_0(described, tmp_path):
    assert mrrs(described)[1] > 0.55
    apart = fit("joiner", described.open_dataset(), tmp_path / "run", {"beta": 0, **BRIEF})
    assert mrrs(apart)[1] < 0.05
    assert not apart.array("reranker/evidence.edges.channels.npy").any()


def test_a_corpus_that_states_the_facts_is_read(tmp_path):
    run = fit("joiner", corpus(tmp_path), tmp_path / "run", BRIEF)
    assert mrrs(run)[1] > 0.9
    head, relation, tail = spelt(run, run.graph.test)[0]
    (answer,) = unaware(run).predict(head, relation, tail, explain=True)
    assert answer.reasons[0].startswith("The corpus has")
    assert f"was built by {answer.name.lower()}" in answer.reasons[0]


def test_random_edges_with_random_text_score_at_chance(tmp_path):
    random = np.random.default_rng(0)
    names = nonsense(300, random)
    rows = [
        (names[a], f"r{random.integers(2)}", names[b]) for a, b in random_pairs(2000, 300, random)
    ]
    texts = [(name, " ".join(random.choice(names, 8))) for name in names]
    dataset = dataset_of(tmp_path, rows[400:], test=rows[:400], descriptions=texts)
    run = fit("joiner", dataset, tmp_path / "run")
    result = evaluate_links(run)
    assert not run.manifest.reranker.helps
    assert result["filtered"]["mean_rank"] == pytest.approx(150, abs=12)
    assert result["filtered"]["hits@10"] < 0.06
    for name in names[:20]:
        answers = Embeddings(run).predict(f"entity:{name}", "r0", top=30)
        assert answers[0].probability < 0.05


@pytest.mark.parametrize(("seed", "valid"), [(1, 0), (2, 0), (3, 150), (4, 150)])
def test_every_seed_learns_a_symmetric_relation_split_by_triple(tmp_path, seed, valid):
    random = np.random.default_rng(0)
    rows = random.permutation(both_ways(random_pairs(750, 300, random))).tolist()
    splits = {"test": rows[:150], "valid": rows[150 : 150 + valid] or None}
    dataset = dataset_of(tmp_path, rows[150 + valid :], **splits)
    result = evaluate_links(fit("joiner", dataset, tmp_path / "run", {"seed": seed}))
    assert result["filtered"]["hits@10"] >= 0.97 * result["linked"] / result["triples"] > 0.7


@pytest.mark.parametrize("valid_share", [0, 0.1])
def test_a_symmetric_relation_split_by_pair_stays_at_chance(tmp_path, valid_share):
    rows = both_ways(random_pairs(750, 300, np.random.default_rng(0)))
    dataset = dataset_of(tmp_path, rows, test_share=0.2, valid_share=valid_share)
    assert evaluate_links(fit("joiner", dataset, tmp_path / "run"))["filtered"]["hits@10"] < 0.08


@pytest.fixture(scope="module")
def pausing(described, tmp_path_factory):
    """A dataset with no validation split, so that training pauses; and its unbroken run."""
    folder, files = tmp_path_factory.mktemp("pausing"), described.dataset_path.parent
    given = {role: files / f"{role}.txt" for role in ("names", "descriptions", "test")}
    graph = described.graph
    dataset = dataset_of(folder, spelt(described, np.vstack([graph.train, graph.valid])), **given)
    run = fit("joiner", dataset, folder / "run", BRIEF)
    assert run.manifest.reranker.train and run.manifest.reranker.mrr
    return dataset, run


def test_a_run_learns_the_same_whatever_its_test_split_holds(pausing, tmp_path):
    dataset, run = pausing
    other = dataset.but(graph=replace(dataset.graph, test=dataset.graph.test[:50, ::-1].copy()))
    now, then = learnt_bytes(fit("joiner", other, tmp_path / "run", BRIEF)), learnt_bytes(run)
    # Queries take the test split as evidence. Nothing that is fitted may depend on it.
    of_facts = ("edges", "groups", "index", "counts", "first_terms")
    for name in then:
        assert now[name] == then[name] or name.split(".")[1] in of_facts


@pytest.mark.parametrize(
    "stops",
    [
        [("Training", 0.3), ("Training", PAUSE_AT), ("Fitting the reranker", 0), ("Training", 0.9)],
        [("Training", 1)],
    ],
)
def test_a_run_that_stops_around_its_pause_has_the_bytes_of_an_unbroken_one(
    pausing, tmp_path, stops
):
    dataset, unbroken = pausing

    def resume():
        return train("joiner", settings_for("joiner", BRIEF), dataset, tmp_path / "r", resume=True)

    for stop in stops:

        def interrupt(event, stage=stop[0], done=stop[1]):
            if isinstance(event, Progress) and event.stage == stage and (event.done or 0) >= done:
                signal.raise_signal(signal.SIGTERM)

        with pytest.raises(Stopped), watching(interrupt):
            resume()
    found, expected = learnt_bytes(resumed := resume()), learnt_bytes(unbroken)
    assert [name for name in expected if found[name] != expected[name]] == []
    assert resumed.manifest.triples == unbroken.manifest.triples


def test_a_run_without_a_reranker_says_so(composed, tmp_path):
    flags = {"rerank": False, "graph_epochs": 1}
    run = fit("joiner", composed.open_dataset(), tmp_path / "run", flags)
    assert not (run.path / "reranker").exists()
    assert Embeddings(run).predict("person0", "knows")[0].probability is None
    for query in {"head": "person0", "explain": True}, {}:
        with pytest.raises(UsageError, match="Train with --rerank"):
            Embeddings(run).predict(relation="knows", **query)
    with pytest.raises(UsageError, match="--rerank does not apply"):
        settings_for("skipgram", {"rerank": True})


@pytest.mark.parametrize("name", ["evidence.edges.ends", "models.ranker.network.inner"])
@pytest.mark.parametrize("harm", ["cut", "flipped", "swapped", "removed"])
def test_a_damaged_reranker_is_an_error(composed, described, tmp_path, name, harm):
    shutil.copytree(composed.path, tmp_path / "run")
    path = tmp_path / f"run/reranker/{name}.npy"
    data, other = path.read_bytes(), (described.path / "reranker" / path.name).read_bytes()
    path.unlink()
    if harm != "removed":
        flipped = data[:-4] + bytes([data[-4] ^ 1]) + data[-3:]
        path.write_bytes({"cut": data[:-8], "flipped": flipped, "swapped": other}[harm])
    with pytest.raises(JoinerError, match=name):
        Embeddings(Run.open(tmp_path / "run")).predict("person0", "knows")


def test_no_id_out_of_range_reaches_a_kernel(composed, tmp_path):
    path = shutil.copytree(composed.path, tmp_path / "run")
    np.save(file := path / "reranker/evidence.edges.ends.npy", np.load(file) + 1)
    storage.seal(path, composed.manifest)
    with pytest.raises(JoinerError, match="arrays do not agree"):
        Embeddings(Run.open(path)).predict("person0", "knows")


def test_descriptions_alone_draw_words_to_their_entities(tmp_path):
    random = np.random.default_rng(0)
    words = nonsense(60, random)
    rows = [(f"{i}", "kind", f"{100 + i % 6}") for i in range(60)]
    rows += [(f"{a}", "near", f"{b}") for a, b in random_pairs(300, 60, random)]
    texts = [(f"{i}", f"a {word} thing, or {word}") for i, word in enumerate(words)]
    dataset = dataset_of(tmp_path, rows, descriptions=texts)

    def ranks(run):
        vectors = run.vectors("words")[[run.vocabulary.index[word] for word in words]]
        entities = run.vectors("entities")[[run.graph.entities.index(key) for key, _ in texts]]
        cosines = vectors @ (entities / np.linalg.norm(entities, axis=1, keepdims=True)).T
        return (cosines >= cosines.diagonal()[:, None]).sum(axis=1)

    joint, apart = (
        fit("joiner", dataset, tmp_path / str(beta), {"beta": beta, "rerank": False})
        for beta in (0.01, 0)
    )
    assert (joint.is_joint, apart.is_joint, len(joint.anchors)) == (True, False, 0)
    assert ranks(joint).mean() < 20 < 25 < ranks(apart).mean()  # chance is 30, give or take 2
