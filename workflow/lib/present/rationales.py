"""How often readers marked the words that an explanation cites (docs/rationales.md)."""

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
_YARDSTICKS = {RANDOM_WORD: "A random word", READER: "One reader, judged by the others"}
_KEYS = ["source", "dataset", "backbone", "method"]

_FEWEST_PAIRS = 5  # a gap on fewer rows is shown with their number, and without an interval
Readers = list[set[str]]  # the words that each reader of one row marked

_load = cache(MarkedRows.load)


def cited_words(rule: Rule) -> list[str]:
    """Each word once, in the rule's order. A word that the text lacks cannot be marked."""
    words = (word for atom in rule.atoms if atom.op == "contains" for word in atom.words)
    return list(dict.fromkeys(split_words(" ".join(words))))


def marked_share(words: Collection[str], readers: Readers) -> float:
    """The percentage of the pairs of a word and a reader in which the reader marked the word."""
    pairs = [word in marked for word in words for marked in readers]
    return 100 * sum(pairs) / len(pairs) if pairs else np.nan


def _beside_lime(
    shares: list[float], sizes: list[int], readers: list[Readers], lime: list[list[str]]
) -> pd.DataFrame:
    """A line for each row, with LIME's strongest words, at most as many, where it has any."""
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
    """For the first rows, which `cited` and `lime` each explain, the shares and their gap."""
    shares = list(map(marked_share, cited, readers))
    return _beside_lime(shares, list(map(len, cited)), readers, lime)


def score_random_word(
    texts: list[list[str]], readers: list[Readers], lime: list[list[str]]
) -> pd.DataFrame:
    """The expected share of one of a text's distinct words that is no stop word."""
    candidates = [set(words) - STOP_WORDS for words in texts]
    shares = list(map(marked_share, candidates, readers))
    return _beside_lime(shares, [min(1, len(words)) for words in candidates], readers, lime)


def score_readers(readers: list[Readers]) -> pd.DataFrame:
    """Each reader's words as an explanation that the row's other readers judge."""
    lines = [
        (row, len(own), marked_share(own, [*each[:n], *each[n + 1 :]]))
        for row, each in enumerate(readers)
        for n, own in enumerate(each)
    ]
    judged = pd.DataFrame(lines, columns=["row", "words", "share"]).dropna().groupby("row").mean()
    judged = judged.reindex(range(len(readers)))
    return judged.assign(lime_words=np.nan, lime_share=np.nan, gap=np.nan)


def summary(rows: pd.DataFrame) -> dict[str, Any]:
    """One seed's means over the rows that get a word, with their standard errors."""
    worded = rows.dropna(subset="share")
    counts = {"rows": len(rows), "rows_with_words": len(worded), "pairs": worded["gap"].count()}
    errors = {f"{name}_error": worded[name].sem() for name in ("share", "gap")}
    return (
        counts | dict(worded[["words", "share", "lime_words", "lime_share", "gap"]].mean()) | errors
    )


def estimate(seeds: pd.DataFrame, measure: str) -> Estimate:
    """Of `share` or `gap`, from lines that `summary` gave."""
    rows = seeds["pairs" if measure == "gap" else "rows_with_words"]
    found = over_rows_and_seeds(seeds[measure], seeds[f"{measure}_error"], rows)
    return found.within(-100 if measure == "gap" else 0, 100)


def pooled(lines: pd.DataFrame) -> pd.DataFrame:
    """For each method, a line over all seeds, whose `seed` is missing, and then each seed's."""

    def with_intervals(seeds: pd.DataFrame, seed: Any) -> dict[Any, Any]:
        line = seeds.iloc[0].to_dict() | dict(seeds.select_dtypes("number").mean())
        for measure in ("share", "gap"):
            found = estimate(seeds, measure)
            ends = {"error": found.error, "low": found.low, "high": found.high}
            line |= {f"{measure}_{name}": value for name, value in ends.items()}
        return line | {"seed": seed}

    def all_lines() -> Iterator[dict[str, Any]]:
        for _, seeds in lines.sort_values("seed", kind="stable").groupby(_KEYS, sort=False):
            yield with_intervals(seeds, None)
            yield from (with_intervals(own, seed) for seed, own in seeds.groupby("seed"))

    frame = pd.DataFrame(all_lines()).astype({"seed": "Int64"})
    return frame[[*frame.columns.drop("data"), "data"]]


def shown(frame: pd.DataFrame) -> pd.DataFrame:
    """One data set's `pooled` lines, as people read them."""
    lines, lime_rows = [], frame["rows"][frame["method"] == "lime"].max()
    for method, title in titles(frame["method"]).items():
        own = frame[frame["method"] == method]
        total, seeds = own.iloc[0], own.iloc[1:]
        each = ", ".join(with_error(share, np.nan, 1) for share in seeds["share"])
        few = bool(0 < total["pairs"] < _FEWEST_PAIRS)
        part = few or bool(total["pairs"] and lime_rows < total["rows"])
        lines.append(
            {
                "Explanation": _YARDSTICKS.get(method, title),
                "Rows with a word": f"{total['rows_with_words']:,.0f} of {total['rows']:,.0f}",
                "Words": with_error(total["words"], np.nan, 1),
                "Marked share": with_error(total["share"], np.nan, 1),
                "Each seed": MISSING if method in _YARDSTICKS else each,
                "LIME at as many words": with_error(total["lime_share"], np.nan, 1),
                "Gap": with_error(total["gap"], np.nan, 1) + f" (of {total['pairs']:.0f})" * part,
                "95% interval": MISSING
                if few
                else interval_text(total["gap_low"], total["gap_high"], 1),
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
        """LIME's words for the base model of the same seed, if that was given the same rows."""
        wanted = run.dataset, run.rows, run.base_seed, "lime"
        rivals = [r for r in self.results.runs if (r.dataset, r.rows, r.seed, r.method) == wanted]
        return self.cited(rivals[0]) if rivals and run.method != "lime" else []

    def scores(self, run: Run) -> pd.DataFrame:
        return score_words(self.cited(run), self.rows(run).readers, self.lime(run))

    def provenance(self) -> str:
        """The sentences of a caption that say whose marks they are."""
        marked = {run.dataset: self.rows(run) for run in self.results.runs}
        return " ".join(
            f"The marks of {name} are from {rows.about['credit']}. Rows used: {len(rows.frame):,}; "
            f"left out as training rows: {rows.about['left_out']:,}."
            for name, rows in marked.items()
        )
