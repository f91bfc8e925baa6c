"""LIME and Anchor as their packages ship them, on a base model with nothing of SELOR's between.

The workflow's own LIME and Anchor build a DataFrame for each query, which would count against them.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import torch

from selor.backbones.networks.model import NetworkBackbone
from selor.columns.schema import Schema
from selor.data.rows import Rows
from selor.errors import import_extra

TEXT_SAMPLES = 3000  # the paper's (C.4); all other settings are the packages' defaults

Explain = Callable[[Any], object]  # of one row


class ArrayModel:
    """A table's base model over what the packages use: numbers, and codes for categories."""

    def __init__(self, backbone: NetworkBackbone) -> None:
        self.codes = backbone.featuriser.table.codes
        base = backbone.base_model
        self.layers = torch.nn.Sequential(base.backbone.towers["table"].layers, base.head)  # type: ignore[arg-type]
        self.categories = {
            index: [*map(str, code["categories"]), "missing", "unseen"]
            for index, code in enumerate(self.codes.values())
            if "categories" in code
        }
        self.width = len(backbone.featuriser.table.columns)

    def encode(self, X: pd.DataFrame) -> np.ndarray:
        columns = []
        for name, code in self.codes.items():
            if categories := code.get("categories"):
                indices = pd.Index(categories, dtype=object).get_indexer(X[name].astype(object))
                columns.append(np.where(indices < 0, len(categories) + X[name].notna(), indices))
            else:
                columns.append(X[name].to_numpy(np.float64))
        return np.column_stack(columns)

    @torch.no_grad()
    def __call__(self, cells: np.ndarray) -> np.ndarray:
        features, first = np.zeros((self.width, len(cells)), np.float32), 0
        for column, code in zip(cells.T.astype(np.float32), self.codes.values(), strict=True):
            if categories := code.get("categories"):
                block = (
                    column
                    == np.arange(len(categories) + code["missing"], dtype=np.float32)[:, None]
                )
            else:
                shift, scale = np.array([code["shift"], code["scale"]], np.float32)[..., None]
                block = ((column - shift) / scale).clip(*code["clip"])
            features[first : first + len(block)] = block
            first += len(block)
        return self.layers(torch.from_numpy(features).T).softmax(dim=1).numpy()


def lime_on_table(model: ArrayModel, training: np.ndarray) -> Explain:
    explainer = import_extra("lime.lime_tabular", "explainers").LimeTabularExplainer(
        training, categorical_features=list(model.categories), random_state=0
    )
    return lambda row: explainer.explain_instance(row, model, top_labels=1).as_map()


def anchor_on_table(model: ArrayModel, training: np.ndarray) -> Explain:
    explainer = import_extra("anchor.anchor_tabular", "explainers").AnchorTabularExplainer(
        ["no", "yes"], list(model.codes), training, model.categories
    )
    np.random.seed(0)  # noqa: NPY002  (the package takes no generator)
    return lambda row: explainer.explain_instance(row, lambda x: model(x).argmax(axis=1)).names()


def lime_on_text(backbone: NetworkBackbone, schema: Schema) -> Explain:
    def model(texts: list[str]) -> np.ndarray:
        return backbone.base_model.predict(backbone.featuriser.transform(Rows(texts, schema)))

    explainer = import_extra("lime.lime_text", "explainers").LimeTextExplainer(random_state=0)
    return lambda text: explainer.explain_instance(
        text, model, top_labels=1, num_samples=TEXT_SAMPLES
    ).as_map()
