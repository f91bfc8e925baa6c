"""Which scripts a change of the code reaches. Their jobs are rerun."""

import shutil

import pytest

from workflow.lib.dag import digest
from workflow.lib.dag.config import ROOT

STAGES = ["featurise", "train_base", "sample_rules", "train_generator", "fit_with_backbone"]
SCRIPTS = [*(f"stages.{name}" for name in STAGES), "tables.table9", "figures.figure6"]


@pytest.fixture
def copy(tmp_path, monkeypatch):
    for name in digest._HOMES:
        unused = shutil.ignore_patterns("__pycache__", "bundled")
        shutil.copytree(ROOT / name, tmp_path / name, ignore=unused)
    monkeypatch.setattr(digest, "_HOMES", dict.fromkeys(digest._HOMES, tmp_path))
    monkeypatch.setattr(digest, "ROOT", tmp_path)
    yield tmp_path
    forget()


def forget():
    for cached in (digest._file, digest._parse, digest._definition, digest.code_digest):
        cached.cache_clear()


def digests():
    forget()
    starts = [f"workflow.scripts.{name}" for name in SCRIPTS] + ["baselines.rcn", "baselines.senn"]
    return {start.rpartition(".")[2]: digest.code_digest(start) for start in starts}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "old", "new", "reached"),
    [
        ("selor/neural/sampling.py", "_PER_RULE = 4", "_PER_RULE = 5", {"sample_rules"}),
        ("baselines/rcn.py", "_FLOOR = 1e-6", "_FLOOR = 1e-5", {"rcn"}),
        ("workflow/lib/present/figures.py", "#E5E5E5", "#EEEEEE", {"figure6"}),
        ("workflow/reported/table9.csv", "96.20", "96.21", {"table9"}),
    ],
)
def test_a_change_reaches_the_scripts_that_run_it(copy, file, old, new, reached):
    before = digests()
    (copy / file).write_text((copy / file).read_text().replace(old, new))
    assert {name for name, after in digests().items() if after != before[name]} == reached
