"""The paper's four rater studies, and the sheets and keys that start them."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from selor.errors import InputError, suggest
from selor.io.files import PathLike, atomic_folder, write_text
from workflow.lib.studies import comparison, precision
from workflow.lib.studies.files import STUDIES
from workflow.lib.studies.sheets import instructions, write_sheet

DESIGNS = dict.fromkeys(STUDIES, comparison) | {"table6": precision}

PerStudy = int | Mapping[str, int]


def key_file(key_dir: PathLike, study: str) -> Path:
    return Path(key_dir) / f"{study}.json"


def _for_study(setting: PerStudy, study: str) -> int:
    return setting if isinstance(setting, int) else setting[study]


def write_study_sheets(
    sheets_dir: PathLike,
    key_dir: PathLike,
    items: Mapping[str, pd.DataFrame],
    *,
    raters: PerStudy,
    rows: PerStudy,
    seed: int,
) -> None:
    """Replace `sheets_dir` with a folder of workbooks per study, and `key_dir` with their keys."""
    with atomic_folder(sheets_dir) as sheets, atomic_folder(key_dir) as keys:
        for study, explanations in items.items():
            if study not in DESIGNS:
                raise InputError(f"There is no study {study!r}. {suggest(study, DESIGNS)}")
            design = DESIGNS[study]
            key = design.plan(
                explanations,
                raters=_for_study(raters, study),
                rows=_for_study(rows, study),
                seed=seed,
            )
            key.save(key_file(keys, study))
            for rater in key.raters:
                form = design.form(key, rater)
                write_sheet(form, sheets / study / f"{study}_{rater}.xlsx")
            write_text(sheets / study / "instructions.txt", instructions(form))
