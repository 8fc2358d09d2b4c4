"""Failing to show progress never costs a result, and no encoding spoils one."""

import json
import os
import pty
import resource
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from planted import DIM, PLACES, TOPICS, fit, place

from joiner.store.dataset import Dataset
from joiner.store.run import LOG, Run
from joiner.training.log import Log, Status

QUICK = "--dim", DIM, "--threads", 1, "--epochs", 1, "--graph-epochs", 5
ASCII = [{"PYTHONIOENCODING": "ascii"}, {"LC_ALL": "C", "PYTHONUTF8": "0"}]
has_full = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")


def start(folder, *args, redirect="", **options):
    command = [sys.executable, "-m", "joiner_cli", *map(str, args)]
    shell = ["sh", "-c", f'exec "$@" {redirect}', "sh"]
    return subprocess.Popen([*shell, *command], cwd=folder, **options)


@pytest.fixture
def unread():
    """A pipe whose reader has left."""
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


@pytest.fixture(scope="module")
def run(world, tmp_path_factory):
    flags = {"epochs": 1, "rerank": False}
    return fit("joiner", world, tmp_path_factory.mktemp("streams") / "run", flags).path


@pytest.mark.parametrize(
    "redirect", ["2>&1", ">&- 2>&-", pytest.param("2>/dev/full", marks=has_full)]
)
def test_training_outlives_its_output(world, tmp_path, unread, redirect):
    args = "train", "--data", world.path, *QUICK, "--no-rerank", "--out", "run"
    assert start(tmp_path, *args, redirect=redirect, stdout=unread).wait() == 0
    assert Run.open(tmp_path / "run").manifest.finished


def test_training_outlives_the_terminal_that_shows_its_bar(world, tmp_path):
    screen, terminal = pty.openpty()
    args = "train", "--data", world.path, *QUICK, "--no-rerank", "--out", "run"
    process = start(tmp_path, *args, stdout=terminal, stderr=terminal)
    os.close(terminal)
    assert b"Training" in os.read(screen, 1000)
    os.close(screen)
    assert process.wait() == 0
    assert Run.open(tmp_path / "run").manifest.finished


def test_other_jobs_outlive_their_reader(world, tmp_path, unread):
    def finish(*args):
        assert start(tmp_path, *args, stdout=unread, stderr=unread).wait() == 0

    finish("preprocess", "--text", world.path.parent / "text.txt")
    assert Dataset.open(tmp_path / "data").manifest.sizes.tokens == world.manifest.sizes.tokens
    finish("sweep", "--data", world.path, *QUICK, "--beta", 0.1, "--seeds", 1, "--out", "sweep")
    assert Run.open(tmp_path / "sweep/runs/joiner-beta0.1-seed1").manifest.finished


@pytest.mark.parametrize(
    "form", [["word:atown1"], ["word:atown1", "--json"], ["--queries", "terms"]]
)
def test_a_query_ends_quietly_without_a_reader_and_loudly_without_room(run, tmp_path, unread, form):
    terms = [place(topic, number) for topic in range(TOPICS) for number in range(PLACES)]
    (tmp_path / "terms").write_text("\n".join(terms))
    args = "nearest", "--run", run, *form
    process = start(tmp_path, *args, stdout=unread, stderr=subprocess.PIPE)
    assert (process.communicate()[1], process.returncode) == (b"", 0)

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))

    process = start(tmp_path, *args, redirect=">out", stderr=subprocess.PIPE, preexec_fn=fill_disk)
    assert process.communicate()[1] == b"Error: standard output: File too large.\n"
    assert process.returncode == 1


@pytest.mark.parametrize("variables", ASCII)
def test_results_in_a_pipe_are_utf8_whatever_the_locale(joiner, variables):
    (joiner.folder / "text").write_text("we saw Zürich and 東京\n" * 20, "utf-8")
    (joiner.folder / "triples").write_text("Zürich\ttwin\t東京\n", "utf-8")
    joiner("preprocess", "--text", "text", "--triples", "triples", "--no-phrases")
    options = {"env": os.environ | variables, "encoding": "utf-8"}
    assert "Zürich" in joiner("anchors", **options).stdout
    assert "Zürich" in joiner("anchors", "--list", **options).stdout
    assert "β" in joiner("sweep", "--help", **options).stdout
    assert "Z\\" in joiner("info", "Zürich", status=1, **options).stderr


def test_an_ascii_terminal_gets_escapes(joiner):
    (joiner.folder / "text").write_text("we saw Zürich\n" * 20, "utf-8")
    (joiner.folder / "triples").write_text("Zürich\ttwin\tKunming\n", "utf-8")
    joiner("preprocess", "--text", "text", "--triples", "triples", "--no-phrases")
    screen, terminal = pty.openpty()
    process = start(joiner.folder, "anchors", stdout=terminal, env=os.environ | ASCII[0])
    os.close(terminal)
    shown = b""
    with os.fdopen(screen, "rb", buffering=0) as file, suppress(OSError):  # EIO at its end
        while more := file.read(1000):
            shown += more
    assert process.wait() == 0
    assert rb"Z\xfcrich" in shown


def test_the_log_leaves_out_lines_that_do_not_fit(tmp_path):
    log, limits = Log(tmp_path, 0, 0), resource.getrlimit(resource.RLIMIT_FSIZE)
    log.add(Status(0.1, 1, 1, 1, 1, 1))
    try:
        for room, done in (10, 0.2), (0, 0.3):
            resource.setrlimit(resource.RLIMIT_FSIZE, (log.size + room, limits[1]))
            log.add(Status(done, 1, 1, 1, 1, 1))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    log.add(Status(0.4, 1, 1, 1, 1, 1))
    written = (tmp_path / LOG).read_bytes()
    assert [json.loads(line)["done"] for line in written.splitlines()] == [0.1, 0.4]
    assert log.size == len(written)
