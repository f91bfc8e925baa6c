"""Whatever the script, names and values, printed rules parse back and are true."""

import numpy as np
import pandas as pd
import pytest

from selor import Rule

pytestmark = pytest.mark.slow


def true_rules(selor, model, data, frame):
    explained = selor("explain", model, data).frame.astype({"prediction": str})
    assert explained.prediction.tolist() == frame.y.tolist()
    rules = []
    for text, rows in explained.groupby("rule"):
        rule = Rule.parse(text)
        covered = rule.covers(frame)
        assert (str(rule), set(rows.support)) == (text, {covered.sum()})
        assert covered[rows.index].all()
        rules.append(rule)
    return rules


def test_words_in_any_script(selor, fit):
    sentences = {
        "café": "Le CAFÉ, ici.",
        "naïve": "Le nai\u0308ve, ici.",
        "isn't": "Le isn’t, ici.",
        "not": "Le not, ici.",
        "किताब": "यह किताब है।",
        "ভালো": "এটা ভালো আছে।",
        "хорошо": "Это Хорошо, тут.",
        "جيد": "هذا جيد هنا",
        "好": "这个好吃。",
        "猫": "これは猫です。",
    }
    around = "यह है এটা আছে это тут هذا هنا 这个吃 これはです le ici"
    texts = [f"{around} {sentence}" for sentence in sentences.values()]
    frame = pd.DataFrame({"text": texts * 15, "y": list(sentences) * 15})
    rules = true_rules(selor, *fit(frame, "--text", "text"), frame)
    assert {atom.value for rule in rules for atom in rule.atoms} == set(sentences)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("a=b", [0.0001, 0.0002, 0.00021]),
        ('it\'s "big" `x`', [1e12, 1e12 + 1, 2.5e20]),
        ("AND", [-1e-9, 0.1 + 0.2, 0.31]),
        ("x >= 5", ["a AND b", 'say "hi"', "back\\slash\nline"]),
        ("always", ["always", "None", "<script>"]),
        ("prix (€)", ["007", "07", "1e5"]),
        ("country", ["NA", "FR", "DE"]),
        ("self", pd.to_datetime(["2020-01-31 00:00", "2020-01-31 12:30", "1969-07-20 00:00"])),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_odd_names_and_values(selor, fit, name, values):
    frame = pd.DataFrame({name: np.tile(values, 40), "y": ["a", "b", "c"] * 40})
    rules = true_rules(selor, *fit(frame), frame)
    assert {atom.column for rule in rules for atom in rule.atoms} == {name}


def test_every_command_takes_the_encoding(selor, tmp_path):
    data, model = tmp_path / "data.csv", tmp_path / "model"
    data.write_bytes(("name,y\n" + "Ґанок,a\nЇжак,b\n" * 30).encode("koi8-u"))
    fit = ("fit", data, "--target", "y", "--out", model, "--no-scores")
    for command in (fit, ("explain", model, data), ("rules", model, data)):
        result = selor(*command, "--encoding", "koi8-u")
        assert "Ґанок" in result.out and "Read the file as" not in result.err
        for name, cause in (("utf-8", "Line 2 is not valid utf-8"), ("uft-8", "'utf-8'")):
            refused = selor(*command, "--encoding", name)
            assert refused.status == 2 and cause in refused.err


def test_the_first_and_last_days_of_the_calendar_are_dates(selor, fit):
    days = ["0001-01-01", "2024-01-31", "9999-12-31"] * 30
    frame = pd.DataFrame({"day": days, "y": ["a", "b", "c"] * 30})
    assert selor("explain", *fit(frame)).frame.prediction.tolist() == frame.y.tolist()
