"""Test rows as people read them."""

import pandas as pd

from workflow.lib.datasets.parts import Splits
from workflow.lib.present.tables import MISSING


def shown_inputs(splits: Splits, limit: int | None = None) -> list[str]:
    """The first test rows: a lone text as it is, and otherwise each cell under its column."""
    frame = splits.test.frame[list(splits.schema.kinds)][:limit].astype(object)
    if list(splits.schema.kinds.values()) == ["text"]:
        return frame.iloc[:, 0].fillna("").tolist()
    return [
        "; ".join(f"{name}: {MISSING if pd.isna(cell) else cell}" for name, cell in row.items())
        for row in frame.to_dict("records")
    ]
