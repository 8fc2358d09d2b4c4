"""The second process compiles the very kernels that training goes on to call."""

import subprocess
import sys

PROGRAM = """
import sys
from pathlib import Path

import joiner
from joiner.training import compile_ahead
from joiner_kernels.cache import KernelCache

asked, load = [], KernelCache.load_overload
KernelCache.load_overload = lambda self, *rest: asked.append(self._function) or load(self, *rest)
tiny = compile_ahead.tiny_dataset(Path("tiny"))
compile_ahead.call_reranker_kernels(tiny, "l1")
compile_ahead.call_matcher_kernels(tiny)
ahead = len(asked)
joiner.train(data=sys.argv[1], out="run", settings={"dim": 20, "threads": 1})
print(ahead, *sorted({function.__module__ for function in asked[ahead:]}))
"""


def test_only_the_training_kernels_are_left_to_load(world, tmp_path):
    command = [sys.executable, "-c", PROGRAM, world.path]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    ahead, *later = done.stdout.split()
    assert int(ahead) >= 9
    assert later == [f"joiner_kernels.{module}" for module in ("closures", "ridge", "round")]
