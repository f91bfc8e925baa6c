"""Fine-tune an encoder under a plain head, like a base model, for later use as a frozen one."""

from selor.backbones.features import FeatureSettings, Featuriser
from selor.backbones.networks.base_model import Examples, train_base
from selor.backbones.networks.embedding import NetworkSettings
from selor.backbones.networks.encoders import save_encoder
from selor.backbones.networks.training import TrainingSettings
from selor.data.rows import Rows
from selor.io.files import atomic_folder
from workflow.lib.datasets.parts import Part, Splits
from workflow.lib.datasets.splitting import LABEL, cap_rows
from workflow.lib.runtime.devices import execution_of
from workflow.lib.runtime.job import Job, script

_VALIDATION_SHARE = 0.1  # of the cap on the training rows


@script
def main(job: Job) -> None:
    splits, settings, source = Splits.of(job), job.settings, job.input.encoder
    featuriser = Featuriser.fit(splits.train.rows, FeatureSettings(**settings["features"]), source)

    def examples(part: Part, limit: int | None) -> Examples:
        labelled = part.frame.assign(**{LABEL: part.labels})
        frame = cap_rows(labelled, limit, job.seed, splits.task.name)
        rows = Rows(frame, splits.schema)
        return Examples(featuriser.transform(rows), splits.task.encode(frame[LABEL]))

    n_held_out = settings["rows"] and 1 + int(_VALIDATION_SHARE * settings["rows"])
    data = examples(splits.train, settings["rows"]), examples(splits.validation, n_held_out)
    options = NetworkSettings(**settings["network"]), TrainingSettings(**settings["training"])
    base, _ = train_base(featuriser, splits.task, *data, *options, execution_of(job), source)
    with atomic_folder(job.output.folder) as folder:
        save_encoder(base.backbone.towers["text"].encoder, source, folder)
