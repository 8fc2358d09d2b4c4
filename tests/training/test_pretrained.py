"""`train --encoder`. The tests that are marked `models` use the real one, from the hub."""

import json
import subprocess
import sys

import numpy as np
import pytest

import joiner as api
from joiner.store.run import Run
from joiner.text.encoded_texts import TextVectors, Whitened, cosines_with, scales_of
from joiner.text.pretrained import SentenceEncoder

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
# No two of these share a word, so only a model that knows English can tell their kinds.
KINDS = {
    "bird": "sparrow robin eagle falcon pigeon owl heron crow finch parrot swan goose hawk raven",
    "fish": "salmon trout tuna cod herring carp sardine mackerel haddock catfish shark eel perch",
    "tree": "oak maple birch pine spruce cedar willow elm beech poplar fir sycamore redwood",
    "tool": "hammer wrench pliers chisel screwdriver drill mallet axe shovel spanner hacksaw",
    "dish": "pizza lasagna risotto burger stew curry omelette salad soup pasta sandwich noodles",
    "city": "Paris Berlin Madrid Rome Vienna Lisbon Prague Warsaw Dublin Oslo Athens Budapest",
}
ASKED = {"vulture": "bird", "swordfish": "fish", "Amsterdam": "city", "spaghetti": "dish"}
WITHOUT_TORCH = (
    "import sys; sys.modules['torch'] = sys.modules['sentence_transformers'] = None; "
    "from joiner_cli.main import main; main()"
)


def dataset(folder, **more):
    kinds = {word: kind for kind, words in KINDS.items() for word in words.split()} | more
    ids = {name: f"{number:03}" for number, name in enumerate([*KINDS, *kinds])}
    triples = [(ids[word], "kind", ids[kind]) for word, kind in kinds.items()]
    api.make_dataset(folder, triples=triples, names=[(key, name) for name, key in ids.items()])
    return folder


def train(data, out, **options):
    settings = {"graph_epochs": 20} | options.pop("settings", {})
    return api.train(data=data, out=out, settings=settings, **options)


def without_torch(*args):
    command = [sys.executable, "-c", WITHOUT_TORCH, *map(str, args)]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return dataset(tmp_path_factory.mktemp("kinds") / "data")


@pytest.fixture(scope="module")
def run(data):
    return train(data, data.parent / "run", settings={"encoder": MODEL})


def test_a_missing_extra_is_an_error_before_any_work(data, tmp_path):
    done = without_torch("train", "--data", data, "--out", tmp_path / "run", "--encoder", MODEL)
    assert done.returncode == 1 and "extra `models`" in done.stderr
    assert len(done.stderr.splitlines()) == 2 and not (tmp_path / "run").exists()


def test_the_default_needs_no_torch(data, tmp_path):
    assert without_torch("train", "--data", data, "--out", tmp_path / "run").returncode == 0


def test_a_dataset_with_no_names_has_nothing_to_encode(tmp_path):
    api.make_dataset(tmp_path / "data", text=[["a", "b"]] * 9)
    with pytest.raises(api.JoinerError, match="names and descriptions"):
        api.train(data=tmp_path / "data", out=tmp_path / "run", settings={"encoder": MODEL})


def test_cosines_of_bytes_equal_those_of_floats():
    vectors = np.random.default_rng(0).integers(-127, 128, (1300, 384), np.int8)
    vectors[7] = 0
    units = vectors / np.linalg.norm(vectors.astype(float), axis=1, keepdims=True).clip(1)
    found = cosines_with(vectors[:9], vectors, scales_of(vectors))
    np.testing.assert_allclose(found, units[:9] @ units.T, atol=1e-5)


def test_whitening_lets_a_faint_likeness_outweigh_the_main_direction():
    random = np.random.default_rng(0)
    floats = np.repeat(random.normal(size=(200, 64)), 2, axis=0)  # Rows 0 and 1 are twins.
    floats[:, :2] = 12 * random.normal(size=(400, 2))
    vectors = np.rint(floats * 3).clip(-127, 127).astype(np.int8)
    vectors[-1] = 0

    def share_of_twins(rows):
        cosines = cosines_with(rows, rows, scales_of(rows)) - 2 * np.eye(len(rows))
        return np.mean(cosines.argmax(axis=1) == np.arange(len(rows)) ^ 1)

    whitened = Whitened.of(vectors)
    assert share_of_twins(vectors) < 0.4 < 0.8 < share_of_twins(whitened.vectors)
    assert not whitened.vectors[-1].any()
    assert np.array_equal(whitened.transform(vectors[:5]), whitened.vectors[:5])


@pytest.mark.parametrize("rows", [np.zeros((3, 8)), np.ones((1, 8)), np.ones((4, 8))])
def test_whitening_needs_no_variety(rows):
    assert all(np.isfinite(part).all() for part in Whitened.of(rows.astype(np.int8)))


@pytest.mark.models
def test_the_run_stores_the_models_vectors_and_its_revision(run):
    opened = Run.open(run.path)
    assert opened.manifest.pretrained.name == MODEL
    assert len(opened.manifest.pretrained.revision) == 40
    stored = TextVectors.of(opened).entities[opened.names.index("oak")].astype(float)
    (exact,) = next(SentenceEncoder(MODEL).encode(["oak"]))
    assert stored @ exact / np.linalg.norm(stored) / np.linalg.norm(exact) > 0.999


@pytest.mark.models
def test_a_new_term_is_placed_by_what_its_name_means(run):
    found = {word: run.predict(text=word, relation="kind")[0].name for word in ASKED}
    assert found == ASKED


@pytest.mark.models
def test_only_a_new_text_needs_the_model(run):
    asking = "predict", "--run", run.path, "--relation", "kind"
    known = without_torch(*asking, "--head", "oak", "--json")
    assert json.loads(known.stdout)["results"]
    assert without_torch("audit", "--run", run.path).returncode == 0
    assert "extra `models`" in without_torch(*asking, "--text", "vulture").stderr


@pytest.mark.models
def test_an_update_encodes_only_what_changed(run, tmp_path, monkeypatch):
    seen, real = [], SentenceEncoder.encode
    monkeypatch.setattr(
        SentenceEncoder, "encode", lambda self, x, *more: seen.extend(x) or real(self, x, *more)
    )
    updated = train(dataset(tmp_path / "data", stork="bird"), tmp_path / "run", init=run.path)
    assert seen == ["stork"]
    assert Run.open(updated.path).manifest.pretrained == Run.open(run.path).manifest.pretrained


@pytest.mark.models
def test_a_folder_must_keep_its_weights_and_may_run_no_code(data, tmp_path):
    from sentence_transformers import SentenceTransformer

    model, folder = SentenceTransformer(MODEL), tmp_path / "model"
    model.save(str(folder))
    own = train(data, tmp_path / "run", settings={"encoder": str(folder)})
    assert api.load(own.path).predict(text="vulture", relation="kind")[0].name == "bird"

    next(model.parameters()).data[0] += 1
    model.save(str(folder))
    with pytest.raises(api.JoinerError, match="not the one that this run"):
        api.load(own.path).predict(text="vulture", relation="kind")
    with pytest.raises(api.JoinerError, match="not the one that this run"):
        train(data, tmp_path / "update", init=own.path)
    assert not (tmp_path / "update").exists()

    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\nclass Own: pass\n")
    modules = json.loads((folder / "modules.json").read_text())
    (folder / "modules.json").write_text(json.dumps([modules[0] | {"type": "own.Own"}]))
    with pytest.raises(api.JoinerError, match="Cannot load the model"):
        train(data, tmp_path / "other", settings={"encoder": str(folder)})
    assert not (tmp_path / "ran").exists()


@pytest.mark.models
def test_a_folder_that_holds_no_model_is_a_short_error(data, joiner):
    (joiner.folder / "empty").mkdir()
    done = joiner("train", "--data", data, "--out", "run", "--encoder", "empty", status=1)
    assert "Cannot load the model" in done.stderr and not (joiner.folder / "run").exists()


@pytest.mark.parametrize("name", ["./model", "/no/model", "my/own/model"])
def test_a_mistyped_folder_is_not_sought_on_the_hub(name):
    with pytest.raises(api.JoinerError, match="no folder of a model"):
        SentenceEncoder(name)
