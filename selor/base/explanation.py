"""The explanation of one row."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from selor.base.formatting import amount_texts
from selor.columns.schema import Schema
from selor.data.words import STOP_WORDS
from selor.errors import InputError
from selor.rules.notation import name_text
from selor.rules.rule import Rule

_PRINTED_NAMES = 5


def word_name(word: str, schema: Schema) -> str:
    """Return a word as it is listed. It is quoted if it also names one of several columns."""
    return f'"{word}"' if word in schema.kinds and len(schema.kinds) > 1 else word


def listed_names(names: Sequence[str]) -> str:
    return ", ".join(map(name_text, names))


def _percent(share: Any) -> str:
    return f"{share:.2%}" if 0 < share < 0.01 else f"{share:.1%}"


def _signed(weight: float) -> str:
    return "+" * (weight > 0) + amount_texts(float(f"{weight:.3g}"), None)[0]


@dataclass(frozen=True)
class Explanation:
    """One prediction, the rule that it follows from, and what else decided it.

    Attributes
    ----------
    rule : Rule
    prediction : label or float
    support : int
        The number of rows given to ``fit`` that the rule covers.
    probability : float
        The predicted class's probability. None in regression. Class weights leave it a frequency.
        It may be calibrated, whereas `rate` is the plain share of the covered rows.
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
        over half the target's standard deviation. Only counted consequents work it out; the
        others always give none.
    weights : tuple of float or None
        In an additive model, what each of ``rule.atoms`` adds to the predicted class's log-odds,
        or to the predicted amount. None in other models, and in a contrast.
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
    weights: tuple[float, ...] | None = field(default=None, kw_only=True)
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
        """Return a range that holds the target of this `share` of new rows. Regression only.

        The range is calibrated on rows that the fit held out, and a share that these are too few
        to support is refused. The share holds over all new rows, not within each rule.
        """
        if self.class_counts is not None:
            raise InputError("Only an amount has an interval. Classes have `class_counts`.")
        if "_source" not in vars(self):
            raise InputError(
                "A pickled explanation has no interval, and nor has a scorecard's single rule. "
                "Ask the model to explain the row."
            )
        explanations, index = vars(self)["_source"]
        lows, highs = explanations._bounds(share)
        return float(lows[index]), float(highs[index])

    def __str__(self) -> str:
        stated, names = f"{self.rule} => {self.outcome} ({self.grounds})", self._printed_uncited
        if not names:
            return stated
        more = len(names) - _PRINTED_NAMES
        rest = f" and {more} more" if more > 0 else ""
        return f"{stated}; also decided by {listed_names(names[:_PRINTED_NAMES])}{rest}"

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
        if not self.weights:
            return self._counted_grounds
        name = "weights" if len(self.weights) > 1 else "weight"
        return f"{name} {' '.join(map(_signed, self.weights))}; {self._counted_grounds}"

    @property
    def _counted_grounds(self) -> str:
        if self.class_counts is None:
            spread = amount_texts(self.prediction, self.spread)[1]
            return f"spread {spread}; " * bool(spread) + f"{self.support:,} training rows"
        counted = f"{self.class_counts[self.prediction]:,} of {self.support:,} training rows"
        if self.weighted and self.support:
            return f"{_percent(self.rate)} against {_percent(self.base_rate)} overall; {counted}"
        return f"{self._printed_probability}; {counted}"

    @property
    def _printed_probability(self) -> str:
        threshold = f", threshold {self.threshold:g}" if self.threshold else ""
        digits = 3 if self.threshold and self.threshold < 0.1 else 2
        return f"probability {self.probability:.{digits}f}{threshold}"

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
        from selor.base.display import Row, notebook_html

        # `_origin` is not a field, so that comparing, printing and pickling leave the rows out.
        origin, position = vars(self).get("_origin", (None, 0))
        return notebook_html([Row(self, [], 0) if origin is None else origin._shown(position)])
