"""A split data set on disk: one Parquet file for each part, and `split.json`."""

from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from selor.columns.schema import Schema
from selor.data.rows import Rows
from selor.io.files import PathLike, read_json
from selor.rules.task import Classification, task_from_dict
from workflow.lib.datasets.splitting import LABEL, flip_labels
from workflow.lib.runtime.job import Job

PARTS = ("train", "validation", "test")


class Part:
    def __init__(self, splits: "Splits", name: str, noise: float = 0) -> None:
        self.splits, self.name, self.noise = splits, name, noise

    @cached_property
    def frame(self) -> pd.DataFrame:
        return pd.read_parquet(self.splits.folder / f"{self.name}.parquet")

    @cached_property
    def rows(self) -> Rows:
        return Rows(self.frame, self.splits.schema)

    @cached_property
    def labels(self) -> pd.Series:
        return flip_labels(self.frame[LABEL], self.noise, self.splits.about["seed"])

    @cached_property
    def targets(self) -> np.ndarray:
        return self.splits.task.encode(self.labels)


class Splits:
    """A data set's three parts. `noise` is the share of labels to flip, in training rows only."""

    def __init__(self, folder: PathLike, noise: float = 0) -> None:
        self.folder = Path(folder)
        self.about: dict[str, Any] = read_json(self.folder / "split.json")
        self.schema = Schema.from_dict(self.about["schema"])
        self.task = task_from_dict(self.about["task"])
        self.train = Part(self, "train", noise)
        self.validation, self.test = Part(self, "validation"), Part(self, "test")

    @property
    def classes(self) -> Classification:
        """The task, for a method that cannot regress."""
        assert isinstance(self.task, Classification)
        return self.task

    @classmethod
    def of(cls, job: Job) -> Self:
        return cls(job.input.split, float(job.wildcards.get("noise", 0)))
