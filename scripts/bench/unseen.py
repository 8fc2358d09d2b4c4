"""Things that a run has never seen: entities known only by their text, and misspelt words."""

from collections import Counter
from itertools import product
from pathlib import Path
from statistics import fmean

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from joiner import load
from joiner.store.dataset import Dataset
from scripts.bench import peers
from scripts.bench.completion import default_run
from scripts.bench.workbench import ResultTable, Workbench
from scripts.command import Figures, joiner

LEAVES = 1_000  # at most, and a fifth of them
TYPOS = 1_000
TABLES = ("train", "names", "descriptions")
Rows = list[list[str]]


def inductive_dataset(bench: Workbench, graph: str) -> Path:
    splits = {"--triples": "train", "--valid": "valid", "--test": "test"}
    files = {flag: bench.data / f"{graph}-inductive/{name}.tsv.xz" for flag, name in splits.items()}
    files |= {f"--{name}": bench.data / graph / f"{name}.tsv" for name in ("names", "descriptions")}
    return bench.preprocess("inductive", files)


def inductive(bench: Workbench) -> ResultTable:
    rows, figures = [], {}
    for graph, title in {"wn18rr": "WN18RR", "fb15k-237": "FB15k-237"}.items():
        dataset = inductive_dataset(bench, graph)
        figures[graph] = bench.train_and_score("inductive", dataset, "--no-rerank")
        rows.append([title, *(f"{figures[graph][key]:.3f}" for key in ("mrr", "hits@10"))])
    return ResultTable(["MRR", "Hits@10"], rows, figures)


def leaves(bench: Workbench) -> ResultTable:
    wordnet = {name: _read(bench.data / f"wn18rr/{name}.tsv") for name in TABLES}
    figures = {
        "WN18RR": place_leaves(bench, wordnet, "_hypernym"),
        "PATO": place_leaves(bench, ontology_tables(bench, "pato.obo"), "is_a"),
    }
    rows = [
        [title, f"{own['joiner']:.1%}", f"{own['tfidf']:.1%}"] for title, own in figures.items()
    ]
    return ResultTable(["`predict --text`", "TF-IDF vote"], rows, figures)


def ontology_tables(bench: Workbench, file: str) -> dict[str, Rows]:
    """What `preprocess` makes of an ontology, as rows from which terms can be hidden."""
    files = {"--triples": bench.data / "ontologies" / file}
    dataset = Dataset.open(bench.preprocess("ontology", files))
    graph = dataset.graph
    ids = graph.entities
    return {
        "train": [[ids[h], graph.relations[r], ids[t]] for h, r, t in graph.train],
        "names": [[key, name] for key, own in zip(ids, graph.names, strict=True) for name in own],
        "descriptions": [
            [k, text] for k, text in zip(ids, dataset.descriptions, strict=True) if text
        ],
    }


def place_leaves(
    bench: Workbench, tables: dict[str, Rows], relation: str, *flags: object
) -> Figures:
    """Hide terms that are nobody's parent, with their text, and ask for a parent of each."""
    parents: dict[str, set[str]] = {}
    for head, own, tail in tables["train"]:
        if own == relation:
            parents.setdefault(head, set()).add(tail)
    names, described = dict(tables["names"][::-1]), dict(tables["descriptions"])
    childless = sorted(parents.keys() & described.keys() - set().union(*parents.values()))
    asked = (
        np.random.default_rng(1).permutation(childless)[: min(LEAVES, len(childless) // 5)].tolist()
    )
    texts = {key: f"{name}: {described.get(key, '')}" for key, name in names.items()}

    hidden, files = set(asked), {}
    for flag, (name, rows) in zip(
        ("--triples", "--names", "--descriptions"), tables.items(), strict=True
    ):
        files[flag] = _write(
            bench.folder / f"leaves-{name}.tsv", [r for r in rows if hidden.isdisjoint(r[::2])]
        )
    run = bench.train("leaves", bench.preprocess("leaves", files), *flags, brief=()).run
    queries = [["text", "relation"], *([texts[key], relation] for key in asked)]
    path = _write(bench.folder / "leaves.tsv", queries)
    answers = joiner("predict", "--run", run, "--queries", path, "--top", 1)["results"]
    right = sum(answer["id"] in parents[asked[answer["line"] - 2]] for answer in answers)
    return {
        "joiner": right / len(asked),
        "tfidf": _best_vote(names, texts, parents, asked),
        "leaves": len(asked),
    }


def _best_vote(
    names: dict[str, str], texts: dict[str, str], parents: dict[str, set[str]], asked: list[str]
) -> float:
    """The baseline: the most similar terms vote for their parents, and perhaps for themselves.

    Its settings are tuned on the answers, which favours it.
    """
    voters, best = sorted(parents.keys() - set(asked)), 0.0
    for repeats in range(3):  # how often the name is repeated in a term's text
        documents = [f"{names[key]} " * repeats + texts[key] for key in voters + asked]
        bags = TfidfVectorizer(sublinear_tf=True).fit_transform(documents)
        similarities = (bags[len(voters) :] @ bags[: len(voters)].T).toarray()
        nearest = np.argsort(-similarities, axis=1)[:, :30]
        for count, power, own in product((1, 5, 10, 30), (1, 2, 4), (0, 0.5, 1)):
            right = 0
            for key, row, weights in zip(asked, nearest, similarities, strict=True):
                votes: dict[str, float] = Counter()  # type: ignore[assignment]
                for voter in row[:count].tolist():
                    votes[voters[voter]] += own * weights[voter] ** power
                    for parent in parents[voters[voter]]:
                        votes[parent] += weights[voter] ** power
                right += max(votes, key=votes.__getitem__) in parents[key]
            best = max(best, right / len(asked))
    return best


def typos(bench: Workbench) -> ResultTable:
    """Both train on the same tokens for one epoch. A typing error is any one edit."""
    dataset = bench.preprocess(
        "typos", {"--text": min(bench.files.text["--text"].iterdir())}, "--no-phrases"
    )
    run = load(bench.train("typos", dataset, "--epochs", 1, brief=()).run)
    words, random, wrong = run.ids("words"), np.random.default_rng(1), {}
    for word in random.permutation(
        [word for word in words if word.isalpha() and len(word) > 3]
    ).tolist()[:TYPOS]:
        place, letter = random.integers(len(word) - 1), chr(random.integers(97, 123))
        start, (one, other), rest = word[:place], word[place : place + 2], word[place + 2 :]
        edits = other, other + one, letter + other, letter + one + other
        wrong[start + edits[random.integers(len(edits))] + rest] = word
    wrong = {typo: wrong[typo] for typo in sorted(wrong.keys() - set(words))}
    replies = run.ask_file(
        "nearest", _write(bench.folder / "typos.tsv", [[typo] for typo in wrong])
    )
    figures = {
        "joiner": fmean(
            wrong[reply.query["term"]] in [a.id for a in reply.answers] for reply in replies
        ),
        **bench.peer(peers.fasttext_typos, dataset, wrong),
    }
    cells = [f"{figures[name]:.1%}" for name in ("joiner", "fasttext")]
    return ResultTable(
        ["joiner", "gensim's fastText"],
        [["The right word is in the top ten", *cells]],
        figures,
        ("gensim",),
    )


def texts(bench: Workbench) -> ResultTable:
    """WordNet's glosses, five times over, on the run that was trained with them."""
    run, glosses = (
        default_run(bench, "wn18rr").run,
        [row[1:] for row in _read(bench.data / "wn18rr/descriptions.tsv")],
    )
    path, out = _write(bench.folder / "glosses.txt", 5 * glosses), bench.folder / "glosses.npy"
    timings = {
        "`nearest --text`": bench.time("nearest", "--run", run, "--text", glosses[1][0]),
        "`predict --text`": bench.time(
            "predict", "--run", run, "--text", glosses[1][0], "--relation", "_hypernym"
        ),
        f"`embed`, {5 * len(glosses):,} texts": bench.time(
            "embed", run, "--text", path, "--out", out, "--overwrite"
        ),
    }
    figures = {what: timing.seconds for what, timing in timings.items()}
    return ResultTable(
        ["Time"], [[what, f"{seconds:.1f} s"] for what, seconds in figures.items()], figures
    )


def _read(path: Path) -> Rows:
    return [line.split("\t") for line in path.read_text("utf-8").splitlines()]


def _write(path: Path, rows: Rows) -> Path:
    path.write_text("".join("\t".join(row) + "\n" for row in rows), "utf-8")
    return path
