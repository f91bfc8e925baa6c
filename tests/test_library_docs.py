import doctest
from pathlib import Path

import pytest

from selor import estimators

DOCS = Path(__file__).parents[1] / "docs"


@pytest.mark.parametrize("page", ["library.md", "saved-models.md"])
def test_a_page_s_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, tried = doctest.testfile(
        str(DOCS / page), False, encoding="utf-8", optionflags=doctest.NORMALIZE_WHITESPACE
    )
    assert tried > 0
    assert failed == 0


def test_the_docstrings_examples_run():
    failed, tried = doctest.testmod(estimators)
    assert tried > 0
    assert failed == 0
