import os
import pty
import shutil
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
from planted import DIM


@pytest.fixture
def train(joiner, world):
    shutil.copytree(world.path, joiner.folder / "data")
    return lambda *args, **options: joiner("train", "--dim", DIM, "--no-rerank", *args, **options)


def test_train_needs_no_paths_and_logs_plain_lines(joiner, train, world):
    def stored():
        return {path: path.read_bytes() for path in (joiner.folder / "data").rglob("*.*")}

    before = stored()
    done = train("--beta", 0.001, "--rerank")
    assert done.stdout.startswith("runs/")
    assert "\x1b" not in done.stderr
    assert all(part in done.stderr for part in ("100%", "tokens/s loss", "triples/s loss", "left"))
    assert before == stored()
    assert done.stdout.strip() in joiner("eval", "links").stderr

    result = joiner.json("train", "--dim", DIM, "--epochs", 2, "--graph-epochs", 3)
    assert result["tokens"] == 2 * world.manifest.sizes.tokens
    assert result["triples"] == 3 * len(world.graph.train)
    assert result["run"] in joiner("eval", "alignment").stderr


def test_a_terminal_gets_a_bar(joiner, train):
    reader, writer = pty.openpty()
    command = [sys.executable, "-m", "joiner_cli", "train", "--dim", str(DIM)]
    env = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    shown = b""
    with subprocess.Popen(command, cwd=joiner.folder, stderr=writer, env=env) as training:
        os.close(writer)
        with suppress(OSError):  # how Linux says that the other end has closed
            while more := os.read(reader, 1 << 16):  # a full terminal would stop the run
                shown += more
    assert training.returncode == 0 and b"100%" in shown
    assert "━" in shown.decode(errors="ignore")


def test_nothing_is_overwritten_unasked(joiner, train):
    train("--out", "run")
    words = joiner.folder / "run/vectors/words.npy"
    first = words.read_bytes()
    refused = train("--out", "run", status=1)
    assert "--overwrite" in refused.stderr
    assert "Training" not in refused.stderr
    assert words.read_bytes() == first
    train("--out", "run", "--overwrite", "--seed", 2)
    assert words.read_bytes() != first

    (joiner.folder / "mine").mkdir()
    (joiner.folder / "mine/notes").write_text("keep")
    for folder in "mine", "data", "mine/notes/run":
        assert "Training" not in train("--out", folder, "--overwrite", status=1).stderr
    assert (joiner.folder / "mine/notes").read_text() == "keep"


@pytest.mark.parametrize(
    "flags", [("--coupling=score", "--beta=1e5"), ("--coupling=score", "--set=graph.optimiser=sgd")]
)
def test_a_run_that_diverges_saves_nothing(joiner, train, flags):
    assert "diverged" in train(*flags, "--out", "run", status=1).stderr
    assert [path.name for path in joiner.folder.iterdir()] == ["data"]


def test_a_token_out_of_range_never_reaches_a_kernel(joiner, train):
    np.save(joiner.folder / "data/tokens.npy", np.array([0, 10**9], np.int32))
    assert "tokens.npy is damaged" in train(status=1).stderr


def test_links_refuse_another_dataset(joiner, train, world):
    train("--out", "run")
    joiner("preprocess", "--triples", world.path.parent / "train.txt", "--overwrite")
    assert "not the dataset" in joiner("eval", "links", "run", "--data=data", status=1).stderr
    assert joiner.json("eval", "links", "run")["triples"] == 60
    assert joiner.json("eval", "links", "run", "--data", world.path)["triples"] == 60


def test_help_imports_no_numerical_library():
    code = "import sys, joiner_cli.main; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"numba", "numpy", "rich"} & set(loaded.stdout.split())
