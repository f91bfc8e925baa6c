"""The methods whose rules `benchmarks.validity` checks, and its checks of their reasons."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import selor
from baselines.anchor import Anchor, AnchorSettings
from baselines.interface import Split
from baselines.lime import Lime, LimeSettings
from benchmarks.data import Data
from selor.columns.schema import Schema
from selor.data.rows import Rows
from selor.rules.rule import Rule
from workflow.lib.evaluation import faithfulness
from workflow.lib.evaluation.faithfulness import Explain, Predict, Uncited
from workflow.lib.evaluation.rule_quality import distances


@dataclass(frozen=True)
class Method:
    predict: Predict
    explain: Explain
    reader: Predict  # what reads the whole row: a backbone, or else the model itself
    uncited: Uncited | None = None


def backbone_of(model: Any) -> Predict:
    """Return the backbone's predict function, which gives no notice about unusual rows."""
    return lambda X: model.model_.chooser.backbone.predict(Rows(X, model.model_.schema))


def _selor(train: Data, seed: int, **params: Any) -> Method:
    model = selor.SelorClassifier(random_state=seed, **params).fit(train.X, train.y)

    def each(name: str) -> Callable[[pd.DataFrame], list[Any]]:
        return lambda X: [getattr(explanation, name) for explanation in model.explain(X)]

    reader = backbone_of(model) if model.consequent == "counted" else model.predict_proba
    return Method(model.predict_proba, each("rule"), reader, each("uncited"))


def _post_hoc(kind: Any, settings: Any, train: Data, seed: int) -> Method:
    """Build a post-hoc explainer of counted SELOR's default backbone."""
    model = selor.SelorClassifier(random_state=seed).fit(train.X, train.y)
    explainer = kind(backbone_of(model), model.model_.read(train.X), settings, seed)

    def explain(X: pd.DataFrame) -> list[Rule]:
        rows = Split(model.model_.read(X), np.zeros(len(X), np.int64))
        return [reason.rule for reason in explainer.explain(rows, np.arange(len(X)))]

    return Method(backbone_of(model), explain, backbone_of(model))


METHODS: dict[str, Callable[[Data, int], Method]] = {
    "counted": _selor,
    "counted_mlp": partial(_selor, backbone="mlp"),
    "neural": partial(_selor, consequent="neural"),
    "lime": partial(_post_hoc, Lime, LimeSettings()),
    "anchor": partial(_post_hoc, Anchor, AnchorSettings()),
}


def reasons(data: Data, method: str, rows: int, seed: int) -> dict[str, float]:
    """Run the checks that suit the data on `rows` test rows, the quick ones on 8 times as many."""
    train, test = data.split(seed)
    first, second = (METHODS[method](train, state) for state in (0, 1))
    few, many = test.X[:rows], test.X[: 8 * rows]
    results = {}
    if len(test.X.columns) == 1:
        drops = faithfulness.deletion_drops(first.reader, first.explain, few, test.X.columns[0])
        results["share of the best drop"] = drops["cited"].sum() / drops["best"].sum()
    else:
        asked, others = (first.predict, first.explain), Rows(test.X, Schema.infer(train.X))
        gaps = distances(first.explain(few), first.predict(few), first.reader(test.X), others)
        results["distance"] = np.nanmean(gaps)
        results["cite a main driver"] = faithfulness.cites_main_driver(*asked, few, train.X).mean()
        turned = faithfulness.turned_predictions(*asked, many, train.X, first.uncited)
        results["turns named in a rule"] = turned["in_rule"].mean()
        results["turns named in a rule or uncited"] = turned["named"].mean()
    if first.uncited:
        results["uncited names a row"] = np.mean(list(map(len, first.uncited(many))))
    kept = faithfulness.kept_rules(first.explain, second.explain, many).mean()
    return results | {f"another seed keeps the {part}": kept[part] for part in ("columns", "rule")}
