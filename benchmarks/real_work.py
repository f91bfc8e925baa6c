"""Rare classes, a frozen model, many values and a frozen encoder, each beside its reference.

SELOR_DATA_DIR=... python -m benchmarks.real_work [rare] [frozen] [values] [encoder]
"""

import sys
import time
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.data import Data, load
from benchmarks.reasons import backbone_of
from selor import SelorClassifier
from workflow.lib.evaluation.faithfulness import deletion_drops

Result = dict[str, Any]
SPLITS = 3
RARE_SHARE = 0.03
SCORED_ROWS = 3000  # of a frozen model, which is asked again for each column of a row
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
INTENTS, CHECKED_TEXTS = 20, 60


def binary(name: str) -> Data:
    """Load a data set with the rarer class as 1, and categorical dtypes for boosting."""
    data = load(name)
    X = data.X.astype(dict.fromkeys(data.X.select_dtypes(exclude="number"), "category"))
    return Data(X, (data.y == pd.Series(data.y).value_counts().idxmin()).astype(int), data.task)


def thinned(data: Data, seed: int) -> Data:
    others, rare = np.flatnonzero(data.y == 0), np.flatnonzero(data.y)
    count = round(len(others) * RARE_SHARE / (1 - RARE_SHARE))
    kept = np.random.default_rng(seed).choice(rare, count, replace=False)
    return data.take(np.sort(np.append(others, kept)))


def rare() -> Iterator[Result]:
    """Score a class of 3%. The test rows keep all positives, weighted down, for steadier scores."""
    for name in ("adult", "telco_churn"):
        for seed, (train, test) in enumerate(binary(name).splits(SPLITS)):
            train = thinned(train, seed)
            share = test.y.mean()
            weights = np.where(test.y, RARE_SHARE / share, (1 - RARE_SHARE) / (1 - share))
            for weight in (None, "balanced"):
                for kind in (SelorClassifier, HistGradientBoostingClassifier):
                    model = kind(class_weight=weight, random_state=0).fit(train.X, train.y)
                    risk, flagged = model.predict_proba(test.X)[:, 1], model.predict(test.X)
                    yield {
                        "case": f"{name}, class_weight={weight}",
                        "model": kind.__name__,
                        "average precision": metrics.average_precision_score(
                            test.y, risk, sample_weight=weights
                        ),
                        "balanced accuracy": metrics.balanced_accuracy_score(test.y, flagged),
                    }


def frozen() -> Iterator[Result]:
    """Measure agreement with frozen models, including LightGBM and XGBoost if installed."""
    encoder = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_include="category")),
        remainder=StandardScaler(),
    )
    models = [make_pipeline(encoder, LogisticRegression(max_iter=1000))]
    if find_spec("lightgbm"):
        from lightgbm import LGBMClassifier

        models.append(LGBMClassifier(verbose=-1))
    if find_spec("xgboost"):
        from xgboost import XGBClassifier

        models.append(XGBClassifier(enable_categorical=True))
    train, test = binary("adult").split(0)
    X = test.spread(SCORED_ROWS).X
    for model in models:
        theirs = model.fit(train.X, train.y).predict(X)
        ours = SelorClassifier(backbone=FrozenEstimator(model)).fit(train.X, train.y).predict(X)
        yield {"case": "adult", "model": type(model).__name__, "agreement": np.mean(ours == theirs)}


def values() -> Iterator[Result]:
    """Score a column of 1,000 categories, each with its own log-odds, and a column of noise."""
    encoder = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["shop"]))
    for rows in (8_000, 40_000):
        for seed in range(SPLITS):
            rng = np.random.default_rng(seed)
            shop = rng.integers(0, 1000, rows)
            X = pd.DataFrame({"shop": shop.astype(str), "noise": rng.normal(size=rows)})
            y = rng.normal(0, 3, 1000)[shop] + rng.logistic(size=rows) > 0
            train, test = Data(X, y, "classify").split(seed)
            for model in (SelorClassifier(), make_pipeline(encoder, LogisticRegression())):
                risk = model.fit(train.X, train.y).predict_proba(test.X)[:, 1]
                yield {
                    "case": f"{len(train.y):,} training rows",
                    "model": type(model).__name__,
                    "accuracy": metrics.accuracy_score(test.y, risk > 0.5),
                    "ROC-AUC": metrics.roc_auc_score(test.y, risk),
                }


def _on_intents(model: SelorClassifier, test: Data) -> Result:
    few = test.X[:CHECKED_TEXTS]
    model.explain(few[:1])
    started = time.process_time()
    rules = [model.explain(few[row : row + 1])[0].rule for row in range(len(few))]
    seconds = (time.process_time() - started) / len(few)
    drops = deletion_drops(backbone_of(model), lambda _: rules, few, few.columns[0])
    return {
        "accuracy": model.score(test.X, test.y),
        "the backbone's": np.mean(
            model.classes_[backbone_of(model)(test.X).argmax(axis=1)] == test.y
        ),
        "share of the best drop": drops["cited"].sum() / drops["best"].sum(),
        "processor seconds a text": seconds,
    }


def encoder() -> Iterator[Result]:
    """Compare the default backbone with a frozen encoder on banking77's most frequent intents."""
    data = load("banking77")
    common = pd.Series(data.y).value_counts().index[:INTENTS]
    for train, test in data.take(np.flatnonzero(np.isin(data.y, common))).splits(SPLITS):
        for name, model in {
            "default": SelorClassifier(),
            "frozen encoder": SelorClassifier(backbone=ENCODER, fine_tune=False),
        }.items():
            scores = _on_intents(model.fit(train.X, train.y), test)
            yield {"case": f"{INTENTS} intents", "model": name} | scores


def _with_each(scores: pd.Series) -> str:
    return f"{scores.mean():.4f} ({', '.join(f'{score:.3f}' for score in scores)})"


def main() -> None:
    benchmarks = {run.__name__: run for run in (rare, frozen, values, encoder)}
    for name in sys.argv[1:] or benchmarks:
        groups = pd.DataFrame(benchmarks[name]()).groupby(["case", "model"], sort=False)
        table = groups.agg(_with_each)
        print(f"{name}: the mean, and each split\n{table.to_string()}\n", flush=True)


if __name__ == "__main__":
    main()
