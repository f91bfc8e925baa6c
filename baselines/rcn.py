"""RCN (Okajima and Sadamasa 2019): a network picks one of a forest's paths, which predicts.

The rules are the forest's paths from root to leaf, so a row satisfies one in each tree. Our
choices: a linear layer on the backbone scores the paths, and each path has the class shares of the
training rows that take it. Training minimises the cross-entropy of those shares, mixed by the
softmax over the row's paths. Prediction and explanation use the top path alone.

Rows with a missing cell share a path with rows that have a low value, or another category or word.
One conjunction cannot name both groups. The rule names the group of the explained row, while
`stated` counts the whole path, so the two can differ where a tested column has missing cells.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from selor.backbones.features import Features
from selor.backbones.networks.base_model import Examples
from selor.backbones.networks.batch import Batch, apply
from selor.backbones.networks.embedding import EmbeddingNetwork
from selor.backbones.networks.runtime import device_of, seeded
from selor.backbones.networks.training import History
from selor.data.rows import Rows
from selor.rules.task import Classification

from .forest import Forest, ForestSettings, fit_forest
from .interface import Reason, Split
from .recipe import Recipe, features_of

_FLOOR = 1e-6  # on a path's class share, so that a pure path cannot make the loss infinite


@dataclass(frozen=True)
class _Examples(Examples):
    paths: np.ndarray  # (rows, trees)


class RuleChooser(nn.Module):
    log_shares: Tensor  # (paths, classes)

    def __init__(self, backbone: EmbeddingNetwork, shares: np.ndarray) -> None:
        super().__init__()
        self.backbone = backbone
        self.head = nn.Linear(backbone.size, len(shares))
        self.register_buffer("log_shares", torch.from_numpy(shares).float().clamp(_FLOOR).log())

    def forward(self, batch: Batch, paths: Tensor) -> Tensor:
        """Score each path that a row takes, giving (rows, trees)."""
        return self.head(self.backbone(batch)).gather(1, paths)

    def loss(self, batch: Batch, paths: Tensor, targets: Tensor) -> Tensor:
        """The cross-entropy of the paths' class shares, mixed by the softmax of their scores."""
        joint = self(batch, paths).log_softmax(dim=1) + self.log_shares[paths, targets[:, None]]
        return -joint.logsumexp(dim=1).mean()


@dataclass(frozen=True)
class Rcn:
    network: RuleChooser
    forest: Forest
    shares: np.ndarray  # (paths, classes), counted over the training rows
    history: History

    def _choose(self, features: Features, paths: np.ndarray) -> np.ndarray:
        def best(batch: Batch, rows: np.ndarray) -> Tensor:
            taken = torch.from_numpy(paths[rows]).to(device_of(self.network))
            return taken.gather(1, self.network(batch, taken).argmax(dim=1, keepdim=True))[:, 0]

        return apply(self.network, features, best)

    def predict(self, split: Split) -> np.ndarray:
        return self.shares[self._choose(features_of(split), self.forest.paths(split.rows))]

    def explain(self, split: Split, row_numbers: np.ndarray) -> list[Reason]:
        if not len(row_numbers):
            return []
        rows = Rows(split.rows.frame.iloc[row_numbers], split.rows.schema)
        chosen = self._choose(features_of(split).take(row_numbers), self.forest.paths(rows))
        return [
            Reason(
                self.forest.rule(path, rows.frame.iloc[row]),
                int(self.shares[path].argmax()),
                stated=float(self.shares[path].max()),
            )
            for row, path in enumerate(chosen)
        ]


def fit_rcn(
    task: Classification,
    training: Split,
    validation: Split | None,
    how: Recipe,
    forest: ForestSettings,
) -> Rcn:
    trees, device = fit_forest(task, training, forest, how.execution.seed), how.execution.device

    def examples_of(split: Split) -> _Examples:
        return _Examples(features_of(split), split.targets, trees.paths(split.rows))

    learned = examples_of(training)
    cells = (learned.paths * task.n_outputs + learned.targets[:, None]).ravel()
    counts = np.bincount(cells, minlength=trees.path_count * task.n_outputs)
    shares = task.consequents(counts.reshape(-1, task.n_outputs))
    with seeded(device, how.execution.seed):
        network = RuleChooser(how.backbone(), shares)

    def loss(examples: _Examples, rows: np.ndarray) -> Tensor:
        batch, targets = examples.batch(rows, device)
        return network.loss(batch, torch.from_numpy(examples.paths[rows]).to(device), targets)

    held_out = examples_of(validation) if validation else None
    history = how.train("rcn", network, loss, learned, held_out)
    return Rcn(network, trees, shares, history)
