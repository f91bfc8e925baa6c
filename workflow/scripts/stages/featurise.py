"""Every row, encoded as a backbone reads it."""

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
    features = embedded(job, featuriser, [part.rows for part in parts])
    with atomic_folder(job.output.features) as folder:
        featuriser.save(folder)
        for part, encoded in zip(parts, features, strict=True):
            encoded.save(folder / f"{part.name}.safetensors")
