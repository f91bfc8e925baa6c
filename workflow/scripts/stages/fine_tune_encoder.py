"""An encoder, fine-tuned under a plain head as a base model is, to be held frozen afterwards."""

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
    splits, own, source = Splits.of(job), job.settings, job.input.encoder
    featuriser = Featuriser.fit(splits.train.rows, FeatureSettings(**own["features"]), source)

    def examples(part: Part, limit: int | None) -> Examples:
        frame = cap_rows(
            part.frame.assign(**{LABEL: part.labels}), limit, job.seed, splits.task.name
        )
        rows = Rows(frame, splits.schema)
        return Examples(featuriser.transform(rows), splits.task.encode(frame[LABEL]))

    held = own["rows"] and 1 + int(_VALIDATION_SHARE * own["rows"])
    data = examples(splits.train, own["rows"]), examples(splits.validation, held)
    how = NetworkSettings(**own["network"]), TrainingSettings(**own["training"])
    base, _ = train_base(featuriser, splits.task, *data, *how, execution_of(job), source)
    with atomic_folder(job.output.folder) as folder:
        save_encoder(base.backbone.towers["text"].encoder, source, folder)
