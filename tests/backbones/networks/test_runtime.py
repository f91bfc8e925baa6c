import os
import subprocess

import pytest
import torch

from selor.backbones.networks import runtime
from selor.backbones.networks.runtime import choose_device, gpu_fault
from selor.errors import InputError

# What torch raises, and what the user must be told.
FAULTS = {
    "driver": (
        RuntimeError("The NVIDIA driver on your system is too old (found version 12020)."),
        "driver is too old.*Update the driver",
    ),
    "capability": (
        RuntimeError("CUDA error: no kernel image is available for execution on the device\n..."),
        "compute capability 7.0.*sm_75, sm_80 only. Install",
    ),
    "build": (AssertionError("Torch not compiled with CUDA enabled"), "CPU-only build.*Install"),
    "other": (RuntimeError("CUDA error: out of memory"), "out of memory. Check"),
}


def listing(monkeypatch, text):
    """Make nvidia-smi print `text`, or be missing."""

    def run(command, **_):
        if text is None:
            raise FileNotFoundError(command[0])
        return subprocess.CompletedProcess(command, 0, text)

    monkeypatch.setattr(subprocess, "run", run)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)


def test_a_working_gpu_is_taken(pretend_gpu, caplog):
    assert gpu_fault(torch.device("cuda")) is None
    assert [choose_device(name).type for name in ("auto", "cuda:0", "cpu")] == [
        "cuda",
        "cuda",
        "cpu",
    ]
    assert not caplog.records


@pytest.mark.parametrize("cause", FAULTS)
def test_an_unusable_gpu_is_explained(cause, pretend_gpu, caplog):
    pretend_gpu.error, message = FAULTS[cause]
    with pytest.MonkeyPatch.context() as patch:
        listing(patch, "GPU 0: Tesla V100 (UUID: GPU-1)\n")
        patch.setattr(torch.cuda, "is_available", lambda: cause in ("capability", "other"))
        patch.setattr(torch.cuda, "get_device_capability", lambda device: (7, 0))
        patch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_80"])
        with pytest.raises(InputError, match=message):
            choose_device("cuda")
        runtime._say_once.cache_clear()
        assert choose_device("auto").type == choose_device("auto").type == "cpu"
        [notice] = caplog.messages
        assert "Running on the CPU" in notice and gpu_fault(torch.device("cuda")) in notice


@pytest.mark.parametrize("listed", [None, "No devices found.\n", "GPU 0: hidden\n"])
def test_a_machine_without_a_gpu_gets_no_notice(listed, monkeypatch, caplog):
    listing(monkeypatch, listed)
    if listed and "hidden" in listed:
        monkeypatch.setitem(os.environ, "CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    runtime._say_once.cache_clear()
    assert choose_device("auto").type == "cpu" and not caplog.records
    for name, message in [("cuda", "no GPU"), ("gpu", "not a device"), ("cpu:x", "not a device")]:
        with pytest.raises(InputError, match=message):
            choose_device(name)
