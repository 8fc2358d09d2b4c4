"""What an analyst would write in place of a model: the commonest answers, and a vote.

In the vote, the entities that are most similar to the query's entity give their own answers.
Similarity is the TF-IDF cosine of their facts, plus some of that of their names and descriptions.
"""

import numpy as np
from scipy.sparse import csr_array, hstack

from joiner.base.arrays import Ids, Reals, Rows
from joiner.predict.queries import queries_of
from joiner.predict.vectors import by_relation
from joiner.store.graph import Graph
from joiner.text.entity_tokens import EntityTokens
from joiner.text.tfidf import Lexicon, Occurrences, word_terms
from joiner_eval.ranking import KnownAnswers

RIVALS = "vote", "popularity"
VOTERS, POWER, TEXT_WEIGHT = 100, 3, 0.3
TIE_BREAK = 1e-15  # times an answer's number of triples, which orders those with equal votes
BLOCK = 256  # queries


def rank_by_rivals(graph: Graph, text: EntityTokens, triples: Ids) -> dict[str, Reals]:
    """Return each rival's filtered ranks: a row for each triple, with its head's and its tail's."""
    count, (queries, places) = len(graph.entities), queries_of(triples)
    facts, bags = np.vstack([graph.train, graph.valid, graph.test]), _bags(graph.train, text)
    filters = [KnownAnswers(facts, given, len(graph.relations), triples) for given in (0, 2)]
    ranks = np.empty((len(RIVALS), 2 * len(triples)))
    for group in by_relation(queries.directed, len(places)):
        relation, is_head = divmod(int(queries.directed[group[0]]), 2)
        sources, ends = graph.train[graph.train[:, 1] == relation].T[:: -2 if is_head else 2]
        answers = csr_array((np.ones(len(ends)), (sources, ends)), (count, count))
        voters, known = np.unique(sources), filters[is_head]
        columns, popularity = (
            bags[voters].T.tocsr(),
            TIE_BREAK * np.bincount(ends, minlength=count).astype(np.float64),
        )
        ordered = np.sort(popularity)
        for rows in np.array_split(group, len(group) // BLOCK + 1):
            weights = _nearest(
                bags[queries.entities[rows]] @ columns, voters, queries.entities[rows]
            )
            votes = weights @ answers[voters]
            for number, query in enumerate(rows.tolist()):
                cells, own = slice(*votes.indptr[number : number + 2]), places[query]
                true = known.answers[slice(*known.spans(triples[own[:1] // 2])[0])]
                asked = triples[own // 2, 2 * (own % 2)]
                for rival, some in enumerate((cells, slice(0))):
                    voted = votes.indices[some], votes.data[some]
                    ranks[rival, own] = _ranks(popularity, ordered, *voted, true, asked)
    return dict(zip(RIVALS, ranks.reshape(len(RIVALS), -1, 2), strict=True))


def _bags(train: Ids, text: EntityTokens) -> csr_array:
    heads, relations, tails = train.T.astype(np.int64)
    keys = np.append(2 * relations << 32 | tails, 2 * relations + 1 << 32 | heads)
    facts = Occurrences(train[:, ::2].T.ravel(), keys, np.ones(len(keys), np.float32))
    parts = []
    for terms, weight in (facts, 1), (word_terms(text), TEXT_WEIGHT):
        lexicon = Lexicon.of(terms, text.count, len(terms.keys))
        starts, columns, values = lexicon.bags(terms, text.count, breadth=len(keys))
        shape = text.count, len(lexicon.keys)
        parts.append(csr_array((weight**0.5 * values, columns, starts), shape))
    return hstack(parts, "csr")


def _nearest(cosines: csr_array, voters: Ids, entities: Ids) -> csr_array:
    """Turn cosines into the weights of each entity's most similar voters, other than itself."""
    for row, entity in enumerate(entities.tolist()):
        cells = slice(*cosines.indptr[row : row + 2])
        own = cosines.data[cells]
        own[voters[cosines.indices[cells]] == entity] = 0
        if len(own) > VOTERS:
            own[np.argpartition(-own, VOTERS)[VOTERS:]] = 0
    cosines.eliminate_zeros()
    return cosines.power(POWER)


def _ranks(
    popularity: Reals, ordered: Reals, voted: Rows, votes: Reals, true: Ids, asked: Ids
) -> Reals:
    """Rank the `asked` answers among all entities but the `true` ones. A tie takes the middle.

    Only the `voted` entities score above their popularity, of which `ordered` is a sorted copy.
    """

    def beating(scores: Reals) -> Reals:
        bounds = (scores.searchsorted(own, side) for side in ("left", "right"))
        return np.asarray(len(scores) - sum(bounds) / 2)

    own = popularity[asked] + (voted == asked[:, None]) @ votes
    raised = (popularity[voted] + votes)[~np.isin(voted, true)]
    moved = popularity[np.union1d(voted, true)]
    return 1 + beating(ordered) - beating(np.sort(moved)) + beating(np.sort(raised))
