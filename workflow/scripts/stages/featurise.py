"""Every row, encoded as a backbone reads it."""

from selor.data.features.featuriser import FeatureSettings, Featuriser
from selor.io.files import atomic_folder
from selor.neural.backbones import cache_embeddings
from selor.neural.towers import NetworkSettings
from workflow.lib.datasets.parts import Splits
from workflow.lib.runtime.devices import device_of
from workflow.lib.runtime.job import Job, script


@script
def main(job: Job) -> None:
    splits, encoder = Splits.of(job), job.input.encoder or None
    parts = [splits.train, splits.validation, splits.test]
    settings = FeatureSettings(**job.settings["features"])
    featuriser = Featuriser.fit(splits.train.rows, settings, encoder)
    network = NetworkSettings(mixed_precision=job.settings["mixed_precision"])
    features = [featuriser.transform(part.rows) for part in parts]
    features = cache_embeddings(featuriser, features, network, encoder, device_of(job))
    with atomic_folder(job.output.features) as folder:
        featuriser.save(folder)
        for part, encoded in zip(parts, features, strict=True):
            encoded.save(folder / f"{part.name}.safetensors")
