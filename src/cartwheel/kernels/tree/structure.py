"""Walks over a tree's nodes. Children come after their parent, so none of them recurses."""

import heapq

import numpy as np

from cartwheel.arrays import Array, Floats, Mask
from cartwheel.kernels.compiler import kernel, step
from cartwheel.kernels.tree.criteria import TIE


@kernel
def breadth_first(nodes: Array, splits: Mask, order: Array) -> int:
    """List the nodes that can be reached through `splits`, and return how many they are."""
    order[0], size, position = 0, 1, 0
    while position < size:
        if splits[order[position]]:
            left = nodes[order[position]].left
            order[size], order[size + 1] = left, left + 1
            size += 2
        position += 1
    return size


@kernel(allocates=True)
def take_best_first(nodes: Array, split_count: int, taken: Mask) -> None:
    """Mark the splits that growth makes when it always takes the best one on offer."""
    offers = [(0.0, 0)]
    while offers and split_count > 0:
        index = heapq.heappop(offers)[1]
        if nodes[index].feature >= 0:
            taken[index] = True
            split_count -= 1
            for child in range(np.int64(nodes[index].left), nodes[index].left + 2):
                # Nine digits of the gain count, so that rounding does not decide between equals.
                heapq.heappush(offers, (-np.floor(np.log(max(nodes[child].gain, 0.0)) * 1e9), child))


@kernel
def find_alphas(nodes: Array, cost: Floats, pooled: Floats, links: Array, alphas: Floats) -> None:
    """Breiman's weakest-link complexity of every node, in n log n.

    Splits that collapse together are pooled: pooled[i] is their total gain, their number, and the
    ratio. A split absorbs each pool below it that would outlast it, strongest first. links[i] is
    the two children of pool i in a skew heap, and the top of the heap of node i's subtree.
    """
    for index in range(len(nodes) - 1, -1, -1):
        links[index, 0] = links[index, 1] = links[index, 2] = -1
        if nodes[index].feature >= 0:
            left = nodes[index].left
            gain, size = cost[index] - cost[left] - cost[left + 1], 1.0
            top = _merge(pooled, links, links[left, 2], links[left + 1, 2])
            while top >= 0 and pooled[top, 2] * size >= gain * (1 - TIE):
                gain += pooled[top, 0]
                size += pooled[top, 1]
                top = _merge(pooled, links, links[top, 0], links[top, 1])
            pooled[index, 0], pooled[index, 1] = gain, size
            pooled[index, 2] = gain / size if gain > TIE * cost[index] else 0.0
            links[index, 0], links[index, 2] = top, index
    alphas[0] = np.inf
    for index in range(len(nodes)):
        if nodes[index].feature >= 0:
            left = nodes[index].left
            alphas[index] = alphas[left] = alphas[left + 1] = min(alphas[index], pooled[index, 2])
        else:
            alphas[index] = 0.0


@step
def _merge(pooled: Floats, links: Array, first: int, second: int) -> int:
    top = tail = -1
    while first >= 0 or second >= 0:
        if first < 0 or (second >= 0 and pooled[second, 2] > pooled[first, 2]):
            first, second = second, first
        if tail < 0:
            top = first
        else:
            links[tail, 0] = first
        if second < 0:
            break
        tail, first = first, links[first, 1]
        links[tail, 1] = links[tail, 0]
    return top


@kernel
def keep_useful_splits(nodes: Array, losses: Floats, splits: Mask) -> None:
    """Mark the splits under which the least possible loss is below the node's own. Overwrites `losses`."""
    for index in range(len(nodes) - 1, -1, -1):
        if nodes[index].feature >= 0:
            below = losses[nodes[index].left] + losses[nodes[index].left + 1]
            splits[index] = below < losses[index] * (1 - TIE)
            losses[index] = min(losses[index], below)
