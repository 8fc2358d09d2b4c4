"""Graphs whose held-out facts follow from a rule or a text, and from nothing else."""

import itertools

import numpy as np
from planted import preprocess

from joiner.api import Embeddings
from joiner.store.run import Run

SYLLABLES = [c + v for c in "bdfklmnprtvz" for v in "aiou"]
TRUTHFUL = 0.7  # the share of descriptions that name the right builder


def dataset_of(folder, train, **files):
    """A row is a line of text, or its cells."""
    folder.mkdir(exist_ok=True)
    options = {"min_count": 1, "phrases": False, "threads": 1}
    for role, rows in {"triples": train, **files}.items():
        if not isinstance(rows, list):
            options[role] = rows
            continue
        lines = (row if isinstance(row, str) else "\t".join(row) for row in rows)
        options[role] = folder / f"{role}.txt"
        options[role].write_text("".join(f"{line}\n" for line in lines))
    return preprocess(folder / "data", **options)


def nonsense(count, random):
    words = ["".join(parts) for parts in itertools.product(SYLLABLES, repeat=3)]
    return [words[i] for i in random.choice(len(words), count, replace=False)]


def random_pairs(count, entities, random):
    """No two join the same entities."""
    pairs = np.unique(np.sort(random.integers(entities, size=(2 * count, 2))), axis=0)
    pairs = random.permutation(pairs[pairs[:, 0] != pairs[:, 1]])[:count]
    return random.permuted(pairs, axis=1).tolist()


def composition(folder):
    """One knows a language if one visited a place that speaks it. There is no text."""
    random = np.random.default_rng(0)
    spoken = [random.choice(150, 2, replace=False) for _ in range(150)]
    train = [(f"place{p}", "speaks", f"tongue{t}") for p, some in enumerate(spoken) for t in some]
    known = set()
    for person in range(200):
        for place in random.choice(150, 2, replace=False):
            train.append((f"person{person}", "visited", f"place{place}"))
            known |= {(f"person{person}", "knows", f"tongue{t}") for t in spoken[place]}
    known = [tuple(row) for row in random.permutation(sorted(known)).tolist()]
    return dataset_of(folder, train + known[300:], valid=known[:200], test=known[200:300])


def _builders(random, count=700):
    """Return names, and random facts in three splits. Every entity is in training."""
    names = [f"{a} {b}".title() for a, b in np.reshape(nonsense(2 * count, random), (-1, 2))]
    facts = [
        (f"e{i}", "built_by", f"e{(i + random.integers(1, count)) % count}") for i in range(count)
    ]
    ring = [(f"e{i}", "follows", f"e{(i + 1) % count}") for i in range(count)]
    splits = {"train": ring + facts[400:], "valid": facts[:200], "test": facts[200:400]}
    return {f"e{i}": name for i, name in enumerate(names)}, facts, splits


def descriptions(folder):
    """A description names a builder, often the right one, and an entity that is no answer."""
    random = np.random.default_rng(0)
    names, facts, splits = _builders(random)
    names["e0"], texts = "=Sum Total", []
    for head, _, tail in facts:
        other, decoy = random.choice(list(names), 2)
        builder = names[tail if random.random() < TRUTHFUL else other]
        texts.append((head, f"A large hall. It was built by {builder}. It faces {names[decoy]}."))
    return dataset_of(folder, **splits, names=list(names.items()), descriptions=texts)


def corpus(folder):
    """A text states every fact, held out or not, and pairs each entity with a stranger too."""
    random = np.random.default_rng(0)
    names, facts, splits = _builders(random)
    text = [f"{names[head]} was built by {names[tail]} long ago." for head, _, tail in facts]
    text += [
        f"{name} is far from {random.choice(list(names.values()))}." for name in names.values()
    ]
    return dataset_of(folder, **splits, names=list(names.items()), text=text)


def unaware(run):
    """Return the run as if its user had never given the held-out facts."""
    copy = Run.open(run.path)
    vars(copy)["facts"] = run.triples("train")
    return Embeddings(copy)


def spelt(run, triples):
    entities, relations = run.graph.entities, run.graph.relations
    return [(entities[h], relations[r], entities[t]) for h, r, t in triples.tolist()]


def learnt_bytes(run):
    files = [*run.path.glob("vectors/*"), *run.path.glob("reranker/*")]
    return {file.name: file.read_bytes() for file in files}
