"""Reading a MediaWiki dump on one core, against gensim's `WikiCorpus`."""

import multiprocessing
import os
import re
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from statistics import median

from joiner.base.files import expand, open_bytes
from joiner.base.tokeniser import tokenise
from joiner.formats.hyperlinks import split_links
from joiner.formats.mediawiki.articles import read_dump
from joiner.formats.titles import Redirects
from joiner.preprocess.corpus.batches import BATCH_SIZE, tokenise_batch
from scripts.bench.table import Row, Table
from scripts.bench.workbench import Workbench
from scripts.command import Figures

RUNS = 3

# Some of these are also prose, so the count errs on the high side.
MARKUP_WORD = re.compile(
    r"ref|nowiki|br|div|nbsp|[nm]dash|amp|lt|gt|quot|https?|www|\d*px|thumb|jpe?g|png|svg|infobox"
    r"|reflist|defaultsort|accessdate|url|wikitable|colspan|rowspan|bgcolor|v?align|cellpadding"
)
MARKUP_SIGN = re.compile(r"\[\[|\]\]|\{\{|\}\}|\||''|==|__|</?[a-z]|&#?\w+;|://|\w=\"|Category:")


def measure(bench: Workbench) -> Table:
    dump = expand([bench.data / "mediawiki"])[0]
    ours, peer = bench.peer(joiner_dump, dump, bench.folder), bench.peer(gensim_dump, dump)
    rows = [
        speed(ours, peer),
        Row("Tokens", [f"{ours['tokens']:,}", f"{peer['tokens']:,}", ""]),
        Row("Links kept", [f"{ours['links']:,}", "0", ""]),
        leftovers(ours, peer),
    ]
    figures = {"joiner": ours, "gensim": peer}
    return Table(["joiner", "gensim", "Difference"], rows, figures, peers=("gensim",))


def speed(ours: Figures, peer: Figures) -> Row:
    ratio = peer["seconds"] / ours["seconds"]
    cells = [f"{ours['seconds']:.2f} s", f"{peer['seconds']:.2f} s", f"{ratio:.1f}× as fast"]
    return Row("From bzip2 to tokens, on one core", cells, "1×", ratio >= 1)


def leftovers(ours: Figures, peer: Figures) -> Row:
    our, their = (reader["markup"] / reader["tokens"] for reader in (ours, peer))
    return Row("Leftover markup", [f"{our:.3%}", f"{their:.3%}", ""], "under 0.1%", our < 0.001)


def joiner_dump(dump: Path, folder: Path) -> Figures:
    def read() -> None:
        for text in _texts(dump):
            tokenise_batch((folder / "dump-batch.npz", text))

    seconds = _time_on_one_core(read)
    runs, titles = split_links("".join(_texts(dump)))
    return {"seconds": seconds, "links": len(titles), **count_markup("".join(runs).split())}


def gensim_dump(dump: Path) -> Figures:
    from gensim.corpora import WikiCorpus

    multiprocessing.set_start_method("fork", force=True)  # it hands a generator to a process
    corpus = WikiCorpus(str(dump), processes=1, dictionary={})  # or it would first build one
    seconds = _time_on_one_core(lambda: sum(map(len, corpus.get_texts())))
    return {"seconds": seconds, **count_markup(w for text in corpus.get_texts() for w in text)}


def count_markup(chunks: Iterable[str]) -> Figures:
    """Count the tokens, and those that are a word of markup or touch one of its signs."""
    tokens = markup = 0
    for chunk, count in Counter(chunks).items():
        words = tokenise(chunk)
        tokens += count * len(words)
        if MARKUP_SIGN.search(chunk):
            markup += count * len(words)
        else:
            markup += count * sum(bool(MARKUP_WORD.fullmatch(word)) for word in words)
    return {"tokens": tokens, "markup": markup}


def _texts(dump: Path) -> Iterator[str]:
    with open_bytes(dump) as file:
        for articles in read_dump(file, dump, BATCH_SIZE, Redirects({}), Counter()):
            yield articles.text()


def _time_on_one_core(job: Callable[[], object]) -> float:
    if hasattr(os, "sched_setaffinity"):  # gensim's helper processes inherit it
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    times = []
    for _ in range(RUNS):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return median(times)
