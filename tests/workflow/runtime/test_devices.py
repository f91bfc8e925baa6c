import errno
import json
import multiprocessing
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from selor.errors import InputError
from workflow.lib.runtime import devices

ROOT = Path(__file__).parents[3]


class FakeJob:
    def __init__(self, device="auto", gpu=1):
        self.config, self.gpu = {"device": device, "tf32": False}, gpu
        self.threads = torch.get_num_threads()


def hold(pipe):
    pipe.send(str(devices.device_of(FakeJob())))
    pipe.recv()


@pytest.fixture
def start_job(tmp_path, monkeypatch):
    """Starts real processes that see two GPUs. Each tells its device, and keeps it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SLURM_JOB_ID", raising=False)
    fakes = {"is_available": True, "device_count": 2, "set_device": None, "get_device_name": "GPU"}
    for name, answer in fakes.items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, answer=answer: answer)
    monkeypatch.setattr(devices, "gpu_fault", lambda _: None)
    context, started = multiprocessing.get_context("fork"), []

    def start():
        ours, theirs = context.Pipe()
        started.append(process := context.Process(target=hold, args=[theirs]))
        process.start()
        theirs.close()
        process.pipe = ours
        return process

    yield start
    for process in started:
        process.kill()
        process.join()


def test_jobs_that_start_together_get_different_gpus(start_job):
    jobs = [start_job(), start_job()]
    assert sorted(job.pipe.recv() for job in jobs) == ["cuda:0", "cuda:1"]


def test_more_jobs_than_gpus_share_them_evenly(start_job):
    assert [start_job().pipe.recv() for _ in range(4)] == ["cuda:0", "cuda:1", "cuda:0", "cuda:1"]


def test_a_killed_job_frees_its_gpu(start_job):
    assert start_job().pipe.recv() == "cuda:0"
    second = start_job()
    assert second.pipe.recv() == "cuda:1"
    second.kill()
    second.join()
    assert start_job().pipe.recv() == "cuda:1"


def test_under_slurm_a_job_takes_the_gpu_it_was_given(start_job, monkeypatch, tmp_path):
    monkeypatch.setenv("SLURM_JOB_ID", "1")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    assert start_job().pipe.recv() == "cuda:0"
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("job", [FakeJob(device="cpu"), FakeJob(gpu=0)])
def test_a_job_that_declared_no_gpu_takes_none(start_job, job):
    assert devices.device_of(job).type == "cpu"


def test_a_missing_gpu_is_reported(monkeypatch, caplog):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert devices.device_of(FakeJob(device="cuda")).type == "cpu"
    assert "torch finds none" in caplog.text


@pytest.fixture
def unusable_gpu(pretend_gpu, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SELOR_ON_CLUSTER", "")
    pretend_gpu.error = RuntimeError("CUDA error: no kernel image is available for execution")


@pytest.mark.parametrize(("device", "on_cluster"), [("auto", "1"), ("cuda", "1"), ("cuda", "")])
def test_a_job_stops_if_its_gpu_cannot_be_used(unusable_gpu, monkeypatch, device, on_cluster):
    monkeypatch.setenv("SELOR_ON_CLUSTER", on_cluster)
    with pytest.raises(InputError, match=r"compute capability 8\.0.*device=cpu"):
        devices.device_of(FakeJob(device))


def test_a_job_stops_if_the_cluster_gave_it_a_gpu_that_torch_cannot_see(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("SELOR_ON_CLUSTER", "SLURM_JOB_ID", "CUDA_VISIBLE_DEVICES"):
        monkeypatch.setenv(name, "1")
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\nexit 9\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(devices, "gpu_fault", lambda _: "The driver is broken.")
    with pytest.raises(InputError, match=r"driver is broken.*device=cpu"):
        devices.device_of(FakeJob())


def test_without_locks_a_job_still_gets_a_gpu(tmp_path, monkeypatch):
    def flock(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("fcntl.flock", flock)
    assert devices.claim_gpu(2, tmp_path) in (0, 1)


def test_a_local_run_falls_back_with_one_notice(unusable_gpu, caplog):
    assert [devices.device_of(FakeJob()).type for _ in range(2)] == ["cpu", "cpu"]
    assert caplog.text.count("compute capability") == 1


@pytest.mark.gpu
@pytest.mark.parametrize("preload", ["true", "false"])
def test_the_workflow_trains_on_a_real_gpu(tmp_path, preload):
    command = [sys.executable, "-m", "selor", "reproduce", "metrics"]
    command += ["--configfile", ROOT / "tests" / "workflow" / "tiny.yaml"]
    command += ["--config", "datasets=adult", "device=cuda", f"preload={preload}"]
    subprocess.run(command, cwd=tmp_path, check=True)
    used = [json.loads(file.read_text())["hardware"] for file in tmp_path.rglob("training.json")]
    present = {torch.cuda.get_device_name(number) for number in range(torch.cuda.device_count())}
    assert len(used) == 6 and set(used) <= present
