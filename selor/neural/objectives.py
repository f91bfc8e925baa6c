"""What differs between classification and regression inside a network.

Outputs are (rows, width): logits or log-probabilities, or one standardised value.
"""

from typing import Protocol

from torch import Tensor
from torch.nn import functional

from selor.logic.task import Classification, Regression


class Objective(Protocol):
    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor: ...

    def consequents(self, outputs: Tensor) -> Tensor:
        """Class probabilities, or the value."""

    def smooth(self, consequents: Tensor, support: Tensor, strength: Tensor) -> Tensor:
        """Outputs for consequents that rest on `support` rows, pulled towards ignorance."""


class CrossEntropy:
    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return functional.cross_entropy(outputs, targets)

    def consequents(self, outputs: Tensor) -> Tensor:
        return outputs.softmax(dim=-1)

    def smooth(self, consequents: Tensor, support: Tensor, strength: Tensor) -> Tensor:
        classes = consequents.shape[-1]
        return ((support * consequents + strength) / (support + classes * strength)).log()


class SquaredError:
    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return functional.mse_loss(outputs[:, 0], targets.to(outputs.dtype))

    def consequents(self, outputs: Tensor) -> Tensor:
        return outputs

    def smooth(self, consequents: Tensor, support: Tensor, strength: Tensor) -> Tensor:
        return support * consequents / (support + strength)


OBJECTIVES: dict[str, Objective] = {
    Classification.name: CrossEntropy(),
    Regression.name: SquaredError(),
}
