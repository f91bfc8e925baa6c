"""LIME (Ribeiro, Singh and Guestrin 2016), through the `lime` package.

The package is given numbers for words, categories and quartiles, never cells. So it meets no
missing cell or unseen category, and none of the conditions that it would print is used.

It fits a linear model to the base model around the row. The explanation is the conditions with a
positive weight for the predicted class (C.4). It draws 3,000 samples of a text (C.4). The 5,000 of
a table and the ten features are the package's defaults.

The package is given numbers for words, categories and quartiles, and they are turned back into rows
for the model. Our choices: words are SELOR's, without regard to case. A drawn quartile becomes a
training value from that quartile, where the package would draw from a truncated normal. In a table
with texts, each word is a feature that is present half the time.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from selor.data.rows import Rows
from selor.errors import import_extra
from selor.rules.rule import Rule

from .conditions import strongest
from .interface import NO_SUPPORT, OK, OUT_OF_BUDGET, Reason, require_positive
from .neighbourhood import Model, Neighbourhood, PostHoc

_BACKGROUND = 5000  # training rows from which the package counts how frequent each code is


@dataclass(frozen=True)
class LimeSettings:
    text_samples: int = 3000  # C.4
    table_samples: int = 5000  # the package's default, as is the next
    features: int = 10  # the most in the linear model
    budget: int = 5000  # altered rows that the model may see for one explanation
    batch_size: int = 1000  # rows in one call of the model

    def __post_init__(self) -> None:
        require_positive(self, *vars(self))


class Lime(PostHoc):
    def __init__(
        self,
        model: Model,
        training_rows: Rows,
        settings: LimeSettings,
        seed: int,
        checkpoints: Path | None = None,
    ) -> None:
        super().__init__(model, training_rows, seed, checkpoints)
        self.settings = settings
        self._text = import_extra("lime.lime_text", "explainers")
        self._tabular = import_extra("lime.lime_tabular", "explainers")

    def _explain_row(
        self, around: Neighbourhood, prediction: int, rng: np.random.Generator
    ) -> Reason:
        conditions = around.cell_atoms + [[word] for word in around.words]
        if not conditions:
            return Reason(Rule(), prediction, NO_SUPPORT)
        settings = self.settings
        wanted = settings.table_samples if around.columns else settings.text_samples
        options = {
            "labels": [prediction],
            "num_features": settings.features,
            "num_samples": min(wanted, settings.budget),
        }
        explain = self._explain_table if around.columns else self._explain_text
        weights = explain(around, rng, options).local_exp[prediction]
        rule = strongest([(conditions[i], weight) for i, weight in weights], settings.features)
        if wanted > settings.budget:
            return Reason(rule, prediction, OUT_OF_BUDGET)
        return Reason(rule, prediction, OK if rule.atoms else NO_SUPPORT)

    def _query(self, around: Neighbourhood, donors: np.ndarray, kept: np.ndarray) -> np.ndarray:
        size = self.settings.batch_size
        batches = [slice(start, start + size) for start in range(0, len(kept), size)]
        return np.concatenate([self.model(around.copies(donors[b], kept[b], "")) for b in batches])

    def _explain_text(
        self, around: Neighbourhood, rng: np.random.Generator, options: dict[str, Any]
    ) -> Any:
        def predict(texts: list[str]) -> np.ndarray:
            kept = np.zeros((len(texts), len(around.words)), bool)
            for flags, text in zip(kept, texts, strict=True):
                flags[list(map(int, text.split()))] = True
            return self._query(around, np.zeros((len(texts), 0), int), kept)

        explainer = self._text.LimeTextExplainer(random_state=int(rng.integers(2**32)))
        numbers = " ".join(map(str, range(len(around.words))))
        return explainer.explain_instance(numbers, predict, **options)

    def _explain_table(
        self, around: Neighbourhood, rng: np.random.Generator, options: dict[str, Any]
    ) -> Any:
        """Explain a table's row. The words of its texts are features, each kept half the time."""
        codes = np.column_stack([self._codes(around, name) for name in around.columns])
        width = len(around.columns)

        def predict(samples: np.ndarray) -> np.ndarray:
            drawn = samples[:, :width].astype(int)
            donors = np.column_stack(
                [_draw_donors(codes[:, i], drawn[:, i], rng) for i in range(width)]
            )
            donors[0] = around.row_index  # the package's first sample is the row itself
            return self._query(around, donors, samples[:, width:] == 1)

        background = codes[rng.integers(around.row_index, size=_BACKGROUND)]
        halves = np.tile(np.arange(_BACKGROUND)[:, None] % 2, len(around.words))
        row = np.concatenate([codes[around.row_index], np.ones(len(around.words))])
        explainer = self._tabular.LimeTabularExplainer(
            np.hstack([background, halves]),
            categorical_features=range(len(row)),
            discretize_continuous=False,
            random_state=int(rng.integers(2**32)),
        )
        return explainer.explain_instance(row, predict, **options)

    def _codes(self, around: Neighbourhood, name: str) -> np.ndarray:
        """Return each donor's category or quartile, or -1 where its cell is missing."""
        cells = around.donors[name]
        if name not in self.cuts:
            return cells.cat.codes.to_numpy(np.int64)
        passed = sum((cells >= cut).to_numpy(np.int64) for cut in self.cuts[name])
        return np.where(cells.isna(), -1, passed)


def _draw_donors(codes: np.ndarray, wanted: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw, for each wanted code, a random donor that has it."""
    order = np.argsort(codes, kind="stable")
    first, end = (codes[order].searchsorted(wanted, side) for side in ("left", "right"))
    return order[rng.integers(first, end)]
