"""Check that `selor explain --out` would replace nothing but an earlier result."""

import csv
import json
import re
from contextlib import closing, suppress
from pathlib import Path

import openpyxl

from selor.cli.saved_model import SavedModel
from selor.columns.names import find_columns
from selor.errors import InputError
from selor.io.table import Table

FORMATS = (".csv", ".jsonl", ".xlsx", ".html")
SHEET = "Explanations"
_HEAD = 2**20  # characters
_PAGE = re.compile(
    r"\s*<!doctype html>\n(<.*\n){5}<title>(Predictions|Explanations) of .*\n<style>\n:root .*--ink"
)
_RESULTS = re.compile(
    r"(?:^|\n)prediction(\n(low|high|probability|spread|contributions))*\nrule\nsupport"
    r"(\n(weights|rate|base_rate|uncited|points|reasons|position|probability_.*))*$"
)


def format_of(out: Path, data: Path) -> str:
    if out.is_dir():
        raise InputError(f"{out} is a folder. Give --out a file's name, such as explained.csv.")
    if out.suffix.lower() not in FORMATS:
        raise InputError(f"Cannot tell the format of {out}. End its name in {', '.join(FORMATS)}.")
    if out.exists() and data.exists() and out.samefile(data):
        raise InputError(f"{out} is the input, which would be lost. Choose another --out.")
    return out.suffix.lower()


def _header(path: Path, suffix: str) -> list[str]:
    if suffix == ".xlsx":
        with path.open("rb") as book, closing(openpyxl.load_workbook(book, True)) as workbook:
            rows = workbook[SHEET].values if workbook.sheetnames == [SHEET] else [()]
            return list(map(str, next(iter(rows))))
    with path.open(encoding="utf-8-sig", newline="") as file:
        return (
            next(csv.reader(file)) if suffix == ".csv" else list(json.loads(file.readline(_HEAD)))
        )


def _is_result(path: Path, suffix: str, saved: SavedModel, table: Table) -> bool:
    """Return whether a file holds results, and before them only columns that `--keep` can copy.

    Data to which results were added is no such file, and nor are results with a column of notes.
    """
    if suffix == ".html":
        with path.open(encoding="utf-8") as file:
            return bool(_PAGE.match(file.read(_HEAD)))
    header = "\n".join(_header(path, suffix))
    if not (results := _RESULTS.search(header)):
        return False
    others = [name for name in header[: results.start()].splitlines() if name not in table.kept]
    has_target = saved.target and find_columns([saved.target.name], others)
    has_inputs = 0 < len(find_columns(saved.schema.kinds, others)) == len(saved.schema.kinds)
    return not (has_target or has_inputs) and set(others) <= set(table.headers)


def check_replaceable(out: Path, saved: SavedModel, table: Table) -> None:
    if not out.exists():
        return
    with suppress(Exception):  # whatever cannot be read as a result is none
        is_file = out.is_file()
        if is_file and (
            not out.stat().st_size or _is_result(out, out.suffix.lower(), saved, table)
        ):
            return
    raise InputError(
        f"{out} holds something other than an earlier result, which would be lost. Choose another "
        "--out, or delete that file yourself."
    )
