"""Plant a word that predicts the class in the training rows, but not in the test rows."""

import numpy as np
import pandas as pd

from workflow.lib.datasets.splitting import LABEL


def with_spurious_word(
    parts: dict[str, pd.DataFrame], column: str, word: str, share: float, seed: int
) -> dict[str, pd.DataFrame]:
    """Prepend the word to a `share` of all test texts, and of one class's texts elsewhere.

    That class is the last by name. The word comes first so that truncation cannot remove it.
    """
    rng, planted = np.random.default_rng(seed), {}
    for name, rows in parts.items():
        chosen = rng.random(len(rows)) < share
        if name != "test":
            chosen &= (rows[LABEL] == parts["train"][LABEL].max()).to_numpy()
        texts = rows[column].mask(chosen, f"{word} " + rows[column].fillna(""))
        planted[name] = rows.assign(**{column: texts})
    return planted
