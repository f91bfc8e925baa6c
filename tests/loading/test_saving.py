import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import selor
from selor import InputError
from selor.base import saving
from tests.fixtures.customers import customers, fitted

X, LABELS, _ = customers()
FIRST_FORMATS = {
    **dict.fromkeys(("counted", "counted_network", "counted_scikit_learn", "counted_encoder"), 1),
    **{"neural": 1, "counted_frozen": 2, "list": 2, "scorecard": 3, "additive": 4},
}
STORED = Path(__file__).parents[1] / "fixtures" / "saved"


@pytest.fixture
def folder(tmp_path):
    fitted("counted").save(tmp_path / "model", notes={"source": ["a.csv", 3]})
    return tmp_path / "model"


@pytest.mark.parametrize(
    ("number", "kind"),
    [(n, kind) for kind, first in FIRST_FORMATS.items() for n in range(first, saving.FORMAT + 1)],
)
def test_stored_models_give_their_stored_answers(number, kind, tmp_path):
    name = f"format{number}/{kind}"
    stored = json.loads((STORED / f"{name}.json").read_text(encoding="utf-8"))
    selor.load(STORED / name).save(tmp_path)
    for folder in (STORED / name, tmp_path):
        answers = selor.load(folder).explain(pd.DataFrame(stored["rows"])).to_frame()
        assert answers["rule"].nunique() > 1
        expected = pd.DataFrame(stored["answers"])
        if name == "format3/scorecard":  # it has the same reasons, in another order
            answers, expected = (
                frame[["prediction", "probability", "points"]].assign(
                    reasons=frame["reasons"].str.split("; ").map(sorted)
                )
                for frame in (answers, expected)
            )
        pd.testing.assert_frame_equal(answers, expected, rtol=1e-6)


def test_notes_and_bans_survive_load_without_and_save(folder):
    selor.load(folder).without("age").save(folder)
    assert saving.read_manifest(folder)["notes"] == {"source": ["a.csv", 3]}
    assert list(selor.load(folder).explain(X)) == list(fitted("counted").without("age").explain(X))
    assert selor.load(folder).fit(X, LABELS).notes_ == {}


def test_parameters_survive_and_fit_the_same_model(tmp_path):
    model = clone(fitted("counted")).set_params(
        max_length=np.int64(2),
        extra_atoms=[selor.Atom("joined", ">=", pd.Timestamp("2021-03-04"))],
        atom_penalties={selor.Atom("plan", "==", "pro max"): np.float32(0.5)},
    )
    model.fit(X, LABELS).save(tmp_path)
    loaded = selor.load(tmp_path)
    assert loaded.extra_atoms == ("joined >= 2021-03-04",)
    assert loaded.feature_names_in_.tolist() == list(X.columns)
    assert list(clone(loaded).fit(X, LABELS).explain(X)) == list(model.explain(X))


@pytest.mark.parametrize(
    ("kind", "estimator"),
    [("neural", selor.SelorClassifier), ("neural_regression", selor.SelorRegressor)],
)
def test_a_folder_of_the_workflow_opens(kind, estimator, tmp_path):
    params = {"consequent": "neural", "backbone": "mlp", "max_length": 4, "random_state": 0}
    saving.save_model(fitted(kind).model_, tmp_path, params)
    loaded = selor.load(tmp_path, device="auto")
    assert type(loaded) is estimator
    assert loaded.get_params() == estimator(**params).get_params()
    assert loaded.explain(X).to_frame()["rule"].equals(fitted(kind).explain(X).to_frame()["rule"])


@pytest.mark.parametrize("kind", ["counted", "neural"])
def test_a_folder_holds_only_json_and_tensors_and_no_hidden_word(kind, tmp_path):
    fitted(kind).save(tmp_path)
    assert {path.suffix for path in tmp_path.iterdir()} == {".json", ".safetensors"}
    assert [p.name for p in tmp_path.iterdir() if b"vegas" in p.read_bytes()] == ["model.json"]


@pytest.mark.parametrize("damage", ["remove", "truncate", "flip", "empty"])
def test_damage_to_any_file_is_found(damage, folder, tmp_path):
    for name in [path.name for path in folder.iterdir()]:
        path = Path(shutil.copytree(folder, tmp_path / f"copy of {name}")) / name
        content = bytearray(path.read_bytes())
        if damage == "remove":
            path.unlink()
        elif damage == "flip":
            content[len(content) // 2] ^= 1
            path.write_bytes(content)
        else:
            path.write_bytes(content[: len(content) // 2 if damage == "truncate" else 0])
        with pytest.raises(InputError, match=f"(is damaged: |it has no ){name}"):
            selor.load(path.parent)
        saving.check_replaceable(path.parent)  # the message advises to fit it again
        (path.parent / "thesis.txt").touch()
        with pytest.raises(InputError, match=r"holds thesis\.txt"):
            saving.check_replaceable(path.parent)


@pytest.mark.parametrize("change", [{"selor_format": saving.FORMAT + 1}, {"reasoner": "future"}])
def test_a_newer_model_asks_for_a_newer_selor(change, folder):
    manifest = saving.read_manifest(folder) | change
    del manifest["checksum"]
    manifest["checksum"] = hashlib.sha256(json.dumps(manifest).encode()).hexdigest()
    (folder / "model.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match="Install a newer selor"):
        selor.load(folder)


def test_other_paths_are_not_models(tmp_path):
    with pytest.raises(InputError, match="no such folder"):
        selor.load(tmp_path / "absent")
    (tmp_path / "model.json").write_text('{"architecture": "other"}')
    with pytest.raises(InputError, match="not a list of a model's files"):
        selor.load(tmp_path)


def test_saving_destroys_nothing_but_an_earlier_model(folder):
    (folder / "thesis.txt").write_text("mine")
    for path in (folder, folder.parent, folder / "thesis.txt"):
        with pytest.raises(InputError, match=r"[Cc]hoose"):
            fitted("counted").save(path)
    assert (folder / "thesis.txt").read_text() == "mine"


def test_a_failed_save_leaves_the_earlier_model(folder, monkeypatch):
    with pytest.raises(InputError, match="saved as JSON"):
        fitted("counted").save(folder, notes={"when": pd.Timestamp(0)})

    def full_disk(self, folder):
        raise OSError("No space left on device")

    monkeypatch.setattr(type(fitted("neural").model_.chooser), "save", full_disk)
    with pytest.raises(OSError, match="No space"):
        fitted("neural").save(folder)
    assert selor.load(folder).consequent == "counted"
    assert list(folder.parent.iterdir()) == [folder]
