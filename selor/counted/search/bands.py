"""The training rows in bands of like rows, so that bit counts give a rule's mean and variance."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from selor.data.ragged import offsets_of
from selor.logic.evidence import Evidence
from selor.logic.matrix import unpacked

_BANDS = 8  # of each class
_MOST_BANDS = 64
_ATOMS_AT_ONCE = 64
_FLOOR = 0.01  # risks far under this are all alike


def log_odds(probabilities: np.ndarray) -> np.ndarray:
    """The variance of plain probabilities shrinks near 0 and 1, and would favour too sure rules."""
    return np.log((probabilities + _FLOOR) / (1 - probabilities + _FLOOR))


@dataclass(frozen=True, eq=False)
class Bands:
    """The search counts a rule's rows in each band, and takes each row for its band's mean."""

    bands: np.ndarray  # (slots,) each row's band; -1 for a slot without a row
    band_classes: np.ndarray  # (bands,) all 0 in regression
    band_means: np.ndarray  # (values, bands)

    @classmethod
    def of_guidance(cls, evidence: Evidence, guidance: np.ndarray) -> Self:
        """By class, and by the guide's `log_odds` of it. The values are those of each class."""
        classes = evidence.targets[evidence.matrix.slots]
        each = int(np.clip(_MOST_BANDS // guidance.shape[1], 1, _BANDS))
        odds = log_odds(guidance)
        shares = (1 + odds[np.arange(len(classes)), classes] / log_odds(np.ones(1))) / 2
        return cls._of(evidence, classes, (shares * each).astype(int).clip(0, each - 1), odds.T)

    @classmethod
    def of_targets(cls, evidence: Evidence) -> Self:
        """In regression. No band is wide or holds many rows. The values are y and its square."""
        y, ends = evidence.targets[evidence.matrix.slots], np.linspace(0, 1, _MOST_BANDS // 3)
        edges = np.union1d(np.quantile(y, ends), y.min() + ends * np.ptp(y))
        steps = edges.searchsorted(y, side="right")
        return cls._of(evidence, np.zeros(len(y), np.int64), steps, np.array([y, y * y]))

    @classmethod
    def _of(
        cls, evidence: Evidence, classes: np.ndarray, steps: np.ndarray, values: np.ndarray
    ) -> Self:
        used, numbers = np.unique(classes * _MOST_BANDS + steps, return_inverse=True)
        bands = np.full(len(evidence.targets), -1, np.int32)
        bands[evidence.matrix.slots] = numbers
        means = np.array([np.bincount(numbers, own) for own in values]) / np.bincount(numbers)
        return cls(bands, used // _MOST_BANDS, means)

    def laid_out(
        self, bits: np.ndarray, words: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The first fields of a `Counter`, from the `bits` in these `words` of the true matrix."""
        bands = self.bands.reshape(-1, 64)[words].ravel()
        sizes = np.bincount(bands[bands >= 0], minlength=len(self.band_classes))
        starts = offsets_of(-(-sizes // 64))
        places = np.arange(sizes.sum()) + np.repeat(
            64 * starts[:-1] - offsets_of(sizes)[:-1], sizes
        )
        origins, filled = np.zeros(64 * starts[-1], np.int64), np.zeros(64 * starts[-1], bool)
        origins[places], filled[places] = np.argsort(bands, kind="stable")[-len(places) :], True
        laid = np.empty((len(bits), starts[-1]), np.uint64)
        for first in range(0, len(bits), _ATOMS_AT_ONCE):
            own = slice(first, first + _ATOMS_AT_ONCE)
            truth = unpacked(bits[own], len(bands)).take(origins, axis=1) & filled
            laid[own] = np.packbits(truth, axis=1, bitorder="little").view("<u8")
        return laid, starts, self.band_classes, self.band_means
