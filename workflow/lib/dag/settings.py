"""Each stage's params: exactly the settings that it uses, so that others never rerun it.

A method takes the job's wildcards. Its result is one dict, since Snakemake compares params as a
set and would miss two of them swapping values.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from selor.io.files import sha256
from workflow.lib.dag.config import Config
from workflow.lib.dag.paths import Run
from workflow.lib.dag.plan import POST_HOC, SELF_EXPLAINING, Plan
from workflow.lib.datasets.sources import local_files

Settings = dict[str, Any]

_checksum = cache(sha256)


def _only(section: Settings, *keys: str) -> Settings:
    return {key: section[key] for key in keys if key in section}


def _without(section: Settings, *keys: str) -> Settings:
    return {key: value for key, value in section.items() if key not in keys}


@dataclass(frozen=True)
class StageSettings:
    plan: Plan

    @property
    def config(self) -> Config:
        return self.plan.config

    def local_files(self, w: Any) -> list[Path] | None:
        return local_files(w.dataset, self.config["sources"][w.dataset], self.config["data_dir"])

    def download(self, w: Any) -> Settings:
        return _only(self.config["sources"][w.dataset], "files", "download")

    def reading(self, w: Any) -> Settings:
        """Local files count by content: a copy or a touch is no change, and an older file is."""
        source = self.config["sources"][w.dataset]
        whereabouts = ("path", "bundled", "download", "prefer_download")
        return {
            "source": _without(source, "split", "positive_label", *whereabouts),
            "checksums": [_checksum(path) for path in self.local_files(w) or []],
        }

    def split(self, w: Any) -> Settings:
        return {
            "split": self.config["sources"][w.dataset].get("split", {}),
            "task": self.plan.task(w.dataset),
            "seed": self.config["split_seed"],
        }

    def _backbone(self, w: Any) -> Settings:
        return self.config["backbones"][w.backbone]

    def has_encoder(self, w: Any) -> bool:
        return "encoder" in self._backbone(w)

    def encoder(self, w: Any) -> Settings:
        name = self._backbone(w)["encoder"]
        files = sorted(path for path in Path(name).expanduser().glob("*") if path.is_file())
        return {"name": name, "checksums": [_checksum(path) for path in files]}

    def features(self, w: Any) -> Settings:
        backbone = self._backbone(w)
        keys = ("numbers", "terms", "max_tokens", "frozen")
        precision = backbone.get("frozen", False) and backbone.get("mixed_precision", False)
        return {"features": _only(backbone, *keys), "mixed_precision": precision}

    def _training(self, w: Any, stage: str) -> Settings:
        backbone = self._backbone(w)
        return backbone["training"] | backbone.get(stage, {})

    def _network(self, w: Any, stage: str) -> Settings:
        network = _only(self._backbone(w), "hidden", "dropout", "mixed_precision")
        return {"network": network, "training": self._training(w, stage)}

    def base(self, w: Any) -> Settings:
        return self._network(w, "base")

    def _prior(self, w: Any, *keys: str) -> Settings:
        prior = _only(self.config["priors"].get(w.dataset, {}), *keys)
        # A sweep's smaller vocabulary may lack a word that the prior names.
        return prior and prior | {"strict": int(w.words) in (0, self.config["atoms"]["words"])}

    def _atoms(self, w: Any, section: Settings) -> Settings:
        unused = () if self.plan.may_have_words(w.dataset) else ("keep_stop_words",)
        return _without(section, "words", "lacks", *unused)

    def atoms(self, w: Any) -> Settings:
        atoms = self._atoms(w, self.config["atoms"])
        return {"atoms": atoms, "prior": self._prior(w, "ban", "extra_atoms")}

    def sampling(self, w: Any) -> Settings:
        return _without(self.config["sampling"], "rules")

    def estimator(self, w: Any) -> Settings:
        section = self.config["estimator"]
        return {"estimator": _without(section, "training"), "training": section["training"]}

    def generator(self, w: Any) -> Settings:
        return {"training": self._training(w, "generator"), "prior": self._prior(w, "penalties")}

    def saved(self, w: Any) -> Settings:
        """The backbone as the library names it."""
        own = "bag" if self.plan.is_text(w.dataset) else "mlp"
        return {"backbone": self._backbone(w).get("encoder", own)}

    def counted(self, w: Any) -> Settings:
        section = self.config["counted"]
        return self.saved(w) | {
            "atoms": self._atoms(w, section["atoms"]),
            "search": _without(section, "atoms"),
            "prior": self._prior(w, "ban", "extra_atoms", "penalties"),
        }

    def forest(self, w: Any) -> Settings:
        return self.config["forest"]

    def senn(self, w: Any) -> Settings:
        return self._network(w, "senn") | {"senn": self.config["senn"]}

    def rcn(self, w: Any) -> Settings:
        return self._network(w, "rcn") | {"forest": self.config["forest"]}

    def lime(self, w: Any) -> Settings:
        return _only(self.config["explainers"], "rows", "lime")

    def anchor(self, w: Any) -> Settings:
        return _only(self.config["explainers"], "rows", "anchor")

    def _lineup(self, run: Run) -> Settings:
        """All stages' settings, for a job that fits every method itself."""
        stages = ("features", "base", "atoms", "sampling", "estimator", "generator", "counted")
        settings = {name: getattr(self, name)(run) for name in (*stages, "senn", "rcn")}
        return settings | {
            **_only(self.config["explainers"], *POST_HOC),
            "methods": self.plan.methods([*SELF_EXPLAINING, *POST_HOC]),
            "point": _only(vars(run), "words", "tests", "connective", "length", "rules"),
        }

    def cost(self, w: Any) -> Settings:
        lineup = self._lineup(self.plan.run(w.dataset, "selor", w.backbone))
        own = _without(self.config["experiments"]["cost"], "datasets")
        resources = self.config["resources"] | self._backbone(w).get("resources", {})
        return lineup | own | {"threads": resources["threads"]}

    def validity(self, w: Any) -> Settings:
        own = self.config["experiments"]["validity"]
        # A planted table is no data set of the config, and has no priors.
        table: Config = {"sources": {"table": {}}, "priors": {}}
        stages = StageSettings(Plan(self.config | table))
        lineup = stages._lineup(stages.plan.run("table", "selor", own["backbone"]))
        rows = {"post_hoc_rows": self.config["explainers"]["rows"]}
        return lineup | rows | _without(own, "datasets", "backbone")
