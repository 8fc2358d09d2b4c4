"""Overwriting, exporting and damage: the user's files stay, and ours are checked."""

import errno
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from xopen import xopen

import joiner as api
from joiner import JoinerError, UsageError

SAMPLES = Path(__file__).parents[1] / "released/format1"
SMALL = {"dim": 20, "threads": 1, "epochs": 2, "graph_epochs": 2}


def preprocess(**options):
    options = {"text": "text.txt", "triples": "train.tsv", "test": "test.tsv"} | options
    return api.make_dataset(overwrite=True, **options)


def train(out="run", model=None, **options):
    settings = {"dim": 20, "graph_epochs": 2} if model else SMALL
    return api.train(model, out=out, settings=settings, **options)


def hand_made():
    return {row.word: row.entity for row in api.list_anchors() if row.source == "file"}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "text.txt", "train.tsv", "test.tsv":
        shutil.copy(SAMPLES / name, name)
    Path("own.csv").write_text("word,entity\ndoctors,Drugaa\ncauses,Illbb\n")
    preprocess()


def test_a_new_dataset_keeps_notes_inputs_and_a_run_inside_it():
    before = train("data/runs/first").nearest("doctors")
    Path("data/.notes").write_text("mine")
    shutil.copy("train.tsv", "data/facts.tsv")
    Path("data").chmod(0o700)
    assert preprocess(triples="data/facts.tsv", test=None)["sizes"]["triples"]["test"] == 0
    assert Path("data/.notes").read_text() == "mine"
    assert Path("data/facts.tsv").exists()
    assert api.load("data/runs/first").nearest("doctors") == before
    assert Path("data").stat().st_mode & 0o777 == 0o700
    assert not [*Path().glob(".*")]


def test_a_new_run_keeps_exports_and_drops_our_old_arrays():
    train().export("run/vectors/mine.txt", what="words")
    exported = Path("run/vectors/mine.txt").read_bytes()
    train(model="transe", overwrite=True)
    assert Path("run/vectors/mine.txt").read_bytes() == exported
    assert not Path("run/vectors/words.npy").exists()


def test_a_file_of_the_users_with_a_name_that_we_need_is_set_aside():
    train(model="transe")
    Path("run/vectors/words.npy").write_text("mine")
    assert len(train(overwrite=True).vectors("words"))
    assert Path("run/vectors/words.npy.kept").read_text() == "mine"


def test_the_next_job_finishes_moving_the_users_files_after_a_kill():
    Path("data/notes.txt").write_text("mine")
    Path("data").rename(".data.old-0000abcd")
    preprocess(data="new")
    Path("new").rename("data")
    preprocess()
    assert Path("data/notes.txt").read_text() == "mine"
    assert not [*Path().glob(".*"), *Path("data").glob("*.kept")]


def test_failing_to_tidy_up_costs_no_result(monkeypatch):
    train()

    def busy(*_, **__):
        raise OSError(errno.EBUSY, "Device or resource busy")

    with monkeypatch.context() as patch:
        patch.setattr(os, "rmdir", busy)
        patch.setattr(Path, "unlink", busy)
        train(model="transe", overwrite=True, checkpoint_every=0.05)
    assert api.describe("run")["model"] == "transe"


def test_a_file_system_without_locks_is_named(monkeypatch):
    def unsupported(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr("fcntl.flock", unsupported)
    with pytest.raises(JoinerError, match="file system has no working locks"):
        train()


@pytest.mark.parametrize("kind", [None, "all"])
def test_hand_made_anchors_are_carried_over_and_wait_for_their_word(joiner, kind):
    count = api.make_anchors(file="own.csv", kind=kind)["count"]
    Path("other.txt").write_text("A new first word. " * 900 + Path("text.txt").read_text())
    Path("less.txt").write_text(Path("other.txt").read_text().replace("causes", "brings"))
    inputs = "--text", "less.txt", "--triples", "train.tsv", "--no-phrases"
    done = joiner("preprocess", *inputs, "--overwrite")
    assert "no longer apply" in done.stderr and "causes (Illbb)" in done.stderr
    assert hand_made() == {"doctors": "Drugaa"}
    anchors = preprocess(text="other.txt", phrases=False)["anchors"]
    assert hand_made() == {"doctors": "Drugaa", "causes": "Illbb"}
    assert (anchors["count"], anchors["dormant"]) == (count, [])


def test_anchors_that_cannot_be_read_stop_an_overwrite():
    api.make_anchors(file="own.csv")
    Path("data/words.txt").write_text("damaged\n")
    with pytest.raises(JoinerError, match="hand-made anchors would be lost"):
        preprocess()


@pytest.mark.parametrize("options", [[], ["--kind", "links"], ["--from", "own.csv"]])
def test_listing_anchors_changes_nothing(joiner, options):
    api.make_anchors(file="own.csv", kind="all")
    before = {path: path.read_bytes() for path in Path("data").rglob("*.*")}
    joiner("anchors", "--list", *options)
    assert {path: path.read_bytes() for path in Path("data").rglob("*.*")} == before


@pytest.mark.parametrize(
    "out", ["data/words.txt", "data/anchors.npy", "run/entities.txt", "text.txt", "train.tsv"]
)
def test_an_export_replaces_no_stored_file_and_no_input(monkeypatch, tmp_path, out):
    run = api.load(train().path.resolve())
    monkeypatch.chdir("/")
    with pytest.raises(JoinerError, match=r"belongs to the|one of the inputs"):
        run.export(tmp_path / out, what="words", overwrite=True)


def test_a_report_replaces_no_input():
    Path("text.txt").rename("page.html")
    preprocess(text="page.html")
    with pytest.raises(JoinerError, match="one of the inputs"):
        api.write_report(train().path, "page.html", overwrite=True)


def test_an_export_inside_a_run_can_be_replaced():
    run = train()
    run.export("run/mine.txt", what="words")
    run.export("run/mine.txt", what="entities", overwrite=True)
    assert "Drugaa" in Path("run/mine.txt").read_text()


def test_an_output_is_what_its_name_says(joiner):
    run = train()
    run.export("e.txt", what="entities")
    run.export("e.txt.zst", what="entities")
    assert Path("e.txt.zst").read_bytes().startswith(b"\x28\xb5\x2f\xfd")
    with xopen("e.txt.zst") as file:
        assert file.read() == Path("e.txt").read_text()
    piped = joiner("export", "run", "--what", "entities", "--out", "-")
    assert piped.stdout == Path("e.txt").read_text()
    assert joiner("report", "run", "--out", "-").stdout.endswith("</html>\n")
    for name in "e.xlsx", "e.txt.zip", "e.h5.gz":
        with pytest.raises(UsageError, match="writes no"):
            run.export(name, what="entities")
    with pytest.raises(UsageError, match=r"writes no \.txt"):
        api.write_report("run", "page.txt")
    assert not Path("-").exists()


def sort_entities():
    path = Path("run/entities.txt")
    path.write_text("".join(sorted(path.read_text().splitlines(keepends=True))))


def reverse_vectors():
    np.save("run/vectors/entities.npy", np.load("run/vectors/entities.npy")[::-1])


def zero_vectors():
    np.load("run/vectors/entities.npy", mmap_mode="r+")[3:5] = 0


@pytest.mark.parametrize("damage", [sort_entities, reverse_vectors, zero_vectors])
def test_a_changed_file_is_named_and_gives_no_answer(damage):
    train()
    damage()
    for ask in (
        lambda run: run.nearest("doctors"),
        lambda run: run.predict("Drugaa", "treats"),
        lambda run: run.eval_links(),
    ):
        with pytest.raises(JoinerError, match=r"entities\.\w+ is damaged: it has changed"):
            ask(api.load("run"))


@pytest.mark.parametrize("damage", [sort_entities, Path("run/vectors/entities.npy").unlink])
def test_resuming_does_not_take_a_damaged_run_for_finished(damage):
    train()
    damage()
    with pytest.raises(JoinerError, match=r"(?s)is damaged.*--overwrite"):
        train(resume=True)
    assert train(resume=True, overwrite=True).predict("Drugaa", "treats")


@pytest.mark.parametrize("folder", ["data", "run"])
def test_info_notices_a_change_in_any_file(folder):
    api.make_anchors()
    train()
    files = [p for p in Path(folder).rglob("*.*") if p.suffix in (".npy", ".txt", ".zst")]
    assert api.describe(folder)["verified"] == len(files)
    for path in files:
        whole = path.read_bytes()
        path.write_bytes(whole[:-1] + bytes([whole[-1] ^ 1]))
        with pytest.raises(JoinerError, match=f"{path.name} is damaged"):
            api.describe(folder)
        path.write_bytes(whole)


def test_a_manifest_names_no_file_outside_its_folder():
    manifest = json.loads(Path("data/manifest.json").read_text())
    Path("data/manifest.json").write_text(json.dumps(manifest | {"files": {"../text.txt": None}}))
    with pytest.raises(JoinerError, match="damaged"):
        api.describe("data")


def test_predict_leaves_out_the_given_entity_unless_the_relation_has_self_loops():
    with Path("train.tsv").open("a") as file:
        file.write("Illaa\tcauses\tIllaa\nIllcc\tcauses\tIllcc\n")
    preprocess()
    run = train()
    for end in "head", "tail":
        listed = {
            relation: {a.id for a in run.predict(**{end: "Illbb"}, relation=relation, top=99)}
            for relation in ("treats", "causes")
        }
        assert "Illbb" in listed["causes"] - listed["treats"]


def test_a_held_out_fact_is_known_without_the_dataset():
    run = train()
    shutil.rmtree("data")
    for line in Path("test.tsv").read_text().splitlines():
        head, relation, tail = line.split("\t")
        assert tail not in {answer.id for answer in run.predict(head, relation, top=99)}
        marked = run.predict(head, relation, top=99, known="mark")
        assert [answer.known for answer in marked if answer.id == tail] == [True]
