"""A GPU for machines without one: tensors stay on the CPU, and their storage carries a mark.

It shows where code would fail on a real GPU, and says nothing of speed or of a GPU's rounding.
"""

import socket
import weakref
from contextlib import contextmanager, nullcontext

import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

CPU, GPU = torch.device("cpu"), torch.device("cuda", 0)
_PLACE = {"device": GPU, "is_cuda": True, "is_cpu": False}
_ACROSS_DEVICES = {"copy_", "backward", "_has_compatible_shallow_copy_type", "__set__"}


def _tensors(values):
    return [value for value in tree_leaves(values) if isinstance(value, torch.Tensor)]


def _storage(tensor):
    with torch._C.DisableTorchFunction():
        return tensor.untyped_storage()


def on_gpu(tensor):
    return hasattr(_storage(tensor), "on_pretend_gpu")


def _names_gpu(value):
    return isinstance(value, str | torch.device) and str(value).startswith("cuda")


class PretendGpu(TorchFunctionMode):
    """`faults` lists what a real GPU would refuse. With an `error`, every use of it raises that."""

    name = "Pretend GPU"

    def __init__(self):
        super().__init__()
        self.faults = []
        self.error = None
        self.allocated = self.peak = 0  # bytes, without the temporaries of a backward pass

    def fail(self, fault):
        """Raise, and remember in case the caller catches it."""
        self.faults.append(fault)
        raise AssertionError(fault)

    def _free(self, size):
        self.allocated -= size

    def _placed(self, result):
        for storage in map(_storage, _tensors(result)):
            if not hasattr(storage, "on_pretend_gpu"):
                storage.on_pretend_gpu = True
                self.allocated += storage.nbytes()
                weakref.finalize(storage, self._free, storage.nbytes())
        self.peak = max(self.peak, self.allocated)
        return result

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, getattr(function, "__name__", "")
        if name in _ACROSS_DEVICES or name in ("device", "_parse_to"):
            return function(*args, **kwargs)
        if name in ("to", "cpu", "cuda"):
            return self._move(name, *args, **kwargs)
        tensors = _tensors((args, kwargs))
        there = any(map(on_gpu, tensors))
        if there:
            if name == "__get__" and function.__self__.__name__ in _PLACE:
                return _PLACE[function.__self__.__name__]
            self._check(name, args, tensors)
        if kwargs.get("device") is not None:
            there = _names_gpu(kwargs["device"])
        if there and self.error:
            raise self.error
        if _names_gpu(kwargs.get("device")):
            result = function(*args, **kwargs | {"device": CPU})
            if name in ("as_tensor", "asarray") and not (tensors and on_gpu(tensors[0])):
                result = result.clone()
            return self._placed(result)
        result = function(*args, **kwargs)
        return self._placed(result) if there else result

    def _check(self, name, args, tensors):
        if name in ("numpy", "__array__"):
            self.fail("numpy() of a tensor on the GPU")
        if name in ("__getitem__", "__setitem__"):  # a GPU's tensor may be indexed from the CPU
            mixed = not on_gpu(args[0]) or any(t.ndim and not on_gpu(t) for t in _tensors(args[2:]))
        else:  # a CPU's tensor without dimensions counts as a number
            mixed = any(tensor.ndim and not on_gpu(tensor) for tensor in tensors)
        if mixed:
            self.fail(f"{name} got tensors on both the CPU and the GPU")

    def _move(self, name, tensor, *args, **kwargs):
        there = {"cpu": False, "cuda": True, "to": on_gpu(tensor)}[name]
        dtype = tensor.dtype
        for value in [*args, *kwargs.values()]:
            if isinstance(value, torch.Tensor):
                there, dtype = on_gpu(value), value.dtype
            elif isinstance(value, torch.dtype):
                dtype = value
            elif isinstance(value, str | torch.device):
                there = _names_gpu(value)
        if there and self.error:
            raise self.error
        moved = tensor.to(dtype, copy=kwargs.get("copy", False) or there != on_gpu(tensor))
        return self._placed(moved) if there else moved

    def _check_encoder(self, module, _):
        if any(kind.__name__ == "PreTrainedModel" for kind in type(module).__mro__):
            weights = next(module.parameters())
            if on_gpu(weights) and weights.dtype == torch.float64:
                self.fail(f"{type(module).__name__} runs in 64 bits on the GPU")

    def _cuda_functions(self):
        def reset_peak(device=None):
            self.peak = self.allocated

        answers = {
            "is_available": True,
            "device_count": 1,
            "current_device": 0,
            "get_device_name": self.name,
            "get_device_capability": (8, 0),
            "is_bf16_supported": True,
            "is_current_stream_capturing": False,
            "device": nullcontext(),
        }
        # Random numbers come from the CPU's generator, so the GPU's has nothing to keep.
        answers |= dict.fromkeys(["get_rng_state", "set_rng_state", "manual_seed"])
        answers |= dict.fromkeys(["set_device", "synchronize", "empty_cache"])
        functions = {name: lambda *_, _given=a, **__: _given for name, a in answers.items()}
        for kind in ("allocated", "reserved"):
            functions[f"memory_{kind}"] = lambda device=None: self.allocated
            functions[f"max_memory_{kind}"] = lambda device=None: self.peak
        return functions | {"reset_peak_memory_stats": reset_peak}

    @contextmanager
    def installed(self):
        """For the block, torch has this GPU, and this process has no network."""
        autocast, enabled = torch.autocast, torch.is_autocast_enabled

        def refuse(*address, **_):
            self.fail(f"a network connection was opened: {address}")

        with pytest.MonkeyPatch.context() as patch:
            for name, function in self._cuda_functions().items():
                patch.setattr(torch.cuda, name, function)

            class Autocast(autocast):
                def __init__(self, device_type, *args, **kwargs):
                    super().__init__("cpu", *args, **kwargs)

            patch.setattr(torch, "autocast", Autocast)
            patch.setattr(torch, "is_autocast_enabled", lambda device_type=None: enabled("cpu"))
            patch.setattr(socket, "getaddrinfo", refuse)
            for name in ("connect", "connect_ex"):
                patch.setattr(socket.socket, name, refuse)
            with (
                torch.nn.modules.module.register_module_forward_pre_hook(self._check_encoder),
                self,
            ):
                yield self
