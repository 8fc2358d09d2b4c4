"""`train --init`: from a run, and from a file of word vectors."""

import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from planted import DIM, PLACES, TOPICS, fit, place, preprocess

from joiner import describe, load, train
from joiner.base.errors import JoinerError, Stopped, UsageError
from joiner.base.progress import Progress, watching
from joiner.config.presets import PRESETS
from joiner.store.graph import are_among
from joiner.store.run import ARRAYS, Run
from joiner.training import replay, reranking
from joiner.training.start import match
from scripts.bench.updates import mean_cosine

FORMAT_1 = Path(__file__).parents[1] / "released/format1"
LATE = place(3, 4)  # the earlier data has neither this word nor this entity


def variant(world, folder, change):
    """Preprocess the world's files, after `change` has had the lines of each, by its name."""
    folder.mkdir(exist_ok=True)
    names = "text", "train", "valid", "test"
    files = {name: (world.path.parent / f"{name}.txt").read_text().splitlines() for name in names}
    for name, lines in change(files).items():
        (folder / f"{name}.txt").write_text("\n".join(lines) + "\n")
    held = {split: folder / f"{split}.txt" for split in ("valid", "test") if files[split]}
    inputs = {"text": [folder / "text.txt"], "triples": [folder / "train.txt"], **held}
    return preprocess(folder / "data", titles=world.path.parent / "titles.txt", **inputs)


def without_late(files):
    text = [line.replace(LATE, "") for line in files.pop("text")]
    graph = {name: [row for row in rows if LATE not in row] for name, rows in files.items()}
    return {"text": text, **graph}


@pytest.fixture(scope="module")
def earlier(world, tmp_path_factory):
    return variant(world, tmp_path_factory.mktemp("earlier"), without_late)


@pytest.fixture(scope="module")
def old(earlier, tmp_path_factory):
    return fit("joiner", earlier, tmp_path_factory.mktemp("old") / "run")


def update(start, dataset, out, model=None, flags=None, **options):
    settings = {"threads": 1, **(flags or {})}
    train(model, data=dataset.path, out=out, init=start, settings=settings, **options)
    return Run.open(out)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_kept(run, earlier):
    for name in earlier.manifest.vectors:
        keys = run.keys(ARRAYS[name][0])
        rows = [keys.index(key) for key in earlier.keys(ARRAYS[name][0])]
        assert run.vectors(name)[rows].tobytes() == earlier.vectors(name).tobytes(), name


def assert_late_is_learnt(run):
    if run.has("words"):
        words, keys = run.vectors("words"), run.keys("words")
        units = words / np.linalg.norm(words, axis=1, keepdims=True)
        nearest = np.argsort(-units @ units[keys.index(LATE)])[1:4]
        assert {keys[row][0] for row in nearest} == {LATE[0]}
    if run.has("entities"):
        found = load(run.path).predict(relation="lies in", head=LATE, known="mark", top=30)
        regions = [each.id for each in found if each.id.startswith("region")]
        assert regions[0] == "region 3"


@pytest.mark.parametrize("name", PRESETS)
def test_every_model_learns_what_is_new_and_stays_aligned_with_the_old_vectors(
    earlier, world, tmp_path, name
):
    first = fit(name, earlier, tmp_path / "first", {"rerank": False} if name == "joiner" else {})
    before = contents(first.path)
    run = update(first.path, world, tmp_path / "run")
    assert run.manifest.settings == first.manifest.settings
    for table in {"words", "entities", "relations"} & set(run.manifest.vectors):
        assert mean_cosine(run, first, table) > 0.95
    work = run.manifest.tokens + run.manifest.triples
    assert 0.2 < work / (first.manifest.tokens + first.manifest.triples) < 0.27
    assert_late_is_learnt(run)
    frozen = update(first.path, world, tmp_path / "frozen", freeze=True)
    assert_kept(frozen, first)
    assert_late_is_learnt(frozen)
    assert contents(first.path) == before


@pytest.mark.parametrize("name", ["run", "transd"])
def test_a_released_run_can_be_updated(joiner, name):
    shutil.copytree(FORMAT_1, joiner.folder, dirs_exist_ok=True)
    first = Run.open(joiner.folder / name)
    dataset = first.open_dataset(joiner.folder / "data")
    run = update(first.path, dataset, joiner.folder / "new")
    assert mean_cosine(run, first, "entities") > 0.9
    joiner("train", "--init", name, "--freeze", "--out", "frozen")
    assert_kept(Run.open(joiner.folder / "frozen"), first)
    assert joiner.json("info", "frozen")["init"]["path"] == str(first.path.resolve())


def test_a_run_on_text_alone_can_gain_a_graph(world, tmp_path):
    text = preprocess(tmp_path / "data", text=[world.path.parent / "text.txt"])
    first = fit("joiner", text, tmp_path / "first")
    run = update(first.path, world, tmp_path / "run")
    assert run.manifest.init.matched["entities"] == 0
    assert run.manifest.reranker
    assert_late_is_learnt(run)


def test_a_resumed_update_has_the_bytes_of_an_unbroken_one(old, world, tmp_path):
    def interrupt(event):
        if isinstance(event, Progress) and event.stage == "Training" and event.done >= 0.5:
            signal.raise_signal(signal.SIGTERM)

    unbroken, out = update(old.path, world, tmp_path / "unbroken"), tmp_path / "run"
    with pytest.raises(Stopped), watching(interrupt):
        update(old.path, world, out, resume=True)
    for start, freeze in (old.path, True), (unbroken.path, False):
        with pytest.raises(JoinerError, match="changed: --init or --freeze"):
            update(start, world, out, resume=True, freeze=freeze)
    assert update(old.path, world, out, resume=True).manifest.files == unbroken.manifest.files


def test_wrong_calls_are_refused(old, world, tmp_path):
    out = tmp_path / "run"
    with pytest.raises(UsageError, match=f"have dim = {DIM}, and cannot start a run with 30"):
        update(old.path, world, out, flags={"dim": 30})
    with pytest.raises(UsageError, match=r"have graph\.model = transe"):
        update(old.path, world, out, flags={"graph_model": "distmult"})
    with pytest.raises(UsageError, match="is a run of joiner, so it cannot start transe"):
        update(old.path, world, out, "transe")
    with pytest.raises(UsageError, match="--freeze keeps the vectors of --init"):
        update(None, world, out, freeze=True)
    with pytest.raises(JoinerError, match="no run or file of vectors"):
        update(tmp_path / "missing", world, out)
    (tmp_path / "link").symlink_to(old.path)
    with pytest.raises(UsageError, match="never changes"):
        update(tmp_path / "link", world, old.path, overwrite=True)
    assert not out.exists()


def test_held_out_triples_that_any_ancestor_learnt_are_counted(old, world, tmp_path, joiner):
    def moved(files):
        rows = [row for row in files["train"] if LATE not in row][:12]
        train = [row for row in files["train"] if row not in rows]
        held = {"valid": files["valid"] + rows[:5], "test": files["test"] + rows[5:]}
        return files | {"train": train, **held}

    dataset = variant(world, tmp_path / "moved", moved)
    child = update(old.path, dataset, tmp_path / "child")
    said = joiner("train", "--init", child.path, "--data", dataset.path, "--out", "last").stderr
    assert "trained on 7 of this dataset's test triples" in said
    assert describe(tmp_path / "last")["init"]["leaked"] == {"valid": 5, "test": 7}
    assert "was trained on 7 of them" in joiner("eval", "links", "last").stdout
    assert load(old.path).eval_links()["leaked"] == 0


def test_a_reranker_is_fitted_only_on_triples_that_no_run_learnt(world, tmp_path, monkeypatch):
    def part(files):
        return files | {"train": files["train"][:900] + files["valid"][:50]}

    first = variant(
        world, tmp_path / "part", lambda files: part(files) | {"valid": files["valid"][50:]}
    )
    first = fit("joiner", first, tmp_path / "first", {"rerank": False})
    fitted, real = [], reranking.fit_ranker
    monkeypatch.setattr(
        reranking, "fit_ranker", lambda *args: fitted.append(args[0]) or real(*args)
    )
    run = update(first.path, world, tmp_path / "run", flags={"rerank": True})
    held = np.concatenate([fold.held_out for fold in fitted.pop()])
    assert not fitted
    assert (run.manifest.reranker.valid, len(held) > 50) == (10, True)
    assert not are_among(held, match(first, run.manifest.settings, world, False).learnt).any()


def test_with_too_few_unseen_triples_the_network_follows_its_relations(composed, tmp_path):
    graph = composed.graph
    rows = [(graph.entities[h], graph.relations[r], graph.entities[t]) for h, r, t in graph.train]
    rows = [("a", "a new relation", "b"), *reversed(rows)]
    (tmp_path / "train.tsv").write_text("".join("\t".join(row) + "\n" for row in rows))
    dataset = preprocess(tmp_path / "data", triples=[tmp_path / "train.tsv"], header=False)
    run = update(composed.path, dataset, tmp_path / "run")
    assert run.manifest.reranker.inherited
    then, now = (
        each.array("reranker/models.ranker.network.task_bias.npy") for each in (composed, run)
    )
    for row, key in enumerate(run.keys("relations")):
        was = 2 * graph.relations.index(key) if key in graph.relations else None
        wanted = 0 if was is None else then[:, was : was + 2]
        assert (now[:, 2 * row : 2 * row + 2] == wanted).all()
    assert load(run.path).predict(relation="a new relation", head="b")


def test_new_passages_come_as_often_as_in_a_full_run_and_keep_their_hyperlinks(tmp_path):
    tokens, novelty = np.zeros(100 * replay.PASSAGE, np.int32), np.array([0, 1], np.float32)
    tokens[70] = 1
    starts = replay._draw_passages(tokens, novelty, 0.25, 20, np.random.default_rng(0))
    copied = replay._copy_passages(tokens, starts, tmp_path / "passages")
    assert (len(starts), (copied == 1).sum(), len(set(starts))) == (500, 20, 100)
    links = replay._hyperlinks_in(np.array([[70, 71, 9]]), starts)
    assert links.tolist() == [[at, at + 1, 9] for at in np.flatnonzero(copied == 1)]


@pytest.fixture
def borrowed(tmp_path):
    """Vectors that know the topics, in GloVe's format, and a corpus that does not."""
    random = np.random.default_rng(0)
    keys = [place(topic, number) for topic in range(TOPICS) for number in range(PLACES)]
    vectors = 50 * np.repeat(random.normal(size=(TOPICS, DIM)), PLACES, axis=0)
    vectors += 10 * random.normal(size=vectors.shape)
    lines = (
        f"{key.title()} {' '.join(map(str, row))}\n" for key, row in zip(keys, vectors, strict=True)
    )
    (tmp_path / "vectors.txt").write_text("".join(lines))
    text = (" ".join(random.choice([*keys, "other"], 8)) + "\n" for _ in range(200))
    (tmp_path / "text.txt").write_text("".join(text))
    return tmp_path / "vectors.txt", preprocess(tmp_path / "data", text=[tmp_path / "text.txt"])


@pytest.mark.parametrize("name", ["joiner", "skipgram", "glove"])
def test_a_small_corpus_borrows_from_a_file(borrowed, tmp_path, name):
    def purity(run):
        words, topics = run.vectors("words"), np.array([key[0] for key in run.keys("words")])
        distances = np.linalg.norm(words[:, None] - words, axis=2)
        return (topics[distances.argsort(axis=1)[:, 1]] == topics).mean()

    run = update(*borrowed, tmp_path / "run", name)
    assert run.manifest.settings.dim == DIM
    assert run.manifest.init.matched == {"words": run.sizes.words - 1}
    assert purity(run) > 0.9 > 0.3 > purity(fit(name, borrowed[1], tmp_path / "alone"))


def test_frozen_words_of_a_file_are_its_own_but_for_one_factor(borrowed, tmp_path):
    run = update(*borrowed, tmp_path / "run", "skipgram", freeze=True)
    given = {key.lower(): row for key, *row in map(str.split, borrowed[0].read_text().splitlines())}
    keys = run.keys("words")
    factors = [
        run.vectors("words")[keys.index(k)] / np.float32(given[k]) for k in keys if k in given
    ]
    assert np.allclose(factors, factors[0][0])


def test_a_file_that_cannot_serve_is_refused(borrowed, world, tmp_path):
    out, other = tmp_path / "run", tmp_path / "other.bin"
    with pytest.raises(UsageError, match=f"have dim = {DIM}, and cannot start a run with 50"):
        update(*borrowed, out, flags={"dim": 50})
    with pytest.raises(UsageError, match="has no text"):
        update(borrowed[0], world, out, "transe")
    for content, cause in {
        b"elsewhere 1 2 3\n": "has no word of",
        b"wide" + b" 1" * 2000: "2,000 dimensions",
        b"\xba\x16\x4f\x2f\x0c\0\0\0": r"Use the \.vec file",
    }.items():
        other.write_bytes(content)
        with pytest.raises(JoinerError, match=cause):
            update(other, world, out)
