"""Kernels survive a bad cache, and calls from several threads."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

KERNEL = """
from joiner_kernels.compiling import noticing_compilation, serial_entry

@serial_entry
def triple(x):
    return 3 * x

def call():
    with noticing_compilation(lambda: print("compiled")):
        print(triple(14))
"""
COMPILED, LOADED = ["compiled", "42"], ["42"]


def python(folder, code, *args, **variables):
    command = [sys.executable, "-c", code, *map(str, args)]
    environment = os.environ | variables
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


@pytest.fixture
def call(tmp_path):
    (tmp_path / "tiny.py").write_text(KERNEL)
    cache = str(tmp_path / "cache")
    return lambda first="": python(
        tmp_path, f"import tiny\n{first}\ntiny.call()", XDG_CACHE_HOME=cache
    )


def cached(folder):
    return [path for path in (folder / "cache").rglob("*") if path.is_file()]


def test_a_damaged_cache_is_compiled_again_and_mended(call, tmp_path):
    assert call() == COMPILED
    (path,) = cached(tmp_path)
    whole = path.read_bytes()
    middle = len(whole) // 2
    for damaged in b"", whole[:middle], whole[:middle] + b"\xcc" * 64 + whole[middle + 64 :]:
        path.write_bytes(damaged)
        assert call() == COMPILED
    assert call() == LOADED


def test_a_cache_that_fills_up_after_import_is_no_error(call, tmp_path):
    assert call("import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (100, 100))") == COMPILED
    assert cached(tmp_path) == []


def test_a_cache_that_cannot_be_made_is_no_error(call, tmp_path):
    (tmp_path / "cache").write_text("not a folder")
    assert call() == COMPILED


def test_each_signature_and_source_has_its_own_code(call, tmp_path):
    assert call("print(tiny.triple(0.5))") == ["1.5", *COMPILED]
    assert call("print(tiny.triple(0.5))") == ["1.5", *LOADED]
    (tmp_path / "tiny.py").write_text(KERNEL.replace("3 * x", "30 * x"))
    assert call() == ["compiled", "420"]


THREADS = """
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
import numba
from planted import fit
import joiner
from joiner.store.dataset import Dataset

def work(number):
    run = fit("joiner", Dataset.open(Path(sys.argv[1])), Path(f"run{number}"), {"epochs": 2})
    run = joiner.load(run.path)
    return [run.eval_links()["filtered"] for _ in range(20)]

with ThreadPoolExecutor(2) as pool:
    first, second = pool.map(work, range(2))
print(first == second, numba.threading_layer())
"""

OVERLAP = """
from concurrent.futures import ThreadPoolExecutor
import numba
import numpy as np
from joiner_kernels.compiling import entry

@entry
def count(values):
    for i in numba.prange(len(values)):
        values[i] += 1

def work(_):
    values = np.zeros(100_000)
    for _ in range(200):
        count(values)
    return values.min()

with ThreadPoolExecutor(4) as pool:
    print(*pool.map(work, range(4)), numba.threading_layer())
"""


def test_threaded_kernels_may_be_called_from_several_threads(tmp_path):
    printed = python(tmp_path, OVERLAP, NUMBA_THREADING_LAYER="workqueue")
    assert printed == ["200.0"] * 4 + ["workqueue"]


def test_two_threads_train_and_evaluate_alike(tmp_path, world):
    code = f"import sys; sys.path.append({str(Path(__file__).parents[1])!r})\n{THREADS}"
    printed = python(tmp_path, code, world.path, NUMBA_THREADING_LAYER="workqueue")
    assert printed == ["True", "workqueue"]


BETAS = """
import sys
import joiner
from joiner_kernels import closures, round

kernels = closures._bind, round._round._compiled
for beta in 0, 0.001, 0.1:
    settings = {"beta": beta, "epochs": 1, "graph_epochs": 1, "rerank": False}
    joiner.train(data=sys.argv[1], out="run", overwrite=True, settings=settings)
    print("".join(str(len(kernel.signatures)) for kernel in kernels))
"""


def test_another_beta_compiles_nothing_and_all_models_share_the_round_kernel(tmp_path, world):
    assert python(tmp_path, BETAS, world.path) == ["31"] * 3


FORK = """
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
import joiner

def score(name, threads=1):
    settings = {"dim": 20, "epochs": 2, "graph_epochs": 5, "threads": threads, "rerank": False}
    run = joiner.train(data=sys.argv[1], out=name, settings=settings)
    return run.eval_links()["filtered"]["mrr"]

print(score("parent"))
# Unlike multiprocessing.Pool, this fails rather than hangs if a worker is killed.
with ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as pool:
    print(*pool.map(score, ["child", "threaded"], [1, 2]))
"""


def test_a_forked_child_trains_and_evaluates_after_its_parent_has(tmp_path, world):
    quiet = "ignore:joiner trains on one thread"
    parent, child, threaded = map(float, python(tmp_path, FORK, world.path, PYTHONWARNINGS=quiet))
    assert child == parent
    assert threaded > parent / 2
