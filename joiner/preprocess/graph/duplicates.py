"""Find ids that may mean another entity. Files are joined by id, so these are only reported."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

from joiner.preprocess.graph.names import EntityTexts
from joiner.store.ids import local_names
from joiner.store.lookup import EntityIndex, loosely

# OWL tools write the id UO:0000008 as UO_0000008.
_UNDERSCORED = re.compile(r"\n([A-Za-z]+)_(\d+)(?=\n)")


def possible_duplicates(
    index: EntityIndex, sources: Sequence[EntityTexts], merged: Mapping[str, str]
) -> Iterator[list[str]]:
    """Yield each id that is another entity's name, synonym or respelt id, with that entity's id.

    An entity with a name of its own is taken to be distinct. `merged` maps old ids to new ones.
    """
    ids = index.ids
    pairs = chain(_respelt(index), _as_local_names(ids), _as_names(index, sources, merged))
    for entity, owner in dict(pairs).items():
        is_named = any(entity in source.names for source in sources)
        # Case variants have their own report.
        if not is_named and ids[entity].casefold() != ids[owner].casefold():
            yield [ids[entity], ids[owner]]


def _respelt(index: EntityIndex) -> Iterator[tuple[int, int]]:
    """Pair `UO_0000008` with `UO:0000008`."""
    text = "\n".join(["", *index.ids, ""])
    if "_" not in text:
        return
    for prefix, digits in _UNDERSCORED.findall(text):
        for key in f"{prefix}:{digits}", f"{prefix.upper()}:{digits}":
            if key in index.numbers:
                yield index.numbers[f"{prefix}_{digits}"], index.numbers[key]


def _as_local_names(ids: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Pair `MA:0001359` and `MA_0001359` with `http://mouse.owl#MA_0001359`."""
    plain = [entity for entity, key in enumerate(ids) if "://" not in key]
    if 0 < len(plain) < len(ids):
        names = local_names(ids)
        owners = dict(zip(_folded([*names.values()]), names, strict=True))
        yield from _owned(ids, plain, owners)


def _as_names(
    index: EntityIndex, sources: Sequence[EntityTexts], merged: Mapping[str, str]
) -> Iterator[tuple[int, int]]:
    """Pair each id that is a name, a synonym or an old id with the entity that has it."""
    if not (merged or any(source.names or source.synonyms for source in sources)):
        return
    # An id such as pmid:123 is no name. Large graphs have little else, so this saves their time.
    plain = [entity for entity, key in enumerate(index.ids) if ":" not in key or " " in key]
    if not plain:
        return
    # Where several entities have one spelling, the first is reported, so names come first.
    spellings = [
        (name, entity)
        for source in sources
        for entity, ranked in source.names.items()
        for _, name in ranked
    ]
    spellings += ((name, entity) for source in sources for entity, _, name in source.synonyms)
    spellings += ((old, index.numbers[new]) for old, new in merged.items() if new in index.numbers)
    spellings.reverse()
    texts = _folded([text for text, _ in spellings])
    owners = dict(zip(texts, (entity for _, entity in spellings), strict=True))
    yield from _owned(index.ids, plain, owners)


def _owned(
    ids: Sequence[str], entities: Sequence[int], owners: Mapping[str, int]
) -> Iterator[tuple[int, int]]:
    """Pair each of these entities whose folded id is a key of `owners` with that key's owner."""
    for entity, key in zip(entities, _folded([ids[entity] for entity in entities]), strict=True):
        if key in owners:
            yield entity, owners[key]


def _folded(texts: Sequence[str]) -> list[str]:
    """Fold them as one string, which is much faster than one at a time."""
    joined = "\n".join(text.replace("\n", " ") for text in texts)
    return loosely(joined).replace(":", " ").split("\n")[: len(texts)]
