"""What a pretrained encoder adds to completing a graph, and to answering for unseen entities."""

import re
from dataclasses import replace

import numpy as np

from joiner.base.arrays import Ids, Rows
from joiner.base.blas import one_blas_thread
from joiner.predict.fitting import Fold, fit_ranker
from joiner.predict.predictor import Predictor
from joiner.predict.queries import Queries, queries_of
from joiner.predict.shortlists import Shortlister, Shortlists
from joiner.predict.vectors import Batch, VectorStage
from joiner.store.run import Run
from joiner.text.encoded_texts import TextVectors
from joiner_eval.ranking import summarise
from joiner_kernels.predict.features import NAMES
from scripts.bench.completion import GRAPHS, graph_files
from scripts.bench.matching import ENCODER
from scripts.bench.timing import THREADS
from scripts.bench.unseen import inductive_dataset
from scripts.bench.workbench import ResultTable, Workbench
from scripts.command import Figures, joiner

# The features that would be the same if the candidate had no triples.
_BY_TEXT = re.compile(
    r"paths\.(mention|name|near|cue|between|difference).*|votes\.(words|spelling)\.cosine"
    r"|overlap\.(words|spelling)\.(query_entity|.*known_answers|neighbours)"
    r"|.*_distance|.*moved.*|vector_gap|description_length|namesakes|mentions|is_query_entity"
    r"|known_answers|query_.*|.*_per_.*|encoded_(cosine|.*known|.*neighbours?)"
)


def completion(bench: Workbench) -> ResultTable:
    rows, figures = [], {}
    for graph, title in GRAPHS.items():
        dataset = bench.preprocess(graph, graph_files(bench, graph))
        own = figures[graph] = bench.train_and_score("encoder", dataset, "--encoder", ENCODER)
        scores = (f"{own[key]:.3f}" for key in ("mrr", "hits@1", "hits@10"))
        rows.append([title, *scores, f"{own['seconds']:.0f} s"])
    return ResultTable(
        ["MRR", "Hits@1", "Hits@10", "`train`"], rows, figures, ("sentence-transformers", "torch")
    )


class _ByTextAlone(Shortlister):
    """On the inductive splits, a ranker that could see who has no triples would learn the split."""

    def draw(self, queries: Queries, rows: Rows) -> Shortlists:
        lists = super().draw(queries, rows)
        lists.features[:, [not _BY_TEXT.fullmatch(name) for name in NAMES]] = 0
        return lists


def _rerank_by_text(run: Run) -> Figures:
    """Every entity gets the vector of its text, in place of the one that its triples trained."""
    predictor, encoded = Predictor.for_evaluation(run), TextVectors.of(run)
    assert predictor.reranker and encoded
    texts, test = predictor.reranker.shortlister.entities.texts, run.triples("test")
    scorer = replace(run.scorer, entities=texts.vectors[texts.rows], entity_biases=None)
    stage = VectorStage(scorer, predictor.known)
    shortlister = _ByTextAlone(predictor.reranker.evidence, stage, texts, encoded.stored.whitened)
    (queries, places), ranks = queries_of(test), np.empty(2 * len(test))
    every, their_places = queries_of(run.facts)
    keys = zip(every.entities.tolist(), every.directed.tolist(), strict=True)
    ends = run.facts[:, ::2].ravel()
    true: dict[tuple[int, int], Ids] = dict(zip(keys, map(ends.take, their_places), strict=True))

    def note(batch: Batch) -> None:
        lists, scores = shortlister.draw(queries, batch.rows), batch.scores
        cells = np.repeat(np.arange(len(scores)), lists.sizes), lists.candidates
        reranked = ranker.scores(lists)
        scores += reranked.min() - 1 - scores.max()
        scores[cells] = reranked
        for query, row in zip(batch.rows.tolist(), scores, strict=True):
            own = row[test[:, ::2].ravel()[places[query]]]
            row[true[int(queries.entities[query]), batch.directed]] = -np.inf
            ranks[places[query]] = 1 + (row >= own[:, None]).sum(axis=1)

    with one_blas_thread():
        ranker = fit_ranker([Fold(shortlister, run.triples("valid"))], 1, THREADS)
        list(stage.map(queries, note, THREADS))
    return summarise(ranks)


def unseen(bench: Workbench) -> ResultTable:
    rows, figures, run = [], {}, bench.run_path("encoder-inductive")
    for graph in "wn18rr", "fb15k-237":
        dataset = inductive_dataset(bench, graph)
        joiner("train", "--encoder", ENCODER, "--data", dataset, "--out", run, "--overwrite")
        figures[graph] = _rerank_by_text(Run.open(run))
        rows.append([GRAPHS[graph], *(f"{figures[graph][key]:.3f}" for key in ("mrr", "hits@10"))])
    return ResultTable(["MRR", "Hits@10"], rows, figures)
