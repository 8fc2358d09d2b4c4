import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from planted import fit

from joiner import load
from scripts.bench import preprocessing, quality, speed, timing
from scripts.bench.__main__ import SECTIONS
from scripts.bench.peers import write_corpus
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
    page = (ROOT / "docs/results.md").read_text("utf-8")
    assert all(f"<!-- bench:{name} -->" in page for name in SECTIONS)


def test_the_readme_repeats_the_measured_scores():
    def rows(path, marker):
        section = (ROOT / path).read_text("utf-8").split(f"bench:{marker} -->")[1]
        return [line.split(" | ") for line in section.splitlines() if line.startswith("|")][2:]

    summary = rows("README.md", "summary")
    assert summary[0][1:4] == [f"**{row[1]}**" for row in rows("docs/results.md", "completion")]


def test_the_joint_table_has_a_column_for_each_run():
    keys = "analogy", "semantic", "unlinked", "seconds", "syntactic", *quality.SIMILARITY
    runs = {run: dict.fromkeys(keys, x) for run, x in {"joint": 0.2, "apart": 0.1}.items()}
    assert "| Analogies | 10.0% | 20.0% |" in quality.joint_table(runs).render()


def test_a_peers_vectors_open_as_a_run(world, tmp_path):
    run = fit("skipgram", world, tmp_path / "run", {"epochs": 1})
    theirs = -run.vectors("words")
    assert np.array_equal(load(speed.with_word_vectors(run.path, theirs)).vectors("words"), theirs)


def test_gensim_gets_our_tokens_line_for_line(tmp_path):
    vocabulary = SimpleNamespace(words=["the", "new_york", "café"])
    dataset = SimpleNamespace(vocabulary=vocabulary, tokens=np.array([0, 2, -1, 1, 0, -1]))
    write_corpus(dataset, tmp_path / "corpus.txt")
    lines = (tmp_path / "corpus.txt").read_text("utf-8").splitlines()
    assert [line.split() for line in lines] == [["the", "café"], ["new_york", "the"]]


def test_copies_share_no_words(tmp_path):
    (tmp_path / "a.txt").write_text('<doc id="1">\nLazy dogs\n</doc>\n')
    copies = [
        copy.read_text().split()
        for copy in preprocessing.write_copies(tmp_path / "a.txt", tmp_path)
    ]
    assert copies[:2] == [["Lazy", "dogs"], ["Mbaz", "epht"]]
    assert len({word for copy in copies for word in copy}) == 20


@pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc")
def test_memory_is_summed_over_processes():
    child = "import time; held = b'x' * 60_000_000; time.sleep(0.3)"
    parent = f"{child}; import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}])"
    assert 120e6 < timing.time_with_workers([sys.executable, "-c", parent]).peak_bytes < 200e6


def test_missing_data_is_named_before_any_work(tmp_path):
    command = [sys.executable, "-m", "scripts.bench", tmp_path, "--work", tmp_path / "work"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 2
    assert f"There is no {tmp_path / 'enwiki'}" in done.stderr
    assert not (tmp_path / "work").exists()


@pytest.mark.parametrize(("seconds", "share"), [(5, 0), (6, 0.2), (10, 1), (12, 1)])
def test_the_serial_share_follows_amdahls_law(seconds, share):
    assert timing.Timing("", seconds, 0, cpu_seconds=10).serial_share == pytest.approx(share)
