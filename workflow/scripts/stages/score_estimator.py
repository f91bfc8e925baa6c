"""Score the estimator on held-out rules, by their length."""

import pandas as pd

from selor.base.metrics import macro_f1
from selor.neural.consequent import ConsequentEstimator
from workflow.lib.methods.neural import estimator_errors
from workflow.lib.runtime.devices import device_of
from workflow.lib.runtime.job import Job, script, write_frame
from workflow.scripts.stages.pretrain_estimator import load_rules, pretrain


@script
def main(job: Job) -> None:
    counts, sample = load_rules(job)
    estimators = {
        "NE": ConsequentEstimator.load(job.input.estimator).to(device_of(job)),
        "NE-1": pretrain(job, longest=1),
    }
    records = []
    for length in range(1, sample.rules.shape[1] + 1):
        # Every single atom is trained on, so none of them is held out.
        taken = (sample.lengths == length) & (sample.held_out | (length == 1))
        rules, sums = sample.rules[taken], sample.sums[taken]
        counted = counts.task.consequents(sums)
        for name, estimator in estimators.items() if taken.any() else ():
            estimated = estimator.estimate(rules)[0].cpu().numpy()
            errors = estimator_errors(estimator, counts.task, rules, sums)
            records.append(
                {
                    "estimator": name,
                    "atoms": length,
                    "scored_rules": len(counted),
                    "macro_f1": macro_f1(counted.argmax(axis=1), estimated.argmax(axis=1)),
                    "probability_error": errors.mean(),
                }
            )
    write_frame(job.output.scores, pd.DataFrame(records))
