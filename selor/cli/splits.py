"""Which rows `selor fit` scores on: rows of new cases and of later times, where a file has them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from selor.columns.names import is_birth_date, is_named_as_date, words
from selor.data.holding_out import cases_of, hold_out, strata
from selor.data.training_data import is_named_as_id

_FOLDS = 5  # one row in this many is held out
_MAX_HELD_OUT = 20_000
_MIN_SORTED = 0.8  # the net share of date steps that must go one way; a few rows may be late
_MIN_FILLED = 0.5  # of a column that dates the rows
_MIN_TIMES = 3
_YEAR_WORDS, _YEARS = {"year", "yr", "jahr", "season"}, (1900, 2100)
_OTHER_YEARS = {"model", "built", "build", "founded", "release", "graduation"}  # of a trait
_PERIOD = r"(?:FY ?)?(?:19|20)\d\d[-/ ]?(?:[QH][1-4]|[WM]?\d\d)"  # which sorts as it is written
_PEOPLE = {
    *("patient", "subject", "participant", "person", "respondent", "individual", "student"),
    *("customer", "client", "user", "member", "employee", "borrower", "applicant", "account"),
    *("mrn", "speaker", "author", "email", "player", "driver", "kunde", "kunden", "cliente"),
}
_MIN_CASES, _MIN_UNNAMED_CASES = 10, 30  # that have several rows
_MIN_REPEATS = 0.1  # the share of the rows that belong to an earlier row's case
_CONSTANT = 0.05  # a case's rows differ in a fixed trait this much as often as other rows do
_ALIKE = 0.25  # and in a measurement by this share of the usual squared difference
_SAMPLE_ROWS = 20_000


@dataclass(frozen=True)
class Split:
    training: np.ndarray  # a mask of rows
    scored: np.ndarray
    kind: str  # what the scored rows are called
    how: str


def is_person(name: str) -> bool:
    """Return whether a column's name is like `patient`, `CustomerID` or `user_email`."""
    first, *rest = words(name) or [""]
    names_one = rest in ([], ["name"], ["email"], ["code"]) or is_named_as_id(name)
    return first.removesuffix("id") in _PEOPLE and names_one


def _pairs(cases: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return pairs of rows that belong to one case."""
    order = np.argsort(cases, kind="stable")
    same = np.flatnonzero(np.diff(cases[order]) == 0)[:_SAMPLE_ROWS]
    return order[same], order[same + 1]


def _is_fixed(codes: np.ndarray, cases: np.ndarray, pairs: tuple[np.ndarray, np.ndarray]) -> bool:
    """Whether a column hardly changes within a case, without being another name for it."""
    first, second = pairs
    differing = 1 - np.sum((np.bincount(codes) / len(codes)) ** 2)
    is_fixed = np.mean(codes[first] != codes[second]) < _CONSTANT * differing
    return bool(is_fixed and differing * len(first) >= _MIN_CASES and codes.max() < cases.max())


def _is_alike(numbers: pd.Series, pairs: tuple[np.ndarray, np.ndarray]) -> bool:
    """Whether a case's measurements lie close together, as one speaker's pitch does."""
    ranks = numbers.rank().to_numpy()
    gaps = pd.Series(ranks[pairs[0]] - ranks[pairs[1]]).dropna()
    return bool(0 < (gaps**2).mean() < _ALIKE * 2 * numbers.rank().var())


def case_numbers(cells: pd.Series) -> np.ndarray:
    """Number the cases. A row without a name is a case of its own."""
    numbers = pd.factorize(cells)[0]
    return np.where(numbers < 0, numbers.max() + (numbers < 0).cumsum(), numbers)


def case_column(table: pd.DataFrame, target: str, ignored: Sequence[str] = ()) -> str | None:
    """Return a column that names the cases, such as patients, of which there are several rows.

    It is named like an id, or it fixes two other columns. Strings need only fix the target, or go
    with similar values in two measurements.
    """
    table = table.drop_duplicates()
    codes = {name: pd.factorize(cells, use_na_sentinel=False)[0] for name, cells in table.items()}
    measurements = table.drop(columns=target).select_dtypes("number")
    candidates = []
    for name, cells in table.drop(columns=[target, *ignored]).items():
        if cells.dtype.kind in "mM" or (cells.dtype.kind == "f" and (cells.dropna() % 1).any()):
            continue
        cases, named = case_numbers(cells), is_person(str(name)) or is_named_as_id(str(name))
        sizes = np.bincount(cases)
        repeats_enough = (sizes > 1).sum() >= (_MIN_CASES if named else _MIN_UNNAMED_CASES)
        if len(sizes) > (1 - _MIN_REPEATS) * len(cases) or not repeats_enough:
            continue
        pairs = _pairs(cases)
        fixed = [
            other for other in codes if other != name and _is_fixed(codes[other], cases, pairs)
        ]
        is_case = named or len(fixed) >= 2
        if not is_case and cells.dtype == "category":
            alike = sum(_is_alike(numbers, pairs) for _, numbers in measurements.items())
            is_case = target in fixed or alike >= 2
        if is_case:
            candidates.append((is_person(str(name)), named, len(sizes), str(name)))
    return max(candidates)[-1] if candidates else None


def _as_times(cells: pd.Series) -> pd.Series | None:
    """Return cells that sort by time, if the column holds dates, years or quarters."""
    name = words(str(cells.name))
    if cells.dtype == "category":
        periods = cells.cat.categories.astype("str")
        is_period = len(periods) and periods.str.fullmatch(_PERIOD).all()
        return cells.cat.codes.where(cells.notna()).rename(str(cells.name)) if is_period else None
    if cells.dtype.kind in "if" and _YEAR_WORDS.intersection(name):
        are_years = cells.dropna().between(*_YEARS).all() or name == ["year"]
        return cells if are_years and _OTHER_YEARS.isdisjoint(name) else None
    counts_days = (
        cells.dtype.kind in "if" and is_named_as_date(str(cells.name)) and "day" not in name
    )
    return cells if cells.dtype.kind == "M" or counts_days else None


def row_times(table: pd.DataFrame) -> pd.Series | None:
    """Return the times of the rows: those that they are sorted by, or else the likeliest.

    Dates go before years, and the column `date` before others. Of the rest, the latest dates are
    nearest to the outcome, as an order's are beside those of the customer's signing up.
    """
    candidates = []
    for name, cells in table.items():
        times = None if is_birth_date(str(name)) else _as_times(cells)
        if times is None or times.notna().mean() < _MIN_FILLED or times.nunique() < _MIN_TIMES:
            continue
        steps = np.sign(np.diff(times.dropna().to_numpy()).astype(np.float64))
        is_sorted = abs(steps.sum()) >= _MIN_SORTED * np.count_nonzero(steps)
        is_date, is_full = times.dtype.kind == "M", times.notna().mean() >= 0.9
        lateness = times.median().timestamp() if is_date else 0
        rank = is_sorted, is_full, is_date, words(str(name)) == ["date"], lateness
        candidates.append((rank, times))
    return max(candidates, key=lambda pair: pair[0])[1] if candidates else None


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
