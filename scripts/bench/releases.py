"""Train on one release of the Human Phenotype Ontology, and score against the next one.

Settings are chosen on the diseases and terms whose ids hash to half 0. Half 1 is reported.
"""

import shutil
import zlib
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer, TfidfVectorizer

from joiner.api import Embeddings
from joiner.base.arrays import Ids, Mask, Numbers, Rows
from joiner.config.options import Known
from joiner.predict.known import KnownFacts
from joiner.store.dataset import ENTITIES, RELATIONS, Dataset
from joiner.store.graph import are_among
from joiner.store.lookup import Lookup
from joiner.store.run import Run
from scripts import markdown
from scripts.bench.workbench import ResultTable, Workbench
from scripts.command import Figures, joiner

PHENOTYPE, GENE, PARENT = "has_phenotype", "has_gene", "is_a"
VOTERS, POWER, NAME_WEIGHT = 100, 3, 0.3
REPORTED_HALF = 1
SEEDS = 1, 2, 3  # One run's MRR varies by as much as the methods differ.
DEPTH, LISTED = 1_000, (100, 1_000)
HEADLINES = (  # the rows that the README repeats
    "A new term's parent, Hits@1",
    "A disease's new phenotypes, MRR",
    "The list of new phenotypes, precision at 100",
)


def in_half(key: str, half: int) -> bool:
    return zlib.crc32(key.encode()) % 2 == half


class Releases:
    """A run, and the facts that a later release adds between its entities."""

    def __init__(self, run: Path, later: Path) -> None:
        self.run, self.later = Run.open(run), Dataset.open(later)
        self.loaded, self.known = Embeddings(self.run), KnownFacts.of(self.run)
        self.keys = self.run.keys(ENTITIES)
        self.rows = {key: row for row, key in enumerate(self.keys)}
        self._old_row = np.array(
            [self.rows.get(key, -1) for key in [*self.later.keys(ENTITIES), ""]]
        )

    def relation(self, name: str) -> int:
        return self.run.keys(RELATIONS).index(name)

    def later_pairs(self, name: str) -> Ids:
        triples = self.later.triples("train")
        return triples[triples[:, 1] == self.later.keys(RELATIONS).index(name), ::2]

    def added(self, name: str) -> Ids:
        pairs = self._old_row[self.later_pairs(name)]
        triples = np.insert(pairs[(pairs >= 0).all(axis=1)], 1, self.relation(name), axis=1)
        # A fact that only moved to a merged term's replacement is no addition.
        look_up, old = Lookup(self.later), self.known.triples_of(self.relation(name)).copy()
        gone = np.setdiff1d(old[:, 2], self._old_row).tolist()
        moved = np.arange(len(self.keys))
        moved[gone] = [self._old_row[[*look_up.entities(self.keys[x]), -1][0]] for x in gone]
        old[:, 2] = moved[old[:, 2]]
        return triples[~(self.known.hold(triples) | are_among(triples, old))].astype(np.int32)

    def matrix(self, name: str) -> sparse.csr_array:
        heads, _, tails = self.known.triples_of(self.relation(name)).T
        return sparse.csr_array((np.ones(len(heads)), (heads, tails)), (len(self.keys),) * 2)

    def ancestors(self) -> sparse.csr_array:
        """Each term is among its own."""
        closure = self.matrix(PARENT) + sparse.eye_array(len(self.keys))
        while (wider := (closure @ closure).sign()).nnz > closure.nnz:
            closure = wider
        return closure

    def new_terms(self) -> dict[int, set[str]]:
        """Return each new term's parents. A parent that is new too is replaced by its own."""
        parents, keys = defaultdict(set), self.later.keys(ENTITIES)
        for child, parent in self.later_pairs(PARENT).tolist():
            parents[child].add(parent)

        def nearest_old(term: int) -> set[str]:
            is_old = self._old_row[term] >= 0
            return {keys[term]} if is_old else set().union(*map(nearest_old, parents[term]))

        return {term: nearest_old(term) for term in [*parents] if self._old_row[term] < 0}


class Baselines:
    """What an analyst would write: popularity, and a vote of the most similar diseases."""

    def __init__(self, releases: Releases, relation: str) -> None:
        self._facts, ancestors = releases.matrix(relation), releases.ancestors()
        self._implied = (self._facts @ ancestors).sign()
        self._diseases = np.flatnonzero(
            releases.matrix(PHENOTYPE).sum(axis=1) + self._facts.sum(axis=1)
        )
        profiles = (releases.matrix(PHENOTYPE) @ ancestors).sign()[self._diseases]
        names = [releases.run.name(ENTITIES, disease) for disease in self._diseases.tolist()]
        self._profiles = TfidfTransformer().fit_transform(profiles)
        self._names = TfidfVectorizer().fit_transform(names)

    def methods(self) -> dict[str, Callable[[Rows], Numbers]]:
        """The plain vote hides known answers. The others hide their ancestors too, as we do."""
        return {
            "vote": lambda diseases: _hidden(self._vote(diseases), self._facts[diseases]),
            "vote, less ancestors": lambda x: _hidden(self._vote(x), self._implied[x]),
            "popularity": lambda x: _hidden(self._popularity(x), self._implied[x]),
        }

    def _popularity(self, diseases: Rows) -> Numbers:
        return np.tile(self._facts.sum(axis=0), (len(diseases), 1))

    def _vote(self, diseases: Rows) -> Numbers:
        rows = np.searchsorted(self._diseases, diseases)
        cosines = (self._profiles[rows] @ self._profiles.T).toarray()
        cosines += NAME_WEIGHT * (self._names[rows] @ self._names.T).toarray()
        cosines[np.arange(len(rows)), rows] = 0
        cosines[cosines < np.partition(cosines, -VOTERS)[:, -VOTERS, None]] = 0
        votes = sparse.csr_array(cosines**POWER) @ self._facts[self._diseases]
        return np.asarray(votes.toarray())

    def listed(
        self, score: Callable[[Rows], Numbers], diseases: Rows, top: int
    ) -> list[tuple[int, int]]:
        """Return the best pairs of a disease and an answer, over all these diseases."""
        found: list[tuple[float, int, int]] = []
        for some in np.array_split(diseases, len(diseases) // 500 + 1):
            scores = score(some).ravel()
            best = np.argpartition(-scores, top)[:top]
            rows, answers = np.divmod(best, self._facts.shape[1])
            found += zip(-scores[best], some[rows].tolist(), answers.tolist(), strict=True)
        return [(disease, answer) for _, disease, answer in sorted(found)[:top]]

    def has(self, entities: Ids) -> Mask:
        return np.isin(entities, self._diseases)

    def imply(self, triples: Ids) -> Mask:
        return np.asarray(self._implied[triples[:, 0], triples[:, 2]] > 0)


def _hidden(scores: Numbers, cells: sparse.csr_array) -> Numbers:
    scores[cells.nonzero()] = -1
    return scores


def additions(releases: Releases, relation: str, half: int, implied: Known = "hide") -> Figures:
    """Return the MRR of each disease's first right answer, by each method.

    An addition that is only an ancestor of a known answer counts if `implied` is "mark".
    """
    baselines, added = Baselines(releases, relation), releases.added(relation)
    if implied == "hide":
        added = added[~baselines.imply(added)]
    gained = defaultdict(set)
    for disease, _, answer in added[baselines.has(added[:, 0])].tolist():
        if in_half(releases.keys[disease], half):
            gained[disease].add(answer)
    diseases = np.array([*gained])

    def mrr(rankings: list[list[int]]) -> float:
        firsts = (
            next((1 / rank for rank, answer in enumerate(ranking, 1) if answer in right), 0)
            for ranking, right in zip(rankings, gained.values(), strict=True)
        )
        return sum(firsts) / len(diseases)

    predict = partial(releases.loaded.predict, relation=relation, top=DEPTH, implied=implied)
    answers = [predict(releases.keys[disease]) for disease in diseases]
    figures = {
        "cases": len(diseases),
        "joiner": mrr([[releases.rows[a.id] for a in x] for x in answers]),
    }
    for name, score in baselines.methods().items():
        figures[name] = mrr(np.argsort(-score(diseases), kind="stable")[:, :DEPTH].tolist())
    return figures


def whole_list(releases: Releases, relation: str, half: int) -> Figures:
    """Return the share of the first new facts that the later release has, by each method."""
    baselines, right = (
        Baselines(releases, relation),
        {*map(tuple, releases.added(relation)[:, ::2].tolist())},
    )
    listed = releases.loaded.predict(relation=relation, top=3 * max(LISTED))
    facts = [fact for fact in listed if in_half(fact.head or "", half)]
    lists = {"joiner": [(releases.rows[fact.head or ""], releases.rows[fact.id]) for fact in facts]}
    diseases = np.array([row for row, key in enumerate(releases.keys) if in_half(key, half)])
    for name, score in baselines.methods().items():
        lists[name] = baselines.listed(score, diseases[baselines.has(diseases)], max(LISTED))
    return {
        str(top): {
            name: len(right.intersection(pairs[:top])) / top for name, pairs in lists.items()
        }
        | {"stated": float(np.mean([fact.probability or 0 for fact in facts[:top]]))}
        for top in LISTED
    }


def new_terms(releases: Releases, half: int) -> Figures:
    """Return how often a new term's first parent is right, and the probability that was stated."""
    later, keys = releases.later, releases.later.keys(ENTITIES)
    terms = {term: own for term, own in releases.new_terms().items() if in_half(keys[term], half)}
    texts = [f"{later.name(ENTITIES, term)}: {later.descriptions[term]}" for term in terms]
    best = [releases.loaded.predict(text=text, relation=PARENT, top=1)[0] for text in texts]

    # The vote's voters are the old terms with the most similar names and definitions.
    parents, run = releases.matrix(PARENT), releases.run
    old = np.flatnonzero(parents.sum(axis=1))
    vectoriser = TfidfVectorizer(sublinear_tf=True)
    bags = vectoriser.fit_transform(
        f"{run.name(ENTITIES, x)}: {run.descriptions[x]}" for x in old.tolist()
    )
    cosines = (vectoriser.transform(texts) @ bags.T).toarray()
    cosines[cosines < np.partition(cosines, -VOTERS)[:, -VOTERS, None]] = 0
    votes = (sparse.csr_array(cosines**POWER) @ parents[old]).toarray()
    chosen = {
        "joiner": [answer.id for answer in best],
        "vote": [releases.keys[row] for row in votes.argmax(axis=1)],
        "popularity": [releases.keys[parents.sum(axis=0).argmax()]] * len(terms),
    }
    hits = {name: [*map(set.__contains__, terms.values(), ids)] for name, ids in chosen.items()}
    stated = float(np.mean([answer.probability or 0 for answer in best]))
    return {"cases": len(terms), "stated": stated} | {k: float(np.mean(x)) for k, x in hits.items()}


def load_release(bench: Workbench, release: str) -> Path:
    """Preprocess a release as a user would, with the project's config file beside its files."""
    folder, dataset = bench.folder / f"hpo-{release}", bench.folder / "datasets" / f"hpo-{release}"
    shutil.copytree(
        bench.data / "hpo" / release, folder, copy_function=shutil.copyfile, dirs_exist_ok=True
    )
    folder.chmod(0o755)
    shutil.copyfile(bench.configs / "hpo.toml", folder / "hpo.toml")
    joiner("preprocess", "--config", folder / "hpo.toml", "--data", dataset, "--overwrite")
    return dataset


def _one_run(bench: Workbench, earlier: Path, later: Path, seed: int) -> Figures:
    run = bench.run_path("hpo")
    joiner("train", "--data", earlier, "--out", run, "--overwrite", "--seed", seed)
    releases, half = Releases(run, later), REPORTED_HALF
    listed = whole_list(releases, PHENOTYPE, half)
    return {
        "A disease's new phenotypes, MRR": additions(releases, PHENOTYPE, half),
        "The same, with implied ones": additions(releases, PHENOTYPE, half, "mark"),
        "A disease's new genes, MRR": additions(releases, GENE, half),
        "A new term's parent, Hits@1": new_terms(releases, half),
        **{
            f"The list of new phenotypes, precision at {int(top):,}": x for top, x in listed.items()
        },
    }


def measure(bench: Workbench) -> ResultTable:
    earlier, later = (load_release(bench, release) for release in ("2024-03", "2025-01"))
    runs = [_one_run(bench, earlier, later, seed) for seed in SEEDS]
    figures = {
        label: {key: float(np.mean([run[label][key] for run in runs])) for key in own}
        for label, own in runs[0].items()
    }
    keys = "joiner", "stated", "vote", "vote, less ancestors", "popularity"
    rows = [
        [label, f"{own['cases']:,.0f}" if "cases" in own else ""]
        + [f"{own[key]:.3f}" if key in own else "" for key in keys]
        for label, own in figures.items()
    ]
    columns = [
        "Cases",
        "joiner",
        "Its stated probability",
        "A vote",
        "Less ancestors",
        "Popularity",
    ]
    return ResultTable(columns, rows, figures)


def headlines(figures: Figures) -> str:
    """`figures` are those of `measure`. The vote is shown in the better of its two forms."""
    rows = []
    for label in HEADLINES:
        own = figures[label]
        vote = max(own["vote"], own.get("vote, less ancestors", 0))
        rows.append([label, *(f"{x:.2f}" for x in (own["joiner"], vote, own["popularity"]))])
    return markdown.table(["", "joiner", "A vote", "The commonest"], rows)
