"""Cluster rows by the similarity of their explanations, so that weak clusters stand out."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans

from selor.rules.pool import NULL, Pool
from selor.rules.rule import Rule

_TOP_ATOMS = 5


def embed_rules(rules: Sequence[Rule], pool: Pool, atom_embeddings: np.ndarray) -> np.ndarray:
    """Embed each rule as the mean of its atoms' embeddings. "always" gets that of NULL."""
    numbers = ([pool.numbers[atom] for atom in rule.atoms] or [NULL] for rule in rules)
    return np.array([atom_embeddings[atoms].mean(axis=0) for atoms in numbers])


def describe_clusters(
    rules: Sequence[Rule],
    embeddings: np.ndarray,
    right: np.ndarray,
    positive: np.ndarray,
    clusters: int,
    seed: int,
) -> pd.DataFrame:
    """Describe each k-means cluster in a row, the least accurate first. Shares are fractions."""
    clusters = min(clusters, len(np.unique(embeddings, axis=0)))
    assigned = KMeans(clusters, n_init=4, random_state=seed).fit_predict(embeddings)
    records = []
    for cluster in np.unique(assigned):
        rows = np.flatnonzero(assigned == cluster).tolist()
        cited = Counter(str(atom) for row in rows for atom in rules[row].atoms)
        records.append(
            {
                "rows": len(rows),
                "accuracy": right[rows].mean(),
                "positive_share": positive[rows].mean(),
                "length": cited.total() / len(rows),
                "top_atoms": ", ".join(f"{a} ({n})" for a, n in cited.most_common(_TOP_ATOMS)),
            }
        )
    return pd.DataFrame(records).sort_values("accuracy", kind="stable", ignore_index=True)
