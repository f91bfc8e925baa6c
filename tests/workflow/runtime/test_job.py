import errno
import logging
import os
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from threadpoolctl import threadpool_limits

from selor.backbones.networks.runtime import save_tensors
from selor.backbones.networks.training import Execution, TrainingSettings, train
from workflow.lib.runtime.job import Job, write_frame

DISK_FULL = "train: The disk is full. Free some space and run the same command again.\n"


@pytest.fixture
def job(tmp_path, monkeypatch):
    """Makes jobs, and undoes what running one does to the process."""
    (tmp_path / "input").mkdir()
    (tmp_path / "input" / "rows").write_text("1")
    monkeypatch.delenv("SELOR_SNAKEMAKE_PID", raising=False)
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr(logging, "raiseExceptions", True)

    def make(log=tmp_path / "job.log", **params):
        given = {"input": {"rows": str(tmp_path / "input")}, "log": str(log), "rule": "train"}
        rest = {"output": {}, "wildcards": {}, "config": {}, "threads": 1, "gpu": 0}
        return Job({"settings": {"rate": 0.1}, "code": "abc"} | given | rest | params)

    with threadpool_limits():
        yield make
    logging.captureWarnings(False)
    for handler in logging.root.handlers:
        handler.close()
    for package in ("selor", "baselines", "workflow"):
        logging.getLogger(package).setLevel(logging.NOTSET)


def status_of(job, main):
    with pytest.raises(SystemExit) as stop:
        job.run(main)
    return stop.value.code


def test_the_same_job_finds_its_checkpoint_but_no_partial_one(job):
    folder = job().checkpoints
    (folder / "base.safetensors").touch()
    (folder / ".1.partial.safetensors").touch()
    assert list(job().checkpoints.iterdir()) == [folder / "base.safetensors"]


@pytest.mark.parametrize("change", [{"settings": {"rate": 0.2}}, {"code": "abd"}, "input"])
def test_a_checkpoint_from_other_settings_code_or_inputs_is_deleted(job, tmp_path, change):
    old = job().checkpoints / "base.safetensors"
    old.touch()
    if change == "input":  # of the same size, and older
        os.utime(tmp_path / "input" / "rows", (0, 0))
        change = {}
    assert not list(job(**change).checkpoints.iterdir())
    assert not old.exists()


def test_checkpoints_outlast_a_failure_but_not_a_success(job, tmp_path):
    def fail(job):
        (job.checkpoints / "base.safetensors").touch()
        raise RuntimeError("a fault of ours")

    assert status_of(job(), fail) == 1
    assert "RuntimeError: a fault of ours" in (tmp_path / "job.log").read_text()
    assert (job().checkpoints / "base.safetensors").exists()
    job().run(lambda job: None)
    assert not (tmp_path / "job.checkpoints").exists()


def test_a_nan_loss_stops_with_its_cause(job, capsys):
    def diverge(job):
        network, data = torch.nn.Linear(1, 1), SimpleNamespace(batches=lambda *_: [np.arange(1)])
        settings, run = TrainingSettings(learning_rate=7), Execution(checkpoints=job.checkpoints)
        train("base", network, lambda *_: network.bias.sum() * np.nan, data, None, settings, run)

    assert status_of(job(), diverge) == 2
    [message] = capsys.readouterr().err.splitlines()
    assert "loss became nan in epoch 1 of base" in message and "learning_rate (now 7)" in message


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")  # noqa: PTH110
def test_a_full_disk_gives_one_line_though_the_log_cannot_be_written(job, capsys):
    def write(job):
        pd.DataFrame({"a": [1]}).to_csv("/dev/full")

    assert status_of(job(log="/dev/full"), write) == 1
    assert capsys.readouterr().err == DISK_FULL
    with pytest.raises(OSError):
        logging.root.handlers.pop().close()


@pytest.mark.parametrize("number", [errno.ENOSPC, errno.EDQUOT])
@pytest.mark.parametrize("kind", ["table", "tensors"])
def test_a_full_disk_leaves_no_part_of_an_output(job, tmp_path, monkeypatch, capsys, kind, number):
    def fsync(_):
        raise OSError(number, os.strerror(number))

    output = tmp_path / "outputs" / "file"
    writers = {
        "table": lambda _: write_frame(output, pd.DataFrame({"a": [1]})),
        "tensors": lambda _: save_tensors(output, {"a": torch.ones(1)}),
    }
    monkeypatch.setattr(os, "fsync", fsync)
    assert status_of(job(), writers[kind]) == 1
    assert capsys.readouterr().err == DISK_FULL
    assert not list(output.parent.iterdir())
