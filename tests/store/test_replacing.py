"""Replacing a file or a folder leaks nothing, and misleads no other job."""

import errno
import fcntl
import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from joiner import JoinerError, load, make_anchors, train
from joiner.formats.outputs import open_output
from joiner.store import replacing, storage
from joiner.store.run import Run
from joiner.training import train as training

RELEASED = Path(__file__).parents[1] / "released"
QUICK = {"dim": 20, "threads": 1, "epochs": 1, "graph_epochs": 1, "rerank": False}


@pytest.fixture(autouse=True)
def usual_umask():
    earlier = os.umask(0o022)
    yield
    os.umask(earlier)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def copy_of(tmp_path, name):
    return shutil.copytree(RELEASED / name, tmp_path / Path(name).name)


def retrain(run, **settings):
    train(data=RELEASED / "format2/data", out=run, settings=QUICK | settings, overwrite=True)


def write(out, content, overwrite=False):
    with open_output(out, overwrite) as file:
        file.write(content)


def test_of_two_jobs_that_write_one_file_the_second_is_refused(tmp_path):
    out = tmp_path / "v.txt"
    with open_output(out, False) as file:
        file.write(b"first")
        with pytest.raises(JoinerError, match="Another job is writing"):
            write(out, b"second")
    with pytest.raises(JoinerError, match="already exists"):
        write(out, b"third")
    assert out.read_bytes() == b"first"
    assert list(tmp_path.iterdir()) == [out]


def test_a_file_that_another_program_wrote_meanwhile_is_kept(tmp_path):
    out = tmp_path / "v.txt"
    with pytest.raises(JoinerError, match="already exists"), open_output(out, False):
        out.write_text("theirs")
    assert out.read_text() == "theirs"


def test_the_next_export_clears_up_after_a_killed_one(tmp_path):
    code = """
import os, pathlib
from joiner.formats.outputs import open_output
with open_output(pathlib.Path("v.txt"), False):
    os._exit(0)
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert list(tmp_path.glob(".v.txt.draft-*"))
    load(RELEASED / "format2/run").export(tmp_path / "v.txt")
    assert list(tmp_path.iterdir()) == [tmp_path / "v.txt"]


def test_a_file_is_written_where_there_are_no_locks(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "flock", refuse)
    write(tmp_path / "v.txt", b"whole")
    assert (tmp_path / "v.txt").read_bytes() == b"whole"
    assert list(tmp_path.iterdir()) == [tmp_path / "v.txt"]


@pytest.mark.parametrize("wanted", [0o600, 0o400, 0o640, 0o666])
def test_a_replaced_file_keeps_its_mode_and_its_draft_is_private(tmp_path, wanted):
    out = tmp_path / "v.txt"
    write(out, b"old")
    assert mode(out) == 0o644
    out.chmod(wanted)
    os.utime(out, (0, 0))
    with open_output(out, True):
        assert [mode(draft) for draft in tmp_path.glob(".*.draft-*")] == [0o600]
    assert mode(out) == wanted
    assert out.stat().st_mtime > 0


@pytest.mark.skipif(os.geteuid() != 0, reason="Only root can give a file to any group.")
def test_the_rights_of_a_group_never_pass_to_another(tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError

    out = tmp_path / "v.txt"
    out.touch(0o640)
    os.chown(out, 1234, 5678)
    write(out, b"new", True)
    assert (out.stat().st_uid, out.stat().st_gid, mode(out)) == (1234, 5678, 0o640)
    monkeypatch.setattr(os, "chown", refuse)
    write(out, b"newer", True)
    assert mode(out) == 0o600


def test_a_replaced_run_keeps_every_mode_and_trains_in_private(tmp_path, monkeypatch):
    run, seen = copy_of(tmp_path, "format2/unhelped"), []
    for path in run.rglob("*"):
        path.chmod(0o700 if path.is_dir() else 0o600)
    run.chmod(0o750)
    (run / "entities.txt").chmod(0o640)
    monkeypatch.setattr(training, "announce", lambda *_: seen.append(mode(successor)))
    successor = tmp_path / ".unhelped.next"
    retrain(run)
    assert seen == [0o700]
    assert (mode(run), mode(run / "vectors")) == (0o750, 0o700)
    files = {path.name: mode(path) for path in run.rglob("*") if path.is_file()}
    assert files.pop("entities.txt") == 0o640
    assert "descriptions.txt" in files  # The old run had no such file.
    assert set(files.values()) == {0o600}


def test_the_draft_of_a_folder_is_private_only_if_it_replaces_one(tmp_path):
    for expected in (0o755, 0o700):
        with replacing.replacing_folder(tmp_path / "data", "dataset", True) as draft:
            assert mode(draft) == expected
            storage.seal(draft, storage.Manifest(kind="dataset"))
        assert mode(tmp_path / "data") == 0o755


def test_new_anchors_keep_the_modes_of_a_dataset(tmp_path):
    data = copy_of(tmp_path, "format2/data")
    make_anchors(data, kind="all")
    for name in ("anchors.npy", "manifest.json"):
        (data / name).chmod(0o600)
    make_anchors(data, kind="names")
    assert mode(data / "anchors.npy") == mode(data / "manifest.json") == 0o600


@pytest.mark.parametrize("name", ["format1/run", "format2/run"])
def test_a_loaded_run_says_that_it_was_replaced_and_keeps_what_it_has_read(tmp_path, name):
    path = copy_of(tmp_path, name)
    run = load(path)
    words = run.vectors("words").copy()
    retrain(path)
    with pytest.raises(JoinerError, match="was replaced"):
        run.vectors("entities")
    assert (run.vectors("words") == words).all()
    assert load(path).vectors("entities").shape[1] == 20


def test_a_run_replaced_between_the_checksum_and_the_read_is_noticed(tmp_path, monkeypatch):
    run, read = Run.open(copy_of(tmp_path, "format2/run")), storage.read_array

    def replace_and_read(path, mapped):
        monkeypatch.undo()
        retrain(run.path, dim=12)
        return read(path)

    monkeypatch.setattr(storage, "read_array", replace_and_read)
    with pytest.raises(JoinerError, match="was replaced"):
        run.vectors("entities")


def test_a_file_that_is_missing_during_a_swap_is_not_called_damaged(tmp_path, monkeypatch):
    run = Run.open(copy_of(tmp_path, "format2/run"))

    def miss(path):
        monkeypatch.undo()
        retrain(run.path)  # The new run has the same words.txt.
        raise FileNotFoundError(path)

    monkeypatch.setattr(storage.Checksum, "of", miss)
    with pytest.raises(JoinerError, match="was replaced"):
        run.keys("words")
