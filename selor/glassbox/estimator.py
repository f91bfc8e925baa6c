"""The estimator that rule lists and scorecards extend: printing, SQL and recourse."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import pandas as pd
from sklearn.utils.validation import check_is_fitted

from selor.base.estimator import RuleClassifier, RuleEstimator
from selor.base.explanation import Explanation
from selor.base.inputs import custom_index
from selor.base.parameters import Check, Number
from selor.base.training_set import TrainingSet, automatic_support
from selor.columns.names import counted, listed
from selor.data.frames import OneRow, as_frame
from selor.errors import InputError, suggest
from selor.glassbox.fitting import GlassboxSettings
from selor.glassbox.model import GlassboxModel
from selor.glassbox.proposals import limits_of, replace_cells
from selor.glassbox.recourse import find_recourse
from selor.rules.sql_dialects import dialect_named
from selor.rules.task import Classification

log = logging.getLogger(__name__)


@dataclass(kw_only=True, eq=False, repr=False)
class GlassboxEstimator(RuleEstimator[GlassboxModel]):
    max_rules: int = 60

    _checks: ClassVar[dict[str, Check]] = RuleEstimator._checks | {
        "max_rules": Number(1, whole=True)
    }

    def _settings(self, training: TrainingSet) -> GlassboxSettings:
        support = self.min_support
        if support == "auto":
            support = automatic_support(len(training.rows), training.task.n_outputs)
        sizes = int(self.max_rules), int(self.max_length), int(support)
        return GlassboxSettings(*sizes, bool(self.verbose), self.min_support != "auto")

    @property
    def rules_(self) -> list[Explanation]:
        """The rules in order. A scorecard's have ``points``, and a list's end with "always"."""
        check_is_fitted(self)
        return list(self.model_.shown_rules)

    def to_text(self) -> str:
        """Return the whole model as text that a reader can apply by hand."""
        check_is_fitted(self)
        return self.model_.to_text()

    def to_sql(
        self, dialect: str = "duckdb", *, probability_of: Any = None, cleaned: bool = False
    ) -> str:
        """Return the whole model as one SQL expression, which gives the same as `predict`.

        It reads cells as they were written at fit. If it cannot, it is refused, with the steps that
        would clean them.

        Parameters
        ----------
        dialect : {"duckdb", "sqlite", "postgresql"}, default="duckdb"
            Only DuckDB can test words.
        probability_of : label, optional
            Give this class's probability instead, as `predict_proba` does.
        cleaned : bool, default=False
            Whether the table holds plain numbers, ISO dates and the rules' own spellings.
        """
        check_is_fitted(self)
        model, number = self.model_, None
        if probability_of is not None:
            if not isinstance(model.task, Classification):
                raise InputError("A regression has no probabilities. Leave out probability_of.")
            number = _class_index(probability_of, model.task)
        writer = dialect_named(dialect, model.schema.by_name, cleaned, model.doubles)
        writer.require_distinct(model.schema.kinds, self.model_.columns)
        return self.model_.sql(writer, number)

    @property
    def _repr_html_(self) -> Callable[[], str]:
        """Show the rules in a notebook or, before fitting, scikit-learn's diagram."""
        if not hasattr(self, "model_"):
            return super()._repr_html_
        return self.model_.to_html

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        if not hasattr(self, "model_"):
            return super()._repr_mimebundle_(**options)
        return {"text/plain": repr(self), "text/html": self._repr_html_()}


class GlassboxClassifier(RuleClassifier, GlassboxEstimator):
    def recourse(self, X: Any, change: Any, to: Any = None) -> pd.DataFrame:
        """Return X with the fewest, and then the smallest, changes that turn each row's decision.

        The search is exact, over values like those that the training rows had.

        Parameters
        ----------
        X : as in `fit`
        change : str, list of str, or dict
            The columns that may change. A dict gives each a limit: a pair of bounds such as
            ``(3000, None)``, a list of allowed values, "up", "down", or None. A change is measured
            in standard deviations, or as a share of the ordered levels. Changing a category or
            filling a missing cell counts as 1.
        to : label, optional
            The class to reach. With two classes, the default is the class that `threshold` does
            not name or, without a threshold, the more frequent class.

        Returns
        -------
        DataFrame
            With X's index and columns. A row that needs no change is left as it is. So is a row
            that no change helps: a notice names those, and ``attrs["unhelped"]`` has their labels.

        Raises
        ------
        InputError
            If the columns' cuts and categories make over 100,000 combinations.
        """
        aligned, model = self._aligned(X), self.model_
        task, limits = model.task, limits_of(change)
        assert isinstance(task, Classification)
        if not limits:
            raise InputError(f"Name the columns that may change, as in {model.columns[:1]}.")
        for name in set(limits).difference(model.columns):
            raise InputError(f"change names {name!r}, no column. {suggest(name, model.columns)}")
        if to is None and task.n_outputs > 2:
            raise InputError(f"Name the class to reach, as in to={task.labels[0]!r}.")
        wanted = 1 - model.flagged if to is None else _class_index(to, task)
        changes = find_recourse(model, model.read(aligned), limits, wanted)
        if isinstance(X, pd.DataFrame):
            frame = X.copy()
        else:
            frame = (
                pd.DataFrame(aligned) if isinstance(aligned, OneRow) else as_frame(aligned).copy()
            )
            if (index := custom_index(X, model.columns)) is not None:
                frame = frame.set_axis(index)
        for position, name in enumerate(
            aligned if isinstance(aligned, OneRow) else aligned.columns
        ):
            if cells := {row: new[name] for row, new in changes.items() if new and name in new}:
                frame.isetitem(position, replace_cells(frame.iloc[:, position], cells).array)
        unhelped = frame.index[[row for row, new in changes.items() if new is None]].tolist()
        if unhelped:
            log.warning(
                f"No allowed change of {listed(limits)} gives {task.labels[wanted]!r} to "
                f"{len(unhelped):,} of the {counted(len(changes), 'row')} without it: "
                f"{listed(unhelped)}. These are left as they are, and attrs['unhelped'] lists them."
            )
        frame.attrs["unhelped"] = unhelped
        return frame


def _class_index(label: Any, task: Classification) -> int:
    if label not in task.labels:
        raise InputError(f"{label!r} is none of the classes, {task.labels}.")
    return task.labels.index(label)
