"""Why an entity is an answer: the paths to it, the text that names it, and who else has it."""

import re
from collections.abc import Iterator

import numpy as np

from joiner.base.arrays import Ids, Numbers, spans
from joiner.rerank import edges as labels
from joiner.rerank.bags import cells_of, find
from joiner.rerank.evidence import Evidence
from joiner.rerank.shortlists import Asked
from joiner.rerank.wording import REACH, Tokens
from joiner.store.dataset import ENTITIES, RELATIONS, WORDS
from joiner.store.graph import couple_keys
from joiner.store.run import Run
from joiner_kernels.rerank import likeness, paths

MOST_PATHS, LONGEST_QUOTE = 3, 300  # characters
WEAKEST_RULE, MOST_PEERS = 0.01, 2_000
_SENTENCE_END = re.compile(
    r"(?<=[^\W\d_]{3}[.!?])\s+(?=[^\Wa-z])|(?<=[)\d][.!?])\s+(?=[A-Z])|(?<=。)"
)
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
        text: tuple[str, str] | None = None,
    ) -> None:
        self._run, self._evidence, self._askers = run, evidence, asked.askers
        self._row, self._own, self._label = (
            int(x[query]) for x in (asked.rows, asked.own, asked.labels)
        )
        self._name, self._description = text or (
            self._name_of(self._own),
            run.descriptions[self._own],
        )
        first, graph, walk = asked.askers.edges, evidence.edges, paths.make_walk()
        direct, count = paths.list_paths(first, self._row, self._own, True, graph, walk)
        self._bundles = bundles = walk.bundles[:count]
        self._bundle_of = np.repeat(np.arange(count), bundles["size"])
        cells, split = spans(bundles["start"], bundles["size"]), bundles["size"][:direct].sum()
        self._ends = np.append(first.ends[cells[:split]], graph.ends[cells[split:]])
        kinds, confidences = evidence.rules.of(self._label)
        self._confidences = np.append(confidences[:, 0], 0)[find(kinds, bundles["kind"])]

    def of(self, answer: int) -> list[str]:
        if answer in self._evidence.answers(self._own, self._label):
            return ["It is one of the training triples."]
        return [*self._quotes(answer), *self._paths(answer), *self._peer(answer)]

    def _name_of(self, entity: int) -> str:
        return self._run.name(ENTITIES, entity)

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
        yield from dict.fromkeys(shown.values())  # namesakes read alike

    def _route(self, number: int, end: int) -> str:
        if number < 0:
            return self._name
        bundle = self._bundles[number]
        kind, backwards = divmod(int(bundle["label"]), 2)
        edge = _TEXT_EDGES.get(kind) or self._run.name(RELATIONS, kind)
        arrow = f"<-[{edge}]-" if backwards else f"-[{edge}]->"
        return f"{self._route(bundle['parent'], bundle['middle'])} {arrow} {self._name_of(end)}"

    def _quotes(self, answer: int) -> Iterator[str]:
        channels = self._bundles["channel"][self._bundle_of[self._ends == answer]]
        quotes = []
        if paths.MENTIONS in channels:
            quotes.append((self._name, self._sentence(self._description, answer)))
        if paths.MENTIONED in channels:
            sentence = self._sentence(self._run.descriptions[answer], self._own)
            quotes.append((self._name_of(answer), sentence))
        yield from (f'The description of {name} says: "{text}"' for name, text in quotes if text)
        passages = self._evidence.passages
        (place,) = find(
            passages.pairs, couple_keys(np.array([max(self._own, 0)]), np.array([answer]))
        )
        if place >= 0 and self._own >= 0 and not quotes:
            tokens = passages.tokens[passages.starts[place] : passages.starts[place + 1]]
            words = " ".join(map(self._run.keys(WORDS).__getitem__, tokens)).replace("_", " ")
            yield f'The corpus has: "{words}"'

    def _sentence(self, description: str, entity: int) -> str:
        sentences, names = _SENTENCE_END.split(description[: REACH[1]]), self._evidence.names
        tokens = Tokens.of(sentences, self._run.tokeniser)
        found = names.find(tokens.stems, tokens.lines)
        places, entities, _ = names.bearers(found.names)
        for token in found.starts[places[entities == entity]][:1].tolist():
            words = sentences[tokens.lines[token]].split()
            if len(" ".join(words)) <= LONGEST_QUOTE:
                return " ".join(words)
            middle = (
                len(words) * tokens.places[token] // (tokens.lines == tokens.lines[token]).sum()
            )
            return f"... {' '.join(words[max(middle - 20, 0) : middle + 20])} ..."
        return ""

    def _peer(self, answer: int) -> Iterator[str]:
        every = self._evidence.answers(answer, self._label ^ 1)
        peers = every[:MOST_PEERS]
        likenesses = np.array(
            [self._likeness(peers, kind) / least for kind, (_, least) in _ALIKE.items()]
        )
        if likenesses.max(initial=0) >= 1:
            kind, place = np.unravel_index(likenesses.argmax(), likenesses.shape)
            alike = _ALIKE[int(kind)][0]
            peer, relation = (
                self._name_of(peers[place]),
                self._run.name(RELATIONS, self._label >> 1),
            )
            head, tail = (peer, self._name_of(answer))[:: -1 if self._label & 1 else 1]
            fact = f"{head} -[{relation}]-> {tail}"
            yield f"{peer} and {self._name} have {alike}, and {fact} is known."
        elif len(every) > 1:
            yield f"{self._name_of(answer)} is the known answer for {len(every):,} others."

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
