"""Every method's answers to the first test rows, in one format (docs/reproduce.md).

- `label`, `prediction`. Written by: all.
- `p:<label>`. Written by: all but LIME and Anchor. Meaning: each class's probability.
- `rule`. Written by: explaining methods. Meaning: true of the row; `Rule.parse` reads it.
- `status`. Written by: explaining methods. Meaning: `ok`, or what went wrong, such as `out of
  budget`.
- `stated`. Written by: RCN, Anchor, the SELORs, `rule_list`. Meaning: the frequency that the method
  claims for its rule.
- `support`, `class_counts`. Written by: the SELORs, `rule_list`. Meaning: the training rows that
  the rule covers or, in a list, decides; the same by sorted label.
- `estimator_error`. Written by: `selor`, `selor_supported`. Meaning: the mean distance of the
  estimated consequent from the counted one, if the rule covers a row.
"""

import json
from collections.abc import Sequence

import numpy as np
import pandas as pd

from baselines.interface import OK, Reason
from selor.base.explanations import Explanations
from selor.io.files import PathLike
from selor.rules.task import Classification, Task
from workflow.lib.runtime.job import write_frame

PROBABILITY = "p:"  # followed by a class's label


def predicted(task: Task, consequents: np.ndarray) -> pd.DataFrame:
    """Return a frame of each row's `prediction` and, for classes, their probabilities."""
    frame = pd.DataFrame({"prediction": task.decode(consequents)})
    if isinstance(task, Classification):
        columns = [f"{PROBABILITY}{label}" for label in task.labels]
        return frame.join(pd.DataFrame(consequents.astype(np.float64), columns=columns))
    return frame


def reasoned(task: Task, reasons: Sequence[Reason]) -> pd.DataFrame:
    """Tabulate a baseline's explanations. `prediction` is the class that each explains."""
    assert isinstance(task, Classification)
    return pd.DataFrame(
        {
            "prediction": [task.labels[reason.prediction] for reason in reasons],
            "rule": [str(reason.rule) for reason in reasons],
            "status": [reason.status for reason in reasons],
            "stated": np.array([reason.stated for reason in reasons], dtype=float),
        }
    )


def explained(explanations: Explanations) -> pd.DataFrame:
    """Tabulate SELOR's predictions and rules, each with its exact training counts."""
    task, table = explanations.counts.task, explanations.to_frame(index=False)
    frame = predicted(task, explanations.consequents[explanations.chosen])
    frame = frame.assign(rule=table["rule"], status=OK, support=table["support"])
    if not isinstance(task, Classification):
        return frame.assign(spread=table["spread"])
    counts = np.array([json.dumps(row) for row in explanations.sums.astype(int).tolist()])
    return frame.assign(stated=table["probability"], class_counts=counts[explanations.chosen])


def write_answers(path: PathLike, labels: pd.Series, answers: pd.DataFrame) -> None:
    """Write the answers with their labels. Row `i` of the file is test row `i`."""
    write_frame(path, pd.concat([labels[: len(answers)].rename("label"), answers], axis=1))
