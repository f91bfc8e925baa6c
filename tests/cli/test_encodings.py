"""A wrong guess of the encoding may misspell a name, but costs no column and no prediction."""

import numpy as np
import pandas as pd
import pytest

import selor as library
from selor.columns.code_pages import CODE_PAGES
from selor.io import source
from selor.io.table import read_table

pytestmark = pytest.mark.slow

TOWNS = pd.DataFrame({"Año": [1, 2, 3] * 20, "town": ["Logroño", "Madrid", "Málaga", "León"] * 15})
TOWNS["y"] = np.where(TOWNS.town == "Logroño", "yes", "no")


@pytest.fixture
def guess(monkeypatch):
    """Make the detector name a code page for every file that is not UTF-8."""
    detect = source.chardet.detect_all

    def always(page):
        def ranked(*arguments, **options):
            found = detect(*arguments, **options)
            return (
                found if found[0]["encoding"] == "utf-8" else [{"encoding": page, "confidence": 1}]
            )

        monkeypatch.setattr(source.chardet, "detect_all", ranked)

    return always


@pytest.mark.parametrize("cell", ["Muñoz", "Logroño", "£12.50", "Forlì", "Tromsø", "Sète"])
def test_a_few_western_letters_are_read_as_such_and_shown(save, cell):
    path = save(("Name,n\n" + f"{cell},1\nLondon,2\n" * 9).encode("cp1252"))
    table = read_table(path)
    assert table.frame["Name"][0] == cell
    assert f"Windows-1252, which gives {cell!r}" in table.notices[0]


@pytest.mark.parametrize("form", ["£{}", "{} €", "¥{}", "{}m²", "{} °C", "{} µg", "{} años"])
def test_no_guess_costs_a_column_of_numbers(save, guess, form):
    text = "x,n\n" + "".join(f"{form.format(n + 0.5)},1\n" for n in range(30))
    content = text.encode("cp1252")
    for page in CODE_PAGES:
        if len(content.decode(page, "ignore")) == len(text):  # no detector names a page that fails
            guess(page)
            assert read_table(save(content)).frame.x.tolist() == [n + 0.5 for n in range(30)], page


@pytest.mark.parametrize(("unit", "page"), [("днів", "cp1251"), ("zł", "cp1250")])
def test_a_unit_s_letters_are_not_taken_for_misread_signs(save, guess, unit, page):
    guess(page)
    text = "x,n\n" + "".join(f"{n} {unit},1\n" for n in range(30))
    assert read_table(save(text.encode(page))).frame.x.tolist() == list(range(30))


def test_a_misspelt_model_knows_its_names_in_any_file(selor, guess, tmp_path):
    data, model = tmp_path / "a.csv", tmp_path / "m"
    TOWNS.to_csv(data, index=False, encoding="cp1252")
    guess("cp1250")
    assert "Logrońo" in selor("fit", data, "--target", "y", "--out", model, "--no-scores").out
    guess("cp1251")
    assert "Windows-1250, as at fit" in selor("explain", model, data).err
    for encoding in ("cp1252", "utf-8"):
        TOWNS[:5].to_csv(data, index=False, encoding=encoding)
        assert selor("explain", model, data).frame.prediction.tolist() == TOWNS.y[:5].tolist()
    later = TOWNS.rename(columns={"Año": "Ańo"})
    assert library.load(model).predict(later).tolist() == TOWNS.y.tolist()


def test_a_misread_later_file_keeps_its_predictions(selor, fit, guess):
    model, data = fit(TOWNS)
    TOWNS.to_csv(data, index=False, encoding="cp1252")
    guess("cp1250")
    assert selor("explain", model, data).frame.prediction.tolist() == TOWNS.y.tolist()


def test_a_named_encoding_is_remembered(selor, tmp_path):
    data, model = tmp_path / "a.csv", tmp_path / "m"
    data.write_bytes(("name,y\n" + "Ґанок,a\nЇжак,b\n" * 30).encode("koi8-u"))
    selor("fit", data, "--target", "y", "--out", model, "--no-scores", "--encoding", "koi8-u")
    assert selor("explain", model, data).frame.prediction.tolist() == ["a", "b"] * 30


def test_words_that_a_guess_may_have_misspelt_are_said(selor, guess, tmp_path):
    data, model = tmp_path / "a.csv", tmp_path / "m"
    frame = TOWNS[["town", "y"]]
    frame.to_csv(data, index=False, encoding="cp1252")
    guess("cp1250")
    selor("fit", data, "--target", "y", "--out", model, "--no-scores", "--text", "town")
    assert "Letters" not in selor("explain", model, data).err
    frame.to_csv(data, index=False)
    assert "did not have at fit: 'ñ'" in selor("explain", model, data).err
