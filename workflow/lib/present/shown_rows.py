"""Format test rows for display."""

import pandas as pd

from workflow.lib.datasets.parts import Splits
from workflow.lib.present.tables import MISSING


def shown_inputs(splits: Splits, limit: int | None = None) -> list[str]:
    """Format the first test rows: a single text as it is, and otherwise as `column: cell`."""
    frame = splits.test.frame[list(splits.schema.kinds)][:limit].astype(object)
    if list(splits.schema.kinds.values()) == ["text"]:
        return frame.iloc[:, 0].fillna("").tolist()
    return [
        "; ".join(f"{name}: {MISSING if pd.isna(cell) else cell}" for name, cell in row.items())
        for row in frame.to_dict("records")
    ]
