"""The Python API for relations: joint spaces learned from pairs, and extraction from sentences."""

from pathlib import Path
from typing import Literal

from joiner.api_arguments import AnyPath, AnyPaths, Result, check_choice, optional_path, path_list
from joiner.formats.export import Format
from joiner.relations.jointspace import fit, predict
from joiner.relations.jointspace.compare import Comparison, SplitBy, compare_file
from joiner.relations.jointspace.model import JointSpaceModel
from joiner.relations.sentences.extractor import Extraction, Extractor

Argument = Literal["first", "second"]


class JointSpace:
    """A model that `fit_jointspace` saved."""

    def __init__(self, folder: AnyPath) -> None:
        self._model = JointSpaceModel.open(Path(folder))

    @property
    def relations(self) -> list[str]:
        return self._model.names

    def score(
        self,
        pairs: AnyPath,
        *,
        relation: str | None = None,
        top: int | None = None,
        encoding: str = "utf-8",
    ) -> Result:
        """Score a file of pairs. Above 0, a pair has the relation."""
        return predict.score_file(self._model, Path(pairs), relation, top, encoding)

    def partners(
        self,
        term: str,
        *,
        relation: str | None = None,
        argument: Argument | None = None,
        among: Literal["similar", "examples", "all"] = "similar",
        top: int = 10,
    ) -> Result:
        """Rank the best partners of a term."""
        return predict.best_partners(self._model, term, relation, argument, among, top)

    def export(
        self,
        out: AnyPath,
        *,
        what: Argument = "first",
        relation: str | None = None,
        format: Format | None = None,
        overwrite: bool = False,
    ) -> Result:
        """Write the terms' vectors in one relation's joint space."""
        return predict.export_space(self._model, what, Path(out), relation, format, overwrite)


def fit_jointspace(
    vectors: AnyPath,
    pairs: AnyPath,
    out: AnyPath,
    *,
    second_vectors: AnyPath | None = None,
    mu: float | None = None,
    dim: int | None = None,
    negatives: int = 10,
    seed: int = 0,
    encoding: str = "utf-8",
    overwrite: bool = False,
) -> Result:
    """Learn each relation of `pairs`. `vectors` is a run, a word2vec file or a dataset."""
    paths = Path(pairs), Path(out), Path(vectors), optional_path(second_vectors)
    return fit.fit_jointspace(
        *paths,
        mu=mu,
        dim=dim,
        negatives=negatives,
        seed=seed,
        encoding=encoding,
        overwrite=overwrite,
    )


def compare_jointspace(
    vectors: AnyPath,
    pairs: AnyPath,
    *,
    second_vectors: AnyPath | None = None,
    data: AnyPath | None = None,
    split: SplitBy = "pair",
    negatives: int = 10,
    seed: int = 0,
    threads: int | None = None,
    encoding: str = "utf-8",
) -> Comparison:
    """Measure the F1 of the joint space and its baselines on held-out pairs."""
    check_choice("split", split, SplitBy)
    return compare_file(
        Path(pairs),
        Path(vectors),
        optional_path(second_vectors),
        data=optional_path(data),
        split_by=split,
        negatives=negatives,
        seed=seed,
        threads=threads,
        encoding=encoding,
    )


def extract(
    extractor: AnyPath, sentences: AnyPaths, *, encoding: str = "utf-8"
) -> list[Extraction]:
    """Find the relations in new sentences, with an extractor that `eval_relations` saved."""
    return Extractor.open(Path(extractor)).extract(path_list(sentences), encoding)
