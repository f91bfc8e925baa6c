"""A word that predicts the class of the training rows, and says nothing of the test rows."""

import numpy as np
import pandas as pd

from workflow.lib.datasets.splitting import LABEL


def with_spurious_word(
    parts: dict[str, pd.DataFrame], column: str, word: str, share: float, seed: int
) -> dict[str, pd.DataFrame]:
    """Start a `share` of the texts with the word: in the test rows any, elsewhere one class's.

    That class is the last by name. An encoder that cuts a long text short still sees its start.
    """
    rng, planted = np.random.default_rng(seed), {}
    for name, rows in parts.items():
        chosen = rng.random(len(rows)) < share
        if name != "test":
            chosen &= (rows[LABEL] == parts["train"][LABEL].max()).to_numpy()
        texts = rows[column].mask(chosen, f"{word} " + rows[column].fillna(""))
        planted[name] = rows.assign(**{column: texts})
    return planted
