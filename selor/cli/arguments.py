"""The commands and their options."""

import argparse
from contextlib import suppress
from pathlib import Path
from typing import Any

from selor import __version__

_EXAMPLES = """\
example:
  selor fit customers.csv --target Churn --out model
  selor explain model new_customers.csv --out explained.html
"""
_DATA = "a table with a header: CSV, TSV, Parquet, JSON Lines or xlsx, which may be gzipped"


def _path(text: str) -> Path:
    if not text:
        raise argparse.ArgumentTypeError("the path is empty")
    return Path(text).expanduser() if text.startswith("~/") else Path(text)


def _seed(text: str) -> int:
    if not (text.isdecimal() and int(text) < 2**32):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 to {2**32 - 1}")
    return int(text)


def _count(text: str) -> int:
    if not (text.isdecimal() and int(text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of at least 1")
    return int(text)


def _kind(text: str) -> tuple[str, str]:
    column, _, kind = text.rpartition("=")  # a column's name may hold a = of its own
    if not column:
        raise argparse.ArgumentTypeError(f"write {text!r} as COLUMN=KIND, as in zip=category")
    return column, kind.strip().lower()


def _threshold(text: str) -> tuple[str, float]:
    label, _, number = text.rpartition("=")  # a label may hold a = of its own
    with suppress(ValueError):
        if label and 0 < float(number) < 1:
            return label, float(number)
    raise argparse.ArgumentTypeError(
        f"write {text!r} as LABEL=P with a probability between 0 and 1, as in bad=0.25"
    )


def _level(text: str) -> float:
    """Read 0.9 or 90%. A bare 90 is refused, since a bare 1 or 0.5 could then mean either."""
    with suppress(ValueError):
        level = float(f"{text[:-1].strip()}e-2" if text.endswith("%") else text)
        if 0 < level < 1:
            return level
    raise argparse.ArgumentTypeError(
        f"write {text!r} as a share between 0 and 1 or as a percentage, as in 0.9 or 90%"
    )


def _repeatable(parser: argparse.ArgumentParser, option: str, help: str, **more: Any) -> None:
    parser.add_argument(option, action="append", default=[], help=f"{help}; repeatable", **more)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="selor",
        description="Fit a model whose every prediction is a short rule, and read its rules.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"selor {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        description = f"{summary[0].upper()}{summary[1:]}."
        return commands.add_parser(name, help=summary, description=description)

    fit = command("fit", "learn to predict a column of a table, and save the model")
    fit.add_argument("data", metavar="DATA", type=_path, help=_DATA)
    fit.add_argument("--target", metavar="COLUMN", required=True, help="the column to predict")
    fit.add_argument(
        "--out", metavar="MODEL", type=_path, required=True, help="the folder to save the model as"
    )
    _repeatable(fit, "--text", "read this column as free text", metavar="COLUMN")
    _repeatable(fit, "--exclude", "a column, word or condition to keep out", metavar="NAME")
    _repeatable(
        fit,
        "--kind",
        "read a column as number, category, date, date-dmy, date-mdy, time, duration or text",
        metavar="COLUMN=KIND",
        type=_kind,
    )
    _repeatable(fit, "--missing", "a code for a missing cell, such as -200", metavar="TEXT")
    fit.add_argument(
        "--group",
        metavar="COLUMN",
        help="rows with one value here, such as a patient's, are held out together; never cited",
    )
    fit.add_argument(
        "--class-weight",
        choices=("balanced",),
        help="give each class the same total weight, so that a rare one is predicted too",
    )
    fit.add_argument(
        "--threshold",
        metavar="LABEL=P",
        type=_threshold,
        help="of two classes, predict this one from the probability P up",
    )
    glassbox = fit.add_mutually_exclusive_group()
    glassbox.add_argument(
        "--list", action="store_true", help="fit one short list of rules, which is the whole model"
    )
    glassbox.add_argument(
        "--scorecard",
        action="store_true",
        help="fit a card in which each rule that holds adds points",
    )
    fit.add_argument(
        "--max-rules",
        metavar="N",
        type=_count,
        help="default: 60 for a list, and 30 for a scorecard",
    )
    for option, verb in ("--increasing", "lowers"), ("--decreasing", "raises"):
        _repeatable(fit, option, f"a higher cell never {verb} a card's points", metavar="COLUMN")
    fit.add_argument(
        "--weight",
        metavar="COLUMN",
        help="what each row counts for in a card and its scores; never cited",
    )
    fit.add_argument("--task", choices=("classify", "regress"), help="default: told by the target")
    fit.add_argument("--seed", metavar="N", type=_seed, default=0, help="default: 0")
    fit.add_argument(
        "--no-scores", action="store_true", help="skip the further fits, which give the scores"
    )

    explain = command("explain", "predict each row, with the rule that decides it")
    rules = command("rules", "list the rules used on a table, and how each does on it")
    for reader in (explain, rules):
        reader.add_argument("model", metavar="MODEL", type=_path, help="a saved model's folder")
    explain.add_argument("data", metavar="DATA", type=_path, help=_DATA)
    # With nargs="?", argparse would take DATA for absent as soon as an option follows MODEL.
    rules.add_argument(
        "data", metavar="[DATA]", type=_path, help=f"{_DATA}; without it, all rules are printed"
    ).required = False
    rules.add_argument(
        "--sql",
        metavar="DIALECT",
        type=str.lower,
        choices=("duckdb", "sqlite", "postgresql"),
        help="print a list or scorecard as one expression for duckdb, sqlite or postgresql",
    )
    rules.add_argument(
        "--cleaned",
        action="store_true",
        help="write the SQL for a table of clean cells, rather than for the training file's",
    )
    explain.add_argument(
        "--out",
        metavar="FILE",
        type=_path,
        help="a .csv, .jsonl, .xlsx or .html file; default: print a table, or CSV when piped",
    )
    _repeatable(explain, "--without", "a column, word or condition to ban", metavar="NAME")
    _repeatable(
        explain, "--keep", "copy this column, such as an id, to the results", metavar="COLUMN"
    )
    explain.add_argument(
        "--probabilities", action="store_true", help="add a column with each class's probability"
    )
    explain.add_argument(
        "--interval",
        metavar="LEVEL",
        type=_level,
        help="add the columns low and high, which hold this share of true amounts, such as 0.9",
    )
    rules.add_argument(
        "--target", metavar="COLUMN", help="the column of true values; default: as at fit"
    )
    for reader in (fit, explain, rules):
        reader.add_argument(
            "--encoding", metavar="NAME", help="of DATA's text, such as cp1250; default: detected"
        )
        reader.add_argument(
            "--sheet",
            metavar="NAME",
            help="of a workbook; default: the one with the needed columns",
        )
    command("reproduce", "run the paper's workflow in this folder, with Snakemake's arguments")
    command("estimate", "price what is left of a workflow's target, with the same arguments")
    return parser
