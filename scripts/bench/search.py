"""`nearest --text` beside TF-IDF and BM25: how often is the first answer the right one?"""

import csv
import json
import lzma
import re
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

from joiner import load
from scripts.bench.matching import ENCODER
from scripts.bench.workbench import ResultTable, Workbench
from scripts.command import Figures

QUERIES = 1_000  # at most, of each kind
PHRASE = 6  # words
FEWEST_SENTENCES = 5  # in an article that is asked for
K1, B = 1.2, 0.75  # BM25's usual settings

Documents = list[list[str]]  # the sentences of each


def measure(bench: Workbench) -> ResultTable:
    """The search was tuned on other collections than these."""
    with lzma.open(bench.data / "redocred/dev.json.xz") as file:
        redocred = [[" ".join(words) for words in each["sents"]] for each in json.load(file)]
    collections = {
        "Re-DocRED": redocred,
        "Simple Wikipedia": _articles(bench.data / "simplewiki/part-2.txt.xz", 5_000),
        "English Wikipedia": _articles(bench.data / "enwiki/part-3.txt.xz", 500),
    }
    figures = {}
    for title, documents in collections.items():
        for kind, own in compare(bench, documents).items():
            figures[f"{title}, {len(documents):,} documents: {kind}"] = own
    rows = [[title, *(f"{x:.1%}" for x in own.values())] for title, own in figures.items()]
    return ResultTable(
        ["joiner", "With `--encoder`", "TF-IDF", "BM25"], rows, figures, ("scikit-learn",)
    )


def compare(bench: Workbench, documents: Documents) -> dict[str, Figures]:
    """Take a sentence out of each document, and a phrase from the second half of what is left."""
    random, texts, sentences, phrases = np.random.default_rng(1), [], [], []
    for document in map(list, documents):
        sentences.append(document.pop(random.integers(len(document))))
        texts.append(" ".join(document))
        words = texts[-1].split()
        start = random.integers(len(words) // 2, max(len(words) - PHRASE, len(words) // 2) + 1)
        phrases.append(" ".join(words[start : start + PHRASE]))
    # The documents have numbers for names, so that no method is helped by a title.
    table = bench.folder / "documents.jsonl"
    records = (json.dumps({"id": f"d{n}", "text": text}) for n, text in enumerate(texts))
    table.write_text("\n".join(records), "utf-8")
    dataset = bench.preprocess("search", {"--descriptions": table})
    runs = {
        name: load(bench.train(f"search-{name}", dataset, *flags, brief=()).run)
        for name, flags in (("joiner", ()), ("encoder", ("--encoder", ENCODER)))
    }

    figures, asked = {}, random.permutation(len(texts))[:QUERIES]
    for kind, every in ("a sentence that was taken out", sentences), ("a phrase", phrases):
        queries, path = [every[number] for number in asked], bench.folder / "queries.csv"
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, quoting=csv.QUOTE_ALL).writerows([text] for text in ["text", *queries])
        firsts = {name: [-1] * len(queries) for name in runs}
        for name, run in runs.items():
            for reply in run.ask_file("nearest", path, top=1):
                firsts[name][reply.line - 2] = int(reply.answers[0].id[1:]) if reply.answers else -1
        firsts |= {"tfidf": _tfidf(texts, queries), "bm25": _bm25(texts, queries)}
        figures[kind] = {name: float(np.mean(asked == own)) for name, own in firsts.items()}
    return figures


def _tfidf(texts: list[str], queries: list[str]) -> list[int]:
    vectoriser = TfidfVectorizer(sublinear_tf=True)
    bags = vectoriser.fit_transform(texts)
    return list((vectoriser.transform(queries) @ bags.T).toarray().argmax(axis=1))


def _bm25(texts: list[str], queries: list[str]) -> list[int]:
    counter = CountVectorizer(dtype=np.float64)
    bags = counter.fit_transform(texts).tocoo()
    lengths, having = np.bincount(bags.row, bags.data), np.bincount(bags.col)
    idf = np.log(1 + (len(texts) - having + 0.5) / (having + 0.5))
    halves = K1 * (1 - B + B * lengths / lengths.mean())
    bags.data = idf[bags.col] * bags.data / (bags.data + halves[bags.row])
    return list((counter.transform(queries) @ bags.T).toarray().argmax(axis=1))


def _articles(path: Path, count: int) -> Documents:
    """Return the first articles of WikiExtractor's output that are long enough, without titles."""
    with lzma.open(path, "rt", encoding="utf-8") as file:
        bodies = re.findall(r"^<doc .*?>\n.*?\n(.*?)^</doc>", file.read(), re.DOTALL | re.MULTILINE)
    split = (re.split(r"(?<=[a-z]\.) (?=[A-Z])", " ".join(body.split())) for body in bodies)
    return [sentences for sentences in split if len(sentences) >= FEWEST_SENTENCES][:count]
