"""A table of changes, and the jobs that each must rerun."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[3]
TARGETS = ["table9", "figure6", "table_explanations"]
METHODS = "methods=[majority, reference, base, forest, senn, rcn, selor, selor_counted]"
CONFIG = ["datasets=[adult]", "data_dir=data", METHODS]

TABLES, FIGURE = {"table9": 1, "table_explanations": 1}, {"figure6": 1}
SHOWN = TABLES | FIGURE
# The main run and figure6's other size each have their own sample, estimator and generator.
GENERATOR = {"train_generator": 2, "explain_selor": 2} | SHOWN
ESTIMATOR = {"pretrain_estimator": 2} | GENERATOR
SAMPLE = {"sample_rules": 2} | ESTIMATOR
BASE = {"train_base": 1, "fit_counted": 1, "run_lime": 1, "run_anchor": 1} | ESTIMATOR
RIVALS = {"train_senn": 1, "train_rcn": 1}
SPLIT = {"split_data": 1, "featurise": 1, "build_atoms": 1, "fit_reference": 2, "fit_forest": 1}
SPLIT |= BASE | SAMPLE | RIVALS


def snakemake(folder, *arguments, config=()):
    command = [sys.executable, "-m", "snakemake", *TARGETS, "--cores", "2", *arguments]
    command += ["--configfile", ROOT / "tests/workflow/tiny.yaml", "--config", *CONFIG, *config]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout + done.stderr


def planned(folder, *config):
    counts = re.findall(r"^(\w+) +(\d+)$", snakemake(folder, "--dry-run", config=config), re.M)
    return {rule: int(count) for rule, count in counts if rule != "total"}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A copy of the project, whose code may be edited, with finished results."""
    folder = tmp_path_factory.mktemp("project")
    for name in ("selor", "baselines", "workflow", "profiles", "envs"):
        shutil.copytree(ROOT / name, folder / name)
    for name in ("Snakefile", "config.yaml"):
        shutil.copy(ROOT / name, folder)
    shutil.copytree(ROOT / "workflow/bundled/adult", folder / "data/adult")
    snakemake(folder)
    return folder


@pytest.fixture
def edit(finished):
    """Replace text in a file of the copy, until the test ends."""
    originals = {}

    def change(name, old, new):
        path = finished / name
        text = originals.setdefault(path, path.read_text())
        assert old in text
        path.write_text(text.replace(old, new))

    yield change
    for path, text in originals.items():
        path.write_text(text)


def test_changes_without_bearing_rerun_nothing(finished, edit):
    edit("selor/backbones/networks/training.py", "import logging", "# A comment.\nimport logging")
    edit(
        "selor/backbones/networks/base_model.py", "a backbone with a linear head", "in other words"
    )
    edit("selor/rules/kernels.py", "ONE = ", "def unused():\n    return 1\n\n\nONE = ")
    edit("workflow/scripts/stages/train_base.py", "def main", "# A comment.\ndef main")
    edit("config.yaml", "terms: 100000", "terms: 50")  # of a backbone that is not in use
    for path in [*finished.glob("selor/**/*.*"), *finished.glob("data/*/*")]:
        os.utime(path)
    elsewhere = f"results_dir={finished / 'results'}"
    assert planned(finished, "device=cuda", "resources={mem_mb: 900}", elsewhere) == {}


@pytest.mark.parametrize(
    ("setting", "jobs"),
    [
        ("backbones={mlp: {generator: {epochs: 4}}}", GENERATOR),
        ("estimator={feedforward: 32}", ESTIMATOR),
        ("sampling={min_df: 7}", SAMPLE),
        ("priors={adult: {ban: [race]}}", {"build_atoms": 1, "fit_counted": 1} | SAMPLE),
        ("backbones={mlp: {hidden: 8}}", BASE | RIVALS),
        ("forest={depth: 3}", {"fit_forest": 1, "train_rcn": 1} | TABLES),
        ("explainers={lime: {features: 3}}", {"run_lime": 1, "table_explanations": 1}),
        ("split_seed=8", SPLIT),
    ],
)
def test_a_setting_reruns_its_stage_and_what_follows(finished, setting, jobs):
    assert planned(finished, setting) == jobs


def test_code_reruns_its_stage_and_what_follows(finished, edit):
    edit("selor/neural/generator.py", "1e-20", "1e-19")
    assert planned(finished) == GENERATOR


def test_other_data_reruns_everything_even_if_its_file_is_older(finished):
    other = finished / "data/adult/adult.test"  # a plain file is taken before a gzipped one
    other.write_text("other rows")
    os.utime(other, (0, 0))
    try:
        assert planned(finished) == {"read_data": 1} | SPLIT
    finally:
        other.unlink()


def test_one_more_seed_trains_only_that_seed(finished):
    output = snakemake(finished, "--dry-run", config=["seeds=[0, 1]"])
    jobs = re.findall(r"^ +wildcards: (.*)$", output, re.M)
    trained = [job for job in jobs if "dataset=" in job]
    assert len(trained) == 11
    assert all("seed=1" in job for job in trained)


def test_a_deleted_figure_is_all_that_is_made_again(finished):
    figure = finished / "results/quick/figures/figure6.png"
    drawn = figure.read_bytes()
    figure.unlink()
    assert planned(finished) == FIGURE
    snakemake(finished)
    assert figure.read_bytes() == drawn
