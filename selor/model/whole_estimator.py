"""What lists and scorecards share: their rules are the whole model."""

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd
from sklearn.utils.validation import check_is_fitted

from selor.data.frames import OneRow, as_frame
from selor.errors import InputError, suggest
from selor.explanation import Explanation
from selor.lists.new_cells import with_cells
from selor.lists.recourse import changes_of
from selor.logic.sql.databases import dialect_named
from selor.logic.task import Classification
from selor.model.base_estimator import Classifying, RuleEstimator
from selor.model.fitted import names_in
from selor.model.inputs import own_index, row_count
from selor.model.list_model import ListModel
from selor.model.list_printing import as_html, as_text


class WholeEstimator(RuleEstimator[ListModel]):
    @property
    def rules_(self) -> list[Explanation]:
        """The rules in order. A scorecard's have ``points``, and a list's end with "always"."""
        check_is_fitted(self)
        return list(self.model_.rules)

    def rules(self, X: Any, y: Any = None, unseen: bool | None = None) -> pd.DataFrame:
        """Every rule in order, and how it does on the rows of X.

        Parameters
        ----------
        X, y : as in `fit`
            Without y, the rows are only counted.
        unseen : bool, optional
            Whether none of the rows was given to `fit`. Only then are the intervals filled in.
            The model keeps no rows, so by default it recognises the training rows only as a whole.

        Returns
        -------
        DataFrame
            ``position``, and the columns of `SelorClassifier.rules`. ``chosen`` counts the rows
            of which it is the first rule that holds. A scorecard also has ``points``.
        """
        X = self._aligned(X)
        y = None if y is None else self._truth(y, row_count(X))
        return self.model_.table(X, y, unseen)

    def to_text(self) -> str:
        """The whole model, to be applied by hand."""
        check_is_fitted(self)
        return as_text(self.model_.heading(), self.model_.lines())

    def to_sql(self, dialect: str = "duckdb", *, probability_of: Any = None) -> str:
        """The whole model as one expression, which gives what `predict` does.

        A notice names each column that must be cleaned first, and says how.

        Parameters
        ----------
        dialect : {"duckdb", "sqlite", "postgresql"}, default="duckdb"
            Only DuckDB can test words.
        probability_of : label, optional
            Give this class's probability instead, as `predict_proba` does.
        """
        check_is_fitted(self)
        own, number = self.model_.evidence, None
        if probability_of is not None:
            if not isinstance(own.task, Classification):
                raise InputError("A regression has no probabilities. Leave out probability_of.")
            number = _number_of(probability_of, own.task)
        writer = dialect_named(dialect, own.schema.by_name, own.doubles)
        writer.require_distinct(own.schema.kinds, self.model_.columns)
        return self.model_.sql(writer, number)

    @property
    def _repr_html_(self) -> Callable[[], str]:
        """In a notebook, the rules once there are any, and until then scikit-learn's diagram."""
        if not hasattr(self, "model_"):
            return super()._repr_html_
        return lambda: as_html(self.model_.heading(), self.model_.lines())

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        if not hasattr(self, "model_"):
            return super()._repr_mimebundle_(**options)
        return {"text/plain": repr(self), "text/html": self._repr_html_()}


class WholeClassifying(Classifying, WholeEstimator):
    def recourse(self, X: Any, change: str | Sequence[str], to: Any = None) -> pd.DataFrame:
        """X with the fewest and then the smallest changes that turn each row's decision.

        The search is exact. A row is left as it is where it needs no change, or none helps.

        Parameters
        ----------
        X : as in `fit`
        change : str or list of str
            The columns that may change. A change is measured in the column's standard deviations
            or its share of the ordered levels; another category, or a filled gap, counts 1.
        to : label, optional
            The class to reach. With two classes, the default is the one that the threshold does
            not name or, without a threshold, the commoner.

        Returns
        -------
        DataFrame
            With X's index and columns.

        Raises
        ------
        InputError
            If the columns' cuts and categories make over 100,000 combinations.
        """
        aligned, model = self._aligned(X), self.model_
        own, task, names = model.evidence, model.evidence.task, names_in(change)
        assert isinstance(task, Classification)
        if not names:
            raise InputError(f"Name the columns that may change, as in {model.columns[:1]}.")
        for name in set(names).difference(model.columns):
            raise InputError(f"change names {name!r}, no column. {suggest(name, model.columns)}")
        if to is None and task.width > 2:
            raise InputError(f"Name the class to reach, as in to={task.labels[0]!r}.")
        wanted = 1 - own.flagged if to is None else _number_of(to, task)
        cited = [name for name in own.schema.kinds if name in names]
        changes = changes_of(own, model.read(aligned), cited, wanted)
        if isinstance(X, pd.DataFrame):
            frame = X.copy()
        else:
            frame = (
                pd.DataFrame(aligned) if isinstance(aligned, OneRow) else as_frame(aligned).copy()
            )
            frame = (
                frame if (index := own_index(X, model.columns)) is None else frame.set_axis(index)
            )
        headers = list(aligned if isinstance(aligned, OneRow) else aligned.columns)
        for name, cells in changes.items():
            if cells:
                place = headers.index(name)
                frame.isetitem(place, with_cells(frame.iloc[:, place], cells).array)
        return frame


def _number_of(label: Any, task: Classification) -> int:
    if label not in task.labels:
        raise InputError(f"{label!r} is none of the classes, {task.labels}.")
    return task.labels.index(label)
