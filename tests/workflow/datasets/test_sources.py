import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml

from selor.errors import InputError
from workflow.lib.datasets.sources import BUNDLED, local_files

ROOT = Path(__file__).parents[3]
SOURCES = yaml.safe_load((ROOT / "config.yaml").read_text())["sources"]
SCHEMA = yaml.safe_load((ROOT / "workflow/schemas/source.schema.yaml").read_text())
OWN = {"path": "churn.csv", "target": "Churn"}


def touch(folder, *names):
    folder.mkdir(parents=True)
    for name in names:
        (folder / name).touch()
    return [folder / name for name in names]


def test_without_data_dir_files_are_bundled_or_to_be_downloaded():
    bundled = [BUNDLED / "adult/adult.data.gz", BUNDLED / "adult/adult.test.gz"]
    assert local_files("adult", SOURCES["adult"], None) == bundled
    assert local_files("adult", SOURCES["adult"] | {"prefer_download": True}, None) is None
    assert local_files("yelp", SOURCES["yelp"], None) is None


def test_data_dir_wins_only_where_it_has_the_folder(tmp_path):
    files = touch(tmp_path / "adult", "adult.data.gz", "adult.test")
    assert local_files("adult", SOURCES["adult"] | {"prefer_download": True}, tmp_path) == files
    assert local_files("yelp", SOURCES["yelp"], tmp_path) is None
    assert local_files("snippets", SOURCES["snippets"], tmp_path)[0].is_relative_to(BUNDLED)


def test_a_missing_data_dir_or_file_is_an_error(tmp_path):
    with pytest.raises(InputError, match="no folder"):
        local_files("adult", SOURCES["adult"], tmp_path / "typo")
    touch(tmp_path / "yelp", "train.csv")
    with pytest.raises(InputError, match=r"lacks test\.csv\."):
        local_files("yelp", SOURCES["yelp"], tmp_path)


def test_a_users_file(tmp_path):
    spec = OWN | {"path": str(tmp_path / "churn/raw/churn.csv")}
    with pytest.raises(InputError, match=r"sources\.churn\.path"):
        local_files("churn", spec, None)
    files = touch(tmp_path / "churn/raw", "churn.csv")
    assert local_files("churn", spec, tmp_path) == files
    copies = touch(tmp_path / "copies/churn", "churn.csv")
    assert local_files("churn", spec, tmp_path / "copies") == copies


def test_finding_files_imports_nothing_heavy():
    code = "import sys, workflow.lib.datasets.sources; "
    code += "sys.exit(bool({'pandas', 'numpy'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)


@pytest.mark.parametrize("spec", [*SOURCES.values(), OWN, OWN | {"kinds": {"zip": "category"}}])
def test_schema_accepts(spec):
    jsonschema.validate(spec, SCHEMA)


@pytest.mark.parametrize(
    ("spec", "named"),
    [
        (OWN | {"text_column": ["a"]}, "text_column"),
        (OWN | {"split": {"valid": 0.1}}, "valid"),
        (OWN | {"split": {"test": 10}}, "maximum"),
        (OWN | {"positive_label": True}, "string"),
        (OWN | {"layout": {}}, "layout"),
        ({"target": "Churn"}, "path"),
        (SOURCES["yelp"] | OWN, "path"),
        (SOURCES["yelp"] | {"download": {"url": "https://example.org/a.zip"}}, "sha256"),
        (SOURCES["yelp"] | {"files": [{"name": "train.csv"}]}, "train.csv"),
        (SOURCES["yelp"] | {"files": [{"name": "../train.csv", "rows": 1}]}, "does not match"),
    ],
)
def test_schema_rejects(spec, named):
    errors = jsonschema.Draft202012Validator(SCHEMA).iter_errors(spec)
    assert any(named in error.message for error in errors)
