import pandas as pd
import pytest

from selor.columns.schema import Schema
from selor.data.rows import Rows
from selor.errors import InputError
from selor.rules.atom import Atom
from selor.rules.pool import AtomSettings, build_pool


def pool_of(columns, texts=(), extra=(), **settings):
    frame = pd.DataFrame(columns)
    return build_pool(Rows(frame, Schema.infer(frame, texts)), AtomSettings(**settings), extra)


def printed(pool):
    return ", ".join(map(str, pool.atoms))


def test_atoms_of_cells():
    pool = pool_of({"n": [1, 5, 5, None], "b": [True, False, True, True], "c": list("xxyz")})
    assert printed(pool) == (
        "n < 5, n >= 5, n is missing, b == True, b == False, "
        "c == x, c != x, c == y, c != y, c == z, c != z"
    )


def test_constant_and_empty_columns_give_no_atoms():
    assert pool_of({"n": [1, 1], "c": ["x", "x"], "none": [None, None]}).atoms == ()


def test_words_are_ranked_by_rows_and_keep_negations():
    texts = {"text": ["the film is not fun fun fun", "not the film", "Not the plot"]}
    assert printed(pool_of(texts, "text", words=3)) == "not, film, fun"
    assert printed(pool_of(texts, "text", words=4, lacks=True)) == "not, film, NOT not, NOT film"
    assert printed(pool_of(texts, "text", words=2, keep_stop_words=True)) == "not, the"


def test_an_extra_atom_is_added_once():
    pool = pool_of({"n": [1, 5]}, extra=[Atom("n", "<", 5.0), Atom("n", "<", 2)])
    assert printed(pool) == "n < 5, n >= 5, n < 2"


@pytest.mark.parametrize(
    ("name", "atoms"),
    [
        ("n", "n < 5 AND n >= 5"),
        ("n>=5.0", "n >= 5"),
        ("Vegas", "title contains vegas AND vegas"),
        ("title contains vegas", "title contains vegas"),
    ],
)
def test_names_find_columns_words_and_atoms(name, atoms):
    columns = {"n": [1, 5], "title": ["vegas", "vegas"], "text": ["vegas", "food"]}
    pool = pool_of(columns, ["title", "text"])
    assert str(pool.rule(pool.named(name).nonzero()[0])) == atoms
    with pytest.raises(InputError, match="Did you mean 'vegas'"):
        pool.named("vegaz")


def test_words_can_be_alphabetic_and_ranked_by_all_their_occurrences():
    texts = {"text": ["wow wow wow wow 5 fine", "5 fine", "5 isn't"]}
    assert printed(pool_of(texts, ["text"], words=2)) == "5, fine"
    assert printed(pool_of(texts, ["text"], alphabetic=True, count_repeats=True)) == "wow, fine"
