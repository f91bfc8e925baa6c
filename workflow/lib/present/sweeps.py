"""The scores at each value of a swept setting, for tables and figures."""

import json
from collections.abc import Iterator
from typing import Any

import pandas as pd

from workflow.lib.present.intervals import around, difference, mean_of
from workflow.lib.present.results import Results

NEEDS = "an entry under sweeps whose setting changes one of the methods that run"
ABOUT_INTERVALS = (
    "Intervals are Student's t over seeds. A value with one seed is taken to vary as the main runs "
    "do, and has no interval if they too have one seed."
)


def value_text(value: Any) -> str:
    return f"{value:,g}" if type(value) in (int, float) else json.dumps(value).strip('"')


def _lines(results: Results, name: str, sweep: dict[str, Any]) -> Iterator[dict[str, Any]]:
    main_scores: dict[tuple[str, str], pd.Series] = {}
    for point, value in enumerate(sweep["values"]):  # the main run's comes first
        runs = results.group(f"{name}/{point}")
        for key in dict.fromkeys((run.dataset, run.method) for run in runs):
            seeds = [run for run in runs if (run.dataset, run.method) == key]
            f1 = 100 * results.scores(seeds).set_index("seed")["macro_f1"]
            main = main_scores.setdefault(key, f1)
            mean = mean_of(f1) if len(f1) > 1 else around(f1.iloc[0], main.std(), len(main), "")
            line = {"sweep": name, "setting": sweep["setting"], "value": value, "main": not point}
            line |= {"metric": "macro_f1", "mean": mean.value, "standard_error": mean.error}
            line |= {"low": mean.low, "high": mean.high, "seeds": len(f1)}
            if point:
                change = difference(f1, main)
                line |= {"change": change.value, "change_low": change.low}
                line |= {"change_high": change.high}
            yield results.record(seeds[0], **line)


def sweep_scores(results: Results) -> pd.DataFrame:
    """Return a row for each sweep, value, data set and method, with its change from the main run.

    A method that the setting does not reach has the main run's row alone.
    """
    sweeps = results.settings["sweeps"].items()
    lines = [line for name, sweep in sweeps for line in _lines(results, name, sweep)]
    frame = pd.DataFrame(lines).assign(value=pd.Series([x["value"] for x in lines], dtype=object))
    changes = ["change", "change_low", "change_high"]
    return frame.reindex(
        columns=[*frame.columns.drop([*changes, "data"], errors="ignore"), *changes, "data"]
    )
