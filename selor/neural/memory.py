"""A cache that scores each distinct rule once while the generator trains through the estimator.

On a CPU, with a large estimator and up to three classes, it keeps a recurring rule's logits and
their Jacobian for one epoch.
"""

from collections import OrderedDict

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from selor.backbones.networks.runtime import device_of
from selor.neural.consequent import ConsequentEstimator
from selor.rules.task import Classification

_MAX_BYTES = 2**28
_FEWEST_WEIGHTS = 1_000_000  # a smaller estimator costs little more than the bookkeeping


class RuleMemory:
    """The estimator's logits for recently seen rules, with their Jacobians.

    The straight-through term `slope` is zero, so `logits + jacobian @ slope` has the value and the
    gradient of the estimator at `embedded + slope`. Only rounding differs.
    """

    def __init__(self, estimator: ConsequentEstimator) -> None:
        self.estimator = estimator
        # A softmax ignores a shift, so the first class's logit can be 0, and needs no Jacobian.
        self.fixed = int(estimator.task == Classification.name)
        self.free = estimator.n_outputs + 1 - self.fixed
        jacobian_size = self.free * estimator.max_length * estimator.embeddings.shape[1]
        self.capacity = _MAX_BYTES // (4 * jacobian_size)
        self.known: OrderedDict[bytes, tuple[Tensor, Tensor | None] | None] = OrderedDict()

    @property
    def pays(self) -> bool:
        """Whether caching helps: a Jacobian costs a pass per free logit, and a GPU gains little."""
        weights = sum(p.numel() for p in self.estimator.encoder.parameters())
        on_cpu = device_of(self.estimator).type == "cpu"
        return on_cpu and self.free <= 3 and weights >= _FEWEST_WEIGHTS

    def clear(self) -> None:
        self.known.clear()

    def _logits(self, embedded: Tensor) -> Tensor:
        logits = self.estimator.logits(embedded)
        if not self.fixed:
            return logits
        return torch.cat([logits[:, 1:-1] - logits[:, :1], logits[:, -1:]], dim=1)

    def _remember(self, rules: dict[bytes, np.ndarray]) -> None:
        embedded = self.estimator.embed(torch.from_numpy(np.stack(list(rules.values()))))
        if not torch.is_grad_enabled():
            for key, values in zip(rules, self._logits(embedded), strict=True):
                self.known[key] = values, None
            return
        # A copy of the rule for each logit gives the whole Jacobian in one pass over the weights.
        copies = embedded.repeat_interleave(self.free, dim=0).requires_grad_()
        logits = self._logits(copies).view(-1, self.free, self.free).diagonal(dim1=1, dim2=2)
        jacobians = torch.autograd.grad(logits.sum(), copies)[0].view(len(rules), self.free, -1)
        for key, values, jacobian in zip(rules, logits.detach(), jacobians, strict=True):
            self.known[key] = values, jacobian.clone()

    def __call__(self, rules: np.ndarray, slope: Tensor) -> tuple[Tensor, Tensor]:
        """Return the estimator's consequents and coverage for `embed(rules) + slope`."""
        keys, needs_grad = [rule.tobytes() for rule in rules], torch.is_grad_enabled()

        def ready(key: bytes) -> bool:
            entry = self.known.get(key)
            return entry is not None and (entry[1] is not None or not needs_grad)

        uncached = {key: rule for key, rule in zip(keys, rules, strict=True) if not ready(key)}
        # Early in training most rules never recur, so Jacobians wait until half are repeats.
        repeats = sum(key in self.known for key in uncached)
        if uncached and (2 * repeats >= len(uncached) or not needs_grad):
            self._remember(uncached)

        logits = slope.new_zeros(len(rules), self.free)
        if misses := [row for row, key in enumerate(keys) if not ready(key)]:
            embedded = self.estimator.embed(torch.from_numpy(rules[misses]))
            logits[misses] = self._logits(embedded + slope[misses])
        hits = {row: e for row, key in enumerate(keys) if ready(key) and (e := self.known[key])}
        if hits:
            values = torch.stack([value for value, _ in hits.values()])
            if needs_grad:
                jacobians = torch.stack([j for _, j in hits.values() if j is not None])
                values = values + (jacobians * slope[list(hits)].flatten(1)[:, None]).sum(dim=2)
            logits[list(hits)] = values

        for key in keys:
            self.known[key] = self.known.pop(key, None)  # the most recently used rule goes last
        while len(self.known) > self.capacity:
            self.known.popitem(last=False)
        return self.estimator.activate(functional.pad(logits, (self.fixed, 0)))
