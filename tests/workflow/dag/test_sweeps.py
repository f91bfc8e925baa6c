"""Which stages a sweep shares with the main run, and which settings a caption names."""

import pytest

from selor.errors import InputError
from workflow.lib.dag.config import resolved
from workflow.lib.dag.fits import Fits
from workflow.lib.dag.paths import ATOMS, BASE, FEATURES, GENERATOR, NEURAL, SAMPLE, SPLIT
from workflow.lib.dag.plan import Plan
from workflow.lib.dag.reach import Reach
from workflow.lib.dag.selection import Selection

STAGES = {
    "split": SPLIT + "/split",
    "features": FEATURES,
    "base": BASE + "/base.safetensors",
    "atoms": ATOMS + "/counts",
    "sample": SAMPLE + "/sampled_rules.parquet",
    "estimator": NEURAL + "/estimator.safetensors",
}


def reach_of(**config):
    return Reach(Fits(Plan(resolved({"datasets": ["adult"]} | config))))


def swept(setting, *values, **more):
    sweep = {"setting": setting, "values": list(values)}
    return Selection.users_sweeps(reach_of(sweeps={"mine": sweep}, **more))


@pytest.mark.parametrize(
    ("setting", "value", "own"),
    [
        ("generator.dropout", 0.1, ""),
        ("backbones.mlp.generator.epochs", 1, ""),
        ("estimator.training.epochs", 1, "estimator"),
        ("sampling.min_df", 7, "sample estimator"),
        ("max_length", 2, "sample estimator"),
        ("atoms.quantiles", 8, "atoms sample estimator"),
        ("priors.adult.ban", ["race"], "atoms sample estimator"),
        ("backbones.mlp.hidden", 8, "base estimator"),
        ("backbones.mlp.numbers", "standard", "features base estimator"),
        ("label_noise", 0.1, "base atoms sample estimator"),
        ("sources.adult.split.test", 0.3, "split features base atoms sample estimator"),
    ],
)
def test_a_sweep_has_its_own_files_only_where_its_setting_reaches(setting, value, own):
    selection = swept(setting, value, methods=["selor"])
    main, (varied,) = selection.groups["mine/0"][0], selection.groups["mine/1"]
    place = selection.reach.place
    differing = [name for name, path in STAGES.items() if place(path, main) != place(path, varied)]
    assert differing == own.split()
    assert main.path(GENERATOR) != varied.path(GENERATOR)


@pytest.mark.parametrize(
    ("setting", "value", "methods"),
    [
        ("senn.concepts", 3, {"senn"}),
        ("forest.depth", 2, {"forest", "rcn"}),
        ("selor_additive.length_penalty", 0.2, {"selor_additive"}),
        ("generator.dropout", 0.2, {"selor", "selor_supported"}),
    ],
)
def test_a_sweep_takes_the_methods_that_it_changes(setting, value, methods):
    selection = swept(setting, value)
    assert {run.method for run in selection.groups["mine/1"]} == methods
    assert {run.method for run in selection.groups["mine/0"]} == methods | {"base"}


def test_a_variants_jobs_get_its_value_and_typed_values_count_once():
    selection = swept("generator.dropout", "0.25", 0.25, 0, methods=["selor"])
    assert selection.sweeps["mine"]["values"] == [0, 0.25]
    dropouts = [selection.reach.fits.generator(run)["generator"] for run in selection.runs]
    assert [each["dropout"] for each in dropouts] == [0, 0, 0, 0.25]


def test_a_custom_methods_params_can_be_swept():
    tree = {"estimator": "sklearn.tree:DecisionTreeClassifier", "params": {"max_depth": 2}}
    selection = swept("custom_methods.tree.params.max_depth", 5, custom_methods={"tree": tree})
    (varied,) = selection.groups["mine/1"]
    assert selection.reach.fits.settings(varied)["params"] == {"max_depth": 5}
    selection = swept(
        "custom_methods.tree.params.max_features", None, custom_methods={"tree": tree}
    )
    assert selection.sweeps["mine"]["values"] == ["default", None]


@pytest.mark.parametrize(
    ("setting", "value", "message"),
    [
        ("generator.droput", 0.1, "sweep mine.*Did you mean 'dropout'"),
        ("generator.dropout", 2, "sweep mine cannot take the value 2"),
        ("seeds", [1], "cannot be swept"),
        ("sources.adult.target", "sex", "only its split"),
    ],
)
def test_a_bad_sweep_stops_the_planning(setting, value, message):
    with pytest.raises(InputError, match=message):
        swept(setting, value)


def test_a_sweep_that_changes_no_run_says_so(caplog):
    assert not swept("backbones.bag.hidden", 8).runs
    assert "The sweep mine is not run" in caplog.text


def test_a_caption_names_only_the_settings_that_reach_its_runs():
    reach = reach_of(**{"senn.concepts": 3, "atoms.quantiles": 5, "backbones.mlp.hidden": 8})

    def named(method):
        changed = Selection(reach, reach.plan.main([method])).settings()["changed"]
        return {text.partition("=")[0] for text in changed}

    assert named("forest") == set()
    assert named("senn") == {"senn.concepts", "backbones.mlp.hidden"}
    assert named("selor") == {"atoms.quantiles", "backbones.mlp.hidden"}
