"""A base model as the backbone."""

import copy
from collections.abc import Collection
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
from selor.data.hiding import with_columns
from selor.data.rows import Rows
from selor.io.files import SavedFiles, write_json

_ROWS_AT_ONCE = 256
_FROZEN_WORD_SHARE = 1 / 3  # a frozen encoder is chosen for speed, and each word costs it a pass


@dataclass(frozen=True)
class NetworkBackbone:
    """A trained base model, with its attributions.

    Attributions are first-order estimates from one gradient. A text encoder's gradient says little
    about what deleting a word does, so an encoder predicts again for each change (occlusion).
    """

    name: ClassVar[str] = "network"
    featuriser: Featuriser
    base_model: BaseModel
    centre: list[float] | None = None  # the mean of the table's features
    occlusion: Occlusion | None = None
    singly: bool = False  # an encoder reads each row alone, which spares it the cost of 64 bits
    banned: tuple[str, ...] = ()  # columns that it does not read; see `without`

    @classmethod
    def fit(
        cls, featuriser: Featuriser, base_model: BaseModel, rows: Rows, targets: np.ndarray
    ) -> Self:
        """Wrap a trained model with the training statistics that its attributions need."""
        if featuriser.tokens:
            occlusion = Occlusion.fit(rows, targets, base_model.head.out_features)
            if featuriser.settings.frozen:
                occlusion = replace(occlusion, word_share=_FROZEN_WORD_SHARE)
            return cls(featuriser, base_model, occlusion=occlusion, singly=True)
        centre = featuriser.table.transform(rows).mean(axis=0, dtype=np.float64)
        return cls(featuriser, base_model, centre.tolist())

    def without(self, columns: Collection[str]) -> Self:
        """Return the backbone that reads these columns as their means, or as empty texts."""
        return replace(self, banned=tuple(columns))

    def _features(self, rows: Rows) -> Features:
        if not self.banned:
            return self.featuriser.transform(rows)
        texts = set(self.banned).intersection(rows.schema.columns("text"))
        blank = pd.Series("", rows.frame.index, "str")
        features = self.featuriser.transform(with_columns(rows, dict.fromkeys(texts, blank)))
        is_banned = np.isin(self.featuriser.table.columns, self.banned)
        return replace(
            features, table=np.where(is_banned, np.array(self.centre, np.float32), features.table)
        )

    def predict(self, rows: Rows) -> np.ndarray:
        features = self._features(rows)
        if self.singly:
            alone = (features.take(row) for row in np.arange(len(rows))[:, None])
            return np.concatenate([self.base_model.predict(row) for row in alone], dtype=np.float64)
        return self.base_model.predict_exactly(features)

    def _predict_together(self, rows: Rows) -> np.ndarray:
        return self.base_model.predict(self.featuriser.transform(rows)).astype(np.float64)

    def _attribute_singly(self, rows: Rows, occlusion: Occlusion) -> Attributions:
        progress, by_row = Progress("attributing", len(rows)), []
        for index in range(len(rows)):
            row = rows.with_frame(rows.frame[index : index + 1])
            by_row.append(occlusion.attribute(row, self._predict_together))
            progress.advance(1)
        return Attributions.joined(by_row)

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
        features = self._features(rows)
        model = copy.deepcopy(self.base_model).double().eval()  # see `predict_exactly`
        starts = np.unique(pd.factorize(pd.Series(self.featuriser.table.columns))[0], True)[1]
        outputs, all_drops = [], []
        for indices in features.batches(_ROWS_AT_ONCE):
            scores, blocks = self._logit_drops(model, features.take(indices), starts)
            outputs.append(scores)
            all_drops += [(indices[owners], sources, drops) for owners, sources, drops in blocks]
        logits = torch.cat(outputs)
        predictions = logits.softmax(dim=1) if logits.shape[1] > 1 else logits
        return Attributions.of(predictions.numpy(), logits.numpy(), all_drops, len(self.sources))

    @torch.enable_grad()
    def _logit_drops(
        self, model: BaseModel, features: Features, starts: np.ndarray
    ) -> tuple[torch.Tensor, list[LogitDrops]]:
        """Return the scores, and logit drops of words and of the columns starting at `starts`."""
        batch = Batch.of(features, device_of(model)).double()
        table, weights = batch.table.requires_grad_(), batch.weights.requires_grad_()
        scores = model(replace(batch, table=table, weights=weights))
        leads = scores.abs() if scores.shape[1] == 1 else -scores.topk(2).values.diff()
        slopes = torch.autograd.grad(leads.sum(), (table, weights), materialize_grads=True)
        cell_slopes, term_slopes = (slope.cpu().numpy() for slope in slopes)

        arrays = features.weights, features.terms.ids, features.terms.offsets
        terms = sparse.csr_array(arrays, shape=(len(features), len(self.featuriser.terms)))
        owners, sources, changes = self._terms.changes(terms, term_slopes[:, None])
        blocks = [(owners, sources, -changes[:, 0])]
        if len(starts):
            drops = np.add.reduceat(cell_slopes * (features.table - self.centre), starts, axis=1)
            owners, columns = np.nonzero(drops)
            blocks.append((owners, len(self._terms.sources) + columns, drops[owners, columns]))
        return scores.detach().cpu(), blocks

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
