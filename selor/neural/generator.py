"""The generator: the network that writes a rule for a row, one atom at a time.

The backbone embeds the row. At each step, a GRU reads that embedding plus the previous atom's, and
a linear layer scores the atoms from the GRU's state. Atoms that are false of the row, banned or
already in the rule are masked, and the highest score wins. The NULL atom ends a rule early.

In training, Gumbel noise on the scores turns that choice into a sample. A choice has no gradient,
so the backward pass uses that of the scores' softmax (straight-through Gumbel-softmax, B.5).
"""

import copy
from dataclasses import asdict, dataclass, replace
from numbers import Integral
from typing import Any, Literal, Protocol, Self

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
from selor.neural.support import BookCheck, SupportCheck
from selor.rules.counts import Counts, TrainingCounts
from selor.rules.matrix import TrueMatrix
from selor.rules.pool import NULL


class Consequent(Protocol):
    """What predicts from a rule alone: the paper's estimator, or the sum of the atoms' weights."""

    max_length: int
    needs_an_atom: bool  # whether a row that satisfies an atom must not get the rule "always"
    citable: Any  # a mask of the atoms that it can judge, or True for all
    nested: Any  # the pairs of atoms that must not share a rule, as in `SupportCheck`

    @property
    def embeddings(self) -> Tensor:
        """(atoms, size)"""

    def embed(self, rules: Tensor) -> Tensor: ...

    def extended(self, rows: Tensor) -> Tensor:
        """Return the backbone's embeddings of rows as the GRU reads them, as (rows, size)."""

    def __call__(self, embedded: Tensor) -> Any:
        """Return the estimates for rules whose atoms are embedded as (rules, length, size)."""

    def outputs(self, estimates: Any, strength: Tensor, counts: Counts) -> Tensor:
        """Turn estimates into logits or an amount. The generator learns the `strength`."""

    def initialise(self, gru: nn.GRUCell, scorer: nn.Linear) -> None:
        """Set the weights from which a generator starts."""

    def to(self, device: torch.device) -> Any: ...


@dataclass(frozen=True)
class GeneratorSettings:
    dropout: float = 0.0  # on the GRU's state, before the scores
    min_support: int | Literal["auto"] = 0  # the fewest training rows that a rule may cover

    def __post_init__(self) -> None:
        minimum = self.min_support
        if minimum != "auto" and not (isinstance(minimum, Integral) and minimum >= 0):
            raise InputError(
                f"min_support must be 'auto' or a whole number from 0, not {minimum!r}."
            )
        if not 0 <= self.dropout < 1:
            message = f"The generator's dropout is {self.dropout}. Make it from 0 to under 1."
            raise InputError(message)

    def resolved(self, counts: TrainingCounts) -> Self:
        """Replace a `min_support` of "auto" by the default minimum support of sampled rules."""
        if self.min_support != "auto":
            return replace(self, min_support=int(self.min_support))
        sums = counts.sums(np.arange(len(counts.pool))[:, None])
        minimum = choose_min_df(counts.task.support(sums), len(counts))
        return replace(self, min_support=min(minimum, len(counts)))


@dataclass(frozen=True)
class RuleExamples(Examples):
    """Rows to learn from, with the atoms they satisfy."""

    matrix: TrueMatrix


@dataclass(frozen=True)
class Choice:
    """Rules for a batch of rows.

    `slope` is all zeros. Training adds it to the atoms' embeddings, so that the loss sends its
    gradient through it to the scores that picked those atoms.
    """

    rules: Tensor  # (rows, length) atom indices
    slope: Tensor  # (rows, length, size)
    penalty: Tensor  # (rows,)


def _list_candidates(allowed: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the atoms that any row allows, each row's padded positions in them, and its count."""
    atoms = np.flatnonzero(allowed.any(axis=0))
    mask = np.ascontiguousarray(allowed[:, atoms])
    rows, columns = np.divmod(np.flatnonzero(mask), len(atoms))
    counts = np.bincount(rows, minlength=len(mask))
    positions = np.zeros((len(mask), counts.max()), np.int64)
    positions[np.arange(counts.max()) < counts[:, None]] = columns
    return atoms, positions, counts


class _StraightThrough(torch.autograd.Function):
    """`(soft - soft.detach()) @ embeddings[positions]` for each row, without multiplying zeros."""

    @staticmethod
    def forward(context: Any, soft: Tensor, positions: Tensor, embeddings: Tensor) -> Tensor:
        context.save_for_backward(positions, embeddings)
        return (0 * soft[:, :1]).repeat(1, embeddings.shape[1])  # a NaN must reach the loss

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        positions, embeddings = context.saved_tensors
        return (gradients[0] @ embeddings.T).gather(1, positions), None, None


class Generator(nn.Module):
    def __init__(
        self,
        backbone: EmbeddingNetwork,
        atoms: int,
        settings: GeneratorSettings | None = None,
        size: int | None = None,
    ) -> None:
        """`size` is that of the atoms' embeddings, by default the backbone's."""
        super().__init__()
        size = size or backbone.size
        self.settings = settings or GeneratorSettings()
        self.backbone = backbone
        self.gru = nn.GRUCell(size, size)
        self.scorer = nn.Linear(size, atoms)
        self.log_smoothing = nn.Parameter(torch.zeros(()))  # the smoothing strength starts at 1

    def forward(
        self,
        batch: Batch,
        allowed: np.ndarray,
        estimator: Consequent,
        penalties: Tensor | None = None,
        support: SupportCheck | BookCheck | None = None,
    ) -> Choice:
        """Build each row's rule from the atoms that the (rows, atoms) mask `allowed` permits.

        If the settings have a `min_support`, pass these rows' `support` check.
        """
        row = estimator.extended(self.backbone(batch))
        # Only atoms that some row may cite are scored. Each row chooses from its own candidates.
        candidates = _list_candidates(allowed & estimator.citable)
        atoms, positions, counts = (torch.from_numpy(a).to(row.device) for a in candidates)
        weight, bias = (p.index_select(0, atoms) for p in (self.scorer.weight, self.scorer.bias))
        embeddings = estimator.embed(atoms)
        costs = later_costs = None
        if penalties is not None:
            costs, later_costs = (penalties[atoms][positions] for _ in range(2))
            if not estimator.needs_an_atom and len(penalties) > 1:
                costs[:, 0] = penalties[1:].min()  # "always" is no cheaper than one atom

        # The mask adds -inf to the score of each atom that a row may not pick. NULL, at position 0,
        # may be the paper's first pick only if the row has no other candidate.
        blocked = torch.arange(positions.shape[1], device=row.device) >= counts[:, None]
        blocked[:, 0] = (counts > 1) & estimator.needs_an_atom
        mask = row.new_zeros(positions.shape).masked_fill_(blocked, -torch.inf)
        state, previous = torch.zeros_like(row), torch.zeros_like(row)
        picks, slopes, penalty = positions[:, :0], [], row.new_zeros(len(row))
        for _ in range(estimator.max_length):
            passing = mask
            if self.settings.min_support:
                assert support is not None
                passing = self._mask_rare(mask, atoms[picks], candidates[0][candidates[1]], support)
                mask = passing if support.fails_for_good else mask
            state = self.gru(row + previous, state)
            hidden = functional.dropout(state, self.settings.dropout, self.training)
            scores = functional.linear(hidden, weight, bias).gather(1, positions) + passing
            if self.training:
                scores = scores - torch.rand_like(scores).clamp_(min=1e-20).log_().neg_().log_()
            pick = scores.argmax(dim=1, keepdim=True)
            slope = torch.zeros_like(row)
            if self.training:  # straight-through Gumbel-softmax (B.5), temperature 1
                soft = scores.softmax(dim=1)
                slope = _StraightThrough.apply(soft, positions, embeddings.detach())
                if costs is not None:
                    penalty = penalty + ((soft - soft.detach()) * costs).sum(dim=1)
            if costs is not None:
                penalty = penalty + costs.gather(1, pick)[:, 0]
            picks = torch.cat([picks, positions.gather(1, pick)], dim=1)
            slopes.append(slope)
            previous = embeddings.index_select(0, picks[:, -1]) + slope
            mask = mask.scatter(1, pick, -torch.inf)
            mask[pick[:, 0] == NULL] = -torch.inf
            mask[:, 0], costs = 0, later_costs
        return Choice(atoms[picks], torch.stack(slopes, dim=1), penalty)

    def _mask_rare(
        self, mask: Tensor, rules: Tensor, atoms: np.ndarray, support: SupportCheck | BookCheck
    ) -> Tensor:
        """Mask the `atoms` that would leave the `rules` so far with too little support."""
        unmasked = mask.cpu().numpy() == 0
        kept = support.passes(rules.cpu().numpy(), atoms, unmasked, int(self.settings.min_support))
        kept[:, 0] = unmasked[:, 0] | ~kept[:, 1:].any(axis=1)
        return torch.from_numpy(np.where(kept, np.float32(0), np.float32(-np.inf))).to(mask)

    @property
    def strength(self) -> Tensor:
        return self.log_smoothing.exp()

    def save(self, path: PathLike, with_backbone: bool = True) -> None:
        description = self.backbone.to_dict() | {"generator": asdict(self.settings)}
        weights = self.state_dict()
        names = [name for name in weights if with_backbone or not name.startswith("backbone.")]
        save_tensors(path, {name: weights[name] for name in names}, description)

    @classmethod
    def load(
        cls,
        path: PathLike,
        featuriser: Featuriser,
        description: Any = None,
        base: PathLike | None = None,
    ) -> Self:
        """Load a generator. A `description` overrides the one in the file.

        One that was saved without its backbone takes that of the base model in the file `base`.
        """
        weights, saved = load_tensors(path)
        if base:
            weights |= {k: v for k, v in load_tensors(base)[0].items() if k.startswith("backbone.")}
        saved = description or saved
        settings = GeneratorSettings(**saved["generator"])
        with seeded(torch.device("cpu"), 0):
            backbone = EmbeddingNetwork.from_dict(saved, featuriser)
            atoms, size = weights["scorer.weight"].shape
            generator = cls(backbone, atoms, settings, size)
        generator.load_state_dict(weights)
        return generator.eval()


def train_generator(
    backbone: EmbeddingNetwork,
    estimator: Consequent,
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
        atoms, size = estimator.embeddings.shape
        generator = Generator(copy.deepcopy(backbone), atoms, resolved, size)
        estimator.initialise(generator.gru, generator.scorer)
    estimator.to(execution.device).eval()
    memory = RuleMemory(estimator) if isinstance(estimator, ConsequentEstimator) else None
    use_memory = memory and memory.pays
    costs = None
    if penalties is not None and penalties.any():
        costs = torch.tensor(penalties, dtype=torch.float32, device=execution.device)

    def loss(examples: RuleExamples, rows: np.ndarray) -> Tensor:
        batch, targets = examples.batch(rows, execution.device)
        support = SupportCheck(counts, examples.matrix, rows, estimator.nested)
        choice = generator(batch, examples.matrix.truth(rows), estimator, costs, support)
        # The estimator sees the rule as it will be printed, without redundant atoms.
        rules, order = counts.tidy(choice.rules.cpu().numpy(), examples.matrix, rows)
        reordering = torch.from_numpy(order).to(execution.device)[..., None].expand_as(choice.slope)
        slope = choice.slope.gather(1, reordering)
        if memory and use_memory:
            estimates = memory(rules, slope)
        else:
            embedded = estimator.embed(torch.from_numpy(rules).to(execution.device))
            estimates = estimator(embedded + slope)
        outputs = estimator.outputs(estimates, generator.strength, counts)
        return OBJECTIVES[counts.task.name].loss(outputs, targets) + choice.penalty.mean()

    # Rounding depends on the cache, so each epoch clears it and a resumed run gives the same bits.
    clear = memory.clear if memory else lambda: None
    history = train("generator", generator, loss, training, validation, settings, execution, clear)
    return generator, history
