"""Where the boxes of a tree go: each parent midway above its children, and subtrees as close as they can lie."""

import numpy as np

from cartwheel.arrays import Floats

_GAP = 12.0  # between neighbours
DROP = 26.0  # from a parent down to its children, at the least


def arrange(sizes: dict[int, tuple[float, float]], lefts: dict[int, int]) -> dict[int, tuple[float, float]]:
    """The middle of each box's top edge, with y running down and the leftmost edge at x = 0.

    `sizes` has each box's width and height, parents first. `lefts` has the left child of each split.
    """
    # What each subtree covers, as rectangles (left, right, top, bottom) about the top of its root.
    covered: dict[int, Floats] = {}
    steps: dict[int, tuple[float, float]] = {}
    for node, (width, height) in reversed(sizes.items()):
        own = [(-width / 2, width / 2, 0.0, height)]
        if node not in lefts:
            covered[node] = np.array(own)
            continue
        first, second = covered.pop(lefts[node]), covered.pop(lefts[node] + 1)
        level = (first[:, 2, None] < second[:, 3] + _GAP) & (second[:, 2] < first[:, 3, None] + _GAP)
        reach = ((first[:, 1, None] - second[:, 0])[level].max() + _GAP) / 2
        down = height + DROP + min(DROP, reach / 16)
        steps[node] = reach, down
        branches = (-reach, reach, height, down)
        shifted = first + np.array([-reach, -reach, down, down]), second + np.array([reach, reach, down, down])
        covered[node] = np.vstack([own, branches, *shifted])
    positions = {0: (-float(covered[0][:, 0].min()), 0.0)}
    for node, (reach, down) in reversed(steps.items()):
        x, y = positions[node]
        positions[lefts[node]], positions[lefts[node] + 1] = (x - reach, y + down), (x + reach, y + down)
    return positions
