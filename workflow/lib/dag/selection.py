"""The runs that a table or figure is made from, as its rule's inputs and params."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from workflow.lib.dag.methods import SEARCHED, method_named, of_kind
from workflow.lib.dag.paths import NEURAL, SEEDED, SPLIT, Run
from workflow.lib.dag.plan import Plan

# The files that scripts read, by input name: those in a run's folder, and those that runs share.
_FILES = {"answers": "answers.parquet", "model": "model", "training": "training.json"}
_SHARED = {
    "split": SPLIT + "/split",
    "marked": SPLIT + "/marked",
    "embeddings": SEEDED + "/base/embeddings.safetensors",
    "estimator_scores": NEURAL + "/estimator_scores.parquet",
}


class Selection:
    """A list of runs. Each list of files has one per run, in the order that `Results` expects."""

    def __init__(self, plan: Plan, runs: list[Run] | None = None, **groups: list[Run]) -> None:
        self.plan, self.groups = plan, groups or {"runs": runs or []}
        self.runs = list(dict.fromkeys(run for group in self.groups.values() for run in group))
        self.fields = [asdict(run) for run in self.runs]

    def only(self, methods: list[str]) -> "Selection":
        return Selection(self.plan, [run for run in self.runs if run.method in methods])

    def paths(self, pattern: str) -> list[str]:
        return [f"{self.plan.work}/{run.path(pattern)}" for run in self.runs]

    def files(self, name: str) -> list[str]:
        """Return the path of the named file in each run's folder."""
        folders = (run.path(method_named(run.method).kind.folder) for run in self.runs)
        return [f"{self.plan.work}/{folder}/{name}" for folder in folders]

    def inputs(self, *names: str) -> dict[str, list[str]]:
        return {n: self.files(_FILES[n]) if n in _FILES else self.paths(_SHARED[n]) for n in names}

    def _departures(self) -> Iterator[str]:
        """Yield a caption's sentences on the shortcuts that these runs take, unlike the paper."""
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
        if self.plan.shares_stages:
            yield "The seeds retrain only SELOR's generator; all else has the first seed."

    def settings(self, **more: Any) -> dict[str, Any]:
        sources, runs = self.plan.config["sources"], self.runs
        return more | {
            "departures": list(self._departures()),
            "runs": self.fields,
            "groups": {name: [*map(runs.index, group)] for name, group in self.groups.items()},
            "positive": {run.dataset: sources[run.dataset].get("positive_label") for run in runs},
            "preset": self.plan.config["preset"],
            "changed": self.plan.changed,
        }
