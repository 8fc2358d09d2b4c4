"""Find what a curator has decided about a text."""

from collections import defaultdict
from collections.abc import Sequence

from joiner.base.arrays import find
from joiner.store.dataset import NO_ENTITY, NumberedFolder
from joiner.text.matcher.aliases import Stemmed, whole_keys
from joiner.text.matcher.index import Index
from joiner_kernels.matching.features import Kind

Decided = dict[int, bool]  # by entity. A no to `NO_ENTITY` says that the text names nothing.


class Reviews:
    """A decision holds for its text, and for others that have the same stems in the same order.

    It does not reach a name in the vocabulary: a no for "engineering" says nothing of "engineer".
    """

    def __init__(self, folder: NumberedFolder, index: Index) -> None:
        self._tokeniser, self._index = folder.tokeniser, index
        self._by_text: dict[str, Decided] = defaultdict(dict)
        self._by_stems: dict[str, Decided] = defaultdict(dict)
        rows = folder.reviewed_matches
        stems = self._stems([text for text, *_ in rows]) if rows else []
        for (text, entity, is_yes), key in zip(rows, stems, strict=True):
            self._by_text[_tidy(text)][entity] = self._by_stems[key][entity] = is_yes

    def on(self, texts: Sequence[str]) -> list[Decided]:
        if not (self._by_text and len(texts)):
            return [{} for _ in texts]
        return [*map(self._decided, texts, self._stems(texts))]

    def _decided(self, text: str, stems: str) -> Decided:
        own, shared = self._by_text.get(_tidy(text), {}), self._by_stems.get(stems, {})
        if not shared:
            return own
        is_name = self._is_name(text)
        decided = own if is_name or any(own.values()) else shared | own
        # A text names something after all once it has a yes, or the vocabulary has gained it.
        if is_name or any(decided.values()):
            return {entity: is_yes for entity, is_yes in decided.items() if entity != NO_ENTITY}
        return decided

    def _is_name(self, text: str) -> bool:
        names, vocabulary, keys = self._index.names, self._index.vocabulary, whole_keys([text])
        found = find(names.keys, keys[:, 0])
        _, aliases = names.bearers(found[found >= 0])
        is_same = vocabulary.keys[aliases, 1] == keys[0, 1]
        return bool((vocabulary.kinds[aliases[is_same]] != Kind.REVIEWED).any())

    def _stems(self, texts: Sequence[str]) -> list[str]:
        stemmed, keys = Stemmed.of(texts, self._tokeniser), [""] * len(texts)
        stems = stemmed.of_spelling[stemmed.tokens.ids].tolist()
        for line, number in zip(stemmed.tokens.lines.tolist(), stems, strict=True):
            keys[line] += f" {stemmed.stems[number]}"
        return [key or text for key, text in zip(keys, texts, strict=True)]


def _tidy(text: str) -> str:
    return " ".join(text.casefold().split())
