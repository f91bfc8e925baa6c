"""A user's module as JSON, so that a saved model opens without pickle or the user's code."""

import inspect
from collections import OrderedDict
from typing import Any

from torch import nn

from selor.errors import InputError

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


def describe(module: nn.Module) -> dict[str, Any]:
    """The layers of a module, without their weights."""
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
        parts = module._modules.items()
        return {"layers": {name: describe(part) for name, part in parts if part is not None}}
    names = inspect.signature(kind).parameters
    arguments = {name: getattr(module, name) for name in names if hasattr(module, name)}
    if "bias" in arguments:
        arguments["bias"] = arguments["bias"] is not None
    return {"layer": kind.__name__, "arguments": arguments}


def rebuild(description: dict[str, Any]) -> nn.Module:
    """The described module, for saved weights to fill."""
    if "layers" in description:
        parts = description["layers"].items()
        return nn.Sequential(OrderedDict((name, rebuild(part)) for name, part in parts))
    if description["layer"] not in _LAYERS:
        raise InputError(
            f"The saved backbone has a layer {description['layer']!r} that this version of selor "
            "does not know. Open it with the version that saved it."
        )
    return _LAYERS[description["layer"]](**description["arguments"])
