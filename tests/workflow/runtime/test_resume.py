"""One real run meets a fault in each training stage, and is continued with `make resume`."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="the faults are Linux's"),
]

HERE = Path(__file__).parents[1]
ROOT = HERE.parents[1]
ARGS = "--snakefile project/Snakefile --configfile project/tests/workflow/tiny.yaml"
ARGS += " --config datasets=adult methods=base,senn,rcn,selor device=cpu"
STAGES = ["train_base", "pretrain_estimator", "train_generator", "train_senn", "train_rcn"]
RESULTS = Path("results", "quick")


def processes_in(folder):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.cwd() == str(folder):
                found.append(process)
    return found


def resume(folder):
    """Run `make resume` as a process group, and wait until nothing of it is left."""
    command = [
        "make",
        "-f",
        ROOT / "Makefile",
        "resume",
        "CORES=1",
        "TARGET=metrics",
        f"ARGS={ARGS}",
    ]
    command += ["READY=", "BIN=" + os.path.relpath(Path(sys.executable).parent, folder)]
    faults = {"PYTHONPATH": str(HERE / "faults"), "FAULTS": str(folder / "faults")}
    try:
        # The pipe closes only when the last process that inherited it has ended.
        return subprocess.run(
            command,
            cwd=folder,
            env=os.environ | faults,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
            timeout=900,
        )
    except BaseException:
        for process in processes_in(folder):
            process.kill()
        raise


def new_folder(factory, name, faults):
    folder = factory.mktemp(name).resolve()
    (folder / "project").symlink_to(ROOT)
    (folder / "faults").mkdir()
    for rule, fault in faults.items():
        (folder / "faults" / rule).write_text(fault)
    return folder


def predictions(folder):
    files = [folder / RESULTS / "metrics.csv", *(folder / RESULTS / "predictions").rglob("*.csv")]
    return {file.name: file.read_bytes() for file in files}


def log_of(folder, rule):
    [log] = (folder / RESULTS / "logs" / rule).rglob("*.log")
    return log.read_text()


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = new_folder(tmp_path_factory, "unbroken", {})
    run = resume(folder)
    assert run.returncode == 0, run.stdout
    return folder


@pytest.fixture(scope="module")
def killed(tmp_path_factory):
    folder = new_folder(tmp_path_factory, "killed", dict.fromkeys(STAGES, "kill all"))
    runs = [resume(folder) for _ in range(len(STAGES) + 1)]
    return SimpleNamespace(folder=folder, runs=runs)


def test_five_kills_change_no_prediction(unbroken, killed):
    assert [run.returncode for run in killed.runs] == [-9] * 5 + [0], killed.runs[-1].stdout
    assert len(predictions(unbroken)) == 5
    assert predictions(killed.folder) == predictions(unbroken)


@pytest.mark.parametrize("rule", STAGES)
def test_a_killed_stage_resumes_rather_than_restarts(unbroken, killed, rule):
    resumed, whole = log_of(killed.folder, rule), log_of(unbroken, rule)
    assert "resuming after epoch 1" in resumed and "epoch 1 of" not in resumed
    assert "epoch 2 of" in resumed
    assert "epoch 1 of" in whole and "resuming" not in whole


def test_finished_jobs_are_not_run_again(killed):
    said = "".join(log.read_text() for log in killed.folder.glob(".snakemake/log/*.log"))
    assert said.count("rule featurise:") == 1
    assert [said.count(f"rule {rule}:") for rule in STAGES] == [2] * 5


def test_nothing_is_left_behind(unbroken, killed):
    for folder in (unbroken, killed.folder):
        assert processes_in(folder) == []
        assert not [
            *(folder / RESULTS).rglob("*.checkpoints"),
            *folder.glob("results/**/*.partial*"),
        ]


def test_a_full_disk_gives_one_message_and_keeps_the_checkpoint(tmp_path_factory):
    folder = new_folder(tmp_path_factory, "full", {"train_base": "full disk"})
    run = resume(folder)
    assert run.returncode != 0
    during, _, ending = run.stdout.partition("and 1 failed:")
    assert during.count("The disk is full.") == ending.count("The disk is full.") == 1
    assert "Traceback" not in run.stdout
    assert not [*folder.glob("results/**/base/*"), *folder.glob("results/**/*.partial*")]
    assert [file.name for file in folder.glob("results/**/*.checkpoints/*/*")] == [
        "base.safetensors"
    ]
