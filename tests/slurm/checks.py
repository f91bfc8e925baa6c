"""What run.sh checks, in its work folder and while its Slurm is up."""

import re
import subprocess
from datetime import datetime
from itertools import combinations
from pathlib import Path
from types import SimpleNamespace

import pytest

TRAINING = {"train_base", "pretrain_estimator", "train_generator", "train_senn", "train_rcn"}
ON_GPU = TRAINING | {
    *("train_senn_original", "fit_additive"),
    *("explain_selor", "fit_counted", "run_lime", "run_anchor", "score_estimator"),
    *("measure_cost", "recover_planted_rule", "add_noise_columns"),
}
RESULTS = Path("results", "quick")


def rule_of(comment):
    return re.search(r"rule_(\w+?)(_wildcards|\s|$)", comment)[1]


@pytest.fixture(scope="module")
def calls():
    """Each call of sbatch: its rule, and its options."""
    lines = Path("sbatch.log").read_text().splitlines()
    submitted = [line.partition("--wrap")[0] for line in lines if "--wrap" in line]
    return [(rule_of(line.partition("--comment")[2]), line.split()) for line in submitted]


@pytest.fixture(scope="module")
def jobs():
    """Slurm's own record of each job, oldest first."""
    command = ["squeue", "--states=all", "--noheader", "--sort=i", "--format=%k|%T|%S|%e|%m|%l"]
    rows = (line.split("|") for line in subprocess.check_output(command, text=True).splitlines())
    return [
        SimpleNamespace(
            name=name,
            rule=rule_of(name),
            state=state,
            start=datetime.fromisoformat(start),
            end=datetime.fromisoformat(end),
            asked=(memory, limit),
        )
        for name, state, start, end, memory, limit in rows
    ]


def overlap(one, other):
    return one.start < other.end and other.start < one.end


def test_networks_ask_for_one_gpu_and_other_jobs_for_none(calls):
    assert {rule for rule, _ in calls} > TRAINING
    for rule, options in calls:
        asked = [option for option in options if option.startswith(("--gpus", "--gres"))]
        assert asked == (["--gpus=1"] if rule in ON_GPU else []), rule
        assert {"--mem", "-t"} <= set(options), rule


def test_local_rules_are_not_submitted(calls):
    assert not {rule for rule, _ in calls} & {"download_data", "fetch_encoder"}


def test_a_local_limit_of_one_gpu_does_not_cap_the_cluster(jobs):
    on_gpu = [job for job in jobs if job.rule in ON_GPU]
    assert any(overlap(*pair) for pair in combinations(on_gpu, 2))


def test_costs_are_measured_on_an_empty_node(calls, jobs):
    assert {rule for rule, options in calls if "--exclusive" in options} == {"measure_cost"}
    for pair in combinations(jobs, 2):
        assert not (overlap(*pair) and "measure_cost" in {job.rule for job in pair})


def test_a_killed_job_is_tried_again_with_more_and_resumes(jobs):
    [killed] = [job for job in jobs if job.state != "COMPLETED"]
    attempts = [job.asked for job in jobs if job.name == killed.name]
    assert attempts == [("4000M", "20:00"), ("8000M", "40:00")]
    logs = ("cluster" / RESULTS / "logs" / "train_base").rglob("*.log")
    assert sum("resuming after epoch 1" in log.read_text() for log in logs) == 1


def test_metrics_and_predictions_equal_a_local_runs():
    def contents(folder):
        files = [folder / "metrics.csv", *(folder / "predictions").rglob("*.csv")]
        return {file.relative_to(folder): file.read_text() for file in files}

    local = contents("local" / RESULTS)
    assert len(local) > len(TRAINING)
    assert contents("cluster" / RESULTS) == local
