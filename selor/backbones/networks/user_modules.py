"""Wrap a user's torch module, and save it as JSON that loads without pickle or the user's code."""

import copy
import inspect
from collections import OrderedDict
from typing import Any

import torch
from torch import Tensor, nn

from selor.backbones.features import Featuriser
from selor.backbones.networks.batch import Batch
from selor.errors import InputError

_MIN_SIZE = 16  # below this size, the estimator's layer norms leave too little of an embedding
_LAYERS: dict[str, type[nn.Module]] = {
    layer.__name__: layer
    for layer in (
        *(nn.Linear, nn.Conv1d, nn.Identity, nn.Flatten, nn.Unflatten),
        *(nn.MaxPool1d, nn.AvgPool1d, nn.AdaptiveMaxPool1d, nn.AdaptiveAvgPool1d),
        *(nn.BatchNorm1d, nn.LayerNorm, nn.GroupNorm, nn.RMSNorm),
        *(nn.Dropout, nn.Dropout1d, nn.AlphaDropout),
        *(nn.ReLU, nn.ReLU6, nn.LeakyReLU, nn.PReLU, nn.ELU, nn.SELU, nn.CELU, nn.GELU, nn.GLU),
        *(nn.SiLU, nn.Mish, nn.Hardswish, nn.Softplus, nn.Softsign, nn.Tanh, nn.Hardtanh),
        *(nn.Sigmoid, nn.Softmax, nn.LogSoftmax),
    )
}


class UserTower(nn.Module):
    """A copy of the user's module, over the table or else over the dense term weights.

    A linear layer follows where its output must have another `size`, or is very narrow.
    """

    def __init__(
        self, module: nn.Module, featuriser: Featuriser, size: int | None, hidden: int
    ) -> None:
        super().__init__()
        self.features = len(featuriser.table.columns) or len(featuriser.terms) or 1
        # A lazy batch norm's empty buffers refuse deepcopy.
        lazy = (buffer for buffer in module.buffers() if nn.parameter.is_lazy(buffer))
        blanks: dict[int, Any] = {id(buffer): type(buffer)() for buffer in lazy}
        self.layers = copy.deepcopy(module, blanks).to("cpu", torch.float32).eval()
        width = self._probe()
        self.size = size or (width if width >= _MIN_SIZE else hidden)
        self.resize = nn.Identity() if width == self.size else nn.Linear(width, self.size)

    @torch.no_grad()
    def _probe(self) -> int:
        """Return the module's output size. The call also gives lazy layers their shapes."""
        contract = (
            f"The backbone module must map a (rows, {self.features}) float tensor to a "
            "(rows, size) one; torch.nn.LazyLinear finds its input size by itself."
        )
        try:
            output = self.layers(torch.zeros(2, self.features))
        except (RuntimeError, TypeError, ValueError, IndexError) as error:
            raise InputError(f"{contract} It raised: {error}") from error
        if not isinstance(output, Tensor) or output.ndim != 2 or len(output) != 2:
            returned = tuple(output.shape) if isinstance(output, Tensor) else type(output).__name__
            raise InputError(f"{contract} For 2 rows it returned {returned}.")
        return output.shape[1]

    def forward(self, batch: Batch) -> Tensor:
        inputs = batch.table
        if not inputs.shape[1]:
            zeros = batch.weights.new_zeros(len(inputs), self.features)
            inputs = zeros.index_put((batch.term_rows, batch.terms), batch.weights)
        self.layers.train(self.training and len(inputs) > 1)  # batch norms cannot learn from one
        return self.resize(self.layers(inputs))


def describe(module: nn.Module) -> dict[str, Any]:
    """Describe a module's layers for JSON, without their weights."""
    kind = type(module)
    hooked = module._forward_hooks or module._forward_pre_hooks
    if hooked or kind not in (nn.Sequential, *_LAYERS.values()):
        raise InputError(
            f"Cannot save the backbone: {kind.__name__}{' with hooks' if hooked else ''} runs code "
            "that a model's folder does not hold. Keep the fitted model with joblib.dump, or build "
            f"the backbone as a torch.nn.Sequential of these layers: {', '.join(_LAYERS)}."
        )
    if kind is nn.Sequential:
        # named_children() would leave out a layer that is used twice.
        children = module._modules.items()
        return {"layers": {name: describe(child) for name, child in children if child is not None}}
    names = inspect.signature(kind).parameters
    arguments = {name: getattr(module, name) for name in names if hasattr(module, name)}
    if "bias" in arguments:
        arguments["bias"] = arguments["bias"] is not None
    return {"layer": kind.__name__, "arguments": arguments}


def rebuild(description: dict[str, Any]) -> nn.Module:
    """Build the described module, for saved weights to fill."""
    if "layers" in description:
        children = description["layers"].items()
        return nn.Sequential(OrderedDict((name, rebuild(child)) for name, child in children))
    if description["layer"] not in _LAYERS:
        raise InputError(
            f"The saved backbone has a layer {description['layer']!r} that this version of selor "
            "does not know. Open it with the version that saved it."
        )
    return _LAYERS[description["layer"]](**description["arguments"])
