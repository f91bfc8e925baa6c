"""Whether counted SELOR's rules are real: planted truths, added noise columns, shuffled labels.

SELOR_DATA_DIR=DIR python -m benchmarks.validity
"""

import argparse
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

import selor
from benchmarks.data import Data, MissingDataError, load
from selor.evaluation.planted import (
    FLIPPED,
    Planted,
    planted_conjunction,
    planted_xor,
    with_noise_columns,
)
from selor.logic.rule import Rule

ROWS = 4000
NOISY = ("adult", "titanic", "bank_marketing", "telco_churn", "wine_quality_red")
SHUFFLED = ("adult", "titanic", "wine_quality_red", "snippets")


def _rules(data: Data, seed: int) -> tuple[list[Rule], pd.DataFrame]:
    """The rules of the test rows, and those rows."""
    train, test = data.split(seed)
    model = selor.SelorClassifier().fit(train.X, train.y)
    return [explanation.rule for explanation in model.explain(test.X)], test.X


def planted(generate: Callable[[int, int], Planted], seed: int) -> float:
    truth = generate(ROWS, seed)
    return truth.recovered(*_rules(Data(truth.X, truth.y, "classify"), seed))


def planted_in_other_forms(xor: bool, seed: int) -> float:
    """With numbers and categories. A rule counts if it has the planted columns, and no others."""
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--splits", type=int, default=3)
    seeds = range(parser.parse_args().splits)

    def report(title: str, measure: Callable[[int], float]) -> None:
        shares = [measure(seed) for seed in seeds]
        spread = f"{min(shares):.1%} to {max(shares):.1%}"
        print(f"{title:<62}{np.mean(shares):>7.1%}  ({spread})", flush=True)

    report("XOR of Booleans: both named", partial(planted, planted_xor))
    report("XOR of two thresholds: both named", partial(planted_in_other_forms, True))
    report("conjunction of Booleans: exact", partial(planted, planted_conjunction))
    report("conjunction with thresholds: its 3 columns", partial(planted_in_other_forms, False))
    for title, measure, names in (
        ("rules that cite added noise", noise_cited, NOISY),
        ('"always" with shuffled labels', always_when_shuffled, SHUFFLED),
    ):
        for name in names:
            try:
                report(f"{title}: {name}", partial(measure, load(name)))
            except MissingDataError as error:
                print(f"{name}: skipped; {error}", file=sys.stderr)


if __name__ == "__main__":
    main()
