"""What `explain` returns."""

import json
import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from numbers import Real
from typing import TYPE_CHECKING, Any, Self, overload

import numpy as np
import pandas as pd

from selor.data.frames import OneRow
from selor.data.words import STOP_WORDS
from selor.display.text import amount_texts
from selor.errors import InputError
from selor.lists.rule_list import RuleList
from selor.logic.evidence import Evidence
from selor.logic.notation import name_text
from selor.logic.rule import Rule
from selor.logic.task import Classification, Regression

if TYPE_CHECKING:
    from selor.display.rows import Row

_PRINTED_NAMES = 5
_SHOWN_ROWS = 10


def _listed(names: Sequence[str]) -> str:
    return ", ".join(map(name_text, names))


def _percent(share: Any) -> str:
    return f"{share:.2%}" if 0 < share < 0.01 else f"{share:.1%}"


@dataclass(frozen=True)
class Explanation:
    """One prediction, the rule that it follows from, and what else decided it.

    Attributes
    ----------
    rule : Rule
    prediction : label or float
    support : int
        The rows given to ``fit`` that the rule covers.
    probability : float
        Of the predicted class. None in regression. With ``class_weight`` it is the weighted share
        that decides; `rate` is then how often the class occurs.
    class_counts : dict
        ``support``, by label. None in regression.
    spread : float
        The standard deviation of the covered rows' targets. None in classification.
    contrast : Explanation or None
        With ``explain(X, contrast=True)``, the strongest rule that is also true of the row but
        speaks for another class. None if the row has no such rule.
    uncited : tuple of str
        The columns and words outside the rule without which the backbone's decision would turn,
        strongest first; usually none. In regression, those without which its value would move by
        over half the target's standard deviation. Neural consequents and models saved in format 1
        do not work it out, and always give none.
    base_rate : float
        The predicted class's share of all training rows. None in regression.
    weighted : bool
        Whether the model has class weights.
    threshold : float or None
        The probability from which the model predicts this class, if it was given one.
    """

    rule: Rule
    prediction: Any
    support: int
    probability: float | None = None
    class_counts: dict[Any, int] | None = None
    spread: float | None = None
    contrast: "Explanation | None" = None
    uncited: tuple[str, ...] = ()
    base_rate: float | None = field(default=None, compare=False, repr=False)
    weighted: bool = field(default=False, compare=False, repr=False)
    threshold: float | None = field(default=None, compare=False, repr=False)

    @property
    def rate(self) -> float | None:
        """The predicted class's share of the covered training rows, without any weights."""
        if self.class_counts is None or not self.support:
            return None
        return self.class_counts[self.prediction] / self.support

    def interval(self, share: float = 0.9) -> tuple[float, float]:
        """In regression, the range that holds the middle `share` of the covered rows' targets.

        A new row's target tends to lie in it more often, as its rule is chosen to centre on it.
        """
        if self.class_counts is not None:
            raise InputError("Only an amount has an interval. Classes have `class_counts`.")
        if not (isinstance(share, Real) and 0 < share < 1):
            raise InputError(f"The share must lie between 0 and 1, such as 0.9, not {share!r}.")
        if "_targets" not in vars(self):
            raise InputError(
                "An interval needs the training targets, which lists and pickled explanations do "
                "not keep. Ask a SelorRegressor to explain the row, or go by `spread`."
            )
        if not len(targets := vars(self)["_targets"]()):
            return math.nan, math.nan
        # Weibull's quantiles hold the share of new rows, where others hold that of the counted.
        low, high = np.quantile(targets, [(1 - share) / 2, (1 + share) / 2], method="weibull")
        return float(f"{low:.13g}"), float(f"{high:.13g}")  # without the rounding of standardising

    def __str__(self) -> str:
        stated, names = f"{self.rule} => {self.outcome} ({self.grounds})", self._printed_uncited
        if not names:
            return stated
        more = len(names) - _PRINTED_NAMES
        return f"{stated}; also decided by {_listed(names[:_PRINTED_NAMES])}" + (
            f" and {more} more" if more > 0 else ""
        )

    @property
    def _printed_uncited(self) -> list[str]:
        columns = self.rule._names if len(self.rule._names) > 1 else ()
        return [name for name in self.uncited if name not in STOP_WORDS or name in columns]

    @property
    def outcome(self) -> str:
        """The prediction, as it is printed."""
        if self.class_counts is None:
            return amount_texts(self.prediction, self.spread)[0]
        return str(self.prediction)

    @property
    def grounds(self) -> str:
        """What the prediction rests on, as it is printed."""
        if self.class_counts is None:
            spread = amount_texts(self.prediction, self.spread)[1]
            return f"spread {spread}; " * bool(spread) + f"{self.support:,} training rows"
        counted = f"{self.class_counts[self.prediction]:,} of {self.support:,} training rows"
        if self.weighted and self.support:
            return f"{_percent(self.rate)} against {_percent(self.base_rate)} overall; {counted}"
        return f"{self._printed_probability}; {counted}"

    @property
    def _printed_probability(self) -> str:
        least = f", threshold {self.threshold:g}" if self.threshold else ""
        digits = 3 if self.threshold and self.threshold < 0.1 else 2
        return f"probability {self.probability:.{digits}f}{least}"

    @property
    def printed_outcome(self) -> str:
        """`outcome`, in quotes if it would break a line."""
        return self.outcome if self.outcome.isprintable() else json.dumps(self.outcome)

    @property
    def cited(self) -> tuple[Rule, ...]:
        """The rules that the explanation rests on. Only a scorecard's has several."""
        return (self.rule,)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def _repr_html_(self) -> str:
        from selor.display.rows import Row, notebook_html

        # The rows that it came from are no field: it compares, prints and is stored without them.
        origin, place = vars(self).get("_origin", (None, 0))
        return notebook_html([Row(self, [], 0) if origin is None else origin._shown(place)])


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
            printed = {names: _listed(names) for names in set(self.uncited)}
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
