"""The time to explain a row, beside LIME, Anchor and TreeSHAP, and beside mere prediction."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from statistics import median
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier

import selor
from benchmarks.accuracy import reference
from benchmarks.data import Data, load
from benchmarks.speed import explainers
from benchmarks.speed.measuring import at_least, at_most, duration, seconds
from selor.errors import import_extra

_RIVAL_ROWS = 7  # for each repeat
_SINGLE_ROWS = 100
_SHAP_ROWS = 1000


def _fitted(train: Data, **parameters: Any) -> Any:
    return selor.SelorClassifier(device="cpu", **parameters).fit(train.X, train.y)


def _explain(model: Any, X: pd.DataFrame) -> pd.DataFrame:
    return model.explain(X).to_frame()


def _first_explanation(model: Any, X: Any) -> str:
    return str(model.explain(X)[0])


def seconds_per_row(model: Any, X: pd.DataFrame) -> float:
    """Time explaining per row on a freshly loaded copy, whose caches are empty."""
    with tempfile.TemporaryDirectory() as folder:
        model.save(folder)
        return seconds(_explain, selor.load(folder, device="cpu"), X) / len(X)


def _compare(
    models: dict[str, Any],
    others: dict[str, tuple[explainers.Explain, int]],
    split: tuple[Data, Data],
    their_rows: Sequence[Any] | np.ndarray,
    repeats: int,
) -> Iterator[str]:
    """Time SELOR and its rivals. `others` has each rival with the speed-up to reach."""
    train, test = split
    for model in models.values():
        _explain(model, train.X[:100])
    for explain, _ in others.values():
        explain(their_rows[-1])
    times: dict[str, list[float]] = {name: [] for name in (*models, *others)}
    for repeat in range(repeats):
        for name, model in models.items():
            times[name].append(seconds_per_row(model, test.X))
        rows = their_rows[repeat * _RIVAL_ROWS : (repeat + 1) * _RIVAL_ROWS]
        for name, (explain, _) in others.items():
            times[name] += [seconds(explain, row) for row in rows]
    for name in models:
        ours = median(times[name])
        yield f"{name}: {duration(ours)} a row, over {len(test.X):,} rows"
        for other, (_, target) in others.items():
            theirs = median(times[other])
            yield f"  {other}, {duration(theirs)} a row: {at_least(theirs / ours, target)}"


def adult(repeats: int) -> Iterator[str]:
    train, test = load("adult").split(0)
    models = {way: _fitted(train, backbone="mlp", consequent=way) for way in ("counted", "neural")}
    counted = models["counted"].model_
    backbone = explainers.ArrayModel(counted.chooser.backbone)
    training, rows = backbone.encode(train.X), backbone.encode(test.X)
    expected = counted.chooser.backbone.predict(counted.read(test.X))
    np.testing.assert_allclose(backbone(rows), expected, atol=1e-3)
    others = {
        "LIME": (explainers.lime_on_table(backbone, training), 2000),
        "Anchor": (explainers.anchor_on_table(backbone, training), 2000),
    }
    yield from _compare(models, others, (train, test), rows, repeats)


def yelp(repeats: int) -> Iterator[str]:
    train, test = load("yelp").split(0)
    model = _fitted(train, backbone="bag")
    lime = explainers.lime_on_text(model.model_.chooser.backbone, model.model_.schema)
    texts = test.X.iloc[:, 0].tolist()
    yield from _compare({"counted": model}, {"LIME": (lime, 500)}, (train, test), texts, repeats)


def tree_shap(repeats: int) -> Iterator[str]:
    """TreeSHAP gets boosting that is fitted as the backbone is, with as many trees."""
    shap = import_extra("shap", "benchmarks")
    train, test = load("adult").split(0)
    model = _fitted(train)
    backbone = model.model_.chooser.backbone
    ranks, rows = (backbone.cells.transform(model.model_.read(part.X)) for part in (train, test))
    trees = len(backbone.members["boosting"].roots)
    boosting = HistGradientBoostingClassifier(
        learning_rate=0.15, max_iter=trees, l2_regularization=1.0, early_stopping=False
    ).fit(ranks, train.y)
    explainer, rows = shap.TreeExplainer(boosting), rows[:_SHAP_ROWS]
    _explain(model, train.X[:100])
    runs = [
        (seconds_per_row(model, test.X), seconds(explainer.shap_values, rows) / len(rows))
        for _ in range(repeats)
    ]
    ours, theirs = map(median, zip(*runs, strict=True))
    yield f"Adult with the default backbone, {len(test.X):,} rows at once: {duration(ours)} a row"
    yield f"TreeSHAP on {trees} trees, {duration(theirs)} a row: {at_least(theirs / ours, 10)}"


def _one_by_one(work: Callable[[Any], object], rows: Sequence[Any]) -> None:
    for row in rows:
        work(row)


def one_row(repeats: int) -> Iterator[str]:
    """Each call has a row that the model has not seen, as in a service that is running."""
    train, test = load("adult").split(0)
    encoder, boosting = reference(train).fit(train.X, train.y)
    models = {"counted": (_fitted(train), 0.5)}
    models["rule list"] = selor.RuleListClassifier().fit(train.X, train.y), 0.1
    forms: dict[str, Callable[[pd.DataFrame], Any]] = {
        "frame": lambda row: row,
        "dict": lambda row: row.to_dict("records")[0],
    }
    fresh = (test.X[row_index : row_index + 1] for row_index in range(len(test.X)))
    for name, (model, target) in models.items():
        for form, shaped in forms.items():
            runs = []
            for _ in range(1 + repeats):
                rows = list(islice(fresh, _SINGLE_ROWS))
                encoded = encoder.transform(pd.concat(rows))[:, None]
                explain = partial(_first_explanation, model)
                ours = seconds(_one_by_one, explain, list(map(shaped, rows)))
                runs.append((ours, seconds(_one_by_one, boosting.predict_proba, encoded)))
            ours, theirs = (median(side) / _SINGLE_ROWS for side in zip(*runs[1:], strict=True))
            yield (
                f"{name}, a {form}: {duration(ours)}; HistGradientBoosting, {duration(theirs)}: "
                + at_most(ours / theirs, target)
            )
