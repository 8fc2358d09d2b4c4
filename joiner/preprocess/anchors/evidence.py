"""What a corpus shows about each word that spells an entity's name or links to its page."""

import numpy as np
from numpy.typing import NDArray

from joiner.base.arrays import Counts, Mask, pair_keys
from joiner.store import storage

FILE = "evidence.npy"
HYPERLINK_FILE = "link_evidence.npy"
ROW = np.dtype(
    [
        ("word", "<i4"),
        ("entity", "<i4"),
        ("alias", "?"),  # not the entity's main name
        ("proper", "?"),  # the name has capitals, in a corpus where capitals mean something
        ("common", "?"),  # a function word, or as frequent as one
        ("mentions", "<i8"),  # occurrences of the word
        ("capitalised", "<i8"),  # occurrences with a capital that only a name explains
        ("lower_case", "<i8"),  # occurrences with no capital
    ]
)
HYPERLINK_ROW = np.dtype(
    [
        ("word", "<i4"),
        ("entity", "<i4"),
        ("common", "?"),  # as above, or it starts with a digit
        ("symbol", "?"),  # a number or a lone letter
        ("mentions", "<i8"),
        ("capitalised", "<i8"),
        ("lower_case", "<i8"),
        ("links", "<i8"),  # from the word to this entity
        ("all_links", "<i8"),  # from the word to any page, with an entity or not
        ("capitalised_links", "<i8"),  # those of them with a capital inside a sentence
    ]
)
WordUsage = NDArray[np.void]  # rows of either kind, each for a word and an entity

# If the text writes more than this share of the capitalised names in lower case, their capitals are
# only a habit of the graph's authors, as in a spreadsheet that starts every cell with one.
HABITUAL_SHARE = 2 / 3
FEWEST_HABITUAL = 3  # Fewer such names show no habit.
# The share of a name's mentions that must be hyperlinks is low, as Wikipedia links only the first.
NAME_SHARE = 0.05
WORD_SHARE = 0.2  # An ordinary word needs more, since it is linked only in its special senses.


def load_evidence(folder: storage.Folder, word_count: int, entity_count: int) -> WordUsage:
    return _load(folder, FILE, ROW, word_count, entity_count)


def load_hyperlink_evidence(
    folder: storage.Folder, word_count: int, entity_count: int
) -> WordUsage:
    return _load(folder, HYPERLINK_FILE, HYPERLINK_ROW, word_count, entity_count)


def _load(
    folder: storage.Folder, name: str, row: np.dtype[np.void], word_count: int, entity_count: int
) -> WordUsage:
    path, rows = folder.path / name, folder.array(name)
    if rows.dtype != row or rows.ndim != 1:
        raise storage.damaged(path, "it does not hold evidence for anchors")
    storage.check_ids(path, rows["word"], word_count)
    storage.check_ids(path, rows["entity"], entity_count)
    return rows


def written_as_name(rows: WordUsage) -> Mask:
    """Say which words mostly have a capital, or at least never lack one."""
    never_lower = (rows["lower_case"] == 0) & ~rows["common"]
    as_name: Mask = (rows["capitalised"] > rows["lower_case"]) | never_lower
    return as_name


def trusted_names(rows: WordUsage) -> WordUsage:
    """Return the rows whose word the text uses as that name."""
    as_name, proper = written_as_name(rows), rows["proper"]
    distinctive = proper & ~rows["common"]
    ordinary = np.count_nonzero(distinctive & ~as_name)
    if ordinary >= FEWEST_HABITUAL and ordinary > HABITUAL_SHARE * np.count_nonzero(distinctive):
        as_name |= ~rows["common"]
    return rows[np.where(proper, as_name, ~rows["common"])]


def trusted_hyperlinks(rows: WordUsage, names: WordUsage) -> WordUsage:
    """Return the rows whose hyperlinks show what the word usually means, at most one each."""
    links, as_name = rows["links"], rows["capitalised"] > rows["lower_case"]
    named = look_up(names, "mentions", rows["word"], rows["entity"]) > 0
    enough = np.where(
        named,
        links >= NAME_SHARE * rows["mentions"],
        often_linked(links, rows["mentions"], as_name),
    )
    # Links on "Apple" say nothing of "apple".
    other_case = (2 * rows["capitalised_links"] > rows["all_links"]) & (
        rows["lower_case"] > np.maximum(rows["capitalised"], rows["capitalised_links"])
    )
    ordinary = rows["symbol"] | (rows["common"] & ~as_name)
    trusted: Mask = enough & (2 * links > rows["all_links"]) & ~other_case & ~ordinary
    return rows[trusted]


def often_linked(links: Counts, mentions: Counts, as_name: Mask) -> Mask:
    """A single hyperlink may be an oddity, so it counts only for a word that is very rare."""
    share = np.where(as_name, NAME_SHARE, WORD_SHARE)
    return links >= np.where(links > 1, share, 0.5) * mentions


def look_up(
    rows: WordUsage, column: str, words: NDArray[np.integer], entities: NDArray[np.integer]
) -> Counts:
    """Return `column` for each word and entity, or 0 where they have no row."""
    found = np.zeros(len(words), np.int64)
    keys = pair_keys(rows["word"], rows["entity"])
    _, here, there = np.intersect1d(pair_keys(words, entities), keys, return_indices=True)
    found[here] = rows[column][there]
    return found
