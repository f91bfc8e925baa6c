"""A researcher's own table, method and sweep, run through the command line."""

import re
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy import stats

pytestmark = pytest.mark.slow

MINE = """
from sklearn.tree import DecisionTreeClassifier

def make(fail=False):
    from layers import DEPTH
    return DecisionTreeClassifier(max_depth=-1 if fail else DEPTH)
"""
CONFIG = {
    "datasets": ["own"],
    "sources": {"own": {"path": "own.csv", "target": "y"}},
    "methods": ["base", "selor", "tree"],
    "custom_methods": {"tree": {"estimator": "mine:make", "label": "My <tree> & co"}},
    "seeds": [0, 1],
    "sweep_seeds": 2,
    "estimator": {"min_steps": 10},
    "sweeps": {"drop": {"setting": "generator.dropout", "values": [0.5]}},
}
TARGETS = "table9", "metrics", "table_comparisons", "table_sweeps", "figure_sweeps"


def selor(folder, *arguments, command="reproduce", status=0):
    words = [sys.executable, "-m", "selor", command, *arguments, "--configfile", "mine.yaml"]
    done = subprocess.run(words, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def planned(folder, *arguments):
    counts = re.findall(r"^(\w+) +(\d+)$", selor(folder, *arguments, "--dry-run"), re.M)
    return {rule: int(count) for rule, count in counts if rule != "total"}


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("own"), np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(0, 50, (600, 3)), columns=list("abc"))
    table["y"] = np.where(table["a"] + rng.normal(0, 10, 600) > table["b"], "yes", "no")
    table.to_csv(folder / "own.csv", index=False)
    (folder / "mine.py").write_text(MINE)
    (folder / "layers.py").write_text("DEPTH = 3\n")
    (folder / "mine.yaml").write_text(yaml.safe_dump(CONFIG))
    return folder, selor(folder, *TARGETS, command="estimate"), selor(folder, *TARGETS)


@pytest.fixture
def folder(first_run, tmp_path):
    return shutil.copytree(first_run[0], tmp_path / "copy")


def test_a_run_prints_a_line_for_each_job_that_was_priced_and_ends_with_its_files(first_run):
    _, estimate, said = first_run
    jobs = re.findall(r"^\[\d+/(\d+)\] (\w+)", said, re.M)
    assert len(jobs) == int(jobs[0][0]) == int(re.search(r"^total +(\d+)", estimate, re.M)[1])
    assert len(said.splitlines()) < len(jobs) + 35  # Snakemake's banner
    assert said.splitlines()[-1].startswith("The results are in results/quick/")
    rules = pd.Series([rule for _, rule in jobs]).value_counts()
    assert (rules["train_generator"], rules["pretrain_estimator"], rules["train_base"]) == (4, 2, 2)


def test_the_estimate_prices_only_what_is_left_by_the_jobs_that_finished(folder):
    assert "Nothing is left" in selor(folder, *TARGETS, command="estimate")
    said = selor(folder, "table9", "--config", "seeds=[0,1,2]", command="estimate")
    assert re.search(r"^train_generator +1 +0 .*like jobs that finished", said, re.M)
    said = selor(folder, "table9", "--config", "device=cuda", "seeds=[5]", command="estimate")
    assert re.search(r"^train_base +1 +[\d.<]+ +0 .*authors' A100", said, re.M)


def test_the_comparisons_are_paired_t_intervals(first_run):
    results = first_run[0] / "results/quick"
    f1 = pd.read_csv(results / "metrics.csv").pivot(index="seed", columns="method").macro_f1
    lines = pd.read_csv(results / "tables/table_comparisons.csv").set_index("method")
    assert set(lines.index) == {"base", "tree"}
    for method, line in lines.iterrows():
        interval = stats.ttest_rel(100 * f1[method], 100 * f1["selor"]).confidence_interval()
        assert (line.low, line.high) == pytest.approx(tuple(interval))


def test_a_sweeps_scores_lie_beside_the_main_runs(first_run):
    results = first_run[0] / "results/quick"
    lines = pd.read_csv(results / "tables/table_sweeps.csv").query("method == 'selor'")
    main = pd.read_csv(results / "metrics.csv").query("method == 'selor'").macro_f1
    assert lines.value.tolist() == [0, 0.5] and lines.seeds.tolist() == [2, 2]
    assert lines["mean"].iloc[0] == pytest.approx(100 * main.mean())
    assert lines.change.iloc[1] == pytest.approx(lines["mean"].diff().iloc[1])
    assert len(list(results.glob("work/_sweeps/generator.dropout=0.5/**/answers.parquet"))) == 2
    assert "dropout" not in (results / "tables/table9.md").read_text()


def test_my_method_stands_beside_selor_and_the_best_is_bold(first_run):
    tables = first_run[0] / "results/quick/tables"
    page, best = (
        (tables / "table9.md").read_text(),
        pd.read_csv(tables / "table9.csv")["mean"].max(),
    )
    assert re.search(r"Base \| +My &lt;tree> & co \| +SELOR \|", page)
    assert f"**{best:.2f} ±" in page and "Without a backbone" not in page
    assert not re.search("SENN|Adult|Reported", page)
    latex = (tables / "table9.tex").read_text()
    assert rf"\textbf{{{best:.2f} $\pm$" in latex and r"\textbf{Table 9:" not in latex


def test_a_module_that_my_method_imports_refits_it_but_its_label_does_not(folder):
    relabelled = planned(folder, "metrics", "--config", "custom_methods.tree.label=Tree")
    assert relabelled == {"metrics": 1}
    (folder / "layers.py").write_text("DEPTH = 12\n")
    assert planned(folder, "metrics") == {"fit_custom": 2, "metrics": 1}


def test_results_without_snakemakes_records_follow_their_logs(folder):
    shutil.rmtree(folder / ".snakemake")
    assert planned(folder, "metrics") == {}
    other = "--config", "estimator.layers=2", "--config", "methods=[selor]"
    stages = dict.fromkeys(("pretrain_estimator", "train_generator", "explain_selor"), 2)
    assert planned(folder, "metrics", *other) == stages | {"metrics": 1}
    shutil.rmtree(folder / "results/quick/logs")
    assert "Nothing tells which settings" in selor(folder, "metrics", status=1)


def test_a_failed_run_ends_with_each_failed_job_its_cause_and_its_log(folder):
    options = "--keep-going", "--config", "custom_methods.tree.params.fail=true"
    ending = selor(folder, "metrics", *options, status=1).partition("2 failed:\n")[2].splitlines()
    assert len(ending) == 6 and ending[0].startswith("- fit_tree own/")
    assert "cannot be fitted" in ending[1] and "max_depth" in ending[1]
    assert (folder / ending[2].removeprefix("  Log: ")).is_file()


def test_a_named_figure_is_drawn_again_by_force_or_says_why_it_is_not_run(folder):
    assert planned(folder, "figure_sweeps", "--force") == {"figure_sweeps": 1}
    assert "figure7: Not run. It needs" in selor(folder, "figure7")
