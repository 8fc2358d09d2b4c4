"""The public API, which programs and the command line both call.

Each function checks its arguments and delegates the work. It imports what it needs when it is
called, so that `import joiner` and `joiner --help` do not wait for NumPy.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, ParamSpec

from joiner.api.arguments import Result as Result
from joiner.api.arguments import check_choice, one_encoding, optional_input, optional_path, paths_of
from joiner.api.embeddings import Embeddings as Embeddings
from joiner.base import __version__ as __version__
from joiner.base.errors import JoinerError as JoinerError
from joiner.base.errors import Stopped as Stopped
from joiner.base.errors import UsageError as UsageError
from joiner.base.files import Encodings
from joiner.base.in_memory import inputs, one_input
from joiner.base.progress import Progress as Progress
from joiner.base.progress import note
from joiner.base.progress import watching as watching
from joiner.config import options as options
from joiner.config.options import (
    AnchorKind,
    AnyPath,
    AnyPaths,
    Argument,
    Data,
    DatasetOptions,
    Format,
    Known,
    Partners,
    SplitBy,
    listed,
)
from joiner.formats.tables.escaping import as_text as as_text
from joiner.queries.answers import Answer as Answer
from joiner.queries.answers import Finding as Finding
from joiner.queries.answers import Match as Match
from joiner.queries.answers import Reply as Reply
from joiner.queries.answers import Results as Results
from joiner.queries.answers import ScoredPair
from joiner.queries.answers import Tag as Tag
from joiner.relations.extraction.answers import FACT_COLUMNS as FACT_COLUMNS
from joiner.relations.extraction.answers import REVIEW_FIGURES
from joiner.relations.extraction.answers import Extraction as Extraction
from joiner.relations.extraction.answers import Fact as Fact

if TYPE_CHECKING:
    from joiner.experiments.sweep.results import Sweep as Sweep
    from joiner.preprocess.anchors.finding import AnchorRow
    from joiner.relations.jointspace.compare import Comparison

Parameters = ParamSpec("Parameters")
Flags = Mapping[str, str | float | bool]


def _with_parameters_of(
    declared: Callable[Parameters, DatasetOptions],
) -> Callable[[Callable[[DatasetOptions], Result]], Callable[Parameters, Result]]:
    """Give a function of one `DatasetOptions` the signature of that dataclass, and its config."""

    def decorate(function: Callable[[DatasetOptions], Result]) -> Callable[Parameters, Result]:
        def call(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
            from joiner.config.dataset_file import with_config

            explicit = [*map(str, keywords), *["data"] * len(arguments)]
            return function(with_config(declared(*arguments, **keywords), explicit))

        call.__name__, call.__doc__ = function.__name__, function.__doc__
        call.__qualname__, vars(call)["__wrapped__"] = function.__qualname__, declared  # for help()
        return call

    return decorate


@_with_parameters_of(DatasetOptions)
def make_dataset(given: DatasetOptions) -> Result:
    """Do as `joiner preprocess` does, and describe the dataset.

    Large inputs are parsed in spawned processes, so a script must call this under
    `if __name__ == "__main__"`.
    """
    from joiner.experiments.info import describe_folder
    from joiner.preprocess.build import preprocess

    return describe_folder(preprocess(given).path, verify=False)


def make_anchors(
    data: AnyPath = "data",
    *,
    kind: AnchorKind | None = None,
    file: Data | None = None,
    encoding: str = "utf-8",
    store: bool = True,
    rows: int | None = 0,
) -> Result:
    """Choose a dataset's anchors, as `joiner anchors` does.

    In the result, "dropped" has the rows of `file` that were left out, and "list" has the `rows`
    most frequent anchors, or all of them if `rows` is None.
    """
    from joiner.preprocess.anchors.hand_made import make_anchors

    check_choice("kind", kind, AnchorKind)
    return make_anchors(Path(data), kind, optional_input(file, "anchors"), encoding, store, rows)


def list_anchors(
    data: AnyPath = "data",
    *,
    kind: AnchorKind | None = None,
    file: Data | None = None,
    encoding: str = "utf-8",
) -> Results[AnchorRow]:
    """Return the anchors that training would use, commonest first. Nothing is written."""
    found = make_anchors(data, kind=kind, file=file, encoding=encoding, store=False, rows=None)
    return Results(found["list"])


def model_names(part: Literal["text", "graph"] | None = None) -> list[str]:
    """Return the models that `train` takes, or the objectives of one part."""
    from joiner.config.presets import GRAPH_PRESETS, PRESETS, TEXT_PRESETS

    return list({None: PRESETS, "text": TEXT_PRESETS, "graph": GRAPH_PRESETS}[part])


def train(
    model: str | None = None,
    *,
    data: AnyPath = "data",
    out: AnyPath | None = None,
    config: AnyPath | None = None,
    settings: Flags | None = None,
    overwrite: bool = False,
    resume: bool = False,
    checkpoint_every: float | None = None,
    init: AnyPath | None = None,
    freeze: bool = False,
) -> Embeddings:
    """Train a model, and return the finished run.

    `settings` takes the names of flags, such as "graph_epochs", and config keys, such as
    "text.rate". `init` is a run or a file of word vectors to start from, and `freeze` keeps its
    vectors unchanged.
    """
    from joiner.config.configure import configure
    from joiner.store.dataset import Dataset

    source = earlier = None
    if init is not None:
        from joiner.training.start import open_source, settings_of

        earlier = settings_of(source := open_source(Path(init)))
    elif freeze:
        raise UsageError("--freeze keeps the vectors of --init. Give that too, or leave it out.")
    job = *configure(model, optional_path(config), settings, earlier), Dataset.open(Path(data))

    # This import is slow, so it comes after the arguments have been checked.
    from joiner.training.train import train

    run = train(
        *job,
        optional_path(out),
        overwrite,
        resume=resume,
        checkpoint_every=checkpoint_every,
        init=source,
        freeze=freeze,
    )
    return Embeddings(run)


def load(run: AnyPath | None = None) -> Embeddings:
    """Open a finished run, by default the latest under `runs`."""
    from joiner.store.run import Run, latest_run

    if run is None:
        note(f"Using the latest run, {(run := latest_run())}")
    return Embeddings(Run.open(Path(run)))


def describe(folder: AnyPath | None = None, *, verify: bool = True) -> Result:
    """Say what a folder of joiner's is, after checking its files. Nothing is written."""
    from joiner.experiments.info import default_folder, describe_folder

    facts = describe_folder(default_folder() if folder is None else Path(folder), verify)
    if folder is None:
        note(f"Using the latest {facts['kind']}, {facts['path']}")
    return facts


def extract(
    extractor: AnyPath, sentences: Data, *, encoding: str | Sequence[str] = ()
) -> Results[Extraction]:
    """Give each pair of marked entities its likeliest relation."""
    from joiner.relations.extraction.extractor import Extractor

    given = inputs(sentences, "sentences"), one_encoding(encoding)
    return Results(Extractor.open(Path(extractor)).label_pairs(*given))


def extract_facts(
    extractor: AnyPath,
    text: Data,
    *,
    mentions: Data | None = None,
    min_probability: float = 0.3,
    known: Known = "mark",
    reader: AnyPath | None = None,
    reader_budget: int = 20_000,
    text_fields: str | Sequence[str] = (),
    encoding: str | Sequence[str] = (),
    out: AnyPath | None = None,
    all_sentences: AnyPath | None = None,
    overwrite: bool = False,
) -> Results[Fact]:
    """Return the facts that files of raw text state, the likeliest first.

    With `out`, they are also written as a table to review, in CSV or TSV. `all_sentences` is a
    table to write too, with a row for every sentence that states one of them. `mentions` has spans
    with the fields of `Embeddings.tag`, which take the place of the names that joiner would find.
    `reader` is an entailment model, by hub name or folder, that checks the likeliest
    `reader_budget` facts against their sentences.
    """
    from joiner.formats.tables.review import check_destination, write_table
    from joiner.formats.tables.spans import read_spans
    from joiner.relations.extraction.entailment import Reader
    from joiner.relations.extraction.extractor import Extractor
    from joiner.relations.extraction.quotations import sentence_log
    from joiner.text.given_mentions import with_spans
    from joiner.text.reading import read_files

    check_choice("known", known, Known)
    if not 0 <= min_probability <= 1:
        raise UsageError("--min-probability runs from 0 to 1.")
    if reader_budget < 1:
        raise UsageError("--reader-budget is a number of facts, 1 or more.")
    text, spans = inputs(text, "text"), inputs(mentions, "mentions")
    tables = [Path(path) for path in (out, all_sentences) if path is not None]
    if len({path.resolve() for path in tables}) < len(tables) or str(all_sentences) == "-":
        raise UsageError("--all-sentences needs a file of its own.")
    for path in tables:
        check_destination(path, overwrite, [*text, *spans])
    opened, encodings = Extractor.open(Path(extractor)), Encodings.given(listed(encoding))
    model = None if reader is None else Reader(str(reader), reader_budget)
    batches = read_files(text, listed(text_fields), encodings.without(spans))
    if mentions is not None:
        given = [span for path in spans for span in read_spans(path, encodings.of(path))]
        batches = with_spans(batches, given, opened.run)
    with sentence_log(optional_path(all_sentences), overwrite) as log:
        facts = Results(opened.find_facts(batches, min_probability, known == "hide", log, model))
    if out is not None:
        figures = [*REVIEW_FIGURES, "entailment"] if model else REVIEW_FIGURES
        write_table(Path(out), overwrite, figures, map(Fact.to_review, facts))
    return facts


def fit_jointspace(
    vectors: AnyPath,
    pairs: Data,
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
    from joiner.relations.jointspace.fit import fit_jointspace

    paths = one_input(pairs, "pairs"), Path(out), Path(vectors), optional_path(second_vectors)
    return fit_jointspace(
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
    pairs: Data,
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
    from joiner.relations.jointspace.compare import compare_file

    check_choice("split", split, SplitBy)
    return compare_file(
        one_input(pairs, "pairs"),
        Path(vectors),
        optional_path(second_vectors),
        data=optional_path(data),
        split_by=split,
        negatives=negatives,
        seed=seed,
        threads=threads,
        encoding=encoding,
    )


class JointSpace:
    """A model that `fit_jointspace` saved."""

    def __init__(self, folder: AnyPath) -> None:
        from joiner.relations.jointspace.model import JointSpaceModel

        self._model = JointSpaceModel.open(Path(folder))

    @property
    def relations(self) -> list[str]:
        return self._model.names

    def score(
        self,
        pairs: Data,
        *,
        relation: str | None = None,
        top: int | None = None,
        encoding: str = "utf-8",
    ) -> Results[ScoredPair]:
        """Score pairs. Above 0, a pair has the relation."""
        from joiner.relations.jointspace.predict import score_file

        return _pairs(score_file(self._model, one_input(pairs, "pairs"), relation, top, encoding))

    def partners(
        self,
        term: str,
        *,
        relation: str | None = None,
        argument: Argument | None = None,
        among: Partners = "similar",
        top: int = 10,
    ) -> Results[ScoredPair]:
        """Rank the best partners of a term."""
        from joiner.relations.jointspace.predict import best_partners

        return _pairs(best_partners(self._model, term, relation, argument, among, top))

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
        from joiner.relations.jointspace.predict import export_space

        return export_space(self._model, what, Path(out), relation, format, overwrite)


def run_sweep(
    out: AnyPath,
    models: str | Sequence[str] = (),
    *,
    data: AnyPath = "data",
    betas: Sequence[float] = (),
    seeds: int = 3,
    config: AnyPaths = (),
    settings: Flags | None = None,
    questions: Data | None = None,
    pairs: Data | None = None,
    encoding: str = "utf-8",
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Sweep:
    """Start, continue or extend a sweep. A run that fails is listed in `.failed`.

    A list among the `settings` holds the values to try.
    """
    from joiner.experiments.sweep.inputs import as_file
    from joiner.experiments.sweep.schedule import run_sweep

    with (
        as_file(optional_input(questions, "questions"), Path(out)) as questions_file,
        as_file(optional_input(pairs, "pairs"), Path(out)) as pairs_file,
    ):
        return run_sweep(
            Path(out),
            listed(models),
            data=Path(data),
            betas=betas,
            seeds=seeds,
            configs=paths_of(config),
            flags=settings,
            questions=questions_file,
            pairs=pairs_file,
            encoding=encoding,
            jobs=jobs,
            scheduler=scheduler,
        )


def score_titles(sweep: Sweep) -> dict[str, str]:
    """Return the scores that a sweep has, with a short title for each."""
    from joiner.experiments.sweep.results import SCORES, scores_in

    return {name: SCORES[name].short for name in scores_in(sweep.rows())}


def write_report(
    source: AnyPath,
    out: AnyPath,
    *,
    overwrite: bool = False,
    data: AnyPath | None = None,
    baseline: AnyPath | None = None,
    quote: bool = False,
) -> Result:
    """Write one HTML page about a run or a sweep.

    `data` is a run's dataset, if it has moved, and `baseline` a run of it at β = 0. With `quote`,
    reasons quote the corpus and the descriptions.
    """
    from joiner.experiments.report.write import write_report

    return write_report(
        Path(source), Path(out), overwrite, optional_path(data), optional_path(baseline), quote
    )


def _pairs(result: Result) -> Results[ScoredPair]:
    return Results((ScoredPair(**row) for row in result["results"]), result)
