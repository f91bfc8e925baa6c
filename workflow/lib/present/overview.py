"""The report's opening, from this run and the records: a summary, and a grid of claims."""

import json
from collections.abc import Iterator
from typing import Any

import pandas as pd

from workflow.lib.dag.config import changed_settings, resolved
from workflow.lib.present import claims
from workflow.lib.present.reported import reported
from workflow.lib.present.results import Results, listing
from workflow.lib.present.score_tables import beside, by_method, our_means
from workflow.lib.records import views
from workflow.lib.records.record import Record

THIS_RUN = "This run"
_SIGNS = {claims.HOLDS: "✓", claims.DIFFERS: "✗", claims.INCONCLUSIVE: "?"}
_ADULT = "adult"  # the one data set of the paper's that is bundled whole


def rank(record: Record) -> tuple[bool, int]:
    """Order records: those at the paper's scale first, and then those with more seeds."""
    return not record.is_paper_scale, -len(record.config["seeds"])


def scale_of(record: Record) -> str:
    """Say whether a record is at the paper's scale and, if not, how it was shortened."""
    config = resolved(record.config)
    seeds = f"{len(config['seeds'])} seed" + "s" * (len(config["seeds"]) > 1)
    if record.is_paper_scale:
        return f"The paper's models and schedule, with {seeds}."
    changed = [text for text in changed_settings(config) if "seeds" not in text.partition("=")[0]]
    return f"A shortened run of {seeds}: the preset {config['preset']}" + (
        f" with {listing(changed)}." if changed else "."
    )


def verdicts(results: Results, table_claims: str, records: list[Record]) -> pd.DataFrame:
    """Return a row for each claim that a record or this run tested, and each data set."""
    lines = [
        {"run": record.name, "full": record.is_paper_scale, "claim": claim.text}
        | {"where": views.named(record, dataset, backbone), "verdict": claim.verdict(ours)}
        | {"ours": ours.value, "low": ours.low, "high": ours.high}
        for record in records
        for claim, dataset, backbone, ours, _ in views.recorded_findings(record)
    ]
    live = pd.read_csv(table_claims, dtype={"dataset": str, "backbone": str, "data": str})
    live = live[live["verdict"].isin(_SIGNS)].fillna({"backbone": "", "data": ""})
    where = live["dataset"] + live["data"].map(lambda note: " †" * bool(note))
    where += live["backbone"].map(lambda name: name and f", {name}")
    live = live.assign(run=THIS_RUN, full=results.paper_scale, where=where)
    columns = ["run", "full", "claim", "where", "verdict", "ours", "low", "high"]
    return pd.DataFrame([*lines, *live[columns].to_dict("records")], columns=columns)


def grid(verdicts: pd.DataFrame) -> dict[str, Any]:
    """Return the grid's columns, each a run on a data set, and its row of cells for each claim."""
    columns = verdicts[["run", "where", "full"]].drop_duplicates().to_dict("records")
    cells = {(v["claim"], v["run"], v["where"]): v for v in verdicts.to_dict("records")}

    def cell(claim: claims.Claim, column: dict[Any, Any]) -> dict[str, str] | None:
        if (found := cells.get((claim.text, column["run"], column["where"]))) is None:
            return None
        value = f"{found['ours']:,.0f}×" if claim is claims.SPEED else f"{found['ours']:z.1f}"
        interval = f"95% interval {found['low']:z.1f} to {found['high']:z.1f}"
        return {
            "verdict": found["verdict"],
            "text": f"{_SIGNS[found['verdict']]} {value}",
            "note": interval if pd.notna(found["low"]) else "too few seeds for an interval",
        }

    tested = (claim for claim in claims.CLAIMS if claim.text in set(verdicts["claim"]))
    rows = [(claim, [cell(claim, column) for column in columns]) for claim in tested]
    return {"columns": columns, "rows": rows}


def untested(verdicts: pd.DataFrame) -> list[str]:
    """List the claims that no run tested. The longest rules are the default, and need no test."""
    listed = (claim for claim in claims.CLAIMS if claim is not claims.LENGTHS[max(claims.LENGTHS)])
    return [claim.text for claim in listed if claim.text not in set(verdicts["claim"])]


def _adult_means(results: Results, table9: str, records: list[Record]) -> pd.DataFrame:
    """Return the scores on Adult at the paper's scale: this run's if it is such, or a record's."""
    frames = [our_means(r.table("metrics"), "macro_f1") for r in records if r.is_paper_scale]
    if results.paper_scale:
        frames.insert(0, pd.read_csv(table9).fillna({"data": ""}).query("source == @OURS"))
    adult = (frame[(frame["dataset"] == _ADULT) & (frame["data"] == "")] for frame in frames)
    return next(
        (frame[frame["backbone"] == "dnn"] for frame in adult if len(frame)), pd.DataFrame()
    )


def like_for_like(results: Results, table9: str, records: list[Record]) -> pd.DataFrame:
    if (ours := _adult_means(results, table9, records)).empty:
        return ours
    return by_method(beside(ours, reported("table9").assign(seeds=5), "macro_f1"), str, bold=True)


def example_rule(answers: list[str]) -> dict[Any, Any] | None:
    """Return the rule that this run's SELOR gives its first test row."""
    if not answers:
        return None
    first = pd.read_parquet(answers[0]).iloc[0]
    counts = json.loads(first["class_counts"])
    labels = [name.removeprefix("p:") for name in first.index if name.startswith("p:")]
    return first.to_dict() | {"hits": counts[labels.index(str(first["prediction"]))]}


def summary(
    results: Results, verdicts: pd.DataFrame, records: list[Record], tables: dict[str, str]
) -> Iterator[str]:
    """Yield the findings, in a sentence each."""
    adult = _adult_means(results, tables["table9"], records)
    if len(adult) and len(selor := adult[adult["method"] == "selor"]):
        paper = reported("table9").query("dataset == @_ADULT and method == 'selor'")["mean"].item()
        yield (
            f"On Adult at the paper's scale, SELOR scores a macro-F1 of "
            f"{selor['mean'].iloc[0]:.1f}; the paper reports {paper:.1f}."
        )
    outcomes = verdicts.groupby("claim")["verdict"].agg(set)
    failed = outcomes.map(lambda seen: claims.DIFFERS in seen)
    held = outcomes.map(lambda seen: claims.HOLDS in seen) & ~failed
    if len(outcomes):
        yield (
            f"Of {len(outcomes)} claims tested, {held.sum()} held in some run and failed in none, "
            f"{failed.sum()} failed in some run, and {(~held & ~failed).sum()} stay open."
        )
    if len(gaps := verdicts[verdicts["claim"] == claims.RIVALS["base"].text]):
        worst = gaps.sort_values("ours").iloc[0]
        yield (
            f"SELOR's macro-F1 less its black-box base's is {gaps['ours'].max():+.1f} at best, "
            f"and {worst['ours']:+.1f} at worst ({worst['where']})."
        )
    runs = [pd.read_csv(tables["table_support"]), *(r.table("table_support") for r in records)]
    supports = pd.concat(runs, keys=range(len(runs)))
    if "covers_none" in supports and len(selor := supports[supports["method"] == "selor"]):
        means = selor.groupby([selor.index.get_level_values(0), "dataset"])["covers_none"].mean()
        yield (
            f"Depending on the data, {means.min():.0f}% to {means.max():.0f}% of SELOR's rules "
            "hold for no training row."
        )
    if len(marks := verdicts.loc[verdicts["claim"] == claims.MARKS.text, "ours"]):
        yield (
            f"The share of SELOR's words that readers marked, less LIME's, is "
            f"{marks.min():+.0f} to {marks.max():+.0f} points. The paper asked "
            "its raters another question."
        )
    if not results.paper_scale:
        yield "This run is a shortened one, so it judges its own models, and not the paper's."
