"""Rule lists beside boosting and other small models, on the same 75/25 splits.

SELOR_DATA_DIR=DIR python -m benchmarks.lists [DATASET ...] [--cache FILE]
python -m benchmarks.lists --plot docs/images/lists.png
"""

import argparse
import sys
import time
import timeit
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn import tree
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import selor
from benchmarks.accuracy import SMALL_TABLES, reference, scores
from benchmarks.data import NAMES, Data, MissingDataError, load
from selor.columns.kinds import ORDERED_KINDS, on_number_line
from selor.columns.schema import Schema
from selor.errors import import_extra
from selor.io.files import atomic_file, read_json, write_json

DEFAULTS = ["adult", *SMALL_TABLES, "california_housing", "yelp"]
# Far lighter than InterpretML's defaults, which take many times as long and may score higher.
EBM = {"outer_bags": 1, "learning_rate": 0.05, "smoothing_rounds": 25, "max_rounds": 1000}
PLOTTED_SIZES = (3, 6, 12, 25, 60)

Scores = dict[str, float]


def _kind(data: Data) -> str:
    return "Regressor" if data.task == "regress" else "Classifier"


def rule_list(data: Data, max_rules: int = 60) -> Any:
    return getattr(selor, f"RuleList{_kind(data)}")(max_rules=max_rules, max_length=4)


def decision_tree(data: Data, leaves: int) -> Any:
    model = getattr(tree, f"DecisionTree{_kind(data)}")
    return make_pipeline(reference(data)[0], model(max_leaf_nodes=max(2, leaves), random_state=0))


def figs(data: Data, splits: int) -> Any:
    model = getattr(import_extra("imodels", "benchmarks"), f"FIGS{_kind(data)}")
    filled = SimpleImputer(strategy="median", add_indicator=True)
    return make_pipeline(reference(data)[0], filled, model(max_rules=splits, random_state=0))


def ebm(data: Data, light: bool = True) -> Any:
    schema = Schema.infer(data.X)

    def cells(X: pd.DataFrame) -> pd.DataFrame:
        numbers = {name: on_number_line(X[name]) for name in schema.columns(*ORDERED_KINDS)}
        return X[schema.columns("category")].astype("str").astype(object).assign(**numbers)

    glassbox = import_extra("interpret.glassbox", "benchmarks")
    model = getattr(glassbox, f"ExplainableBoosting{_kind(data)}")
    pairs = 0 if data.task == "classify" and len(set(data.y)) > 2 else 10
    settings = EBM | {"interactions": pairs} if light else {}
    return make_pipeline(FunctionTransformer(cells), model(**settings, n_jobs=1))


def _seconds(work: Callable[[], Any], repeats: int = 1) -> float:
    return min(timeit.repeat(work, timer=time.process_time, number=1, repeat=repeats))


def _scored(model: Any, test: Data) -> Scores:
    results = scores(model, test)
    if test.task == "classify":
        results["accuracy"] = float(np.mean(model.predict(test.X) == test.y))
    return results


def measure(train: Data, test: Data, cache: dict[str, Scores] | None) -> dict[str, Scores]:
    """Return each model's scores. FIGS and EBM are slow, so they run only with a `cache`."""
    ours, theirs = rule_list(train), reference(train)
    fits = [_seconds(partial(model.fit, train.X, train.y)) for model in (ours, theirs)]
    encoded, size = theirs[0].transform(test.X), len(ours.rules_)
    scoring = _seconds(lambda: ours.predict(test.X), 3)
    results = {"list": _scored(ours, test), "reference": _scored(theirs, test)}
    results["list"] |= {
        "rules": size,
        "atoms": sum(len(rule.rule.atoms) for rule in ours.rules_),
        "fit_ratio": fits[0] / fits[1],
        "predict_ratio": scoring / _seconds(lambda: theirs.predict(test.X), 3),
        "ratio_to_encoded": scoring / _seconds(lambda: theirs[-1].predict(encoded), 3),
    }
    if list(Schema.infer(train.X).kinds.values()) == ["text"]:
        return results
    results["tree"] = _scored(decision_tree(train, size).fit(train.X, train.y), test)
    if cache is None:
        return results
    for name, key, model in ("figs", size, figs(train, size)), ("ebm", EBM, ebm(train)):
        if (entry := f"{name} {key}") not in cache:
            cache[entry] = _scored(model.fit(train.X, train.y), test)
        results[name] = cache[entry]
    return results


def compare(names: list[str], splits: int, path: Path | None, quick: bool) -> None:
    cache = read_json(path) if path and path.exists() else {}
    gaps = {}
    for name in names:
        try:
            data = load(name)
        except MissingDataError as error:
            print(f"{name}: skipped; {error}", file=sys.stderr)
            continue
        few = data.spread(300)
        rule_list(data, 3).fit(few.X, few.y)  # compiling the kernels is no part of a fit's time
        runs = {}
        for seed, split in enumerate(data.splits(splits)):
            split_cache = None if quick else cache.setdefault(f"{name} {seed}", {})
            runs[seed] = pd.DataFrame(measure(*split, split_cache)).T
            if path:
                write_json(path, cache)
        table = pd.concat(runs, names=["split", "model"])
        main = table["r2" if data.task == "regress" else "macro_f1"].unstack()
        paired = 100 * main.drop(columns="list").rsub(main["list"], axis=0)
        print(f"\n{name}, {len(data.y):,} rows: means over the splits")
        print(table.groupby("model", sort=False).mean().round(4).to_string(na_rep=""))
        print(f"the list's lead in points\n{paired.T.round(2).to_string()}", flush=True)
        gaps[name] = paired.mean()
    for group in SMALL_TABLES, ["adult", *SMALL_TABLES]:
        if set(group) <= set(gaps):
            mean = pd.DataFrame(gaps)[group].mean(axis=1).round(2).to_dict()
            print(f"\nmean lead in macro-F1 on {', '.join(group)}: {mean}")


def steadiness(samples: int = 10) -> None:
    """Print the sizes of lists fitted on 1,000 rows, and how they overstate the rarer class."""
    for name in ("adult", "telco_churn"):
        (train, test), runs = load(name).split(0), []
        for seed in range(samples):
            few = train.take(np.random.default_rng(seed).permutation(len(train.y))[:1000])
            model = selor.RuleListClassifier(random_state=seed).fit(few.X, few.y)
            stated, true = model.predict_proba(test.X)[:, 1], test.y == model.classes_[1]
            result = {"excess": (stated - true)[stated > 0.5].mean(), "rules": len(model.rules_)}
            runs.append(result | _scored(model, test))
        print(f"\n{name}\n{pd.DataFrame(runs).agg(['mean', 'min', 'max']).round(3)}", flush=True)


def plot(path: Path) -> None:
    """Plot macro-F1 against the number of rules, on Adult's first split."""
    train, test = load("adult").split(0)

    def score(model: Any) -> float:
        return 100 * scores(model.fit(train.X, train.y), test)["macro_f1"]

    models = [rule_list(train, size) for size in PLOTTED_SIZES]
    list_scores = list(map(score, models))
    lists = sorted(zip((len(model.rules_) for model in models), list_scores, strict=True))
    trees = [(size, score(decision_tree(train, size))) for size in (*PLOTTED_SIZES, 120, 300, 1000)]
    counted = selor.SelorClassifier()
    counted_score, boosting = score(counted), score(reference(train))
    used = len({explanation.rule for explanation in counted.explain(test.X)})
    print(f"lists {lists}\ntrees {trees}\ncounted {used, counted_score}\nboosting {boosting}")

    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    axes.axhline(boosting, color="0.4", linestyle=":", label="Gradient boosting")
    axes.plot(used, counted_score, "D", color="#009E73", label="Counted SELOR, with its backbone")
    axes.plot(*zip(*lists, strict=True), "o-", color="#0072B2", label="Rule list")
    axes.plot(*zip(*trees, strict=True), "s--", color="#D55E00", label="Decision tree")
    axes.set(xscale="log", xlabel="Rules or leaves", ylabel="Macro-F1 on Adult (%)")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    with atomic_file(path) as temporary:
        figure.savefig(temporary, dpi=150)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("datasets", nargs="*", metavar="DATASET", help=", ".join(NAMES))
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--cache", type=Path, help="a JSON file for the scores of FIGS and EBM")
    parser.add_argument("--quick", action="store_true", help="leave out FIGS and EBM")
    parser.add_argument("--plot", type=Path, help="only draw accuracy against size, to this file")
    parser.add_argument("--steadiness", action="store_true", help="only fit on 1,000 rows")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", "Missing values detected")  # EBM's, about its own plots
    if unknown := set(arguments.datasets) - set(NAMES):
        parser.error(f"unknown data sets: {', '.join(sorted(unknown))}")
    if arguments.plot:
        plot(arguments.plot)
    elif arguments.steadiness:
        steadiness()
    else:
        compare(arguments.datasets or DEFAULTS, arguments.splits, arguments.cache, arguments.quick)


if __name__ == "__main__":
    main()
