"""How often readers marked the words that each method cites."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from workflow.lib.dag.paths import NO_BACKBONE, Run
from workflow.lib.datasets.marks import words_of
from workflow.lib.present import rationales
from workflow.lib.present.rationales import NOT_THE_QUESTION, MarkedResults
from workflow.lib.present.results import Results, table_script

TITLE = "Do explanations cite the words that people mark?"
CAPTION = (
    "The marked share is the percentage of the pairs of a cited word and a reader in which the "
    "reader marked that word, averaged over the rows that get a word, and then over seeds. A "
    "phrase counts as its words, and an atom that a word is absent counts as none. Fewer words "
    "score higher, so each explanation is set against LIME's strongest words for the same row and "
    "seed: as many as it has itself, or all of LIME's if those are fewer. The gap is the mean "
    "difference on the rows where both have a word. Where those are few, or LIME explained fewer "
    "rows, their number follows the gap, and LIME's share is over them too. The interval is over "
    "rows and seeds; with one seed it is over rows alone. The random word is no stop word."
)
CONTROL = (
    "The heaviest words are Additive SELOR's control: its weights and its price for a word, "
    "applied to the base model's class without any generator."
)


def _lines(marked: MarkedResults, runs: list[Run]) -> Iterator[dict[str, Any]]:
    """Yield each run's row and, for each seed, those of a random word and of a human reader."""
    results = marked.results
    scored = {run: marked.scores(run) for run in runs}
    for run in (run for run in runs if run.method == runs[0].method):
        rows = marked.rows(run)
        texts, readers = words_of(rows.frame, results.splits(run).schema), rows.readers
        random, reader = (
            replace(run, method=name, backbone=NO_BACKBONE)
            for name in (rationales.RANDOM_WORD, rationales.READER)
        )
        scored[random] = rationales.score_random_word(texts, readers, marked.lime(random))
        scored[reader] = rationales.score_readers(readers)
    for run, scores in scored.items():
        names = results.record(run if run in runs else runs[0])
        keys = {"backbone": run.backbone, "method": run.method, "seed": run.seed}
        yield names | keys | rationales.summary(scores)


@table_script(TITLE, rationales.NEEDS)
def main(results: Results) -> None:
    marked, frames = MarkedResults(results), {}
    for dataset in dict.fromkeys(run.dataset for run in results.runs):
        lines = _lines(marked, [run for run in results.runs if run.dataset == dataset])
        frames[results.name(dataset)] = rationales.pooled(pd.DataFrame(lines))
    shown = {name: rationales.shown(frame) for name, frame in frames.items()}
    control = [CONTROL] * any(run.method == "heaviest_words" for run in results.runs)
    caption = " ".join([NOT_THE_QUESTION, CAPTION, *control, marked.provenance()])
    results.write(caption, pd.concat(frames.values()), shown)
