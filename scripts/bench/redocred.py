"""Re-DocRED: a graph from one set of documents, and the facts that people found in another."""

import csv
import json
import lzma
import re
from collections.abc import Iterable, Sequence, Set
from pathlib import Path
from typing import Any, NamedTuple

from sklearn.metrics import average_precision_score

from scripts.bench.workbench import ResultTable, Workbench, set_scores
from scripts.command import Figures, joiner

READER = "cross-encoder/nli-deberta-v3-xsmall"
LISTED_FROM, RANKED_FROM = 0.3, 0.1  # The first is the default of --min-probability.

Fact = tuple[str, str, str]
_SPACED_PUNCTUATION = re.compile(r" (?=[,.;:)]|'s\b)|(?<=\() ")


class Documents(NamedTuple):
    """The data has no ids across documents, so an entity's id is its longest name."""

    text: Path
    facts: set[Fact]
    names: list[tuple[str, str]]

    @classmethod
    def of(cls, bench: Workbench, split: str) -> "Documents":
        with lzma.open(bench.data / f"redocred/{split}.json.xz") as file:
            documents: list[dict[str, Any]] = json.load(file)
        rows, facts, names = [("title", "text")], set(), []
        for document in documents:
            entities = [[_written(x["name"]) for x in own] for own in document["vertexSet"]]
            ids = [max(own, key=len) for own in entities]
            names += [(x, name) for x, own in zip(ids, entities, strict=True) for name in [x, *own]]
            facts |= {(ids[x["h"]], x["r"], ids[x["t"]]) for x in document["labels"]}
            text = _written(" ".join(word for sentence in document["sents"] for word in sentence))
            rows.append((document["title"], text))
        return cls(_table(f"{bench.folder}/redocred-{split}.csv", rows), facts, names)


def _written(tokens: str) -> str:
    return _SPACED_PUNCTUATION.sub("", " ".join(tokens.split()))


def _table(path: str, rows: Iterable[Sequence[str]]) -> Path:
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows(rows)
    return Path(path)


def train(bench: Workbench, known: Documents, asked: Documents) -> Path:
    """Return a run of some documents and their facts, with the names of the asked ones too."""
    stem, relations = known.text.with_suffix(""), bench.data / "redocred/relations.tsv"
    names = [("id", "name"), *dict.fromkeys(known.names + asked.names)]
    inputs = {
        "--text": known.text,
        "--triples": _table(
            f"{stem}-facts.csv", [("head", "relation", "tail"), *sorted(known.facts)]
        ),
        "--names": _table(f"{stem}-names.csv", names),
    }
    dataset = bench.preprocess(stem.name, inputs, "--names", str(relations), "--keep-named")
    joiner("train", "--data", dataset, "--out", run := bench.run_path(stem.name), "--overwrite")
    return run


def measure(bench: Workbench) -> ResultTable:
    known, asked = (Documents.of(bench, split) for split in ("test", "dev"))
    out = bench.folder / "redocred-extractor"
    joiner("extractor", train(bench, known, asked), "--out", out, "--overwrite")

    def probabilities(*flags: str) -> dict[Fact, float]:
        listed = joiner("extract", out, "--text", asked.text, "--min-probability", 0, *flags)
        return {(x["head"], x["relation"], x["tail"]): x["probability"] for x in listed["results"]}

    default = probabilities()
    # Every row ranks these same facts, so a reader gains nothing by leaving some out.
    ranked = [fact for fact, probability in default.items() if probability >= RANKED_FROM]

    def scores(found: dict[Fact, float], without: Set[Fact] = frozenset()) -> Figures:
        listed = {fact for fact, probability in found.items() if probability >= LISTED_FROM}
        truths, chances = zip(
            *((x in asked.facts, found[x]) for x in ranked if x not in without), strict=True
        )
        return {
            **set_scores(listed - without, asked.facts - without),
            "average_precision": float(average_precision_score(truths, chances)),
        }

    figures = {
        "All facts": scores(default),
        "Those that the graph lacks": scores(default, known.facts),
        "All facts, with `--reader`": scores(probabilities("--reader", READER)),
    }
    rows = [[label, *(f"{x:.3f}" for x in own.values())] for label, own in figures.items()]
    return ResultTable(["Precision", "Recall", "F1", "Average precision"], rows, figures)
