"""The runs that a config asks for."""

import copy
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any, Self

from workflow.lib.dag.config import Config, changed_settings
from workflow.lib.dag.custom import described
from workflow.lib.dag.methods import (
    BASE,
    BUILT_IN,
    CONTROL,
    GENERATED,
    NETWORK,
    POST_HOC,
    SEARCHED,
    SUMMED,
    WITH_GENERATOR,
    method_named,
    of_kind,
)
from workflow.lib.dag.paths import NO_BACKBONE, SPLIT, SPURIOUS, Run
from workflow.lib.dag.settings import StageSettings
from workflow.lib.dag.sweeps import PAPERS, Point, points_of
from workflow.lib.datasets.sources import has_marks, is_text, may_have_words, task_of

CONNECTIVES: dict[str, dict[str, Any]] = {
    "and": {"connective": "and", "tests": "contains"},
    "or": {"connective": "or", "tests": "contains"},
    "not": {"connective": "and", "tests": "lacks"},
    "ordered_and": {"connective": "ordered_and", "tests": "contains"},
}


def connective_of(run: Run) -> str:
    return next(name for name, point in CONNECTIVES.items() if replace(run, **point) == run)


def _swept(runs: Iterable[Run]) -> list[Run]:
    return [run for run in runs if method_named(run.method).swept]


class Plan:
    def __init__(self, config: Config) -> None:
        self.config = config
        # Snakemake knows a result by its path, so each folder gets one spelling.
        folder = Path(config["results_dir"]).expanduser().resolve() / config["preset"]
        inside = folder.is_relative_to(Path.cwd())
        self.results = os.path.relpath(folder) if inside else str(folder)
        self.work = f"{self.results}/work"
        entries = config["custom_methods"]
        self.custom = {n: described(n, entries[n]) for n in config["methods"] if n in entries}
        self.sweeps = {name: self._points(name, entry) for name, entry in config["sweeps"].items()}
        # The configs that differ from the main one in a setting that no wildcard tells.
        self.variants = {
            p.variant: p.config for ps in self.sweeps.values() for p in ps if p.variant
        }

    def _points(self, name: str, entry: Mapping[str, Any]) -> list[Point]:
        return list(points_of(self.config, name, entry["setting"], entry["values"]))

    def described(self, method: str, config: Config) -> dict[str, Any]:
        """Return a custom method's settings under this config, which may be a sweep's."""
        entry = config["custom_methods"][method]
        is_main = entry == self.config["custom_methods"][method]
        return self.custom[method] if is_main else described(method, entry)

    @cached_property
    def changed(self) -> list[str]:
        return changed_settings(self.config)

    def task(self, dataset: str) -> str:
        return task_of(self.config["sources"][dataset])

    def is_text(self, dataset: str) -> bool:
        return is_text(self.config["sources"][dataset])

    def backbones(self, dataset: str) -> list[str]:
        return self.config["text_backbones" if self.is_text(dataset) else "table_backbones"]

    def methods(self, among: Iterable[str]) -> list[str]:
        """Return the methods in `among` that the config selects."""
        selected = {*self.config["methods"], *self.config["explainers"]["methods"]}
        return [method for method in among if method in selected]

    def scored(self, among: Iterable[str]) -> list[str]:
        """Return the selected methods in `among` that predict every test row."""
        sampled = of_kind(SEARCHED) if self.config["counted"]["rows"] else []
        return [method for method in self.methods(among) if method not in sampled]

    @property
    def selors(self) -> list[str]:
        return self.scored(of_kind(*WITH_GENERATOR, SEARCHED))

    @property
    def shares_stages(self) -> bool:
        """Whether seeds retrain only the generator, while other stages use the first seed."""
        return self.config["retrain"] == "generator"

    @property
    def self_explaining(self) -> list[str]:
        built_in = (name for name, method in BUILT_IN.items() if method.kind.explains == "itself")
        return [*self.methods(built_in), *(n for n in self.custom if self.custom[n]["explains"])]

    @property
    def explaining(self) -> list[str]:
        return [*self.methods(of_kind(POST_HOC)), *self.self_explaining]

    @property
    def controls(self) -> list[str]:
        """What shows, on the marked rows, how much Additive SELOR's generator adds."""
        return of_kind(CONTROL) if self.methods(of_kind(SUMMED)) else []

    def datasets(self, experiment: str | None = None) -> list[str]:
        """Return the selected classification data sets, optionally only an experiment's."""
        selected = [name for name in self.config["datasets"] if self.task(name) == "classify"]
        if experiment is None:
            return selected
        listed = self.config["experiments"][experiment].get("datasets", selected)
        return [name for name in selected if name in listed]

    def run(self, dataset: str, method: str, backbone: str | None = None) -> Run:
        """Return a method's main run with the first seed, by default on the first backbone."""
        config = self.config
        backbone = backbone or self.backbones(dataset)[0]
        backbone = backbone if method_named(method).kind.backbone else NO_BACKBONE
        caps = [config["max_rows"], config["backbones"].get(backbone, {}).get("max_rows")]
        text = may_have_words(config["sources"][dataset])
        return Run(
            dataset=dataset,
            backbone=backbone,
            method=method,
            seed=config["seeds"][0],
            rows=str(min(filter(None, caps), default="all")),
            noise=config["label_noise"],
            words=config["atoms"]["words"] if text else 0,
            tests="lacks" if text and config["atoms"]["lacks"] else "contains",
            connective="and" if method in of_kind(SUMMED, CONTROL) else config["connective"],
            length=config["max_length"],
            rules=config["sampling"]["rules"],
            shared_seed=config["seeds"][0] if self.shares_stages else None,
        )

    def suits(self, dataset: str, method: str) -> bool:
        return not (method_named(method).tables_only and self.is_text(dataset))

    def first(self, experiment: str | None, methods: Iterable[str]) -> list[Run]:
        """Return one run of each method on each of an experiment's data sets."""
        pairs = product(self.datasets(experiment), methods)
        return [self.run(*pair) for pair in pairs if self.suits(*pair)]

    def seeded(self, runs: Iterable[Run], limit: int | None = None) -> list[Run]:
        def seeds(run: Run) -> list[int]:
            once = self.shares_stages and run.method not in of_kind(*WITH_GENERATOR)
            return self.config["seeds"][: 1 if once else limit]

        return [replace(run, seed=seed) for run in runs for seed in seeds(run)]

    def estimated(self) -> list[Run]:
        """Return a run for each consequent estimator that is scored."""
        return self.seeded(self.first("estimator", ["selor"]), 1 if self.shares_stages else None)

    def edited(self) -> list[Run]:
        """Return the SELOR runs that explain edited texts."""
        runs = self.first("edits", self.methods(of_kind(*WITH_GENERATOR, SEARCHED)))
        return [run for run in runs if self.is_text(run.dataset)]

    def main(self, methods: Iterable[str] | None = None) -> list[Run]:
        """Return a run for every data set, backbone, selected method and seed."""
        runs = (
            self.run(dataset, method, backbone)
            for dataset in self.datasets()
            for method in self.methods(methods or self.scored(self.config["methods"]))
            for backbone in self.backbones(dataset)
            if self.suits(dataset, method)
        )
        return self.seeded(dict.fromkeys(runs))

    def varied(
        self, runs: Iterable[Run], points: Iterable[Mapping[str, Any]], seeds: int | None = None
    ) -> list[Run]:
        """Return each run with each set of other fields. The main run's own reuse all its seeds."""
        varied, seeds = [], seeds or self.config["sweep_seeds"]
        for run, point in product(_swept(runs), points):
            changed = replace(run, **point)
            varied += self.seeded([changed], None if changed == run else seeds)
        return list(dict.fromkeys(varied))

    def at(self, point: Point, run: Run) -> Run:
        """Return a main run as it is at a sweep's point."""
        return replace(self.under(point.config).run(run.dataset, run.method), variant=point.variant)

    def under(self, config: Config) -> Self:
        """Return the plan for a config that differs in a setting of some stage."""
        other = copy.copy(self)
        other.config = config
        return other

    def papers_sweep(self, name: str, methods: Iterable[str]) -> tuple[list[Point], list[Run]]:
        """Return the points of `experiments.<name>`, and these methods' main runs for it."""
        entry = {"setting": PAPERS[name], "values": self.config["experiments"][name]["values"]}
        runs = _swept(self.first(name, (m for m in methods if m not in of_kind(SUMMED))))
        return self._points(name, entry), [
            r for r in runs if name != "words" or self.is_text(r.dataset)
        ]

    def connectives(self) -> list[Run]:
        """Return a run for each connective. Tables have no words, so they get only AND and OR."""
        runs = []
        for run in self.first("connectives", ["selor"]):
            names = CONNECTIVES if self.is_text(run.dataset) else ("and", "or")
            runs += self.varied([run], [CONNECTIVES[name] for name in names])
        return runs

    def epochs(self) -> dict[str, dict[str, int]]:
        """Return, for each backbone, the number of epochs of each network that trains it."""
        stages, epochs = StageSettings(self.config), {}
        for run in self.main(of_kind(BASE, NETWORK, GENERATED)):
            stage = "generator" if method_named(run.method).kind is GENERATED else run.method
            epochs[run.backbone, stage] = stages.training(run, stage)["epochs"]
        return {b: {s: n for (name, s), n in epochs.items() if name == b} for b, _ in epochs}

    def synthetic_tables(self) -> list[str]:
        """Return the folders of the tables with a planted rule or with added noise columns."""
        real = [r for r in self.first("validity", ["majority"]) if not self.is_text(r.dataset)]
        tables = ["_planted/xor", "_planted/conjunction"]
        tables += [run.path(SPLIT + "/added_noise") for run in real]
        seeds = self.config["seeds"][: self.config["sweep_seeds"]]
        return [f"{table}/seed{seed}" for table in tables for seed in seeds]

    def stability(self) -> list[Run]:
        """Return runs that differ in the seed of all stages, then in the generator's alone.

        A comparison takes two seeds, so a single seed is paired with the next integer.
        """
        seeds = self.config["seeds"]
        seeds = seeds if len(seeds) > 1 else [seeds[0], seeds[0] + 1]
        runs = self.first("stability", self.self_explaining)
        generated = [run for run in runs if run.method in of_kind(*WITH_GENERATOR)]
        if self.shares_stages:
            return [replace(run, seed=seed, generator=seed) for run in generated for seed in seeds]
        return [
            *(replace(run, seed=seed) for run in runs for seed in seeds),
            *(replace(run, generator=seed) for run in _swept(generated) for seed in seeds),
        ]

    def explained(self) -> list[Run]:
        """Return the main runs of the methods that predict through rules."""
        return self.main(self.self_explaining) if self.self_explaining else []

    def marked(self, methods: Iterable[str]) -> list[Run]:
        """Return one run of each method on each data set that has marked rows."""
        sources, folder = self.config["sources"], self.config["data_dir"]
        runs = self.first(None, methods)
        return [run for run in runs if has_marks(run.dataset, sources[run.dataset], folder)]

    def marked_sweeps(self) -> dict[str, list[Run]]:
        """Return the SELOR runs on marked data sets, by rule length and by number of atoms."""
        grid, runs = self.config["experiments"]["rationales"], self.marked(self.selors)
        return {
            field: self.varied(runs, [{}, *({field: v} for v in grid[key])], grid["sweep_seeds"])
            for field, key in (("length", "lengths"), ("words", "words"))
        }

    def steering(self) -> list[Run]:
        """Return the text runs with a planted word, and the main runs to compare or to ban in."""
        runs = self.first("steering", self.selors)
        ban = self.config["experiments"]["steering"]["ban"]
        texts = _swept(run for run in runs if self.is_text(run.dataset))
        main = [run for run in runs if run in texts or ban.get(run.dataset)]
        return [*(replace(run, spurious=SPURIOUS) for run in texts), *main]

    def rated(self, sweep: Callable[[str, list[str]], list[Run]]) -> dict[str, list[Run]]:
        """Return, for each rater study, the runs whose explanations it shows. See `Reach.sweep`."""
        compared = self.methods([*of_kind(POST_HOC), "senn", "rcn", "selor"])
        studies = {
            "table6": self.first("studies", self.methods(["selor", "senn"])),
            "table10": self.first("studies", compared),
            "table12": sweep("length", ["selor"]),
            "table13": sweep("words", ["selor"]),
        }
        seed, datasets = self.config["seeds"][0], self.datasets("studies")
        return {
            study: [run for run in runs if run.seed == seed and run.dataset in datasets]
            for study, runs in studies.items()
        }

    def compared(self) -> list[Run]:
        """Return the main runs, if SELOR and another method are among them."""
        methods = {run.method for run in self.main()}
        return self.main() if methods > {"selor"} else []

    def regression(self) -> list[Run]:
        extra = self.config["experiments"]["regression"]["datasets"]
        names = dict.fromkeys([*extra, *self.config["datasets"]])
        methods = ["base", *self.selors]
        runs = (self.run(d, m) for d in names if self.task(d) == "regress" for m in methods)
        return self.seeded(_swept(runs), self.config["sweep_seeds"])
