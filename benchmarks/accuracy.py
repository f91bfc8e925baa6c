"""SELOR with default settings beside the usual first choice, on the same 75/25 splits.

SELOR_DATA_DIR=DIR python -m benchmarks.accuracy [--consequent additive] [DATASET ...]
"""

import argparse
import sys
import time
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

import selor
from benchmarks.data import NAMES, Data, MissingDataError, load
from selor.base.metrics import classification_scores
from selor.columns.kinds import ORDERED_KINDS, on_number_line
from selor.columns.schema import Schema

SMALL_TABLES = ["titanic", "penguins_raw", "bank_marketing", "telco_churn", "wine_quality_red"]


def _numbers(frame: pd.DataFrame) -> np.ndarray:
    return np.column_stack([on_number_line(frame[name]) for name in frame])


def reference(data: Data) -> Pipeline:
    """Logistic regression on TF-IDF words and pairs, or boosting on numbers and one-hot columns."""
    schema = Schema.infer(data.X)
    if list(schema.kinds.values()) == ["text"]:
        terms = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
        columns = make_column_transformer((terms, data.X.columns[0]))
        return make_pipeline(columns, LogisticRegression(C=10, max_iter=1000))
    one_hot = OneHotEncoder(handle_unknown="ignore", max_categories=100, sparse_output=False)
    columns = make_column_transformer(
        (FunctionTransformer(_numbers), schema.columns(*ORDERED_KINDS)),
        (one_hot, schema.columns("category")),
    )
    regress = data.task == "regress"
    boosting = HistGradientBoostingRegressor if regress else HistGradientBoostingClassifier
    return make_pipeline(columns, boosting(random_state=0))


def scores(model: Any, test: Data) -> dict[str, float]:
    if test.task == "regress":
        return {"r2": metrics.r2_score(test.y, model.predict(test.X))}
    truth = pd.Index(model.classes_).get_indexer(pd.Index(test.y))
    results = classification_scores(truth, model.predict_proba(test.X))
    return {name: results[name] for name in ("macro_f1", "roc_auc", "ece")}


def _fit_seconds(model: Any, train: Data) -> float:
    start = time.process_time()
    model.fit(train.X, train.y)
    return time.process_time() - start


def _estimator(data: Data, consequent: str) -> Any:
    kind = selor.SelorRegressor if data.task == "regress" else selor.SelorClassifier
    return kind(consequent=consequent)


def measure(train: Data, test: Data, consequent: str = "counted") -> dict[str, float]:
    ours, theirs = _estimator(train, consequent), reference(train)
    results = {"fit_time_ratio": _fit_seconds(ours, train) / _fit_seconds(theirs, train)}
    our_scores, their_scores = scores(ours, test), scores(theirs, test)
    for name in our_scores:
        results |= {name: our_scores[name], f"{name}_reference": their_scores[name]}
        results[f"{name}_gap"] = our_scores[name] - their_scores[name]
    rules = [explanation.rule for explanation in ours.explain(test.X)]
    results["atoms"] = float(np.mean([len(rule.atoms) for rule in rules]))
    if "fnlwgt" in test.X:
        cites = [any(atom.column == "fnlwgt" for atom in rule.atoms) for rule in rules]
        results["fnlwgt"] = float(np.mean(cites))
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("datasets", nargs="*", metavar="DATASET", help=", ".join(NAMES))
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--consequent", default="counted", choices=["counted", "additive"])
    arguments = parser.parse_args()
    if unknown := set(arguments.datasets) - set(NAMES):
        parser.error(f"unknown data sets: {', '.join(sorted(unknown))}")
    gaps = {}
    for name in arguments.datasets or NAMES:
        try:
            data = load(name)
        except MissingDataError as error:
            print(f"{name}: skipped; {error}", file=sys.stderr)
            continue
        few = data.spread(200)
        # Compiling the kernels is no part of the time of a fit.
        _estimator(data, arguments.consequent).fit(few.X, few.y)
        runs = pd.DataFrame(
            measure(*split, arguments.consequent) for split in data.splits(arguments.splits)
        )
        print(f"\n{name}, {len(data.y):,} rows")
        print(runs.agg(["mean", "min", "max"]).T.round(4).to_string(), flush=True)
        gaps[name] = runs.mean().get("macro_f1_gap")
    if set(SMALL_TABLES) <= set(gaps):
        mean = np.mean([gaps[name] for name in SMALL_TABLES])
        print(f"\nmean macro-F1 gap of {', '.join(SMALL_TABLES)}: {mean:+.4f}")


if __name__ == "__main__":
    main()
