"""Whole studies: sheets are written, filled in with hand-worked answers, and read back."""

import csv
import re
import zipfile

import pandas as pd
import pytest
from openpyxl import load_workbook
from scipy import stats

from selor.errors import InputError
from workflow.lib.studies.designs import write_study_sheets
from workflow.lib.studies.figure import figure1b
from workflow.lib.studies.files import returned_files
from workflow.lib.studies.tables import study_table

COLUMNS = ["row", "option", "explanation", "prediction", "probability", "status"]


def items_of(rows):
    return pd.DataFrame(rows, columns=COLUMNS).assign(dataset="toy", input="=1+1 café")


# On row 2 both methods say the same; on row 3 Anchor has nothing to show.
COMPARED = items_of(
    [(row, "selor", f"s{row} ≥ 1", "pos", 0.9, "ok") for row in range(4)]
    + [(row, "anchor", f"=a{row}", "pos", 0.9, "ok") for row in range(2)]
    + [(2, "anchor", "s2 ≥ 1", "pos", 0.9, "ok"), (3, "anchor", None, None, None, "out of budget")]
)
GOOD = {"R1": {"s0", "s1", "s2", "s3", "a0"}, "R2": {"s0", "s2", "s3"}}
BEST = {"R1": {"a0", "s1", "s2", "s3"}, "R2": {"s0", "s1", "s2", "s3"}}

ALONE = items_of(
    [(row, "selor", f"w{row}", label, p, "ok") for row, label, p in [
        (0, "<=50K", 0.55), (1, ">50K", 0.59), (2, "<=50K", 0.9), (3, ">50K", 1.0),
    ]]
)  # fmt: skip
LABELS = {"R1": ["<=50K", "<=50K", "<=50K", ">50K"], "R2": ["<=50K", ">50K", "<=50K", ">50K"]}
CONFIDENCE = {"R1": [1, 2, 5, 5], "R2": [2, 2, 4, 5]}


def write_kit(folder, compared=COMPARED, raters=3, seed=0):
    items = {"table10": compared, "table6": ALONE}
    rows = {"table10": 4, "table6": 10}
    write_study_sheets(
        folder / "sheets", folder / "key", items, raters=raters, rows=rows, seed=seed
    )
    return folder


@pytest.fixture
def kit(tmp_path):
    return write_kit(tmp_path)


def fill_comparison(cells, rater):
    for column in [column for column in cells if column.startswith("Explanation")]:
        if text := cells[column].value:
            name, letter = re.search(r"[sa]\d", text)[0], column[-1]
            cells[f"Good {letter}"].value = "Yes " if name in GOOD[rater] else 0
            if name in BEST[rater]:
                cells["Best"].value = letter.lower()


def fill_precision(cells, rater):
    row = int(cells["Explanation"].value[1])
    cells["Label"].value, cells["Confidence"].value = LABELS[rater][row], CONFIDENCE[rater][row]


def filled(kit, study, rater):
    workbook = load_workbook(kit / "sheets" / study / f"{study}_{rater}.xlsx")
    header, *rows = workbook.worksheets[0].iter_rows()
    fill = fill_precision if study == "table6" else fill_comparison
    for row in rows:
        fill({name.value: cell for name, cell in zip(header, row, strict=True)}, rater)
    return workbook


def saved(workbook, path):
    workbook.save(path)
    return path


def returned(kit, study):
    """One workbook, and one CSV as a European Excel saves it, with the lines sorted."""
    header, *rows = filled(kit, study, "R2").worksheets[0].values
    with (kit / "b.csv").open("w", encoding="cp1252", errors="replace", newline="") as file:
        csv.writer(file, delimiter=";").writerows([header, *rows[::-1], [""] * len(header)])
    return [saved(filled(kit, study, "R1"), kit / "a.xlsx"), kit / "b.csv"]


def test_comparison_by_hand(kit):
    table = study_table("table10", kit / "key", returned(kit, "table10"))
    cells = table.frame.set_index(["measure", "option"])
    assert cells[["R1", "R2", "average", "agreement", "marked", "identical"]].T.to_dict("list") == {
        ("good", "selor"): [100, 75, 87.5, 75, 0, 1],
        ("good", "anchor"): [50, 25, 37.5, 75, 1, 1],
        ("best", "selor"): [75, 100, 87.5, 75, 0, 1],
        ("best", "anchor"): [50, 25, 37.5, 75, 1, 1],
    }
    expected = stats.ttest_rel([0.5, 0, 1, 0], [1, 0.5, 1, 1]).pvalue
    assert cells.loc[("good", "anchor"), "p_value"] == pytest.approx(expected)
    assert pd.isna(cells.loc[("good", "selor"), "p_value"])
    assert "2 of 3 raters" in table.caption
    assert "out of budget" in table.caption
    assert "paper" not in table.title
    assert table.shown["Percent good, toy, 4 rows"]["Avg."].tolist() == ["87.5", "37.5"]


def test_precision_by_hand(kit):
    files = returned(kit, "table6")
    table = study_table("table6", kit / "key", files)
    cells = table.frame.set_index("level").loc[:, "agreement":"rows"]
    assert cells.loc["1"].tolist() == pytest.approx([50, 1.75, 50 * (4 / 5 + 2 / 3), 2])
    assert cells.loc["5"].tolist() == [100, 4.75, 100, 2]
    assert cells.loc["average"].tolist() == pytest.approx([75, 3.25, 50 * (8 / 9 + 6 / 7), 4])
    assert cells.loc["3"].isna().tolist() == [True, True, True, False]
    assert "2, 0, 0, 0, 2" in table.caption
    (line,) = figure1b(kit / "key", files).figure.axes[0].lines
    assert line.get_ydata()[[0, 4]] == pytest.approx([220 / 3, 100])


def test_workbooks_are_blind_and_hold_no_formulas(kit):
    paths = list((kit / "sheets").rglob("*.xlsx"))
    assert len(paths) == 6
    for path in paths:
        with zipfile.ZipFile(path) as archive:
            content = b"".join(map(archive.read, archive.namelist())).lower()
        assert not re.search(b"selor|anchor|budget|<f>", content)
        assert b"<datavalidation " in content


@pytest.mark.slow
def test_sheets_outlive_more_raters_but_not_other_explanations_or_seeds(kit):
    files = returned(kit, "table10")
    more = write_kit(kit / "more", raters=5)
    assert "2 of 5 raters" in study_table("table10", more / "key", files).caption
    swapped = COMPARED.replace({"option": {"selor": "anchor", "anchor": "selor"}})
    retrained = COMPARED.replace({"explanation": {"=a0": "other"}})
    for changes in ({"compared": swapped}, {"compared": retrained}, {"seed": 1}):
        with pytest.raises(InputError, match=r"a\.xlsx does not match the key"):
            study_table("table10", write_kit(kit / "other", **changes) / "key", files)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda grid: grid.cell(3, 5, "maybe"), r"line 3 .*'Good A' holds 'maybe'.*yes, no"),
        (lambda grid: grid.cell(2, 5, ""), r"line 2 .*'Good A' is empty"),
        (lambda grid: grid.cell(4, 8, "A, B"), r"line 4 .*'Best' holds 'A, B'"),
        (lambda grid: grid.cell(5, 4, "edited"), r"line 5 .*'Explanation A' is not this item's"),
        (lambda grid: [grid.cell(n, 7, "no") for n in range(2, 6)], "nothing to rate there"),
        (lambda grid: grid.cell(3, 1, grid["A2"].value), "line 3: .* also on line 2"),
        (lambda grid: grid.cell(3, 1, "x"), "line 3: 'x' is not an item"),
        (lambda grid: grid.delete_rows(3), r"item R1-\w+-2 is missing"),
        (lambda grid: grid.delete_cols(8), "no column 'Best'"),
        (lambda grid: grid.delete_cols(1), "no column 'Item'"),
    ],
)
def test_a_damaged_sheet_is_refused_with_its_place(kit, damage, message):
    workbook = filled(kit, "table10", "R1")
    damage(workbook.worksheets[0])
    with pytest.raises(InputError, match=rf"bad\.xlsx.*{message}"):
        study_table("table10", kit / "key", [saved(workbook, kit / "bad.xlsx")])


def test_blank_sheets_copies_and_a_lost_key_are_refused(kit):
    first, _ = returned(kit, "table10")
    with pytest.raises(InputError, match="not been filled in"):
        study_table("table10", kit / "key", [kit / "sheets/table10/table10_R3.xlsx"])
    with pytest.raises(InputError, match="copies of one rater's sheet"):
        study_table("table10", kit / "key", [first, first])
    with pytest.raises(InputError, match="Restore the key"):
        study_table("table10", kit / "lost", [first])


@pytest.mark.parametrize("study", ["table6", "table10", "table12", "table13"])
def test_without_sheets_the_table_is_the_papers(study):
    table = study_table(study, None, [])
    assert "reported in the paper" in table.title
    assert set(table.frame["source"]) == {"reported"}


def test_published_averages_are_recomputed():
    length4 = study_table("table12", None, []).shown["Percent good"].iloc[-1]
    assert (length4["Avg."], length4["Published avg."]) == ("95.7", "95.6")  # 574 / 6
    selor = study_table("table6", None, []).shown["SELOR"]
    assert selor["Human precision"].tolist()[-2:] == ["72.43", "73.32"]
    assert "reported in the paper" in figure1b(None, []).title


def test_returned_files_skip_lock_files_and_refuse_misplaced_sheets(tmp_path):
    (tmp_path / "table10").mkdir()
    for name in ("a.XLSX", "~$a.xlsx", "._a.csv", "instructions.txt"):
        (tmp_path / "table10" / name).touch()
    assert returned_files(tmp_path, "table10") == [tmp_path / "table10" / "a.XLSX"]
    assert returned_files(tmp_path, "table6") == returned_files(None, "table10") == []
    with pytest.raises(InputError, match="not a folder"):
        returned_files(tmp_path / "typo", "table10")
    (tmp_path / "b.csv").touch()
    with pytest.raises(InputError, match="belongs to no study"):
        returned_files(tmp_path, "table10")
