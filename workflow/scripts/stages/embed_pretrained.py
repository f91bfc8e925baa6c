"""Embed the training rows with an encoder that is not yet fine-tuned."""

from selor.backbones.networks.embedding import NetworkSettings, pretrained_embeddings
from workflow.lib.datasets.parts import Splits
from workflow.lib.runtime.devices import execution_of
from workflow.lib.runtime.job import Job, script
from workflow.lib.runtime.networks import load_features, load_featuriser, save_embeddings


@script
def main(job: Job) -> None:
    featuriser = load_featuriser(job)
    rows = featuriser, load_features(job, Splits.of(job).train, featuriser)
    network = NetworkSettings(**job.settings)
    embeddings = pretrained_embeddings(*rows, network, job.input.encoder, execution_of(job))
    save_embeddings(job, embeddings)
