"""Load a saved model, and read files by its schema."""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import pandas as pd

from selor.cli import terminal
from selor.columns.column import Column
from selor.columns.schema import Schema
from selor.estimators import SelorEstimator
from selor.glassbox.estimator import GlassboxEstimator
from selor.io.table import Table, read_as
from selor.loading.load import load
from selor.rules.task import Classification

_ROWS_AT_ONCE = 20_000


@dataclass(frozen=True)
class SavedModel:
    model: SelorEstimator | GlassboxEstimator
    schema: Schema

    @classmethod
    def from_folder(cls, folder: Path) -> Self:
        model = load(folder)
        return cls(model, model.model_.schema)

    @property
    def target(self) -> Column | None:
        """The target column, which only `selor fit` records."""
        return self.schema.described[self.schema.target] if self.schema.target else None

    @property
    def labels(self) -> list[Any]:
        """The classes; none in regression."""
        task = self.model.model_.task
        return task.labels if isinstance(task, Classification) else []

    def read(
        self,
        options: argparse.Namespace,
        target: Column | None,
        needed: bool = False,
        keep: Sequence[str] = (),
    ) -> Iterator[Table]:
        """Yield DATA's rows in chunks, with the `target` column if the file has it."""
        others = {name: col for name, col in self.schema.described.items() if col != self.target}
        schema = replace(self.schema, described=others, target=target.name if target else None)
        if target:
            kinds = schema.kinds | ({target.name: target.kind} if needed else {})
            schema = replace(schema, kinds=kinds).with_columns([target])
        weight = self.model.notes_.get("weight")
        for table in read_as(
            options.data, schema, _ROWS_AT_ONCE, options.encoding, keep, options.sheet
        ):
            terminal.note(*table.notices)
            if weight and target and target.name in table.frame:
                terminal.note(f"These figures count each row once, whatever its {weight!r}.")
            yield table

    def features(self, table: Table) -> pd.DataFrame:
        return table.frame.drop(columns=self.schema.target or [], errors="ignore")
