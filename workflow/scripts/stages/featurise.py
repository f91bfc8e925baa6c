"""Encode the rows for a backbone, which may be limited to the first training rows."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd

from selor.backbones.features import FeatureSettings, Featuriser
from selor.io.files import atomic_folder
from selor.rules.task import Classification
from workflow.lib.datasets.parts import Splits
from workflow.lib.runtime.job import Job, script
from workflow.lib.runtime.networks import embedded

log = logging.getLogger("workflow.featurise")


def _warn_of_unseen_classes(labels: pd.Series, rows: int) -> None:
    firsts = labels.drop_duplicates()
    if len(unseen := firsts.loc[rows:]):
        log.warning(
            f"With learning_rows: {rows}, the networks see no row of {len(unseen)} of the "
            f"{len(firsts)} classes, such as {unseen.iloc[0]!r}. Raise it to at least "
            f"{unseen.index[-1] + 1}."
        )


@script
def main(job: Job) -> None:
    splits, encoder = Splits.of(job), job.input.encoder or None
    parts = [splits.train, splits.validation, splits.test]
    settings = FeatureSettings(**job.settings["features"])
    featuriser = Featuriser.fit(splits.train.rows, settings, encoder)
    first = np.arange(len(splits.train.rows))[: job.settings.get("learning_rows")]
    if isinstance(splits.task, Classification):
        _warn_of_unseen_classes(splits.train.labels, len(first))
    rows = [splits.train.rows.take(first), splits.validation.rows, splits.test.rows]
    features = embedded(job, featuriser, rows)
    with atomic_folder(job.output.features) as folder:
        featuriser.save(folder)
        for part, encoded in zip(parts, features, strict=True):
            replace(encoded, table=encoded.table[:, :0]).save(folder / f"{part.name}.safetensors")
