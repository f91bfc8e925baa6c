"""Units without a space, short memos, two header rows, and spaces mixed with tabs."""

import numpy as np
import pandas as pd
import pytest

from selor.columns.schema import Schema
from selor.errors import InputError
from selor.io.table import read_as, read_table


def lone(save, cells):
    return read_table(save("x,n\n" + "".join(f'"{cell}",1\n' for cell in cells)))


@pytest.mark.parametrize("unit", ["m2", "m²", "kg", "km/h", "GB", "m"])
@pytest.mark.parametrize("numbers", [[48.85, 7], list(range(1, 30))])
def test_a_unit_needs_no_space(save, unit, numbers):
    table = lone(save, [*(f"{n}{unit}" for n in numbers), "?"])
    np.testing.assert_array_equal(table.frame.x, [*numbers, np.nan])
    (later,) = read_as(save(f"x,n\n5 {unit},1\n6{unit},1\n7,1\n"), table.schema)
    assert later.frame.x.tolist() == [5, 6, 7]


@pytest.mark.parametrize(
    ("cells", "kind", "first"),
    [
        (["+1.5kg", "-2kg"], "number", 1.5),
        (["1 200,5m2", "80m2"], "number", 1200.5),
        (["2WD", "4WD"], "category", "2WD"),
        ([f"{n:03}A" for n in range(30)], "category", "000A"),
        ([f"{n}e5" for n in range(1, 30)], "number", 1e5),
        ([f"{n}min" for n in range(1, 30)], "duration", pd.Timedelta(minutes=1)),
        (["1.5kg", "2.5lb"], "category", "1.5kg"),
    ],
)
def test_which_letters_after_digits_are_a_unit(save, cells, kind, first):
    table = lone(save, cells)
    assert (table.schema.kinds["x"], table.frame.x[0]) == (kind, first)


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        ([f"{['FUEL', 'RENT', 'BAKERY'][n % 3]} {n * 7919}" for n in range(60)], "text"),
        ([f"#{n} {['refund', 'fee'][n % 2]}" for n in range(60)], "text"),
        ([f"Order {n}" for n in range(60)], "category"),
        ([f"{['New York', 'San Jose'][n % 2]}" for n in range(60)], "category"),
        ([f"AB{n} {n}CD" for n in range(60)], "category"),
    ],
)
def test_short_memos_are_words(save, cells, kind):
    assert lone(save, cells).schema.kinds["x"] == kind
    assert Schema.infer(pd.DataFrame({"x": cells})).kinds["x"] == kind


CODES, NAMES = "X1,X2,Y\n", "credit limit,age in years,missed payment\n"
BODY = "".join(f"{1000 * n},{20 + n},{['no', 'yes'][n % 2]}\n" for n in range(30))


@pytest.mark.parametrize(
    ("target", "header", "said"),
    [("Y", CODES, "Skipped line 2"), ("Missed Payment", NAMES, "names from line 2")],
)
def test_a_second_header_row_never_becomes_data(save, target, header, said):
    table = read_table(save(CODES + NAMES + BODY), target=target)
    pd.testing.assert_frame_equal(table.frame, read_table(save(header + BODY)).frame)
    assert said in table.notices[0]
    (later,) = read_as(save(CODES + NAMES + "5000,31,no\n"), table.schema)
    assert later.frame.to_numpy().tolist() == [[5000, 31, "no"]]


def test_a_second_header_may_begin_with_a_year_or_stand_over_one_number(save):
    table = read_table(save(f"{CODES}limit,2019 sales,missed\n{BODY}"), target="Y")
    assert table.frame.X2.tolist() == list(range(20, 50))
    rows = "".join(f"a nice place at number {n},{n % 5}\n" for n in range(30))
    table = read_table(save(f"Q1,Q2\nYour review,Stars given\n{rows}"), target="stars given")
    assert table.frame["Stars given"].tolist() == [0, 1, 2, 3, 4] * 6


def test_a_survey_s_questions_are_no_answers(save):
    rows = "Q1,Q2,Q3\nDo you smoke?,Which pet?,Happy?\n" + "yes,cat,no\nno,dog,yes\n" * 15
    assert len(read_table(save(rows)).frame) == 30


@pytest.mark.parametrize("first", ["unknown,unknown,maybe", "pending,about 40,no", "soon,41,maybe"])
def test_a_first_row_with_slips_is_data(save, first):
    assert len(read_table(save(f"{NAMES}{first}\n{BODY}")).frame) == 31


@pytest.mark.parametrize(
    "text",
    [
        "size teeth\tmass\tkind\n" + "1.5   3   900\ta\n" * 5,
        "size\tteeth\tkind\n" + "1.5\t3\ta\n2.5  4\tb\n" * 5,
        "size teeth\tkind\n" + "1.5 3\ta\n" * 5,
    ],
)
def test_spaces_mixed_with_tabs_are_named(save, text):
    with pytest.raises(InputError, match="spaces and tabs"):
        read_table(save(text))


@pytest.mark.parametrize(("cell", "read"), [("Ann Lee", "Ann Lee"), ("1 234", 1234)])
def test_spaces_inside_cells_between_tabs_are_fine(save, cell, read):
    assert read_table(save("first name\tn\n" + f"{cell}\t1\n" * 5)).frame["first name"][0] == read


def test_typed_thousands_beside_a_workbook_s_small_numbers(tmp_path):
    counts = [822, *range(1001, 1031)]
    cells = [n if n < 1000 else f"1.{n - 1000:03}" for n in counts]
    pd.DataFrame({"count": cells, "n": 1}).to_excel(tmp_path / "a.xlsx", index=False)
    table = read_table(tmp_path / "a.xlsx")
    assert table.frame["count"].tolist() == counts
    assert "is ambiguous; read it with a decimal comma" in table.notices[0]


def test_a_doubtful_mark_is_said_where_the_other_columns_disagree(save):
    (notice,) = read_table(save("a\tb\tc\n" + "1.852\t2,5\t2.5\n" * 3)).notices
    assert "In 'a', '1.852' on line 2 is ambiguous" in notice
