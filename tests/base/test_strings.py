import pickle
import random

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from joiner.base.strings import PackedStrings, StringTable
from joiner.text.tokeniser import numbering

strings = st.lists(st.text("ab\0é\ud800北", max_size=20))


def assert_numbered_as_a_dict_would(batches):
    table, expected = StringTable(), numbering()
    for batch in batches:
        numbers = table.number_all(PackedStrings.of(batch))
        assert numbers.tolist() == [expected[string] for string in batch]
    assert (table.strings(), len(table)) == (list(expected), len(expected))


@given(st.lists(strings, max_size=4))
def test_strings_are_numbered_by_first_appearance(batches):
    assert_numbered_as_a_dict_would(batches)


def test_a_table_keeps_its_numbers_as_it_grows():
    draw = random.Random(0)
    ids = [f"{'x' * draw.choice([0, 3, 11, 70])}{draw.randrange(40_000)}" for _ in range(150_000)]
    assert_numbered_as_a_dict_would([ids[:10], ids[10:5000], ids[5000:], ["y" * 100_000] * 2])


@given(strings, st.text("ab", max_size=3))
def test_packed_strings_behave_as_their_list(items, start):
    packed = pickle.loads(pickle.dumps(PackedStrings.of(items)))
    assert (list(packed), len(packed), packed[1::2]) == (items, len(items), items[1::2])
    backwards = PackedStrings.cut(packed.codes, packed.starts[::-1], packed.stops[::-1])
    assert list(backwards) == items[::-1]
    assert packed.any_starts_with(start, np.s_[::2]) == any(s.startswith(start) for s in items[::2])
    assert packed.any_starts_with(f"{start}\n", np.s_[:]) == (start in items)
