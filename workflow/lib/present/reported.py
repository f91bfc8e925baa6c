"""The paper's published numbers. Show them only under the label "reported"."""

from pathlib import Path

import pandas as pd

from selor.errors import InputError, suggest

FOLDER = Path(__file__).resolve().parents[2] / "reported"


def reported(name: str) -> pd.DataFrame:
    """Read one of the tables that workflow/reported/README.md lists."""
    names = sorted(path.stem for path in FOLDER.glob("*.csv"))
    if name not in names:
        raise InputError(f"The paper's numbers include no {name!r}. {suggest(name, names)}")
    return pd.read_csv(FOLDER / f"{name}.csv")
