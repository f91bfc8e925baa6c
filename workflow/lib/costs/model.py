"""A job's seconds and bytes, from the sizes of its data and networks, and from its settings.

The processor's rates were measured on one core of an AMD EPYC (Zen 3). The GPU's follow from the
times that SELOR's authors give for an A100, since no GPU has run this code.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

from workflow.lib.costs.sizes import Data, Network

Settings = dict[str, Any]


@dataclass(frozen=True)
class Rates:
    operations: float  # of a matrix product, in a second
    update: float  # seconds that Adam takes for a weight
    step: float  # the least seconds of a training step
    rule_step: float  # and what a generator adds to that


PROCESSOR = Rates(operations=80e9, update=2.3e-9, step=0.001, rule_step=0.01)
GPU = Rates(operations=20e12, update=3e-11, step=0.01, rule_step=0.025)

_BYTES_A_WEIGHT = 4
_MARKED_ROWS = 1000  # assumed, if the config does not limit them
_ANCHOR_SHARE = 0.25  # of its budget, that Anchor uses for a row
_NETWORK_FACTORS = {"senn:fit_senn": 3, "senn:fit_senn_original": 3, "rcn:fit_rcn": 1.5}
_EXHIBIT_SECONDS, _SECONDS_A_RUN = 0.5, 0.1


def _steps(training: Settings, rows: float) -> float:
    batches = max(math.ceil(rows / training["batch_size"]), training.get("min_batches") or 0)
    return training["epochs"] * min(batches, training.get("max_batches") or batches)


@dataclass(frozen=True)
class Work:
    """The arithmetic of one data set, one backbone and one kind of hardware."""

    data: Data
    network: Network
    learning_rows: float
    rates: Rates
    max_length: int
    estimator: Settings  # the config's section

    def reading(self, rows: float) -> float:
        """Return the seconds to parse rows, or to find their words."""
        return rows * (1e-5 + 6e-7 * self.data.words)

    def predicting(self, rows: float, cached: bool = True) -> float:
        weights = self.network.multiplied + (0 if cached else self.network.frozen)
        return rows * 2 * weights / self.rates.operations

    def _training(self, training: Settings, rows: float, weights: float, a_row: float) -> float:
        steps = _steps(training, rows)
        step = self.rates.step + weights * self.rates.update
        return steps * step + training["epochs"] * rows * 6 * a_row / self.rates.operations

    def training(self, training: Settings, rows: float | None = None) -> float:
        rows, network = rows or self.learning_rows, self.network
        # Without grouping, each text is padded to the longest of its batch.
        padding = 2 if network.tokens > 1 and not training.get("group_by_length", True) else 1
        seconds = self._training(training, rows, network.learned, network.multiplied * padding)
        return seconds + training["epochs"] * self.predicting(min(rows, self.data.held_out))

    @property
    def estimator_weights(self) -> float:
        size, settings = self.network.size, self.estimator
        return settings["layers"] * size * (4 * size + 2 * settings["feedforward"]) + 4 * size**2

    def pretraining(self, training: Settings, rules: float) -> float:
        weights = self.estimator_weights
        rules = max(rules, self.estimator["min_steps"] * training["batch_size"])
        slower = replace(self, rates=replace(self.rates, step=3 * self.rates.step))
        return slower._training(training, rules, weights, weights * self.max_length)

    def _rule_steps(self, steps: float, rows: float, weights: float) -> float:
        """Return what picking and scoring the rules of so many rows adds to a backbone's steps."""
        operations = rows * self.max_length * (36 * self.network.size**2 + 4 * weights)
        counting = rows * 4e-7 * self.data.words
        return steps * self.rates.rule_step + counting + operations / self.rates.operations

    def generator(self, training: Settings) -> float:
        rows = training["epochs"] * self.learning_rows
        steps = _steps(training, self.learning_rows)
        return self.training(training) + self._rule_steps(steps, rows, self.estimator_weights)

    def additive(self, settings: Settings) -> float:
        rows, size = self.learning_rows, settings["training"]["batch_size"]
        steps = max(settings["training"]["epochs"] * rows / size, settings["additive"]["min_steps"])
        once = 1e-4 * self.data.train + self.predicting(2 * self.data.held_out)
        return 1.2 * self._rule_steps(steps, steps * min(size, rows), 0) + once

    def counted(self, rows: float) -> float:
        """An encoder reads each training text once, and a test text again without each word."""
        searching = self.data.train * (3e-5 + 1.5e-6 * self.data.words)
        altered = rows * min(self.data.words, self.network.tokens)
        return searching + self.predicting(self.data.train + altered, cached=False)

    def post_hoc(self, settings: Settings, rows: float) -> float:
        options = settings["options"]
        samples = _ANCHOR_SHARE * options["budget"]
        if "text_samples" in options:
            samples = options["text_samples" if self.data.words else "table_samples"]
        altered = rows * samples  # a text keeps half of its words
        return altered * (4e-5 + 5e-7 * self.data.words) + self.predicting(altered / 2, False)

    def fitting(self, settings: Settings, rows: float) -> float:
        """Return the seconds to fit a whole method, and to answer so many rows."""
        kind, train = settings["wiring"].rpartition(".")[2], self.data.train
        if kind == "baselines:post_hoc":
            return self.post_hoc(settings, min(rows, settings.get("rows") or rows))
        if kind in ("base:fit", "baselines:network"):
            factor = _NETWORK_FACTORS.get(settings.get("code", "").partition(".")[2], 1)
            return factor * self.training(settings["training"]) + self.predicting(train + rows)
        if kind == "neural:fit":
            rules = settings["sampling"]["rules"] * self.max_length
            pretraining = self.pretraining(settings["pretraining"], rules)
            return 1 + pretraining + self.generator(settings["training"])
        if kind == "additive:fit":
            return self.additive(settings)
        if kind == "counted:fit":
            return self.counted(min(rows, settings.get("rows") or rows))
        return train * (5e-5 + 6e-7 * self.data.words)  # trees, a linear model, or a list

    def seconds(self, rule: str, wildcards: Settings, settings: Settings) -> float:
        """Return the seconds of one job of this rule."""
        held_out, rules = self.data.held_out, int(wildcards.get("rules", 0)) * self.max_length
        if "methods" in settings:  # several methods are timed, or tested on a synthetic table
            rows = 2 * settings.get("single_rows", held_out)
            fits = filter(None, [settings.get("base"), *settings["methods"].values()])
            return sum(self.fitting(each, rows) for each in fits)
        if rule.startswith(("answer_marked", "explain_marked", "embed_marked")):
            rows = settings.get("rows") or _MARKED_ROWS
            if rule.endswith(("post_hoc", "custom")):
                return self.fitting(settings, rows)
            return 0.5 + self.predicting(rows, cached=rule != "embed_marked")
        if "wiring" in settings:
            return self.fitting(settings, held_out)
        match rule:
            case "fit_additive":
                return self.additive(settings)
            case "train_generator":
                return self.generator(settings["training"])
            case "pretrain_estimator" | "score_estimator":
                return self.pretraining(settings["pretraining"], rules)
            case "sample_rules":
                return 1e-4 * rules
            case "fine_tune_encoder":
                return self.training(
                    settings["training"], min(self.data.train, settings["rows"] or math.inf)
                )
            case "explain_selor":
                return 0.5 + self.predicting(held_out)
            case "embed_pretrained":
                return self.predicting(self.learning_rows)
        rows = self.learning_rows + 2 * held_out
        frozen = rule.startswith("featurise") and self.network.frozen
        return self.reading(self.data.train + 2 * held_out) + (
            frozen and self.predicting(rows, False)
        )

    def bytes(self, rule: str, wildcards: Settings, settings: Settings) -> float:
        """Return what a job adds to the disk. A link to another job's file adds nothing."""
        data, network = self.data, self.network
        weights, rows = _BYTES_A_WEIGHT * network.stored, data.train + 2 * data.held_out
        if rule.startswith("featurise"):
            return rows * 10 * data.words + bool(network.frozen) * self.learning_rows * 5000
        if rule.startswith(("train_", "fit_additive", "fine_tune", "fetch_")):
            embeddings = (rule == "train_base") * self.learning_rows * network.size
            scorer = rule.endswith(("generator", "additive")) * int(wildcards.get("words", 0))
            if rule == "fit_additive" or not settings.get("keeps_weights", True):
                weights = 0
            return weights + _BYTES_A_WEIGHT * (embeddings + scorer * network.size)
        if rule == "pretrain_estimator":
            return _BYTES_A_WEIGHT * (
                self.estimator_weights + int(wildcards["words"]) * network.size
            )
        if rule == "build_atoms":
            return data.train * (int(wildcards["words"]) / 8 + 50)
        return rows * (3 * data.words + 12) if rule in ("read_data", "split_data") else 3e5


def exhibit_seconds(settings: Settings) -> float:
    return _EXHIBIT_SECONDS + _SECONDS_A_RUN * len(settings.get("runs", ()))
