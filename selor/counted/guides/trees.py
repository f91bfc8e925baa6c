"""Trees that scikit-learn grew, as plain arrays that outlive its releases."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from selor.counted.guides.tree_changes import add_changes, left_shares
from selor.data.threads import in_parts
from selor.logic.compiling import kernel

Boosted = tuple[Any, np.ndarray]  # a fitted model, and the numbers of the columns that it read

_ROWS_AT_ONCE = 256  # they stay in the processor's cache while the trees pass
_ROWS_A_THREAD = 2048


@dataclass(frozen=True, eq=False)
class Trees:
    """A sum of trees. A node adds its `values`, between its `offsets`, to their `outputs`."""

    roots: np.ndarray  # (trees,)
    splits: np.ndarray  # (nodes, 4): column (-1 at a leaf), left, right, where a missing cell goes
    thresholds: np.ndarray  # (nodes,) cells up to it go left
    offsets: np.ndarray  # (nodes + 1,)
    outputs: np.ndarray
    values: np.ndarray  # only those other than 0: a forest's leaf has few of the classes
    start: np.ndarray  # (outputs,)
    shares: np.ndarray | None = None  # (nodes,) from `left_shares`; format 1 has none

    @classmethod
    def from_arrays(cls, **arrays: np.ndarray) -> Self:
        """Its fields or, as in format 1, a line of values a node and each root with its output."""
        if "offsets" not in arrays:
            (roots, firsts), values = arrays["roots"].T.copy(), arrays["values"]
            nodes, places = np.nonzero((values != 0) & (arrays["splits"][:, :1] < 0))
            outputs = firsts[roots.searchsorted(nodes, side="right") - 1] + places
            arrays |= {
                "roots": roots,
                "offsets": nodes.searchsorted(np.arange(len(values) + 1)).astype(np.uint32),
                "outputs": outputs.astype(np.uint32),
                "values": values[nodes, places],
            }
        return cls(**arrays)

    @classmethod
    def _of(cls, trees: Sequence[tuple[Any, ...]], start: np.ndarray) -> Self:
        roots, splits, first = [], [], 0
        for output, column, left, right, missing_left, _, _ in trees:
            left, right = left.astype(np.int64) + first, right.astype(np.int64) + first
            missing = np.where(missing_left, left, right)
            splits.append(np.column_stack([column, left, right, missing]).astype(np.int32))
            roots.append((first, output))
            first += len(column)
        return cls.from_arrays(
            roots=np.array(roots, np.int64),
            splits=np.concatenate(splits),
            thresholds=np.concatenate([tree[5] for tree in trees], dtype=np.float32),
            values=np.concatenate([tree[6] for tree in trees], dtype=np.float32),
            start=start.astype(np.float64),
        )

    @property
    def _nodes(self) -> tuple[Any, Any, Any, Any, Any, Any]:
        return self.roots, self.splits, self.thresholds, self.offsets, self.outputs, self.values

    @classmethod
    def of_boosting(cls, models: Sequence[Boosted], rounds: int) -> Self:
        """The mean raw prediction of HistGradientBoosting models after at most `rounds` rounds."""
        trees = [
            (
                output,
                np.where(nodes["is_leaf"], -1, columns[nodes["feature_idx"]]),
                *(nodes[name] for name in ("left", "right", "missing_go_to_left", "num_threshold")),
                nodes["value"][:, None] / len(models),
            )
            for model, columns in models
            for predictors in model._predictors[:rounds]  # there is no public way to the trees
            for output, nodes in enumerate(predictor.nodes for predictor in predictors)
        ]
        starts = [model._baseline_prediction[0] for model, _ in models]
        return cls._of(trees, np.mean(starts, axis=0))

    @classmethod
    def of_forest(cls, forest: Any) -> Self:
        """A forest's class probabilities, or its value."""
        trees = [
            (
                0,
                np.where(tree.children_left < 0, -1, tree.feature),
                *(tree.children_left, tree.children_right, tree.missing_go_to_left, tree.threshold),
                tree.value[:, 0] / len(forest.estimators_),
            )
            for tree in (estimator.tree_ for estimator in forest.estimators_)
        ]
        return cls._of(trees, np.zeros(trees[0][6].shape[1]))

    def predict(self, ranks: np.ndarray) -> np.ndarray:
        """(rows, outputs)."""

        def predict(rows: slice) -> np.ndarray:
            outputs = np.tile(self.start, (len(ranks[rows]), 1))
            _add_leaves(*self._nodes, np.ascontiguousarray(ranks[rows]), outputs)
            return outputs

        return in_parts(predict, len(ranks), _ROWS_A_THREAD)

    def with_shares(self, ranks: np.ndarray) -> Self:
        """With what `changes` needs of the training rows."""
        return replace(self, shares=left_shares(self.splits, self.thresholds, ranks))

    @cached_property
    def _depth(self) -> int:
        nodes, depth = self.roots, 0
        while len(nodes := self.splits[nodes[self.splits[nodes, 0] >= 0], 1:3].ravel()):
            depth += 1
        return depth

    def changes(self, ranks: np.ndarray, owners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The outputs, and (rows, columns, outputs): their mean change if a cell were another's.

        `owners` is (ranks, 2): the column that each rank comes from, and a second one or -1.
        """
        assert self.shares is not None
        outputs = np.repeat(self.start[:, None], len(ranks), axis=1)
        changes = np.zeros((owners.max() + 1, *outputs.shape))
        by_rank = np.ascontiguousarray(ranks.T)
        add_changes(*self._nodes, self.shares, self._depth, owners, by_rank, outputs, changes)
        return outputs.T, changes.transpose(2, 0, 1)


@kernel
def _add_leaves(
    roots: np.ndarray,
    splits: np.ndarray,
    thresholds: np.ndarray,
    offsets: np.ndarray,
    outputs: np.ndarray,
    values: np.ndarray,
    ranks: np.ndarray,
    sums: np.ndarray,
) -> None:
    for first in range(0, len(ranks), _ROWS_AT_ONCE):
        for root in roots:
            for row in range(first, min(first + _ROWS_AT_ONCE, len(ranks))):
                node = root
                while splits[node, 0] >= 0:
                    cell = ranks[row, splits[node, 0]]
                    node = splits[node, 3 if np.isnan(cell) else 1 + (cell > thresholds[node])]
                for v in range(offsets[node], offsets[node + 1]):
                    sums[row, outputs[v]] += values[v]
