"""`selor explain`: one result for each row, written as the file is read."""

import argparse
import json
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd
from tqdm import tqdm

from selor.base.explanations import Explanations
from selor.cli import page, results_file, terminal
from selor.cli.saved_model import SavedModel
from selor.columns.column import Column
from selor.columns.names import counted, find_columns
from selor.errors import InputError
from selor.glassbox.estimator import GlassboxEstimator
from selor.io import writing
from selor.io.files import NO_ROOM, atomic_file
from selor.io.table import Table

_SHEET_WIDTHS = {"rule": 80, "uncited": 40, "contributions": 60, "reasons": 120}


def run(options: argparse.Namespace) -> None:
    out: Path | None = options.out
    suffix = results_file.format_of(out, options.data) if out else None
    saved = SavedModel.from_folder(options.model)
    if options.probabilities and not saved.labels:
        raise InputError("This model predicts an amount, not a class. Leave out --probabilities.")
    if options.interval and saved.labels:
        raise InputError("This model predicts a class, not an amount. Leave out --interval.")
    if options.without:
        if isinstance(saved.model, GlassboxEstimator):
            raise InputError(
                "A list or scorecard has no other rules, so --without cannot apply. "
                "Fit it again with --exclude."
            )
        columns = find_columns(options.without, saved.schema.kinds)
        names = [columns.get(name, name) for name in options.without]
        saved = replace(saved, model=saved.model.without(names))

    # The page shows the true value beside the prediction. Read as text, it is never refused.
    target = saved.target if suffix == ".html" else None
    target = target and Column(target.name, "text", gaps=target.gaps)
    tables = saved.read(options, target, keep=options.keep)
    first = next(tables)  # the whole file has now been checked, and nothing is written yet
    if out:
        results_file.check_replaceable(out, saved, first)
    if options.interval:  # a level that the model cannot support is refused here
        saved.model.explain(saved.features(first).iloc[:0]).to_frame(interval=options.interval)
    if suffix == ".xlsx":
        writing.check_sheet_size(first.rows_in_file, len(options.keep))
    rows = first.rows_in_file
    # A bar would be drawn among rows that go to the same terminal.
    show_bar = terminal.stderr_is_terminal() and bool(out or not sys.stdout.isatty())
    with tqdm(total=rows, desc="explain", unit="row", leave=False, disable=not show_bar) as bar:
        chunks = _explained(saved, chain([first], tables), bar)
        if out is None and sys.stdout.isatty():
            chunks = ((table, explained._as_printed()) for table, explained in chunks)
        labels = saved.labels if options.probabilities else []
        frames = (_results(*chunk, labels, options.interval) for chunk in chunks)
        if suffix != ".jsonl":
            frames = (terminal.with_weights_as_text(frame) for frame in frames)
        if out is None:
            terminal.print_frames(frames, left=first.kept.columns)
            return
        if suffix == ".html":
            title = options.data.name
            _write(out, page.render(chunks, saved, title, options.probabilities, options.interval))
        elif suffix == ".xlsx":
            head = next(frames)
            widths = [_SHEET_WIDTHS.get(name, max(12, len(name) + 4)) for name in head.columns]
            writing.write_workbook(
                chain([head], frames), out.resolve(), title=results_file.SHEET, widths=widths
            )
        else:
            _write(out, writing.csv_parts(frames) if suffix == ".csv" else _json_lines(frames))
    terminal.say(f"Explained {counted(rows, 'row')} in {out}.")


def _explained(
    saved: SavedModel, tables: Iterable[Table], bar: tqdm
) -> Iterator[tuple[Table, Explanations]]:
    for table in tables:
        yield table, saved.model.explain(saved.features(table))
        bar.update(len(table.frame))


def _results(
    table: Table, explanations: Explanations, labels: list[Any], interval: float | None
) -> pd.DataFrame:
    """Return the kept columns, the explanations, and the probability of each of `labels`."""
    frame = explanations.to_frame(index=False, interval=interval)
    probabilities = explanations.consequents[explanations.chosen]
    names = [f"probability_{label}" for label in labels]
    frame = frame.join(pd.DataFrame(probabilities[:, : len(names)], columns=names))
    if clashes := [name for name in table.kept if name in frame]:
        raise InputError(
            f"The results have a column {clashes[0]!r} of their own. Rename it to keep it."
        )
    return table.kept.reset_index(drop=True).join(frame) if table.kept.shape[1] else frame


def _json_lines(frames: Iterable[pd.DataFrame]) -> Iterator[str]:
    encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode
    for frame in frames:
        records = frame.astype(object).where(frame.notna(), None).to_dict("records")
        yield "".join(f"{encode(record)}\n" for record in records)


def _write(out: Path, texts: Iterable[str]) -> None:
    try:
        with (
            atomic_file(out.resolve()) as temporary,
            temporary.open("w", encoding="utf-8", newline="") as file,
        ):
            file.writelines(texts)
    except OSError as error:
        if error.errno in NO_ROOM:
            raise
        raise InputError(f"Cannot write {out}: {error.strerror}. Choose another --out.") from error
