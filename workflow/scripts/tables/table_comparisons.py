"""Every method's difference from SELOR, seed by seed."""

import pandas as pd

from workflow.lib.dag.methods import titles
from workflow.lib.dag.paths import NO_BACKBONE
from workflow.lib.present.intervals import difference
from workflow.lib.present.results import Results, table_script
from workflow.lib.present.tables import interval_text, with_error

TITLE = "Each method against SELOR"
NEEDS = "selor and another method in methods, and a data set of classes in datasets"
CAPTION = (
    "A method's test macro-F1 less SELOR's on the same rows, in points. The 95% interval is "
    "Student's t over the differences of runs with the same seed. It leaves out the chance in the "
    "choice of test rows, and is not corrected for the number of methods. A difference is "
    "inconclusive if its interval holds 0, or if one seed gives none."
)
COLUMNS = {
    "method": "Method",
    "backbone": "SELOR's backbone",
    "shown": "Difference",
    "interval": "95% interval",
    "each": "Each seed",
    "verdict": "Verdict",
}


@table_script(TITLE, NEEDS)
def main(results: Results) -> None:
    series: dict[tuple[str, str, str, str], pd.Series] = {}
    for run, f1 in zip(results.runs, results.scores()["macro_f1"], strict=True):
        key = run.dataset, run.rows, run.backbone, run.method
        series.setdefault(key, pd.Series(dtype=float))[run.seed] = 100 * f1
    records = []
    for run in {(r.dataset, r.backbone): r for r in results.runs if r.method == "selor"}.values():
        selor = series[run.dataset, run.rows, run.backbone, "selor"]
        for method in titles(r.method for r in results.runs if r.method != "selor"):
            keys = ((run.dataset, run.rows, name, method) for name in (run.backbone, NO_BACKBONE))
            if (other := next((series[key] for key in keys if key in series), None)) is None:
                continue
            gap, paired = difference(other, selor), (other - selor).dropna()
            verdict = "ahead" if gap.low > 0 else "behind" if gap.high < 0 else "inconclusive"
            ends = {"difference": gap.value, "low": gap.low, "high": gap.high, "seeds": len(paired)}
            cells = {
                "shown": with_error(gap.value, float("nan")),
                "interval": interval_text(gap.low, gap.high),
                "each": ", ".join(f"{value:z.1f}" for value in paired),
            }
            records.append(results.record(run, method=method, **ends, verdict=verdict, **cells))
    frame = pd.DataFrame(records)
    stored = frame.drop(columns=["shown", "interval", "each"])
    results.write(CAPTION, stored, results.panels(frame, COLUMNS))
