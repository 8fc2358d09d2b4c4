"""Joint spaces: against their baselines, on near misses, and from thirty examples."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from sklearn.preprocessing import normalize

from joiner import JointSpace, fit_jointspace
from joiner.learn.calibration import calibration_error
from joiner.store.dataset import WORDS
from joiner.store.run import Run
from scripts.bench.workbench import ResultTable, Workbench
from scripts.command import joiner

Pair = tuple[str, str]

KINDS = ("True pairs", "Itself", "Reversed", "New neighbour's partner", "Example's partner")
EXAMPLES, MOST_ASKED, TOP = 30, 20, 10


def baselines(bench: Workbench) -> ResultTable:
    pairs = bench.data / "pairs/freebase.tsv"
    result = joiner("jointspace", "compare", bench.both_wikis, "--pairs", pairs)
    rows = [
        [f"`{method}`", f"{f1['mean']:.3f}"]
        for method, f1 in result["f1"].items()
        if not method.startswith("joint_mu") or method == "joint_mu0"
    ]
    return ResultTable(["Mean F1"], rows, result)


def near_misses(bench: Workbench) -> ResultTable:
    """Score true pairs and near misses, which are built independently of `fit`'s negatives."""
    words = _Words(bench.both_wikis)
    sections = words.sections(bench.questions)
    cuts = {name: 2 * len(pairs) // 3 for name, pairs in sections.items()}
    space = _fit(bench, {name: pairs[: cuts[name]] for name, pairs in sections.items()})
    asked = []
    for name, pairs in sections.items():
        for x, y in pairs[cuts[name] :]:
            partners = (
                max((words[x] @ words[a], b) for a, b in others if (x, b) not in pairs)[1]
                for others in (pairs[cuts[name] :], pairs[: cuts[name]])
            )
            wrong = (x, x), (y, x), *((x, partner) for partner in partners)
            asked += [(a, name, b) for a, b in ((x, y), *wrong)]
    results = space.score(_write(bench.folder / "asked.tsv", asked))["results"]
    holds, chances = (
        np.array([row[key] for row in results]).reshape(-1, len(KINDS))
        for key in ("holds", "probability")
    )
    truths = np.broadcast_to(np.arange(len(KINDS)) == 0, holds.shape)
    numbers = np.array([list(sections).index(name) for _, name, _ in asked[:: len(KINDS)]])
    figures, rows = {}, []
    for label, kept in _groups(numbers).items():
        shares = [*holds[kept].mean(axis=0), holds[kept, 1:-1].mean()]
        error = calibration_error(chances[kept, :-1].ravel(), truths[kept, :-1].ravel())
        figures[label] = {"pairs": int(kept.sum()), "accepted": shares, "calibration_error": error}
        rows.append([label, str(kept.sum()), *(f"{share:.1%}" for share in shares), f"{error:.3f}"])
    return ResultTable(
        ["New pairs", *KINDS, "First three near misses", "Calibration error"], rows, figures
    )


def few_examples(bench: Workbench) -> ResultTable:
    words = _Words(bench.both_wikis)
    sections = words.sections(bench.questions)
    large = {name: pairs for name, pairs in sections.items() if len(pairs) > EXAMPLES}
    space = _fit(bench, {name: pairs[:EXAMPLES] for name, pairs in large.items()})
    ranks, numbers = [], []
    for name, pairs in large.items():
        offset = np.mean([words[y] - words[x] for x, y in pairs[:EXAMPLES]], axis=0)
        for x, y in pairs[EXAMPLES : EXAMPLES + MOST_ASKED]:
            ours = [row["partner"] for row in space.partners(x, relation=name, top=TOP)["results"]]
            theirs = [word for word in words.nearest(words[x] + offset, TOP + 1) if word != x]
            ranks.append([[*found[:TOP], y].index(y) for found in (ours, theirs)])
            numbers.append(list(sections).index(name))
    figures, rows = {}, []
    for label, kept in _groups(np.array(numbers)).items():
        hits = [int(n) for top in (TOP, 1) for n in (np.array(ranks)[kept] < top).sum(axis=0)]
        figures[label] = {"asked": int(kept.sum()), "hits": hits}
        rows.append([label, str(kept.sum()), *map(str, hits)])
    columns = [f"{what}: {who}" for what in ("Top ten", "First") for who in ("joiner", "offset")]
    return ResultTable(["Terms", *columns], rows, figures)


def _groups(numbers: np.ndarray) -> dict[str, np.ndarray]:
    """The method's constants were chosen on the first, third, fifth… sections."""
    return {"Even sections": numbers % 2 == 1, "All sections": numbers >= 0}


class _Words:
    def __init__(self, path: Path) -> None:
        run = Run.open(path)
        self._keys, self._units = run.keys(WORDS), normalize(run.vectors(WORDS))
        self._rows = {word: row for row, word in enumerate(self._keys)}

    def __getitem__(self, word: str) -> np.ndarray:
        return np.asarray(self._units[self._rows[word]])

    def nearest(self, target: np.ndarray, count: int) -> list[str]:
        return [self._keys[row] for row in np.argsort(-(self._units @ target))[:count]]

    def sections(self, questions: Path) -> dict[str, list[Pair]]:
        """Return each section's distinct pairs of known words, shuffled."""
        found, random = {}, np.random.default_rng(0)
        for section in questions.read_text("utf-8").lower().split(": ")[1:]:
            name, *terms = section.split()
            listed = dict.fromkeys(zip(terms[::2], terms[1::2], strict=True))
            pairs = [pair for pair in listed if self._rows.keys() >= set(pair)]
            found[name] = [pairs[place] for place in random.permutation(len(pairs))]
        return found


def _fit(bench: Workbench, examples: dict[str, list[Pair]]) -> JointSpace:
    rows = [(x, name, y) for name, pairs in examples.items() for x, y in pairs]
    path, out = _write(bench.folder / "examples.tsv", rows), bench.folder / "space"
    fit_jointspace(bench.both_wikis, path, out, overwrite=True)
    return JointSpace(out)


def _write(path: Path, rows: Iterable[tuple[str, str, str]]) -> Path:
    path.write_text("".join("\t".join(row) + "\n" for row in rows), "utf-8")
    return path
