import re

import numpy as np
import pandas as pd
import pytest

from selor.cli.splits import case_column, latest_rows, row_times

DAYS = pd.Series(pd.date_range("2020-01-01", periods=50).repeat(2))


def accuracies(result):
    assert result.status == 0, result.err
    return [float(score) for score in re.findall(r"SELOR +(\S+)", result.out)]


def test_a_group_s_rows_are_held_out_together(selor, tmp_path):
    rng = np.random.default_rng(0)
    patients = np.arange(150).repeat(4)
    table = pd.DataFrame(rng.normal(size=(150, 3)).round(2)[patients], columns=list("abc"))
    table = table.assign(Patient=patients, minutes=rng.integers(1, 500, 600))
    table.assign(y=rng.choice(["ill", "well"], 150)[patients]).to_csv(
        tmp_path / "a.csv", index=False
    )
    command = "fit", tmp_path / "a.csv", "--target", "y", "--out", tmp_path / "model"
    result = selor(*command, "--group", "patient")
    assert accuracies(result)[0] < 0.65
    assert "120 held-out rows with a new 'Patient'" in result.out
    assert re.search(r"Patient +group", result.err)
    assert "Did you mean 'Patient'" in selor(*command, "--group", "patiant").err
    assert "cannot be the group" in selor(*command, "--group", "y").err


def fit(selor, table, folder, *options):
    table.to_csv(folder / "a.csv", index=False)
    return selor("fit", folder / "a.csv", "--target", "y", "--out", folder / "model", *options)


def test_a_file_with_dates_is_first_scored_on_the_latest_rows(selor, tmp_path):
    x = np.random.default_rng(0).random(500).round(2)
    y = (x > 0.5) ^ (np.arange(500) >= 400)  # the rule turns round at the end
    table = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=500), "x": x, "y": y})
    result = fit(selor, table.sample(frac=1, random_state=0), tmp_path)
    latest, at_random = accuracies(result)
    assert at_random > 0.75 and latest < 0.1
    assert "100 latest rows, by a fit on the rows with an earlier 'day'" in result.out


def visits(name):
    rng, cases = np.random.default_rng(0), np.arange(150).repeat(6)
    table = pd.DataFrame({"height": rng.normal(170, 9, 150).round(1), "y": rng.random(150) < 0.5})
    table = table.take(cases).assign(pulse=rng.normal(70, 9, 900).round(1))
    return table.assign(**{name: [f"P{case}" for case in cases]})


@pytest.mark.parametrize(("name", "fits"), [("PatientID", 1), ("sensor_id", 2), ("cow", 2)])
def test_repeated_cases_are_found_and_new_ones_lead(selor, tmp_path, name, fits):
    result = fit(selor, visits(name), tmp_path)
    new, *known = accuracies(result)
    assert new < 0.7 and len(known) == fits - 1 and all(score > 0.9 for score in known)
    assert bool(re.search(rf"{name} +group", result.err)) == (fits == 1)


def test_later_rows_of_known_cases_do_not_pass_for_new_ones(selor, tmp_path):
    table = visits("cow").assign(date=np.tile(pd.date_range("2020-01-01", periods=6), 150))
    result = fit(selor, table, tmp_path)
    assert "latest rows with a new 'cow'" in result.out and accuracies(result)[0] < 0.7


def test_ordinary_columns_name_no_cases(customers):
    assert case_column(customers, "churn") is None
    assert case_column(pd.concat([customers] * 3), "churn") is None


def test_weights_count_in_the_scores(selor, tmp_path):
    table = pd.DataFrame({"late": np.arange(1000) < 500, "noise": np.arange(1000) % 499 / 7})
    table["y"] = table.late & (np.arange(1000) % 5 > 0)
    table["w"] = np.where(table.y, 0.5, 9.5)
    result = fit(selor, table, tmp_path, "--scorecard", "--weight", "w")
    accuracy = float(re.search(r"a card of \d rules? +(\S+)", result.out)[1])
    assert "Weighted scores" in result.out and accuracy == pytest.approx(5700 / 5900, abs=0.001)


@pytest.mark.parametrize("days", [DAYS, DAYS[::-1], DAYS.mask(DAYS.index == 3)])
def test_the_latest_rows_are_found_at_either_end(days):
    born = np.random.default_rng(0).permutation(DAYS)
    name, latest = row_times(pd.DataFrame({"met": born, "day": days})).name, latest_rows(days)
    assert name == "day" and 18 <= latest.sum() <= 20
    assert days[latest].min() > days[~latest].max()


@pytest.mark.parametrize(
    ("name", "cells", "is_time"),
    [
        ("DateOfBirth", DAYS, False),
        ("model_year", [2019, 2020, 2021], False),
        ("period", [12, 24, 36, 48, 60], False),
        ("sales_to_date", [1, 2, 3, 4, 5], False),
        ("FiscalYear", [2021, 2019, 2020], True),
        ("quarter", pd.Categorical(["2023Q1", "2022Q4", "2023Q2"]), True),
        ("seen", DAYS.mask(DAYS.index % 4 == 0), True),
    ],
)
def test_which_columns_date_a_row(name, cells, is_time):
    assert (row_times(pd.DataFrame({name: cells})) is not None) == is_time


def test_of_unsorted_dates_the_latest_count():
    days = DAYS.sample(frac=1, random_state=0)
    table = pd.DataFrame({"joined": days - pd.Timedelta(days=900), "ordered": days})
    assert row_times(table).name == "ordered"


@pytest.mark.parametrize("clue", ["target", "measurements", None])
def test_a_case_of_any_name_shows_in_its_rows(clue):
    rng, cases = np.random.default_rng(0), np.arange(60).repeat(10)
    traits = rng.normal(size=(60, 3))[cases] * (clue == "measurements")
    table = pd.DataFrame(traits + rng.normal(0, 0.3, (600, 3)), columns=list("abc"))
    y = rng.random(60)[cases] if clue == "target" else rng.random(600)
    table = table.assign(cow=pd.Categorical([f"c{case}" for case in cases]), y=y < 0.5)
    assert case_column(table, "y") == (clue and "cow")
