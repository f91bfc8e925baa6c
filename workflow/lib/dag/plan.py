"""The runs that a config asks for."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

from workflow.lib.dag.config import Config
from workflow.lib.dag.paths import NO_BACKBONE, Run

PLAIN = ("majority", "reference", "forest")  # these need no backbone
SELORS = ("selor", "selor_counted")
SELF_EXPLAINING = ("senn", "rcn", *SELORS)
POST_HOC = ("lime", "anchor")

CONNECTIVES: dict[str, dict[str, Any]] = {
    "and": {"connective": "and", "tests": "contains"},
    "or": {"connective": "or", "tests": "contains"},
    "not": {"connective": "and", "tests": "lacks"},
    "ordered_and": {"connective": "ordered_and", "tests": "contains"},
}


def connective_of(run: Run) -> str:
    return next(name for name, point in CONNECTIVES.items() if replace(run, **point) == run)


class Plan:
    def __init__(self, config: Config) -> None:
        self.config = config
        # Snakemake knows a result by its path, so each folder gets one spelling.
        folder = Path(config["results_dir"]).expanduser().resolve() / config["preset"]
        inside = folder.is_relative_to(Path.cwd())
        self.results = os.path.relpath(folder) if inside else str(folder)
        self.work = f"{self.results}/work"

    def task(self, dataset: str) -> str:
        return self.config["sources"][dataset].get("task", "classify")

    def is_text(self, dataset: str) -> bool:
        return bool(self.config["sources"][dataset].get("text_columns"))

    def may_have_words(self, dataset: str) -> bool:
        """The reader can find a text column in a user's table."""
        return self.is_text(dataset) or "path" in self.config["sources"][dataset]

    def backbones(self, dataset: str) -> list[str]:
        return self.config["text_backbones" if self.is_text(dataset) else "table_backbones"]

    def methods(self, among: Iterable[str]) -> list[str]:
        """Those of `among` that the config selects."""
        selected = {*self.config["methods"], *self.config["explainers"]["methods"]}
        return [method for method in among if method in selected]

    def datasets(self, experiment: str | None = None) -> list[str]:
        """The selected classification data sets, or those of them that carry an experiment."""
        selected = [name for name in self.config["datasets"] if self.task(name) == "classify"]
        if experiment is None:
            return selected
        carriers = self.config["experiments"][experiment].get("datasets", selected)
        return [name for name in selected if name in carriers]

    def run(self, dataset: str, method: str, backbone: str | None = None) -> Run:
        """A method's main run with the first seed, by default on the first backbone."""
        config = self.config
        backbone = NO_BACKBONE if method in PLAIN else backbone or self.backbones(dataset)[0]
        caps = [config["max_rows"], config["backbones"].get(backbone, {}).get("max_rows")]
        text = self.may_have_words(dataset)
        return Run(
            dataset=dataset,
            backbone=backbone,
            method=method,
            seed=config["seeds"][0],
            rows=str(min(filter(None, caps), default="all")),
            noise=0,
            words=config["atoms"]["words"] if text else 0,
            tests="lacks" if text and config["atoms"]["lacks"] else "contains",
            connective=config["connective"],
            length=config["max_length"],
            rules=config["sampling"]["rules"],
        )

    def first(self, experiment: str | None, methods: Iterable[str]) -> list[Run]:
        """One run of each method on each of an experiment's data sets."""
        return [self.run(*pair) for pair in product(self.datasets(experiment), methods)]

    def seeded(self, runs: Iterable[Run], limit: int | None = None) -> list[Run]:
        return [replace(run, seed=seed) for run in runs for seed in self.config["seeds"][:limit]]

    def main(self, methods: Iterable[str] | None = None) -> list[Run]:
        """Every data set, backbone, selected method and seed."""
        runs = (
            self.run(dataset, method, backbone)
            for dataset in self.datasets()
            for method in self.methods(methods or self.config["methods"])
            for backbone in self.backbones(dataset)
        )
        return self.seeded(dict.fromkeys(runs))

    def varied(self, runs: Iterable[Run], points: Iterable[Mapping[str, Any]]) -> list[Run]:
        changed = (replace(run, **point) for run, point in product(runs, points))
        return self.seeded(dict.fromkeys(changed), self.config["sweep_seeds"])

    def sweep(self, field: str, methods: Iterable[str]) -> list[Run]:
        """The main runs, and the same with each value of the experiment named like the field."""
        runs = self.first(field, methods)
        if field == "words":
            runs = [run for run in runs if self.is_text(run.dataset)]
        values = self.config["experiments"][field]["values"]
        return self.varied(runs, [{}, *({field: value} for value in values)])

    def connectives(self) -> list[Run]:
        """A table has no words to negate or order, so it gets AND and OR alone."""
        runs = []
        for run in self.first("connectives", ["selor"]):
            names = CONNECTIVES if self.is_text(run.dataset) else ("and", "or")
            runs += self.varied([run], [CONNECTIVES[name] for name in names])
        return runs

    def regression(self) -> list[Run]:
        config = self.config
        names = dict.fromkeys(
            [*config["experiments"]["regression"]["datasets"], *config["datasets"]]
        )
        methods = ["base", *self.methods(SELORS)]
        runs = (self.run(d, m) for d in names if self.task(d) == "regress" for m in methods)
        return self.seeded(runs, config["sweep_seeds"])
