"""A saved model, with the way it reads files."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import pandas as pd

from selor.cli import terminal
from selor.estimators import load
from selor.io.reading.layout import Column, Layout
from selor.io.reading.table import Table, read_as
from selor.io.reading.typed_categories import are_typed, with_typed_values
from selor.list_estimators import ListEstimator
from selor.logic.task import Classification
from selor.model.base_estimator import SelorEstimator

_NOTE = "reading"
_ROWS_AT_ONCE = 20_000


def reading_notes(layout: Layout, target: Layout) -> dict[str, Any]:
    """What `fit` saves with a model, so that later files are read as its own was."""
    return {_NOTE: {"columns": layout.to_dict(), "target": target.to_dict()}}


def typed_columns(layout: Layout) -> list[str]:
    """The categories that the model holds as Booleans or numbers, as a DataFrame would."""
    return [column.name for column in layout.columns if are_typed(column.categories)]


@dataclass(frozen=True)
class SavedModel:
    model: SelorEstimator | ListEstimator
    layout: Layout
    typed: list[str]
    target: Column | None  # only `selor fit` records it

    @classmethod
    def from_folder(cls, folder: Path) -> Self:
        model = load(folder)
        stored = model.notes_.get(_NOTE)
        if isinstance(stored, dict) and stored.keys() == {"columns", "target"}:
            layout, target = Layout.from_dict(stored["columns"]), Layout.from_dict(stored["target"])
            return cls(model, layout, typed_columns(layout), target.columns[0])
        evidence = model.model_.evidence
        values = evidence.pool.categories(evidence.schema.columns("category"))
        typed = [name for name in values if not all(isinstance(v, str) for v in values[name])]
        return cls(model, Layout.from_kinds(evidence.schema.kinds, values), typed, None)

    @property
    def labels(self) -> list[Any]:
        """The classes; none in regression."""
        task = self.model.model_.evidence.task
        return task.labels if isinstance(task, Classification) else []

    def read(
        self,
        path: Path,
        encoding: str | None,
        target: Column | None,
        needed: bool = False,
        keep: Sequence[str] = (),
    ) -> Iterator[Table]:
        """The file's rows, a chunk at a time; with the `target` column, if the file has it."""
        extra = Layout((target,) if target else ())
        optional = [] if needed else extra.names
        for table in read_as(path, self.layout + extra, _ROWS_AT_ONCE, optional, encoding, keep):
            terminal.note(*table.notices)
            yield replace(table, frame=with_typed_values(table.frame, self.typed))

    def features(self, table: Table) -> pd.DataFrame:
        return table.frame[self.layout.names]
