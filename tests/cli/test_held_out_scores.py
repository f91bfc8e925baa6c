import re

import numpy as np
import pandas as pd
import pytest

from selor.cli.scores import latest_rows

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
    assert "120 held-out rows of other groups" in result.out
    assert re.search(r"Patient +group", result.err)
    assert "Did you mean 'Patient'" in selor(*command, "--group", "patiant").err
    assert "cannot be the group" in selor(*command, "--group", "y").err


def test_a_file_in_the_order_of_its_dates_is_also_scored_on_the_latest(selor, tmp_path):
    x = np.random.default_rng(0).random(500).round(2)
    y = (x > 0.5) ^ (np.arange(500) >= 400)  # the rule turns round at the end
    table = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=500), "x": x, "y": y})
    table.to_csv(tmp_path / "a.csv", index=False)
    result = selor("fit", tmp_path / "a.csv", "--target", "y", "--out", tmp_path / "model")
    at_random, latest = accuracies(result)
    assert at_random > 0.75 and latest < 0.1
    assert "100 latest rows" in result.out and "order of 'day'" in result.out


@pytest.mark.parametrize("days", [DAYS, DAYS[::-1], DAYS.mask(DAYS.index == 3)])
def test_the_latest_rows_are_found_at_either_end(days):
    born = np.random.default_rng(0).permutation(DAYS)
    name, latest = latest_rows(pd.DataFrame({"born": born, "day": days}))
    assert name == "day" and 18 <= latest.sum() <= 20
    assert days[latest].min() > days[~latest].max()


def test_shuffled_dates_have_no_latest_rows():
    assert latest_rows(DAYS.sample(frac=1, random_state=0).to_frame()) is None
