import sys

import pytest

from scripts.bench.preprocess import watch, write_copies


def test_copies_share_no_words(tmp_path):
    (tmp_path / "a.txt").write_text('<doc id="1">\nLazy dogs\n</doc>\n')
    copies = [copy.read_text().split() for copy in write_copies(tmp_path / "a.txt", tmp_path)]
    assert copies[:2] == [["Lazy", "dogs"], ["Mbaz", "epht"]]
    assert len({word for copy in copies for word in copy}) == 20


@pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc")
def test_memory_is_summed_over_processes():
    child = "import time; held = b'x' * 60_000_000; time.sleep(0.3)"
    parent = f"{child}; import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}])"
    assert 120e6 < watch([sys.executable, "-c", parent])[2] < 200e6
