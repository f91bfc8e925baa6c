from safetensors.numpy import save_file

from selor.io.files import atomic_file
from selor.neural.base import train_base
from selor.neural.batch import apply
from selor.neural.towers import NetworkSettings
from selor.neural.training import TrainingSettings
from workflow.lib import networks
from workflow.lib.datasets.parts import Splits
from workflow.lib.methods.answers import predicted, write_answers
from workflow.lib.runtime.devices import training_run
from workflow.lib.runtime.job import Job, run


def main(job: Job) -> None:
    splits = Splits.of(job)
    training = networks.load_examples(job, splits.train)
    base, history = train_base(
        networks.load_featuriser(job),
        splits.task,
        training,
        networks.load_examples(job, splits.validation),
        NetworkSettings(**job.settings["network"]),
        TrainingSettings(**job.settings["training"]),
        training_run(job),
        networks.encoder_folder(job),
    )
    base.save(job.output.model)
    with atomic_file(job.output.embeddings) as path:
        save_file({"train": apply(base.backbone, training.features)}, path)
    consequents = base.predict(networks.load_features(job, splits.test))
    write_answers(job.output.answers, splits.test.labels, predicted(splits.task, consequents))
    networks.record_training(job, history)


if __name__ == "__main__":
    run(main)
