"""Our estimate of each claim's measure, on each data set that can test it."""

import math
from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import Any, NamedTuple

import pandas as pd

from workflow.lib.dag.methods import POST_HOC, of_kind
from workflow.lib.dag.paths import NO_BACKBONE, Run
from workflow.lib.dag.plan import connective_of
from workflow.lib.present import claims, rationales
from workflow.lib.present.intervals import Estimate, around, difference, mean_of, ratio
from workflow.lib.present.results import OURS, Results

_ENOUGH = 1000  # the rules, and the atoms, that the paper finds enough


class Finding(NamedTuple):
    claim: claims.Claim
    dataset: str = ""
    backbone: str = ""
    ours: Estimate = Estimate()
    by_seed: pd.Series | None = None  # the measure for each seed, where seeds can be pooled


def _by(runs: list[Run], key: Callable[[Run], Any]) -> dict[Any, list[Run]]:
    groups: dict[Any, list[Run]] = {}
    for run in runs:
        groups.setdefault(key(run), []).append(run)
    return groups


def _f1(results: Results, runs: list[Run]) -> pd.Series:
    return 100 * results.scores(runs).set_index("seed")["macro_f1"]


def _paired(
    claim: claims.Claim, dataset: str, backbone: str, first: pd.Series, second: pd.Series
) -> Finding:
    return Finding(claim, dataset, backbone, difference(first, second), (first - second).dropna())


def _gap(results: Results, claim: claims.Claim, runs: list[Run], other: list[Run]) -> Finding:
    scores = _f1(results, runs), _f1(results, other)
    return _paired(claim, runs[0].dataset, runs[0].backbone, *scores)


def rivals(scores: pd.DataFrame) -> Iterator[Finding]:
    """Compare SELOR with each rival on the same data, from rows like those of metrics.csv."""
    keys = ["dataset", "data", "method", "backbone"]
    groups: Any = scores.set_index("seed").groupby(keys, sort=False) if len(scores) else []
    cells: dict[Any, pd.Series] = {key: 100 * group["macro_f1"] for key, group in groups}
    for (dataset, data, method, backbone), f1 in cells.items():
        for rival, claim in claims.RIVALS.items():
            key = dataset, data, rival
            other = cells.get((*key, backbone), cells.get((*key, NO_BACKBONE)))
            if method == "selor" and other is not None:
                yield _paired(claim, dataset, backbone, f1, other)


def marks(lines: pd.DataFrame) -> Iterator[Finding]:
    """Yield findings from table_rationales. As for other claims, one seed gives no interval."""
    selor = lines[(lines["method"] == "selor") & lines["seed"].notna() & lines["gap"].notna()]
    for (dataset, backbone), seeds in selor.groupby(["dataset", "backbone"], sort=False):
        gap = rationales.estimate(seeds, "gap")
        ours = gap if len(seeds) > 1 else Estimate(gap.value)
        yield Finding(claims.MARKS, str(dataset), str(backbone), ours)


def _sweep(results: Results, group: str, key: Callable[[Run], Any]) -> list[dict[Any, list[Run]]]:
    """Group each data set's runs by their point in the sweep."""
    return [_by(runs, key) for runs in _by(results.group(group), attrgetter("dataset")).values()]


def _sweeps(results: Results) -> Iterator[Finding]:
    defaults = results.settings["defaults"]
    for claim, field in ((claims.RULES, "rules"), (claims.WORDS, "words")):
        for points in _sweep(results, field, attrgetter(field)):
            main = points.pop(defaults[field])
            if points:
                nearest = min(points, key=lambda value: abs(math.log(value / _ENOUGH)))
                yield _gap(results, claim, points[nearest], main)
    for points in _sweep(results, "length", attrgetter("length")):
        main = points.pop(defaults["length"])
        for length in points.keys() & claims.LENGTHS.keys():
            yield _gap(results, claims.LENGTHS[length], points[length], main)
    for points in _sweep(results, "connectives", connective_of):
        for name in points.keys() & claims.CONNECTIVES.keys():
            yield _gap(results, claims.CONNECTIVES[name], points[name], points["and"])
    for points in _sweep(results, "noise", attrgetter("noise", "method")):
        if most := max(points)[0]:
            noisy, clean = (
                _f1(results, points[noise, "selor"]) - _f1(results, points[noise, "base"])
                for noise in (most, 0)
            )
            run = points[0, "selor"][0]
            yield _paired(claims.NOISE, run.dataset, run.backbone, noisy, clean)


def _estimator(results: Results) -> Iterator[Finding]:
    for _, scores in results.estimator_scores().groupby("dataset", sort=False):
        if (most := scores["atoms"].max()) > 1:
            longest = scores[scores["atoms"] == most]
            f1 = 100 * longest.pivot(index="seed", columns="estimator", values="macro_f1")
            dataset, backbone = scores[["dataset", "backbone"]].iloc[0]
            finding = _paired(claims.NE1, dataset, backbone, f1["NE"], f1["NE-1"])
            if longest["scored_rules"].min() < claims.FEWEST_RULES:
                finding = Finding(claims.NE1, dataset, backbone, Estimate(finding.ours.value))
            yield finding


def _ours(results: Results, name: str) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """Yield each data set's name, backbone and rows among our rows of another table."""
    frame = pd.read_csv(results.job.input[name], dtype={"dataset": str, "backbone": str})
    if len(frame := frame[frame["source"] == OURS]):
        for dataset, group in frame.groupby("dataset", sort=False):
            yield str(dataset), group["backbone"].iloc[0] if "backbone" in group else "", group


def best_margin(ratings: pd.DataFrame) -> Estimate:
    best = ratings[ratings["measure"] == "best"].set_index("option").filter(regex=r"^[PR]\d+$")
    if "selor" not in best.index or len(best) < 2:
        return Estimate()
    runner_up = best.drop("selor").mean(axis=1).idxmax()
    margins = best.T["selor"] - best.T[runner_up]
    return mean_of(margins.dropna().astype(float), "raters")


def _other_tables(results: Results) -> Iterator[Finding]:
    for dataset, _, group in _ours(results, "table_stability"):
        for row in group[group["method"] == "selor"].to_dict("records"):
            for (retrained, name), claim in claims.STABILITY.items():
                if retrained == row["retrained"]:
                    ours = around(row[name], row[f"{name}_error"], int(row["seeds"]), "seeds")
                    yield Finding(claim, dataset, row["backbone"], ours.within(0, 100))
    for dataset, backbone, group in _ours(results, "table_cost"):
        slow = group[group["method"].isin(of_kind(POST_HOC))].nsmallest(1, "ms_alone")
        if len(pair := pd.concat([slow, group[group["method"] == "selor"]])) == 2:
            means, errors = pair[["ms_alone", "ms_alone_standard_error"]].to_numpy().T
            ours = ratio(means, errors, pair["timings_alone"].min(), "timings")
            yield Finding(claims.SPEED, dataset, backbone, ours)
    for dataset, backbone, group in _ours(results, "table10"):
        yield Finding(claims.PEOPLE, dataset, backbone, best_margin(group))
    for _, _, group in _ours(results, "table_rationales"):
        yield from marks(group)


def findings(results: Results) -> list[Finding]:
    """List the findings in the order of the claims. An untested claim's finding has no value."""
    main = results.scores(results.group("main"))
    tested = [*rivals(main), *_estimator(results), *_sweeps(results), *_other_tables(results)]
    main_length = claims.LENGTHS.get(results.settings["defaults"]["length"])
    return [
        finding
        for claim in claims.CLAIMS
        if claim is not main_length
        for finding in [each for each in tested if each.claim is claim] or [Finding(claim)]
    ]
