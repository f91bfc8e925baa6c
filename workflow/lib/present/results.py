"""The runs behind a table or figure, their scores, and what its caption must say of them."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import asdict
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from selor.base.metrics import classification_scores
from selor.errors import InputError, suggest
from selor.rules.rule import Rule
from workflow.lib.dag.methods import is_post_hoc, titles, use_labels
from workflow.lib.dag.paths import NO_BACKBONE, Run
from workflow.lib.datasets.parts import Splits
from workflow.lib.methods.answers import PROBABILITY
from workflow.lib.present.tables import Shown, write_table
from workflow.lib.runtime.job import Job, run_script

log = logging.getLogger(__name__)

OURS, REPORTED = "ours", "reported"
_FEW_TEST_ROWS = 100
NOT_RUN = "Not run."
SCORES_NEED = (
    "a data set of classes in datasets, and a method in methods that answers every test row, "
    "as Counted SELOR does only without counted.rows"
)

_PAPERS_BACKBONES = "dnn", "bert", "roberta"
_LEAST_PROBABILITY = 1e-15  # so that one sure error does not make the log loss infinite

_read = cache(pd.read_parquet)
_splits = cache(Splits)
_parse = cache(Rule.parse)


def listing(items: Iterable[object]) -> str:
    return ", ".join(map(str, dict.fromkeys(items)))


def summarise(frame: pd.DataFrame, by: list[str], column: str) -> pd.DataFrame:
    """Return the mean of a column over seeds, with its standard error."""
    groups = frame.groupby(by, sort=False)[column]
    return groups.agg(mean="mean", standard_error="sem", seeds="size").reset_index()


def _cap(run: Run) -> str:
    return "" if run.rows == "all" else f"at most {int(run.rows):,} rows a split"


def _backbone_and_cap(run: Run) -> str:
    backbone = "" if run.backbone == NO_BACKBONE else run.backbone
    return " on ".join(filter(None, [backbone, _cap(run)]))


class Results:
    def __init__(self, job: Job, title: str = "") -> None:
        self.job, self.settings, self.title = job, job.settings, title
        self.runs = [Run(**fields) for fields in job.settings["runs"]]
        use_labels(job.settings["custom"])

    def has(self, *methods: str) -> bool:
        return any(run.method in methods for run in self.runs)

    def group(self, name: str) -> list[Run]:
        return [self.runs[index] for index in self.settings["groups"][name]]

    def file(self, kind: str, run: Run) -> str:
        return self.job.input[kind][self.runs.index(run)]

    def frame(self, kind: str, run: Run) -> pd.DataFrame:
        return _read(self.file(kind, run))

    def answers(self, run: Run) -> pd.DataFrame:
        return self.frame("answers", run)

    def rules(self, run: Run) -> list[Rule]:
        return [_parse(text) for text in self.answers(run)["rule"]]

    def splits(self, run: Run) -> Splits:
        return _splits(self.file("split", run))

    def labels(self, run: Run) -> list[str]:
        return self.splits(run).classes.labels

    def positive(self, run: Run) -> str:
        """The class that scores refer to: `positive_label`, or else the last by name."""
        labels = self.labels(run)
        if (label := self.settings["positive"][run.dataset] or labels[-1]) not in labels:
            raise InputError(
                f"sources.{run.dataset}.positive_label is {label!r}, which is not a class. "
                + suggest(label, labels)
            )
        return label

    def probabilities(self, run: Run) -> np.ndarray:
        return self.answers(run)[[PROBABILITY + label for label in self.labels(run)]].to_numpy()

    def truth(self, run: Run) -> np.ndarray:
        return self.splits(run).task.encode(self.answers(run)["label"])

    def predictions(self, run: Run) -> np.ndarray:
        return self.splits(run).task.encode(self.answers(run)["prediction"])

    def base(self, run: Run) -> Run:
        """The base model's run with the same data set and seed."""
        wanted = run.dataset, run.base_seed, "base"
        return next(r for r in self.runs if (r.dataset, r.seed, r.method) == wanted)

    def explained(self, run: Run) -> Run:
        """Return the run that the rules explain: the base, if they are post hoc or sampled."""
        few = len(self.answers(run)) < len(self.splits(run).test.frame)
        return self.base(run) if few or is_post_hoc(run.method) else run

    def estimator_scores(self) -> pd.DataFrame:
        """Read the estimator scores of the `sampled` runs, with data set, backbone and seed."""
        runs = zip(self.settings["sampled"], self.job.input.estimator_scores, strict=True)
        keys = ["dataset", "backbone", "seed"]
        frames = [_read(path).assign(**{key: run[key] for key in keys}) for run, path in runs]
        return pd.concat(frames) if frames else pd.DataFrame(columns=[*keys, "estimator", "atoms"])

    def scores(self, runs: Iterable[Run] | None = None) -> pd.DataFrame:
        """Return one row for each run: its fields, the note on its data, and its test scores."""
        records = []
        for run in self.runs if runs is None else runs:
            positive = self.labels(run).index(self.positive(run))
            truth, probabilities = self.truth(run), self.probabilities(run)
            scores = classification_scores(truth, probabilities, positive)
            stated = probabilities[np.arange(len(truth)), truth]
            scores["log_loss"] = -np.log(stated.clip(_LEAST_PROBABILITY)).mean()
            # A custom method's prediction need not be its most probable class.
            if (self.predictions(run) != probabilities.argmax(axis=1)).any():
                hard = np.eye(probabilities.shape[1])[self.predictions(run)]
                decided = classification_scores(truth, hard, positive)
                scores |= {name: decided[name] for name in ("macro_f1", "paper_pr_auc")}
            records.append(asdict(run) | {"data": self.mark(run)} | scores)
        return pd.DataFrame(records)

    def mark(self, run: Run) -> str:
        """Describe how a run's data differs from the paper's; empty if it does not."""
        return "; ".join(filter(None, [self.splits(run).about["provenance"]["note"], _cap(run)]))

    def name(self, dataset: str) -> str:
        """A data set's name, with a dagger unless it is the paper's data."""
        run = next(run for run in self.runs if run.dataset == dataset)
        return dataset if self.splits(run).about["provenance"]["paper_data"] else f"{dataset} †"

    @property
    def scale(self) -> str:
        changed = self.settings["changed"]
        return f"Preset {self.settings['preset']}" + f" with {listing(changed)}" * bool(changed)

    @property
    def paper_scale(self) -> bool:
        """Whether the models are the paper's. The seeds may be others."""
        ours = any(run.backbone not in (*_PAPERS_BACKBONES, NO_BACKBONE) for run in self.runs)
        return self.settings["preset"] == "paper" and not (self.settings["changed"] or ours)

    def grid(self) -> str:
        """Return the end of every caption: what ran, and how it differs from the paper."""
        items, notes = [], []
        for dataset in dict.fromkeys(run.dataset for run in self.runs):
            runs = [run for run in self.runs if run.dataset == dataset]
            shown = [run for run in runs if run.backbone != NO_BACKBONE] or runs
            details = listing(filter(None, map(_backbone_and_cap, shown)))
            items.append(f"{dataset} ({details})" if details else dataset)
            if note := self.splits(runs[0]).about["provenance"]["note"]:
                notes.append(f"† {dataset}: {note}.")
            if (size := len(self.splits(runs[0]).test.frame)) < _FEW_TEST_ROWS:
                notes.append(f"{dataset} has only {size} test rows, so its scores are rough.")
        seeds = sorted({run.seed for run in self.runs})
        ran = f": {listing(items)}; seed{'s' * (len(seeds) > 1)} {listing(seeds)}" if items else ""
        return " ".join([f"{self.scale}{ran}.", *notes, *self.settings["departures"]])

    def write(self, caption: str, frame: pd.DataFrame, shown: Shown | None = None) -> None:
        caption = f"{caption} {self.grid()}"
        write_table(self.job.output, frame, title=self.title, caption=caption, shown=shown)

    def record(self, run: Run, **values: Any) -> dict[str, Any]:
        """Build one row of a table's CSV."""
        names = {"dataset": run.dataset, "backbone": run.backbone, "method": run.method}
        return {"source": OURS, **names, **values, "data": self.mark(run)}

    def records(self, run: Run, frame: pd.DataFrame) -> pd.DataFrame:
        """Build rows of a table's CSV, by adding the run's columns to a frame."""
        *first, last = (fields := self.record(run))
        return pd.DataFrame(fields | dict(frame))[
            [*first, *frame.columns.difference(first, sort=False), last]
        ]

    def panels(self, frame: pd.DataFrame, columns: dict[str, str]) -> dict[str, pd.DataFrame]:
        """Return one panel for each data set, with the given columns under their headings."""
        named = frame.assign(method=frame["method"].map(titles(frame["method"])))
        return {
            self.name(str(dataset)): group[list(columns)].rename(columns=columns)
            for dataset, group in named.groupby("dataset", sort=False)
        }


def not_run(needs: str) -> str:
    """Return the caption of an exhibit without runs, and say so on the console."""
    log.warning(caption := f"{NOT_RUN} It needs {needs}.")
    return caption


def sentences(*parts: str | tuple[object, str]) -> str:
    """Join a caption's sentences. One that is paired with a condition counts only if that holds."""
    return " ".join(p if isinstance(p, str) else p[1] for p in parts if isinstance(p, str) or p[0])


def carrier(experiment: str, kind: str = "a data set") -> str:
    """Describe the data set that an experiment needs in the config, for `not_run`."""
    return f"{kind} that both datasets and experiments.{experiment}.datasets list"


def table_script(title: str, needs: str) -> Callable[[Callable[[Results], None]], None]:
    """Decorate a table script's main function. Without runs, the table states its `needs`."""

    def mark(main: Callable[[Results], None]) -> None:
        def write(job: Job) -> None:
            if job.settings["runs"]:
                return main(Results(job, title))
            frame = pd.DataFrame(columns=["source", "dataset"])
            return write_table(job.output, frame, title=title, caption=not_run(needs), shown={})

        run_script(write, main.__globals__)

    return mark
