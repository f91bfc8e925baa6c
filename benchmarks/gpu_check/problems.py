"""A few batches of the paper's shapes, from the bundled data and random weights."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from baselines.interface import Split
from selor.backbones.features import FeatureSettings, Featuriser
from selor.backbones.networks.training import Execution
from selor.columns.schema import Schema
from selor.data.rows import Rows
from selor.errors import import_extra
from selor.rules.task import Classification
from workflow.lib.dag.config import resolved
from workflow.lib.dag.fits import Fits
from workflow.lib.dag.plan import Plan
from workflow.lib.datasets.loading import load_dataset
from workflow.lib.datasets.sources import local_files
from workflow.lib.datasets.splitting import LABEL
from workflow.lib.methods.interface import BackboneInputs

_SNIPPETS_A_TEXT = 40  # more than fill 512 tokens
_HELD_OUT = 16
# Only the amounts of work differ from the preset. The networks and batches are its own.
_SHORT = {
    "preset": "paper",
    "sampling": {"rules": 100, "min_df": "auto"},
    "atoms": {"words": 200},
    "explainers": {"lime": {"budget": 128}, "anchor": {"budget": 128}},
}


@dataclass(frozen=True)
class Problem:
    dataset: str
    backbone: str
    rows: int
    reported_step: float  # the seconds that a step of the authors' SELOR took
    encoder: str | None = None

    def fits(self, mixed: bool, changes: dict[str, Any]) -> Fits:
        config = resolved(_SHORT | changes)
        config["backbones"][self.backbone]["mixed_precision"] = mixed
        return Fits(Plan(config))

    def given(self, fits: Fits, execution: Execution) -> BackboneInputs:
        source = fits.config["sources"][self.dataset]
        data = load_dataset(self.dataset, source, local_files(self.dataset, source, None) or [])
        schema, task = Schema(data.kinds), Classification.of(data.frame[LABEL])
        frame = data.frame.sample(self.rows + _HELD_OUT, random_state=0).reset_index(drop=True)
        for column in schema.columns("text"):
            frame[column] = _long_texts(data.frame, column, frame[LABEL])
        features = fits.stages.features(fits.plan.run(self.dataset, "base", self.backbone))
        parts = frame[: self.rows], frame[self.rows :].reset_index(drop=True)
        settings = FeatureSettings(**features["features"])
        featuriser = Featuriser.fit(Rows(parts[0], schema), settings, self.encoder)
        training, validation = (
            Split(rows := Rows(part, schema), task.encode(part[LABEL]), featuriser.transform(rows))
            for part in parts
        )
        return BackboneInputs(task, training, 0, validation, featuriser, execution, self.encoder)


def _long_texts(snippets: pd.DataFrame, column: str, labels: pd.Series) -> list[str]:
    rng, texts = np.random.default_rng(0), dict(list(snippets.groupby(LABEL)[column]))
    return [" ".join(rng.choice(texts[label], _SNIPPETS_A_TEXT)) for label in labels]


def save_random_bert(folder: Path) -> str:
    """BERT-base with random weights. Its tokenizer spells words out, which takes the same time."""
    transformers = import_extra("transformers", "transformers")
    signs = "abcdefghijklmnopqrstuvwxyz"
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *signs, *(f"##{s}" for s in signs)]
    transformers.BertTokenizer(vocab={p: n for n, p in enumerate(pieces)}).save_pretrained(folder)
    transformers.BertModel(transformers.BertConfig()).save_pretrained(folder)
    return str(folder)
