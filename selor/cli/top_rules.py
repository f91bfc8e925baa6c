"""The rules that `selor fit` shows of the model that it saved."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from selor.cli import terminal
from selor.model.base_estimator import SelorEstimator

_TOP_RULES = 10
_SAMPLE_ROWS = 5_000


def top_rules(model: SelorEstimator, X: pd.DataFrame) -> Iterator[str]:
    """The most used rules of each class, or in regression of all."""
    sample = X.sample(min(len(X), _SAMPLE_ROWS), random_state=0)
    found = model.explain(sample)
    _, firsts, counts = np.unique(found.chosen, return_index=True, return_counts=True)
    rules = found.to_frame(index=False).drop(columns="uncited", errors="ignore").take(firsts)
    rules.insert(0, "chosen", [f"{count / len(sample):.1%}" for count in counts])
    top, never = rules.take(np.argsort(-counts, kind="stable")), []
    if is_classifier(model):
        labels = model.model_.evidence.task.labels  # type: ignore[union-attr]
        top = top.groupby("prediction").head(max(1, _TOP_RULES // len(labels)))
        top = top.sort_values("prediction", kind="stable")
        never = [label for label in labels if label not in set(top["prediction"])]
    else:
        top = top.head(_TOP_RULES)
    rows = f"all {len(X):,}" if len(sample) == len(X) else f"a sample of {len(sample):,}"
    of = " of each class" if is_classifier(model) else ""
    yield f"Top rules{of} ({len(top)} of the {len(rules):,} chosen for {rows} rows):"
    yield from (f"  {line}" for line in terminal.frame_table([top]))
    for label in never[:_TOP_RULES]:
        chosen = (found[first] for first in firsts.tolist())
        count, support, rule = max(
            (((e.class_counts or {})[label], e.support, e.rule) for e in chosen),
            key=lambda own: own[0] / (own[1] + 1),
        )
        counts_text = f"{count:,} of {support:,} training rows"
        yield f"  None predicts {label}. Nearest, with {counts_text}: {rule}"
