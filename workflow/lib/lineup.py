"""Every method fitted in one process, for comparisons that the main runs cannot give."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from baselines.anchor import Anchor, AnchorSettings
from baselines.forest import ForestSettings, fit_forest
from baselines.interface import Split
from baselines.lime import Lime, LimeSettings
from baselines.rcn import fit_rcn
from baselines.recipe import Recipe
from baselines.senn import SennSettings, fit_senn
from selor.counted.guides.network import NetworkGuide
from selor.data.features.featuriser import Features, Featuriser
from selor.data.rows import Rows
from selor.logic.connectives import connective_named
from selor.logic.evidence import Evidence
from selor.logic.sampling import SamplingSettings
from selor.logic.task import Classification
from selor.model.fitted import Model
from selor.neural.base import BaseModel, Examples, train_base
from selor.neural.consequent_estimator import EstimatorSettings
from selor.neural.fitting import NeuralSettings, fit_neural
from selor.neural.generator import RuleExamples
from selor.neural.towers import NetworkSettings
from selor.neural.training import Execution, History, TrainingSettings
from workflow.lib.counted import counted_model
from workflow.lib.methods.answers import explained, predicted, reasoned
from workflow.lib.networks import black_box
from workflow.lib.priors import penalties_for, pool_for


@dataclass(frozen=True)
class Fitted:
    """`answer` takes raw rows to predictions and, if the method has any, printed rules."""

    answer: Callable[[pd.DataFrame], pd.DataFrame]
    epochs: History | tuple[()] = ()


def _features(split: Split) -> Features:
    assert split.features is not None
    return split.features


@dataclass(frozen=True)
class Lineup:
    """Each method is fitted by the function of its name. `epochs` overrides every stage's."""

    task: Classification
    training: Split
    validation: Split
    featuriser: Featuriser
    settings: dict[str, Any]
    run: Execution
    encoder: str | None = None
    epochs: int | None = None

    def _schedule(self, stage: str) -> TrainingSettings:
        settings = TrainingSettings(**self.settings[stage]["training"])
        return replace(settings, epochs=self.epochs or settings.epochs)

    def _how(self, stage: str) -> Recipe:
        network = NetworkSettings(**self.settings[stage]["network"])
        return Recipe(self.featuriser, network, self._schedule(stage), self.run, self.encoder)

    def _unlabelled(self, frame: pd.DataFrame, featurised: bool) -> Split:
        rows = Rows(frame, self.training.rows.schema)
        features = self.featuriser.transform(rows) if featurised else None
        return Split(rows, np.zeros(len(rows), np.int64), features)

    def _reasons(self, explainer: Any, featurised: bool) -> Callable[[pd.DataFrame], pd.DataFrame]:
        def answer(frame: pd.DataFrame) -> pd.DataFrame:
            split = self._unlabelled(frame, featurised)
            return reasoned(self.task, explainer.explain(split, np.arange(len(frame))))

        return answer

    def train_base(self) -> tuple[BaseModel, History]:
        how = self._how("base")
        parts = (Examples(_features(s), s.targets) for s in (self.training, self.validation))
        training, validation = parts
        return train_base(
            self.featuriser,
            self.task,
            training,
            validation,
            how.network,
            how.settings,
            self.run,
            self.encoder,
        )

    def base(self, base: BaseModel) -> Fitted:
        model = black_box(self.featuriser, base, self.training.rows.schema)
        return Fitted(lambda frame: predicted(self.task, model(frame)))

    def forest(self, base: BaseModel) -> Fitted:
        settings = ForestSettings(**self.settings["rcn"]["forest"])
        forest = fit_forest(self.task, self.training, settings, self.run.seed)
        return Fitted(lambda f: predicted(self.task, forest.predict(self._unlabelled(f, False))))

    def senn(self, base: BaseModel) -> Fitted:
        settings = SennSettings(**self.settings["senn"]["senn"])
        senn = fit_senn(self.task, self.training, self.validation, self._how("senn"), settings)
        return Fitted(self._reasons(senn, featurised=True), senn.history)

    def rcn(self, base: BaseModel) -> Fitted:
        settings = ForestSettings(**self.settings["rcn"]["forest"])
        rcn = fit_rcn(self.task, self.training, self.validation, self._how("rcn"), settings)
        return Fitted(self._reasons(rcn, featurised=True), rcn.history)

    def selor(self, base: BaseModel) -> Fitted:
        settings, point = self.settings, self.settings["point"]
        train, validation = self.training, self.validation
        pool = pool_for(train.rows, settings["atoms"], point["words"], point["tests"] == "lacks")
        connective = connective_named(point["connective"])
        evidence = Evidence.of(train.rows, train.targets, self.task, pool, connective)
        stages = NeuralSettings(
            point["length"],
            SamplingSettings(rules=point["rules"], **settings["sampling"]),
            EstimatorSettings(**settings["estimator"]["estimator"]),
            self._schedule("estimator"),
            self._schedule("generator"),
        )
        matrix = evidence.matrix_of(validation.rows)
        reasoner, history = fit_neural(
            self.featuriser,
            base,
            evidence,
            RuleExamples(_features(train), train.targets, evidence.matrix),
            RuleExamples(_features(validation), validation.targets, matrix),
            stages,
            self.run,
            penalties_for(evidence, settings["generator"]),
        )
        model = Model(evidence, reasoner)
        return Fitted(lambda frame: explained(model.explain(frame)), history)

    def selor_counted(self, base: BaseModel) -> Fitted:
        guide, train, point = (
            NetworkGuide(self.featuriser, base),
            self.training,
            self.settings["point"],
        )
        shape = self.settings["counted"], point["words"], point["length"]
        model = counted_model(guide, train.rows, train.targets, self.task, *shape)
        return Fitted(lambda frame: explained(model.explain(frame)))

    def _post_hoc(self, base: BaseModel, explainer: Callable[..., Any], settings: Any) -> Fitted:
        rows = self.training.rows
        model = black_box(self.featuriser, base, rows.schema)
        return Fitted(self._reasons(explainer(model, rows, settings, self.run.seed), False))

    def lime(self, base: BaseModel) -> Fitted:
        return self._post_hoc(base, Lime, LimeSettings(**self.settings["lime"]))

    def anchor(self, base: BaseModel) -> Fitted:
        return self._post_hoc(base, Anchor, AnchorSettings(**self.settings["anchor"]))
