import json
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser

import pandas as pd
import pytest

from selor import Rule
from selor.base.display import highlighted
from selor.cli import page, saved_model

HOSTILE = '</script><img src=x onerror="alert(1)">'


class Page(HTMLParser):
    """The tags of a page, and for each row its text and what is highlighted in it."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.rows, self.marks, self._open = [], [], [], set()
        self.html = path.read_text("utf-8")
        self.feed(self.html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self._open.add(tag)
        assert not {"src", "href"} & set(dict(attributes))
        if tag == "article":
            self.rows.append("")
            self.marks.append([])
        elif tag == "mark" and "article" in self._open:
            self.marks[-1].append("")

    def handle_endtag(self, tag):
        self._open.discard(tag)

    def handle_data(self, text):
        if "article" in self._open:
            self.rows[-1] += text
            if "mark" in self._open:
                self.marks[-1][-1] += text


@pytest.fixture
def explained(selor, tmp_path):
    def run(model, data):
        assert selor("explain", model, data, "--out", tmp_path / "out.html").status == 0
        return Page(tmp_path / "out.html")

    return run


def test_the_cells_of_each_rule_are_highlighted(selor, explained, fitted, customers):
    shown = explained(fitted[1], fitted[0])
    rules = selor("explain", fitted[1], fitted[0]).frame.rule
    assert shown.tags.count("button") == 5 + rules.nunique() + 1
    rows = customers.astype("str").to_dict("records")
    for row, rule, text, marks in zip(rows, rules, shown.rows, shown.marks, strict=True):
        assert set(marks) == {f"{a.column} {row[a.column]}" for a in Rule.parse(rule).atoms}
        assert rule in text
        assert f"churn in the file: {row['churn']}" in text


def test_words_are_highlighted_as_the_model_splits_them():
    text = "Not knotted; İYİ isn’t cafe\u0301, 这个好吃 not"
    pieces = highlighted(text, {"not", "iyi", "isn't", "café", "好"})
    assert [part for part, on in pieces if on] == ["Not", "İYİ", "isn’t", "café", "好", "not"]
    assert "".join(part for part, _ in pieces) == text.replace("e\u0301", "é")


def test_a_phrase_is_highlighted_only_where_its_words_follow_each_other():
    text = "Bad start, not good. NOT  bad at all, not 👍"
    pieces = highlighted(text, {"not bad", "bad at", "not 👍"})
    assert [part for part, on in pieces if on] == ["NOT  bad", " at", "not 👍"]
    assert "".join(part for part, _ in pieces) == text


def test_a_row_names_what_else_decided_it(selor, fitted, tmp_path):
    # A banned condition may not be cited, but its column still decides.
    arguments = "explain", fitted[1], fitted[0], "--without", "locked == True"
    uncited = selor(*arguments).frame.uncited
    selor(*arguments, "--out", tmp_path / "out.html")
    shown = [re.findall("Also decided by (.*)", row) for row in Page(tmp_path / "out.html").rows]
    assert shown == [[names] if names else [] for names in uncited]
    assert ["locked"] in shown


def test_markup_stays_text(explained, fit):
    columns = {"<b>": [HOSTILE, "b"] * 30, "text": [f"{HOSTILE} good", "plain"] * 30}
    frame = pd.DataFrame(columns | {"y": [HOSTILE, "fine"] * 30})
    shown = explained(*fit(frame, "--text", "text"))
    assert (shown.tags.count("script"), shown.tags.count("img")) == (1, 0)
    assert f"<b> {HOSTILE}" in shown.rows[0]
    assert f"text: {HOSTILE} good" in shown.rows[0]


def test_a_long_file_shows_its_first_rows_but_counts_all(explained, fitted, monkeypatch):
    monkeypatch.setattr(saved_model, "_ROWS_AT_ONCE", 150)
    monkeypatch.setattr(page, "MAX_ROWS", 160)
    shown = explained(fitted[1], fitted[0])
    assert [int(row.split(".")[0]) for row in shown.rows] == list(range(1, 161))
    assert "first 160 of 400" in shown.html
    assert sum(map(int, re.findall(r'data-value="(\d+)"><button>', shown.html))) == 400


CLICKS = """<script>
const column = (n) => [...document.querySelectorAll("#rules tbody tr")].map((r) => r.cells[n]);
const supports = () => column(3).map((cell) => Number(cell.textContent));
const articles = [...document.querySelectorAll("article")];
const visible = () => articles.filter((article) => article.offsetParent).length;
const found = {};
for (const order of ["falling", "rising"]) {
  document.querySelectorAll("#rules th button")[3].click();
  found[order] = supports();
}
column(4)[0].firstChild.click();
[found.chosen, found.picked] = [Number(column(4)[0].textContent), visible()];
document.querySelector("#filter button").click();
document.body.textContent = JSON.stringify({ ...found, all: visible() });
</script>"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
def test_rules_sort_and_pick_their_rows_in_a_browser(explained, fitted, tmp_path):
    clicked = tmp_path / "clicked.html"
    clicked.write_text(explained(fitted[1], fitted[0]).html + CLICKS, "utf-8")
    quiet = "gpu quic background-networking component-update sync"
    flags = ["--headless", "--no-first-run", *(f"--disable-{name}" for name in quiet.split())]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")
    command = ["chromium", *flags, f"--user-data-dir={tmp_path}", "--dump-dom", clicked.as_uri()]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True)
    found = json.loads(re.search("<body[^>]*>(.*)</body>", done.stdout, re.DOTALL)[1])
    assert found["rising"] == sorted(found["rising"]) == found["falling"][::-1]
    assert found["rising"][0] < found["rising"][-1]
    assert 0 < found["picked"] == found["chosen"] < found["all"] == 400


def test_the_page_says_how_right_the_model_was_on_the_file(selor, fitted, customers, tmp_path):
    later = customers.assign(churn=customers.churn.str.upper().mask(customers.index < 50))
    later.to_csv(tmp_path / "later.csv", index=False)
    said = selor("explain", fitted[1], tmp_path / "later.csv").frame[50:]
    selor("explain", fitted[1], tmp_path / "later.csv", "--out", tmp_path / "page.html")
    page, right = (tmp_path / "page.html").read_text(), said.prediction == customers.churn[50:]
    assert "On the 350 rows" in page and f"<strong>{right.mean():.1%}</strong>" in page
    gaps = (right - said.probability).groupby((said.probability * 10).astype(int)).sum()
    assert f"<strong>{100 * gaps.abs().sum() / 350:.1f} points" in page
    later.fillna({"churn": "pending"}).to_csv(tmp_path / "later.csv", index=False)
    selor("explain", fitted[1], tmp_path / "later.csv", "--out", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "In 50 rows" in page and f"<strong>{right.mean():.1%}</strong>" in page
    later.drop(columns="churn").to_csv(tmp_path / "later.csv", index=False)
    selor("explain", fitted[1], tmp_path / "later.csv", "--out", tmp_path / "page.html")
    assert "How right" not in (tmp_path / "page.html").read_text()
