import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from snakemake.cli import get_argument_parser, parse_args, parse_config

from selor.cli.reproduce import snakemake_arguments
from selor.errors import InputError
from workflow.launcher import one_config, targets_first

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
SNAKEFILE = ["--snakefile", str(ROOT / "Snakefile")]


@pytest.mark.parametrize(
    ("typed", "passed"),
    [
        ("--cores 8 --resources gpu=1 all", "all --cores 8 --resources gpu=1"),
        ("table8 --config a=1 b=2 table9 -n", "table8 table9 --config a=1 b=2 -n"),
        ("--configfile a.yaml b.json table9", "table9 --configfile a.yaml b.json"),
        ("--sdm conda apptainer table9 figure5", "table9 figure5 --sdm conda apptainer"),
        ("--rerun-triggers mtime metrics", "metrics --rerun-triggers mtime"),
    ],
)
def test_a_swallowed_target_moves_to_the_front(typed, passed):
    assert targets_first(typed.split()) == passed.split()
    targets = passed.partition(" --")[0].split()
    assert get_argument_parser().parse_args(passed.split()).targets == targets


@pytest.mark.parametrize(
    "typed",
    [
        "",
        "all --cores 8 --resources gpu=1 mem_mb=100",
        "--cores 8 table9",
        "--config 'datasets=[adult, snippets]' 'data_dir=my data' --cores 2 table9",
        "--config a=1 -- table9",
        "--config=a=1 table9",
        "--resources gpu",
        "--forcerun train_base train_senn",
        "--set-resources train_base:runtime=5 --default-resources",
        "--configfile settings --report report.html",
    ],
)
def test_nothing_else_changes(typed):
    assert targets_first(shlex.split(typed)) == shlex.split(typed)


def test_the_documented_line_runs_through_the_venvs_snakemake(tmp_path):
    checkout = tmp_path / "a checkout"
    programs = checkout / ".venv" / "bin"
    programs.mkdir(parents=True)
    for name in ("Snakefile", "config.yaml", "workflow", "profiles"):
        (checkout / name).symlink_to(ROOT / name)
    (programs / "python").write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n')
    shutil.copy(ROOT / "envs" / "snakemake.sh", programs / "snakemake")
    for program in programs.iterdir():
        program.chmod(0o755)
    line = ".venv/bin/snakemake --cores 8 --resources gpu=1 all --dry-run"
    run = subprocess.run(line.split(), cwd=checkout, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert "rule all:" in run.stdout and "rule train_generator:" in run.stdout


@pytest.mark.parametrize(
    ("typed", "passed"),
    [
        (["table9"], ["table9", *SNAKEFILE, "--cores", "all"]),
        (["-c2", "--", "table9"], ["-c2", *SNAKEFILE, "--", "table9"]),
        (["--profile", "mine"], ["--profile", "mine", *SNAKEFILE]),
    ],
)
def test_reproduce_adds_the_snakefile_and_cores(typed, passed):
    assert snakemake_arguments(typed) == passed


def test_reproduce_finds_the_slurm_profile_unless_the_user_has_one(tmp_path, monkeypatch):
    pytest.importorskip("snakemake_executor_plugin_slurm")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    ours = str(ROOT / "profiles" / "slurm")
    assert snakemake_arguments(["--profile", "slurm"])[:2] == ["--profile", ours]
    assert snakemake_arguments(["--profile=profiles/slurm"])[0] == f"--profile={ours}"
    monkeypatch.setitem(sys.modules, "snakemake_executor_plugin_slurm", None)
    with pytest.raises(InputError, match="extra 'slurm'"):
        snakemake_arguments(["--profile", "slurm"])
    (tmp_path / "slurm").mkdir()
    (tmp_path / "slurm" / "config.yaml").touch()
    assert snakemake_arguments(["--profile", "slurm"])[:2] == ["--profile", "slurm"]


@pytest.mark.parametrize(
    "typed",
    [
        "table9 --config a.b=0.1 -n --config 'a.c=[x, y]' dd=2",
        "--config=a.b=0.1 table9 -n -C 'a={c: [x, y]}' --config dd=2",
        "-n --config dd=1 a.b=0.1 --config dd=2 a.c=[x,y] table9",
    ],
)
def test_every_config_counts_and_its_keys_may_be_dotted(typed):
    words = one_config(targets_first(shlex.split(typed.replace("a.", "aa.").replace("a=", "aa="))))
    parsed = get_argument_parser().parse_args(words)
    assert parse_config(parsed.config) == {"aa": {"b": "0.1", "c": ["x", "y"]}, "dd": 2}
    assert (parsed.targets, parsed.dryrun) == (["table9"], True)


def test_a_sites_profile_is_not_overridden(tmp_path):
    (tmp_path / "config.yaml").write_text("max-jobs-per-timespan: 5/1m\nrerun-triggers: [mtime]\n")
    _, parsed = parse_args(["--profile", str(tmp_path), *SNAKEFILE])
    assert parsed.max_jobs_per_timespan.max_jobs == 5
    assert [trigger.name for trigger in parsed.rerun_triggers] == ["MTIME"]
