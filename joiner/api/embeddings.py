"""A finished run as programs see it: its vectors, queries, exports and evaluations."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from joiner.api.arguments import (
    Result,
    check_choice,
    one_encoding,
    optional_input,
    optional_path,
)
from joiner.base.errors import BadQuery, JoinerError, UnknownTerm, UsageError
from joiner.base.files import Encodings
from joiner.base.in_memory import inputs, is_frame, one_input
from joiner.config.options import (
    Among,
    AnyPath,
    ArrowFrame,
    Data,
    Exported,
    Format,
    Known,
    Split,
    What,
    listed,
)
from joiner.queries.answers import Answer, Finding, Match, Reply, Results, RowAnswer, Tag

if TYPE_CHECKING:
    from joiner.base.arrays import Vectors
    from joiner.queries.engine import QueryEngine
    from joiner.store.run import Run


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

    def _engine_for(self, out: AnyPath | None, overwrite: bool, *read: Data | None) -> QueryEngine:
        """Check first that `out` can be written, since a long list takes a while to make."""
        if out is None:
            return self._engine
        from joiner.formats.tables.review import check_destination
        from joiner.queries.engine import QueryEngine

        files = [Path(each) for each in read if isinstance(each, str | Path)]
        check_destination(Path(out), overwrite, files)
        return QueryEngine(self._run, for_review=True)

    def info(self) -> Result:
        """Return the inputs, settings, sizes, anchors and state."""
        from joiner.experiments.info import describe_folder

        return describe_folder(self.path, verify=True)

    def vectors(self, what: What) -> Vectors:
        """Return a read-only array, mapped from disk."""
        check_choice("what", what, What)
        return self._run.vectors(what)

    def ids(self, what: What) -> list[str]:
        """Return the word or id of each row of `vectors(what)`."""
        check_choice("what", what, What)
        return list(self._run.keys(what))

    def nearest(
        self,
        term: str | Sequence[str] | Vectors | Sequence[float] | None = None,
        *,
        minus: str | Sequence[str] = (),
        text: str | None = None,
        among: Among | Data | None = None,
        under: str | Sequence[str] = (),
        top: int = 10,
        encoding: str = "utf-8",
    ) -> Results[Answer]:
        """Return the neighbours of a term, a sum and difference of terms, a vector or a text.

        `among` may be a list of terms, a frame or a file. `under` keeps answers to some branches.
        """
        terms = listed(term) if isinstance(term, Iterable | None) else [term]
        if not isinstance(term, Iterable) or all(isinstance(each, str) for each in terms):
            return Results(self._engine.nearest(terms, among, top, text, minus, under, encoding))
        if text is not None or listed(minus):
            raise UsageError("A vector is a whole query. Leave out `text` and `minus`.")
        return Results(self._engine.nearest_to_vector(terms, among, top, under, encoding))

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
        """Return a row for each text. It is zero if the run knows nothing of the text.

        In a run of words alone, it is a mean of the text's words, of which the rare weigh most.
        """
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
        among: Data | None = None,
        under: str | Sequence[str] = (),
        false: Data | None = None,
        top: int = 10,
        known: Known = "hide",
        implied: Known = "hide",
        explain: bool = False,
        encoding: str = "utf-8",
        out: AnyPath | None = None,
        overwrite: bool = False,
    ) -> Results[Answer]:
        """Fill in a triple's missing part, score a full one, or list a relation's new facts.

        `among` and `under` are as for `nearest`. `false` has false triples, or a reviewed table.
        It may be a list of files, of which the later wins a disagreement.
        With `out`, the answers are also written as a table to review, in CSV or TSV.
        """
        false = _files(false)
        answers = Results(
            self._engine_for(out, overwrite, among, *false or ()).predict(
                head,
                relation,
                tail,
                top,
                known,
                explain,
                text,
                implied,
                among,
                under,
                false,
                encoding,
            )
        )
        if out is not None:
            from joiner.queries.review import write_answers

            write_answers(Path(out), overwrite, answers)
        return answers

    def audit(
        self,
        relation: str | None = None,
        *,
        top: int = 20,
        explain: bool = False,
        out: AnyPath | None = None,
        overwrite: bool = False,
    ) -> Results[Finding]:
        """Return the graph's least supported facts, each judged as if it were not there."""
        engine = self._engine_for(out, overwrite)
        findings = Results(engine.audit(relation, top, explain or out is not None))
        if out is not None:
            from joiner.queries.review import write_findings

            write_findings(Path(out), overwrite, findings)
        return findings

    def match(
        self,
        text: str | Iterable[Any] | ArrowFrame | None = None,
        *,
        queries: Data | None = None,
        source: Data | None = None,
        among: Data | None = None,
        under: str | Sequence[str] = (),
        top: int = 5,
        min_probability: float | None = None,
        encoding: str = "utf-8",
        out: AnyPath | None = None,
        overwrite: bool = False,
        sssom: bool = False,
    ) -> Results[Match]:
        """Return the entities that a text names, or each text of a list, a frame or `queries`.

        `source` is another ontology or table of terms to map. A text or a term that names no entity
        gets one record, whose `id` is None. With `out`, the matches are also written as a table to
        review. A source's are written as SSSOM instead if `sssom`, or if `out` ends in .sssom.tsv.
        """
        from joiner.queries import matching

        if sum(each is not None for each in (text, queries, source)) != 1:
            raise UsageError("Give one of TEXT, --queries FILE and --source FILE.")
        if out is not None:
            read = text if isinstance(text, Path) else queries
            sssom = matching.check_out(Path(out), overwrite, sssom, source, read, among)
        asking = matching.Matching.of(self._run, among, under, top, min_probability, encoding)
        if source is not None:
            matches = asking.source(one_input(source, "source"), encoding, bool(out) and not sssom)
        else:
            matches = asking.texts(matching.queries_of(text, queries, encoding))
        if out is not None:
            write = matching.write_mappings if sssom else asking.write_review
            write(Path(out), overwrite, matches)
        return matches

    def tag(self, text: Data, **options: Any) -> Results[Tag]:
        """Return the mentions of entities in documents. The options are those of `iter_tags`."""
        return Results(self.iter_tags(text, **options))

    def iter_tags(
        self,
        text: Data,
        *,
        min_probability: float = 0.3,
        among: Data | None = None,
        under: str | Sequence[str] = (),
        text_fields: str | Sequence[str] = (),
        encoding: str | Sequence[str] = (),
    ) -> Iterator[Tag]:
        """Yield the mentions in the order of the text, which may be of any length.

        `text` is a path, a list of paths, a frame, or an iterator of texts.
        """
        from joiner.queries.tagging import tags_in

        reading = inputs(text, "text"), listed(text_fields), Encodings.given(listed(encoding))
        return tags_in(self._run, *reading, min_probability, among, under)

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
        among: Among | Data | None = None,
        under: str | Sequence[str] = (),
        false: Data | None = None,
        top: int = 10,
        known: Known = "hide",
        implied: Known = "hide",
        explain: bool = False,
        encoding: str = "utf-8",
        out: AnyPath | None = None,
        overwrite: bool = False,
    ) -> Iterator[Reply]:
        """Answer a table of queries, in its order. A row that fails has an `error`."""
        if out is not None and command != "predict":
            raise UsageError("Only the answers of predict make a table to review. Leave out `out`.")
        false = _files(false)
        replies = self._engine_for(out, overwrite, queries, among, *false or ()).ask_file(
            command,
            one_input(queries, "queries"),
            among=among,
            under=under,
            false=false,
            top=top,
            known=known,
            implied=implied,
            explain=explain,
            encoding=encoding,
        )
        if out is None:
            return replies
        from joiner.queries.review import write_answers

        every = list(replies)
        if not all(reply.error for reply in every):
            write_answers(Path(out), overwrite, (a for reply in every for a in reply.answers))
        return iter(every)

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

        check_choice("what", what, Exported)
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

        check_choice("split", split, Split)
        return evaluate_links(self._run, split, optional_path(data), by_relation)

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

        false = (
            one_input(negatives, "negatives"),
            optional_input(valid_negatives, "valid_negatives"),
        )
        return evaluate_triples(self._run, *false, optional_path(data), encoding)

    def eval_unseen(
        self, *, share: float = 0.1, seed: int = 1, data: AnyPath | None = None
    ) -> Result:
        """Score predictions for entities with no triples. It trains twice."""
        from joiner.evaluation.unseen import evaluate_unseen

        return evaluate_unseen(self._run, share, seed, optional_path(data))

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

        given = inputs(sentences, "sentences"), optional_input(relation_map, "relation_map")
        data = load_labelled(self._run, *given, encoding)
        return evaluate_relations(data, splits, seed)

    def fit_extractor(
        self,
        out: AnyPath,
        *,
        sentences: Data = (),
        text: Data = (),
        text_fields: str | Sequence[str] = (),
        names: Data = (),
        relation_map: Data | None = None,
        data: AnyPath | None = None,
        seed: int = 1,
        overwrite: bool = False,
        encoding: str | Sequence[str] = (),
    ) -> Result:
        """Fit an extractor on labelled `sentences`, or else on text that the triples label.

        That is the dataset's own, unless `text` is given. `names` adds aliases of relations.
        """
        from joiner.preprocess.graph.relation_texts import with_aliases
        from joiner.relations.extraction import fitting
        from joiner.relations.extraction.labelled_sentences import load_labelled
        from joiner.text import reading

        sentences, text = inputs(sentences, "sentences"), inputs(text, "text")
        relation_map = optional_input(relation_map, "relation_map")
        names = inputs(names, "names")
        if sentences and (text or data or names):
            raise UsageError(
                "--sentences are labelled already. Leave out --text, --names and --data."
            )
        if relation_map and not sentences:
            raise UsageError("--relation-map is for the labels of --sentences.")
        if text_fields and not text:
            raise UsageError("--text-field needs text. Pass --text too.")
        fitting.check_destination(Path(out), overwrite)
        if sentences:
            usual = one_encoding(encoding)
            labelled = load_labelled(self._run, sentences, relation_map, usual)
            return fitting.fit_on_sentences(labelled, Path(out), seed, overwrite)
        encodings = Encodings.given(listed(encoding))
        texts = with_aliases(self._run, names, encodings)
        read = reading.corpus_reader(
            self._run, text, listed(text_fields), encodings.without(names), optional_path(data)
        )
        return fitting.fit_on_corpus(self._run, read, texts, Path(out), seed, overwrite)


def _reopen(folder: str, finished: str) -> Embeddings:
    from joiner.store.run import Run

    run = Run.open(Path(folder))
    if str(run.manifest.finished) != finished:
        raise JoinerError(f"{folder} has been replaced since it was pickled. Load it again.")
    return Embeddings(run)


def _files(false: Data | None) -> list[Path] | None:
    """List the files of `false`, so that each can be kept from being overwritten by `out`."""
    return None if false is None else inputs(false, "false")
