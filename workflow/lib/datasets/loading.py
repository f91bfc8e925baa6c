"""Load a data set's files into one labelled frame, as its entry under `sources` describes."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from selor.columns.categories import MISSING, respell
from selor.columns.column import Column
from selor.columns.kinds import Kind
from selor.columns.schema import Schema
from selor.errors import InputError, suggest
from selor.io.files import PathLike
from workflow.lib.datasets.published import (
    filled_text_columns,
    read_published,
    refusing_damage,
    with_kinds,
)
from workflow.lib.datasets.sources import Spec, content_sha256, file_names
from workflow.lib.datasets.splitting import LABEL, PART

logger = logging.getLogger(__name__)

_Loaded = tuple[pd.DataFrame, Schema, list[dict[str, Any]]]  # frame, schema, files


@dataclass(frozen=True)
class Dataset:
    """A data set before it is split.

    `frame` has the features, `LABEL` and `PART`. `provenance` has `files` (the name, sha256 and
    rows of each, before any row is dropped), the `rows` kept, `paper_data` and a `note` for tables.
    `schema` describes each feature, in the frame's order.
    """

    frame: pd.DataFrame
    provenance: dict[str, Any]
    schema: Schema

    @property
    def kinds(self) -> dict[str, Kind]:
        return self.schema.kinds


def load_dataset(name: str, spec: Spec, files: Sequence[PathLike]) -> Dataset:
    """Read the files that `sources.local_files` or `download.download` returned."""
    if spec["target"] in spec.get("text_columns", []):
        raise InputError(
            f"sources.{name} has {spec['target']!r} as both its target and a text column. "
            "Take it out of text_columns."
        )
    load = _load_user_table if "path" in spec else _load_published
    frame, schema, records = load(name, spec, [Path(file) for file in files])
    texts = schema.columns("text")
    frame = frame.assign(**{column: frame[column].astype("str").fillna("") for column in texts})
    frame = frame.astype({PART: "category"}).reset_index(drop=True)

    has_texts = set(spec.get("text_columns", [])).issubset(texts)
    paper_data = has_texts and _are_paper_files(name, spec, records)
    if paper_data:
        note = ""
    elif spec.get("in_paper"):
        note = "stand-in data, not the paper's"
    else:
        note = "not a data set of the paper"
    provenance = {"files": records, "rows": len(frame), "paper_data": paper_data, "note": note}
    return Dataset(frame, provenance, schema)


def _load_user_table(name: str, spec: Spec, files: list[Path]) -> _Loaded:
    """Read and screen a user's table in the same way as the command line does."""
    from selor.columns.names import match_columns
    from selor.data.training_data import prepare
    from selor.io.table import read_table

    (path,), (file_name,) = files, file_names(spec)
    with refusing_damage(name, spec, path):
        checksum = content_sha256(path)
    numeric = spec.get("task") == "regress" or "sign_labels" in spec
    kinds = dict.fromkeys(spec.get("text_columns", []), "text") | spec.get("kinds", {})
    kinds[spec["target"]] = "number" if numeric else "category"
    encoding, sheet = spec.get("encoding"), spec.get("sheet")
    table = read_table(path, kinds, encoding=encoding, target=spec["target"], sheet=sheet)
    (target,) = match_columns([spec["target"]], table.schema.kinds).values()
    if "labels" in spec and not numeric:
        cells = table.frame[target]
        values = respell(list(spec["labels"]), list(cells.cat.categories))
        classes = cells.astype("str").map(dict(zip(values, spec["labels"].values(), strict=True)))
        table = replace(table, frame=table.frame.assign(**{target: classes}))
    training = prepare(table, target, "regress" if numeric else "classify")
    for notice in [*table.notices, *training.notices]:
        message = notice.replace("--encoding", f"sources.{name}.encoding")
        logger.warning("%s: %s", path.name, message)
    if reserved := sorted({LABEL, PART}.intersection(training.X.columns)):
        raise InputError(f"The column name {reserved[0]!r} in {path} is reserved. Rename it.")

    frame = training.X.join(training.y).assign(**{PART: file_name})
    spec = {key: value for key, value in spec.items() if key != "labels"} | {"target": target}
    record = {"name": file_name, "sha256": checksum, "rows": len(table.frame)}
    columns = map(_column_format, training.schema.by_name.values())
    schema = Schema.of(columns, dialect=table.schema.dialect)
    return _labelled(name, spec, _kept_rows(name, spec, frame)), schema, [record]


def _column_format(column: Column) -> Column:
    """Keep a column's format, but drop its categories, which may come from future test rows."""
    if column.kind == "text":  # here a missing text is an empty one
        return Column(column.name, "text", categories=("",))
    return replace(column, categories=tuple(name for name in column.categories if name in MISSING))


def _load_published(name: str, spec: Spec, files: list[Path]) -> _Loaded:
    frames, records = [], []
    for file_name, path in zip(file_names(spec), files, strict=True):
        with refusing_damage(name, spec, path):
            checksum = content_sha256(path)
            rows = read_published(path, spec)
        frames.append(rows.assign(**{PART: file_name}))
        records.append({"name": file_name, "sha256": checksum, "rows": len(rows)})
    frame = pd.concat(frames, ignore_index=True)

    kinds: dict[str, Kind]
    if texts := filled_text_columns(name, spec, frame):
        frame, kinds = frame[[*texts, spec["target"], PART]], dict.fromkeys(texts, "text")
    else:
        frame = with_kinds(frame, spec)
        kinds = {
            column: "category" if frame[column].dtype == "category" else "number"
            for column in frame.columns.drop([spec["target"], PART])
        }
    return _labelled(name, spec, _kept_rows(name, spec, frame)), Schema(kinds), records


def _kept_rows(name: str, spec: Spec, frame: pd.DataFrame) -> pd.DataFrame:
    keep = spec.get("keep", {})
    target: str = spec["target"]
    if keep.get("complete"):
        frame = frame.dropna()
    if unlabelled := int(frame[target].isna().sum()):
        logger.warning("%s: %d rows have no %r, and are left out.", name, unlabelled, target)
        frame = frame.dropna(subset=[target])
    if "min_abs_target" in keep:
        frame = frame[_numbers(name, frame[target]).abs() >= keep["min_abs_target"]]
    if keep.get("distinct"):
        frame = frame.drop_duplicates(frame.columns.drop([target, PART]))
    return frame


def _labelled(name: str, spec: Spec, frame: pd.DataFrame) -> pd.DataFrame:
    """Return the frame with `LABEL` instead of the target column."""
    column: str = spec["target"]
    target, features = frame[column], frame.drop(columns=column)
    if spec.get("task") == "regress":
        return features.assign(**{LABEL: _numbers(name, target)})
    if "sign_labels" in spec:
        negative, positive = spec["sign_labels"]
        target = (_numbers(name, target) > 0).map({False: negative, True: positive})
    elif "labels" in spec:
        target = target.map(spec["labels"])
    frame = features.assign(**{LABEL: target.astype("str")}).dropna(subset=[LABEL])

    classes = sorted(frame[LABEL].unique())
    if len(classes) < 2:
        raise InputError(
            f"The column {column!r} of {name} needs two classes or more, but has "
            f"{classes}. Check sources.{name}.target, and that the files are complete."
        )
    if "positive_label" in spec and spec["positive_label"] not in classes:
        raise InputError(
            f"sources.{name}.positive_label is {spec['positive_label']!r}, which is not a class "
            f"of {column!r}. {suggest(spec['positive_label'], classes)}"
        )
    return frame


def _numbers(name: str, target: pd.Series) -> pd.Series:
    plain = target if pd.api.types.is_numeric_dtype(target) else target.astype("str")
    numbers = pd.to_numeric(plain, errors="coerce").astype("float64")
    if len(wrong := target[~np.isfinite(numbers)]):
        raise InputError(
            f"The target {target.name!r} of {name} must hold finite numbers, but holds "
            f"{str(wrong.iloc[0])[:40]!r}. Correct the file, or sources.{name}.target or .task."
        )
    return numbers


def _are_paper_files(name: str, spec: Spec, records: list[dict[str, Any]]) -> bool:
    if not spec.get("in_paper"):
        return False
    differences = [
        f"{record['name']} has {key} {record[key]}, not {expected[key]}"
        for expected, record in zip(spec["files"], records, strict=True)
        for key in ("sha256", "rows")
        if key in expected and expected[key] != record[key]
    ]
    if differences:
        logger.warning("%s is marked as stand-in data: %s.", name, "; ".join(differences))
    return not differences
