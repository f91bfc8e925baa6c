"""Each stage's params: only the settings that it uses, so that no other setting reruns it.

Each function takes a job's wildcards or a `Run`. Its result is one dict, since Snakemake compares
params as a set and would miss two of them swapping values.
"""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from selor.io.files import sha256
from workflow.lib.datasets.sources import is_text, local_files, marks_of, may_have_words, task_of

Settings = dict[str, Any]

_checksum = cache(sha256)


def _only(section: Settings, *keys: str) -> Settings:
    return {key: section[key] for key in keys if key in section}


def _without(section: Settings, *keys: str) -> Settings:
    return {key: value for key, value in section.items() if key not in keys}


@dataclass(frozen=True)
class StageSettings:
    main: Settings  # the config
    variants: dict[str, Settings] = field(default_factory=dict)  # those of the sweeps, by folder

    def config(self, w: Any) -> Settings:
        return self.variants.get(getattr(w, "variant", ""), self.main)

    def nothing(self, w: Any) -> Settings:
        return {}

    def _source(self, w: Any) -> Settings:
        return self.config(w)["sources"][w.dataset]

    def local_files(self, w: Any) -> list[Path] | None:
        return local_files(w.dataset, self._source(w), self.config(w)["data_dir"])

    def download(self, w: Any) -> Settings:
        return _only(self._source(w), "files", "download")

    def reading(self, w: Any) -> Settings:
        """Identify local files by checksum, so that only a change of content reruns the job."""
        location = ("path", "bundled", "download", "prefer_download")
        return {
            "source": _without(self._source(w), "split", "marks", "positive_label", *location),
            "checksums": [_checksum(path) for path in self.local_files(w) or []],
        }

    def marks(self, w: Any) -> Settings:
        return dict(marks_of(self._source(w)) or {})

    def local_marks(self, w: Any) -> list[Path] | None:
        return local_files(w.dataset, self.marks(w), self.config(w)["data_dir"])

    def marked(self, w: Any) -> Settings:
        return {
            "marks": _without(self.marks(w), "path", "download"),
            "checksums": [_checksum(path) for path in self.local_marks(w) or []],
            "shortest": self.config(w)["experiments"]["rationales"]["shortest"],
        }

    def split(self, w: Any) -> Settings:
        planted = _only(self.config(w)["experiments"]["steering"], "word", "share")
        return {
            "spurious": planted if w.spurious else None,
            "split": self._source(w).get("split", {}),
            "task": task_of(self._source(w)),
            "seed": self.config(w)["split_seed"],
        }

    def _backbone(self, w: Any) -> Settings:
        return self.config(w)["backbones"][w.backbone]

    def has_encoder(self, w: Any) -> bool:
        return "encoder" in self._backbone(w)

    def encoder(self, w: Any) -> Settings:
        name = self._backbone(w)["encoder"]
        files = sorted(path for path in Path(name).expanduser().glob("*") if path.is_file())
        return {"name": name, "checksums": [_checksum(path) for path in files]}

    def features(self, w: Any) -> Settings:
        backbone = self._backbone(w)
        keys = ("numbers", "terms", "max_tokens", "frozen", "segments")
        precision = backbone.get("frozen", False) and backbone.get("mixed_precision", False)
        fine_tuned = {"fine_tuned": True} if self.fine_tunes_first(w) else {}
        features = _only(backbone, *keys) | fine_tuned
        rows = _only(backbone, "learning_rows")
        return {"features": features, "mixed_precision": precision, **rows}

    def is_frozen(self, w: Any) -> bool:
        return bool(self._backbone(w).get("frozen"))

    def fine_tunes_first(self, w: Any) -> bool:
        return bool(self._backbone(w).get("fine_tune_first"))

    def fine_tuning(self, w: Any) -> Settings:
        backbone = self._backbone(w)
        return {
            "features": _only(backbone, "numbers", "max_tokens", "segments"),
            "network": self.precision(w),
            "rows": backbone["fine_tune_first"].get("rows"),
            "training": backbone["fine_tune_first"]["training"],
        }

    def precision(self, w: Any) -> Settings:
        return _only(self._backbone(w), "mixed_precision")

    def embeds_as_pretrained(self, w: Any) -> bool:
        return self._backbone(w).get("atom_embeddings") == "pretrained"

    def training(self, w: Any, stage: str) -> Settings:
        backbone = self._backbone(w)
        return backbone["training"] | backbone.get(stage, {})

    def network(self, w: Any) -> Settings:
        network = _only(self._backbone(w), "hidden", "dropout", "mixed_precision")
        return {"network": network, "training": self.training(w, w.method)}

    def _prior(self, w: Any, *keys: str) -> Settings:
        prior = _only(self.config(w)["priors"].get(w.dataset, {}), *keys)
        # A sweep's smaller vocabulary may lack a word that the prior names.
        return prior and prior | {"strict": int(w.words) in (0, self.main["atoms"]["words"])}

    def _atoms(self, w: Any, section: Settings) -> Settings:
        for_words = ("keep_stop_words", "alphabetic", "count_repeats")
        unused = () if may_have_words(self._source(w)) else for_words
        return _without(section, "lacks", *unused) | {"words": int(w.words)}

    def atoms(self, w: Any) -> Settings:
        atoms = self._atoms(w, self.config(w)["atoms"]) | {"lacks": w.tests == "lacks"}
        prior = self._prior(w, "ban", "extra_atoms")
        return {"atoms": atoms, "connective": w.connective, "prior": prior}

    def _length(self, w: Any) -> Settings:
        return {"max_length": int(w.length)}

    def sampling(self, w: Any) -> Settings:
        return {"sampling": self.config(w)["sampling"] | {"rules": int(w.rules)}, **self._length(w)}

    def estimator(self, w: Any) -> Settings:
        section = self.config(w)["estimator"]
        estimator = _without(section, "training")
        return {"estimator": estimator, "pretraining": section["training"], **self._length(w)}

    def generator(self, w: Any) -> Settings:
        return {
            "generator": self.config(w)["generator"],
            "training": self.training(w, "generator"),
            "prior": self._prior(w, "penalties"),
            **self._length(w),
        }

    def neural(self, w: Any) -> Settings:
        """Return the settings of all four stages, for a job that runs them in sequence."""
        stages = self.atoms(w) | self.sampling(w) | self.estimator(w) | self.generator(w)
        prior = self._prior(w, "ban", "extra_atoms", "penalties")
        return stages | {"prior": prior, "as_pretrained": self.embeds_as_pretrained(w)}

    def additive(self, w: Any) -> Settings:
        section, prior = self.config(w)["selor_additive"], ("ban", "extra_atoms", "penalties")
        own = {"additive": _without(section, "training"), "training": section["training"]}
        return self.atoms(w) | own | {"prior": self._prior(w, *prior), **self._length(w)}

    def counted(self, w: Any) -> Settings:
        section = self.config(w)["counted"]
        return {
            "atoms": self._atoms(w, section["atoms"]),
            "search": _without(section, "atoms", "rows") | self._length(w),
            "prior": self._prior(w, "ban", "extra_atoms", "penalties"),
        }

    def listed(self, w: Any) -> Settings:
        params = self.config(w)["rule_list"] | {"max_length": self.config(w)["max_length"]}
        return {"list": params, "prior": self.config(w)["priors"].get(w.dataset, {})}

    def card(self, w: Any) -> Settings:
        return {
            "list": self.config(w)["scorecard"],
            "prior": self.config(w)["priors"].get(w.dataset, {}),
        }

    def saved(self, w: Any) -> Settings:
        """Return the parameters that a saved model shows, under the library's names."""
        default = "bag" if is_text(self._source(w)) else "mlp"
        return {"backbone": self._backbone(w).get("encoder", default), **self._length(w)}
