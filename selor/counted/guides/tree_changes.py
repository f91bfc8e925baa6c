"""How a sum of trees changes, on average, when a cell is replaced by a training row's."""

import numpy as np

from selor.logic.compiling import kernel, kernel_part
from selor.logic.kernels import ONE, lowest_bit


def left_shares(splits: np.ndarray, thresholds: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """For each split, the share of its column's training cells that go left.

    Only the cells count that the splits above it on the same column let through.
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
    """A bit for each cell."""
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
    their own path and, for each column that was split on above it, by a *walk*: the rows that pass
    all splits on other columns, with the chance that a training cell passes those on this one.
    """
    # A stack of nodes, each with its own rows and its walks.
    nodes, sizes = np.empty(depth + 2, np.int64), np.empty(depth + 2, np.int64)
    owns, shape = np.empty(depth + 2, np.uint64), (depth + 2, min(len(changes), 2 * depth))
    frees, walkers, chances = np.empty(shape, np.int64), np.empty(shape, np.uint64), np.empty(shape)
    for first in range(0, ranks.shape[1], 64):
        end = min(first + 64, ranks.shape[1])
        everyone = ~np.uint64(0) >> np.uint64(64 - end + first)
        for root in roots:
            nodes[0], sizes[0], owns[0], top = root, 0, everyone, 1
            while top:
                top -= 1
                node, size, own = nodes[top], sizes[top], owns[top]
                rank = splits[node, 0]
                if not (size or own):
                    continue
                if rank < 0:
                    for v in range(offsets[node], offsets[node + 1]):
                        value = np.float64(values[v])
                        _add_to_rows(own, value, sums[outputs[v], first:end])
                        for walk in range(size):
                            into = changes[frees[top, walk], outputs[v], first:end]
                            _add_to_rows(
                                walkers[top, walk] & ~own, chances[top, walk] * value, into
                            )
                            _add_to_rows(own, (chances[top, walk] - 1) * value, into)
                    continue
                for column in owners[rank]:
                    known = column < 0 or not own
                    for walk in range(size):
                        known |= frees[top, walk] == column
                    if not known:
                        frees[top, size], walkers[top, size], chances[top, size] = column, own, 1.0
                        size += 1
                missing_right = splits[node, 3] == splits[node, 2]
                right = np.uint64(
                    _going_right(ranks[rank, first:end], thresholds[node], missing_right)
                )
                # The right child lies above the node, and the left then takes the node's place.
                for side in (1, 0):
                    passing = right if side else ~right
                    share, place, kept = 1 - shares[node] if side else shares[node], top + side, 0
                    for walk in range(size):
                        column = frees[top, walk]
                        free = (column == owners[rank, 0]) | (column == owners[rank, 1])
                        rows = walkers[top, walk] if free else walkers[top, walk] & passing
                        chances[place, kept] = chances[top, walk] * (share if free else 1.0)
                        frees[place, kept], walkers[place, kept] = column, rows
                        kept += rows != 0
                    nodes[place], sizes[place] = splits[node, 1 + side], kept
                    owns[place] = own & passing
                top += 2
