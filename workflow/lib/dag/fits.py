"""The params of jobs that fit whole methods: one for a main run, or several for a comparison."""

from dataclasses import replace
from typing import Any

from workflow.lib.dag.digest import code_digest
from workflow.lib.dag.methods import GENERATED, is_post_hoc, method_named
from workflow.lib.dag.paths import Run
from workflow.lib.dag.plan import Plan
from workflow.lib.dag.settings import Settings, StageSettings
from workflow.lib.datasets.sources import has_marks


def with_epochs(settings: Settings, epochs: int) -> Settings:
    schedules = settings.keys() & {"training", "pretraining"}
    changes = {key: {"epochs": epochs} for key in schedules}
    if "additive" in settings:
        changes["additive"] = {"min_steps": 0}
    return settings | {key: settings[key] | change for key, change in changes.items()}


class Fits:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.config = plan, plan.config
        self.stages = StageSettings(plan.config, plan.variants)

    def settings(self, w: Any) -> Settings:
        """Return the settings for `methods.interface.fit`, with a digest of the code it calls."""
        method = method_named(w.method)
        params = method.kind.settings(self.stages, w)
        config = self.stages.config(w)
        if w.method in self.plan.custom:
            params |= self.plan.described(w.method, config)
        code = {"wiring": f"workflow.lib.methods.{method.kind.wiring}"}
        if method.code:
            code["code"] = f"baselines.{method.code}"
        if method.options:
            code["options_class"] = f"{code['code'].partition(':')[0]}:{method.options}"
            sections = config["explainers"] if is_post_hoc(w.method) else config
            params["options"] = sections.get(str(method.section), {})
        if method.kind is GENERATED:
            params["generator"] = self.generator(w)["generator"]
        return params | code | {"digest": code_digest(*code.values())}

    def generator(self, w: Any) -> Settings:
        """Return the generator's settings, overridden by the method's config section."""
        stage, section = self.stages.generator(w), method_named(w.method).section
        overrides = self.stages.config(w)[section] if section else {}
        return stage | {"generator": stage["generator"] | overrides}

    def network(self, w: Any) -> Settings:
        """A baseline's weights are kept only where marked rows will need them."""
        source, folder = self.config["sources"][w.dataset], self.config["data_dir"]
        return self.settings(w) | {"keeps_weights": has_marks(w.dataset, source, folder)}

    def post_hoc(self, w: Any) -> Settings:
        return self.settings(w) | {"rows": self.config["explainers"]["rows"]}

    def marked_rows(self, w: Any) -> Settings:
        return {"rows": self.config["experiments"]["rationales"]["rows"].get(w.method)}

    def marked(self, w: Any) -> Settings:
        return self.settings(w) | self.marked_rows(w)

    def additive(self, w: Any) -> Settings:
        return self.stages.additive(w) | {"saved": self.stages.saved(w)}

    def counted(self, w: Any) -> Settings:
        extra = {"saved": self.stages.saved(w), "rows": self.config["counted"]["rows"]}
        return self.settings(w) | extra

    def _batches(self, methods: list[str]) -> dict[str, list[str]]:
        """Group methods into jobs. Those that need no base model run alone, and so rerun alone."""
        alone = {name: [name] for name in methods if not method_named(name).kind.needs_base}
        together = [name for name in dict.fromkeys(methods) if name not in alone]
        return ({"_on_base": together} if together else {}) | alone

    @property
    def timed(self) -> dict[str, list[str]]:
        return self._batches(["base", "forest", *self.plan.explaining, *self.plan.custom])

    @property
    def tested(self) -> dict[str, list[str]]:
        return self._batches(self.plan.explaining)

    def _by_method(self, run: Run, methods: list[str], post_hoc_rows: int) -> dict[str, Settings]:
        """Return each method's settings. LIME and Anchor are slow, so they explain few rows."""
        return {
            name: self.settings(replace(run, method=name))
            | ({"rows": post_hoc_rows} if is_post_hoc(name) else {})
            for name in methods
        }

    def cost(self, w: Any) -> Settings:
        cost, run = self.config["experiments"]["cost"], self.plan.run(w.dataset, "base", w.backbone)
        names = [name for name in self.timed[w.batch] if self.plan.suits(w.dataset, name)]
        methods = self._by_method(run, names, cost["post_hoc_rows"])
        backbone = self.config["backbones"][w.backbone]
        return {
            "methods": {name: with_epochs(settings, 1) for name, settings in methods.items()},
            "rows": cost["rows"],
            "single_rows": cost["post_hoc_rows"],
            "threads": (self.config["resources"] | backbone.get("resources", {}))["threads"],
        }

    def validity(self, w: Any) -> Settings:
        validity = self.config["experiments"]["validity"]
        # A synthetic table is not among the config's data sets, and has no priors.
        fits = Fits(Plan(self.config | {"sources": {"table": {}}, "priors": {}, "sweeps": {}}))
        run = fits.plan.run("table", "base", validity["backbone"])
        post_hoc_rows = self.config["explainers"]["rows"]
        return {
            "methods": fits._by_method(run, self.tested[w.batch], post_hoc_rows),
            "base": fits.settings(run) if w.batch == "_on_base" else None,
            "features": fits.stages.features(run)["features"],
            "rows": validity["rows"],
            "noise_columns": validity["noise_columns"],
            "altered_rows": validity["altered_rows"],
        }
