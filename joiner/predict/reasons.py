"""Why an entity is an answer: the paths to it, the text that names it, and who else has it."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from joiner.base.arrays import Ids, Reals, find, spans
from joiner.base.sparse import cells_of
from joiner.predict import edges as labels
from joiner.predict.known import KnownFacts
from joiner.predict.queries import Queries
from joiner.predict.quotes import passage_naming, sentence_naming
from joiner.predict.reranker import Reranker
from joiner.store.dataset import ENTITIES, RELATIONS
from joiner.store.run import Run
from joiner_kernels.predict import paths
from joiner_kernels.predict.features import Channel, TermKind
from joiner_kernels.predict.similarity import KINDS

MOST_PATHS = 3
# A path is shown if its rule has this confidence, and this share of the best path's.
WEAKEST_RULE, SHARE_OF_BEST = 0.01, 0.2
# A long path, or one through a hub, reaches so many entities that it says little of any one. Its
# strength is multiplied by these for each edge, and for each unit of its cost.
PER_EDGE, PER_COST = 0.4, 0.9
MOST_PEERS = 2_000
# For each kind of term: the phrase for a similarity, and the cosine below which it is "slight".
SIMILARITIES = {
    TermKind.FACTS: ("similar facts", 0.2),
    TermKind.WORDS: ("similar wording", 0.3),
    TermKind.SPELLING: ("similar names", 0.6),
}
FAINTEST = 0.15  # the share of that cosine below which a similarity is never mentioned
TEXT_EDGES = {
    **dict.fromkeys(range(labels.MENTION, labels.NAMESAKE), "description mentions"),
    labels.NAMESAKE: "shares a name with",
    labels.NAME_END: "a name ends in",
    labels.NAME_PART: "a name contains",
    **dict.fromkeys(range(labels.NEAR, labels.TOPIC), "mentioned with"),
    labels.TOPIC: "a page about it mentions",
}

Path = list[tuple[int, int]]  # the label and the end of each edge


class Reasons:
    """The reasons for the answers to one query."""

    def __init__(
        self,
        run: Run,
        reranker: Reranker,
        known: KnownFacts,
        queries: Queries,
        query: int,
        text: tuple[str, str] | None,
        quote: bool,
    ) -> None:
        """`text` is the name and the description of a query entity that is not in the graph."""
        self._run, self._evidence, self._known, self._quote = run, reranker.evidence, known, quote
        self._asking, rows = reranker.shortlister.asking(queries)
        self._row, self._entity = int(rows[query]), int(queries.entities[query])
        self._directed = int(queries.directed[query])
        name, self._description = text or ("", run.descriptions[self._entity])
        self._text_name = name or "it"
        self._named, self._shared_names = set[int](), set[str]()

        first, graph, walk = self._asking.edges, self._evidence.edges, paths.make_walk()
        direct, count = paths.list_paths(first, self._row, self._entity, True, graph, walk)
        self._bundles = bundles = walk.bundles[:count]
        self._bundle_of = np.repeat(np.arange(count), bundles["size"])
        cells, split = spans(bundles["start"], bundles["size"]), bundles["size"][:direct].sum()
        self._ends = np.append(first.ends[cells[:split]], graph.ends[cells[split:]])
        patterns, confidences = self._evidence.rules.of(self._directed)
        self._confidences = np.append(confidences[:, 0], 0)[find(patterns, bundles["pattern"])]

    def of(self, answer: int) -> list[str]:
        if answer in self._evidence.answers(self._entity, self._directed):
            return ["It is one of the facts that you gave."]
        self._named, self._shared_names = {answer}, set()
        reasons = self._all(answer)
        # Entities that these reasons call by the same name are told apart by their ids.
        names = Counter(self._plain_name(entity).casefold() for entity in self._named)
        self._shared_names = {name for name, count in names.items() if count > 1}
        return self._all(answer) if self._shared_names else reasons

    def _all(self, answer: int) -> list[str]:
        head, tail = (answer, self._entity) if self._directed & 1 else (self._entity, answer)
        proof = self._known.proof(head, self._directed >> 1, tail)
        reasons = [f"It follows from known facts: {self._spell(head, proof)}"] if proof else []
        reasons += [*(self._quotes(answer) if self._quote else ()), *self._paths(answer)]
        similar = self._similarities(answer)
        clear = [reason for strength, reason in similar if strength >= 1]
        # Where nothing stronger speaks for an answer, a faint similarity is what put it there.
        faint = [max(similar)[1]] if similar and not (reasons or clear) else []
        others = len(self._evidence.answers(answer, self._directed ^ 1))
        common = f"{self._name(answer)} is the known answer for {others:,} others."
        return [*reasons, *clear, *faint, *[common] * (others > 1 and not clear)]

    def _plain_name(self, entity: int) -> str:
        return self._text_name if entity < 0 else self._run.name(ENTITIES, entity)

    def _name(self, entity: int) -> str:
        self._named.add(entity)
        name, key = self._plain_name(entity), self._run.keys(ENTITIES)[entity]
        is_ambiguous = entity >= 0 and name.casefold() in self._shared_names and name != key
        return f"{name} ({key})" if is_ambiguous else name

    def _spell(self, start: int, path: Path) -> str:
        words = [self._name(start)]
        for label, end in path:
            edge = TEXT_EDGES.get(label >> 1) or self._run.name(RELATIONS, label >> 1)
            words += f"<-[{edge}]-" if label & 1 else f"-[{edge}]->", self._name(end)
        return " ".join(words)

    def _paths(self, answer: int) -> Iterator[str]:
        numbers = self._bundle_of[self._ends == answer]
        bundles = self._bundles[numbers]
        # An edge that is labelled by its words is better shown by quoting them.
        by_words = (bundles["channel"] >= Channel.CUE) & (bundles["channel"] <= Channel.DIFFERENCE)
        revisits = (bundles["middle"] == answer) | (bundles["earlier"] == answer)
        shown = ~(by_words | revisits | (answer == self._entity))
        numbers, bundles = numbers[shown], bundles[shown]
        strengths = self._confidences[numbers] * bundles["weight"]
        lengths = 1 + (bundles["middle"] >= 0).astype(int) + (bundles["earlier"] >= 0)
        discounted = strengths * PER_EDGE**lengths * PER_COST ** bundles["cost"]
        order, best = np.lexsort((bundles["cost"], -discounted)), strengths.max(initial=0)
        if best < WEAKEST_RULE:  # as on a graph that is too small to have rules
            yield from (self._route(number, answer) for number in numbers[order[:1]])
            return
        routes: dict[tuple[int, int], int] = {}
        for place in order[strengths[order] >= max(WEAKEST_RULE, SHARE_OF_BEST * best)].tolist():
            routes.setdefault((bundles["earlier"][place], bundles["middle"][place]), numbers[place])
        for number in [*routes.values()][:MOST_PATHS]:
            share = f"{self._confidences[number]:.0%}"
            yield f"{self._route(number, answer)} ({share} of such paths end at an answer)"

    def _route(self, number: int, answer: int) -> str:
        """Spell a bundle's path to the answer, from the fact's head to its tail."""
        edges, entities = list[int](), [answer]
        while number >= 0:
            bundle = self._bundles[number]
            edges.append(int(bundle["label"]))
            entities.append(int(bundle["middle"]) if bundle["parent"] >= 0 else self._entity)
            number = bundle["parent"]
        if self._directed & 1:
            return self._spell(answer, [*zip((x ^ 1 for x in edges), entities[1:], strict=True)])
        return self._spell(self._entity, [*zip(edges, entities, strict=False)][::-1])

    def _quotes(self, answer: int) -> Iterator[str]:
        channels = self._bundles["channel"][self._bundle_of[self._ends == answer]]
        run, text, quotes = self._run, self._evidence.text, []
        if Channel.MENTIONS in channels:
            quotes.append((self._entity, sentence_naming(run, text, self._description, answer)))
        if Channel.MENTIONED in channels:
            quotes.append(
                (answer, sentence_naming(run, text, run.descriptions[answer], self._entity))
            )
        for entity, sentence in quotes:
            if sentence:
                yield f'The description of {self._name(entity)} says: "{sentence}"'
        if not quotes and (passage := passage_naming(run, text, self._entity, answer)):
            yield f'The corpus has: "{passage}"'

    def _similarities(self, answer: int) -> list[tuple[float, str]]:
        """Compare the query entity with the answer, and with the entities that have that answer.

        Each reason comes with its cosine, as a multiple of the one that counts as clear.
        """
        found, peers = [], self._evidence.answers(answer, self._directed ^ 1)[:MOST_PEERS]
        for others in np.array([answer] * (answer != self._entity), np.int32), peers:
            strengths = np.array(
                [self._cosines(others, kind) / clear for kind, (_, clear) in SIMILARITIES.items()]
            )
            if (strength := float(strengths.max(initial=0))) < FAINTEST:
                continue
            kind, place = np.unravel_index(strengths.argmax(), strengths.shape)
            other, phrase = int(others[place]), [*SIMILARITIES.values()][kind][0]
            reason = f"{self._name(other)} and {self._name(self._entity)} have "
            reason += phrase if strength >= 1 else f"slightly {phrase}"
            if others is peers:
                head, tail = (answer, other) if self._directed & 1 else (other, answer)
                reason += f", and {self._spell(head, [(self._directed & ~1, tail)])} is known"
            found.append((strength, f"{reason}."))
        return found

    def _cosines(self, entities: Ids, kind: int) -> Reals:
        """Return the cosines of the query entity's bag of one kind with those of some entities."""
        own, bags, row = self._asking.bags, self._evidence.index.bags, KINDS * self._row + kind
        span = slice(own.starts[row], own.starts[row + 1])
        terms, values = own.columns[span], own.values[span]
        order = np.argsort(terms)
        cells, rows = cells_of(bags.starts, KINDS * entities.astype(np.int64) + kind)
        shared = np.append(values[order], 0)[find(terms[order], bags.columns[cells])]
        return np.bincount(rows, shared * bags.values[cells], len(entities)).astype(np.float64)
