"""Each claim of the paper, with a verdict from our numbers."""

from collections.abc import Callable, Iterator
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from workflow.lib.dag.methods import POST_HOC, of_kind
from workflow.lib.dag.paths import Run
from workflow.lib.dag.plan import connective_of
from workflow.lib.present.claims import NEEDS_PEOPLE, Claim, gap
from workflow.lib.present.reported import reported
from workflow.lib.present.results import OURS, Results
from workflow.lib.present.tables import MISSING, with_error
from workflow.lib.runtime.job import Job, script

TITLE = "The paper's claims, on our numbers"
CAPTION = (
    "A claim holds if our value meets the tolerance, which is this project's choice and the same "
    "in every preset. Gaps are in points of test macro-F1, ± the standard error over seeds or, "
    'with one seed, over resampled test rows, which leaves out how far seeds differ. "Close" means '
    "that two such errors would turn the verdict. Reported values are the paper's, on the data and "
    "backbone named; where it only draws a figure, there is none. ‡ marks a scale that is not the "
    "paper's, and so a verdict on this run, not on the paper."
)

BASE = Claim("SELOR matches its base", "SELOR − base", low=-1)
SENN = Claim("SELOR beats SENN", "SELOR − SENN", low=0)
RCN = Claim("SELOR matches RCN", "SELOR − RCN", low=-1)
FOREST = Claim("SELOR beats the forest", "SELOR − forest", low=0)
NE1 = Claim("NE-1 fails on long rules", "NE − NE-1, on the longest rules", low=10)
RULES = Claim("Few pretraining rules suffice", "1,000 rules or the nearest − default", low=-1)
LENGTH = Claim("Length matters little", "shortest − default", low=-1, high=1)
WORDS = Claim("Gains end near 1,000 atoms", "1,000 atoms or the nearest − default", low=-1)
CONNECTIVES = {
    "or": Claim("OR matches AND", "OR − AND", low=-1, high=1),
    "not": Claim("NOT is worse", "NOT − AND", high=0),
    "ordered_and": Claim("ORDERED AND is better", "ORDERED AND − AND", low=0),
}
STABILITY = {
    "atoms_shared": Claim("90% of atoms repeat across seeds", "percent shared", low=85),
    "rules_identical": Claim("71% of rules repeat across seeds", "percent identical", low=66),
}
NOISE = Claim("SELOR withstands label noise", "its change − the base's, at most noise", low=-1)
SPEED = Claim("SELOR explains faster than LIME and Anchor", "the faster's time / SELOR's", low=1)
PEOPLE = Claim("People prefer SELOR", "percent best: SELOR − runner-up", low=0)
CLAIMS = [
    *(BASE, SENN, RCN, FOREST, NE1, RULES, LENGTH, WORDS),
    *(*CONNECTIVES.values(), *STABILITY.values(), NOISE, SPEED, PEOPLE),
]

Finding = tuple[Claim, str, str, float, float, str]  # data set, backbone, value, spread, over what


def _by(runs: list[Run], key: Callable[[Run], Any]) -> dict[Any, list[Run]]:
    groups: dict[Any, list[Run]] = {}
    for each in runs:
        groups.setdefault(key(each), []).append(each)
    return groups


def _gap(results: Results, claim: Claim, plus: list[Run], minus: list[Run]) -> Finding:
    return claim, plus[0].dataset, plus[0].backbone, *gap(results, [(1, plus), (-1, minus)])


def _rivals(results: Results) -> Iterator[Finding]:
    cells = _by(results.group("main"), lambda r: (r.dataset, r.rows, r.method, r.backbone))
    for (dataset, rows, method, backbone), own in cells.items():
        for claim, rival in ((BASE, "base"), (SENN, "senn"), (RCN, "rcn"), (FOREST, "forest")):
            other = cells.get((dataset, rows, rival, "none" if rival == "forest" else backbone))
            if method == "selor" and other:
                yield _gap(results, claim, own, other)


def _sweeps(results: Results) -> Iterator[Finding]:
    for claim, field, near in (
        (RULES, "rules", 1000),
        (LENGTH, "length", 1),
        (WORDS, "words", 1000),
    ):
        for runs in _by(results.group(field), lambda r: r.dataset).values():
            points = _by(runs, attrgetter(field))
            default = points.pop(results.settings["defaults"][field])
            if points:
                nearest = min(points, key=partial(_distance, near))
                yield _gap(results, claim, points[nearest], default)
    for runs in _by(results.group("connectives"), lambda r: r.dataset).values():
        points = _by(runs, connective_of)
        for name in filter(points.get, CONNECTIVES):
            yield _gap(results, CONNECTIVES[name], points[name], points["and"])
    for dataset, runs in _by(results.group("noise"), lambda r: r.dataset).items():
        points = _by(runs, lambda r: (r.method, r.noise))
        if most := max(each.noise for each in runs):
            signs = {("selor", most): 1, ("selor", 0): -1, ("base", most): -1, ("base", 0): 1}
            terms = [(sign, points[point]) for point, sign in signs.items()]
            yield NOISE, dataset, runs[0].backbone, *gap(results, terms)


def _distance(target: int, value: int) -> float:
    return abs(np.log(value / target))


def _ours(job: Job, name: str) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """Our rows of another table, for each data set and backbone."""
    frame = pd.read_csv(job.input[name], dtype={"dataset": str, "backbone": str})
    if len(frame := frame[frame["source"] == OURS]):
        for dataset, group in frame.groupby("dataset", sort=False):
            yield str(dataset), group["backbone"].iloc[0] if "backbone" in group else "", group


def _best_margin(ratings: pd.DataFrame) -> tuple[float, float]:
    best = ratings[ratings["measure"] == "best"].set_index("option").filter(regex=r"^[PR]\d+$")
    if "selor" not in best.index or len(best) < 2:
        return np.nan, np.nan
    runner_up = best.drop("selor").mean(axis=1).idxmax()
    margins = np.subtract(*best.loc[["selor", runner_up]].to_numpy(float))
    return margins.mean(), pd.Series(margins).std() / np.sqrt(len(margins))


def _other_tables(job: Job) -> Iterator[Finding]:
    for dataset, backbone, group in _ours(job, "figure5"):
        longest = group[group["atoms"] == group["atoms"].max()].set_index("estimator")
        if group["atoms"].max() > 1:
            value = longest["mean"]["NE"] - longest["mean"]["NE-1"]
            yield NE1, dataset, backbone, value, np.hypot(*longest["standard_error"]), "seeds"
    for dataset, backbone, group in _ours(job, "table_stability"):
        for row in group[group["method"] == "selor"].to_dict("records"):
            for name, claim in STABILITY.items():
                yield claim, dataset, backbone, row[name], row[f"{name}_sd"], "pairs of seeds (sd)"
    for dataset, backbone, group in _ours(job, "table_cost"):
        times = group.set_index("method")["ms_per_row"].reindex(["selor", *of_kind(POST_HOC)])
        yield SPEED, dataset, backbone, times[1:].min() / times["selor"], np.nan, ""
    for dataset, backbone, group in _ours(job, "table10"):
        yield PEOPLE, dataset, backbone, *_best_margin(group), "raters"


def _reported() -> dict[Claim, dict[str, float]]:
    """Each claim's measure in the paper, by data set and backbone."""
    table9 = reported("table9").pivot(
        index=["dataset", "backbone"], columns="method", values="mean"
    )
    table9.index = table9.index.map(" ".join)
    table11 = reported("table11").pivot(index="dataset", columns="method", values="macro_f1")
    joined = reported("connectives").set_index("connective")["macro_f1"]
    stable = reported("stability").set_index("dataset")
    rivals = {BASE: "base", SENN: "senn", RCN: "rcn"}
    ratings = reported("table10").groupby("dataset")
    return {
        **{claim: dict(table9["selor"] - table9[name]) for claim, name in rivals.items()},
        FOREST: dict(table11["selor"] - table11["forest"]),
        **{c: {"yelp bert": joined[name] - joined["and"]} for name, c in CONNECTIVES.items()},
        **{claim: dict(stable[name]) for name, claim in STABILITY.items()},
        PEOPLE: {str(dataset): _best_margin(group)[0] for dataset, group in ratings},
    }


def _reported_text(values: dict[str, float], dataset: str, backbone: str) -> str:
    """The paper's cell for our data set, or else all of its cells."""
    same = [key for key in values if key == f"{dataset} {backbone}"]
    same = same or [key for key in values if key.split()[0] == dataset] or list(values)
    if len(same) > 2:
        return f"{min(values.values()):.2f} to {max(values.values()):.2f} (all data sets)"
    return "; ".join(f"{values[key]:.2f} ({key})" for key in same)


@script
def main(job: Job) -> None:
    results, paper = Results(job, TITLE), _reported()
    findings = [*_rivals(results), *_sweeps(results), *_other_tables(job)]
    marks = {
        each.dataset: results.splits(each).about["provenance"]["note"] for each in results.runs
    }
    paper_scale = results.scale == "Preset paper"
    records, shown = [], []
    for claim in CLAIMS:
        own = [f for f in findings if f[0] is claim] or [(claim, "", "", np.nan, np.nan, "")]
        for _, dataset, backbone, value, spread, over in own:
            unrated = claim is PEOPLE and np.isnan(value)
            record = {
                "claim": claim.text,
                "measure": claim.measure,
                "dataset": dataset,
                "backbone": backbone,
                "reported": _reported_text(paper.get(claim, {}), dataset, backbone),
                "ours": value,
                "spread": spread,
                "spread_over": "" if np.isnan(spread) else over,
                "tolerance": claim.tolerance,
                "verdict": NEEDS_PEOPLE if unrated else claim.verdict(value),
                "close": claim.is_close(value, spread),
                "data": marks.get(dataset, ""),
                "paper_scale": paper_scale,
            }
            records.append(record)
            where = [results.name(dataset) if dataset in marks else dataset, backbone]
            shown.append(
                {
                    "Claim": claim.text,
                    "Measure": claim.measure,
                    "Reported": record["reported"] or MISSING,
                    "Run": " ".join([*where, "" if paper_scale else "‡"]) if dataset else MISSING,
                    "Ours": with_error(value, spread),
                    "Tolerance": claim.tolerance,
                    "Verdict": f"{record['verdict']}{', close' if record['close'] else ''}",
                }
            )
    results.write(CAPTION, pd.DataFrame(records), pd.DataFrame(shown))
