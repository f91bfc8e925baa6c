"""The sequence of explanations that `explain` returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any, Protocol, Self, overload

import numpy as np
import pandas as pd

from selor.base.explanation import Explanation, listed_names
from selor.base.intervals import Intervals
from selor.columns.schema import Schema
from selor.data.frames import OneRow
from selor.errors import InputError
from selor.rules.connectives import Connective
from selor.rules.counts import Counts
from selor.rules.pool import NULL, Pool
from selor.rules.task import Classification, Regression, Task

if TYPE_CHECKING:
    from selor.base.display import Row

_SHOWN_ROWS = 10


class CountedRules(Protocol):
    """What explanations need from a model's `Counts`, a rule list or a scorecard."""

    @property
    def schema(self) -> Schema: ...
    @property
    def task(self) -> Task: ...
    @property
    def pool(self) -> Pool: ...
    @property
    def connective(self) -> Connective: ...
    @property
    def totals(self) -> np.ndarray: ...


def distinct_rows(rules: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the unique rows and their inverse, many times faster than `np.unique` does."""
    if len(rules) == 1:
        return rules, np.zeros(1, np.int64)
    order = np.lexsort(rules.T[::-1])
    ordered, new = rules[order], np.ones(len(rules), bool)
    new[1:] = (ordered[1:] != ordered[:-1]).any(axis=1)
    inverse = np.empty(len(rules), np.int64)
    inverse[order] = new.cumsum() - 1
    return ordered[new], inverse


@dataclass(frozen=True, eq=False, repr=False)
class Explanations(Sequence[Explanation]):
    """One `Explanation` for each row. Rows share their rules, so each rule is computed once."""

    counts: CountedRules
    numbers: np.ndarray  # (distinct rules, length) atom numbers
    sums: np.ndarray  # (distinct rules, sums)
    consequents: np.ndarray  # (distinct rules, n_outputs)
    chosen: np.ndarray  # (rows,) each row's index among the distinct rules
    contrasts: "Explanations | None" = None  # for the same rows; "always" stands for none
    uncited: np.ndarray | None = None  # (rows,) tuples of names; None if the model cannot tell
    given: pd.DataFrame | OneRow | None = None  # the rows as the user gave them
    labels: pd.Index | None = None  # X's index, unless it only counts from 0
    intervals: Intervals | None = None
    weights: np.ndarray | None = None  # (distinct rules, length), if the model's atoms have them
    # Copies and slices share these two.
    _cache: list[Explanation] = field(default_factory=list)
    _bounds_by_level: dict[float, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        counts: Counts,
        rules: np.ndarray,
        consequents: Callable[[np.ndarray, np.ndarray, Counts], np.ndarray],
        uncited: np.ndarray | None = None,
        intervals: Intervals | None = None,
    ) -> Self:
        """Build from each row's atom numbers, and a function that gives the rules' consequents."""
        numbers, chosen = distinct_rows(rules)
        sums = counts.sums(numbers)
        stated = consequents(numbers, sums, counts)
        return cls(counts, numbers, sums, stated, chosen, uncited=uncited, intervals=intervals)

    @property
    def classes(self) -> np.ndarray:
        """The number of the class that each distinct rule predicts."""
        assert isinstance(self.counts.task, Classification)
        return self.counts.task.decide(self.consequents)

    @property
    def predictions(self) -> np.ndarray:
        """The label or amount that each distinct rule predicts."""
        task = self.counts.task
        if isinstance(task, Regression):
            return task.decode(self.consequents)
        return np.array(task.labels)[self.classes]

    @property
    def sides(self) -> np.ndarray:
        """What each distinct rule speaks for: a class's number, or 1 for a high amount."""
        if isinstance(self.counts.task, Regression):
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
    def _index(self) -> pd.Index:
        if self.labels is not None:
            return self.labels
        return self.given.index if isinstance(self.given, pd.DataFrame) else pd.RangeIndex(1)

    @property
    def _distinct(self) -> list[Explanation]:
        if not self._cache:
            explanations = self._explained()
            for index, explanation in enumerate(explanations):
                vars(explanation)["_source"] = self, index
            self._cache[:] = explanations
        return self._cache

    def _bounds(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the ends of each distinct rule's interval."""
        if not isinstance(self.counts.task, Regression):
            raise InputError("Only an amount has an interval, but this model predicts classes.")
        if not (isinstance(level, Real) and 0 < level < 1):
            raise InputError(f"The share must lie between 0 and 1, such as 0.9, not {level!r}.")
        if self.intervals is None:
            raise InputError("This model was saved without intervals. Fit it again to get them.")
        if level not in self._bounds_by_level:
            self._bounds_by_level[level] = self.intervals.bounds(self, float(level))
        return self._bounds_by_level[level]

    def _explained(self) -> list[Explanation]:
        pool, task = self.counts.pool, self.counts.task
        rules = (pool.rule(row, self.counts.connective.name) for row in self.numbers.tolist())
        fields: dict[str, list[Any]] = {
            "rule": [rule._read_by(self.counts.schema.by_name) for rule in rules],
            "prediction": self.predictions.tolist(),
            "support": task.support(self.sums).astype(int).tolist(),
        }
        if isinstance(task, Regression):
            fields["spread"] = task.spread(self.sums).tolist()
        else:
            counts = self.sums.astype(int).tolist()
            fields["probability"] = self.probabilities.tolist()
            fields["class_counts"] = [dict(zip(task.labels, row, strict=True)) for row in counts]
            base_rates = task.consequents(self.counts.totals[None])[0]
            fields["base_rate"] = base_rates[self.classes].tolist()
            fields["weighted"] = [task.weights is not None] * len(counts)
            flagged, cut_off = task.threshold or (None, None)
            fields["threshold"] = [cut_off if c == flagged else None for c in self.classes.tolist()]
        if self.weights is not None:
            pairs = zip(self.weights, self.numbers, strict=True)
            fields["weights"] = [tuple(each[atoms != NULL].tolist()) for each, atoms in pairs]
        rows = zip(*fields.values(), strict=True)
        return [Explanation(**dict(zip(fields, row, strict=True))) for row in rows]

    def __len__(self) -> int:
        return len(self.chosen)

    @overload
    def __getitem__(self, position: int) -> Explanation: ...
    @overload
    def __getitem__(self, position: slice) -> Self: ...
    def __getitem__(self, position: int | slice) -> Explanation | Self:
        if isinstance(position, slice):
            contrasts = None if self.contrasts is None else self.contrasts[position]
            uncited = None if self.uncited is None else self.uncited[position]
            cells = None if self.cells is None else self.cells.iloc[position]
            labels = None if self.labels is None else self.labels[position]
            sliced: dict[str, Any] = {"contrasts": contrasts, "uncited": uncited, "given": cells}
            return replace(self, chosen=self.chosen[position], labels=labels, **sliced)
        row_fields: dict[str, Any] = {} if self.given is None else {"_origin": (self, position)}
        if self.uncited is not None and self.uncited[position]:
            row_fields["uncited"] = self.uncited[position]
        if self.contrasts is not None and (contrast := self.contrasts[position]).rule.atoms:
            row_fields["contrast"] = contrast
        shared = self._distinct[self.chosen[position]]
        if not row_fields:
            return shared
        explanation = object.__new__(type(shared))  # several times faster than `replace`
        vars(explanation).update(vars(shared), **row_fields)
        return explanation

    def _as_printed(self) -> Self:
        """Return a copy without the stop words among the uncited names."""
        if self.uncited is None:
            return self
        names = (tuple(explanation._printed_uncited) for explanation in self)
        return replace(self, uncited=np.fromiter(names, object, len(self)))

    def _shown(self, position: int) -> "Row":
        from selor.base.display import Row

        if self.cells is None:
            return Row(self[position], [], 0)
        (values,), kinds = self.cells.iloc[[position]].to_dict("records"), self.counts.schema.kinds
        return Row.of(self[position], values, kinds, label=self.cells.index[position])

    def _repr_html_(self) -> str:
        from selor.base.display import notebook_html

        shown = range(min(len(self), _SHOWN_ROWS))
        return notebook_html(list(map(self._shown, shown)), len(self) - _SHOWN_ROWS)

    def __repr__(self) -> str:
        more = [f"... and {left:,} more"] if (left := len(self) - _SHOWN_ROWS) > 0 else []
        return "\n".join([*map(str, self[:_SHOWN_ROWS]), *more]) or "no explanations"

    def to_frame(self, index: bool = True, *, interval: float | None = None) -> pd.DataFrame:
        """Return a DataFrame with one row for each explanation, and the rule as printed.

        The columns are prediction, probability (in regression, spread), rule and support. An
        additive model adds weights, as tuples, and class weights add rate and base_rate. With
        contrasts the columns follow again as contrast_prediction and so on, empty where a row has
        none. Last comes uncited, with commas between its names, if the model works that out.

        Parameters
        ----------
        index : bool, default=True
            True keeps X's index, so that ``X.join(...)`` matches the rows. False numbers the rows
            from 0.
        interval : float, optional
            In regression, a share such as 0.9. The columns low and high then follow the
            prediction, with the ends of `Explanation.interval`.
        """
        frame = self._rule_frame()
        if interval is not None:
            for position, ends in enumerate(self._bounds(interval)):
                frame.insert(1 + position, ("low", "high")[position], ends[self.chosen])
        if self.uncited is not None:
            printed = {names: listed_names(names) for names in set(self.uncited)}
            frame["uncited"] = pd.array([printed[names] for names in self.uncited], "str")
        if not index or self.given is None:
            return frame
        return frame.set_axis(self._index)

    def _rule_frame(self) -> pd.DataFrame:
        certainty = "spread" if isinstance(self.counts.task, Regression) else "probability"
        distinct = pd.DataFrame(
            [(e.prediction, getattr(e, certainty), str(e.rule), e.support) for e in self._distinct],
            columns=["prediction", certainty, "rule", "support"],
        )
        if self.weights is not None:
            distinct["weights"] = pd.Series([e.weights for e in self._distinct], dtype=object)
        if getattr(self.counts.task, "weights", None):
            distinct["rate"] = np.array([e.rate for e in self._distinct], np.float64)
            distinct["base_rate"] = [e.base_rate for e in self._distinct]
        frame = distinct.take(self.chosen).reset_index(drop=True)
        if self.contrasts is None:
            return frame
        # Nullable types, or the empty cells would turn whole numbers and Booleans into floats.
        contrasts = self.contrasts.to_frame()
        exact = contrasts.select_dtypes(["integer", "bool"])
        contrasts[exact.columns] = exact.convert_dtypes()
        has_contrast = np.count_nonzero(self.contrasts.numbers, axis=1)[self.contrasts.chosen] > 0
        return frame.join(contrasts[has_contrast].add_prefix("contrast_"))
