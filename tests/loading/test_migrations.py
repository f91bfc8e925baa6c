"""Models that earlier releases saved answer files as they did, also once they are saved again."""

import io
import json

import pandas as pd
import pytest

import selor
from selor.base import saving
from selor.loading.migrations import with_saved_file_description
from tests.fixtures.make_file_models import FILES, SAVED, run

MODELS = [path.with_suffix("") for path in sorted(SAVED.glob("format*/shop*.json"))]
NAMES = [f"{folder.parent.name}/{folder.name}" for folder in MODELS]
# Release 0.2 took shop.csv for Windows-1250, and did not know Logroño again as Logrońo.
MISSPELT = {
    "format2/shop": FILES[1:],
    "format2/shop_list": FILES[1:],
    "format2/shop_python": FILES[:1],
}


def table(text):
    return pd.read_csv(io.StringIO(text), keep_default_na=False)


def stored(folder, name):
    return table(json.loads(folder.with_suffix(".json").read_text("utf-8"))[name])


def cells_of(file):
    if file.endswith("jsonl"):
        return pd.read_json(SAVED / file, lines=True, dtype=False)
    encoding = "cp1252" if file == FILES[0] else "utf-8"
    return pd.read_csv(SAVED / file, sep=";", encoding=encoding, dtype={"amount": str})


def test_every_format_has_such_models():
    assert {folder.parent.name for folder in MODELS} == {
        f"format{number}" for number in range(1, saving.FORMAT + 1)
    }


@pytest.mark.slow
@pytest.mark.parametrize("file", FILES)
@pytest.mark.parametrize("name", NAMES)
def test_the_command_line_gives_the_stored_answers(name, file, tmp_path):
    selor.load(SAVED / name).save(tmp_path, notes={"approved": "May"})
    then = stored(SAVED / name, file)
    assert then["rule"].nunique() > 1
    rows = cells_of(file)["town"].ne("Logroño") | (file not in MISSPELT.get(name, ()))
    for folder in (SAVED / name, tmp_path):
        now = table(run("explain", folder, SAVED / file))
        pd.testing.assert_frame_equal(now[then.columns][rows], then[rows], rtol=1e-6)


@pytest.mark.parametrize("name", [name for name in NAMES if name not in MISSPELT])
def test_the_rules_do_as_they_did(name):
    now = table(run("rules", SAVED / name, SAVED / FILES[1], "--target", "y"))
    pd.testing.assert_frame_equal(now, stored(SAVED / name, "rules"), rtol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_python_gives_the_answers_of_the_command_line(name):
    found = selor.load(SAVED / name).explain(cells_of(FILES[0])).to_frame()
    printed = table(run("explain", SAVED / name, SAVED / FILES[0]))
    assert found["rule"].tolist() == printed["rule"].tolist()


@pytest.mark.parametrize("name", ["format2/shop_list", "format3/shop_list"])
def test_a_list_s_sql_asks_for_its_decimals_and_dates_to_be_cleaned(name):
    model = selor.load(SAVED / name)
    with pytest.raises(selor.InputError, match=r"'amount'.*decimal comma.*'day'.*day first"):
        model.to_sql()
    assert '"amount" ' in model.to_sql(cleaned=True)


def test_notes_that_only_resemble_a_description_of_the_file_stay_notes():
    schema = selor.load(SAVED / "format2/shop_python").model_.schema
    notes = saving.read_manifest(SAVED / "format2/shop")["notes"]
    del notes["reading"]["columns"]["columns"][2:]
    for own in (notes, {"reading": "mine"}, {"reading": {"columns": [], "target": "y"}}):
        assert with_saved_file_description(schema, own) == schema
