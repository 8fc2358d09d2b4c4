"""The Python API for a finished run. Each method hands its work to the command's own function."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Literal

from joiner.api_arguments import AnyPath, AnyPaths, Result, check_choice, optional_path, path_list
from joiner.base.arrays import Vectors
from joiner.evaluation import words as evaluate
from joiner.experiments.info import describe
from joiner.formats.export import Format, export_vectors
from joiner.queries.answers import Answer, Reply
from joiner.queries.engine import QueryEngine
from joiner.store.run import Run, latest_run

What = Literal["words", "entities", "relations"]
Among = Literal["words", "entities"]
Known = Literal["hide", "mark"]
Split = Literal["test", "valid"]


def load(run: AnyPath | None = None) -> "Embeddings":
    """Open a finished run, by default the latest under `runs`."""
    return Embeddings(Run.open(latest_run() if run is None else Path(run)))


class Embeddings:
    """A run's words, entities and relations. A term is a word, or a name, alias or id."""

    def __init__(self, run: Run) -> None:
        self._run = run

    def __repr__(self) -> str:
        return f"joiner.load({str(self.path)!r})"

    @property
    def path(self) -> Path:
        return self._run.path

    @cached_property
    def _asker(self) -> QueryEngine:
        return QueryEngine(self._run)

    def info(self) -> Result:
        """Return the inputs, settings, sizes, anchors and state."""
        return describe(self.path)

    def vectors(self, what: What) -> Vectors:
        """Return a read-only array, mapped from disk."""
        check_choice("what", what, What)
        return self._run.vectors(what)

    def ids(self, what: What) -> list[str]:
        """Return the word or id of each row of `vectors(what)`."""
        check_choice("what", what, What)
        return list(self._run.keys(what))

    def nearest(self, term: str, *, among: Among | None = None, top: int = 10) -> list[Answer]:
        """Return a term's neighbours, best first."""
        return self._asker.nearest(term, among=among, top=top)

    def analogy(
        self, a: str, b: str, c: str, *, among: Among | None = None, top: int = 10
    ) -> list[Answer]:
        """Complete "a is to b as c is to ?"."""
        return self._asker.analogy(a, b, c, among=among, top=top)

    def predict(
        self,
        head: str | None = None,
        relation: str | None = None,
        tail: str | None = None,
        *,
        top: int = 10,
        known: Known = "hide",
    ) -> list[Answer]:
        """Fill in the part of a triple that is missing, or score a full one."""
        return self._asker.predict(head, relation, tail, top=top, known=known)

    def ask_file(
        self,
        command: Literal["nearest", "analogy", "predict"],
        queries: AnyPath,
        *,
        among: Among | None = None,
        top: int = 10,
        known: Known = "hide",
        encoding: str = "utf-8",
    ) -> Iterator[Reply]:
        """Answer a table of queries, in its order. A row that fails has an `error`."""
        return self._asker.ask_file(
            command, Path(queries), among=among, top=top, known=known, encoding=encoding
        )

    def export(
        self,
        out: AnyPath,
        *,
        what: What | Literal["all"],
        format: Format | None = None,
        overwrite: bool = False,
    ) -> Result:
        """Write vectors for other programs. Without a `format`, the ending of `out` chooses it."""
        return export_vectors(self._run, what, Path(out), format, overwrite)

    def eval_analogy(
        self, questions: AnyPath, *, top: int = 30_000, encoding: str = "utf-8"
    ) -> Result:
        """Answer a file of analogies among the `top` most frequent words, or all if it is 0."""
        return evaluate.evaluate_analogy(self._run, Path(questions), top, encoding)

    def eval_similarity(self, pairs: AnyPath, *, encoding: str = "utf-8") -> Result:
        """Correlate cosines with people's similarity scores."""
        return evaluate.evaluate_similarity(self._run, Path(pairs), encoding)

    def eval_alignment(self) -> Result:
        """Count how often an anchor's word has its entity nearest."""
        return evaluate.evaluate_alignment(self._run)

    def eval_links(self, split: Split = "test", *, data: AnyPath | None = None) -> Result:
        """Rank the heads and tails of held-out triples. `data` is the dataset, if it has moved."""
        from joiner.evaluation.link_prediction import evaluate_links  # Numba is slow to import

        check_choice("split", split, Split)
        return evaluate_links(self._run, split, optional_path(data))

    def eval_unseen(
        self, *, share: float = 0.1, seed: int = 1, data: AnyPath | None = None
    ) -> Result:
        """Score predictions for entities with no triples. It trains twice."""
        from joiner.evaluation.new_entities import evaluate_unseen

        return evaluate_unseen(self._run, share, seed, optional_path(data))

    def eval_relations(
        self,
        sentences: AnyPaths,
        *,
        splits: int = 1,
        seed: int = 1,
        relation_map: AnyPath | None = None,
        save: AnyPath | None = None,
        overwrite: bool = False,
        encoding: str = "utf-8",
    ) -> Result:
        """Score relation extraction. With `save`, also fit an extractor for `joiner.extract`."""
        from joiner.relations.sentences.evaluate import evaluate_relations  # and so is scikit-learn
        from joiner.relations.sentences.extractor import check_destination, save_extractor
        from joiner.relations.sentences.task import load_task

        if save:
            check_destination(Path(save), overwrite)
        task = load_task(self._run, path_list(sentences), optional_path(relation_map), encoding)
        result = evaluate_relations(task, splits, seed)
        if save:
            save_extractor(task, Path(save), seed, overwrite)
        return result
