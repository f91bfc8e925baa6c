"""Format a record's tables for display, over the seeds of all its parts."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from workflow.lib.dag.methods import method_named, titles
from workflow.lib.dag.paths import NO_BACKBONE
from workflow.lib.present import claims, findings, rationales
from workflow.lib.present.findings import Finding
from workflow.lib.present.intervals import Estimate, mean_of
from workflow.lib.present.reported import reported
from workflow.lib.present.results import listing
from workflow.lib.present.score_tables import beside, by_method, our_means
from workflow.lib.present.tables import MISSING, interval_text, with_error, with_seeds
from workflow.lib.records.record import RUN, Record

_CLAIM = ["claim", "dataset", "backbone"]


def named(record: Record, dataset: str, backbone: str = NO_BACKBONE) -> str:
    """Label a data set, with a dagger unless it is the paper's, and its backbone."""
    metrics = record.table("metrics")
    other = metrics.loc[metrics["dataset"] == dataset, "data"].ne("").any()
    return dataset + " †" * bool(other) + f", {backbone}" * (backbone not in (NO_BACKBONE, ""))


def _lines(record: Record, frame: pd.DataFrame) -> Iterator[tuple[dict[str, str], pd.DataFrame]]:
    """Yield the leading cells and the rows of each method on each data set, in table order."""
    for dataset, rows in frame.groupby("dataset", sort=False) if len(frame) else ():
        for method, title in titles(rows["method"]).items():
            for backbone, lines in rows[rows["method"] == method].groupby("backbone", sort=False):
                yield {"Data": named(record, str(dataset), str(backbone)), "Method": title}, lines


def origin(record: Record) -> pd.DataFrame:
    """What ran in each part, and where."""
    return pd.DataFrame(
        {
            "Recorded": part["recorded"],
            "Preset": record.config["preset"],
            "Data": listing(named(record, name) for name in part["datasets"]),
            "Seeds": listing(part["seeds"]),
            "Commit": part["commit"][:7] + part["commit"][40:],
            "Hardware": "; ".join(part["hardware"]),
        }
        for part in record.parts.values()
    )


def table9(record: Record) -> pd.DataFrame:
    """The methods with a backbone, and the paper's scores on the same data sets."""
    ours = our_means(record.table("metrics"), "macro_f1")
    paper = reported("table9").assign(seeds=5)
    frame = beside(ours, paper, "macro_f1")
    return by_method(frame[frame["backbone"] != NO_BACKBONE], lambda name: named(record, name))


def scores(record: Record) -> pd.DataFrame:
    """Every method's macro-F1 for each seed, and the means of two scores of its probabilities."""
    rows = []
    for names, lines in _lines(record, record.table("metrics")):
        f1 = 100 * lines.sort_values("seed")["macro_f1"]
        means = lines.reindex(columns=["roc_auc", "log_loss"]).mean()
        cells = {
            "Macro-F1": with_error(f1.mean(), f1.std() / len(f1) ** 0.5),
            "Each seed": ", ".join(f"{value:.1f}" for value in f1),
            "ROC-AUC": with_error(100 * means["roc_auc"], np.nan, 1),
            "Log loss": with_error(means["log_loss"], np.nan, 3),
        }
        rows.append(names | cells)
    return pd.DataFrame(rows)


def estimator(record: Record) -> pd.DataFrame:
    """The estimator's mean error on sampled rules of each length, in points of probability."""
    frame = record.widest("figure5", ["dataset", "backbone"])
    groups: Any = frame.groupby(["dataset", "backbone", "estimator"]) if len(frame) else ()
    return pd.DataFrame(
        {"Data": named(record, dataset, backbone), "Estimator": name}
        | {
            f"Length {atoms}": with_error(100 * error, np.nan, 1)
            for atoms, error in zip(lines["atoms"], lines["probability_error"], strict=True)
        }
        for (dataset, backbone, name), lines in groups
    )


def cost(record: Record) -> pd.DataFrame:
    """The seconds that an epoch takes, and the rest of a fit of one epoch."""
    headings = {"Epoch (s)": "epoch_seconds", "Rest of the fit (s)": "other_seconds"}
    return pd.DataFrame(
        names
        | {title: with_error(lines[name].mean(), np.nan, 1) for title, name in headings.items()}
        for names, lines in _lines(record, record.widest("table_cost", ["dataset", "method"]))
    )


def _marked_lines(record: Record) -> pd.DataFrame:
    lines = record.table("table_rationales", per=RUN)
    return lines[lines["seed"].notna()] if len(lines) else lines


def marks(record: Record) -> pd.DataFrame:
    if (lines := _marked_lines(record)).empty:
        return lines
    panels = [
        rationales.shown(rationales.pooled(rows)).assign(
            Data=named(record, str(dataset), rows["backbone"].iloc[0])
        )
        for dataset, rows in lines.groupby("dataset", sort=False)
    ]
    return pd.concat(panels).set_index("Data").reset_index()


def recorded_findings(record: Record) -> list[Finding]:
    """Pool the findings over all parts' seeds, or else take those of the part with most seeds."""
    by_text = {claim.text: claim for claim in claims.CLAIMS}
    results = []
    for line in record.widest("table_claims", _CLAIM).to_dict("records"):
        ours = Estimate(line["ours"], line["spread"], line["low"], line["high"])
        if line["claim"] in by_text and line["dataset"]:
            results.append(Finding(by_text[line["claim"]], line["dataset"], line["backbone"], ours))
    by_seed = record.table("claims_by_seed", per=[*_CLAIM, "seed"])
    for (text, dataset, backbone), seeds in by_seed.groupby(_CLAIM) if len(by_seed) else ():
        if text in by_text and len(seeds) > 1:
            where = str(dataset), str(backbone)
            results.append(Finding(by_text[str(text)], *where, mean_of(seeds["ours"])))
    results += findings.rivals(record.table("metrics"))
    if len(lines := _marked_lines(record)):
        results += findings.marks(lines)
    latest = {finding[:3]: finding for finding in results}
    return sorted(latest.values(), key=lambda finding: claims.CLAIMS.index(finding.claim))


def verdicts(record: Record) -> pd.DataFrame:
    rows = []
    for claim, dataset, backbone, ours, _ in recorded_findings(record):
        where = named(record, dataset, backbone)
        digits = 0 if claim is claims.SPEED else 1
        rows.append(
            {
                "Claim": claim.text,
                "Measure": claim.measure,
                "Data": where,
                "Ours": with_error(ours.value, np.nan, digits),
                "95% interval": interval_text(ours.low, ours.high, digits),
                "Tolerance": claim.tolerance,
                "Verdict": claims.worded(
                    claim.verdict(ours), record.is_paper_scale and "†" not in where
                ),
            }
        )
    return pd.DataFrame(rows)


def support(record: Record) -> pd.DataFrame:
    """The SELORs' rules that cover few rows, and the estimator's errors."""
    frame, rows = record.table("table_support", per=RUN), []
    for names, lines in _lines(record, frame):
        lines = lines.sort_values("seed")
        if method_named(lines["method"].iloc[0]).kind.explains == "itself":
            shares = {"Covers no row": "covers_none", "Under 10 rows": "under_10"}
            errors = {"Error, generated": "error_generated", "Error, sampled": "error_sampled"}
            rows.append(
                names
                | {title: with_seeds(lines[name]) for title, name in shares.items()}
                | {title: with_error(lines[n].mean(), np.nan, 1) for title, n in errors.items()}
            )
    return pd.DataFrame(rows)


def stability(record: Record) -> pd.DataFrame:
    frame = record.widest("table_stability", ["dataset", "backbone", "method"])
    return pd.DataFrame(
        names
        | {"Retrained": line["retrained"], "Seeds": int(line["seeds"])}
        | {
            title: with_error(line[name], line[f"{name}_error"], 1)
            for title, name in (
                ("Atoms shared", "atoms_shared"),
                ("Rules identical", "rules_identical"),
            )
        }
        | {"Atoms by chance": with_error(line["atoms_by_chance"], np.nan, 1)}
        for names, lines in _lines(record, frame)
        for line in lines.to_dict("records")
    )


def validity(record: Record) -> pd.DataFrame:
    """The checks on planted rules and added noise, and the gap, each with its number of cases."""
    frame = record.widest("table_validity", ["dataset", "method"])
    headings = {
        ("planted", "xor"): "XOR named",
        ("planted", "conjunction"): "Conjunction exact",
        ("adult", "noise_columns"): "Noise cited",
        ("adult", "main_driver"): "Cites a main driver",
        ("adult", "gap"): "Gap",
    }
    cells: dict[str, dict[str, str]] = {}
    for line in frame.to_dict("records"):
        if heading := headings.get((line["dataset"], line["measure"])):
            present = pd.notna(line["percent"])
            cell = f"{line['percent']:.1f} ({line['rows']:,})" if present else MISSING
            cells.setdefault(line["method"], {})[heading] = cell
    rows = [{"Method": title} | cells[method] for method, title in titles(cells).items()]
    return pd.DataFrame(rows).filter(["Method", *headings.values()])


def edits(record: Record) -> pd.DataFrame:
    """Table 14: each text with each SELOR's rule, its class and the rows that it covers."""
    frame = record.table("table14", per=["dataset", "backbone", "method", "case", "text"])
    rows: dict[tuple[str, str], dict[str, str]] = {}
    for names, lines in _lines(record, frame):
        for line in lines.to_dict("records"):
            cell = f"{line['rule']} ⇒ {line['prediction']} ({line['support']:,})"
            cells = {"Data": names["Data"], "Text": line["text"]}
            rows.setdefault((names["Data"], line["text"]), cells)[names["Method"]] = cell
    return pd.DataFrame(rows.values())


VIEWS: dict[str, Callable[[Record], pd.DataFrame]] = {
    view.__name__: view
    for view in (
        *(origin, table9, scores, estimator, cost, marks, verdicts, support, stability),
        *(validity, edits),
    )
}
