"""The real workflow on tiny data, checked against recounts."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn import metrics

import selor
from workflow.lib.exhibits import FIGURES, TABLES

ROOT = Path(__file__).parents[2]
POSITIVE = {"adult": ">50K", "snippets": "positive"}
METHODS = {"majority", "reference", "base", "forest", "senn", "rcn", "selor", "selor_counted"}


def snakemake(folder, *targets, **config):
    (folder / "more.yaml").write_text(yaml.safe_dump(config))
    command = [sys.executable, "-m", "snakemake", *targets, "--cores", "2"]
    command += ["--snakefile", ROOT / "Snakefile"]
    command += ["--configfile", ROOT / "tests/workflow/tiny.yaml", "more.yaml"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("with spaces")
    snakemake(folder)
    return folder / "results" / "quick"


def table(results, name):
    return pd.read_csv(results / "tables" / f"{name}.csv")


def part(results, dataset, name):
    return pd.read_parquet(results / "work" / dataset / "rows_400/split" / f"{name}.parquet")


def test_all_makes_every_file_and_then_has_nothing_to_do(results):
    for folder, names, suffixes in [
        ("tables", TABLES, "csv md tex"),
        ("figures", FIGURES, "png pdf csv"),
    ]:
        expected = {f"{name}.{suffix}" for name in names for suffix in suffixes.split()}
        assert {path.name for path in (results / folder).iterdir()} == expected
        assert all(len(pd.read_csv(results / folder / f"{name}.csv")) for name in names)
    assert len(list(results.glob("studies/sheets/*/*.xlsx"))) == 8
    assert "Nothing to be done" in snakemake(results.parents[1])


def test_metrics_follow_from_the_predictions(results):
    runs = pd.read_csv(results / "metrics.csv")
    assert set(zip(runs.dataset, runs.method, strict=True)) == {
        (dataset, method) for dataset in POSITIVE for method in METHODS
    }
    for run in runs.itertuples():
        rows = pd.read_csv(results / run.predictions)
        positive = rows.label == POSITIVE[run.dataset]
        assert list(rows.label) == list(part(results, run.dataset, "test")["__label__"])
        assert run.macro_f1 == pytest.approx(
            metrics.f1_score(rows.label, rows.prediction, average="macro")
        )
        assert run.roc_auc == pytest.approx(metrics.roc_auc_score(positive, rows.score))
    adult = runs[runs.dataset == "adult"].set_index("method").roc_auc
    assert adult.drop("majority").min() > 0.7


def test_table9_shows_the_metrics_and_keeps_the_papers_apart(results):
    shown = table(results, "table9")
    ours = shown[shown.source == "ours"].merge(
        pd.read_csv(results / "metrics.csv"), on=["dataset", "backbone", "method"]
    )
    assert len(ours) == 16
    np.testing.assert_allclose(ours["mean"], 100 * ours.macro_f1)
    paper = shown[shown.source == "reported"].set_index("method")["mean"]
    assert paper.to_dict() == {"base": 76.15, "senn": 71.69, "rcn": 77.35, "selor": 77.37}
    assert "† snippets: not a data set of the paper" in (results / "tables/table9.md").read_text()


def test_every_printed_rule_is_true_of_its_row(results):
    checked = 0
    for path in results.glob("work/**/answers.parquet"):
        answers = pd.read_parquet(path)
        test = part(results, path.relative_to(results / "work").parts[0], "test")
        for row, text in answers.get("rule", pd.Series())[:25].items():
            assert selor.Rule.parse(text).covers(test[row : row + 1]).all(), (path, text)
            checked += 1
    assert checked > 500


def test_each_saved_model_opens_and_its_counts_can_be_recounted(results):
    models = list(results.glob("work/*/rows_400/noise_0/**/model"))
    assert len(models) > 12
    for folder in models:
        dataset = folder.relative_to(results / "work").parts[0]
        train, test = (part(results, dataset, name) for name in ("train", "test"))
        answers = pd.read_parquet(folder.with_name("answers.parquet"))
        explanations = selor.load(folder).explain(test.drop(columns="__label__"))
        assert [str(e.rule) for e in explanations] == list(answers.rule)
        assert (answers.groupby("rule").prediction.nunique() == 1).all()
        for row in answers[:8].itertuples():
            covered = train["__label__"][selor.Rule.parse(row.rule).covers(train)]
            assert row.support == len(covered)
            if dataset in POSITIVE:
                labels = sorted(set(train["__label__"]))
                assert json.loads(row.class_counts) == [sum(covered == name) for name in labels]


def test_noise_reaches_the_counts_but_not_the_test_labels(results):
    (folder,) = results.glob("work/adult/*/noise_0.2/mlp/seed0/selor_counted/*/*/model")
    train, test = (part(results, "adult", name) for name in ("train", "test"))
    assert list(pd.read_parquet(folder.with_name("answers.parquet")).label) == list(
        test["__label__"]
    )
    rich = train["__label__"] == ">50K"
    explanations = selor.load(folder).explain(train.drop(columns="__label__")[:50])
    assert any(e.class_counts[">50K"] != rich[e.rule.covers(train)].sum() for e in explanations)


def test_claims_are_worked_out_from_the_runs(results):
    claims = table(results, "table_claims").set_index(["claim", "dataset"])
    f1 = 100 * pd.read_csv(results / "metrics.csv").set_index(["dataset", "method"]).macro_f1
    for dataset in POSITIVE:
        row = claims.loc["SELOR beats SENN", dataset]
        gap = f1[dataset, "selor"] - f1[dataset, "senn"]
        assert row.ours == pytest.approx(gap)
        assert row.verdict == ("holds" if gap > 0 else "differs")
        assert 0.5 < row.spread < 6  # of a difference on 400 rows
    assert list(claims.loc["People prefer SELOR"].verdict) == ["needs people"]
    assert not claims.paper_scale.any()
    assert "not run" not in set(claims.verdict)


def test_the_report_is_one_offline_page(results):
    page = (results / "report.html").read_text()
    assert all(f'<section id="{name}">' in page for name in [*TABLES, *FIGURES])
    assert page.count('src="data:image/png') == len(FIGURES)
    assert not re.search(r'(src|href)="(?!data:|#)', page)
    assert "5b00264637dbfec36bdeaab5676b0b309ff9eb788d63554ca0a249491c86603d" in page


def test_a_users_file_with_three_classes_and_encoders(tmp_path, tiny_encoder):
    rng = np.random.default_rng(0)
    labels = rng.choice(["good", "bad", "<b>slow</b>"], 150)
    noise = [" ".join(rng.choice(["food", "film", "day", "news"], 3)) for _ in labels]
    pd.DataFrame(
        {
            "title": noise,
            "body": [f"the staff was {x}" for x in labels],
            "price": rng.random(150),
            "y": labels,
        }
    ).to_csv(tmp_path / "own.csv", index=False)
    training = {"epochs": 1, "batch_size": 16, "learning_rate": 0.01, "decay": 1}
    tuned = {"encoder": str(tiny_encoder), "training": training}
    snakemake(
        tmp_path,
        *("metrics", "table_explanations", "figure6", "table_steering"),
        datasets=["own"],
        sources={"own": {"path": "own.csv", "target": "y", "text_columns": ["title", "body"]}},
        text_backbones=["tuned", "frozen"],
        backbones={"tuned": tuned, "frozen": tuned | {"frozen": True, "hidden": 8}},
        priors={
            "own": {"ban": ["food"], "extra_atoms": ["price < 0.123"], "penalties": {"day": 1}}
        },
    )
    results = tmp_path / "results/quick"
    runs = pd.read_csv(results / "metrics.csv")
    assert len(runs) == 3 + 2 * 5
    assert runs.set_index("method").macro_f1["reference"] == 1
    for run in runs[runs.method.str.startswith("selor")].itertuples():
        assert not pd.read_csv(results / run.predictions).rule.str.contains("food").any()
    assert "<b>" not in (results / "tables/table_explanations.md").read_text()
    assert "Not run" in (results / "tables/table_steering.md").read_text()
