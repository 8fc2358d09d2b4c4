"""The public API, which programs and the command line both call.

Each function checks its arguments and delegates the work. It imports what it needs when it is
called, so that `import joiner` and `joiner --help` do not wait for NumPy.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, ParamSpec, get_args

from joiner.base import __version__ as __version__
from joiner.base.errors import BadQuery, UnknownTerm
from joiner.base.errors import JoinerError as JoinerError
from joiner.base.errors import Stopped as Stopped
from joiner.base.errors import UsageError as UsageError
from joiner.base.files import Encodings
from joiner.base.in_memory import inputs, is_frame, one_input
from joiner.base.progress import Progress as Progress
from joiner.base.progress import note
from joiner.base.progress import watching as watching
from joiner.config import options as options
from joiner.config.options import (
    Among,
    AnchorKind,
    AnyPath,
    AnyPaths,
    Argument,
    ArrowFrame,
    Data,
    DatasetOptions,
    Exported,
    Format,
    Known,
    Partners,
    Split,
    SplitBy,
    What,
    listed,
)
from joiner.formats.tables.escaping import as_text as as_text
from joiner.queries.answers import Answer as Answer
from joiner.queries.answers import Reply as Reply
from joiner.queries.answers import Results as Results
from joiner.queries.answers import RowAnswer, ScoredPair
from joiner.relations.extraction.answers import Extraction as Extraction
from joiner.relations.extraction.answers import Fact as Fact

if TYPE_CHECKING:
    from joiner.base.arrays import Vectors
    from joiner.experiments.sweep.results import Sweep as Sweep
    from joiner.preprocess.anchors.finding import AnchorRow
    from joiner.queries.engine import QueryEngine
    from joiner.relations.jointspace.compare import Comparison
    from joiner.store.run import Run

Parameters = ParamSpec("Parameters")
Flags = Mapping[str, str | float | bool]
Result = dict[str, Any]  # what the command prints under --json


def _with_parameters_of(
    declared: Callable[Parameters, DatasetOptions],
) -> Callable[[Callable[[DatasetOptions], Result]], Callable[Parameters, Result]]:
    """Give a function of one `DatasetOptions` the signature of that dataclass."""

    def decorate(function: Callable[[DatasetOptions], Result]) -> Callable[Parameters, Result]:
        def call(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
            return function(declared(*arguments, **keywords))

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

    _check("kind", kind, AnchorKind)
    return make_anchors(Path(data), kind, _input(file, "anchors"), encoding, store, rows)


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
    job = *configure(model, _path(config), settings, earlier), Dataset.open(Path(data))

    # This import is slow, so it comes after the arguments have been checked.
    from joiner.training.train import train

    run = train(
        *job,
        _path(out),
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


class Embeddings:
    """A run's words, entities and relations. A term is a word, or a name, alias or id."""

    def __init__(self, run: Run) -> None:
        self._run, self._folder = run, run.path.absolute()

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle refers to the run's folder, so that processes share its mapped vectors."""
        return _reopen, (str(self._folder), str(self._run.manifest.finished))

    def __repr__(self) -> str:
        return f"joiner.load({str(self.path)!r})"

    @property
    def path(self) -> Path:
        return self._run.path

    @cached_property
    def _engine(self) -> QueryEngine:
        from joiner.queries.engine import QueryEngine

        return QueryEngine(self._run)

    def info(self) -> Result:
        """Return the inputs, settings, sizes, anchors and state."""
        return describe(self.path)

    def vectors(self, what: What) -> Vectors:
        """Return a read-only array, mapped from disk."""
        _check("what", what, What)
        return self._run.vectors(what)

    def ids(self, what: What) -> list[str]:
        """Return the word or id of each row of `vectors(what)`."""
        _check("what", what, What)
        return list(self._run.keys(what))

    def nearest(
        self,
        term: str | Sequence[str] | Vectors | Sequence[float] | None = None,
        *,
        minus: str | Sequence[str] = (),
        text: str | None = None,
        among: Among | None = None,
        top: int = 10,
    ) -> Results[Answer]:
        """Return the neighbours of a term, a sum and difference of terms, a vector or a text."""
        terms = listed(term) if isinstance(term, Iterable | None) else [term]
        if not isinstance(term, Iterable) or all(isinstance(each, str) for each in terms):
            return Results(self._engine.nearest(terms, among, top, text, minus))
        if text is not None or listed(minus):
            raise UsageError("A vector is a whole query. Leave out `text` and `minus`.")
        return Results(self._engine.nearest_to_vector(terms, among, top))

    def vector(self, term: str) -> Vectors:
        """Return the vector of a word or an entity. An unknown term raises an error."""
        return self._engine.vector(term)

    def __getitem__(self, terms: str | Iterable[str]) -> Vectors:
        """Return a term's vector, or a row for each of several terms."""
        import numpy as np

        try:
            if isinstance(terms, str) or not isinstance(terms, Iterable):
                return self.vector(terms)
            rows = np.array([*map(self.vector, terms)], np.float32)
        except BadQuery as error:
            raise UnknownTerm(*error.args) from None
        return rows.reshape(-1, self._run.manifest.settings.dim)

    __iter__ = None  # Python would otherwise iterate by asking for run[0], run[1] and so on.

    def similarity(self, first: str, second: str) -> float:
        """Return the cosine of two known terms."""
        return self._engine.similarity(first, second)

    def __contains__(self, term: str) -> bool:
        return self._engine.knows(term)

    def embed(self, texts: str | Iterable[Any] | ArrowFrame) -> Vectors:
        """Return a row for each text. It is zero if the run knows nothing of the text."""
        from joiner.formats.tables.texts import read_texts
        from joiner.queries.embedding import embed_texts

        given: Any = texts if is_frame(texts) else listed(texts)
        if not (isinstance(given, list) and all(isinstance(t, str) for t in given)):
            given = read_texts(one_input(given, "text"), "utf-8").texts
        return embed_texts(self._run, given)[0]

    def embed_file(
        self,
        text: Data,
        out: AnyPath,
        *,
        format: Format | None = None,
        overwrite: bool = False,
        encoding: str = "utf-8",
    ) -> Result:
        """Write a vector for each line of a file, or for each row of a table with `text`."""
        from joiner.queries.embedding import embed_file

        return embed_file(
            self._run, one_input(text, "text"), Path(out), format, overwrite, encoding
        )

    def analogy(
        self, a: str, b: str, c: str, *, among: Among | None = None, top: int = 10
    ) -> Results[Answer]:
        """Complete "a is to b as c is to ?"."""
        return Results(self._engine.analogy(a, b, c, among=among, top=top))

    def predict(
        self,
        head: str | None = None,
        relation: str | None = None,
        tail: str | None = None,
        *,
        text: str | None = None,
        top: int = 10,
        known: Known = "hide",
        implied: Known = "hide",
        explain: bool = False,
    ) -> Results[Answer]:
        """Fill in a triple's missing part, score a full one, or list a relation's new facts."""
        return Results(
            self._engine.predict(head, relation, tail, top, known, explain, text, implied)
        )

    def ask(
        self, command: Literal["nearest", "analogy", "predict"], queries: Data, **options: Any
    ) -> Results[RowAnswer]:
        """Return the answers to many queries in one list. The options are those of `ask_file`."""
        replies = self.ask_file(command, queries, **options)
        return Results(row for reply in replies for row in reply.rows())

    def ask_file(
        self,
        command: Literal["nearest", "analogy", "predict"],
        queries: Data,
        *,
        among: Among | None = None,
        top: int = 10,
        known: Known = "hide",
        implied: Known = "hide",
        explain: bool = False,
        encoding: str = "utf-8",
    ) -> Iterator[Reply]:
        """Answer a table of queries, in its order. A row that fails has an `error`."""
        return self._engine.ask_file(
            command,
            one_input(queries, "queries"),
            among=among,
            top=top,
            known=known,
            implied=implied,
            explain=explain,
            encoding=encoding,
        )

    def export(
        self,
        out: AnyPath,
        *,
        what: Exported = "all",
        format: Format | None = None,
        overwrite: bool = False,
    ) -> Result:
        """Write vectors for other programs. Without a `format`, the ending of `out` chooses it."""
        from joiner.formats.vectors.export import export_vectors

        _check("what", what, Exported)
        return export_vectors(self._run, what, Path(out), format, overwrite)

    def eval_analogy(
        self, questions: Data, *, top: int = 30_000, encoding: str = "utf-8"
    ) -> Result:
        """Answer a file of analogies among the `top` most frequent words, or all if it is 0."""
        from joiner.evaluation.words import evaluate_analogy

        return evaluate_analogy(self._run, one_input(questions, "questions"), top, encoding)

    def eval_similarity(self, pairs: Data, *, encoding: str = "utf-8") -> Result:
        """Correlate cosines with people's similarity scores."""
        from joiner.evaluation.words import evaluate_similarity

        return evaluate_similarity(self._run, one_input(pairs, "pairs"), encoding)

    def eval_alignment(self) -> Result:
        """Measure how often the entity nearest to an anchored word is its own."""
        from joiner.evaluation.words import evaluate_alignment

        return evaluate_alignment(self._run)

    def eval_links(
        self, split: Split = "test", *, data: AnyPath | None = None, by_relation: bool = False
    ) -> Result:
        """Rank the heads and tails of held-out triples. `data` is the dataset, if it has moved."""
        from joiner.evaluation.link_prediction import evaluate_links

        _check("split", split, Split)
        return evaluate_links(self._run, split, _path(data), by_relation)

    def eval_triples(
        self,
        negatives: Data,
        *,
        valid_negatives: Data | None = None,
        data: AnyPath | None = None,
        encoding: str = "utf-8",
    ) -> Result:
        """Classify the test triples, and a file of false triples, as true or false."""
        from joiner.evaluation.triples import evaluate_triples

        false = one_input(negatives, "negatives"), _input(valid_negatives, "valid_negatives")
        return evaluate_triples(self._run, *false, _path(data), encoding)

    def eval_unseen(
        self, *, share: float = 0.1, seed: int = 1, data: AnyPath | None = None
    ) -> Result:
        """Score predictions for entities with no triples. It trains twice."""
        from joiner.evaluation.unseen import evaluate_unseen

        return evaluate_unseen(self._run, share, seed, _path(data))

    def eval_relations(
        self,
        sentences: Data,
        *,
        splits: int = 1,
        seed: int = 1,
        relation_map: Data | None = None,
        encoding: str = "utf-8",
    ) -> Result:
        """Score relation extraction on labelled sentences, with and without the embeddings."""
        from joiner.relations.extraction.evaluate import evaluate_relations
        from joiner.relations.extraction.labelled_sentences import load_labelled

        given = inputs(sentences, "sentences"), _input(relation_map, "relation_map")
        data = load_labelled(self._run, *given, encoding)
        return evaluate_relations(data, splits, seed)

    def fit_extractor(
        self,
        out: AnyPath,
        *,
        sentences: Data = (),
        text: Data = (),
        text_fields: str | Sequence[str] = (),
        relation_map: Data | None = None,
        data: AnyPath | None = None,
        seed: int = 1,
        overwrite: bool = False,
        encoding: str | Sequence[str] = (),
    ) -> Result:
        """Fit an extractor on labelled `sentences`, or else on text that the triples label.

        That is the dataset's own, unless `text` is given.
        """
        from joiner.relations.extraction import fitting, reading
        from joiner.relations.extraction.labelled_sentences import load_labelled

        sentences, text = inputs(sentences, "sentences"), inputs(text, "text")
        relation_map = _input(relation_map, "relation_map")
        if sentences and (text or data):
            raise UsageError("--sentences are labelled already. Leave out --text and --data.")
        if relation_map and not sentences:
            raise UsageError("--relation-map is for the labels of --sentences.")
        if text_fields and not text:
            raise UsageError("--text-field needs text. Pass --text too.")
        fitting.check_destination(Path(out), overwrite)
        if sentences:
            usual = _one_encoding(encoding)
            labelled = load_labelled(self._run, sentences, relation_map, usual)
            return fitting.fit_on_sentences(labelled, Path(out), seed, overwrite)
        read = reading.corpus_reader(
            self._run,
            text,
            listed(text_fields),
            Encodings.given(listed(encoding)),
            _path(data),
        )
        return fitting.fit_on_corpus(self._run, read, Path(out), seed, overwrite)


def extract(
    extractor: AnyPath, sentences: Data, *, encoding: str | Sequence[str] = ()
) -> Results[Extraction]:
    """Give each pair of marked entities its likeliest relation."""
    from joiner.relations.extraction.extractor import Extractor

    given = inputs(sentences, "sentences"), _one_encoding(encoding)
    return Results(Extractor.open(Path(extractor)).label_pairs(*given))


def extract_facts(
    extractor: AnyPath,
    text: Data,
    *,
    min_probability: float = 0.5,
    known: Known = "mark",
    text_fields: str | Sequence[str] = (),
    encoding: str | Sequence[str] = (),
) -> Results[Fact]:
    """Return the facts that files of raw text state, the likeliest first."""
    from joiner.relations.extraction.extractor import Extractor
    from joiner.relations.extraction.reading import read_files

    _check("known", known, Known)
    if not 0 <= min_probability <= 1:
        raise UsageError("--min-probability runs from 0 to 1.")
    batches = read_files(
        inputs(text, "text"), listed(text_fields), Encodings.given(listed(encoding))
    )
    opened = Extractor.open(Path(extractor))
    return Results(opened.find_facts(batches, min_probability, known == "hide"))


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

    paths = one_input(pairs, "pairs"), Path(out), Path(vectors), _path(second_vectors)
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

    _check("split", split, SplitBy)
    return compare_file(
        one_input(pairs, "pairs"),
        Path(vectors),
        _path(second_vectors),
        data=_path(data),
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
        as_file(_input(questions, "questions"), Path(out)) as questions_file,
        as_file(_input(pairs, "pairs"), Path(out)) as pairs_file,
    ):
        return run_sweep(
            Path(out),
            listed(models),
            data=Path(data),
            betas=betas,
            seeds=seeds,
            configs=_paths(config),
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

    return write_report(Path(source), Path(out), overwrite, _path(data), _path(baseline), quote)


def _path(path: AnyPath | None) -> Path | None:
    return None if path is None else Path(path)


def _input(value: Data | None, role: str) -> Path | None:
    return None if value is None else one_input(value, role)


def _pairs(result: Result) -> Results[ScoredPair]:
    return Results((ScoredPair(**row) for row in result["results"]), result)


def _reopen(folder: str, finished: str) -> Embeddings:
    run = load(folder)
    if str(run._run.manifest.finished) != finished:
        raise JoinerError(f"{folder} has been replaced since it was pickled. Load it again.")
    return run


def _paths(paths: AnyPaths) -> list[Path]:
    return [*map(Path, listed(paths))]


def _one_encoding(given: str | Sequence[str]) -> str:
    encodings = Encodings.given(listed(given))
    if encodings.own:
        raise UsageError("--sentences take one --encoding, for all their files.")
    return encodings.usual


def _check(name: str, value: object, choices: object) -> None:
    if value is not None and value not in get_args(choices):
        raise UsageError(
            f"{value!r} is not a choice for `{name}`. Choose from {', '.join(get_args(choices))}."
        )
