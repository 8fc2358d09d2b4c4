"""List the mentions of a run's entities in documents."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from joiner.base.blas import one_blas_thread
from joiner.base.errors import JoinerError, UsageError
from joiner.base.files import Encodings
from joiner.config.options import Data
from joiner.queries.answers import Tag
from joiner.store.dataset import ENTITIES
from joiner.store.run import Run
from joiner.text.reading import Batch, in_order, read_files
from joiner.text.tagger import Tagger


def tags_in(
    run: Run,
    paths: Sequence[Path],
    fields: Sequence[str],
    encodings: Encodings,
    least: float,
    among: Data | None,
    under: str | Sequence[str],
) -> Iterator[Tag]:
    """Entities outside `among` and `under` still compete for a name, but are not listed."""
    if not 0 <= least <= 1:
        raise UsageError("--min-probability must be from 0 to 1.")
    if not run.count(ENTITIES):
        raise JoinerError(f"{run.path} has no entities to find. Train on a graph or on names.")
    allowed = None
    if among is not None or under:
        from joiner.queries.matching import allowed_entities  # It imports the matcher.

        lists = [Path(among)] if isinstance(among, str | Path) else []
        encoding = encodings.of(lists[0]) if lists else encodings.usual
        allowed, encodings = allowed_entities(run, among, under, encoding), encodings.without(lists)
    tagger, ids = run.once("tagger", lambda: Tagger(run)), run.keys(ENTITIES)

    def tag(batch: Batch) -> list[Tag]:
        prose, found = tagger.tag(batch.texts())
        found = found.where(found.probabilities >= least)
        found = found if allowed is None else found.where(allowed[found.entities])
        places, entities = batch.locate(prose, found.starts, found.stops), found.entities.tolist()
        names = {entity: run.name(ENTITIES, entity) for entity in set(entities)}
        chances = found.probabilities.astype(float).round(4).tolist()
        rows = zip(places, entities, chances, strict=True)
        return [Tag(*place, ids[entity], names[entity], chance) for place, entity, chance in rows]

    with one_blas_thread():
        for tags in in_order(tag, read_files(paths, fields, encodings)):
            yield from tags
