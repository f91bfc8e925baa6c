"""Which rows `selor fit` scores on: rows of new cases and of later times, where a file has them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from selor.columns.names import DATE_WORDS, is_birth_date, words
from selor.data.holding_out import cases_of, hold_out, strata
from selor.data.training_data import is_named_as_id

_FOLDS = 5  # one row in this many is held out
_MAX_HELD_OUT = 20_000
_MIN_SORTED = 0.8  # the net share of date steps that must go one way; a few rows may be late
_MIN_FILLED = 0.9  # of a column that dates the rows
_PERIODS = (["year"], ["period"])
_PEOPLE = {
    *("patient", "subject", "participant", "person", "respondent", "individual", "student"),
    *("customer", "client", "user", "member", "employee", "borrower", "applicant", "account"),
}
_MIN_CASES, _MIN_UNNAMED_CASES = 10, 30  # that have several rows
_MIN_REPEATS = 0.1  # the share of the rows that belong to an earlier row's case
_CONSTANT = 0.05  # a case's rows differ in a fixed trait this much as often as other rows do
_SAMPLE_ROWS = 20_000


@dataclass(frozen=True)
class Split:
    training: np.ndarray  # a mask of rows
    scored: np.ndarray
    kind: str  # what the scored rows are called
    how: str


def is_person(name: str) -> bool:
    """Return whether a column's name is like `patient`, `CustomerID` or `user_no`."""
    first, *rest = words(name) or [""]
    return first.removesuffix("id") in _PEOPLE and (not rest or is_named_as_id(name))


def _fixed_traits(cases: np.ndarray, others: list[np.ndarray]) -> int:
    """Count the columns that hardly change within a case, without being another name for it."""
    order = np.argsort(cases, kind="stable")
    same = np.flatnonzero(np.diff(cases[order]) == 0)[:_SAMPLE_ROWS]
    first, second, count = order[same], order[same + 1], 0
    for codes in others:
        differing = 1 - np.sum((np.bincount(codes) / len(codes)) ** 2)
        is_fixed = np.mean(codes[first] != codes[second]) < _CONSTANT * differing
        count += bool(
            is_fixed and differing * len(same) >= _MIN_CASES and codes.max() < cases.max()
        )
    return count


def case_numbers(cells: pd.Series) -> np.ndarray:
    """Number the cases. A row without a name is a case of its own."""
    numbers = pd.factorize(cells)[0]
    return np.where(numbers < 0, numbers.max() + (numbers < 0).cumsum(), numbers)


def case_column(table: pd.DataFrame, ignored: list[str]) -> str | None:
    """Return a column that names the cases, such as patients, of which there are several rows.

    It is named like an id, or else two other columns, which may be the target, are fixed by it.
    """
    table = table.drop_duplicates()
    codes = {name: pd.factorize(cells, use_na_sentinel=False)[0] for name, cells in table.items()}
    candidates = []
    for name, cells in table.drop(columns=ignored).items():
        if cells.dtype.kind in "mM" or (cells.dtype.kind == "f" and (cells.dropna() % 1).any()):
            continue
        cases, named = case_numbers(cells), is_person(str(name)) or is_named_as_id(str(name))
        sizes = np.bincount(cases)
        if len(sizes) > (1 - _MIN_REPEATS) * len(cases):
            continue
        if (sizes > 1).sum() >= (_MIN_CASES if named else _MIN_UNNAMED_CASES):
            others = [each for other, each in codes.items() if other != name]
            if named or _fixed_traits(cases, others) >= 2:
                candidates.append((is_person(str(name)), named, len(sizes), str(name)))
    return max(candidates)[-1] if candidates else None


def time_column(table: pd.DataFrame) -> str | None:
    """Return the column that dates the rows: one that they are sorted by, or else the first."""
    candidates = []
    for name, cells in table.items():
        named = DATE_WORDS.intersection(words(str(name))) - {"day"} or words(str(name)) in _PERIODS
        is_time = cells.dtype.kind == "M" or (cells.dtype.kind in "if" and named)
        if is_time and not is_birth_date(str(name)) and cells.notna().mean() >= _MIN_FILLED:
            steps = np.sign(np.diff(cells.dropna().to_numpy()).astype(np.float64))
            if cells.nunique() >= _FOLDS:
                candidates.append((abs(steps.sum()) < _MIN_SORTED * np.count_nonzero(steps), name))
    return str(min(candidates, key=lambda pair: pair[0])[1]) if candidates else None


def latest_rows(times: pd.Series) -> np.ndarray:
    """Return a mask of about the latest fifth of the rows."""
    filled = times.dropna()
    last_earlier = filled.sort_values().iloc[-min(len(filled) // _FOLDS, _MAX_HELD_OUT) - 1]
    if last_earlier == filled.max():
        last_earlier = filled[filled < last_earlier].max()
    return (times > last_earlier).to_numpy()


def held_out_rows(
    y: np.ndarray, task: str, seed: int, cases: np.ndarray | None = None
) -> np.ndarray:
    """Return a stratified mask of held-out rows. Every class keeps a row to learn from."""
    cases = np.arange(len(y)) if cases is None else cases
    folds = max(_FOLDS, -(-len(y) // _MAX_HELD_OUT))
    return hold_out(strata(pd.Series(y), task), cases, folds, np.random.default_rng(seed))


def _later_split(times: pd.Series, cases: pd.Series | None, seed: int) -> Split:
    """With `cases`, score only those that are new, and make a third of the others new as well."""
    latest, how = latest_rows(times), f"by a fit on the rows with an earlier {times.name!r}"
    if cases is None:
        return Split(~latest, latest, "latest rows", how)
    numbers = case_numbers(cases)
    drawn = np.random.default_rng(seed).random(numbers.max() + 1)[numbers] < 1 / 3
    scored = latest & (drawn | ~np.isin(numbers, numbers[~latest]))
    training = ~latest & ~np.isin(numbers, numbers[scored])
    return Split(training, scored, f"latest rows with a new {cases.name!r}", how)


def splits_of(
    X: pd.DataFrame,
    y: np.ndarray,
    task: str,
    seed: int,
    times: pd.Series | None,
    cases: pd.Series | None,
    is_grouped: bool,
) -> Iterator[Split]:
    """Yield the splits to score on, the strictest first.

    If the model `is_grouped` by the `cases`, it is not meant for further rows of known cases.
    """
    how = "by a second fit that never saw them"
    if times is not None:
        yield _later_split(times, cases, seed)
    if cases is not None:
        held_out = held_out_rows(y, task, seed, cases_of(X, y, case_numbers(cases)))
        yield Split(~held_out, held_out, f"held-out rows with a new {cases.name!r}", how)
    if not is_grouped:
        held_out = held_out_rows(y, task, seed, cases_of(X, y, None))
        yield Split(~held_out, held_out, "held-out rows", how)
