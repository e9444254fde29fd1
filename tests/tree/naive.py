"""The tree algorithms again, slowly and obviously."""

from itertools import combinations

import numpy as np


def cost(y, weight, criterion):
    if criterion == "squared_error":
        return float(np.sum(weight * (y - np.average(y, weights=weight)) ** 2))
    shares = np.array([weight[y == label].sum() for label in np.unique(y)]) / weight.sum()
    return float(weight.sum() * (1 - np.sum(shares**2) if criterion == "gini" else -np.sum(shares * np.log2(shares))))


def candidate_splits(column, is_text):
    """Every way to part the rows on one column, as the mask of one side."""
    missing = np.isnan(column)
    values = np.unique(column[~missing])
    if is_text:
        sides = (np.isin(column, some) for size in range(1, len(values) + 1) for some in combinations(values, size))
    else:
        sides = (column <= value for value in values)
    for side in sides:
        yield side
        yield side | missing


def best_gain(matrix, is_text, y, weight, criterion, min_leaf):
    """None if no split is allowed."""
    gains = [
        cost(y, weight, criterion) - cost(y[side], weight[side], criterion) - cost(y[~side], weight[~side], criterion)
        for column, text in zip(matrix.T, is_text, strict=True)
        for side in candidate_splits(column, text)
        if min_leaf <= side.sum() <= len(y) - min_leaf
    ]
    return max(gains, default=None)


def rows_of_nodes(tree, matrix):
    """The rows that reach each node, by the documented meaning of a split."""
    rows = {0: np.arange(len(matrix))}
    for index, node in enumerate(tree.nodes):
        if node["feature"] >= 0:
            values = matrix[rows[index], node["feature"]]
            levels = tree.left_levels(index)
            left = np.isin(values, levels) if len(levels) else values <= node["threshold"]
            left = np.where(np.isnan(values), node["missing_left"], left)
            rows[node["left"]], rows[node["left"] + 1] = rows[index][left], rows[index][~left]
    return rows


def subtrees(tree, node=0):
    """The leaves of every subtree that has the same root."""
    yield (node,)
    if tree.is_split[node]:
        left = int(tree.nodes["left"][node])
        yield from (one + other for one in subtrees(tree, left) for other in subtrees(tree, left + 1))


def best_first_leaves(tree, leaf_count):
    """The leaves of a whole tree at which growth stops, if it always takes the largest gain."""
    leaves = [0]
    while len(leaves) < leaf_count and (offers := [leaf for leaf in leaves if tree.is_split[leaf]]):
        best = max(offers, key=lambda leaf: tree.nodes["gain"][leaf])
        leaves.remove(best)
        leaves += [tree.nodes["left"][best], tree.nodes["left"][best] + 1]
    return leaves
