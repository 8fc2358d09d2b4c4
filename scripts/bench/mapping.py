"""Map each of OAEI's two anatomy ontologies onto the other, beside two baselines."""

import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from joiner.formats.graphs.statements import Rank
from joiner.formats.graphs.vocabulary import Terms, read_vocabulary
from scripts.bench.workbench import ResultTable, Workbench, set_scores
from scripts.command import Figures, joiner

DIRECTIONS = ("mouse", "human"), ("human", "mouse")
Pair = tuple[str, str]


@dataclass(frozen=True)
class Task:
    source: Path
    target: Path
    reference: set[Pair]
    split_by: dict[str, str]  # the mouse term of each term that is in the reference

    @classmethod
    def of(cls, data: Path, source: str, target: str) -> "Task":
        lines = (data / "anatomy/reference.tsv").read_text("utf-8").splitlines()
        pairs = [(mouse, human) for mouse, human in map(str.split, lines)]
        reference = {pair if source == "mouse" else pair[::-1] for pair in pairs}
        files = (data / f"anatomy/{name}.owl.xz" for name in (source, target))
        return cls(next(files), next(files), reference, {human: mouse for mouse, human in pairs})

    def is_fitted(self, term: str) -> bool:
        """A reference pair is in the same half in both directions, so no held-out pair is seen."""
        return zlib.crc32(self.split_by.get(term, term).encode()) % 2 == 0

    def score(self, found: set[Pair], halves: tuple[bool, ...] = (True, False)) -> Figures:
        given, wanted = (
            {pair for pair in pairs if self.is_fitted(pair[0]) in halves}
            for pairs in (found, self.reference)
        )
        return set_scores(given, wanted)


def measure(bench: Workbench) -> ResultTable:
    figures: Figures = {}
    for source, target in DIRECTIONS:
        task, run = Task.of(bench.data, source, target), bench.run_path(f"anatomy-{target}")
        dataset = bench.preprocess(f"anatomy-{target}", {"--triples": task.target})
        joiner("train", "--data", dataset, "--out", run, "--overwrite")
        results = joiner("match", "--run", run, "--source", task.source)["results"]
        found = {"match": {(row["source"], row["id"]) for row in results}, **_baselines(task)}
        for label, halves in ("held-out half", (False,)), ("whole", (True, False)):
            scores = {method: task.score(pairs, halves) for method, pairs in found.items()}
            figures[f"{source.title()} onto {target}, {label}"] = scores
    rows = [
        [
            label,
            *(f"{scores['f1']:.3f}" for scores in own.values()),
            "{precision:.3f}; {recall:.3f}".format(**own["match"]),
        ]
        for label, own in figures.items()
    ]
    columns = ["`match`", "Equal names", "Character trigrams", "Precision; recall of `match`"]
    return ResultTable(columns, rows, figures)


def _baselines(task: Task) -> dict[str, set[Pair]]:
    source, target = (read_vocabulary(path, "en", "utf-8") for path in (task.source, task.target))
    ours, theirs = _texts(source), _texts(target)
    trigrams = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3), sublinear_tf=True)
    vectors = trigrams.fit_transform([text for _, _, text in ours + theirs])
    cosines = (vectors[: len(ours)] @ vectors[len(ours) :].T).tocoo()
    cells = (part[cosines.data > 0.5].tolist() for part in (cosines.data, *cosines.coords))
    # Of equally similar pairs, one between two names comes before one between synonyms.
    ranked = sorted(
        (
            -round(cosine, 6),
            ours[a][1] + theirs[b][1],
            ours[a][2] == theirs[b][2],
            ours[a][0],
            theirs[b][0],
        )
        for cosine, a, b in zip(*cells, strict=True)
    )
    by_threshold = (
        _each_once((a, b) for cost, _, _, a, b in ranked if -cost >= least)
        for least in np.arange(0.5, 1, 0.02)
    )
    return {
        "equal": _each_once((a, b) for _, _, is_equal, a, b in ranked if is_equal),
        "trigrams": max(by_threshold, key=lambda pairs: task.score(pairs, (True,))["f1"]),
    }


def _texts(terms: Terms) -> list[tuple[str, bool, str]]:
    """Return each text's term, whether it is a synonym, and its words in lower case."""
    return [
        (key, rank >= Rank.ALIAS, " ".join(re.findall(r"[^\W_]+", text.lower())))
        for key, own in zip(terms.ids, terms.texts, strict=True)
        for rank, text in own
    ]


def _each_once(pairs: Iterable[Pair]) -> set[Pair]:
    kept, used = set(), set[str]()
    for pair in pairs:
        if used.isdisjoint(pair):
            kept.add(pair)
            used.update(pair)
    return kept
