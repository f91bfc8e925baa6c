"""The key of a study: what each rater is shown, in which order, and where it came from."""

import hashlib
import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from selor.errors import InputError
from selor.io.files import PathLike, read_json, write_json

logger = logging.getLogger(__name__)

ITEM_COLUMNS = [
    "dataset", "row", "input", "option", "explanation", "prediction", "probability", "status",
]  # fmt: skip
OK = "ok"
ID = "Item"


@dataclass(frozen=True)
class Key:
    """`lines` has one row per rater and explanation, in the order of the items.

    Beside the items' columns it has `rater`, `position` (the line of that rater's sheet) and
    `id` (that line's name). `notes` says what could not be sampled or shown.
    """

    lines: pd.DataFrame
    notes: tuple[str, ...]

    @property
    def raters(self) -> list[str]:
        return list(self.lines["rater"].unique())

    def of(self, rater: str) -> pd.DataFrame:
        """A rater's lines, in the order of the sheet."""
        return self.lines[self.lines["rater"] == rater].sort_values("position", kind="stable")

    def save(self, path: PathLike) -> None:
        write_json(path, {"notes": self.notes, "lines": self.lines.to_dict("records")})

    @classmethod
    def load(cls, path: PathLike) -> "Key":
        try:
            saved = read_json(path)
            return cls(pd.DataFrame(saved["lines"]), tuple(saved["notes"]))
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"Cannot read the study's key, {Path(path)} ({error}). "
                "Restore the key that was written together with the sheets."
            ) from error


@dataclass(frozen=True)
class Line:
    """One line of a sheet. Both dictionaries go by column name."""

    id: str
    shown: dict[str, str]
    choices: dict[str, tuple[str, ...]]


@dataclass(frozen=True)
class Form:
    """One rater's sheet, before it is filled in. A line may leave some columns empty."""

    columns: list[str]
    lines: list[Line]
    instructions: str


def checked_items(items: pd.DataFrame, *, raters: int, rows: int) -> pd.DataFrame:
    """Validate the items, cast their columns, and flag empty explanations in `status`."""
    if raters < 1 or rows < 1:
        raise InputError(f"A study needs at least one rater and one row, not {raters} and {rows}.")
    if missing := [column for column in ITEM_COLUMNS if column not in items]:
        raise InputError(f"The items of a study need the columns {', '.join(missing)}.")
    if items.empty:
        raise InputError("A study needs explanations to rate, and there are none.")
    items = items[ITEM_COLUMNS].reset_index(drop=True).astype({"row": int, "probability": float})
    for column in ("dataset", "input", "option", "explanation", "prediction", "status"):
        items[column] = items[column].astype("str").fillna("").str.strip()
    repeated = items[items.duplicated(["dataset", "row", "option"])]
    if len(repeated):
        dataset, row, option = repeated.iloc[0][["dataset", "row", "option"]]
        raise InputError(f"{option} explains row {row} of {dataset} twice. Give one run of each.")
    items.loc[(items["explanation"] == "") & (items["status"] == OK), "status"] = "no explanation"
    return items


def shuffled_positions(
    lines: pd.DataFrame, unit: list[str], rng: np.random.Generator
) -> np.ndarray:
    """Give each `unit` a random position from 1, keeping the lines of a data set together."""
    units = lines.groupby(unit, sort=False).ngroup().to_numpy()
    draws = rng.permutation(units.max() + 1)[units]
    order = pd.factorize(lines["dataset"])[0] * len(lines) + draws
    return np.unique(order, return_inverse=True)[1] + 1


def make_key(lines_by_rater: Sequence[pd.DataFrame], notes: Sequence[str]) -> Key:
    """Name every line by its rater, a fingerprint of that rater's whole sheet, and its position.

    The name survives sorting, renaming the file and saving as CSV. Adding raters later leaves
    the earlier ones' fingerprints as they were.
    """
    named = []
    for number, lines in enumerate(lines_by_rater, start=1):
        # A probability's last digits vary between machines, and raters never see it.
        lines = lines.drop(columns="probability")
        content = json.dumps(lines.to_dict("records"), sort_keys=True)
        prefix = f"R{number}-{hashlib.sha256(content.encode()).hexdigest()[:10]}-"
        named.append(lines.assign(rater=f"R{number}", id=prefix + lines["position"].astype(str)))
    for note in notes:
        logger.warning(note)
    return Key(pd.concat(named, ignore_index=True), tuple(notes))


def mark_notes(items: pd.DataFrame) -> list[str]:
    """Return a sentence for each status other than OK among the items."""
    marked = items[items["status"] != OK].value_counts(["dataset", "option", "status"], sort=False)
    return [
        f"On {dataset}, {count} explanation(s) of {option} are marked '{status}'."
        for dataset, option, status, count in marked.reset_index().to_numpy()
    ]
