"""Match texts that are no name or synonym in a vocabulary, beside character trigrams."""

import csv
import lzma
import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from joiner.store.dataset import ENTITIES, WORDS, Dataset, NumberedFolder
from joiner.store.lookup import loosely
from joiner.store.run import Run
from joiner.text.encoded_texts import TextVectors, encode_folder
from joiner.text.matcher.aliases import Aliases
from joiner.text.matcher.matcher import NO_VECTORS, Matcher, fit_matcher, fit_with_encoder
from joiner.text.pretrained import SentenceEncoder
from scripts.bench.timing import THREADS
from scripts.bench.workbench import ResultTable, Workbench
from scripts.command import Figures

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MOST_TEXTS = 2_000
LIKELY = 0.5
TIMED_TEXTS = 10_000
_SYNONYM = re.compile(r'synonym: "(.*?)" (\w+) (\w*)')

Pairs = Iterable[tuple[str, str]]  # a text, and the id of its entity


class Task(NamedTuple):
    dataset: Path
    answers: dict[str, set[int]]  # for each text

    @classmethod
    def of(cls, dataset: Path, pairs: Pairs) -> "Task":
        """Leave out the texts that are a name or an exact synonym in the dataset."""
        folder, answers = Dataset.open(dataset), defaultdict(set)
        rows = {key: row for row, key in enumerate(folder.keys(ENTITIES))}
        names = set(loosely("\t".join(folder.names)).split("\t"))
        for text, key in pairs:
            if key in rows and loosely(text) not in names:
                answers[text].add(rows[key])
        step = len(answers) // MOST_TEXTS + 1
        return cls(dataset, dict([*answers.items()][::step]))


def _lines(path: Path) -> Iterator[tuple[str, str, re.Match[str] | None]]:
    """Yield each line of an OBO file, its term, and its parts if it is a synonym."""
    key = ""
    with (lzma.open if path.suffix == ".xz" else open)(path, "rt", encoding="utf-8") as file:
        for line in file:
            key = line[4:].strip() if line.startswith("id: ") else key
            yield line, key, _SYNONYM.match(line)


def _withheld(
    bench: Workbench, name: str, path: Path, hide: Callable[[int, re.Match[str]], bool]
) -> Task:
    """Ask an ontology for some of its synonyms, which it is not given."""
    kept, pairs = [], []
    for number, (line, key, synonym) in enumerate(_lines(path)):
        if synonym and hide(number, synonym):
            pairs.append((synonym[1], key))
        else:
            kept.append(line)
    (copy := bench.folder / f"{name}.obo").write_text("".join(kept), "utf-8")
    return Task.of(bench.preprocess(name, {"--triples": copy}), pairs)


def _rows(path: Path) -> list[list[str]]:
    lines = path.read_text("utf-8").splitlines()
    return [*csv.reader((x for x in lines if x[0] != "#"), csv.excel_tab, quoting=csv.QUOTE_NONE)]


def _anatomy(bench: Workbench) -> Task:
    """Ask the human anatomy for the names of the mouse terms that curators mapped to it."""
    folder = bench.data / "anatomy"
    mouse, human = (
        bench.preprocess(x, {"--triples": folder / f"{x}.owl.xz"}) for x in ("mouse", "human")
    )
    terms = Dataset.open(mouse)
    names = {key: terms.name(ENTITIES, row) for row, key in enumerate(terms.keys(ENTITIES))}
    return Task.of(human, ((names[x], y) for x, y in _rows(folder / "reference.tsv") if x in names))


def reported_tasks(bench: Workbench) -> dict[str, Task]:
    old, new = (bench.data / "hpo" / release / "hp.obo.xz" for release in ("2024-03", "2025-01"))
    hpo, mapped = (
        bench.preprocess("hp", {"--triples": old}),
        _rows(bench.data / "hpo/mp_hp.sssom.tsv"),
    )
    added = ((found[1], key) for _, key, found in _lines(new) if found and found[2] == "EXACT")
    return {
        "HPO, mouse terms": Task.of(
            hpo, ((x[5], x[0]) for x in mapped if x[2] == "skos:exactMatch")
        ),
        "HPO, synonyms added later": Task.of(hpo, added),
        "HPO, lay synonyms": _withheld(
            bench, "hp-lay", old, lambda _, x: x[2] != "EXACT" and x[3] == "layperson"
        ),
        "Human anatomy, mouse terms": _anatomy(bench),
        "Units, half the synonyms": _withheld(
            bench, "uo-half", bench.data / "ontologies/uo.obo", lambda line, _: line % 2 == 0
        ),
    }


def tuning_tasks(bench: Workbench) -> dict[str, Task]:
    """The matcher's settings and its prior weights are chosen on these."""
    hpo, pato = bench.data / "hpo/2024-03/hp.obo.xz", bench.data / "ontologies/pato.obo"
    files = {"--triples": "train.tsv", "--names": "names.tsv", "--descriptions": "descriptions.tsv"}
    freebase = bench.preprocess(
        "fb-names", {k: bench.data / "fb15k-237" / x for k, x in files.items()}
    )
    return {
        "HPO, a tenth of the synonyms": _withheld(
            bench, "hp-tenth", hpo, lambda line, x: line % 10 == 0 and x[2] == "EXACT"
        ),
        "HPO, with no synonyms": _withheld(bench, "hp-bare", hpo, lambda *_: True),
        "PATO, half the synonyms": _withheld(
            bench, "pato-half", pato, lambda line, _: line % 2 == 0
        ),
        "FB15k-237, with no aliases": Task.of(
            freebase, ((text, key) for key, text in _rows(bench.data / "fb15k-237/aliases.tsv"))
        ),
    }


def by_trigrams(folder: NumberedFolder, task: Task) -> float:
    aliases = Aliases(folder)
    rows = [(text, row) for row in range(folder.count(ENTITIES)) for text in aliases.of(row)]
    vectoriser = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3), sublinear_tf=True)
    bags = vectoriser.fit_transform([text for text, _ in rows])
    best = np.ravel((vectoriser.transform(task.answers) @ bags.T).argmax(axis=1))
    return float(
        np.mean([rows[x][1] in right for x, right in zip(best, task.answers.values(), strict=True)])
    )


def score(matcher: Matcher, task: Task) -> Figures:
    texts = [*task.answers]
    found = matcher.match(texts, 1)
    is_right = np.array(
        [e in task.answers[texts[t]] for t, e in zip(found.texts, found.entities, strict=True)]
    )
    is_likely = found.probabilities > LIKELY
    return {
        "texts": len(texts),
        "hits": is_right.sum() / len(texts),
        "stated": found.probabilities.sum() / len(texts),
        "likely": is_likely.sum() / len(texts),
        "precision": is_right[is_likely].mean(),
    }


def encoded_texts(folder: NumberedFolder) -> TextVectors:
    encoder = SentenceEncoder(ENCODER)
    stored = encode_folder(folder, encoder, None, THREADS)
    return TextVectors(stored, folder.count(ENTITIES), lambda: encoder)


def _with_encoder(run: Run) -> Matcher:
    """`--encoder` leaves the word vectors as they are, so its matcher needs no run of its own."""
    words, encoded = run.vectors(WORDS) if run.has(WORDS) else NO_VECTORS, encoded_texts(run)
    fitted = fit_with_encoder(run, words, encoded, run.manifest.settings.seed, THREADS)
    return Matcher.of(run).with_encoder(fitted, encoded)


def _trained(bench: Workbench, dataset: Path) -> tuple[Run, float]:
    """Return a default run, and the share of its training that the matcher takes."""
    run = Run.open(bench.train(dataset.name, dataset, brief=()).run)
    started = time.perf_counter()
    fit_matcher(run, run.vectors(WORDS) if run.has(WORDS) else NO_VECTORS, 1, THREADS)
    return run, (seconds := time.perf_counter() - started) / (run.manifest.seconds - seconds)


def measure(bench: Workbench) -> ResultTable:
    figures, trained = {}, cache(partial(_trained, bench))
    with_encoder = cache(lambda dataset: _with_encoder(trained(dataset)[0]))
    for label, task in reported_tasks(bench).items():
        run, share = trained(task.dataset)
        matcher, many = Matcher.of(run), [*islice(cycle(task.answers), TIMED_TEXTS)]
        figures[label] = score(matcher, task) | {"trigrams": by_trigrams(run, task), "share": share}
        started = time.perf_counter()
        matcher.match(many, 1)
        figures[label]["speed"] = TIMED_TEXTS / (time.perf_counter() - started)
        encoded = score(with_encoder(task.dataset), task)
        figures[label] |= {f"encoder {key}": value for key, value in encoded.items()}
    formats = {
        "texts": ("Texts", ",.0f"),
        "hits": ("joiner", ".3f"),
        "trigrams": ("Trigrams", ".3f"),
        "likely": ("Above 0.5", ".0%"),
        "precision": ("Of those, right", ".0%"),
        "speed": ("Texts a second", ",.0f"),
        "share": ("Added to `train`", ".0%"),
        "encoder hits": ("With `--encoder`", ".3f"),
        "encoder likely": ("Above 0.5", ".0%"),
        "encoder precision": ("Of those, right", ".0%"),
    }
    rows = [
        [label, *(format(own[key], form) for key, (_, form) in formats.items())]
        for label, own in figures.items()
    ]
    return ResultTable([heading for heading, _ in formats.values()], rows, figures)
