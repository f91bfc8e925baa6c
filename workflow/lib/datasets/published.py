"""Read a published data set's files, strictly in the layout that its entry gives."""

import csv
import json
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from selor.errors import InputError
from workflow.lib.datasets.sources import GZIP_ERRORS, Spec, remedy
from workflow.lib.datasets.splitting import PART

logger = logging.getLogger(__name__)

_ESCAPES = re.compile(r'(\\([nrt"\\]|u[0-9a-fA-F]{4}))+')  # JSON's, where a text was cut out of it


class _LayoutError(Exception):
    """A file does not hold what its entry describes."""


@contextmanager
def refusing_damage(name: str, spec: Spec, path: Path) -> Iterator[None]:
    damage = (pd.errors.ParserError, pd.errors.EmptyDataError, UnicodeDecodeError, _LayoutError)
    try:
        yield
    except (*GZIP_ERRORS, *damage) as error:
        raise InputError(
            f"{path} is cut off, damaged or in another layout ({str(error).strip()}). "
            + remedy(name, spec)
        ) from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. {remedy(name, spec)}") from error


def _unescaped(match: re.Match[str]) -> str:
    """Decode JSON escapes. A lone surrogate becomes the replacement character."""
    return json.loads(f'"{match[0]}"').encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def read_published(path: Path, spec: Spec) -> pd.DataFrame:
    """Read every cell as a string. The layout is never guessed, so damage raises an error."""
    layout, target = spec.get("layout", {}), spec["target"]
    complete = spec.get("keep", {}).get("complete", False)
    frame = pd.read_csv(
        path,
        dtype="str",
        sep=layout.get("separator", ","),
        header=None if "columns" in layout else 0,
        quoting=csv.QUOTE_MINIMAL if layout.get("quoted", True) else csv.QUOTE_NONE,
        comment=layout.get("comment"),
        # Spaces after a separator are padding in a table, but belong to a text.
        skipinitialspace=not spec.get("text_columns"),
        na_values=["", layout.get("missing", "")],
        # Where incomplete rows are dropped, a cell that only says "nan" or "null" is missing too.
        keep_default_na=complete,
    )
    columns = layout.get("columns", frame.columns)
    if len(columns) != frame.shape[1]:
        raise _LayoutError(f"it has {frame.shape[1]} columns, not {len(columns)}")
    frame.columns = pd.Index(columns)
    if target not in frame or frame.empty:
        raise _LayoutError(f"it has no {target!r} values")

    values = frame[target]
    wrong = values.isna() & (not complete)
    if "labels" in spec:
        wrong |= values.notna() & ~values.isin(list(spec["labels"]))
    if wrong.any():
        row = int(wrong.to_numpy().argmax())
        fault = "no label" if pd.isna(values[row]) else f"the unknown label {values[row][:40]!r}"
        raise _LayoutError(f"row {row + 1} has {fault}")
    for column in frame.columns.intersection(spec.get("text_columns", [])):
        if layout.get("escapes"):
            frame[column] = frame[column].str.replace(_ESCAPES, _unescaped, regex=True)
        elif layout.get("escaped_newlines"):
            frame[column] = frame[column].str.replace("\\n", "\n", regex=False)
    return frame


def filled_text_columns(name: str, spec: Spec, frame: pd.DataFrame) -> list[str]:
    """Return the text columns that have some text in every file."""
    wanted, filled = spec.get("text_columns", []), []
    for column in wanted:
        if column in frame:
            has_text = frame[column].astype("str").fillna("").str.strip() != ""
            if has_text.groupby(frame[PART]).any().all():
                filled.append(column)
    if wanted and not filled:
        raise InputError(f"The files of {name} have no text under {wanted}. {remedy(name, spec)}")
    for column in wanted:
        if column not in filled:
            logger.warning("%s: the column %r is absent or empty, and is left out.", name, column)
    return filled


def with_kinds(frame: pd.DataFrame, spec: Spec) -> pd.DataFrame:
    """Convert each feature to numbers if all its cells are numeric, and else to categories."""
    features = {}
    for column in frame.columns.drop([spec["target"], PART]):
        try:
            features[column] = pd.to_numeric(frame[column])
        except ValueError:
            features[column] = frame[column].astype("category")
    return frame.assign(**features)
