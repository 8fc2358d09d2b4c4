"""Why an entity is an answer: the paths to it, the text that names it, and who else has it."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from joiner.base.arrays import Ids, Numbers, find, spans
from joiner.base.sparse import cells_of
from joiner.predict import edges as labels
from joiner.predict.evidence import Evidence
from joiner.predict.quotes import passage_naming, sentence_naming
from joiner.predict.shortlists import Asked
from joiner.store.dataset import ENTITIES, RELATIONS
from joiner.store.run import Run
from joiner_kernels.predict import likeness, paths

MOST_PATHS = 3
WEAKEST_RULE, MOST_PEERS = 0.01, 2_000
FAINTEST = 0.15  # of the cosine that is worth saying
_TEXT_EDGES = {
    **dict.fromkeys(range(labels.MENTION, labels.NAMESAKE), "description mentions"),
    labels.NAMESAKE: "shares a name with",
    labels.NAME_END: "a name ends in",
    labels.NAME_PART: "a name contains",
    **dict.fromkeys(range(labels.NEAR, labels.TOPIC), "mentioned with"),
    labels.TOPIC: "passage mentions",
}
_ALIKE = {  # and the cosine from which that is worth saying
    likeness.FACTS: ("similar facts", 0.2),
    likeness.WORDS: ("similar wording", 0.3),
    likeness.SPELLING: ("similar names", 0.6),
}


class Reasons:
    """Those of one query. `text` is the asker's name and description, if it is no entity."""

    def __init__(
        self,
        run: Run,
        evidence: Evidence,
        asked: Asked,
        query: int,
        text: tuple[str, str] | None,
        quote: bool,
    ) -> None:
        self._run, self._evidence, self._askers = run, evidence, asked.askers
        self._quote, self._named = quote, set[int]()
        self._shared_names = set[str]()
        self._row, self._own, self._label = (
            int(x[query]) for x in (asked.rows, asked.own, asked.labels)
        )
        self._text_name, self._description = text or ("", run.descriptions[self._own])
        first, graph, walk = asked.askers.edges, evidence.edges, paths.make_walk()
        direct, count = paths.list_paths(first, self._row, self._own, True, graph, walk)
        self._bundles = bundles = walk.bundles[:count]
        self._bundle_of = np.repeat(np.arange(count), bundles["size"])
        cells, split = spans(bundles["start"], bundles["size"]), bundles["size"][:direct].sum()
        self._ends = np.append(first.ends[cells[:split]], graph.ends[cells[split:]])
        kinds, confidences = evidence.rules.of(self._label)
        self._confidences = np.append(confidences[:, 0], 0)[find(kinds, bundles["kind"])]

    def of(self, answer: int, head: int, proof: list[tuple[int, int]]) -> list[str]:
        """`proof` is the path from `head` that implies the answer, if there is one."""
        if answer in self._evidence.answers(self._own, self._label):
            return ["It is one of the facts that you gave."]
        self._named, self._shared_names = {answer}, set()
        reasons = self._all(answer, head, proof)
        names = Counter(self._run.name(ENTITIES, entity).casefold() for entity in self._named)
        names[self._text_name.casefold()] += 1
        # Entities that these reasons call by the same name are told apart by their ids.
        self._shared_names = {name for name, count in names.items() if count > 1}
        return self._all(answer, head, proof) if self._shared_names else reasons

    def _all(self, answer: int, head: int, proof: list[tuple[int, int]]) -> list[str]:
        reasons = []
        if proof:
            edges = "".join(f" {self._arrow(label)} {self._name_of(end)}" for label, end in proof)
            reasons.append(f"It follows from known facts: {self._name_of(head)}{edges}")
        reasons += [*(self._quotes(answer) if self._quote else ()), *self._paths(answer)]
        similar = self._similar(answer)
        clear = [reason for strength, reason in similar if strength >= 1]
        # Where nothing stronger speaks for an answer, a faint similarity is what put it there.
        faint = [max(similar)[1]] if similar and not (reasons or clear) else []
        others = len(self._evidence.answers(answer, self._label ^ 1))
        common = f"{self._name_of(answer)} is the known answer for {others:,} others."
        return [*reasons, *clear, *faint, *[common] * (others > 1 and not clear)]

    @property
    def _name(self) -> str:
        return self._text_name or self._name_of(self._own)

    def _name_of(self, entity: int) -> str:
        self._named.add(entity)
        name, key = self._run.name(ENTITIES, entity), self._run.keys(ENTITIES)[entity]
        return f"{name} ({key})" if name.casefold() in self._shared_names and name != key else name

    def _arrow(self, label: int) -> str:
        kind, backwards = divmod(label, 2)
        edge = _TEXT_EDGES.get(kind) or self._run.name(RELATIONS, kind)
        return f"<-[{edge}]-" if backwards else f"-[{edge}]->"

    def _paths(self, answer: int) -> Iterator[str]:
        numbers = self._bundle_of[self._ends == answer]
        bundles = self._bundles[numbers]
        is_cue = (bundles["channel"] >= paths.CUE) & (bundles["channel"] <= paths.BETWEEN)
        is_new = (
            (bundles["middle"] != answer) & (bundles["earlier"] != answer) & (answer != self._own)
        )
        numbers, bundles = numbers[is_new & ~is_cue], bundles[is_new & ~is_cue]
        strengths = self._confidences[numbers] * bundles["certainty"]
        lengths = 1 + (bundles["middle"] >= 0).astype(int) + (bundles["earlier"] >= 0)
        # A long path, or one through a hub, reaches so much that it says little of this answer.
        order = np.lexsort((bundles["cost"], -strengths * 0.4**lengths * 0.9 ** bundles["cost"]))
        # On a graph too small to have rules, the shortest paths are all that there is to show.
        floor = WEAKEST_RULE if strengths.max(initial=0) >= WEAKEST_RULE else 0
        shown: dict[tuple[int, int], str] = {}
        for place in order[strengths[order] >= floor].tolist():
            number, via = int(numbers[place]), (bundles["earlier"][place], bundles["middle"][place])
            if via not in shown and len(shown) < (MOST_PATHS if floor else 1):
                confidence = self._confidences[number]
                trust = f" ({confidence:.0%} of such paths end at an answer)" if floor else ""
                shown[via] = self._route(number, answer) + trust
        yield from shown.values()

    def _route(self, number: int, end: int) -> str:
        if number < 0:
            return self._name
        bundle = self._bundles[number]
        arrow = self._arrow(int(bundle["label"]))
        return f"{self._route(bundle['parent'], bundle['middle'])} {arrow} {self._name_of(end)}"

    def _quotes(self, answer: int) -> Iterator[str]:
        channels = self._bundles["channel"][self._bundle_of[self._ends == answer]]
        quotes, text = [], self._evidence.text
        if paths.MENTIONS in channels:
            quotes.append((self._name, sentence_naming(self._run, text, self._description, answer)))
        if paths.MENTIONED in channels:
            sentence = sentence_naming(self._run, text, self._run.descriptions[answer], self._own)
            quotes.append((self._name_of(answer), sentence))
        yield from (f'The description of {name} says: "{said}"' for name, said in quotes if said)
        if not quotes and (passage := passage_naming(self._run, text, self._own, answer)):
            yield f'The corpus has: "{passage}"'

    def _similar(self, answer: int) -> list[tuple[float, str]]:
        """Compare the query's entity with the answer, and with the entities that have that answer.

        Each reason comes with its cosine, as a multiple of the one that is worth saying.
        """
        found = []
        peers = self._evidence.answers(answer, self._label ^ 1)[:MOST_PEERS]
        for others in np.array([answer] * (answer != self._own), np.int32), peers:
            strengths = np.array(
                [self._likeness(others, kind) / least for kind, (_, least) in _ALIKE.items()]
            )
            if (strength := float(strengths.max(initial=0))) < FAINTEST:
                continue
            kind, place = np.unravel_index(strengths.argmax(), strengths.shape)
            other, alike = self._name_of(others[place]), _ALIKE[int(kind)][0]
            reason = f"{other} and {self._name} have {'slightly ' * (strength < 1)}{alike}"
            if others is peers:
                head, tail = (other, self._name_of(answer))[:: -1 if self._label & 1 else 1]
                reason += f", and {head} {self._arrow(self._label & ~1)} {tail} is known"
            found.append((strength, f"{reason}."))
        return found

    def _likeness(self, peers: Ids, kind: int) -> Numbers:
        own, bags, row = (
            self._askers.bags,
            self._evidence.index.bags,
            likeness.KINDS * self._row + kind,
        )
        terms = slice(own.starts[row], own.starts[row + 1])
        order = np.argsort(own.columns[terms])
        cells, rows = cells_of(bags.starts, likeness.KINDS * peers.astype(np.int64) + kind)
        shared = np.append(own.values[terms][order], 0)[
            find(own.columns[terms][order], bags.columns[cells])
        ]
        return np.bincount(rows, shared * bags.values[cells], len(peers)).astype(np.float64)
