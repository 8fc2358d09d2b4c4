import bz2
import resource
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from planted import preprocess

from joiner.base.progress import Progress
from joiner.base.workers import Workers
from joiner.preprocess.corpus import words as corpus
from joiner.store.dataset import BREAK, Dataset
from joiner_cli import progress as progress_display


def files_under(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("lowercase", [True, False])
def test_a_pruned_table_keeps_exact_counts(tmp_path, monkeypatch, lowercase):
    # "late" is pruned while it is rare, and comes back.
    lines = ["late", *(f"the W{n} cat" for n in range(200)), *["the late cat"] * 30]
    (tmp_path / "a.txt").write_text("\n".join(lines))
    monkeypatch.setattr(corpus, "MOST_WORDS", 30)
    monkeypatch.setattr("joiner.preprocess.build.BATCH_SIZE", 100)
    options = {"text": [tmp_path / "a.txt"], "min_count": 1, "phrases": False}
    one, two = (
        preprocess(tmp_path / str(n), threads=n, keep_case=not lowercase, **options) for n in (1, 2)
    )
    assert one.manifest.fingerprint == two.manifest.fingerprint
    counts = Counter(one.vocabulary.words[token] for token in one.tokens if token != BREAK)
    assert counts.most_common(3) == [("the", 230), ("cat", 230), ("late", 31)]
    assert len(counts) <= 30
    assert one.manifest.dropped == {corpus.PRUNED: 691 - counts.total()}


def test_an_overlong_token_is_counted(tmp_path):
    (tmp_path / "a.txt").write_text(f"gene {'ACGT' * 26}\n" * 5)
    dataset = preprocess(tmp_path / "data", text=[tmp_path / "a.txt"])
    assert (dataset.vocabulary.words, dataset.manifest.dropped) == (["gene"], {corpus.TOO_LONG: 5})


def test_a_truncated_archive_leaves_the_earlier_dataset(joiner, tmp_path):
    packed = bz2.compress(b"some words\n" * 1000)
    (tmp_path / "whole.bz2").write_bytes(packed)
    (tmp_path / "cut.bz2").write_bytes(packed[:-10])
    joiner("preprocess", "--text", "whole.bz2")
    before = files_under(tmp_path)
    done = joiner("preprocess", "--text", "cut.bz2", "--overwrite", status=1)
    assert "cut.bz2 is cut short" in done.stderr
    assert files_under(tmp_path) == before


@pytest.mark.parametrize("room", [100, 4000, 30_000])
def test_a_full_disk_leaves_the_earlier_dataset(joiner, tmp_path, room):
    (tmp_path / "a.txt").write_text("some words\n" * 5000)
    (tmp_path / "a.tsv").write_text("".join(f"{n % 20}\tr\t{n // 20}\n" for n in range(150)))
    preprocess(tmp_path / "data", text=[tmp_path / "a.txt"])
    before = files_under(tmp_path)
    done = joiner(
        *("preprocess", "--text", "a.txt", "--triples", "a.tsv", "--overwrite"),
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert "Free some disk space" in done.stderr
    assert files_under(tmp_path) == before
    assert len(Dataset.open(tmp_path / "data").tokens)


def test_a_disk_that_fills_within_a_small_scratch_array_is_noticed(joiner, tmp_path):
    (tmp_path / "a.txt").write_text("some words\n" * 5)
    room = 150  # an array's header fits, and the text's ids do not
    done = joiner(
        *("preprocess", "--text", "a.txt"),
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert "Free some disk space" in done.stderr
    assert not (tmp_path / "data").exists()


def test_workers_keep_order_and_hold_few_jobs():
    taken = []
    jobs = (taken.append(n) or -n for n in range(50))
    with ThreadPoolExecutor(2) as executor:
        with Workers(2, executor) as workers:
            results = workers.map(abs, jobs)
            assert (next(results), len(taken)) == (0, 4)
            assert list(results) == list(range(1, 50))
        assert executor.submit(abs, -1).result() == 1


@pytest.mark.parametrize(("gigabytes", "count"), [(0.5, 1), (3, 6), (64, 30)])
def test_memory_sets_the_number_of_workers(monkeypatch, gigabytes, count):
    monkeypatch.setattr("joiner.base.workers.usable_memory", lambda: int(gigabytes * 1e9))
    assert Workers(30).count == count


def test_markup_may_go_to_workers(tmp_path, monkeypatch):
    line = 'Rock &amp; roll (<a href="Big%20City{0}">Big City{0}</a>s),\xa0é<a href="X">x</a>y\n'
    lines = [line.format(n % 7) for n in range(300)]
    (tmp_path / "a.txt").write_text("".join(['<doc id="1" title="A">\n', *lines]), "utf-8")
    (tmp_path / "g.tsv").write_text("".join(f"e{n}\tr\te{(n + 1) % 7}\n" for n in range(7)))
    (tmp_path / "t.tsv").write_text("".join(f"e{n}\tBig City{n}\n" for n in range(7)))
    monkeypatch.setattr("joiner.preprocess.build.BATCH_SIZE", 2000)
    files = {"text": [tmp_path / "a.txt"], "triples": [tmp_path / "g.tsv"]}
    one = preprocess(tmp_path / "1", threads=1, titles=tmp_path / "t.tsv", **files)
    three = preprocess(tmp_path / "3", threads=3, titles=tmp_path / "t.tsv", **files)
    assert (three.manifest.fingerprint, three.sizes.links) == (one.manifest.fingerprint, 300)


def test_a_log_gets_few_lines(monkeypatch, capsys):
    clock = iter(range(1000))
    monkeypatch.setattr(progress_display.time, "monotonic", lambda: next(clock))
    lines = progress_display.Lines()
    for megabytes in range(1, 201):
        lines.show(Progress("Reading", megabytes * 10**6, 200 * 10**6, "bytes"))
    monkeypatch.undo()
    shown = capsys.readouterr().err.splitlines()
    assert (len(shown), shown[0]) == (10, "Reading: 10%, 20 of 200 MB")
