"""A wrong guess of the encoding may misspell a word, but changes no number."""

import numpy as np
import pandas as pd
import pytest

from selor.io import source
from selor.io.source import CODE_PAGES
from selor.io.table import read_table

pytestmark = pytest.mark.slow

TOWNS = pd.DataFrame({"Año": [1, 2, 3] * 20, "town": ["Logroño", "Madrid", "Málaga", "León"] * 15})
TOWNS["y"] = np.where(TOWNS.town == "Logroño", "yes", "no")


@pytest.fixture
def guess(monkeypatch):
    """Make the detector name a code page for every file that is not UTF-8."""
    detect = source.chardet.detect

    def always(page):
        def guessed(*arguments, **options):
            found = detect(*arguments, **options)
            return found if found["encoding"] == "utf-8" else {"encoding": page}

        monkeypatch.setattr(source.chardet, "detect", guessed)

    return always


def test_a_guess_is_named_and_shown(save):
    table = read_table(save(("Name,n\n" + "Straße in Köln,1\nLondon,2\n" * 9).encode("cp1252")))
    assert "which gives 'Straße in Köln'" in table.notices[0]


def test_only_a_code_page_that_spells_the_known_names_is_guessed(selor, fit):
    model, data = fit(TOWNS)
    TOWNS.to_csv(data, index=False, encoding="cp1252")
    assert selor("explain", model, data).frame.prediction.tolist() == TOWNS.y.tolist()
    assert "Año" in read_table(data, target="Año").frame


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


@pytest.mark.parametrize("form", ["£{:,}", "{} €", "{}m²", "{} µg", "-£{}"])
def test_numbers_keep_their_answers_whichever_file_is_misread(selor, guess, tmp_path, form):
    data, model = tmp_path / "a.csv", tmp_path / "m"
    table = pd.DataFrame({"x": map(form.format, range(700, 1300, 10)), "y": [0] * 30 + [1] * 30})
    guess("cp1251")
    for first, later in ("cp1252", "utf-8"), ("utf-8", "cp1252"):
        table.to_csv(data, index=False, encoding=first)
        selor("fit", data, "--target", "y", "--out", model, "--no-scores", "--scorecard")
        table[29:31].to_csv(data, index=False, encoding=later)
        assert selor("explain", model, data).frame.prediction.tolist() == [0, 1]


def test_a_guessed_encoding_is_remembered(selor, guess, tmp_path):
    data, model = tmp_path / "a.csv", tmp_path / "m"
    TOWNS.to_csv(data, index=False, encoding="cp1252")
    guess("cp1250")
    assert "Logrońo" in selor("fit", data, "--target", "y", "--out", model, "--no-scores").out
    guess("cp1251")
    result = selor("explain", model, data)
    assert "Windows-1250, as at fit" in result.err
    assert result.frame.prediction.tolist() == TOWNS.y.tolist()


def test_a_named_encoding_is_remembered(selor, tmp_path):
    data, model = tmp_path / "a.csv", tmp_path / "m"
    data.write_bytes(("name,y\n" + "Ґанок,a\nЇжак,b\n" * 30).encode("koi8-u"))
    selor("fit", data, "--target", "y", "--out", model, "--no-scores", "--encoding", "koi8-u")
    assert selor("explain", model, data).frame.prediction.tolist() == ["a", "b"] * 30
