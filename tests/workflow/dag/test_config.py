import re
import subprocess
import sys

import pandas as pd
import pytest
import yaml
from snakemake.cli import parse_config

from selor.backbones.features import FeatureSettings, Featuriser
from selor.columns.schema import Schema
from selor.data.rows import Rows
from selor.errors import InputError
from workflow.lib.dag.config import ROOT, changed_settings, resolved
from workflow.lib.dag.fits import Fits
from workflow.lib.dag.plan import Plan
from workflow.lib.dag.reach import Reach
from workflow.lib.dag.selection import Selection
from workflow.lib.dag.settings import StageSettings
from workflow.lib.datasets.sources import unused_data_dir


def config(*entries, preset="quick"):
    return resolved({"preset": preset} | parse_config(entries))


def folders(runs):
    return set(Selection(Reach(Fits(Plan(config()))), runs).files("answers.parquet"))


def dry_run(folder, *entries):
    command = [sys.executable, "-m", "snakemake", "--dry-run", "--quiet", "rules", "reason"]
    command += ["--snakefile", ROOT / "Snakefile", "--config", *entries]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("seed=1", "seed is unknown. Did you mean 'seeds'"),
        ("estimator={layer: 2}", "estimator.layer is unknown. Did you mean 'layers'"),
        ("max_length=0", "key max_length: 0 is less than the minimum of 1"),
        ("max_length=2.5", "key max_length"),
        ("max_length=True", "key max_length"),
        ("methods=[sen]", "key methods: 'sen' is unknown. Did you mean 'senn'"),
        ("custom_methods={rcn: {estimator: 'a:B'}}", "'rcn' is built in"),
        ("custom_methods={x: {estimator: 'a:B', label: RCN}}", "another method is called 'RCN'"),
        ("device=gpu", "key device: 'gpu' is not one of"),
        ("seeds=3", "key seeds: .* Write a list"),
        ("seeds=[1, 1]", "key seeds"),
        ("sampling={min_df: many}", "key sampling.min_df"),
        ("senn={robustness: nan}", "key senn.robustness"),
        ("datasets=[adlut]", "key datasets: 'adlut' is not under sources. Did you mean 'adult'"),
        ("text_backbones=[brt]", "key text_backbones: 'brt' .* Did you mean 'bert'"),
        ("backbones={mine: {hidden: 8}}", "key backbones.mine: 'training' is a required"),
        ("sources={mine: {path: a.csv}}", "key sources.mine: 'target' is a required"),
        ("experiments={noise: {values: [1]}}", "key experiments.noise.values.0"),
    ],
)
def test_a_bad_entry_is_refused_by_its_key(entry, message):
    with pytest.raises(InputError, match=message):
        config(entry)


def test_command_line_values_get_their_types():
    found = config(
        "datasets=adult,yelp",
        "seeds=[3, 4]",
        "max_rows=null",
        "estimator={by_length: true, training: {learning_rate: 1e-4}}",
        "sampling={min_df: 20}",
    )
    assert (found["datasets"], found["seeds"], found["max_rows"]) == (
        ["adult", "yelp"],
        [3, 4],
        None,
    )
    assert found["estimator"]["by_length"] is True
    assert found["estimator"]["training"]["learning_rate"] == 0.0001
    assert found["sampling"]["min_df"] == 20


def test_only_changes_that_bear_on_scores_are_named():
    assert changed_settings(config("datasets=[adult]", "device=cpu", preset="paper")) == []
    changed = config("seeds=[0]", "backbones={dnn: {hidden: 8}}", preset="paper")
    assert changed_settings(changed) == ["seeds=[0]", "backbones.dnn.hidden=8"]
    assert changed_settings(config("backbones={dnn: {hidden: 8}}", preset="quick")) == []


def test_the_paper_preset_has_the_values_of_the_appendix():
    paper = config(preset="paper")
    schedule = {"epochs": 10, "batch_size": 16, "learning_rate": 1e-5, "decay": 0.95}
    assert paper["table_backbones"] + paper["text_backbones"] == ["dnn", "bert", "roberta"]
    for name in ("dnn", "bert", "roberta"):
        assert paper["backbones"][name]["training"].items() >= schedule.items()
        assert not {"generator", "senn", "rcn", "max_rows"} & set(paper["backbones"][name])
    assert paper["estimator"]["training"] == schedule
    dnn = paper["backbones"]["dnn"]
    assert (dnn["hidden"], dnn["numbers"], len(paper["seeds"])) == (512, "maximum", 5)
    assert (paper["sampling"]["rules"], paper["sampling"]["min_df"]) == (10_000, 200)
    assert (paper["max_length"], paper["atoms"]["words"], paper["atoms"]["quantiles"]) == (
        4,
        5000,
        4,
    )
    assert (paper["forest"]["trees"], paper["forest"]["depth"]) == (100, 4)


def test_the_papers_backbone_divides_numbers_by_their_maximum():
    plan = Plan(config(preset="paper"))
    settings = FeatureSettings(
        **StageSettings(plan.config).features(plan.run("adult", "base"))["features"]
    )
    rows = Rows(pd.DataFrame({"age": [20, 40, 80]}), Schema({"age": "number"}))
    assert Featuriser.fit(rows, settings).transform(rows).table.tolist() == [[0.25], [0.5], [1]]


def test_a_sweep_reuses_the_main_run_at_its_default_point():
    plan = Plan(config())
    main = folders(plan.main())
    for field, points in {"rules": 4, "length": 4, "words": 4, "noise": 3}.items():
        swept = folders(Reach(Fits(plan)).sweep(field, ["selor"]))
        assert (len(swept), len(swept & main)) == (points + 2, 3)  # it has three seeds
    assert len(folders(plan.connectives()) & main) == 3


@pytest.mark.slow
def test_a_typo_stops_snakemake_before_any_job(tmp_path):
    done = dry_run(tmp_path, "preset=papre")
    assert done.returncode != 0
    assert "Did you mean 'paper'" in done.stdout + done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(("preset", "encoders"), [("small", 1), ("paper", 2)])
def test_a_preset_builds_its_whole_graph_offline(tmp_path, preset, encoders):
    done = dry_run(tmp_path, f"preset={preset}")
    assert done.returncode == 0, done.stderr
    jobs = dict(re.findall(r"^(\w+) +(\d+)$", done.stdout + done.stderr, re.M))
    assert (jobs["download_data"], jobs["fetch_encoder"]) == ("2", str(encoders))
    assert jobs["table9"] == jobs["figure7"] == jobs["report"] == "1"


def test_a_whole_copy_of_the_defaults_does_not_undo_the_preset():
    whole = yaml.safe_load((ROOT / "config.yaml").read_text())
    assert resolved(whole | {"preset": "paper", "seeds": [7]}) == config(
        "seeds=[7]", preset="paper"
    )


@pytest.mark.slow
def test_the_workflow_plans_the_same_jobs_as_a_module(tmp_path):
    (tmp_path / "Parent").write_text(
        f"module selor:\n    snakefile: {str(ROOT / 'workflow/Snakefile')!r}\n    config: config\n"
        "use rule * from selor as selor_*\n"
    )
    command = [
        sys.executable,
        "-m",
        "snakemake",
        "selor_table9",
        "--dry-run",
        "--snakefile",
        "Parent",
    ]
    command += ["--config", "preset=paper", "seeds=[0]", "datasets=[yelp]"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    jobs = dict(re.findall(r"^selor_(\w+) +(\d+)$", done.stdout + done.stderr, re.M))
    assert (jobs["fetch_encoder"], jobs["train_senn"], jobs["fit_forest"]) == ("2", "2", "1")


def test_only_a_fine_tuned_encoder_embeds_atoms_as_pretrained():
    plan = Plan(config(preset="paper"))
    embeds = Fits(plan).stages.embeds_as_pretrained
    assert [embeds(plan.run(name, "selor")) for name in ("adult", "yelp")] == [False, True]
    for backbone in ("bag", "minilm"):
        with pytest.raises(InputError, match=f"{backbone}.atom_embeddings.*fine-tuned"):
            config(f"backbones={{{backbone}: {{atom_embeddings: pretrained}}}}")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("frozen: true", "mlp.frozen is for a pretrained encoder"),
        ("fine_tune_first: {rows: 9}", "mlp.fine_tune_first: 'training' is a required"),
    ],
)
def test_an_encoders_keys_are_refused_where_they_cannot_work(keys, message):
    with pytest.raises(InputError, match=message):
        config(f"backbones={{mlp: {{{keys}}}}}")


def test_a_data_dir_that_is_not_used_gets_a_notice(tmp_path):
    def notice(*datasets):
        return unused_data_dir(resolved({"data_dir": str(tmp_path), "datasets": list(datasets)}))

    assert "has no effect" in notice("adult")
    (tmp_path / "adult").mkdir()
    assert notice("adult", "snippets") is None
    assert f"no folder {tmp_path / 'yelp'}, so that data is downloaded" in notice("adult", "yelp")
