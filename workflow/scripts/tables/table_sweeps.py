"""Macro-F1 at each value of the config's sweeps, and its change from the main run."""

from workflow.lib.dag.methods import method_named
from workflow.lib.present.results import Results, table_script
from workflow.lib.present.sweeps import ABOUT_INTERVALS, NEEDS, sweep_scores, value_text
from workflow.lib.present.tables import interval_text, with_error

CAPTION = (
    "Test macro-F1 in percent, ± its standard error. Each line changes one setting. The change is "
    "in points from the main run, with runs of the same seed paired."
)


@table_script("Sweeps", NEEDS)
def main(results: Results) -> None:
    frame, shown = sweep_scores(results), {}
    for (name, setting, dataset), lines in frame.groupby(
        ["sweep", "setting", "dataset"], sort=False
    ):
        lines = lines.assign(place=lines["method"].factorize()[0])
        are_numbers = all(type(value) in (int, float) for value in lines["value"])
        lines = lines.sort_values(["place", "value"] if are_numbers else "place", kind="stable")
        is_reached = ~lines.groupby("method")["main"].transform("all")
        values = lines["value"].map(value_text) + lines["main"].map({True: " (main)", False: ""})
        shown[f"{name}: {setting} on {results.name(str(dataset))}"] = lines.assign(
            Method=[method_named(method).title for method in lines["method"]],
            Value=values.where(is_reached, "any"),
            Seeds=lines["seeds"],
            **{"Macro-F1": list(map(with_error, lines["mean"], lines["standard_error"]))},
            Change=[with_error(change, float("nan")) for change in lines["change"]],
            **{"95% interval": list(map(interval_text, lines["change_low"], lines["change_high"]))},
        ).drop(columns=lines.columns)
    results.write(f"{CAPTION} {ABOUT_INTERVALS}", frame, shown)
