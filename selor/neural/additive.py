"""Additive SELOR: the generator picks a rule's atoms, and the sum of their weights decides.

`AdditiveConsequent` takes the place of the paper's estimator, so no rules are sampled and nothing
is pretrained. An atom that adds too little weight costs more than it gains, so there is no filler.
"""

import copy
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional

from selor.backbones.networks.base_model import OBJECTIVES, BaseModel
from selor.backbones.networks.runtime import load_tensors, save_tensors
from selor.io.files import PathLike
from selor.neural.model import BASE_FILE, GENERATOR_FILE, NeuralChooser
from selor.neural.weights import Calibration
from selor.rules.counts import Counts
from selor.rules.pool import NULL
from selor.rules.task import Regression

_FEEDBACK = {"classify": -0.125, "regress": -1.0}  # a weight's factor in its atom's embedding
_FIRST_PREFERENCE = 4.0  # an untrained generator's score for each unit of weight that is wanted


class AdditiveConsequent(nn.Module):
    """The atoms' fixed embeddings and weights, and the base model's head.

    A row's embedding ends with the prediction that its rule should give. An atom's ends with its
    weights, negated, so the GRU reads what is still wanted. They also carry the gradient.
    """

    embeddings: Tensor  # (atoms, the backbone's size + n_outputs)
    needs_an_atom = False  # all of a row's atoms may speak for the wrong class
    nested: sparse.csr_array | None = None  # is needed only until there is a book

    def __init__(
        self,
        embeddings: Tensor,
        head: nn.Linear,
        task: str,
        max_length: int,
        calibration: Calibration,
    ) -> None:
        super().__init__()
        self.register_buffer("embeddings", embeddings)
        self.head, self.n_outputs = head.requires_grad_(False), head.out_features
        self.task, self.max_length, self.calibration = task, max_length, calibration
        self.weights = self(embeddings[:, None]).double().numpy()  # (atoms, n_outputs)
        self.citable = self.weights.any(axis=1) | (np.arange(len(embeddings)) == NULL)

    @classmethod
    def of(cls, atoms: np.ndarray, weights: np.ndarray, base: BaseModel, max_length: int) -> Self:
        """Join the embeddings of the `atoms` and their `weights`, without any calibration yet."""
        # An atom without a weight is never cited, and a rare one's embedding would reveal its rows.
        joined = np.hstack(
            [atoms * weights.any(axis=1, keepdims=True), _FEEDBACK[base.task] * weights]
        )
        head, calibration = copy.deepcopy(base.head).cpu(), Calibration(1, [0] * len(weights.T), [])
        return cls(torch.tensor(joined).float(), head, base.task, max_length, calibration)

    def embed(self, rules: Tensor) -> Tensor:
        return functional.embedding(rules, self.embeddings)

    def wanted(self, rows: Tensor) -> Tensor:
        """Return what these rows' rules should give: the base's amount, or class probabilities.

        These lie halfway between the base's probabilities and its decision. Without the decision,
        a close case would not be worth an atom's price.
        """
        base = OBJECTIVES[self.task].consequents(self.head(rows))
        if self.task == Regression.name:
            return base
        return (base + functional.one_hot(base.argmax(dim=1), self.n_outputs)) / 2

    def extended(self, rows: Tensor) -> Tensor:
        return torch.cat([rows, self.wanted(rows)], dim=1)

    def forward(self, embedded: Tensor) -> Tensor:
        """Map (rules, length, size) to each rule's summed weights."""
        return embedded[..., -self.n_outputs :].sum(dim=1) / _FEEDBACK[self.task]

    def outputs(self, estimates: Tensor, strength: Tensor, counts: Counts) -> Tensor:
        """Only an amount is scaled in training.

        Scaled logits would let the generator set a probability by picking a weak atom, where the
        row has a stronger one.
        """
        if self.task == Regression.name:
            return strength * estimates
        return estimates + estimates.new_tensor(self.calibration.intercept)

    @torch.no_grad()
    def initialise(self, gru: nn.GRUCell, scorer: nn.Linear) -> None:
        """Start from the heaviest atoms for what is wanted, which few rows could not teach."""
        last = slice(-self.n_outputs, None)
        for parameter in gru.parameters():  # its last rows make the last entries of the new state
            parameter[last] = 0
        gru.weight_ih[last, last] = 2 * torch.eye(self.n_outputs)
        scorer.weight[:, last] = _FIRST_PREFERENCE * torch.from_numpy(self.weights)

    def save(self, path: PathLike) -> None:
        description = {"task": self.task, "max_length": self.max_length}
        save_tensors(path, self.state_dict(), description | asdict(self.calibration))

    @classmethod
    def load(cls, path: PathLike) -> Self:
        tensors, saved = load_tensors(path)
        head = nn.utils.skip_init(nn.Linear, *tensors["head.weight"].T.shape)
        task, max_length = saved.pop("task"), saved.pop("max_length")
        loaded = cls(tensors["embeddings"].clone(), head, task, max_length, Calibration(**saved))
        loaded.load_state_dict(tensors)
        return loaded


@dataclass(frozen=True)
class AdditiveChooser(NeuralChooser):
    name: ClassVar[str] = "additive"
    estimator_class: ClassVar[Any] = AdditiveConsequent
    estimator: AdditiveConsequent  # type: ignore[assignment]

    def _save_generator(self, folder: Path) -> None:
        """The backbone is the base model's, so the workflow's runs can share that model's file."""
        with torch.device("meta"):  # a head that is replaced at once needs no random weights
            base = BaseModel(self.generator.backbone, self.estimator.task, self.estimator.n_outputs)
        base.head = self.estimator.head
        base.save(folder / BASE_FILE)
        self.generator.save(folder / GENERATOR_FILE, with_backbone=False)

    def consequents(self, rules: np.ndarray, sums: np.ndarray, counts: Counts) -> np.ndarray:
        """The rule "always" has no weights, and gives the classes or mean of all training rows."""
        summed = self.estimator.weights[rules].sum(axis=1)
        stated = self.estimator.calibration.consequents(summed, counts)
        return np.where(rules.any(axis=1, keepdims=True), stated, counts.task.consequents(sums))

    def weights(self, rules: np.ndarray, consequents: np.ndarray, counts: Counts) -> np.ndarray:
        """Return (rules, length): what each atom adds to the amount or the predicted class.

        For a class, that is its logit less the mean of the other classes' logits.
        """
        task, weights = counts.task, self.estimator.calibration.scale * self.estimator.weights
        if isinstance(task, Regression):
            return task.scale * weights[rules, 0]
        return weights[rules, task.decide(consequents)[:, None]] / (1 - 1 / task.n_outputs)
