"""The runs that a table or figure is made from, as its rule's inputs and params."""

import logging
from collections.abc import Iterator
from dataclasses import asdict
from itertools import product
from typing import Any, Self

from workflow.lib.dag.config import assignments
from workflow.lib.dag.methods import POST_HOC, SEARCHED, method_named, of_kind
from workflow.lib.dag.paths import BASE, NEURAL, SPLIT, Run
from workflow.lib.dag.reach import Reach
from workflow.lib.dag.sweeps import PAPERS, Point

log = logging.getLogger("snakemake.logging")

# The files that scripts read, by input name: those in a run's folder, and those that runs share.
_FILES = {"answers": "answers.parquet", "model": "model", "training": "training.json"}
_SHARED = {
    "split": SPLIT + "/split",
    "marked": SPLIT + "/marked",
    "embeddings": BASE + "/embeddings.safetensors",
    "estimator_scores": NEURAL + "/estimator_scores.parquet",
}


class Selection:
    """A list of runs. Each list of files has one per run, in the order that `Results` expects."""

    def __init__(self, reach: Reach, runs: list[Run] | None = None, **groups: list[Run]) -> None:
        self.reach, self.plan, self.groups = reach, reach.plan, groups or {"runs": runs or []}
        self.sweeps: dict[str, Any] = {}
        self.runs = list(dict.fromkeys(run for group in self.groups.values() for run in group))
        self.fields = [asdict(run) for run in self.runs]

    @classmethod
    def _swept(cls, reach: Reach, sweeps: dict[str, tuple[str, list[Point], list[Run]]]) -> Self:
        """Select each sweep's runs, as one group for each value. Leave out what it cannot reach."""
        groups: dict[str, list[Run]] = {}
        about = {}
        for name, (setting, points, runs) in sweeps.items():
            main, *others = reach.groups(points, runs)
            if reached := {(run.dataset, run.method) for group in others for run in group}:
                shown = reached | {(dataset, "base") for dataset, _ in reached}
                main = [run for run in main if (run.dataset, run.method) in shown]
                groups |= {f"{name}/{n}": group for n, group in enumerate([main, *others])}
                about[name] = {"setting": setting, "values": [point.value for point in points]}
        selection = cls(reach, None, **groups)
        selection.sweeps = about
        return selection

    @classmethod
    def papers_sweeps(cls, reach: Reach, names: list[str], methods: list[str]) -> Self:
        methods = list(dict.fromkeys([*methods, "base"]))
        sweeps = {name: (PAPERS[name], *reach.plan.papers_sweep(name, methods)) for name in names}
        return cls._swept(reach, sweeps)

    @classmethod
    def users_sweeps(cls, reach: Reach) -> Self:
        plan, sweeps = reach.plan, {}
        for name, entry in plan.config["sweeps"].items():
            datasets = [d for d in entry.get("datasets", plan.datasets()) if d in plan.datasets()]
            methods = plan.scored(entry.get("methods", plan.config["methods"]))
            pairs = product(datasets, dict.fromkeys([*methods, *plan.methods(["base"])]))
            runs = [plan.run(*pair) for pair in pairs if plan.suits(*pair)]
            sweeps[name] = entry["setting"], plan.sweeps[name], runs
        selection = cls._swept(reach, sweeps)
        for name in sweeps.keys() - selection.sweeps.keys():
            log.warning(
                f"The sweep {name} is not run: {sweeps[name][0]} changes none of its runs. Its "
                "data sets must be of classes and in datasets, its methods in methods, and a value "
                "must differ from the main run's."
            )
        return selection

    def only(self, methods: list[str]) -> "Selection":
        return Selection(self.reach, [run for run in self.runs if run.method in methods])

    def paths(self, pattern: str) -> list[str]:
        return [self.reach.place(pattern, run) for run in self.runs]

    def files(self, name: str) -> list[str]:
        """Return the path of the named file in each run's folder."""
        folders = (run.path(method_named(run.method).kind.folder) for run in self.runs)
        return [f"{self.plan.work}/{folder}/{name}" for folder in folders]

    def inputs(self, *names: str) -> dict[str, list[str]]:
        return {n: self.files(_FILES[n]) if n in _FILES else self.paths(_SHARED[n]) for n in names}

    def _departures(self) -> Iterator[str]:
        """Yield a caption's sentences on how these runs differ from the paper's."""
        for name in dict.fromkeys(run.backbone for run in self.runs):
            backbone = self.plan.config["backbones"].get(name, {})
            if first := backbone.get("fine_tune_first"):
                rows = f"at most {first['rows']:,}" if first.get("rows") else "all"
                yield (
                    f"The encoder of {name} was fine-tuned once, on {rows} training rows, and then "
                    "held fixed for all seeds and methods. The paper fine-tunes it in each."
                )
            if rows := backbone.get("learning_rows"):
                yield (
                    f"The networks on {name} learned from at most {rows:,} training rows, while "
                    "atoms and counts use all."
                )
        if (rows := self.plan.config["counted"]["rows"]) and self.plan.methods(of_kind(SEARCHED)):
            yield f"Counted SELOR explains at most {rows:,} test rows, so it has no test scores."
        for name in dict.fromkeys(run.method for run in self.runs):
            if params := self.plan.config["custom_methods"].get(name, {}).get("params"):
                given = ", ".join(text for pair in params.items() for text in assignments(*pair))
                yield f"{self.plan.config['custom_methods'][name].get('label', name)} has {given}."
        if self.plan.shares_stages:
            yield "The seeds retrain only SELOR's generator; all else has the first seed."

    def _concerns(self, setting: str) -> bool:
        """Return whether a caption must name this changed setting. No other may rewrite it."""
        if setting.endswith(("seeds", "_backbones", ".methods")):  # the caption lists the runs
            return False
        if setting.startswith(("retrain", "counted.rows", "explainers.rows")):
            kinds = {"counted.rows": [SEARCHED], "explainers.rows": [POST_HOC]}.get(setting)
            return any(not kinds or run.method in of_kind(*kinds) for run in self.runs)
        return any(self.reach.matters(setting, run) for run in self.runs)

    def settings(self, **more: Any) -> dict[str, Any]:
        sources, runs = self.plan.config["sources"], self.runs
        custom, used = self.plan.config["custom_methods"], {run.method for run in runs}
        return more | {
            "departures": list(self._departures()),
            "runs": self.fields,
            "groups": {name: [*map(runs.index, group)] for name, group in self.groups.items()},
            "positive": {run.dataset: sources[run.dataset].get("positive_label") for run in runs},
            "preset": self.plan.config["preset"],
            "changed": [
                text for text in self.plan.changed if self._concerns(text.partition("=")[0])
            ],
            "custom": {
                n: {"label": e["label"]} for n, e in custom.items() if "label" in e and n in used
            },
            "sweeps": self.sweeps,
        }
