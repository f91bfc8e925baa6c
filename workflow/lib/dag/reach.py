"""Which stages a setting reaches, and so where a sweep's run finds the files of each stage."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from functools import cached_property
from types import SimpleNamespace
from typing import Any

from workflow.lib.dag.config import Config, resolved
from workflow.lib.dag.fits import Fits
from workflow.lib.dag.methods import method_named
from workflow.lib.dag.paths import (
    ATOMS,
    BASE,
    ENCODER,
    FEATURES,
    LABELS,
    NEURAL,
    PRETRAINED,
    SAMPLE,
    SPLIT,
    TUNED,
    Run,
)
from workflow.lib.dag.settings import StageSettings
from workflow.lib.dag.sweeps import Point


def _encoder(stages: StageSettings, w: Any) -> Any:
    return stages.has_encoder(w) and stages.encoder(w)


def _features(stages: StageSettings, w: Any) -> Any:
    tuning = stages.fine_tunes_first(w) and stages.fine_tuning(w)
    return stages.split(w), _encoder(stages, w), tuning, stages.features(w)


def _base(stages: StageSettings, w: Any) -> Any:
    return _features(stages, w), stages.network(SimpleNamespace(**vars(w) | {"method": "base"}))


def _sample(stages: StageSettings, w: Any) -> Any:
    return stages.split(w), stages.atoms(w), stages.sampling(w)


# For each stage that runs share, by the start of its paths: its settings, and those before it.
_STAGES: dict[str, Callable[[StageSettings, Any], Any]] = {
    SPLIT: StageSettings.split,
    ENCODER: _encoder,
    **dict.fromkeys((FEATURES, TUNED, LABELS + "/marked_"), _features),
    PRETRAINED: lambda stages, w: (_features(stages, w), stages.precision(w)),
    BASE: _base,
    ATOMS: lambda stages, w: (stages.split(w), stages.atoms(w)),
    SAMPLE: _sample,
    NEURAL: lambda s, w: (_sample(s, w), _base(s, w), s.estimator(w), s.embeds_as_pretrained(w)),
}


def _undone(config: Config, preset: Config, keys: list[str]) -> Config:
    """Return the config with the preset's value under these keys, or without any if it has none."""
    key, *rest = keys
    if key not in preset or key not in config:
        return {name: value for name, value in config.items() if name != key}
    inner = rest and isinstance(preset[key], dict)
    return config | {key: _undone(config[key], preset[key], rest) if inner else preset[key]}


class Reach:
    def __init__(self, fits: Fits) -> None:
        self.fits, self.plan = fits, fits.plan
        self._reached: dict[tuple[str, Run], bool] = {}

    def place(self, pattern: str, w: Any) -> str:
        """Return the path of a shared stage's file, for a job's wildcards or for a `Run`."""
        fields = asdict(w) if isinstance(w, Run) else {"variant": ""} | dict(w)
        if fields["variant"] and (starts := list(filter(pattern.startswith, _STAGES))):
            settings, stages = _STAGES[max(starts, key=len)], self.fits.stages
            varied, main = (
                SimpleNamespace(**fields | {"variant": v}) for v in (fields["variant"], "")
            )
            if settings(stages, varied) == settings(stages, main):
                fields["variant"] = ""
        path = Run(**fields).path(pattern) if isinstance(w, Run) else pattern.format(**fields)
        return f"{self.plan.work}/{path}"

    def _all_settings(self, run: Run) -> tuple[Any, ...]:
        """Return all that a run's answers depend on."""
        kind, stages = method_named(run.method).kind, self.fits.stages
        shared = _base if kind.needs_base else _features if kind.backbone else StageSettings.split
        folder = replace(run, variant="").path(kind.folder)
        return folder, shared(stages, run), self.fits.settings(run)

    def at(self, point: Point, run: Run) -> Run | None:
        """Return a main run as it is at a sweep's point, or None if that changes nothing in it."""
        varied = self.plan.at(point, run)
        return None if self._all_settings(varied) == self._all_settings(run) else varied

    def groups(self, points: list[Point], runs: list[Run]) -> Iterator[list[Run]]:
        """Yield the main `runs` with all seeds, then those that each other point changes."""
        yield self.plan.seeded(runs)
        for point in points[1:]:
            varied = filter(None, (self.at(point, run) for run in runs))
            yield self.plan.seeded(varied, self.plan.config["sweep_seeds"])

    def sweep(self, name: str, methods: list[str]) -> list[Run]:
        """Return all runs of one of the paper's sweeps."""
        groups = self.groups(*self.plan.papers_sweep(name, methods))
        return [run for group in groups for run in group]

    def matters(self, setting: str, run: Run) -> bool:
        """Return whether a run would be another if this setting had the preset's value."""
        run = self.plan.run(run.dataset, run.method, run.backbone)
        if (setting, run) not in self._reached:
            self._reached[setting, run] = self._matters(setting, run)
        return self._reached[setting, run]

    def _matters(self, setting: str, run: Run) -> bool:
        if setting.startswith("backbones.") and run.backbone not in self._preset["backbones"]:
            return setting.startswith(f"backbones.{run.backbone}.")
        config = _undone(self.plan.config, self._preset, setting.split("."))
        other = Reach(Fits(self.plan.under(config)))
        undone = other.plan.run(run.dataset, run.method, run.backbone)
        return other._all_settings(undone) != self._all_settings(run)

    @cached_property
    def _preset(self) -> Config:
        return resolved({"preset": self.plan.config["preset"]})
