import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from selor.columns.schema import Schema
from selor.data.training_data import prepare
from selor.errors import InputError
from selor.io.table import read_as, read_table

ROWS = 240
NOISE = np.random.default_rng(0).normal(size=(3, ROWS)).round(4)
LABELS = np.where(NOISE[0] > 0, "yes", "no")


@pytest.fixture
def train(save):
    def run(y, task=None, kinds=None, target="y", **columns):
        path = save(pd.DataFrame({"x": NOISE[1], **columns, "Y": y}).to_csv(index=False))
        training = prepare(read_table(path, kinds), target, task)
        return training, " ".join(training.notices), path

    return run


def repeated(*values):
    return np.resize(np.array(values, dtype=object), ROWS)


def test_unlabelled_rows_are_counted_and_skipped(train):
    training, notices, _ = train(repeated("a", "b", "", "?"), row=range(ROWS))
    assert training.y.tolist() == ["a", "b"] * 60
    assert training.X.to_dict("list") == {"x": NOISE[1][np.arange(ROWS) % 4 < 2].tolist()}
    assert "Skipped 120 rows" in notices


def test_ids_and_constants_are_left_out_unless_given_a_kind(train):
    shuffled = np.random.default_rng(1).permutation(10_000)[:ROWS]
    columns = {
        "row": range(ROWS),
        "userId": shuffled,
        "code": [f"c{n}" for n in shuffled],
        "same": "k",
        "nothing": "",
        "income": shuffled,
        "store_id": repeated(1, 2, 3),
        "flag": repeated("set", ""),
    }
    training, notices, _ = train(LABELS, **columns)
    assert list(training.X) == list(training.schema.kinds) == ["x", "income", "store_id", "flag"]
    assert "id-like: 'row', 'userId', 'code'" in notices
    assert "constant: 'same'" in notices
    assert "row" in train(LABELS, kinds={"ROW": "number"}, **columns)[0].X


def test_giveaways_are_pointed_out_and_kept(train):
    training, notices, _ = train(
        LABELS,
        score=NOISE[0],
        copy=np.where(NOISE[0] > 0, "p", "q"),
        votes=[f"[{n}, 1]" for n in NOISE[0]],
        helpful=NOISE[0] + NOISE[2],
        kinds={"votes": "text"},
    )
    assert "from each of 'score', 'copy', 'votes'. " in notices
    assert training.X.shape[1] == 5
    assert "from 'cube'. " in train(NOISE[0], cube=NOISE[0] ** 3, helpful=NOISE[0] + NOISE[2])[1]


SAID = [f"left on day {n} of the year" for n in range(ROWS)]
LEFT = LABELS == "yes"


@pytest.mark.parametrize(
    ("cells", "kind", "tells"),
    [
        (np.where(LEFT, SAID, ""), "text", True),
        (np.where(LEFT & (NOISE[2] > -0.5), SAID, ""), "text", True),
        (np.where(LEFT, SAID, "no remark"), "text", True),
        (
            [
                f"{said} {'gone' if left else 'here'} {'abcdefg'[n % 7] * (n % 11)}"
                for n, (said, left) in enumerate(zip(SAID, LEFT, strict=True))
            ],
            "text",
            True,
        ),
        ([f"{'CX' if left else 'OK'}-{n}" for n, left in enumerate(LEFT)], "category", True),
        (np.where(LEFT, [f"R{n}" for n in range(ROWS)], ""), "category", True),
        (SAID, "text", False),
        (np.where(NOISE[2] > 0, SAID, ""), "text", False),
        (np.where(NOISE[0] > 1.5, SAID, ""), "text", False),
    ],
)
def test_a_text_or_code_that_gives_the_target_away(train, cells, kind, tells):
    _, notices, _ = train(LABELS, kinds={"note": kind}, note=cells)
    assert ("from 'note'" in notices) == tells


def test_a_rare_class_does_not_make_every_column_a_giveaway(train):
    _, notices, _ = train(["rare"] * 2 + ["usual"] * (ROWS - 2), group=repeated("a", "b", "c"))
    assert notices == "Classes of 'Y' with fewer than 5 rows will rarely be predicted: 'rare'."


@pytest.mark.parametrize(
    ("y", "task", "notice"),
    [
        (LABELS, "classify", ""),
        (repeated(0, 1), "classify", ""),
        (repeated(3, 4, 5), "classify", "taken as classes"),
        (repeated(*range(40)), "regress", "taken as amounts"),
        (NOISE[0], "regress", ""),
    ],
)
def test_the_task_is_inferred_and_a_judgement_is_said(train, y, task, notice):
    training, notices, _ = train(y)
    assert training.task == task
    assert notice in notices if notice else not notices


@pytest.mark.parametrize(
    ("y", "task", "first"),
    [
        (repeated(0, 1, ""), None, 0),
        (repeated(0.5, 1, 1.5), "classify", "0.5"),
        (repeated(3, 4, 5), "regress", 3),
        (repeated("Yes", "Yes", "yes", "no"), None, "Yes"),
    ],
)
def test_the_target_can_be_read_again(train, y, task, first):
    training, _, path = train(y, task)
    (table,) = read_as(path, Schema.of([training.schema.described["Y"]]))
    assert training.y[0] == first
    assert table.frame["Y"].dropna().tolist() == training.y.tolist()


@pytest.mark.parametrize(
    ("y", "options", "cause"),
    [
        (LABELS, {"target": "yy"}, "Did you mean 'Y'"),
        (LABELS, {"task": "regression"}, "Did you mean 'regress'"),
        (LABELS, {"task": "regress"}, "holds category values"),
        (repeated("2024-01-01", "2024-01-02"), {}, "holds date values"),
        (repeated("a", "A", ""), {}, "only one class"),
        (repeated(""), {}, "empty in every row"),
        (repeated(*range(101)), {"task": "classify"}, "101 classes"),
        (LABELS, {"x": 1}, "no column to learn from"),
    ],
)
def test_refusals(train, y, options, cause):
    with pytest.raises(InputError, match=cause):
        train(y, **options)


@pytest.mark.parametrize(
    ("name", "target", "task", "left_out"),
    [
        ("bank_marketing", "y", "classify", set()),
        ("banking77", "category", "classify", set()),
        ("california_housing", "median_house_value", "regress", set()),
        (
            "penguins_raw",
            "Species",
            "classify",
            {"Sample Number", "Individual ID", "Region", "Stage"},
        ),
        ("telco_churn", "Churn", "classify", {"customerID"}),
        ("titanic", "Survived", "classify", {"PassengerId", "Ticket"}),
        ("webis17_title_and_body", "truthClass", "classify", {"id"}),
        ("wine_quality_red", "quality", "classify", set()),
    ],
)
def test_public_samples(name, target, task, left_out):
    path = Path(os.environ.get("SELOR_DATA_DIR", "")) / "samples" / f"{name}.csv"
    if not path.exists():
        pytest.skip("SELOR_DATA_DIR does not hold the sample files")
    reference = pd.read_csv(path, sep=None, engine="python")
    training = prepare(read_table(path), target)
    assert training.task == task
    assert set(reference) - set(training.X) == {target, *left_out}
    for column in set(reference.select_dtypes("number")) & set(training.X):
        np.testing.assert_allclose(training.X[column], reference[column])
    assert ("almost perfectly" in " ".join(training.notices)) == name.startswith("webis")


@pytest.mark.parametrize(
    ("name", "kept"), [("PASSENGERID", False), ("userid", False), ("PREPAID", True), ("bid", True)]
)
def test_an_id_is_known_in_any_letter_case(save, name, kept):
    rows = "".join(f"{i * 37 % 101},{i % 3},{i % 2}\n" for i in range(40))
    assert (name in prepare(read_table(save(f"{name},x,y\n{rows}")), "y").X) == kept
