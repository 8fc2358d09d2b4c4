import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack

import pytest
from planted import DIM
from test_sweep import ENDLESS, children, linux, start, status, wait_for

from joiner import make_dataset
from joiner.base import cluster
from joiner.base.errors import JoinerError, UsageError
from joiner.preprocess import build as preprocess

# Even with no dashboard, Dask serves HTTP, by default on every interface.
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def dask(tmp_path):
    """Yield the address and process of a real scheduler, and its two worker processes."""
    distributed = pytest.importorskip("distributed")
    home = tmp_path / "dask"  # not the command's folder, so relative paths would fail
    home.mkdir()
    with ExitStack() as stack:

        def launch(*args):
            command = [sys.executable, "-m", "dask", *args, *LOOPBACK]
            environment = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(home)}
            log = stack.enter_context((home / "log").open("a"))
            process = subprocess.Popen(command, cwd=home, env=environment, stderr=log)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        file = home / "scheduler.json"
        scheduler = launch("scheduler", "--port", "0", "--scheduler-file", file)
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        workers = [launch("worker", address, "--nthreads", "2", "--no-nanny") for _ in range(2)]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
        yield address, scheduler, workers


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@linux
def test_a_cluster_gives_the_local_results_though_a_worker_dies(
    dask, joiner, tmp_path, world, monkeypatch
):
    address, scheduler, workers = dask
    monkeypatch.setattr(preprocess, "BATCH_SIZE", 20_000)
    source = world.path.parent
    files = {"text": [source / "text.txt"], "triples": [source / "train.txt"]}
    make_dataset(tmp_path / "here", **files, threads=1)
    make_dataset(tmp_path / "there", **files, scheduler=address)
    assert contents(tmp_path / "here") == contents(tmp_path / "there")

    settings = [
        "--data",
        "there",
        "--dim",
        DIM,
        "--epochs",
        10,
        "--graph-epochs",
        50,
        "--threads",
        1,
    ]
    grid = ["--beta", "0,0.1", "--seeds", 2, "--out", "s", "--json"]
    with start(tmp_path, *settings, *grid, "--scheduler", address) as sweep:
        try:
            wait_for(lambda: list(tmp_path.glob("s/runs/[!.]*")))
            victim = max(workers, key=lambda worker: len(children(worker.pid)))
            orphans = children(victim.pid)
            victim.kill()
            wait_for(lambda: all(status(pid)[0] == "Z" for pid in orphans), seconds=10)
            output, errors = sweep.communicate(timeout=240)
        finally:
            sweep.kill()
    assert orphans and sweep.returncode == 0, errors
    assert [row["runs"] for row in json.loads(output)["rows"]] == [2, 2]
    assert "No best β: the dataset has no validation triples" in errors

    joiner("train", *settings, "--beta", 0.1, "--out", "alone")
    swept = tmp_path / "s/runs/joiner-beta0.1-seed1"
    assert contents(swept / "vectors") == contents(tmp_path / "alone/vectors")

    with start(
        tmp_path, "--data", "there", *ENDLESS, "--out", "t", "--scheduler", address
    ) as sweep:
        try:
            wait_for(lambda: list(tmp_path.glob("t/runs/[!.]*")))
            scheduler.kill()
            errors = sweep.communicate(timeout=60)[1]
        finally:
            sweep.kill()
    assert sweep.returncode == 1 and "Lost the Dask scheduler" in errors
    assert "Traceback" not in errors


def test_a_missing_dask_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(JoinerError, match="cluster extra"), cluster.connect("tcp://127.0.0.1:0"):
        pass


def test_a_scheduler_that_cannot_be_reached_is_named(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(JoinerError, match="Cannot reach"), cluster.connect(address):
            pass
    with pytest.raises(UsageError, match="an address such as"), cluster.connect(""):
        pass


def test_a_scheduler_of_another_version_is_named(joiner, world):
    distributed = pytest.importorskip("distributed")
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with distributed.LocalCluster(n_workers=0, **loopback) as old:
        old.scheduler.handlers["identity"] = lambda: {}  # as in Dask 2024.1, it takes no n_workers
        text = world.path.parent / "text.txt"
        done = joiner("preprocess", "--text", text, "--scheduler", old.scheduler_address, status=1)
    assert f"another version of Dask than {distributed.__version__}" in done.stderr
    assert len(done.stderr.splitlines()) == 2
