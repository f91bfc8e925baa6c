from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from selor.data.arrays import Ragged

LISTS = st.lists(st.lists(st.integers(0, 3), max_size=4), min_size=1, max_size=6)


def as_lists(ragged):
    return [ragged.ids[start:end].tolist() for start, end in pairwise(ragged.offsets)]


@given(LISTS, st.lists(st.integers(0, 99)))
def test_take_equals_indexing_lists(lists, rows):
    rows = np.array(rows, int) % len(lists)
    assert as_lists(Ragged.from_lists(lists).take(rows)) == [lists[row] for row in rows]


@given(LISTS)
def test_renumbering_drops_negative_ids(lists):
    new = np.array([7, -1, 0, -1])
    expected = [[new[i] for i in row if new[i] >= 0] for row in lists]
    assert as_lists(Ragged.from_lists(lists).renumber(new)) == expected


def test_each_id_knows_its_row():
    assert Ragged.from_lists([[5, 5], [], [1]]).rows.tolist() == [0, 0, 2]
