"""Whether counted SELOR's rules are real, and whether they name the reason for a prediction.

SELOR_DATA_DIR=DIR python -m benchmarks.validity [--only CHECK] [--data NAME] [--method NAME]
"""

import argparse
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

import selor
from benchmarks.data import NAMES, Data, MissingDataError, load
from benchmarks.reasons import METHODS, backbone_of, reasons
from selor.rules.rule import Rule
from workflow.lib.evaluation.planted import (
    FLIPPED,
    Planted,
    planted_conjunction,
    planted_xor,
    with_noise_columns,
)
from workflow.lib.evaluation.rule_quality import distances

ROWS = 4000
NOISY = ("adult", "titanic", "bank_marketing", "telco_churn", "wine_quality_red")
SHUFFLED = ("adult", "titanic", "wine_quality_red", "snippets")
REASONED = ("adult", "telco_churn", "bank_marketing", "titanic", "yelp", "snippets")
ALIKE = ("adult", "telco_churn", "california_housing")
CHECKS = ("planted", "noise", "shuffled", "chance", "like", "reasons", "amounts")
LEVELS = (0.5, 0.8, 0.9)
RARE = {"a 25-fold risk": (2000, 0.1, 0.1, 0.004), "40% against 3%": (900, 0.15, 0.4, 0.03)}


def _rules(data: Data, seed: int) -> tuple[list[Rule], pd.DataFrame]:
    """Fit a model, and return the rules of the test rows together with those rows."""
    train, test = data.split(seed)
    model = selor.SelorClassifier().fit(train.X, train.y)
    return [explanation.rule for explanation in model.explain(test.X)], test.X


def planted(generate: Callable[[int, int], Planted], seed: int) -> float:
    truth = generate(ROWS, seed)
    return truth.recovered(*_rules(Data(truth.X, truth.y, "classify"), seed))


def planted_in_other_forms(xor: bool, seed: int) -> float:
    """Plant a rule in numbers and categories, and return the share of rules with its columns."""
    rng = np.random.default_rng([seed, 2])
    cells = {"a": rng.random(ROWS), "b": rng.normal(size=ROWS), "c": rng.choice([*"xyz"], ROWS)}
    X = with_noise_columns(pd.DataFrame(cells), 10, seed)[0]
    a, b, c = X["a"] >= 0.37, X["b"] < 0.2, X["c"] == "y"
    y = (a ^ b if xor else a & b & c).to_numpy() ^ (rng.random(ROWS) < FLIPPED)
    rules, test = _rules(Data(X, y, "classify"), seed)
    named = [sorted(atom.column for atom in rule.atoms) for rule in rules]
    if xor:
        return float(np.mean([{"a", "b"} <= set(columns) for columns in named]))
    inside = Rule.parse("a >= 0.37 AND b < 0.2 AND c == y").covers(test)
    return float(np.mean([columns == ["a", "b", "c"] for columns in named], where=inside))


def noise_cited(data: Data, seed: int) -> float:
    X, noise = with_noise_columns(data.X, 5, seed)
    rules, _ = _rules(replace(data, X=X), seed)
    return float(np.mean([any(atom.column in noise for atom in rule.atoms) for rule in rules]))


def always_when_shuffled(data: Data, seed: int) -> float:
    rules, _ = _rules(replace(data, y=np.random.default_rng(seed).permutation(data.y)), seed)
    return float(np.mean([not rule.atoms for rule in rules]))


def only_always(case: str, kind: Any, signal: bool, seed: int) -> bool:
    """Return whether a model finds no rule. With `signal`, one of six columns marks the risk."""
    rows, risky, high, low = RARE[case]
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.random((rows, 6)), columns=list("abcdef"))
    y = rng.random(rows) < np.where(X["a"] < risky, high, low)
    model = kind().fit(X, y if signal else rng.permutation(y))
    return not any(e.rule.atoms for e in model.explain(X))


def similarity(data: Data, seed: int) -> dict[str, float]:
    """Measure how similar the rows are that each test row's rule covers."""
    train, test = data.split(seed)
    model = (selor.SelorRegressor if data.task == "regress" else selor.SelorClassifier)()
    explained = list(model.fit(train.X, train.y).explain(test.X))
    measures: dict[str, Any] = {
        "atoms": np.mean([len(e.rule.atoms) for e in explained]),
        "cover over half the rows": np.mean([2 * e.support > len(train.y) for e in explained]),
    }
    if data.task == "regress":
        spread = np.median([e.spread for e in explained]) / train.y.std()
        return measures | {"median spread over the target's": spread}
    both = model.predict_proba(test.X), backbone_of(model)(test.X)
    gaps = distances([e.rule for e in explained], *both, model.model_.read(test.X))
    return measures | {"distance": np.nanmean(gaps)}


def claims(rows: int, seed: int) -> Data:
    """Make up insurance claims: nine in ten are 0, and the others vary widely."""
    rng = np.random.default_rng([seed, 4])
    X = pd.DataFrame({"age": rng.integers(18, 80, rows), "power": rng.integers(40, 250, rows)})
    X["region"] = rng.choice([*"ABCD"], rows)
    risk = 0.9 * (X["age"] < 26) + 0.006 * (X["power"] - 140) + 0.4 * (X["region"] == "A")
    return Data(X, rng.poisson(0.08 * np.exp(risk)) * rng.gamma(2, 1000, rows), "regress")


def amounts(kind: Any, train: Data, test: Data) -> dict[str, float]:
    """Measure whether the predictions add up, and whether the intervals hold their levels."""
    model = kind().fit(train.X, train.y)
    measures = {
        f"total, {name} rows": model.predict(rows.X).sum() / rows.y.sum()
        for name, rows in (("training", train), ("test", test))
    }
    explained = model.explain(test.X)
    for level in LEVELS:
        ends = explained.to_frame(interval=level)
        measures[f"in the {level:.0%} interval"] = np.mean(
            (ends.low <= test.y) & (test.y <= ends.high)
        )
    return measures


def _report(title: str, values: list[float]) -> None:
    each = ", ".join(f"{value:.3f}" for value in values)
    print(f"{title:<56}{np.mean(values):>7.3f}  ({each})", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=CHECKS, default=CHECKS)
    parser.add_argument("--data", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--method", choices=METHODS, default="counted", help="for `reasons`")
    parser.add_argument("--rows", type=int, default=250, help="test rows, for `reasons`")
    parser.add_argument("--samples", type=int, default=100, help="for `chance`")
    args = parser.parse_args()
    seeds = range(args.splits)

    def data_sets(check: str, names: tuple[str, ...]) -> Iterator[tuple[str, Data]]:
        for name in (name for name in names if check in args.only and name in args.data):
            try:
                yield name, load(name)
            except MissingDataError as error:
                print(f"{name}: skipped; {error}", file=sys.stderr)

    truths: dict[str, Callable[[int], float]] = {
        "XOR of Booleans: both named": partial(planted, planted_xor),
        "XOR of two thresholds: both named": partial(planted_in_other_forms, True),
        "conjunction of Booleans: exact": partial(planted, planted_conjunction),
        "conjunction with thresholds: its 3 columns": partial(planted_in_other_forms, False),
    }
    for title in truths if "planted" in args.only else ():
        _report(title, [truths[title](seed) for seed in seeds])
    for check, names, title, measure in (
        ("noise", NOISY, "rules that cite added noise", noise_cited),
        ("shuffled", SHUFFLED, '"always" with shuffled labels', always_when_shuffled),
    ):
        for name, data in data_sets(check, names):
            _report(f"{title}: {name}", [measure(data, seed) for seed in seeds])
    kinds = [selor.SelorClassifier, selor.RuleListClassifier, selor.ScorecardClassifier]
    for case, kind, signal in product(RARE, kinds * ("chance" in args.only), (True, False)):
        count = sum(only_always(case, kind, signal, seed) for seed in range(args.samples))
        labels = case if signal else f"{case}, shuffled"
        print(f'only "always": {kind.__name__}, {labels}: {count} of {args.samples}', flush=True)
    splits: dict[str, list[tuple[Data, Data]]] = {}
    for name, data in data_sets("amounts", ("california_housing",)):
        splits[name] = list(data.splits(args.splits))
        splits["1,000 of its rows"] = [(a.take(np.arange(1000)), b) for a, b in splits[name]]
        splits["claims"] = [claims(40_000, seed).split(seed) for seed in seeds]
    regressors = [selor.SelorRegressor, selor.RuleListRegressor, selor.ScorecardRegressor]
    for name, kind in product(splits, regressors):
        runs = pd.DataFrame([amounts(kind, *split) for split in splits[name]])
        for title in runs.columns:
            _report(f"{title}: {kind.__name__}, {name}", runs[title].tolist())
    for check, chosen, measures in (
        ("like", ALIKE, similarity),
        ("reasons", REASONED, lambda data, seed: reasons(data, args.method, args.rows, seed)),
    ):
        for name, data in data_sets(check, chosen):
            runs = pd.DataFrame([measures(data, seed) for seed in seeds])
            for title in runs.columns:
                _report(f"{title}: {name}", runs[title].tolist())


if __name__ == "__main__":
    main()
