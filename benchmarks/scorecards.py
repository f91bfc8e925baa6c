"""Scorecards beside boosting, EBM and RuleFit, on the same 75/25 splits.

SELOR_DATA_DIR=DIR python -m benchmarks.scorecards [DATASET ...] [--models NAME ...]
"""

import argparse
import warnings
from collections.abc import Callable
from typing import Any

import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

import selor
from benchmarks.accuracy import reference, scores
from benchmarks.data import Data, load
from benchmarks.lists import ebm
from benchmarks.speed.measuring import in_fresh_process, seconds
from selor.errors import import_extra

DEFAULTS = ["titanic", "telco_churn", "bank_marketing", "adult", "california_housing"]


def _kind(data: Data) -> str:
    return "Regressor" if data.task == "regress" else "Classifier"


def card(data: Data) -> Any:
    return getattr(selor, f"Scorecard{_kind(data)}")()


def rule_fit(data: Data) -> Any:
    model = getattr(import_extra("imodels", "benchmarks"), f"RuleFit{_kind(data)}")
    filled = SimpleImputer(strategy="median", add_indicator=True)
    return make_pipeline(reference(data)[0], filled, model(max_rules=30, random_state=0))


# Each model, and its size: the rules or terms, or the numbers that it looks up.
MODELS: dict[str, tuple[Callable[[Data], Any], Callable[[Any], float]]] = {
    "card": (card, lambda model: len(model.rules_)),
    "boosting": (reference, lambda model: model[-1].n_iter_ * model[-1].max_leaf_nodes),
    "rulefit": (rule_fit, lambda model: sum(weight != 0 for weight in model[-1].coef)),
    "ebm": (
        lambda data: ebm(data, light=False),
        lambda model: sum(table.size for table in model[-1].term_scores_),
    ),
}


def measure(name: str, train: Data, test: Data) -> dict[str, float]:
    make, size_of = MODELS[name]
    model = make(train)
    taken = seconds(model.fit, train.X, train.y)
    return scores(model, test) | {"size": size_of(model), "seconds": taken}


def _fit_adult() -> None:
    train = load("adult").split(0)[0]
    card(train).fit(train.X, train.y)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("datasets", nargs="*", metavar="DATASET", default=DEFAULTS)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--splits", type=int, default=3)
    args = parser.parse_args()
    warnings.simplefilter("ignore")  # the rivals warn of their own plots and solvers
    for name in args.datasets:
        data = load(name)
        few = data.spread(300)
        card(data).fit(few.X, few.y)  # compiling a kernel is no part of a fit's time
        for model in args.models:
            runs = pd.DataFrame([measure(model, *split) for split in data.splits(args.splits)])
            each = runs["r2" if "r2" in runs else "roc_auc"].round(4).tolist()
            print(f"{name}, {model}: {runs.mean().round(4).to_dict()}, each {each}", flush=True)
    if "adult" in args.datasets and "card" in args.models:
        print(f"peak memory of a fit on Adult: {in_fresh_process(_fit_adult)[1] / 1e9:.2f} GB")


if __name__ == "__main__":
    main()
