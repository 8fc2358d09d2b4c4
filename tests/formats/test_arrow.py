import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from joiner.formats import arrow
from joiner.formats.graphs.statements import Statements, record_batch
from joiner.preprocess.graph.numbering import number_triples

ids = st.text("aA\0é北", max_size=3)
batches = st.lists(st.lists(st.tuples(ids, ids, ids), max_size=6), max_size=3)


def lower_cased(rows):
    """Changing the distinct strings leaves repeats in a column's dictionary."""
    columns = Statements([cell for row in rows for cell in row]).arrow_triples().columns
    lowered = [arrow.map_distinct(c, lambda cells: [*map(str.lower, cells)]) for c in columns]
    return Statements(record_batch(lowered))


@given(st.lists(batches, min_size=3, max_size=3))
def test_triples_are_numbered_by_first_appearance(splits):
    entities, relations = {}, {}
    expected = [
        [
            [
                table.setdefault(cell.lower(), len(table))
                for table, cell in zip((entities, relations, entities), row, strict=True)
            ]
            for batch in split
            for row in batch
        ]
        for split in splits
    ]
    found = number_triples([map(lower_cased, split) for split in splits])
    assert found[:2] == ([*entities], [*relations])
    assert [rows.tolist() for rows in found[2]] == expected


@pytest.mark.parametrize("fewest", [1, 1000])
@given(st.lists(st.tuples(ids, ids), max_size=30))
def test_spans_are_numbered_by_first_appearance(fewest, gaps_and_parts):
    pieces = [piece.encode() for pair in gaps_and_parts for piece in pair]
    edges = np.cumsum([*map(len, pieces)], dtype=np.int64)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(arrow, "FEWEST_FOR_ARROW", fewest)
        data = np.frombuffer(b"".join(pieces), np.uint8)
        numbers, distinct = arrow.number_spans(data, edges[::2], edges[1::2])
    assert distinct == [*dict.fromkeys(pieces[1::2])]
    assert [distinct[number] for number in numbers] == pieces[1::2]
