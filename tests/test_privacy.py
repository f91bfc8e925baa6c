"""A saved model holds nothing that fewer than three distinct training rows have."""

import json
import os
import re
import stat
import zipfile
from collections import Counter
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import selor
from selor.backbones.ensemble.cells import CellRanks, fit_means
from selor.backbones.ensemble.members import Folds, fit_boosting, fit_forest
from selor.backbones.terms import TermEncoder
from selor.cli.main import main
from selor.data.rows import Rows
from selor.io.files import atomic_file, atomic_folder
from selor.rules.cuts import round_steps, thresholds

ROWS, COPIED = 240, 24


def made_up(rng, count):
    syllables = [a + b for a in "bdfgklmprtvz" for b in "aeiou"]
    return ["".join(rng.choice(syllables, 5)) for _ in range(count)]


def patients():
    """Return distinct rows and their labels. Names occur once or twice, and a few three times."""
    rng = np.random.default_rng(0)
    ill = rng.random(ROWS) < 0.4

    def names():
        pool = made_up(rng, ROWS)
        return rng.permutation([*pool[:90], *pool[90:150] * 2, *pool[150:160] * 3])

    told = np.where(ill ^ (rng.random(ROWS) < 0.1), "feverish", "routine")
    notes = zip(names(), names(), told, strict=True)
    frame = {
        "note": [f"we saw {a} of {b}straße and not very {a} but {word}" for a, b, word in notes],
        "town": np.where(rng.random(ROWS) < 0.5, names(), np.where(ill, "north", "south")),
        "email": [f"{name}@example.org" for name in made_up(rng, ROWS)],
        "income": (30_000 + 9000 * ill + rng.normal(0, 5000, ROWS)).round(2),
    }
    return pd.DataFrame(frame), ill


def with_copies(X, y):
    rows = np.r_[np.arange(len(X)), np.repeat(np.arange(COPIED), 4)]
    return X.iloc[rows].reset_index(drop=True), y[rows]


def rare_names(X):
    """Recount, in plain Python, the made-up names that fewer than three rows of a column have."""
    rare = set()
    for name in X.columns.drop("income"):
        cells = (set(re.findall(r"(?:[a-z][aeiou]){5}", cell.lower())) for cell in X[name])
        counts = Counter(word for words in cells for word in words)
        rare |= {word for word, count in counts.items() if count < 3}
    return rare


def held_in(folder):
    content = []
    for path in (path for path in folder.rglob("*") if path.is_file()):
        content.append(path.read_bytes())
        if path.suffix == ".skops":
            with zipfile.ZipFile(path) as archive:
                content += map(archive.read, archive.namelist())
    return b"".join(content).lower()


def leaks(folder, X):
    held = held_in(folder)
    return sorted(name for name in rare_names(X) if name.encode() in held)


def frozen(X, y):
    incomes = make_column_transformer((StandardScaler(), ["income"]))
    return FrozenEstimator(make_pipeline(incomes, LogisticRegression()).fit(X, y))


@pytest.mark.parametrize(
    ("estimator", "params"),
    [
        ("SelorClassifier", {}),
        ("SelorRegressor", {}),
        ("SelorClassifier", {"exclude": ["routine"]}),
        ("SelorClassifier", {"backbone": LogisticRegression()}),
        ("SelorClassifier", {"backbone": "frozen"}),
        ("SelorClassifier", {"backbone": "mlp"}),
        ("SelorClassifier", {"backbone": "encoder", "fine_tune": False}),
        pytest.param("SelorClassifier", {"consequent": "neural"}, marks=pytest.mark.slow),
        pytest.param("SelorClassifier", {"consequent": "additive"}, marks=pytest.mark.slow),
        ("RuleListClassifier", {"min_support": 1}),
        ("RuleListRegressor", {"min_support": 1}),
        ("ScorecardClassifier", {"min_support": 1}),
        ("ScorecardRegressor", {"min_support": 1}),
    ],
    ids=str,
)
def test_a_saved_model_holds_no_rare_name(estimator, params, tmp_path, request, caplog):
    distinct, ill = patients()
    amounts = ill + np.random.default_rng(1).normal(0, 0.1, ROWS)
    X, y = with_copies(distinct, amounts if estimator.endswith("Regressor") else ill)
    if params.get("backbone") == "frozen":
        params = params | {"backbone": frozen(X, y)}
    elif params.get("backbone") == "encoder":
        params = params | {"backbone": str(request.getfixturevalue("tiny_encoder"))}
    model = getattr(selor, estimator)(**params, text_columns=["note"]).fit(X, y)
    model.save(tmp_path / "model")
    assert leaks(tmp_path / "model", distinct) == []
    caplog.clear()
    later = X[:30]
    assert selor.load(tmp_path / "model").predict(later).tolist() == model.predict(later).tolist()
    assert not caplog.text


@pytest.mark.parametrize("family", [[], ["--list"], ["--scorecard"]], ids=str)
def test_the_command_saves_no_rare_name_in_any_spelling(family, tmp_path, capsys):
    distinct, ill = patients()
    distinct.loc[[100, 101], "town"] = ["Babababababa", "BABABABABABA"]
    X, y = with_copies(distinct, ill)
    data, folder = str(tmp_path / "patients.csv"), tmp_path / "model"
    X.assign(ill=y).to_csv(data, index=False)
    assert main(["fit", data, "--target", "ill", "--out", str(folder), "--no-scores", *family]) == 0
    assert leaks(folder, distinct) == []
    capsys.readouterr()
    assert main(["explain", str(folder), data]) == 0
    notices = capsys.readouterr().err.splitlines()
    assert all("or rare there" in line for line in notices if "Not among" in line)


def test_a_guessed_encoding_keeps_no_chinese_word(tmp_path):
    texts = [f"今天我们看到了第{n}位病人 他的情况{'很好' if n % 2 else '不好'}" for n in range(120)]
    texts[7] += "鑫"
    data, folder = str(tmp_path / "notes.csv"), tmp_path / "model"
    pd.DataFrame({"note": texts, "y": [0, 1] * 60}).to_csv(data, index=False, encoding="gb18030")
    assert main(["fit", data, "--target", "y", "--out", str(folder), "--no-scores"]) == 0
    assert "鑫".encode() not in b"".join(path.read_bytes() for path in folder.iterdir())


def test_the_terms_are_those_of_three_distinct_rows_in_no_order_of_theirs():
    rng = np.random.default_rng(0)
    words = made_up(rng, 300)
    texts = [" ".join(rng.choice(words[: rng.choice([20, 300])], 6)) for _ in range(ROWS)]
    counts = Counter(t for s in map(str.split, texts) for t in {*zip(s, strict=True), *pairwise(s)})
    X, y = with_copies(pd.DataFrame({"text": texts}), np.arange(ROWS) % 2)
    rows = Rows.to_learn_from(X, ["text"], targets=y)
    order = rng.permutation(len(X))
    terms = TermEncoder.fit(rows, 10_000)
    assert {term for _, term in terms.terms} == {t for t, count in counts.items() if count >= 3}
    for same in (rows.take(order), rows.mixed({"text": order}), rows.with_frame(rows.frame)):
        assert TermEncoder.fit(same, 10_000) == terms
    assert not len(TermEncoder.fit(rows.take(np.zeros(9, int)), 10_000))
    every_word = TermEncoder.fit(Rows.to_learn_from(X, ["text"]), 10_000).codes["text"]["words"]
    assert set(every_word) == set(" ".join(texts).split())


def test_rare_cells_are_read_later_as_they_were_at_fit():
    cells = ["north"] * 50 + ["south"] * 50 + ["North", "NA", "west", "west", "West", None]
    X = pd.DataFrame({"town": cells})
    rows = Rows.to_learn_from(X, targets=np.arange(len(X)) % 2)
    assert set(rows.schema.by_name["town"].categories) == {"north", "south", "North", "NA"}
    assert Rows(X, rows.schema).frame.equals(rows.frame)


def test_value_means_are_those_of_three_rows_or_more():
    rng = np.random.default_rng(0)
    shops = np.repeat(np.arange(200), np.arange(200) % 8 + 1)
    y = rng.normal(size=200)[shops] + rng.normal(0, 0.1, len(shops))
    rows = Rows.to_learn_from(pd.DataFrame({"shop": shops.astype(str)}), targets=y)
    means = fit_means(rows, y, np.arange(len(y)), 1, rng)[0]["shop"]
    assert set(means["values"]) == {str(s) for s, count in Counter(shops).items() if count >= 3}
    assert not np.isin(means["means"], y).any()
    assert CellRanks.fit(rows, []).categories["shop"] == means["values"]


@pytest.mark.parametrize("fit", [fit_boosting, fit_forest])
@pytest.mark.parametrize("size", [6, 80])
def test_every_leaf_rests_on_three_rows(fit, size):
    rng = np.random.default_rng(0)
    ranks = rng.integers(0, 30, (size, 3)).astype(np.float32)
    ranks[rng.random(ranks.shape) < 0.1] = np.nan
    y = np.nan_to_num(ranks[:, 0]) + rng.normal(size=size)
    trees, _ = fit(ranks, Folds(y, 1, [np.arange(0, size, 5), np.arange(1, size, 5)], 0))
    reached = Counter()
    for row in ranks:
        for node in trees.roots:
            while (split := trees.splits[node])[0] >= 0:
                cell = row[split[0]]
                node = split[3] if np.isnan(cell) else split[1 + (cell > trees.thresholds[node])]
            reached[node] += 1
    assert min(reached[leaf] for leaf in np.flatnonzero(trees.splits[:, 0] < 0)) >= 3
    assert not np.isclose(trees.values[:, None] * len(trees.roots), y, 0, 1e-6).any()


def test_steps_and_thresholds_are_round_and_no_incomes():
    incomes = np.sort(patients()[0]["income"].to_numpy())
    steps = round_steps(incomes, 1024)
    assert len(steps) > ROWS / 6
    for low, high in pairwise([-np.inf, *steps, np.inf]):
        assert sum(low < income <= high for income in incomes) >= 3
    assert all(cut == round(cut) for cut in [*steps, *thresholds(pd.Series(incomes), 32)])
    assert 9.5 in round_steps(np.arange(20.0), 1024, [10])
    assert round_steps(np.repeat([0.1, 0.2, 1, 2, 1e308], 3), 1024)[:3] == [0.15, 0.6, 1.5]
    assert json.dumps(round_steps(np.repeat([-1e308, 0, 5e-324, 1e308], 3), 9), allow_nan=False)


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
@pytest.mark.parametrize("mode", [0o700, 0o750, 0o775, 0o500])
def test_a_replaced_folder_is_never_more_open(mode, tmp_path):
    folder = tmp_path / "model"
    folder.mkdir()
    for name, own in {"private": 0o600, "shared": 0o640}.items():
        (folder / name).touch(own)
    folder.chmod(mode)
    for _ in range(2):
        with atomic_folder(folder) as temporary:
            assert not mode_of(temporary) & 0o077
            for name in ("private", "shared", "new"):
                (temporary / name).touch()
    modes = {path.name: mode_of(path) for path in tmp_path.rglob("*")}
    assert modes == {"model": mode, "private": 0o600, "shared": 0o640, "new": 0o600}
    folder.chmod(0o700)
    with atomic_file(folder / "private") as temporary:
        assert mode_of(temporary) == 0o600


@pytest.mark.parametrize("copies", [3, 4, 7])
def test_one_row_that_was_pasted_several_times_counts_once(copies, tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"age": rng.integers(18, 80, 300), "mail": [f"u{n}@x.org" for n in range(300)]}
    )
    X = pd.concat([X, *[X[6:7]] * (copies - 1)])
    selor.SelorClassifier().fit(X, X["age"] > 40).save(tmp_path)
    assert not any(b"u6@x.org" in path.read_bytes() for path in tmp_path.iterdir())
