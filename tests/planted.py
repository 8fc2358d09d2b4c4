"""A small world with a known structure: every place has one topic, in the text and in the graph."""

import itertools

import numpy as np

from joiner.config.configure import configure
from joiner.config.options import DatasetOptions
from joiner.config.presets import PRESETS
from joiner.preprocess import build
from joiner.preprocess.anchors.finding import anchors_of
from joiner.training.model import Model
from joiner.training.plan import settle
from joiner.training.train import train

TOPICS, PLACES = 12, 10
DIM = 20  # padded, and the same in every test, since each width compiles anew


def place(topic, number):
    return f"{'abcdefghijkl'[topic]}town{number}"


def write_world(folder):
    random = np.random.default_rng(0)
    lines = [
        " ".join(place(topic, number) for number in random.integers(PLACES, size=8))
        for topic in random.integers(TOPICS, size=3000)
    ]
    # No word names a region, so only these links can tie it to the text.
    links = [f'{line} <a href="Region%20{ord(line[0]) - 97}">there</a>' for line in lines[:600]]
    lines = ['<doc id="1" url="" title="Places">', *links, *lines[600:], "</doc>"]
    titles = [f"region {topic}\tRegion {topic}" for topic in range(TOPICS)]
    triples = []
    for topic, a in itertools.product(range(TOPICS), range(PLACES)):
        triples.append((place(topic, a), "lies in", f"region {topic}"))
        triples.append((place(topic, a), "has rank", f"rank {a}"))
        triples += [(place(topic, a), "near", place(topic, b)) for b in range(PLACES) if a != b]
    rows = ["\t".join(triples[i]) for i in random.permutation(len(triples))]
    guessable = [row for row in rows if "rank" not in row]
    splits = {"valid": guessable[:60], "test": guessable[60:120]}
    splits["train"] = [row for row in rows if row not in guessable[:120]]
    for name, content in {"text": lines, "titles": titles, **splits}.items():
        (folder / f"{name}.txt").write_text("\n".join(content) + "\n")


def preprocess(data, **options):
    return build.preprocess(DatasetOptions(data, **options))


def build_world(folder):
    write_world(folder)
    return preprocess(
        folder / "data",
        text=[folder / "text.txt"],
        triples=[folder / "train.txt"],
        titles=folder / "titles.txt",
        valid=folder / "valid.txt",
        test=folder / "test.txt",
    )


def settings_for(model, flags=None):
    return configure(model, None, {"dim": DIM, "threads": 1, **(flags or {})})[1]


def start(model, dataset, scratch, flags=None):
    anchors = anchors_of(dataset)
    return Model(settle(settings_for(model, flags), dataset, anchors), dataset, anchors, scratch)


def having(part):
    return [name for name in PRESETS if getattr(settings_for(name), part)]


def fit(model, dataset, out, flags=None):
    return train(model, settings_for(model, flags), dataset, out)
