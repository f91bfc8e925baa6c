"""What jobs declare, read from dry runs of the real workflow."""

import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from snakemake.utils import available_cpu_count

from workflow.lib.dag.config import resolved
from workflow.lib.dag.machine import Machine, local_gpus

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[3]
TRAINING = {"train_base", "pretrain_estimator", "train_generator", "train_senn", "train_rcn"}


@pytest.fixture
def with_gpus(tmp_path, monkeypatch):
    """Puts an nvidia-smi on PATH that lists so many GPUs."""

    def install(count):
        lines = [f"echo 'GPU {number}: Fake (UUID: GPU-{number})'" for number in range(count)]
        program = tmp_path / "nvidia-smi"
        program.write_text("\n".join(["#!/bin/sh", *lines, "echo '  MIG 1g.5gb Device 0'"]))
        program.chmod(0o755)

    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    install(0)
    return install


def snakemake(folder, *arguments, snakefile=ROOT / "Snakefile"):
    command = [sys.executable, "-m", "snakemake", *arguments, "--snakefile", snakefile]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600)
    assert run.returncode == 0, run.stdout + run.stderr
    return run.stdout + run.stderr


def declared(folder, *arguments):
    """Each rule's resources and threads."""
    said = snakemake(folder, "metrics", "table_cost", "--dry-run", *arguments)
    rules = {}
    for name, body in re.findall(r"^(?:local)?rule (\w+):\n((?: .*\n)+)", said, re.MULTILINE):
        numbers = re.findall(r"\b(gpu|mem_mb|runtime|threads)(?:=|: )(\d+)", body)
        texts = dict(re.findall(r"\b(slurm_partition)=([^,\n]+)", body))
        rules[name] = {"gpu": 0, "threads": 1} | texts
        rules[name] |= {key: int(value) for key, value in numbers}
    return rules


def on_gpu(rules):
    return {name for name, asked in rules.items() if asked["gpu"]}


@pytest.mark.parametrize(("visible", "count"), [(None, 3), ("0,2", 2), ("", 0), ("-1", 0)])
def test_gpus_are_counted_as_cuda_will_show_them(with_gpus, monkeypatch, visible, count):
    with_gpus(3)
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert local_gpus.__wrapped__() == count


def test_without_gpus_none_is_declared_and_cores_are_capped(with_gpus, tmp_path):
    cores = available_cpu_count()
    rules = declared(tmp_path, "--cores", str(4 * cores), "--resources", "gpu=1")
    assert not on_gpu(rules)
    assert rules["measure_cost"]["threads"] == cores


@pytest.mark.parametrize(("device", "gpus"), [("auto", 2), ("cuda", 0)])
def test_networks_declare_a_gpu(with_gpus, tmp_path, device, gpus):
    with_gpus(gpus)
    found = on_gpu(declared(tmp_path, "--config", f"device={device}"))
    assert found >= TRAINING and not found & {"read_data", "build_atoms", "fit_forest"}


def test_a_login_node_without_gpus_asks_for_them(with_gpus, tmp_path):
    pytest.importorskip("snakemake_executor_plugin_slurm")
    profile = ["--profile", ROOT / "profiles" / "slurm"]
    rules = declared(tmp_path, *profile, "--config", "preset=paper", "datasets=yelp", "seeds=[0]")
    assert on_gpu(rules) >= TRAINING
    bert = {"gpu": 1, "mem_mb": 32000, "runtime": 240}
    assert rules["train_base"].items() >= bert.items()
    minutes = {name: asked.get("runtime") for name, asked in rules.items()}
    assert minutes["metrics"] < minutes["pretrain_estimator"] < 240 < minutes["train_senn"]


def test_jobs_go_to_the_partition_of_their_kind_under_the_cap(with_gpus, tmp_path):
    options = ["--jobs", "9", "--default-resources", "slurm_partition=usual", "--config"]
    options += ["preset=paper", "datasets=yelp", "seeds=[0]", "max_runtime=100"]
    for partitions, cpu in [("{gpu: fast, cpu: wide}", "wide"), ("{gpu: fast}", "usual")]:
        rules = declared(tmp_path, *options, f"partitions={partitions}")
        assert {rules[name]["slurm_partition"] for name in on_gpu(rules)} == {"fast"}
        assert (
            rules["build_atoms"]["slurm_partition"] == rules["featurise"]["slurm_partition"] == cpu
        )
        assert max(asked.get("runtime", 0) for asked in rules.values()) == 100


@pytest.mark.parametrize(
    ("runtime", "attempts"),
    [("auto", [720, 1440, 1440]), (100, [100, 200, 300]), (2000, [2000] * 3)],
)
def test_a_retry_asks_for_more_time_but_not_for_over_a_day(monkeypatch, runtime, attempts):
    monkeypatch.setattr(Machine, "local", False)
    config = resolved({"resources": {"runtime": runtime}})
    needs = Machine(config, SimpleNamespace(resource_scopes={})).needs(trainings=3)
    assert [needs["runtime"]({"backbone": "bert"}, attempt) for attempt in (1, 2, 3)] == attempts


@pytest.mark.parametrize(
    ("given", "gpus", "forks"),
    [
        ({}, 0, True),
        ({}, 1, False),
        ({"device": "cpu"}, 1, True),
        ({"preload": True}, 1, True),
        ({"preset": "small"}, 0, False),
        ({"preset": "paper"}, 0, False),
    ],
)
def test_only_small_cpu_jobs_are_forked_unless_asked(monkeypatch, given, gpus, forks):
    monkeypatch.setattr(Machine, "local", True)
    monkeypatch.setattr("workflow.lib.dag.machine.local_gpus", lambda: gpus)
    assert Machine(resolved(given), SimpleNamespace(resource_scopes={})).forks == forks


def test_downloads_stay_on_the_login_node(tmp_path):
    listing = "print('local:', *workflow._localrules)"
    (tmp_path / "Snakefile").write_text(f"include: {str(ROOT / 'Snakefile')!r}\n{listing}\n")
    said = snakemake(tmp_path, "--list-target-rules", snakefile="Snakefile")
    local = set(re.search(r"local: (.*)", said)[1].split())
    assert local >= {"download_data", "fetch_encoder"} and not local & TRAINING


TWO_JOBS = """
import sys
sys.path.insert(0, {root!r})
from workflow.lib.dag.machine import Machine

machine = Machine(config, workflow)
machine.cap_resources()

rule all:
    input: "0", "1"

rule train:
    output: touch("{{number}}")
    resources: gpu=machine.gpu
    shell: "true"
"""


@pytest.mark.skipif(available_cpu_count() < 2, reason="needs two cores")
@pytest.mark.parametrize(
    ("device", "gpus", "limit", "at_once"),
    [("cuda", 0, "gpu=1", 2), ("auto", 2, "gpu=2", 2), ("auto", 1, "other=1", 1)],
)
def test_jobs_queue_only_for_gpus_that_exist(with_gpus, tmp_path, device, gpus, limit, at_once):
    with_gpus(gpus)
    (tmp_path / "Snakefile").write_text(TWO_JOBS.format(root=str(ROOT)))
    options = ["--cores", "8", "--config", f"device={device}", "--resources", limit]
    said = snakemake(tmp_path, *options, snakefile="Snakefile")
    assert re.search(r"Execute (\d) jobs", said)[1] == str(at_once)
    assert len(re.findall(r"  resources: .*gpu=1", said)) == 2


@pytest.mark.parametrize("as_module", [False, True])
def test_a_cluster_refuses_a_python_whose_path_has_a_space(tmp_path, as_module):
    (tmp_path / "my work").symlink_to(sys.prefix)
    (tmp_path / "Parent").write_text(
        f"module selor:\n    snakefile: {str(ROOT / 'Snakefile')!r}\n    config: config\n"
        "use rule * from selor\n"
    )
    (stand_ins := tmp_path / "bin").mkdir()
    for name in ("sbatch", "squeue", "sacct", "sacctmgr", "sinfo", "scontrol"):
        (stand_ins / name).write_text(f"#!/bin/sh\ntouch {tmp_path}/{name}.called\n")
        (stand_ins / name).chmod(0o755)
    command = [tmp_path / "my work/bin/python", "-m", "snakemake", "table9", "--jobs", "2"]
    command += ["--executor", "slurm", "--snakefile", "Parent" if as_module else ROOT / "Snakefile"]
    command += ["--seconds-between-status-checks=1", "--slurm-init-seconds-before-status-checks=1"]
    environment = os.environ | {"PATH": f"{stand_ins}:{os.environ['PATH']}"}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode and "Link to the environment" in done.stdout + done.stderr
    assert not (tmp_path / "sbatch.called").exists()


def test_a_cpu_job_of_a_rule_that_may_take_a_gpu_keeps_the_default_partition(with_gpus, tmp_path):
    options = ["--jobs", "9", "--default-resources", "slurm_partition=usual", "--config"]
    options += ["datasets=snippets", "text_backbones=[minilm,bag]", "partitions={gpu: fast}"]
    said = snakemake(tmp_path, "table9", "--dry-run", *options)
    featurising = re.findall(r"^rule featurise:.*?slurm_partition=(\w+)", said, re.M | re.S)
    assert sorted(featurising) == ["fast", "usual"]


@pytest.mark.parametrize("gpu", [False, True])
def test_a_custom_method_asks_for_a_gpu_if_its_entry_says_so(with_gpus, tmp_path, gpu):
    entry = f"{{mine: {{estimator: 'sklearn.dummy:DummyClassifier', gpu: {gpu}}}}}"
    rules = declared(tmp_path, "--config", "device=cuda", f"custom_methods={entry}")
    assert rules["fit_custom"]["gpu"] == gpu
