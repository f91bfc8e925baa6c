"""Test whether a method's rules name the reasons for its predictions, by changing its input.

A method is passed as two functions of a raw frame, so no check relies on its internals.
"""

from collections.abc import Callable, Collection, Sequence

import numpy as np
import pandas as pd
from scipy.special import logit

from selor.columns.splitting import split_words
from selor.data.hiding import cut_words
from selor.rules.rule import Rule

Predict = Callable[[pd.DataFrame], np.ndarray]  # (rows, classes) probabilities
Explain = Callable[[pd.DataFrame], Sequence[Rule]]
Uncited = Callable[[pd.DataFrame], Sequence[Collection[str]]]

MAIN_SHARE = 0.75  # of the largest effect
_EPSILON = 1e-6  # a probability of 0 or 1 has no log-odds


def _log_odds(probabilities: np.ndarray, classes: np.ndarray) -> np.ndarray:
    chosen = np.asarray(probabilities, np.float64)[np.arange(len(classes)), classes]
    return logit(chosen.clip(_EPSILON, 1 - _EPSILON))


def _columns(rule: Rule) -> set[str]:
    return {atom.column for atom in rule.atoms}


def _with_cells(X: pd.DataFrame, column: str, cells: pd.Series) -> pd.DataFrame:
    changed = X.reset_index(drop=True)
    changed[column] = cells.reset_index(drop=True)
    return changed


def column_effects(
    predict: Predict, X: pd.DataFrame, training: pd.DataFrame, donors: int = 60, seed: int = 0
) -> pd.DataFrame:
    """Return the mean drop in the predicted class's log-odds when each cell of X is replaced.

    The replacements are the cells of `donors` training rows, drawn anew for each row of X.
    """
    probabilities = predict(X)
    rows = np.repeat(np.arange(len(X)), donors)
    classes = probabilities.argmax(axis=1)[rows]
    before, repeated = _log_odds(probabilities[rows], classes), X.take(rows)
    drawn = training.take(np.random.default_rng(seed).integers(len(training), size=len(rows)))
    effects = {}
    for column in X.columns:
        after = _log_odds(predict(_with_cells(repeated, column, drawn[column])), classes)
        effects[column] = (before - after).reshape(len(X), donors).mean(axis=1)
    return pd.DataFrame(effects)


def cites_main_driver(
    predict: Predict,
    explain: Explain,
    X: pd.DataFrame,
    training: pd.DataFrame,
    donors: int = 60,
    seed: int = 0,
) -> np.ndarray:
    """Return whether each row's rule cites a column with at least 3/4 of the largest effect."""
    effects = column_effects(predict, X, training, donors, seed)
    main = effects.ge(MAIN_SHARE * effects.max(axis=1), axis=0) & (effects > 0)
    cited = [[column in _columns(rule) for column in X.columns] for rule in explain(X)]
    return (main.to_numpy() & np.array(cited, bool)).any(axis=1)


def turned_predictions(
    predict: Predict,
    explain: Explain,
    X: pd.DataFrame,
    training: pd.DataFrame,
    uncited: Uncited | None = None,
    most: int | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Replace each cell of X in turn by a random training row's, and list where the class turns.

    Beside the `row` and `column`, `in_rule` says whether the rule before or after the change has
    that column, and `named` whether either rule or its `uncited` names do. Only the listed rows
    are explained; for a slow explainer, `most` keeps a random few of them.
    """
    rng, X = np.random.default_rng(seed), X.reset_index(drop=True)
    classes, changes, columns = predict(X).argmax(axis=1), [], []
    for column in X.columns:
        cells = training[column].take(rng.integers(len(training), size=len(X)))
        changed = _with_cells(X, column, cells)
        changes.append(changed[predict(changed).argmax(axis=1) != classes])
        columns += [column] * len(changes[-1])
    kept = np.sort(rng.permutation(len(columns))[:most])
    after = pd.concat(changes).take(kept)
    table = pd.DataFrame({"row": after.index, "column": [columns[index] for index in kept]})
    if table.empty:
        return table.assign(in_rule=False, named=False)

    rows, positions = np.unique(table["row"], return_inverse=True)
    both = pd.concat([X.take(rows), after], ignore_index=True)

    def in_either(names: Sequence[Collection[str]]) -> np.ndarray:
        cases = zip(table["column"], positions, names[len(rows) :], strict=True)
        return np.array([column in names[i] or column in new for column, i, new in cases])

    in_rule = in_either([_columns(rule) for rule in explain(both)])
    named = in_rule | in_either(uncited(both)) if uncited else in_rule
    return table.assign(in_rule=in_rule, named=named)


def deletion_drops(
    predict: Predict, explain: Explain, X: pd.DataFrame, column: str
) -> pd.DataFrame:
    """Return how far each row's predicted log-odds fall when words are deleted from its text.

    `cited` is the drop without the words of its rule, and `best` the drop without equally many of
    the individually strongest words. A rule without words is compared with the strongest word.
    """

    def drops(row: int, deletions: Sequence[Collection[str]]) -> np.ndarray:
        texts = pd.Series([cut_words(cells[row], words) for words in [(), *deletions]])
        probabilities = predict(_with_cells(X.take([row] * len(texts)), column, texts))
        odds = _log_odds(probabilities, np.full(len(texts), probabilities[0].argmax()))
        return odds[0] - odds[1:]

    cells, records = X[column].fillna("").tolist(), []
    for row, rule in enumerate(explain(X)):
        atoms = [atom for atom in rule.atoms if (atom.column, atom.op) == (column, "contains")]
        cited = {word for atom in atoms for word in atom.value.split()}
        words = list(dict.fromkeys(split_words(cells[row])))
        order = np.argsort(-drops(row, [{word} for word in words]), kind="stable")
        strongest = {words[index] for index in order[: max(1, len(cited))]}
        records.append(drops(row, [cited, strongest]))
    return pd.DataFrame(records, columns=["cited", "best"])


def kept_rules(first: Explain, second: Explain, X: pd.DataFrame) -> pd.DataFrame:
    """Return whether two fits give each row the same `columns`, and the same whole `rule`."""
    pairs = zip(first(X), second(X), strict=True)
    same = [(_columns(one) == _columns(other), one == other) for one, other in pairs]
    return pd.DataFrame(same, columns=["columns", "rule"])
