"""The runs that a table or figure is made from, as its rule's inputs and params."""

from dataclasses import asdict
from typing import Any

from workflow.lib.dag.methods import method_named
from workflow.lib.dag.paths import SPLIT, Run
from workflow.lib.dag.plan import Plan


class Selection:
    """Each list of files has one for each run, in the order in which `Results` reads them."""

    def __init__(self, plan: Plan, runs: list[Run] | None = None, **groups: list[Run]) -> None:
        self.plan, self.groups = plan, groups or {"runs": runs or []}
        self.runs = list(dict.fromkeys(run for group in self.groups.values() for run in group))

    def paths(self, pattern: str) -> list[str]:
        return [f"{self.plan.work}/{run.path(pattern)}" for run in self.runs]

    def files(self, name: str) -> list[str]:
        """The file of that name in each run's own folder."""
        folders = (run.path(method_named(run.method).kind.folder) for run in self.runs)
        return [f"{self.plan.work}/{folder}/{name}" for folder in folders]

    @property
    def splits(self) -> list[str]:
        return self.paths(SPLIT + "/split")

    @property
    def answers(self) -> list[str]:
        return self.files("answers.parquet")

    def settings(self, **more: Any) -> dict[str, Any]:
        sources, runs = self.plan.config["sources"], self.runs
        backbones = self.plan.config["backbones"]
        tuned = {
            run.backbone: backbones.get(run.backbone, {}).get("fine_tune_first") for run in runs
        }
        return more | {
            "fine_tuned_first": {name: own.get("rows") for name, own in tuned.items() if own},
            "runs": [asdict(run) for run in runs],
            "groups": {name: [*map(runs.index, group)] for name, group in self.groups.items()},
            "positive": {run.dataset: sources[run.dataset].get("positive_label") for run in runs},
            "preset": self.plan.config["preset"],
            "changed": self.plan.changed,
        }
