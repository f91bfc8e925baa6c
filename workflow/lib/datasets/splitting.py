"""Stratified splits, subsamples and label noise."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from selor.data.holding_out import strata
from selor.errors import InputError, suggest

LABEL = "__label__"
"""The column of targets: strings for classes, floats for regression."""
PART = "__part__"
"""The column that names the file a row came from."""

_DEFAULT_SHARE = 0.1


def split_dataset(
    frame: pd.DataFrame, split_spec: Mapping[str, Any], seed: int, *, task: str, paper_data: bool
) -> dict[str, pd.DataFrame]:
    """Return shuffled `train`, `validation` and `test` frames, with every class in `train`.

    The rows of the file `held_out`, or else a share `validation + test` of all rows, are held out
    and then divided in the ratio `validation : test`. `order` lists the files in the order in which
    their rows are joined before that.
    """
    if "order" in split_spec:
        frame = _in_order(frame, split_spec["order"])
    validation_share = split_spec.get("validation", _DEFAULT_SHARE)
    aside_share = validation_share + split_spec.get("test", _DEFAULT_SHARE)
    if "held_out" in split_spec:
        train, aside = _by_file(frame, split_spec["held_out"], seed)
    elif aside_share >= 1:
        raise InputError(
            f"split.validation and split.test add up to {aside_share:g}, which leaves no rows to "
            "train on. Make their sum less than 1."
        )
    else:
        size = _share_of(len(frame), 1 - aside_share)
        train, aside = _divide(frame, size, seed, task, every_class=True)
    if paper_data and "paper_train_share" in split_spec:
        train = cap_rows(train, _share_of(len(train), split_spec["paper_train_share"]), seed, task)
    size = _share_of(len(aside), validation_share / aside_share)
    validation, test = _divide(aside, size, seed, task, every_class=False)

    splits = {"train": train, "validation": validation, "test": test}
    if empty := [name for name, rows in splits.items() if rows.empty]:
        raise InputError(
            f"With {len(frame)} rows, the {empty[0]} split is empty. Use more rows, or change "
            "split.validation and split.test."
        )
    if task == "classify" and (unseen := sorted(set(frame[LABEL]) - set(train[LABEL]))):
        raise InputError(
            f"The {len(train)} training rows lack {len(unseen)} of the {frame[LABEL].nunique()} "
            f"classes, such as {unseen[0]!r}. Check `target` and `split`; if the target is a "
            "quantity, set `task: regress`."
        )
    return {
        name: rows.drop(columns=PART, errors="ignore").reset_index(drop=True)
        for name, rows in splits.items()
    }


def cap_rows(frame: pd.DataFrame, limit: int | None, seed: int, task: str) -> pd.DataFrame:
    """Sample at most `limit` stratified rows, with every class if possible. None keeps all."""
    if limit is not None and limit < 1:
        raise InputError(f"A limit on rows must be at least 1, not {limit}.")
    if limit is not None and limit < len(frame):
        frame, _ = _divide(frame, limit, seed, task, every_class=True)
    return frame.reset_index(drop=True)


def flip_labels(labels: pd.Series, share: float, seed: int) -> pd.Series:
    """Return a copy with `round(share * rows)` labels moved to a random other class.

    For a fixed seed, a larger share keeps the flips of a smaller one, so that the points of a noise
    sweep differ only by the added noise.
    """
    if not 0 <= share <= 1:
        raise InputError(f"The share of labels to flip must be between 0 and 1, not {share}.")
    flipped = labels.copy()
    count = round(share * len(labels))
    if count == 0:
        return flipped
    codes, classes = pd.factorize(labels, sort=True)
    if len(classes) < 2:
        raise InputError("Labels cannot be flipped with only one class. Set the noise to 0.")
    rng = np.random.default_rng(seed)
    rows = rng.permutation(len(labels))[:count]
    others = (codes + rng.integers(1, len(classes), len(labels))) % len(classes)
    flipped.iloc[rows] = classes[others[rows]]
    return flipped


def _share_of(rows: int, share: float) -> int:
    # Rounding first keeps 0.29 * 100 from becoming 28.
    return math.floor(round(rows * share, 6))


def _from_file(frame: pd.DataFrame, name: str, key: str) -> pd.Series:
    if not (in_file := frame[PART] == name).any():
        raise InputError(
            f"split.{key} is {name!r}, but no row comes from a file of that name. "
            + suggest(name, frame[PART].unique())
        )
    return in_file


def _in_order(frame: pd.DataFrame, order: list[str]) -> pd.DataFrame:
    """Put the rows of the listed files first, in that order, and any others after them."""
    listed = [frame[_from_file(frame, name, "order")] for name in order]
    return pd.concat([*listed, frame[~frame[PART].isin(order)]])


def _by_file(frame: pd.DataFrame, held_out: str, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    aside = _from_file(frame, held_out, "held_out")
    return frame[~aside].sample(frac=1, random_state=seed), frame[aside]


def _divide(
    frame: pd.DataFrame, size: int, seed: int, task: str, *, every_class: bool
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Split off `size` stratified rows, with `every_class` if asked, and shuffle both parts."""
    stratum = strata(frame[LABEL], task)
    counts = np.bincount(stratum)
    every_class = every_class and task == "classify"
    if 0 < len(counts) <= min(size, len(frame) - size) and counts.min() >= 2:
        first, rest = train_test_split(
            np.arange(len(frame)), train_size=size, stratify=stratum, random_state=seed
        )
        if not every_class or len(np.unique(stratum[first])) == len(counts):
            return frame.iloc[first], frame.iloc[rest]

    # scikit-learn refuses, or loses, very rare classes. Spreading each class evenly over [0, 1)
    # makes every prefix of the rows stratified.
    rng = np.random.default_rng(seed)
    rank = pd.Series(rng.permutation(len(frame))).groupby(stratum).rank().to_numpy() - 1
    position = (rank + rng.random(len(counts))[stratum]) / counts[stratum]
    if every_class:
        position = position - (rank == 0)
    first, rest = np.split(np.argsort(position, kind="stable"), [size])
    return frame.iloc[rng.permutation(first)], frame.iloc[rng.permutation(rest)]
