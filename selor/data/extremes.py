"""Targets that lie far from all others, as a typing slip or a code such as -9999 does."""

import logging

import numpy as np

log = logging.getLogger(__name__)

_GAP = 5  # times as far from the median as any other target
_MOST_VALUES = 5
_MOST_SHARE = 0.1  # of the rows whose target is not the median
_FEWEST_OTHERS = 10  # distinct distances; among fewer, a gap says little


def usual_range(values: np.ndarray) -> list[float] | None:
    """The least and greatest of the values that are not extreme; None if no value is."""
    away = np.abs(values - np.median(values))
    distances, counts = np.unique(away[away > 0], return_counts=True)
    for kept in range(max(_FEWEST_OTHERS, len(distances) - _MOST_VALUES), len(distances)):
        few = counts[kept:].sum() <= _MOST_SHARE * counts.sum()
        if few and distances[kept] > _GAP * distances[kept - 1]:
            usual = values[away < distances[kept]]
            return [float(usual.min()), float(usual.max())]
    return None


def note_extremes(values: np.ndarray, usual: list[float]) -> None:
    extreme = np.flatnonzero((values < usual[0]) | (values > usual[1]))
    named = ", ".join(f"{value:,.10g}" for value in np.unique(values[extreme]))
    log.warning(
        f"The target is extreme in {len(extreme):,} row(s): {named}, where all others lie from "
        f"{usual[0]:,.10g} to {usual[1]:,.10g}. The model learns it as the end of that "
        "range, but a rule that covers it predicts a mean that includes it. If it is a slip, or a "
        "code for a missing value, correct it or leave its rows out.",
        extra={"topic": "the target is extreme"},
    )
