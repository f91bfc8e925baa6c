"""Fitted trees as plain arrays, independent of scikit-learn's version, with their attributions.

A column's attribution is the mean change in the output when its cell is a random training row's.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from selor.data.arrays import Ragged
from selor.data.threads import in_parts
from selor.rules.compiling import kernel, kernel_part
from selor.rules.kernels import ONE, lowest_bit

Boosted = tuple[Any, np.ndarray]  # a fitted model, and the indices of the columns that it read

_ROWS_AT_ONCE = 256  # they stay in the processor's cache while the trees pass
_ROWS_A_THREAD = 2048


@dataclass(frozen=True, eq=False)
class Trees:
    """A sum of trees. Leaf n adds `values[offsets[n]:offsets[n + 1]]` to the matching `outputs`."""

    roots: np.ndarray  # (trees,)
    splits: np.ndarray  # (nodes, 4): column (-1 at a leaf), left, right, where a missing cell goes
    thresholds: np.ndarray  # (nodes,) cells up to it go left
    offsets: np.ndarray  # (nodes + 1,)
    outputs: np.ndarray
    values: np.ndarray  # only those other than 0: a forest's leaf has few of the classes
    start: np.ndarray  # (outputs,)
    shares: np.ndarray | None = None  # (nodes,) from `left_shares`, once `with_shares` has run

    @classmethod
    def from_dense(
        cls, roots: np.ndarray, splits: np.ndarray, values: np.ndarray, **others: np.ndarray
    ) -> Self:
        """Build from (nodes, outputs) `values` and (trees, 2) `roots`: a node, its first output."""
        roots, first_outputs = roots.T.copy()
        nodes, columns = np.nonzero((values != 0) & (splits[:, :1] < 0))
        outputs = first_outputs[roots.searchsorted(nodes, side="right") - 1] + columns
        return cls(
            roots=roots,
            splits=splits,
            offsets=nodes.searchsorted(np.arange(len(values) + 1)).astype(np.uint32),
            outputs=outputs.astype(np.uint32),
            values=values[nodes, columns],
            **others,
        )

    @classmethod
    def _of(cls, trees: Sequence[tuple[Any, ...]], start: np.ndarray) -> Self:
        roots, splits, first = [], [], 0
        for output, column, left, right, missing_left, _, _ in trees:
            left, right = left.astype(np.int64) + first, right.astype(np.int64) + first
            missing = np.where(missing_left, left, right)
            splits.append(np.column_stack([column, left, right, missing]).astype(np.int32))
            roots.append((first, output))
            first += len(column)
        return cls.from_dense(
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
        """Average the raw predictions of HistGradientBoosting models, up to `rounds` rounds."""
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
        """Convert a forest into trees that sum to its class probabilities, or to its value."""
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
        """Return the (rows, outputs) sums of the trees."""

        def predict(rows: slice) -> np.ndarray:
            outputs = np.tile(self.start, (len(ranks[rows]), 1))
            _add_leaves(*self._nodes, np.ascontiguousarray(ranks[rows]), outputs)
            return outputs

        return in_parts(predict, len(ranks), _ROWS_A_THREAD)

    def with_shares(self, ranks: np.ndarray) -> Self:
        """Return a copy that holds the training rows' `left_shares`, which `changes` needs."""
        return replace(self, shares=left_shares(self.splits, self.thresholds, ranks))

    def averaged_over(self, ranks: np.ndarray) -> Self:
        """Return trees that never test these `ranks`, and give the mean over the training cells.

        The mean at such a split is the sum of both branches, each times its share of the cells. So
        the left branch takes the split's place, and the right one becomes a further tree, under
        copies of the tests that lead to it.
        """
        assert self.shares is not None
        splits, shares, banned = self.splits.tolist(), self.shares.tolist(), set(ranks.tolist())
        copies: list[int] = [-1]  # the node that each new node copies; the first is an empty leaf
        children, factors, roots = [[0, 0]], [0.0], []

        def new_node(node: int, factor: float) -> int:
            copies.append(node)
            children.append([0, 0])
            factors.append(factor)
            return len(copies) - 1

        # Each entry has a node, its share, the tests above it, and its new parent and side.
        waiting: list[tuple[int, float, tuple, tuple | None]]
        waiting = [(root, 1.0, (), None) for root in self.roots[::-1].tolist()]
        while waiting:
            node, factor, path, parent = waiting.pop()
            column, left, right, _ = splits[node]
            if column in banned:
                waiting.append((right, factor * (1 - shares[node]), path, None))
                waiting.append((left, factor * shares[node], path, parent))
                continue
            for copied, side in [*(path if parent is None else ()), (node, 0)]:
                new = new_node(copied, factor)
                if parent is None:
                    roots.append(new)
                else:
                    children[parent[0]][parent[1]] = new
                parent = new, side
            for side, child in enumerate((left, right) if column >= 0 else ()):
                waiting.append((child, factor, (*path, (node, side)), (new, side)))

        old, (lefts, rights) = np.array(copies), np.array(children).T
        columns = np.where(old < 0, -1, self.splits[old, 0])
        missing = np.where(self.splits[old, 3] == self.splits[old, 1], lefts, rights)
        offsets = self.offsets.astype(np.int64)
        stored, new_offsets = Ragged(self.outputs, np.append(offsets, offsets[-1])).locate(
            np.where(old < 0, len(splits), old)
        )
        return replace(
            self,
            roots=np.array(roots, np.int64),
            splits=np.column_stack([columns, lefts, rights, missing]).astype(np.int32),
            thresholds=self.thresholds[old],
            offsets=new_offsets.astype(np.uint32),
            outputs=self.outputs[stored],
            values=(self.values[stored] * np.repeat(factors, np.diff(new_offsets))).astype(
                np.float32
            ),
            shares=self.shares[old],
        )

    @cached_property
    def _depth(self) -> int:
        nodes, depth = self.roots, 0
        while len(nodes := self.splits[nodes[self.splits[nodes, 0] >= 0], 1:3].ravel()):
            depth += 1
        return depth

    def changes(self, ranks: np.ndarray, owners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return outputs, and their (rows, columns, outputs) mean change if a cell is redrawn.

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


def left_shares(splits: np.ndarray, thresholds: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """Return, for each split, the share of its column's training cells that go left.

    Only those cells count that pass the earlier splits on the same column.
    """
    column, left, right, missing = splits.T
    inner = np.flatnonzero(column >= 0)
    parents = np.full(len(column), -1)
    parents[left[inner]] = parents[right[inner]] = inner
    # Shares of a column's cells: those up to a split's threshold, and the missing ones.
    below, absent = np.zeros((2, len(column)))
    for number in np.unique(column[inner]):
        cells, nodes = np.sort(ranks[:, number]), np.flatnonzero(column == number)
        below[nodes] = cells.searchsorted(thresholds[nodes], side="right") / len(cells)
        absent[nodes] = np.isnan(cells).mean()
    low, high = np.zeros(len(column)), 1 - absent
    nodes, children = inner, inner
    while len(nodes):
        nodes, children = nodes[parents[children] >= 0], children[parents[children] >= 0]
        above = parents[children]
        same = column[above] == column[nodes]
        on_left, on_right = same & (left[above] == children), same & (right[above] == children)
        high[nodes[on_left]] = np.minimum(high[nodes], below[above])[on_left]
        low[nodes[on_right]] = np.maximum(low[nodes], below[above])[on_right]
        absent[nodes[same & (missing[above] != children)]] = 0
        children = above
    lefts = below.clip(low, high) - low + absent * (missing == left)
    return lefts / (high - low + absent).clip(1e-12)


@kernel_part
def _add_to_rows(rows: np.uint64, amount: float, into: np.ndarray) -> None:
    while rows:
        into[np.uint64(lowest_bit(rows))] += amount
        rows &= rows - ONE


@kernel_part
def _going_right(cells: np.ndarray, threshold: float, missing_right: bool) -> np.int64:
    """Return a bit for each cell, set if the cell goes right."""
    rows = np.int64(0)
    for row in range(len(cells)):
        right = not cells[row] <= threshold if missing_right else cells[row] > threshold
        rows |= np.int64(right) << row
    return rows


@kernel
def add_changes(
    roots: np.ndarray,
    splits: np.ndarray,
    thresholds: np.ndarray,
    offsets: np.ndarray,
    outputs: np.ndarray,
    values: np.ndarray,
    shares: np.ndarray,
    depth: int,
    owners: np.ndarray,
    ranks: np.ndarray,
    sums: np.ndarray,
    changes: np.ndarray,
) -> None:
    """Add to `sums`, (outputs, rows), and `changes`, (columns, outputs, rows).

    `ranks` is (ranks, rows), and `owners` gives the one or two columns of each rank, then -1.

    Up to 64 rows go down a tree together, as the bits of a word. A node is reached by rows on
    their real path and, for each column that was split on above it, by a *walk*: the rows that pass
    all splits on other columns, with the chance that a training cell passes those on this one.
    """
    # A stack of nodes, each with the rows whose real path reaches it, and with its walks.
    nodes, sizes = np.empty(depth + 2, np.int64), np.empty(depth + 2, np.int64)
    reals, shape = np.empty(depth + 2, np.uint64), (depth + 2, min(len(changes), 2 * depth))
    frees, walkers, chances = np.empty(shape, np.int64), np.empty(shape, np.uint64), np.empty(shape)
    for first in range(0, ranks.shape[1], 64):
        end = min(first + 64, ranks.shape[1])
        all_rows = ~np.uint64(0) >> np.uint64(64 - end + first)
        for root in roots:
            nodes[0], sizes[0], reals[0], top = root, 0, all_rows, 1
            while top:
                top -= 1
                node, size, real = nodes[top], sizes[top], reals[top]
                rank = splits[node, 0]
                if not (size or real):
                    continue
                if rank < 0:
                    for v in range(offsets[node], offsets[node + 1]):
                        value = np.float64(values[v])
                        _add_to_rows(real, value, sums[outputs[v], first:end])
                        for walk in range(size):
                            into = changes[frees[top, walk], outputs[v], first:end]
                            diverted = walkers[top, walk] & ~real
                            _add_to_rows(diverted, chances[top, walk] * value, into)
                            _add_to_rows(real, (chances[top, walk] - 1) * value, into)
                    continue
                for column in owners[rank]:
                    has_walk = column < 0 or not real
                    for walk in range(size):
                        has_walk |= frees[top, walk] == column
                    if not has_walk:
                        frees[top, size], walkers[top, size], chances[top, size] = column, real, 1.0
                        size += 1
                missing_right = splits[node, 3] == splits[node, 2]
                cells = ranks[rank, first:end]
                right = np.uint64(_going_right(cells, thresholds[node], missing_right))
                # The right child is pushed above the node, and the left child then overwrites it.
                for side in (1, 0):
                    passing = right if side else ~right
                    share, slot, kept = 1 - shares[node] if side else shares[node], top + side, 0
                    for walk in range(size):
                        column = frees[top, walk]
                        free = (column == owners[rank, 0]) | (column == owners[rank, 1])
                        rows = walkers[top, walk] if free else walkers[top, walk] & passing
                        chances[slot, kept] = chances[top, walk] * (share if free else 1.0)
                        frees[slot, kept], walkers[slot, kept] = column, rows
                        kept += rows != 0
                    nodes[slot], sizes[slot] = splits[node, 1 + side], kept
                    reals[slot] = real & passing
                top += 2
