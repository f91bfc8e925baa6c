"""Each claim of the paper, with a verdict from our numbers."""

import pandas as pd

from selor.io.writing import write_csv
from workflow.lib.present import claims
from workflow.lib.present.findings import best_margin, findings
from workflow.lib.present.reported import reported
from workflow.lib.present.results import Results
from workflow.lib.present.score_tables import with_original_senn
from workflow.lib.present.tables import MISSING, interval_text
from workflow.lib.runtime.job import Job, script

TITLE = "The paper's claims, on our numbers"
CAPTION = (
    "A claim holds if our whole 95% interval meets the tolerance, differs if none of it does, and "
    "is otherwise inconclusive. The tolerances are this project's choice. Gaps are in points of "
    "test macro-F1. Intervals are Student's t over seeds, paired where runs share a seed; they "
    "leave out the chance in the choice of test rows. A sweep with one seed is set against the "
    "mean of the main runs, and takes its spread from them. The interval of the speed is over "
    "repeated timings, that of the ratings over raters, and that of the marks over rows and seeds. "
    "Marks stand in for the paper's ratings, but answer another question. Reported values are the "
    "paper's, on the data and backbone named; where it only draws a figure, there is none. ‡ marks "
    "a scale that is not the paper's. On such a scale, or on other data, a claim holds or differs "
    "only here: that is a verdict on this run, not on the paper."
)


def _reported() -> dict[claims.Claim, dict[str, float]]:
    """Each claim's measure in the paper, by data set and backbone."""
    table9 = with_original_senn(reported("table9")).pivot(
        index=["dataset", "backbone"], columns="method", values="mean"
    )
    table9.index = table9.index.map(" ".join)
    table11 = reported("table11").pivot(index="dataset", columns="method", values="macro_f1")
    joined = reported("connectives").set_index("connective")["macro_f1"]
    stable = reported("stability").set_index("dataset")
    ratings = reported("table10").groupby("dataset")
    scores = {name: table9 if name in table9 else table11 for name in claims.RIVALS}
    return {
        **{c: dict(scores[n]["selor"] - scores[n][n]) for n, c in claims.RIVALS.items()},
        **{c: {"yelp bert": joined[n] - joined["and"]} for n, c in claims.CONNECTIVES.items()},
        **{claim: dict(stable[name]) for (_, name), claim in claims.STABILITY.items()},
        claims.PEOPLE: {str(dataset): best_margin(group).value for dataset, group in ratings},
    }


def _reported_text(values: dict[str, float], dataset: str, backbone: str) -> str:
    """Format the paper's value for our data set, or else all of its values."""
    same = [key for key in values if key == f"{dataset} {backbone}"]
    same = same or [key for key in values if key.split()[0] == dataset] or list(values)
    same = [key for key in same if pd.notna(values[key])]
    values = {key: values[key] for key in same}
    if len(same) > 2:
        return f"{min(values.values()):.2f} to {max(values.values()):.2f} (over its data sets)"
    return "; ".join(f"{values[key]:.2f} ({key})" for key in same)


@script
def main(job: Job) -> None:
    results, paper = Results(job, TITLE), _reported()
    marks = {run.dataset: results.splits(run).about["provenance"]["note"] for run in results.runs}
    paper_scale = results.paper_scale
    records, shown, seeds = [], [], []
    for claim, dataset, backbone, ours, by_seed in findings(results):
        if by_seed is not None:
            seeds += [(claim.text, dataset, backbone, *pair) for pair in by_seed.items()]
        verdict = claim.verdict(ours)
        unrated = claim is claims.PEOPLE and verdict == claims.NOT_RUN
        record = {
            "claim": claim.text,
            "measure": claim.measure,
            "dataset": dataset,
            "backbone": backbone,
            "reported": _reported_text(paper.get(claim, {}), dataset, backbone),
            "ours": ours.value,
            "low": ours.low,
            "high": ours.high,
            "spread": ours.error,
            "spread_over": ours.over,
            "tolerance": claim.tolerance,
            "verdict": claims.NEEDS_PEOPLE if unrated else verdict,
            "close": verdict == claims.INCONCLUSIVE,
            "data": marks.get(dataset, ""),
            "paper_scale": paper_scale,
        }
        records.append(record)
        where = [results.name(dataset) if dataset in marks else dataset, backbone]
        as_in_paper = paper_scale and not record["data"]
        shown.append(
            {
                "Claim": claim.text,
                "Measure": claim.measure,
                "Reported": record["reported"] or MISSING,
                "Run": " ".join([*where, "" if paper_scale else "‡"]) if dataset else MISSING,
                "Ours": ours.value,
                "95% interval": interval_text(ours.low, ours.high),
                "Tolerance": claim.tolerance,
                "Verdict": claims.worded(str(record["verdict"]), as_in_paper),
            }
        )
    results.write(CAPTION, pd.DataFrame(records), pd.DataFrame(shown))
    columns = ["claim", "dataset", "backbone", "seed", "ours"]
    write_csv(pd.DataFrame(seeds, columns=columns), job.output.by_seed)
