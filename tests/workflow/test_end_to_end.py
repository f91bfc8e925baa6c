"""The real workflow on tiny data, checked against recounts."""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from markupsafe import Markup
from safetensors.numpy import load_file
from sklearn import metrics

import selor
from selor.io.files import sha256
from workflow.lib.dag.config import resolved
from workflow.lib.dag.fits import Fits
from workflow.lib.dag.plan import Plan
from workflow.lib.dag.reach import Reach
from workflow.lib.dag.selection import Selection
from workflow.lib.datasets.parts import Splits
from workflow.lib.methods.interface import fit
from workflow.lib.records import views
from workflow.lib.records.record import Record
from workflow.lib.runtime.job import Job
from workflow.lib.runtime.networks import load_inputs

ROOT = Path(__file__).parents[2]
TINY = yaml.safe_load((ROOT / "tests/workflow/tiny.yaml").read_text())
FIGURES = ["figure1b", "figure5", "figure6", "figure7", "figure_noise", "figure_reported"]
FIGURES += ["figure_rationales", "figure_sweeps"]
TABLES = [f"table{number}" for number in (3, 6, 8, 9, 10, 11, 12, 13, 14)] + [
    *("table_claims", "table_clusters", "table_connectives", "table_cost", "table_explanations"),
    *("table_pr_auc", "table_regression", "table_stability", "table_steering", "table_validity"),
    *("table_support", "table_rationales", "table_comparisons", "table_sweeps"),
]
VERDICTS = {"holds", "differs", "inconclusive"}
POSITIVE = {"adult": ">50K", "snippets": "positive"}
METHODS = {"majority", "reference", "base", "forest", "senn", "rcn"}
METHODS |= {"selor", "selor_supported", "selor_additive", "selor_counted"}
FOR_TABLES = {"senn_original", "rule_list"}


def snakemake(folder, *targets, **config):
    if (folder / "marks.csv").exists():
        config["sources"] = {"snippets": {"marks": {"path": "marks.csv"}}}
    (folder / "more.yaml").write_text(yaml.safe_dump(config))
    command = [sys.executable, "-m", "snakemake", *targets, "--cores", "2"]
    command += ["--snakefile", ROOT / "Snakefile"]
    command += ["--configfile", ROOT / "tests/workflow/tiny.yaml", "more.yaml"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout + done.stderr


def made_up_marks():
    """Two readers of each of 30 texts: one marks the adjectives, the other the first and a noun."""
    rng, lines = np.random.default_rng(0), []
    for number in range(30):
        first, second = rng.choice(["good", "bad", "great", "funny", "dull", "best"], 2, False)
        noun = rng.choice(["film", "movie", "story", "player"])
        text = f"A {first} {noun}, but not as {second} as part {number}."
        lines += [(text, f"{first}, {second}"), (text, f"{first} {noun}")]
    return pd.DataFrame(lines, columns=["text", "marked"])


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """`make test` and `make test-all` share one run if SELOR_TINY_RUN names a folder for it."""
    folder = Path(os.environ.get("SELOR_TINY_RUN") or tmp_path_factory.mktemp("run"), "with spaces")
    folder.mkdir(exist_ok=True)
    made_up_marks().to_csv(folder / "marks.csv", index=False)
    snakemake(folder)
    return folder / "results" / "quick"


def table(results, name):
    return pd.read_csv(results / "tables" / f"{name}.csv")


def part(results, dataset, name, rows="rows_400"):
    return pd.read_parquet(results / "work" / dataset / rows / "split" / f"{name}.parquet")


def test_all_makes_every_file_and_then_has_nothing_to_do(results):
    for folder, names, suffixes in [
        ("tables", TABLES, "csv md tex"),
        ("figures", FIGURES, "png pdf csv md"),
    ]:
        expected = {f"{name}.{suffix}" for name in names for suffix in suffixes.split()}
        assert {path.name for path in (results / folder).iterdir()} == expected
        assert all(len(pd.read_csv(results / folder / f"{name}.csv")) for name in names)
    assert len(list(results.glob("studies/sheets/*/*.xlsx"))) == 8
    assert "Nothing to be done" in snakemake(results.parents[1])


def test_metrics_follow_from_the_predictions(results):
    runs = pd.read_csv(results / "metrics.csv")
    assert set(zip(runs.dataset, runs.method, strict=True)) == {
        *((dataset, method) for dataset in POSITIVE for method in METHODS),
        *(("adult", method) for method in FOR_TABLES),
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
    assert len(ours) == 2 * len(METHODS) + len(FOR_TABLES)
    np.testing.assert_allclose(ours["mean"], 100 * ours.macro_f1)
    paper = shown[shown.source == "reported"].set_index("method")["mean"]
    assert paper.to_dict() == {"base": 76.15, "senn": 71.69, "rcn": 77.35, "selor": 77.37}
    assert "† snippets: not a data set of the paper" in (results / "tables/table9.md").read_text()


def test_every_printed_rule_is_true_of_its_row(results):
    checked = 0
    for path in results.glob("work/[!_]*/**/answers.parquet"):
        answers = pd.read_parquet(path)
        dataset, rows = path.relative_to(results / "work").parts[:2]
        test = part(results, dataset, "test", rows)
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


def test_weights_that_a_model_shares_with_a_stage_are_stored_once(results):
    generators = list(results.glob("work/**/rules_*/**/model/generator.safetensors"))
    backbones = list(results.glob("work/*/rows_400/noise_0/**/model/guide.safetensors"))
    assert generators
    assert backbones
    for file in generators:
        assert file.samefile(file.parents[1] / file.name)
    for file in backbones:
        seed = next(folder for folder in file.parents if folder.name.startswith("seed"))
        rows = next(folder for folder in file.parents if folder.name == "noise_0")
        assert file.samefile(base := rows / seed.parent.name / seed.name / "base/base.safetensors")
        assert base.stat().st_mtime <= (file.parent / "model.json").stat().st_mtime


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
        assert row.verdict == "inconclusive"  # one seed has no spread
    speed = claims.loc["SELOR explains a row faster than LIME and Anchor", "adult"]
    assert speed.low < speed.ours < speed.high
    assert list(claims.loc["People prefer SELOR"].verdict) == ["needs people"]
    assert not claims.paper_scale.any()
    assert "holds here" in (results / "tables/table_claims.md").read_text()
    assert claims.reported["SELOR beats the original SENN", "adult"] == "5.68 (adult dnn)"
    assert pd.isna(claims.reported["SELOR beats SENN", "adult"])
    few = pd.read_csv(results / "work/_claims/claims_by_seed.csv").claim
    assert "NE-1 fails on long rules" not in set(few)  # its five rules can give no verdict
    assert list(claims.index[claims.verdict == "not run"].droplevel(1)) == ["Length 4 is good"]


def test_the_table_of_supports_equals_a_recount(results):
    shown = table(results, "table_support").set_index(["dataset", "method"])
    runs = pd.read_csv(results / "metrics.csv").set_index(["dataset", "method"])
    train = part(results, "snippets", "train")
    for method in ("selor", "selor_supported"):
        rules = pd.read_csv(results / runs.predictions["snippets", method], keep_default_na=False)
        counts = rules.rule.map({r: selor.Rule.parse(r).covers(train).sum() for r in {*rules.rule}})
        row = shown.loc["snippets", method]
        assert row.covers_none == pytest.approx(100 * (counts == 0).mean())
        assert row.under_10 == pytest.approx(100 * (counts < 10).mean())
        assert row.always == pytest.approx(100 * (rules.rule == "always").mean())
        assert 0 < row.error_generated < 100
        assert (counts.min() >= 3) == (method == "selor_supported")


def test_the_marked_shares_equal_a_recount(results):
    texts = pd.read_parquet(results / "work/snippets/rows_400/marked/rows.parquet").text
    readers = made_up_marks().groupby("text").marked.agg(list)[texts]

    def cited(pattern):
        (path,) = results.glob(f"work/snippets/rows_400/noise_0/{pattern}/marked.parquet")
        rules = pd.read_parquet(path).rule.map(selor.Rule.parse)
        assert all(rule.covers(texts[n : n + 1].to_frame()).all() for n, rule in rules.items())
        return [[atom.value for atom in rule.atoms if atom.op == "contains"] for rule in rules]

    def shares(explanations):
        pairs = zip(explanations, readers, strict=False)
        hits = (
            [w in re.findall(r"\w+", cell) for w in own for cell in cells] for own, cells in pairs
        )
        return pd.Series([100 * np.mean(each) if each else np.nan for each in hits])

    shown = table(results, "table_rationales").dropna(subset="seed").set_index("method")
    explaining = METHODS - {"majority", "reference", "base", "forest"}
    others = "lime", "heaviest_words", "random_word", "reader"
    assert shown.rows.to_dict() == {"anchor": 4} | dict.fromkeys([*explaining, *others], 30)
    lime, main = cited("bag/seed0/lime"), "words_300/**/selor/generator_seed0"
    for method, own in {"selor": cited(main), "senn": cited("bag/seed0/senn")}.items():
        rival = [words[: len(mine)] for words, mine in zip(lime, own, strict=True)]
        assert shown.share[method] == pytest.approx(shares(own).mean())
        assert shown.gap[method] == pytest.approx((shares(own) - shares(rival)).mean())
    assert shown.share["reader"] == 50
    claim = table(results, "table_claims").query("claim.str.contains('People mark')").iloc[0]
    assert (claim.ours, claim.verdict) == (pytest.approx(shown.gap["selor"]), "inconclusive")


@pytest.mark.slow
def test_a_run_is_recorded_and_opens_the_report_without_a_new_training(results, tmp_path):
    folder = shutil.copytree(results.parents[1], tmp_path / "copy")
    said = snakemake(folder, "record", record_as="tiny")
    assert re.findall(r"^\[\d+/\d+\] (\w+)", said, re.M) == ["record"]
    record = Record.load(folder / "workflow/recorded/tiny")
    for name in ("metrics", "tables/table_rationales", "tables/table_claims"):
        kept = pd.read_csv(record.folder / f"{Path(name).name}.csv").drop(columns="part")
        pd.testing.assert_frame_equal(kept, pd.read_csv(results / f"{name}.csv"))
    assert not (record.folder / "table10.csv").exists()  # it only reprints the paper
    assert Plan(resolved(record.config)).main() == Plan(resolved(TINY)).main()
    live = table(results, "table_claims").dropna(subset="ours").query("dataset.notna()")
    assert sorted(views.verdicts(record).Ours.astype(float)) == pytest.approx(
        sorted(live.ours), abs=0.5
    )
    assert all(len(view(record)) for view in views.VIEWS.values())

    snakemake(folder, "report")
    page = (folder / "results/quick/report.html").read_text()
    assert '<a href="#record-tiny">tiny</a><br>adult †, mlp' in page
    assert re.search(r'"record-tiny">tiny</h3>\s*<p>A shortened run of 1 seed', page)


def test_the_planted_word_tells_the_class_in_training_alone(results):
    classes = {}
    for name in ("train", "test"):
        planted, clean = (
            part(results, "snippets", name, f"rows_400{s}") for s in ("_spurious", "")
        )
        assert planted.text.str.removeprefix("zanzibar ").equals(clean.text)
        classes[name] = set(planted["__label__"][planted.text != clean.text])
    assert classes == {"train": {"positive"}, "test": {"negative", "positive"}}
    steered = table(results, "table_steering").query("planted and method == 'selor'")
    assert steered.rows.item() > 10
    assert steered.accuracy_before.item() < steered.accuracy_without.item()


def test_a_new_generator_keeps_the_other_stages(results):
    shown = table(results, "table_stability").query("method == 'selor' and source == 'ours'")
    assert list(shown.retrained) == ["all stages", "generator only"]
    (folder,) = results.glob("work/snippets/**/seed0/bag/selor/generator_seed1")
    first, second = (folder.with_name(f"generator_seed{n}") / "model" for n in (0, 1))
    assert sha256(first / "estimator.safetensors") == sha256(second / "estimator.safetensors")
    assert sha256(first / "generator.safetensors") != sha256(second / "generator.safetensors")


def test_the_report_is_one_offline_page(results):
    page = (results / "report.html").read_text()
    opening = Markup(page.partition("<body>")[2].partition("<section")[0]).striptags()
    first = pd.read_csv(results / "predictions/adult/mlp/selor_seed0.csv").iloc[0]
    assert len(opening.split()) <= 200 and f"{first.rule} ⇒ {first.prediction}" in opening
    assert re.findall(r'<section id="([\w-]+)"', page)[:3] == ["claims", "like-for-like", "not-run"]
    gap = table(results, "table_claims").query("claim == 'SELOR beats SENN'").ours.iloc[-1]
    assert re.search(rf"SELOR beats SENN</td>.*>\? {gap:z.1f}</td></tr>", page)
    assert all(f'<section id="{name}">' in page for name in [*TABLES, *FIGURES])
    assert page.count('src="data:image/png') == len(FIGURES)
    assert not re.search(r'(src|href)="(?!data:|#)', page)
    assert "5b00264637dbfec36bdeaab5676b0b309ff9eb788d63554ca0a249491c86603d" in page


@pytest.mark.slow
def test_returned_sheets_replace_the_papers_ratings(results, tmp_path):
    assert set(table(results, "table10").source) == {"reported"}
    folder = shutil.copytree(results.parents[1], tmp_path / "copy")
    (folder / "ratings/table10").mkdir(parents=True)
    for blank in results.glob("studies/sheets/table10/*.xlsx"):
        sheet = pd.read_excel(blank, dtype=object)
        for good in sheet.filter(like="Good"):
            sheet[good] = sheet[good.replace("Good", "Explanation")].map(lambda _: "yes", "ignore")
        sheet = sheet.assign(Best="A").rename(columns=str.upper)
        sheet.to_csv(folder / "ratings/table10" / f"{blank.stem}.csv", sep=";", index=False)
    snakemake(folder, "table_claims", ratings_dir="ratings")
    ratings, claims = (table(folder / "results/quick", n) for n in ("table10", "table_claims"))
    assert set(ratings.source) == {"ours"}
    assert list(ratings.query("measure == 'good' and option == 'rcn'").average) == [100, 100]
    assert set(claims[claims.claim == "People prefer SELOR"].verdict) <= VERDICTS


@pytest.mark.slow
@pytest.mark.parametrize(
    "selection",
    [
        {"datasets": ["adult"], "methods": ["base", "scorecard"], "explainers": {"rows": 1}},
        {"datasets": ["snippets_rating"], "explainers": {"methods": []}},
    ],
)
def test_all_finishes_whatever_is_selected(results, tmp_path, selection):
    folder = shutil.copytree(results.parents[1], tmp_path / "copy")
    snakemake(folder, **selection)
    assert "Not run" in (folder / "results/quick/tables/table14.md").read_text()
    report = (folder / "results/quick/report.html").read_text()
    assert "<code>table14</code>). It needs" in report and '<section id="table14"' not in report
    assert "not run" in set(table(folder / "results/quick", "table_claims").verdict)
    scored = set(table(folder / "results/quick", "table9").get("method", []))
    assert scored >= set(selection.get("methods", []))


OWN_MODELS = """
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC

def margins(C):
    columns = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), [0]))
    return make_pipeline(columns, LinearSVC(C=C, class_weight="balanced"))
"""


@pytest.mark.slow
def test_custom_methods_join_the_comparisons_and_rerun_nothing_else(results, tmp_path):
    folder = shutil.copytree(results.parents[1], tmp_path / "copy")
    (folder / "own_models.py").write_text(OWN_MODELS)
    custom = {
        "svm": {"estimator": "own_models:margins", "params": {"C": "1e-1"}},
        "short": {"estimator": "selor:SelorClassifier", "params": {"max_length": 1}},
    }
    said = snakemake(folder, custom_methods=custom)
    trained = re.findall(r"^\[\d+/\d+\] (.*seed\d.*)$", said, re.M)
    assert trained and all(re.search("svm|short", job) for job in trained)
    results = folder / "results/quick"
    for name in ("table9", "table_pr_auc", "table_cost"):
        assert set(table(results, name).method) > set(custom)
    for name in ("table_explanations", "table_validity", "table_stability", "table_rationales"):
        assert set(table(results, name).method) & set(custom) == {"short"}

    models = {}
    exec(OWN_MODELS, models)
    train, test = (part(results, "adult", name) for name in ("train", "test"))
    svm = models["margins"](0.1).fit(train.drop(columns="__label__"), train["__label__"])
    expected = metrics.f1_score(test.pop("__label__"), svm.predict(test), average="macro")
    runs = pd.read_csv(results / "metrics.csv").set_index(["dataset", "method"])
    assert runs.macro_f1["adult", "svm"] == pytest.approx(expected)


def test_comparisons_fit_a_method_as_its_main_run_does(results, monkeypatch):
    monkeypatch.chdir(results.parents[1])
    (log,) = results.glob("logs/measure_cost/adult/**/_on_base.log")
    job = Job.of_log(log)
    plan = Plan(resolved(TINY))
    splits = Splits.of(job)
    given = load_inputs(job, splits)
    given = replace(given, execution=replace(given.execution, checkpoints=None))
    for method in ("selor_supported", "selor_additive", "selor_counted", "rcn"):
        run = plan.run("adult", method)
        answers = fit(given, Fits(plan).settings(run)).answer(splits.test.frame)
        main = pd.read_parquet(Selection(Reach(Fits(plan)), [run]).files("answers.parquet")[0])
        pd.testing.assert_frame_equal(
            answers, main.drop(columns=["label", "estimator_error"], errors="ignore")
        )


def test_a_script_runs_alone_from_its_jobs_log(results, tmp_path):
    folder = shutil.copytree(results.parents[1], tmp_path / "copy")
    (folder / "results/quick/tables/table8.md").unlink()
    command = [
        sys.executable,
        "-m",
        "workflow.scripts.tables.table8",
        "results/quick/logs/table8.log",
    ]
    subprocess.run(command, cwd=folder, env=os.environ | {"PYTHONPATH": str(ROOT)}, check=True)
    assert (folder / "results/quick/tables/table8.md").read_text() == (
        results / "tables/table8.md"
    ).read_text()


@pytest.mark.slow
def test_a_download_is_fetched_by_its_rule_and_marked(tmp_path):
    rows = "".join(f'"{1 + n % 2}","review {n}"\n' for n in range(40))
    with zipfile.ZipFile(tmp_path / "yelp.zip", "w") as archive:
        for name in ("train", "test"):
            archive.writestr(f"yelp/{name}.csv", rows)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server, pytest.MonkeyPatch.context() as patch:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        patch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        url = f"http://127.0.0.1:{server.server_port}/yelp.zip"
        source = {"download": {"url": url, "sha256": sha256(tmp_path / "yelp.zip")}}
        snakemake(tmp_path, "table8", datasets=["yelp"], sources={"yelp": source})
        server.shutdown()
    ours = table(tmp_path / "results/quick", "table8").iloc[0]
    assert (ours.train, ours.validation, ours.test) == (40, 20, 20)
    assert ours.data.startswith("stand-in data")


@pytest.mark.slow
def test_a_run_that_spares_its_backbone_still_counts_every_row(tmp_path):
    made_up_marks().to_csv(tmp_path / "marks.csv", index=False)
    names = ("9", "14", "_support", "_stability", "_rationales", "_explanations")
    snakemake(
        tmp_path,
        *("metrics", *(f"table{name}" for name in names)),
        datasets=["snippets"],
        methods=["base", "selor", "selor_counted"],
        explainers={"methods": ["lime"]},
        seeds=[3, 4],
        retrain="generator",
        backbones={"bag": {"learning_rows": 150}},
        counted={"rows": 7},
        experiments={"rationales": {"rows": {"lime": 9, "selor_counted": 12}}},
    )
    results = tmp_path / "results/quick"
    runs = pd.read_csv(results / "metrics.csv")
    assert runs[["method", "seed"]].to_numpy().tolist() == [["base", 3], ["selor", 3], ["selor", 4]]
    assert len(list(results.glob("logs/pretrain_estimator/**/*.log"))) == 1
    (embeddings,) = results.glob("work/**/embeddings.safetensors")
    assert len(load_file(embeddings)["train"]) == 150

    train = part(results, "snippets", "train")
    for path in results.glob("work/**/selor*/**/answers.parquet"):
        answers = pd.read_parquet(path)[:7]
        covered = [selor.Rule.parse(rule).covers(train).sum() for rule in answers.rule]
        assert list(answers.support) == covered
    support = table(results, "table_support").set_index(["method", "seed"])
    assert support.rows["selor_counted"].to_dict() == {3: 7}
    assert support.error_sampled["selor"].notna().all()
    stability = table(results, "table_stability").query("source == 'ours'")
    assert (stability.retrained.item(), stability.seeds.item()) == ("generator only", 2)
    assert stability.rules_identical.item() < 100
    marks = table(results, "table_rationales").set_index(["method", "seed"])
    assert marks.rows["selor_counted", 3] == 12
    assert 0 < marks.pairs["selor", 4] <= 9
    assert set(table(results, "table14").method) == {"selor", "selor_counted"}
    caption = (results / "tables/table9.md").read_text()
    assert "at most 150 training rows" in caption
    assert "retrain only SELOR's generator" in caption
    assert "Counted SELOR explains at most 7 test rows" in caption
    shown = (results / "tables/table_rationales.md").read_text()
    assert f"(of {marks.pairs['selor_counted', 3]:.0f})" in shown


@pytest.mark.slow
def test_learning_rows_that_lack_a_class_are_warned_of(tmp_path):
    settings = {"datasets": ["snippets"], "methods": ["base"]}
    snakemake(tmp_path, "metrics", backbones={"bag": {"learning_rows": 1}}, **settings)
    (log,) = tmp_path.glob("results/quick/logs/featurise/**/*.log")
    first, *later = part(tmp_path / "results/quick", "snippets", "train")["__label__"]
    place, other = next((n, label) for n, label in enumerate(later, start=2) if label != first)
    assert f"such as {other!r}. Raise it to at least {place}." in log.read_text()


@pytest.mark.slow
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
    first = {"rows": 60, "training": training}
    snakemake(
        tmp_path,
        *("metrics", "table9", "table_explanations", "figure6", "table_steering"),
        datasets=["own"],
        sources={"own": {"path": "own.csv", "target": "y", "text_columns": ["title", "body"]}},
        text_backbones=["tuned", "frozen"],
        backbones={
            "tuned": tuned | {"atom_embeddings": "pretrained"},
            "frozen": tuned | {"frozen": True, "hidden": 8, "fine_tune_first": first},
        },
        priors={
            "own": {"ban": ["food"], "extra_atoms": ["price < 0.123"], "penalties": {"day": 1}}
        },
    )
    results = tmp_path / "results/quick"
    runs = pd.read_csv(results / "metrics.csv")
    assert len(runs) == 3 + 2 * 7
    for backbone, source in {"tuned": "pretrained_tuned", "frozen": "embeddings"}.items():
        (log,) = results.glob(f"logs/pretrain_estimator/**/{backbone}.log")
        assert Path(Job.of_log(log).input.embeddings).stem == source
    (once,) = results.glob("work/**/fine_tuned_frozen/encoder/model.safetensors")
    words = "embeddings.word_embeddings.weight"
    assert (load_file(once)[words] != load_file(tiny_encoder / once.name)[words]).any()
    for path in results.glob("work/**/frozen/selor*/*/generator.safetensors"):
        held = load_file(path)[f"backbone.towers.text.frozen.encoder.{words}"]
        np.testing.assert_array_equal(held, load_file(once)[words])
    assert "frozen/selor" in str(path)
    caption = (results / "tables/table9.md").read_text()
    assert "fine-tuned once, on at most 60 training rows" in caption
    assert runs.set_index("method").macro_f1["reference"] == 1
    for run in runs[runs.method.str.startswith("selor")].itertuples():
        assert not pd.read_csv(results / run.predictions).rule.str.contains("food").any()
    assert "<b>" not in (results / "tables/table_explanations.md").read_text()
    assert "Not run" in (results / "tables/table_steering.md").read_text()
