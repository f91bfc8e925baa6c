"""The rows, encoded as a backbone reads them. It may learn from the first training rows only."""

import numpy as np

from selor.data.features.featuriser import FeatureSettings, Featuriser
from selor.io.files import atomic_folder
from workflow.lib.datasets.parts import Splits
from workflow.lib.runtime.job import Job, script
from workflow.lib.runtime.networks import embedded


@script
def main(job: Job) -> None:
    splits, encoder = Splits.of(job), job.input.encoder or None
    parts = [splits.train, splits.validation, splits.test]
    settings = FeatureSettings(**job.settings["features"])
    featuriser = Featuriser.fit(splits.train.rows, settings, encoder)
    first = np.arange(len(splits.train.rows))[: job.settings.get("learning_rows")]
    rows = [splits.train.rows.take(first), splits.validation.rows, splits.test.rows]
    features = embedded(job, featuriser, rows)
    with atomic_folder(job.output.features) as folder:
        featuriser.save(folder)
        for part, encoded in zip(parts, features, strict=True):
            encoded.save(folder / f"{part.name}.safetensors")
