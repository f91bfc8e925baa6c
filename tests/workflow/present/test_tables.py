import html
import re
import shutil
import subprocess
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt

from workflow.lib.present.tables import escape_latex, mean_and_error, write_table

AWKWARD = [
    "a|b", r"a\|b\\", "<script>alert(1)</script>", "<=50K", "age < 3 & x > 2", "&amp;", "`code`",
    "*a* _b_ __c__ snake_case", "[link](http://x) ![i](y)", "$5 or $6, 10% #1", "~~gone~~ ^{x}",
    r"\input{missing} \end{table}", "[1] first", "* star", "≥ ± ≤ ≠ × → ²", "café ą þ 漢字 😀 Ж",
    "1. one", "- dash", "> quote", "---", "title #", "“quoted” – ‘x’ ß € ş î ů ő",
]  # fmt: skip


@pytest.fixture
def outputs(tmp_path):
    return SimpleNamespace(**{kind: tmp_path / f"table_x.{kind}" for kind in ("csv", "md", "tex")})


def rendered(outputs, tag):
    page = MarkdownIt().enable(["table", "strikethrough"]).render(outputs.md.read_text("utf-8"))
    contents = re.findall(rf"<{tag}(?: [^>]*)?>(.*?)</{tag}>", page)
    assert not any("<" in content for content in contents)
    return [html.unescape(content) for content in contents]


@pytest.mark.parametrize("text", AWKWARD)
def test_markdown_renders_as_the_original_text(outputs, text):
    frame = pd.DataFrame({text: [text]})
    write_table(outputs, frame, title=text, caption=text, shown={text: frame})
    for tag in ("h2", "p", "h3", "th", "td"):
        assert rendered(outputs, tag) == [text]


def test_people_get_rounded_numbers_and_the_csv_all_digits(outputs):
    frame = pd.DataFrame({"f1": [77.3712, None], "p": [1 / 3, 2e-7], "n": [3, np.nan]})
    write_table(outputs, frame.assign(t=["a\nb", None]), title="T", caption="C")
    assert rendered(outputs, "td") == ["77.37", "0.333", "3", "a b", "–", "2e-07", "–", "–"]
    pd.testing.assert_frame_equal(pd.read_csv(outputs.csv).drop(columns="t"), frame)


def test_a_named_index_is_shown(outputs):
    frame = pd.DataFrame({"method": ["selor"], "n": [1]})
    write_table(outputs, frame, title="T", caption="C", shown=frame.set_index("method"))
    assert rendered(outputs, "td") == ["selor", "1"]


def test_latex_escapes():
    assert escape_latex("5% & a_b\n<≥±") == r"5\% \& a\_b $<$$\geq$$\pm$"
    assert escape_latex(r"\x{}--") == r"\textbackslash{}x\{\}-{}-"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_latex_compiles_with_awkward_text(outputs, tmp_path):
    frame = pd.DataFrame({"[a_b]": AWKWARD, "long": "word " * 30, "x": np.nan})
    text = " ".join(AWKWARD)
    write_table(outputs, frame, title=text, caption=text, shown={text: frame, "b": frame[:0]})
    (tmp_path / "main.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}"
        r"\begin{document}\input{table_x}\end{document}"
    )
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "main"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert run.returncode == 0, run.stdout[-1500:]


def test_mean_and_error():
    assert mean_and_error([1, 2, 6]) == "3.00 ± 1.53"  # sqrt(7 / 3)
    assert mean_and_error(np.array([1.26, np.nan]), digits=1) == "1.3"
    assert mean_and_error([]) == "–"
