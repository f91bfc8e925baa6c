"""The antecedent generator: a GRU that picks, one at a time, atoms that a row satisfies."""

import copy
from dataclasses import asdict, dataclass, replace
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from selor.backbones.features import Featuriser
from selor.backbones.networks.base_model import OBJECTIVES, Examples
from selor.backbones.networks.batch import Batch
from selor.backbones.networks.embedding import EmbeddingNetwork
from selor.backbones.networks.runtime import load_tensors, save_tensors, seeded
from selor.backbones.networks.training import Execution, History, TrainingSettings, train
from selor.errors import InputError
from selor.io.files import PathLike
from selor.neural.consequent import ConsequentEstimator
from selor.neural.memory import RuleMemory
from selor.neural.sampling import choose_min_df
from selor.neural.support import SupportCheck
from selor.rules.counts import TrainingCounts
from selor.rules.matrix import TrueMatrix
from selor.rules.pool import NULL


@dataclass(frozen=True)
class GeneratorSettings:
    dropout: float = 0.0  # on the GRU's state, before the scores
    min_support: int | Literal["auto"] = 0  # the fewest training rows that a rule may cover

    def __post_init__(self) -> None:
        least = self.min_support
        if least != "auto" and not (isinstance(least, Integral) and least >= 0):
            raise InputError(f"min_support must be 'auto' or a whole number from 0, not {least!r}.")
        if not 0 <= self.dropout < 1:
            raise InputError(
                f"The generator's dropout is {self.dropout}. Make it from 0 to under 1."
            )

    def resolved(self, counts: TrainingCounts) -> Self:
        """With "auto" as the fewest rows of the rules that the estimator learns by default."""
        if self.min_support != "auto":
            return replace(self, min_support=int(self.min_support))
        sums = counts.sums(np.arange(len(counts.pool))[:, None])
        least = choose_min_df(counts.task.support(sums), len(counts))
        return replace(self, min_support=min(least, len(counts)))


@dataclass(frozen=True)
class RuleExamples(Examples):
    """Rows to learn from, with the atoms they satisfy."""

    matrix: TrueMatrix


@dataclass(frozen=True)
class Choice:
    """Rules for a batch of rows. While training, `slope` is zero but carries the gradient."""

    rules: Tensor  # (rows, length) atom numbers
    slope: Tensor  # (rows, length, size)
    penalty: Tensor  # (rows,)


def _listed(allowed: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The atoms allowed in any row; each row's places among those, padded; and how many."""
    numbers = np.flatnonzero(allowed.any(axis=0))
    own = np.ascontiguousarray(allowed[:, numbers])
    rows, found = np.divmod(np.flatnonzero(own), len(numbers))
    counts = np.bincount(rows, minlength=len(own))
    places = np.zeros((len(own), counts.max()), np.int64)
    places[np.arange(counts.max()) < counts[:, None]] = found
    return numbers, places, counts


class _Slope(torch.autograd.Function):
    """`(soft - soft.detach()) @ embeddings[places]` for each row, without multiplying zeros."""

    @staticmethod
    def forward(context: Any, soft: Tensor, places: Tensor, embeddings: Tensor) -> Tensor:
        context.save_for_backward(places, embeddings)
        return (0 * soft[:, :1]).repeat(1, embeddings.shape[1])  # a NaN must reach the loss

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        places, embeddings = context.saved_tensors
        return (gradients[0] @ embeddings.T).gather(1, places), None, None


class Generator(nn.Module):
    def __init__(
        self, backbone: EmbeddingNetwork, atoms: int, settings: GeneratorSettings | None = None
    ) -> None:
        super().__init__()
        self.settings = settings or GeneratorSettings()
        self.backbone = backbone
        self.gru = nn.GRUCell(backbone.size, backbone.size)
        self.scorer = nn.Linear(backbone.size, atoms)
        self.log_smoothing = nn.Parameter(torch.zeros(()))  # b = 1

    def forward(
        self,
        batch: Batch,
        allowed: np.ndarray,
        estimator: ConsequentEstimator,
        penalties: Tensor | None = None,
        support: SupportCheck | None = None,
    ) -> Choice:
        """Choose among the (rows, atoms) `allowed`: by sampling in training, else the top atom.

        A generator with a `min_support` needs the rows' `support` check.
        """
        row = self.backbone(batch)
        # Only atoms that some row may cite are scored, and each row chooses from a list of its own.
        listed = _listed(allowed)
        numbers, places, counts = (torch.from_numpy(a).to(row.device) for a in listed)
        weight, bias = (p.index_select(0, numbers) for p in (self.scorer.weight, self.scorer.bias))
        embeddings = estimator.embed(numbers)
        costs = None if penalties is None else penalties[numbers][places]

        # Added to the scores: 0 for an open place, else -inf. NULL, at place 0, is a last resort.
        closed = torch.arange(places.shape[1], device=row.device) >= counts[:, None]
        closed[:, 0] = counts > 1
        barrier = row.new_zeros(places.shape).masked_fill_(closed, -torch.inf)
        state, last = torch.zeros_like(row), torch.zeros_like(row)
        picks, slopes, penalty = places[:, :0], [], row.new_zeros(len(row))
        for _ in range(estimator.max_length):
            if self.settings.min_support:
                assert support is not None
                barrier = self._bar_rare(barrier, numbers[picks], listed[0][listed[1]], support)
            state = self.gru(row + last, state)
            read = functional.dropout(state, self.settings.dropout, self.training)
            scores = functional.linear(read, weight, bias).gather(1, places) + barrier
            if self.training:
                scores = scores - torch.rand_like(scores).clamp_(min=1e-20).log_().neg_().log_()
            pick = scores.argmax(dim=1, keepdim=True)
            slope = torch.zeros_like(row)
            if self.training:  # straight-through Gumbel-softmax (B.5), temperature 1
                soft = scores.softmax(dim=1)
                slope = _Slope.apply(soft, places, embeddings.detach())
                if costs is not None:
                    penalty = penalty + ((soft - soft.detach()) * costs).sum(dim=1)
            if costs is not None:
                penalty = penalty + costs.gather(1, pick)[:, 0]
            picks = torch.cat([picks, places.gather(1, pick)], dim=1)
            slopes.append(slope)
            last = embeddings.index_select(0, picks[:, -1]) + slope
            barrier = barrier.scatter(1, pick, -torch.inf)
            barrier[pick[:, 0] == NULL] = -torch.inf
            barrier[:, 0] = 0
        return Choice(numbers[picks], torch.stack(slopes, dim=1), penalty)

    def _bar_rare(
        self, barrier: Tensor, rules: Tensor, atoms: np.ndarray, support: SupportCheck
    ) -> Tensor:
        """Close the places of the `atoms` that would leave the `rules` so far too few rows."""
        asked = barrier.cpu().numpy() == 0
        kept = support.passes(rules.cpu().numpy(), atoms, asked, int(self.settings.min_support))
        kept[:, 0] = asked[:, 0] | ~kept[:, 1:].any(axis=1)
        return torch.from_numpy(np.where(kept, np.float32(0), np.float32(-np.inf))).to(barrier)

    def outputs(self, estimates: tuple[Tensor, Tensor], counts: TrainingCounts) -> Tensor:
        """The smoothed prediction, from the estimator's consequents and coverage."""
        consequents, coverage = estimates
        objective = OBJECTIVES[counts.task.name]
        return objective.smooth(consequents, coverage * len(counts), self.log_smoothing.exp())

    def save(self, path: PathLike) -> None:
        description = self.backbone.to_dict() | {"generator": asdict(self.settings)}
        save_tensors(path, self.state_dict(), description)

    @classmethod
    def load(cls, path: PathLike, featuriser: Featuriser, description: Any = None) -> Self:
        """A `description` takes the place of the one in the file."""
        weights, saved = load_tensors(path)
        saved = description or saved
        settings = GeneratorSettings(**saved["generator"])
        with seeded(torch.device("cpu"), 0):
            backbone = EmbeddingNetwork.from_dict(saved, featuriser)
            generator = cls(backbone, len(weights["scorer.bias"]), settings)
        generator.load_state_dict(weights)
        return generator.eval()


def train_generator(
    backbone: EmbeddingNetwork,
    estimator: ConsequentEstimator,
    counts: TrainingCounts,
    training: RuleExamples,
    validation: RuleExamples | None,
    settings: TrainingSettings,
    execution: Execution,
    penalties: np.ndarray | None = None,
    generator_settings: GeneratorSettings | None = None,
) -> tuple[Generator, History]:
    """Train a generator, on a copy of the base's backbone, through the frozen estimator.

    `penalties` is the soft prior: what citing each atom adds to a row's loss.
    """
    resolved = generator_settings and generator_settings.resolved(counts)
    with seeded(execution.device, execution.seed):
        generator = Generator(copy.deepcopy(backbone), len(counts.pool), resolved)
    estimator.to(execution.device).eval()
    memory = RuleMemory(estimator)
    remembering = memory.pays
    costs = None
    if penalties is not None and penalties.any():
        costs = torch.tensor(penalties, dtype=torch.float32, device=execution.device)

    def loss(examples: RuleExamples, rows: np.ndarray) -> Tensor:
        batch, targets = examples.batch(rows, execution.device)
        support = SupportCheck(counts, examples.matrix, rows)
        choice = generator(batch, examples.matrix.truth(rows), estimator, costs, support)
        # The estimator sees the rule as it will be printed, without redundant atoms.
        rules, order = counts.tidy(choice.rules.cpu().numpy(), examples.matrix, rows)
        moved = torch.from_numpy(order).to(execution.device)[..., None].expand_as(choice.slope)
        slope = choice.slope.gather(1, moved)
        if remembering:
            estimates = memory(rules, slope)
        else:
            estimates = estimator(
                estimator.embed(torch.from_numpy(rules).to(execution.device)) + slope
            )
        outputs = generator.outputs(estimates, counts)
        return OBJECTIVES[counts.task.name].loss(outputs, targets) + choice.penalty.mean()

    # Rounding depends on what is remembered, and a resumed training starts with nothing.
    history = train(
        "generator", generator, loss, training, validation, settings, execution, memory.clear
    )
    return generator, history
