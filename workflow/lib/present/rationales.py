"""How often readers marked the words that an explanation cites (docs/rationales.md).

- Rows with a word. The rows whose explanation cites a word that the text has, of those that the
  method explained. The words and the marked share are means over these rows.
- Words. The distinct words of an explanation. A phrase counts as its words. Atoms on other columns,
  and atoms that a word is absent, do not count.
- Marked share. Of the pairs of a cited word and a reader, the percentage in which the reader marked
  the word.
- LIME at as many words. The marked share of LIME's strongest words for the same row and seed, as
  many as the method cites there. Where LIME has fewer, all of its words are taken.
- Gap. The mean difference of the two, on the rows where both have a word. If LIME explained fewer
  rows, their number follows, as in "(of 90)", and the gap is not the difference of the two columns
  before it. Fewer words score higher, so compare methods by their gaps and not by their shares.

*Heaviest words* is the control of Additive SELOR, and runs whenever that does. It has the same
weights, minimum support and price, but no generator: it takes the heaviest words for the base's
class for as long as each is worth its price.

Two yardsticks stand under the methods. *A random word* is the expected share of one of the text's
distinct words that is no stop word. *One reader, judged by the others* takes each reader's marks in
turn as an explanation. A reader marks more words than LIME gives, so that line has no gap.

The 95% interval is over rows and seeds. Its variance is that of one seed's mean over the rows, plus
that of the mean over seeds, with Student's t and Satterthwaite's degrees of freedom. It errs on the
wide side, since both parts hold the noise that differs by row and seed at once. With one seed it is
over the rows alone, and `table_claims` gives no verdict. A gap on under five rows is shown with
their number instead.

`table_rationales.csv` has a line for each method and seed, and one over all seeds, whose `seed` is
empty. Its `pairs` counts the rows behind the gap, and `lime_words` is the mean number of LIME's
words on them. To recount it, take the rows and their readers' words from
`work/<dataset>/rows_*/marked/rows.parquet`, and the rules from `marked.parquet` in each method's
folder. Line *i* of one belongs to line *i* of the other.

In the figure, a band of confidence with under ten rows is left out.
"""

from collections.abc import Collection, Iterator
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from selor.columns.splitting import split_words
from selor.data.words import STOP_WORDS
from selor.rules.rule import Rule
from workflow.lib.dag.methods import titles
from workflow.lib.dag.paths import Run
from workflow.lib.datasets.marks import MarkedRows
from workflow.lib.present.intervals import Estimate, over_rows_and_seeds
from workflow.lib.present.results import Results
from workflow.lib.present.tables import MISSING, interval_text, with_error

NEEDS = (
    "a method that explains in methods, and a data set with marks in datasets. If data_dir holds "
    "that data set, its published marks must be there too, as in DIR/yelp_marks/"
)
NOT_THE_QUESTION = (
    "A mark says that a word tells the class. The paper asked its raters something else: whether "
    "an explanation is a good reason."
)
RANDOM_WORD, READER = "random_word", "reader"
_REFERENCES = {RANDOM_WORD: "A random word", READER: "One reader, judged by the others"}
_KEYS = ["source", "dataset", "backbone", "method"]

_MIN_PAIRS = 5  # a gap on fewer rows is shown with their number, and without an interval
Readers = list[set[str]]  # the words that each reader of one row marked

_load = cache(MarkedRows.load)


def cited_words(rule: Rule) -> list[str]:
    """List the distinct words of a rule's `contains` atoms; absent words cannot be marked."""
    words = (word for atom in rule.atoms if atom.op == "contains" for word in atom.words)
    return list(dict.fromkeys(split_words(" ".join(words))))


def marked_share(words: Collection[str], readers: Readers) -> float:
    """Return the percentage of (word, reader) pairs in which the reader marked the word."""
    pairs = [word in marked for word in words for marked in readers]
    return 100 * sum(pairs) / len(pairs) if pairs else np.nan


def _beside_lime(
    shares: list[float], sizes: list[int], readers: list[Readers], lime: list[list[str]]
) -> pd.DataFrame:
    """Compare each row's share with that of LIME's top words, taking at most equally many."""
    strongest = [words[:size] for words, size in zip(lime, sizes, strict=False)]
    rival = {
        "lime_words": pd.Series([len(words) or np.nan for words in strongest], dtype=float),
        "lime_share": pd.Series(list(map(marked_share, strongest, readers)), dtype=float),
    }
    rows = pd.DataFrame({"words": sizes, "share": shares}).assign(**rival)
    return rows.assign(gap=rows["share"] - rows["lime_share"])


def score_words(
    cited: list[list[str]], readers: list[Readers], lime: list[list[str]]
) -> pd.DataFrame:
    """Return the marked shares of `cited` and `lime`, and their gap, on the rows they explain."""
    shares = list(map(marked_share, cited, readers))
    return _beside_lime(shares, list(map(len, cited)), readers, lime)


def score_random_word(
    texts: list[list[str]], readers: list[Readers], lime: list[list[str]]
) -> pd.DataFrame:
    """Return the expected share of a word drawn from a text's distinct non-stop words."""
    candidates = [set(words) - STOP_WORDS for words in texts]
    shares = list(map(marked_share, candidates, readers))
    return _beside_lime(shares, [min(1, len(words)) for words in candidates], readers, lime)


def score_readers(readers: list[Readers]) -> pd.DataFrame:
    """Score each reader's words as an explanation that the row's other readers judge."""
    lines = [
        (row, len(words), marked_share(words, [*marks[:n], *marks[n + 1 :]]))
        for row, marks in enumerate(readers)
        for n, words in enumerate(marks)
    ]
    judged = pd.DataFrame(lines, columns=["row", "words", "share"]).dropna().groupby("row").mean()
    judged = judged.reindex(range(len(readers)))
    return judged.assign(lime_words=np.nan, lime_share=np.nan, gap=np.nan)


def summary(rows: pd.DataFrame) -> dict[str, Any]:
    """Return one seed's means and standard errors over the rows that cite a word."""
    worded = rows.dropna(subset="share")
    counts = {"rows": len(rows), "rows_with_words": len(worded), "pairs": worded["gap"].count()}
    errors = {f"{name}_error": worded[name].sem() for name in ("share", "gap")}
    means = dict(worded[["words", "share", "lime_words", "lime_share", "gap"]].mean())
    return counts | means | errors


def estimate(seeds: pd.DataFrame, measure: str) -> Estimate:
    """Estimate `share` or `gap` from each seed's `summary`."""
    rows = seeds["pairs" if measure == "gap" else "rows_with_words"]
    interval = over_rows_and_seeds(seeds[measure], seeds[f"{measure}_error"], rows)
    return interval.within(-100 if measure == "gap" else 0, 100)


def pooled(lines: pd.DataFrame) -> pd.DataFrame:
    """Return for each method a row over all seeds, whose `seed` is missing, then each seed's."""

    def with_intervals(seeds: pd.DataFrame, seed: Any) -> dict[Any, Any]:
        line = seeds.iloc[0].to_dict() | dict(seeds.select_dtypes("number").mean())
        for measure in ("share", "gap"):
            interval = estimate(seeds, measure)
            ends = {"error": interval.error, "low": interval.low, "high": interval.high}
            line |= {f"{measure}_{name}": value for name, value in ends.items()}
        return line | {"seed": seed}

    def all_lines() -> Iterator[dict[str, Any]]:
        for _, seeds in lines.sort_values("seed", kind="stable").groupby(_KEYS, sort=False):
            yield with_intervals(seeds, None)
            yield from (with_intervals(group, seed) for seed, group in seeds.groupby("seed"))

    frame = pd.DataFrame(all_lines()).astype({"seed": "Int64"})
    return frame[[*frame.columns.drop("data"), "data"]]


def shown(frame: pd.DataFrame) -> pd.DataFrame:
    """Format one data set's `pooled` rows for display."""
    lines, lime_rows = [], frame["rows"][frame["method"] == "lime"].max()
    named = titles(frame["method"])
    for method, title in sorted(named.items(), key=lambda pair: pair[0] in _REFERENCES):
        group = frame[frame["method"] == method]
        total, seeds = group.iloc[0], group.iloc[1:]
        each = ", ".join(with_error(share, np.nan, 1) for share in seeds["share"])
        few = bool(0 < total["pairs"] < _MIN_PAIRS)
        show_count = few or bool(total["pairs"] and lime_rows < total["rows"])
        count = f" (of {total['pairs']:.0f})" * show_count
        interval = MISSING if few else interval_text(total["gap_low"], total["gap_high"], 1)
        lines.append(
            {
                "Explanation": _REFERENCES.get(method, title),
                "Rows with a word": f"{total['rows_with_words']:,.0f} of {total['rows']:,.0f}",
                "Words": with_error(total["words"], np.nan, 1),
                "Marked share": with_error(total["share"], np.nan, 1),
                "Each seed": MISSING if method in _REFERENCES else each,
                "LIME at as many words": with_error(total["lime_share"], np.nan, 1),
                "Gap": with_error(total["gap"], np.nan, 1) + count,
                "95% interval": interval,
            }
        )
    return pd.DataFrame(lines)


class MarkedResults:
    """The runs of a table or figure whose `answers` are those to the marked rows."""

    def __init__(self, results: Results) -> None:
        self.results = results

    def rows(self, run: Run) -> MarkedRows:
        return _load(self.results.file("marked", run))

    def cited(self, run: Run) -> list[list[str]]:
        return list(map(cited_words, self.results.rules(run)))

    def lime(self, run: Run) -> list[list[str]]:
        """Return LIME's words for the base model of the same seed and rows, if there are any."""
        wanted = run.dataset, run.rows, run.base_seed, "lime"
        rivals = [r for r in self.results.runs if (r.dataset, r.rows, r.seed, r.method) == wanted]
        return self.cited(rivals[0]) if rivals and run.method != "lime" else []

    def scores(self, run: Run) -> pd.DataFrame:
        return score_words(self.cited(run), self.rows(run).readers, self.lime(run))

    def provenance(self) -> str:
        """Return the sentences of a caption that credit the marks."""
        marked = {run.dataset: self.rows(run) for run in self.results.runs}
        return " ".join(
            f"The marks of {name} are from {rows.about['credit']}. Rows used: {len(rows.frame):,}"
            + (f", the shortest of {n:,}" if (n := rows.about.get("shortest_of")) else "")
            + f"; left out as training rows: {rows.about['left_out']:,}."
            for name, rows in marked.items()
        )
