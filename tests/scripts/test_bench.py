import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from scripts.bench import links, memory, text, timing
from scripts.bench.__main__ import SECTIONS
from scripts.bench.peer_gensim import write_corpus
from scripts.bench.table import Table, render
from scripts.markdown import replace_section

ROOT = Path(__file__).parents[2]


def test_peak_memory_is_the_childs_own():
    ballast = np.ones(200_000_000, np.uint8)
    small = timing.time_once([sys.executable, "-c", "print('done')"])
    large = timing.time_once([sys.executable, "-c", "b'x' * 100_000_000"])
    assert small.output == "done\n"
    assert small.peak_bytes < 100e6 < large.peak_bytes < ballast.nbytes


def test_a_failed_command_gives_no_figure():
    with pytest.raises(SystemExit, match="status 3"):
        timing.time_once([sys.executable, "-c", "raise SystemExit(3)"])


@pytest.mark.parametrize(("repeat_under", "expected"), [(5, 2), (3, 4)])
def test_only_short_runs_take_the_median_of_three(monkeypatch, repeat_under, expected):
    runs = (timing.Timing("", seconds, 0) for seconds in (4, 1, 2))
    monkeypatch.setattr(timing, "time_once", lambda command: next(runs))
    assert timing.time_median([], repeat_under).seconds == expected


def test_a_section_replaces_only_its_own_table():
    page = replace_section(replace_section("# Title\n", "text", "old"), "graph", "kept") + "End\n"
    assert replace_section(page, "text", "new") == page.replace("old", "new")


def test_the_page_has_a_place_for_every_section():
    page = (ROOT / "docs/benchmarks.md").read_text("utf-8")
    assert all(f"<!-- bench:{name} -->" in page for name in SECTIONS)


def test_a_missed_target_is_marked():
    rows = [text.speed("joiner", {"seconds": seconds}, {"seconds": 150}) for seconds in (10, 20)]
    met, missed = render(Table(["a", "b", "c"], rows, {})).splitlines()[2:4]
    assert met.endswith("| 15.0× as fast | 15× | yes |")
    assert missed.endswith("| 7.5× as fast | 15× | **no** |")


def test_gensim_gets_our_tokens_line_for_line(tmp_path):
    vocabulary = SimpleNamespace(words=["the", "new_york", "café"])
    dataset = SimpleNamespace(vocabulary=vocabulary, tokens=np.array([0, 2, -1, 1, 0, -1]))
    write_corpus(dataset, tmp_path / "corpus.txt")
    lines = (tmp_path / "corpus.txt").read_text("utf-8").splitlines()
    assert [line.split() for line in lines] == [["the", "café"], ["new_york", "the"]]


def test_ranks_are_compared_one_by_one():
    ours, theirs = np.array([[1, 2], [3, 9.0]]), np.array([[2, 1], [3, 6.5]])
    assert links.compare(ours, theirs) == {"all": 4, "identical": 1, "largest": 2.5}


@pytest.mark.parametrize(("dim", "width"), [(100, 112), (64, 64)])
def test_tables_count_padding_and_both_rows_of_a_word(dim, width):
    assert memory.table_bytes(words=10, entities=3, relations=1, dim=dim) == 27 * width * 4


def test_missing_data_is_named_before_any_work(tmp_path):
    command = [sys.executable, "-m", "scripts.bench", tmp_path, "--work", tmp_path / "work"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 2
    assert f"There is no {tmp_path / 'enwiki'}" in done.stderr
    assert not (tmp_path / "work").exists()
