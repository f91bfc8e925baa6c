"""What `explain` returns."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self, overload

import numpy as np
import pandas as pd

from selor.data.frames import OneRow
from selor.explanation import Explanation, listed_names
from selor.lists.rule_list import RuleList
from selor.logic.evidence import Evidence
from selor.logic.task import Classification, Regression

if TYPE_CHECKING:
    from selor.display.rows import Row

_SHOWN_ROWS = 10


def distinct_rows(rules: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `np.unique` along the first axis with its inverse, which is many times slower."""
    if len(rules) == 1:
        return rules, np.zeros(1, np.int64)
    order = np.lexsort(rules.T[::-1])
    ordered, new = rules[order], np.ones(len(rules), bool)
    new[1:] = (ordered[1:] != ordered[:-1]).any(axis=1)
    places = np.empty(len(rules), np.int64)
    places[order] = new.cumsum() - 1
    return ordered[new], places


@dataclass(frozen=True, eq=False, repr=False)
class Explanations(Sequence[Explanation]):
    """One `Explanation` for each row. Rows share their rules, so each is worked out once."""

    evidence: Evidence | RuleList
    numbers: np.ndarray  # (distinct rules, length) atom numbers
    sums: np.ndarray  # (distinct rules, sums)
    consequents: np.ndarray  # (distinct rules, width)
    chosen: np.ndarray  # (rows,) each row's place among the distinct rules
    contrasts: "Explanations | None" = None  # for the same rows; "always" stands for none
    uncited: np.ndarray | None = None  # (rows,) tuples of names; None if the model cannot tell
    given: pd.DataFrame | OneRow | None = None  # the rows as they came
    labels: pd.Index | None = None  # X's index, if it does more than count from 0
    _worked_out: list[Explanation] = field(default_factory=list)  # copies and slices share it

    @classmethod
    def of(
        cls,
        evidence: Evidence,
        rules: np.ndarray,
        consequents: Callable[[np.ndarray, np.ndarray, Evidence], np.ndarray],
    ) -> Self:
        """From each row's rule as atom numbers, and what follows from rules and their sums."""
        numbers, chosen = distinct_rows(rules)
        sums = evidence.sums(numbers)
        return cls(evidence, numbers, sums, consequents(numbers, sums, evidence), chosen)

    @property
    def classes(self) -> np.ndarray:
        """The number of the class that each distinct rule predicts."""
        assert isinstance(self.evidence.task, Classification)
        return self.evidence.task.decide(self.consequents)

    @property
    def predictions(self) -> np.ndarray:
        """The label or amount that each distinct rule predicts."""
        task = self.evidence.task
        if isinstance(task, Regression):
            return task.decode(self.consequents)
        return np.array(task.labels)[self.classes]

    @property
    def sides(self) -> np.ndarray:
        """What each distinct rule speaks for: a class's number, or 1 for a high amount."""
        if isinstance(self.evidence.task, Regression):
            return (self.consequents[:, 0] > 0).astype(int)
        return self.classes

    @property
    def probabilities(self) -> np.ndarray:
        """Each distinct rule's probability of its class."""
        return self.consequents[np.arange(len(self.consequents)), self.classes]

    @cached_property
    def cells(self) -> pd.DataFrame | None:
        """The rows as they were given, under X's index."""
        frame = pd.DataFrame(self.given) if isinstance(self.given, OneRow) else self.given
        return frame if frame is None or self.labels is None else frame.set_axis(self.labels)

    @property
    def _distinct(self) -> list[Explanation]:
        if not self._worked_out:
            self._worked_out[:] = self._explained()
        return self._worked_out

    def _explained(self) -> list[Explanation]:
        pool, task = self.evidence.pool, self.evidence.task
        rules = (pool.rule(row, self.evidence.connective.name) for row in self.numbers.tolist())
        fields: dict[str, list[Any]] = {
            "rule": [rule._read_by(self.evidence.schema.by_name) for rule in rules],
            "prediction": self.predictions.tolist(),
            "support": task.support(self.sums).astype(int).tolist(),
        }
        if isinstance(task, Regression):
            fields["spread"] = task.spread(self.sums).tolist()
        else:
            counts = self.sums.astype(int).tolist()
            fields["probability"] = self.probabilities.tolist()
            fields["class_counts"] = [dict(zip(task.labels, row, strict=True)) for row in counts]
            everyone = task.consequents(self.evidence.totals[None])[0]
            fields["base_rate"] = everyone[self.classes].tolist()
            fields["weighted"] = [task.weights is not None] * len(counts)
            own, least = task.threshold or (None, None)
            fields["threshold"] = [least if c == own else None for c in self.classes.tolist()]
        rows = zip(*fields.values(), strict=True)
        found = [Explanation(**dict(zip(fields, row, strict=True))) for row in rows]
        if isinstance(task, Regression) and isinstance(self.evidence, Evidence):
            for explanation, numbers in zip(found, self.numbers, strict=True):
                vars(explanation)["_targets"] = partial(self.evidence.covered_targets, numbers)
        return found

    def __len__(self) -> int:
        return len(self.chosen)

    @overload
    def __getitem__(self, place: int) -> Explanation: ...
    @overload
    def __getitem__(self, place: slice) -> Self: ...
    def __getitem__(self, place: int | slice) -> Explanation | Self:
        if isinstance(place, slice):
            contrasts = None if self.contrasts is None else self.contrasts[place]
            uncited = None if self.uncited is None else self.uncited[place]
            cells = None if self.cells is None else self.cells.iloc[place]
            labels = None if self.labels is None else self.labels[place]
            parts: dict[str, Any] = {"contrasts": contrasts, "uncited": uncited, "given": cells}
            return replace(self, chosen=self.chosen[place], labels=labels, **parts)
        own: dict[str, Any] = {} if self.given is None else {"_origin": (self, place)}
        if self.uncited is not None and self.uncited[place]:
            own["uncited"] = self.uncited[place]
        if self.contrasts is not None and (contrast := self.contrasts[place]).rule.atoms:
            own["contrast"] = contrast
        shared = self._distinct[self.chosen[place]]
        if not own:
            return shared
        explanation = object.__new__(type(shared))  # several times faster than `replace`
        vars(explanation).update(vars(shared), **own)
        return explanation

    def _as_printed(self) -> Self:
        """Without the stop words among the uncited names."""
        if self.uncited is None:
            return self
        names = (tuple(explanation._printed_uncited) for explanation in self)
        return replace(self, uncited=np.fromiter(names, object, len(self)))

    def _shown(self, place: int) -> "Row":
        from selor.display.rows import Row

        if self.cells is None:
            return Row(self[place], [], 0)
        (values,), kinds = self.cells.iloc[[place]].to_dict("records"), self.evidence.schema.kinds
        return Row.of(self[place], values, kinds, label=self.cells.index[place])

    def _repr_html_(self) -> str:
        from selor.display.rows import notebook_html

        shown = range(min(len(self), _SHOWN_ROWS))
        return notebook_html(list(map(self._shown, shown)), len(self) - _SHOWN_ROWS)

    def __repr__(self) -> str:
        more = [f"... and {left:,} more"] if (left := len(self) - _SHOWN_ROWS) > 0 else []
        return "\n".join([*map(str, self[:_SHOWN_ROWS]), *more]) or "no explanations"

    def to_frame(self, index: bool | None = None) -> pd.DataFrame:
        """One row for each explanation, with the rule as printed.

        The columns are prediction, probability (in regression, spread), rule and support; with
        class weights also rate and base_rate. With contrasts they follow again as
        contrast_prediction and so on, empty where a row has none. Last comes uncited, with commas
        between its names, if the model works that out.

        Parameters
        ----------
        index : bool, optional
            True gives the frame X's index, so that ``X.join(...)`` matches the rows. False numbers
            them from 0, as does the default, which warns if X had an index of its own.
        """
        if index is None and self.labels is not None:
            warnings.warn(
                "X has an index of its own, but to_frame() numbers the rows from 0, so joining the "
                "two would mix up their rows. Pass index=True for X's index, or index=False.",
                stacklevel=2,
            )
        frame = self._rule_frame()
        if self.uncited is not None:
            printed = {names: listed_names(names) for names in set(self.uncited)}
            frame["uncited"] = pd.array([printed[names] for names in self.uncited], "str")
        return frame.set_axis(self.cells.index) if index and self.cells is not None else frame

    def _rule_frame(self) -> pd.DataFrame:
        certainty = "spread" if isinstance(self.evidence.task, Regression) else "probability"
        distinct = pd.DataFrame(
            [(e.prediction, getattr(e, certainty), str(e.rule), e.support) for e in self._distinct],
            columns=["prediction", certainty, "rule", "support"],
        )
        if getattr(self.evidence.task, "weights", None):
            distinct["rate"] = np.array([e.rate for e in self._distinct], np.float64)
            distinct["base_rate"] = [e.base_rate for e in self._distinct]
        frame = distinct.take(self.chosen).reset_index(drop=True)
        if self.contrasts is None:
            return frame
        # Nullable types, or the empty cells would turn whole numbers and Booleans into floats.
        contrasts = self.contrasts.to_frame()
        exact = contrasts.select_dtypes(["integer", "bool"])
        contrasts[exact.columns] = exact.convert_dtypes()
        found = np.count_nonzero(self.contrasts.numbers, axis=1)[self.contrasts.chosen] > 0
        return frame.join(contrasts[found].add_prefix("contrast_"))
