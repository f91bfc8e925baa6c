"""The data sets of the benchmarks. All but the bundled ones lie in the folder SELOR_DATA_DIR."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from sklearn.model_selection import train_test_split

from selor.data.training_data import prepare
from selor.io.table import read_table
from workflow.lib.datasets.loading import load_dataset
from workflow.lib.datasets.sources import local_files
from workflow.lib.datasets.splitting import LABEL, PART

CONFIG = Path(__file__).parents[1] / "config.yaml"
BUNDLED = ("adult", "snippets")
SAMPLES = {  # the target and task of each file samples/<name>.csv
    "titanic": ("Survived", "classify"),
    "penguins_raw": ("Species", "classify"),
    "bank_marketing": ("y", "classify"),
    "telco_churn": ("Churn", "classify"),
    "wine_quality_red": ("quality", "classify"),
    "california_housing": ("median_house_value", "regress"),
    "banking77": ("category", "classify"),
}
NAMES = (*BUNDLED, "yelp", *SAMPLES)


class MissingDataError(Exception):
    """The message says where the data set was expected."""


@dataclass(frozen=True)
class Data:
    X: pd.DataFrame
    y: np.ndarray
    task: str  # "classify" or "regress"

    def take(self, rows: np.ndarray) -> "Data":
        return Data(self.X.iloc[rows].reset_index(drop=True), self.y[rows], self.task)

    def spread(self, count: int) -> "Data":
        """Return `count` evenly spaced rows."""
        return self.take(np.linspace(0, len(self.y) - 1, count).astype(int))

    def split(self, seed: int) -> tuple["Data", "Data"]:
        """Split into three quarters for training and one for testing, stratified by class."""
        classes = self.y if self.task == "classify" else None
        rows = np.arange(len(self.y))
        train, test = train_test_split(rows, test_size=0.25, random_state=seed, stratify=classes)
        return self.take(train), self.take(test)

    def splits(self, count: int) -> Iterator[tuple["Data", "Data"]]:
        return map(self.split, range(count))


def _located(relative: str) -> Path:
    folder = os.environ.get("SELOR_DATA_DIR")
    if not folder or not (Path(folder) / relative).exists():
        raise MissingDataError(f"set SELOR_DATA_DIR to a folder that holds {relative}")
    return Path(folder) / relative


def load(name: str) -> Data:
    """Load a sample as `selor fit` reads it, or all rows of one of the workflow's data sets."""
    if name in SAMPLES:
        training = prepare(read_table(_located(f"samples/{name}.csv")), *SAMPLES[name])
        return Data(training.X, np.asarray(training.y), training.task)
    spec = yaml.safe_load(CONFIG.read_text(encoding="utf-8"))["sources"][name]
    files = local_files(name, spec, None if name in BUNDLED else _located(name).parent)
    assert files is not None
    frame = load_dataset(name, spec, files).frame
    return Data(frame.drop(columns=[LABEL, PART]), frame[LABEL].to_numpy(), "classify")
