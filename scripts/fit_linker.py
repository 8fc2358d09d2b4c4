"""Fit the weights of joiner/text/linker.py and tagger.py again, and print them as they stand there.

    python -m scripts.fit_linker RUN part-0.txt.xz part-1.txt.xz

RUN is a joint run with the entities' page titles, trained on text whose hyperlinks were hidden, as
`make bench ONLY=linking` leaves one. The files are Wikipedia text with hyperlinks. The linker reads
them without the hyperlinks, which then say what each name meant.

The tagger's weights must suit other kinds of run too. So they are also fitted for RUN's names
alone, and for a vocabulary of common nouns with synonyms, which stands in for an ontology.
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

import joiner
from joiner.base.arrays import Mask, Reals, Rows, Vectors, find, firsts_of
from joiner.formats.text.documents import TextReader
from joiner.learn.logistic import fit_logistic
from joiner.relations.extraction.inventory import Inventory
from joiner.store.run import Run
from joiner.text.everyday_words import EVERYDAY
from joiner.text.linker import CONTEXT_WEIGHTS, NAME_WEIGHTS, RunLinker, in_tokens, softmax
from joiner.text.reading import Place
from joiner.text.tagger import Tagger
from joiner.text.tokeniser import stem
from scripts.bench.hyperlinks import HiddenHyperlinks, Hyperlink, pages_of

WEIGHTS = NAME_WEIGHTS | CONTEXT_WEIGHTS
BATCH_SIZE = 2_000_000  # characters
PENALTY = 1.0  # An L2 penalty keeps finite the weight of a feature that is never wrong.
# A word in lower case is an ordinary one if fewer of the articles that have it link it.
LEAST_LINKED = 0.02
FEWEST_ARTICLES = 20  # that must have the word, to tell that
MOST_REPEATS = 10  # A spelling counts as at most this many examples, since users have other names.
MENTION_PENALTY = 10.0


class Examples(NamedTuple):
    """A row for each sense of each hyperlink whose text is a shared name of its entity."""

    features: Reals
    hyperlinks: Rows  # numbered from 0, in order
    is_meant: Mask


def examples_in(linker: RunLinker, texts: Iterable[str]) -> Examples:
    features, sizes, is_meant = map(np.concatenate, zip(*_batches(linker, texts), strict=True))
    return Examples(features, np.repeat(np.arange(len(sizes)), sizes), is_meant)


def _batches(linker: RunLinker, texts: Iterable[str]) -> Iterator[tuple[Reals, Rows, Mask]]:
    for text in texts:
        passage = linker.read([text])[1]
        truth, hidden = passage.linked(), passage._replace(hyperlinks=passage.hyperlinks[:0])
        found = linker.candidates(hidden)
        shared, features = linker.features(hidden, found)
        if not len(shared):
            continue
        owners = found.owners[shared]
        rows = find(truth.starts << 32 | truth.stops, (found.starts << 32 | found.stops)[owners])
        is_meant = (
            np.append(truth.entities, -1)[rows] == linker.senses.entities[found.senses[shared]]
        )
        kept = np.isin(owners, owners[is_meant])
        table = np.column_stack([features[name] for name in WEIGHTS]).astype(np.float64)
        yield table[kept], np.unique(owners[kept], return_counts=True)[1], is_meant[kept]


def fit(examples: Examples) -> Reals:
    """Maximise the likelihood of the meant senses, under a softmax over each name's senses."""
    features, hyperlinks, is_meant = examples

    def loss(weights: Reals) -> tuple[float, Reals]:
        probabilities = softmax(features @ weights, hyperlinks)
        value = -np.log(probabilities[is_meant]).sum() + PENALTY / 2 * weights @ weights
        return value, (probabilities - is_meant) @ features + PENALTY * weights

    return np.asarray(minimize(loss, np.zeros(features.shape[1]), jac=True, method="L-BFGS-B").x)


def accuracy(examples: Examples, weights: Reals) -> float:
    order = np.lexsort((-examples.features @ weights, examples.hyperlinks))
    return float(examples.is_meant[order[firsts_of(examples.hyperlinks)]].mean())


def labels_of(
    places: Sequence[Place], touched: Sequence[Hyperlink | None], pages: Sequence[str]
) -> Reals:
    """Return 1 for a span that means its entity's page, 0 for one that does not, or else NaN."""
    articles, linking = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)
    labels, everyday = np.full(len(places), np.nan), set(EVERYDAY.split())
    for row, (place, link, page) in enumerate(zip(places, touched, pages, strict=True)):
        articles[place.text].add(place.document)
        if link and page:
            labels[row] = (
                1 if link.page == page else np.nan if _is_moot(place.text, link, page) else 0
            )
            if labels[row] != 0 and link.text == place.text:
                linking[place.text].add(place.document)
    for row, (place, link) in enumerate(zip(places, touched, strict=True)):
        count = len(articles[place.text])
        is_ordinary = count >= FEWEST_ARTICLES and len(linking[place.text]) < LEAST_LINKED * count
        # By Wikipedia's convention, the page "Composer" has the usual sense of "composer".
        is_usual = stem(place.text) == stem(pages[row].lower()) and place.text not in everyday
        if not link and is_ordinary and not is_usual and place.text.islower():
            labels[row] = 0
    return labels


def _is_moot(text: str, link: Hyperlink, page: str) -> bool:
    """Say whether a span may mean `page`, although its hyperlink leads elsewhere."""
    if page.endswith(")"):
        return False
    if link.text == text:  # That may be a redirect, or "Kingdom of Scotland" for "Scotland".
        return link.page.lower() == text.lower() or page.lower() in link.page.lower()
    # "Oak Ridge, Tennessee" mentions Tennessee, and "radial velocity" mentions velocity.
    return link.text.endswith(f" {text}" if text.islower() else f", {text}")


def mention_examples(
    run: Run, text: HiddenHyperlinks, pages: Mapping[str, str]
) -> tuple[list[str], Vectors, Reals, Reals]:
    """Return the features' names, and the spans' features, labels and weights."""
    tagger, tables, places, own_pages = Tagger(run), [], list[Place](), list[str]()
    are_variants = []
    for batch in text.batches:
        prose, passage, tokens = tagger.read(batch.texts())
        found = tagger.spans(prose, passage, tokens)
        features = tagger.mention_features(passage, found)
        tables.append(np.column_stack([*features.values()]))
        are_variants.append(found.is_near_name & ~found.as_name)
        places += batch.locate(prose, *in_tokens(found.mentions, tokens)[:2])
        own_pages += (
            pages.get(run.graph.entities[x], "") for x in found.mentions.entities.tolist()
        )
    labels = labels_of(places, text.touched(places), own_pages)
    # Hyperlinks say little of a common noun's variants, as most of them go through redirects.
    rows = np.flatnonzero(~np.isnan(labels) & ~np.concatenate(are_variants))
    counts = Counter(places[row].text for row in rows)
    weights = np.array([min(1, MOST_REPEATS / counts[places[row].text]) for row in rows])
    return [*features], np.concatenate(tables)[rows], labels[rows], weights


def common_nouns(text: HiddenHyperlinks) -> list[tuple[str, str]]:
    """Return the pages that are linked in lower case. The texts that mean only one are synonyms."""
    links = [link for own in text.links.values() for link in own if link.text.islower()]
    pages, texts = Counter(link.page for link in links), Counter(link.text for link in links)
    names = {page: page for page, count in pages.items() if count > 1 and page[1:].islower()}
    pairs = Counter((link.page, link.text) for link in links if link.page in names)
    return [*names.items(), *(pair for pair, count in pairs.items() if count == texts[pair[1]] > 1)]


def run_of_names(names: list[tuple[str, str]], folder: Path) -> Run:
    joiner.make_dataset(names=names, data=folder / "data")
    return Run.open(joiner.train(data=folder / "data", out=folder / "run").path)


def fit_mention_weights(run: Run, files: Sequence[Path], folder: Path) -> dict[str, float]:
    """The synonyms come from the last file, and are judged on the others."""
    nouns = common_nouns(HiddenHyperlinks(files[-1:]))
    text, pages = HiddenHyperlinks(files[:-1]), {key: x for x, key in pages_of(run).items()}
    text.repeat_links()
    named = zip(run.graph.entities, run.graph.names, strict=True)
    names = [(key, name) for key, own in named for name in own]
    parts = [
        mention_examples(run, text, pages),
        mention_examples(run_of_names(names, folder / "names"), text, pages),
        mention_examples(run_of_names(nouns, folder / "nouns"), text, {x: x for x, _ in nouns}),
    ]
    features, labels, weights = (np.concatenate([part[n] for part in parts]) for n in (1, 2, 3))
    start = np.zeros(features.shape[1])
    fitted = fit_logistic(features, labels > 0, weights, start, MENTION_PENALTY)
    return dict(zip(parts[0][0], fitted.tolist(), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("run", type=Path)
    parser.add_argument("files", type=Path, nargs="+")
    arguments = parser.parse_args()
    if len(arguments.files) < 2:
        parser.error("give two files or more")
    run = Run.open(arguments.run)
    texts = (str(text) for path in arguments.files for text in TextReader(BATCH_SIZE).read(path))
    examples = examples_in(RunLinker(run, Inventory(run).vectors), texts)
    weights = fit(examples)
    for name, weight in zip(WEIGHTS, weights, strict=True):
        print(f'    "{name}": {weight:.1f},')
    now, before = (accuracy(examples, x) for x in (weights, np.array([*WEIGHTS.values()])))
    count = examples.is_meant.sum()
    print(f"Right on {now:.1%} of {count:,} hyperlinks; the present weights, on {before:.1%}.")
    with TemporaryDirectory() as folder:
        for name, weight in fit_mention_weights(run, arguments.files, Path(folder)).items():
            print(f'    "{name}": {weight:.1f},')


if __name__ == "__main__":
    main()
