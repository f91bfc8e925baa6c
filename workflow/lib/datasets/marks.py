"""Rows in which human readers marked the words that indicate the class (docs/rationales.md)."""

import html
import logging
import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd

from selor.columns.schema import Schema
from selor.columns.splitting import split_words
from selor.errors import InputError
from selor.io.files import PathLike, atomic_folder, read_json, write_json
from workflow.lib.datasets.published import refusing_damage
from workflow.lib.datasets.sources import Spec, content_sha256, file_names, remedy

log = logging.getLogger(__name__)

MARKED = "marked"  # the column of a user's file that holds one reader's words

_READERS = "__readers__"
_ACTIVE = re.compile(r'<span class="active">(.*?)</span>', re.DOTALL)
_TAG = re.compile("<[^>]*>")


@dataclass(frozen=True)
class MarkedRows:
    """Distinct rows in random order, so that the first ones are a sample."""

    frame: pd.DataFrame  # the data set's columns
    readers: list[list[set[str]]]  # for each row, the words that each of its readers marked
    about: dict[str, Any]  # the files, the credit, and the number of rows that were left out

    def shortest(self, count: int | None, schema: Schema) -> Self:
        """Keep the `count` rows whose texts have the fewest characters, in their order."""
        if count is None or count >= len(self.frame):
            return self
        lengths = self.frame[schema.columns("text")].map(len).sum(axis=1)
        kept = sorted(lengths.nsmallest(count).index)
        frame, about = self.frame.loc[kept], self.about | {"shortest_of": len(self.frame)}
        return type(self)(frame.reset_index(drop=True), [self.readers[n] for n in kept], about)

    def save(self, path: PathLike) -> None:
        readers = [[" ".join(sorted(words)) for words in row] for row in self.readers]
        with atomic_folder(path) as folder:
            self.frame.assign(**{_READERS: pd.Series(readers, self.frame.index)}).to_parquet(
                folder / "rows.parquet"
            )
            write_json(folder / "marks.json", self.about)

    @classmethod
    def load(cls, folder: PathLike) -> Self:
        frame = pd.read_parquet(Path(folder, "rows.parquet"))
        readers = [[set(words.split()) for words in row] for row in frame.pop(_READERS)]
        return cls(frame, readers, read_json(Path(folder, "marks.json")))


def words_of(frame: pd.DataFrame, schema: Schema) -> list[list[str]]:
    """Return each row's words, across all its text columns."""
    texts = frame[schema.columns("text")].fillna("").to_numpy()
    return [split_words(" ".join(cells)) for cells in texts]


def _read_user_file(name: str, path: Path, schema: Schema) -> tuple[pd.DataFrame, pd.Series]:
    from selor.columns.names import match_columns
    from selor.io.table import read_table

    if MARKED in schema.kinds:
        raise InputError(f"{name} has a column {MARKED!r}, which its marks need. Rename it.")
    kinds = dict(schema.kinds) | {MARKED: "text"}
    try:
        table = read_table(path, kinds, verbatim=[MARKED])
    except InputError as error:
        raise InputError(
            f"Cannot read the marks of {name} from {path}. {error} The file needs a line for each "
            f"reader of each row, with the columns {', '.join(kinds)}."
        ) from error
    for notice in table.notices:
        log.warning("%s: %s", path.name, notice)
    headers = match_columns(kinds, table.frame.columns)
    others = table.frame.columns.difference(list(headers.values()))
    if further := [other for other in others if re.fullmatch(rf"(?i){MARKED}[\W_]*\d+", other)]:
        raise InputError(
            f"{path} has the column {further[0]!r} beside {MARKED!r}. Give each reader a line of "
            f"their own, with the text repeated and their words under {MARKED!r}."
        )
    frame = table.frame[list(headers.values())].set_axis(list(headers), axis=1)
    return frame.drop(columns=MARKED), frame[MARKED].fillna("")


def _read_published(
    name: str, spec: Spec, path: Path, schema: Schema
) -> tuple[pd.DataFrame, pd.Series]:
    if len(schema.kinds) != 1:
        raise InputError(
            f"The published marks of {name} hold one text, but its rows have the columns "
            f"{', '.join(schema.kinds)}. {remedy(name, spec)}"
        )
    text, spans = spec["columns"]["text"], spec["columns"]["html"]
    with refusing_damage(name, spec, path):
        lines = pd.read_csv(path, dtype="str", keep_default_na=False)
        if absent := [column for column in (text, spans) if column not in lines]:
            raise pd.errors.ParserError(f"it has no column {absent[0]!r}")
        if not (whole := lines[spans].str.strip().str.endswith("</span>")).all():
            raise pd.errors.ParserError(f"row {whole.argmin() + 1} has no spans under {spans!r}")
    marked = lines[spans].map(
        lambda cell: html.unescape(_TAG.sub("", " ".join(_ACTIVE.findall(cell))))
    )
    return lines[[text]].set_axis(list(schema.kinds), axis=1), marked


def _checked(path: Path, texts: list[list[str]], marked: pd.Series) -> Iterator[set[str]]:
    """Yield each line's marked words. Refuse a word that the text lacks, as it skews scores."""
    for number, (words, cell) in enumerate(zip(texts, marked, strict=True), 1):
        where = f"Row {number} of {path}, not counting the header and blank lines,"
        if not words:
            raise InputError(f"{where} has no text. Repeat the text on the line of each reader.")
        if stray := [word for word in split_words(cell) if word not in words]:
            raise InputError(
                f"{where} marks {stray[0]!r}, which is not a word of its text, "
                f"{textwrap.shorten(' '.join(words), 60)!r}. Give whole words, spelt as "
                "they are there."
            )
        yield set(split_words(cell))


def read_marks(
    name: str, spec: Spec, files: Sequence[Path], training: pd.DataFrame, schema: Schema, seed: int
) -> MarkedRows:
    """Join the lines of each text, and leave out the texts that are among the `training` rows.

    Two texts are the same if they have the same words in the same order.
    """
    frames, records = [], []
    for file_name, path in zip(file_names(spec), files, strict=True):
        with refusing_damage(name, spec, path):
            checksum = content_sha256(path)
        if "path" in spec:
            frame, marked = _read_user_file(name, path, schema)
        else:
            frame, marked = _read_published(name, spec, path, schema)
        texts = words_of(frame, schema)
        frame = frame.assign(**{_READERS: pd.Series([*_checked(path, texts, marked)], frame.index)})
        frames.append(frame.set_axis([" ".join(words) for words in texts]))
        records.append({"name": file_name, "sha256": checksum, "rows": len(frame)})

    lines = pd.concat(frames)
    if not any(lines[_READERS]):
        raise InputError(f"No word is marked in {files[0]}. {remedy(name, spec)}")
    rows = lines[~lines.index.duplicated()]
    seen = rows.index.isin([" ".join(words) for words in words_of(training, schema)])
    if seen.all():
        raise InputError(
            f"Every marked row of {name} is also a training row. Mark rows that are not in the "
            "data set's file, or that are among its test rows."
        )
    rows = rows[~seen].sample(frac=1, random_state=seed)
    readers = lines[_READERS].groupby(level=0).agg(list)[rows.index].tolist()
    frame = rows.drop(columns=_READERS).reset_index(drop=True)
    frame = frame.fillna(dict.fromkeys(schema.columns("text"), ""))
    about = {"files": records, "credit": _credit(spec, records), "left_out": int(seen.sum())}
    return MarkedRows(frame, readers, about)


def _credit(spec: Spec, records: list[dict[str, Any]]) -> str:
    if "path" in spec:
        return records[0]["name"]
    credit = spec.get("credit", "published files")
    pairs = zip(spec["files"], records, strict=True)
    if altered := [file["name"] for file, record in pairs if file["sha256"] != record["sha256"]]:
        log.warning("%s does not have its published checksum.", " and ".join(altered))
        return f"altered or incomplete files of {credit}"
    return credit
