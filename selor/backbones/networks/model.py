"""A base model as the backbone."""

import copy
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
import pandas as pd
import torch
from scipy import sparse

from selor.backbones.features import Features, Featuriser
from selor.backbones.interface import Attributions, LogitDrops, Source
from selor.backbones.networks.base_model import BaseModel
from selor.backbones.networks.batch import Batch
from selor.backbones.networks.runtime import Progress, choose_device, device_of
from selor.backbones.occlusion import Occlusion
from selor.backbones.terms import TermSources
from selor.data.rows import Rows
from selor.io.files import SavedFiles, write_json

_ROWS_AT_ONCE = 256
_FROZEN_WORD_SHARE = 1 / 3  # a frozen encoder is chosen for speed, and each word costs it a pass


@dataclass(frozen=True)
class NetworkBackbone:
    """A trained base model, with its attributions.

    They are first-order estimates from one gradient. An encoder's gradient says little about what
    deleting a word does, so an encoder predicts again for each change.
    """

    name: ClassVar[str] = "network"
    featuriser: Featuriser
    base_model: BaseModel
    centre: list[float] | None = None  # the mean of the table's features
    occlusion: Occlusion | None = None
    singly: bool = False  # an encoder reads each row alone, which spares it the cost of 64 bits

    @classmethod
    def fit(
        cls, featuriser: Featuriser, base_model: BaseModel, rows: Rows, targets: np.ndarray
    ) -> Self:
        """The trained model, with what its attributions need of the training rows."""
        if featuriser.tokens:
            occlusion = Occlusion.fit(rows, targets, base_model.head.out_features)
            if featuriser.settings.frozen:
                occlusion = replace(occlusion, word_share=_FROZEN_WORD_SHARE)
            return cls(featuriser, base_model, occlusion=occlusion, singly=True)
        centre = featuriser.table.transform(rows).mean(axis=0, dtype=np.float64)
        return cls(featuriser, base_model, centre.tolist())

    def predict(self, rows: Rows) -> np.ndarray:
        features = self.featuriser.transform(rows)
        if self.singly:
            alone = (features.take(row) for row in np.arange(len(rows))[:, None])
            return np.concatenate([self.base_model.predict(row) for row in alone], dtype=np.float64)
        return self.base_model.predict_exactly(features)

    def _predict_together(self, rows: Rows) -> np.ndarray:
        return self.base_model.predict(self.featuriser.transform(rows)).astype(np.float64)

    def _attribute_singly(self, rows: Rows, occlusion: Occlusion) -> Attributions:
        progress, parts = Progress("attributing", len(rows)), []
        for number in range(len(rows)):
            row = rows.with_frame(rows.frame[number : number + 1])
            parts.append(occlusion.attribute(row, self._predict_together))
            progress.advance(1)
        return Attributions.joined(parts)

    @cached_property
    def _terms(self) -> TermSources:
        return TermSources.of(self.featuriser.terms)

    @cached_property
    def sources(self) -> list[Source]:
        if self.occlusion:
            return self.occlusion.sources
        columns = dict.fromkeys(self.featuriser.table.columns)
        return [*self._terms.sources, *((column, None) for column in columns)]

    def attribute(self, rows: Rows) -> Attributions:
        if self.occlusion and self.singly:
            return self._attribute_singly(rows, self.occlusion)
        if self.occlusion:
            return self.occlusion.attribute(rows, self.predict)
        features = self.featuriser.transform(rows)
        model = copy.deepcopy(self.base_model).double().eval()  # see `predict_exactly`
        starts = np.unique(pd.factorize(pd.Series(self.featuriser.table.columns))[0], True)[1]
        outputs, parts = [], []
        for numbers in features.batches(_ROWS_AT_ONCE):
            scores, found = self._logit_drops(model, features.take(numbers), starts)
            outputs.append(scores)
            parts += [
                (numbers[owners], sources, logit_drops) for owners, sources, logit_drops in found
            ]
        logits = torch.cat(outputs)
        predictions = logits.softmax(dim=1) if logits.shape[1] > 1 else logits
        return Attributions.of(predictions.numpy(), logits.numpy(), parts, len(self.sources))

    @torch.enable_grad()
    def _logit_drops(
        self, model: BaseModel, features: Features, starts: np.ndarray
    ) -> tuple[torch.Tensor, list[LogitDrops]]:
        """The scores, and the logit drops of words and of the columns that begin at `starts`."""
        batch = Batch.of(features, device_of(model)).double()
        table, weights = batch.table.requires_grad_(), batch.weights.requires_grad_()
        scores = model(replace(batch, table=table, weights=weights))
        leads = scores.abs() if scores.shape[1] == 1 else -scores.topk(2).values.diff()
        slopes = torch.autograd.grad(leads.sum(), (table, weights), materialize_grads=True)
        of_cells, of_terms = (slope.cpu().numpy() for slope in slopes)

        arrays = features.weights, features.terms.ids, features.terms.offsets
        terms = sparse.csr_array(arrays, shape=(len(features), len(self.featuriser.terms)))
        owners, sources, changes = self._terms.changes(terms, of_terms[:, None])
        found = [(owners, sources, -changes[:, 0])]
        if len(starts):
            logit_drops = np.add.reduceat(of_cells * (features.table - self.centre), starts, axis=1)
            owners, columns = np.nonzero(logit_drops)
            found.append((owners, len(self._terms.sources) + columns, logit_drops[owners, columns]))
        return scores.detach().cpu(), found

    def to(self, device: str) -> Self:
        self.base_model.to(choose_device(device))
        return self

    def save(self, folder: Path) -> None:
        self.featuriser.save(folder)
        self.base_model.save(folder / "guide.safetensors")
        occlusion = self.occlusion and asdict(self.occlusion)
        description = {"centre": self.centre, "occlusion": occlusion, "singly": self.singly}
        write_json(folder / "guide.json", description)

    @classmethod
    def load(cls, files: SavedFiles) -> Self:
        featuriser, saved = Featuriser.load(files), files.json("guide.json")
        name = "guide.safetensors"
        model = BaseModel.load(files.folder / name, featuriser, files.header(name))
        occlusion = saved["occlusion"] and Occlusion(**saved["occlusion"])
        return cls(featuriser, model, saved["centre"], occlusion, saved["singly"])
