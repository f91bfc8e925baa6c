"""What each table and figure is made from."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

from workflow.lib.dag.config import changed_keys
from workflow.lib.dag.paths import NEURAL, SEEDED, SPLIT, Run
from workflow.lib.dag.plan import POST_HOC, SELF_EXPLAINING, SELORS, Plan
from workflow.lib.studies.files import STUDIES, returned_files

# In the order of the report. Each has a script of its name.
EXHIBITS = (
    *("table_claims", "table8", "table9", "table_pr_auc", "table11", "table_explanations"),
    *("table_validity", "figure5", "figure6", "figure7", "table_connectives", "table_stability"),
    *("table14", "figure_noise", "table_clusters", "table_steering", "table_cost"),
    *("table_regression", "table6", "figure1b", "table10", "table12", "table13"),
)
TABLES = [name for name in EXHIBITS if name.startswith("table")]
FIGURES = [name for name in EXHIBITS if name.startswith("figure")]
PLANTED = ("xor", "conjunction")

_FILES: dict[str, Callable[[Run], str]] = {
    "split": lambda run: run.path(SPLIT + "/split"),
    "answers": lambda run: f"{run.folder}/answers.parquet",
    "model": lambda run: f"{run.folder}/model",
    "training": lambda run: f"{run.folder}/training.json",
    "embeddings": lambda run: run.path(SEEDED + "/base/embeddings.safetensors"),
    "estimator_scores": lambda run: run.path(NEURAL + "/estimator_scores.parquet"),
    "cost": lambda run: run.path(SEEDED + "/cost.parquet"),
}


@dataclass(frozen=True)
class Needs:
    """Runs in named groups, the kinds of file wanted of each, and whatever else a script takes."""

    groups: dict[str, list[Run]] = field(default_factory=dict)
    kinds: tuple[str, ...] = ("answers",)
    files: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)

    @property
    def runs(self) -> list[Run]:
        return list(dict.fromkeys(run for group in self.groups.values() for run in group))


def _of(runs: list[Run], *kinds: str, **settings: Any) -> Needs:
    return Needs({"runs": runs}, kinds, settings=settings)


class Exhibits:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.experiments = plan.config["experiments"]

    def inputs(self, name: str) -> Callable[[Any], dict[str, list[str]]]:
        """For each kind, one file for each run, in the order of the runs in `settings`."""

        def files(wildcards: Any) -> dict[str, list[str]]:
            needs = self.needs(name.format(**wildcards))
            return needs.files | {
                kind: [f"{self.plan.work}/{_FILES[kind](run)}" for run in needs.runs]
                for kind in ("split", *needs.kinds)
            }

        return files

    def settings(self, name: str) -> Callable[[Any], dict[str, Any]]:
        def values(wildcards: Any) -> dict[str, Any]:
            needs, sources = self.needs(name.format(**wildcards)), self.plan.config["sources"]
            runs = needs.runs
            return needs.settings | {
                "runs": [asdict(run) for run in runs],
                "groups": {key: [*map(runs.index, group)] for key, group in needs.groups.items()},
                "positive": {r.dataset: sources[r.dataset].get("positive_label") for r in runs},
                "preset": self.plan.config["preset"],
                "changed": self._changed,
            }

        return values

    @cached_property
    def _changed(self) -> list[str]:
        return changed_keys(self.plan.config)

    def needs(self, name: str) -> Needs:
        study = "table6" if name == "figure1b" else name
        return self._study(study) if study in STUDIES else getattr(self, name)()

    def _table(self, name: str, suffix: str = "csv") -> str:
        return f"{self.plan.results}/tables/{name}.{suffix}"

    def metrics(self) -> Needs:
        return _of(self.plan.main(), "answers")

    table_pr_auc = metrics

    def table8(self) -> Needs:
        return _of(self.plan.first(None, ["majority"]))

    def table9(self) -> Needs:
        backbones = self.plan.config["backbones"]
        epochs = {
            name: {
                stage: (backbones[name]["training"] | backbones[name].get(stage, {}))["epochs"]
                for stage in ("base", "senn", "rcn", "generator")
            }
            for dataset in self.plan.datasets()
            for name in self.plan.backbones(dataset)
        }
        return _of(self.plan.main(), "answers", epochs=epochs)

    def table11(self) -> Needs:
        return _of(self.plan.main(["forest", *SELORS]), "answers")

    def table_explanations(self) -> Needs:
        methods = ["base", *self.plan.methods([*POST_HOC, *SELF_EXPLAINING])]
        rows = self.plan.config["explainers"]["rows"]
        return _of(self.plan.first(None, methods), "answers", rows=rows)

    def table_validity(self) -> Needs:
        plan, own = self.plan, self.experiments["validity"]
        seeds = plan.config["seeds"][: plan.config["sweep_seeds"]]
        tables = [r for r in plan.first("validity", ["majority"]) if not plan.is_text(r.dataset)]
        scores = [
            *(f"_planted/{planted}/seed{seed}" for planted in PLANTED for seed in seeds),
            *(f"{run.path(SPLIT)}/added_noise/seed{seed}" for run in tables for seed in seeds),
        ]
        files = {"scores": [f"{plan.work}/{name}.parquet" for name in scores]}
        return replace(self.table_explanations(), files=files, settings={"validity": own})

    def figure5(self) -> Needs:
        runs = self.plan.varied(self.plan.first("estimator", ["selor"]), [{}])
        return _of(runs, "estimator_scores")

    def figure6(self) -> Needs:
        return _of(self.plan.sweep("rules", ["selor"]), "answers")

    def figure7(self) -> Needs:
        methods = self.plan.methods(SELORS)
        return Needs({name: self.plan.sweep(name, methods) for name in ("length", "words")})

    def figure_noise(self) -> Needs:
        return _of(
            self.plan.sweep("noise", self.plan.methods(["base", *SELF_EXPLAINING])), "answers"
        )

    def table_connectives(self) -> Needs:
        return _of(self.plan.connectives(), "answers")

    def table_stability(self) -> Needs:
        """It takes two seeds to compare, so a single one gets the next as its partner."""
        seeds = self.plan.config["seeds"]
        seeds = seeds if len(seeds) > 1 else [seeds[0], seeds[0] + 1]
        runs = self.plan.first("stability", self.plan.methods(SELF_EXPLAINING))
        return _of([replace(run, seed=seed) for run in runs for seed in seeds], "answers")

    def _selors(self, experiment: str) -> list[Run]:
        return self.plan.first(experiment, self.plan.methods(SELORS))

    def table14(self) -> Needs:
        runs = [run for run in self._selors("edits") if self.plan.is_text(run.dataset)]
        return _of(runs, "model", cases=self.experiments["edits"]["cases"])

    def table_clusters(self) -> Needs:
        count = self.experiments["clusters"]["count"]
        return _of(self._selors("clusters"), "answers", "model", "embeddings", count=count)

    def table_steering(self) -> Needs:
        ban = self.experiments["steering"]["ban"]
        runs = [run for run in self._selors("steering") if ban.get(run.dataset)]
        return _of(runs, "answers", "model", ban=ban)

    def table_cost(self) -> Needs:
        return _of(self.plan.first("cost", ["base"]), "cost")

    def table_regression(self) -> Needs:
        return _of(self.plan.regression(), "answers")

    def study_sheets(self) -> Needs:
        plan, own = self.plan, self.experiments["studies"]
        seed, rated = plan.config["seeds"][0], plan.datasets("studies")
        groups = {
            "table6": plan.first("studies", plan.methods(["selor", "senn"])),
            "table10": plan.first("studies", plan.methods([*POST_HOC, "senn", "rcn", "selor"])),
            "table12": plan.sweep("length", ["selor"]),
            "table13": plan.sweep("words", ["selor"]),
        }
        groups = {
            study: [run for run in runs if run.seed == seed and run.dataset in rated]
            for study, runs in groups.items()
        }
        return Needs(groups, settings={"raters": own["raters"], "rows": own["rows"], "seed": seed})

    def _study(self, study: str) -> Needs:
        returned = [str(path) for path in returned_files(self.plan.config["ratings_dir"], study)]
        key = f"{self.plan.results}/studies/key" if returned else []
        return Needs(files={"returned": returned, "key": key})

    def table_claims(self) -> Needs:
        groups = {
            "main": self.plan.main(["base", "forest", "senn", "rcn", "selor"]),
            **{name: self.plan.sweep(name, ["selor"]) for name in ("rules", "length", "words")},
            "noise": self.plan.sweep("noise", ["base", "selor"]),
            "connectives": self.plan.connectives(),
        }
        files = {name: [self._table(name)] for name in ("table_stability", "table_cost", "table10")}
        files["figure5"] = [f"{self.plan.work}/_figures/figure5.csv"]
        config = self.plan.config
        defaults = {
            "rules": config["sampling"]["rules"],
            "length": config["max_length"],
            "words": config["atoms"]["words"],
        }
        return Needs(groups, files=files, settings={"defaults": defaults})

    def report(self) -> Needs:
        figures = f"{self.plan.work}/_figures"
        files = {
            "pages": [
                self._table(n, "md") if n in TABLES else f"{figures}/{n}.md" for n in EXHIBITS
            ],
            "images": [f"{figures}/{name}.png" for name in FIGURES],
        }
        trained = [*self.plan.main(["base", "senn", "rcn", "selor"]), *self.plan.regression()]
        runs = [run for run in trained if run.method != "selor_counted"]
        # Where and how jobs run is no part of the results, and must not make the report stale.
        unshown = ("device", "preload", "resources", "results_dir")
        config = {key: value for key, value in self.plan.config.items() if key not in unshown}
        return Needs({"runs": runs}, ("training",), files, {"config": config})
