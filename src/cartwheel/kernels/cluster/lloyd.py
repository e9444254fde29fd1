"""The two halves of a Lloyd iteration: rows go to their nearest centres, and centres to their means.

Each row keeps an upper bound on the distance to its centre and, for each group of centres, a lower
bound on the distance to the others. Only groups whose bound has been overtaken are searched.
"""

from typing import NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats
from cartwheel.kernels.cluster.screen import pack, screen
from cartwheel.kernels.cluster.sweeps import DOWN, UP, fetch, list_changed, list_doubted, list_threatened, loosen
from cartwheel.kernels.compiler import kernel, step
from cartwheel.kernels.lanes import LANES

# Totals have a line a cluster: the weighted offsets of its rows from its centre, their weight and their
# number. One more line holds the fall in the objective and the number of rows moved.
WEIGHT, COUNT = -2, -1
FALL, MOVED = 0, 1
# Places in `Course.state`.
ITERATION, IS_LAST = 0, 1

_SCATTERED = 20  # floats from one doubted row to the next, past which the hardware does not fetch ahead


class Points(NamedTuple):
    matrix: Array
    weight: Floats
    coarse: Array


class Centres(NamedTuple):
    """Centres, laid out for the search. Bounds and drifts are in the frame's scale."""

    exact: Floats
    origin: Floats
    scale: float
    panels: Array
    norms: Array  # by slot, which is a lane of a panel
    members: Array  # the centre in each slot
    group_panels: int
    group_of: Array  # by centre, like `drift`; a last entry serves rows that have no centre yet
    drift: Array  # how far each centre last moved
    group_drift: Array


class Bounds(NamedTuple):
    upper: Array
    lower: Array  # a line a group


class Scratch(NamedTuple):
    """Working space for one tile of rows."""

    queues: Array  # a line a group, and one more
    lengths: Array
    slots: Array
    found: Array
    homes: Array  # the group that a row has searched first
    nearest: Array
    low: Array  # a lower bound on the distance to `nearest`
    squares: Floats  # by slot


class Course(NamedTuple):
    falls: Floats  # of the objective in each iteration; its length limits their number
    tolerance: float
    state: Array


@kernel(fastmath={"reassoc", "contract"}, no_cpython_wrapper=True)
def square_between(first: Array, second: Array) -> float:
    total = 0.0
    for column in range(len(first)):
        offset = np.float64(first[column]) - second[column]
        total += offset * offset
    return total


@kernel(fastmath={"reassoc", "contract"}, no_cpython_wrapper=True)
def _tally(row: Array, weight: float, centre: Floats, line: Floats) -> float:
    """Add a row to a cluster's totals, and return its squared distance."""
    total = 0.0
    for column in range(len(row)):
        offset = row[column] - centre[column]
        line[column] += weight * offset
        total += offset * offset
    line[WEIGHT] += weight
    return total


@step
def _search(
    coarse: Array, centres: Centres, upper: Array, lower: Array, first: int, count: int, scratch: Scratch
) -> None:
    """Screen each doubted row against its own group, and then against the groups that may still beat it.

    With one group, that only leaves the findings in `scratch`.
    """
    queues, lengths, slots, found, homes, nearest, low, _ = scratch
    group_of, members, groups = centres.group_of, centres.members, len(lower)
    scattered = count * _SCATTERED < len(upper) * coarse.shape[1]
    if groups > 1:
        for group in range(groups):
            lengths[group] = 0
        for row in queues[groups][:count]:
            homes[row] = home = group_of[nearest[row]]
            queues[home, lengths[home]] = row
            lengths[home] += 1
    for turn in range(2 * groups):
        group, at_home = turn % groups, turn < groups
        queue, line, length = queues[groups], lower[group][first:], count
        if not at_home:
            length = list_threatened(upper, line, homes, group, queue)
        elif groups > 1:
            queue, length = queues[group], lengths[group]
            for lane in range(LANES):  # the last eight are screened whole, so they must all be rows
                queue[length + lane] = 0
        start = group * centres.group_panels
        stop = min(start + centres.group_panels, len(centres.panels))
        screen(coarse, queue, length, centres.panels, centres.norms, start, stop, slots, found, at_home and scattered)
        if groups == 1:
            return
        for place in range(length):
            row, least = queue[place], found[0, place]
            if at_home or least < low[row]:
                if not at_home:
                    lower[group_of[nearest[row]], first + row] = low[row]
                nearest[row], low[row] = members[slots[place]], least
                upper[row], line[row] = found[1, place], found[2, place]
            else:
                line[row] = least


@step
def _take_findings(scratch: Scratch, count: int, upper: Array, line: Array, labels: Array) -> tuple[int, int]:
    """Renew bounds from the screen of the only group, whose slots are its centres.

    The last queue is left with the rows that may have changed, and the first with those still in doubt.
    """
    queue, unsure, slots = scratch.queues[1], scratch.queues[0], scratch.slots
    highs, seconds = scratch.found[1], scratch.found[2]
    changed_count = unsure_count = 0
    for place in range(count):
        row, slot, high, second = queue[place], slots[place], highs[place], seconds[place]
        upper[row], line[row] = high, second
        if slot != labels[row] or not high < second:
            scratch.nearest[row], queue[changed_count] = slot, row
            changed_count += 1
            if not high < second:
                unsure[unsure_count] = row
                unsure_count += 1
    return changed_count, unsure_count


@step
def _still_changed(rows: Array, labels: Array, nearest: Array) -> int:
    count = 0
    for row in rows:
        rows[count] = row
        count += nearest[row] != labels[row]
    return count


@step
def _decide(point: Array, centres: Centres, likely: int, bounds: Bounds, row: int, squares: Floats) -> int:
    """The nearest centre by exact distances, and the first of them in a tie."""
    size, count = centres.group_panels * LANES, len(centres.exact)
    best, least, upper = np.int64(likely), np.inf, bounds.upper[row]
    for settled in range(2):
        for group in range(len(bounds.lower)):
            if bounds.lower[group, row] > upper and group != centres.group_of[likely]:
                continue
            others = np.inf
            for slot in range(group * size, min(group * size + size, count)):
                centre = np.int64(centres.members[slot])
                if not settled:
                    squares[slot] = square_between(point, centres.exact[centre])
                    if squares[slot] < least or (squares[slot] == least and centre < best):
                        best, least = centre, squares[slot]
                elif centre != best and squares[slot] < others:
                    others = squares[slot]
            if settled:
                bounds.lower[group, row] = min(np.sqrt(others) * centres.scale * DOWN, 1e37)
    bounds.upper[row] = np.sqrt(least) * centres.scale * UP
    return best


@step
def _move(
    matrix: Array, weight: Floats, rows: Array, olds: Array, news: Array, centres: Floats, totals: Floats
) -> float:
    """Move rows between the clusters' totals, and return the fall in the objective."""
    fall = 0.0
    fetch(matrix, weight, rows)
    for row in rows:
        old, new = olds[row], news[row]
        square = _tally(matrix[row], weight[row], centres[new], totals[new])
        totals[new, COUNT] += 1
        if old < len(centres):
            fall += weight[row] * (_tally(matrix[row], -weight[row], centres[old], totals[old]) - square)
            totals[old, COUNT] -= 1
    return fall


@kernel
def reassign(
    points: Points, centres: Centres, labels: Array, bounds: Bounds, scratch: Scratch, totals: Floats, course: Course
) -> None:
    """Give rows their nearest centres, and add the changes to `totals`, unless that is empty.

    Given a course, these are all the rows, and the iterations go on here until it is run.
    """
    matrix, exact, lower, nearest = points.matrix, centres.exact, bounds.lower, scratch.nearest
    queue = scratch.queues[len(lower)]
    while True:
        fall, moved = 0.0, 0
        for first in range(0, len(matrix), len(nearest)):
            stop = min(first + len(nearest), len(matrix))
            tile_labels, upper = labels[first:stop], bounds.upper[first:stop]
            loosen(tile_labels, upper, lower, first, centres.drift, centres.group_drift)
            count = list_doubted(upper, lower, first, queue)
            if not count:
                continue
            if len(lower) > 1:
                for place in range(len(tile_labels)):
                    nearest[place] = tile_labels[place]
            _search(points.coarse[first:], centres, upper, lower, first, count, scratch)
            unsure = scratch.queues[0]
            if len(lower) > 1:
                unsure_count = list_doubted(upper, lower, first, unsure)
            else:
                count, unsure_count = _take_findings(scratch, count, upper, lower[0][first:], tile_labels)
            for row in unsure[:unsure_count]:
                nearest[row] = _decide(matrix[first + row], centres, nearest[row], bounds, first + row, scratch.squares)
            if len(lower) > 1:
                count = list_changed(tile_labels, nearest, queue)
            elif unsure_count:
                count = _still_changed(queue[:count], tile_labels, nearest)
            moved += count
            if len(totals):
                fall += _move(matrix[first:], points.weight[first:], queue[:count], tile_labels, nearest, exact, totals)
            for row in queue[:count]:
                tile_labels[row] = nearest[row]
        if len(totals):
            totals[-1, FALL], totals[-1, MOVED] = fall, moved
        if not (len(course.falls) and advance(centres, totals, course)):
            return


@kernel
def advance(centres: Centres, totals: Floats, course: Course) -> bool:
    """Move the centres to their means, or return False where the course is run or a cluster is empty."""
    exact, iteration = centres.exact, course.state[ITERATION]
    course.falls[iteration] += totals[-1, FALL]
    for centre in range(len(exact)):
        if totals[centre, COUNT] == 0 or totals[centre, WEIGHT] <= 0:
            return False
    if course.state[IS_LAST] or iteration + 1 == len(course.falls):
        return False
    for group in range(len(centres.group_drift)):
        centres.group_drift[group] = 0
    shift = 0.0
    for centre in range(len(exact)):
        line, square = totals[centre], 0.0
        for column in range(exact.shape[1]):
            mean = exact[centre, column] + line[column] / line[WEIGHT]
            move = mean - exact[centre, column]
            exact[centre, column] = mean
            course.falls[iteration + 1] += move * (2 * line[column] - line[WEIGHT] * move)
            line[column] -= line[WEIGHT] * move  # what rounding left out counts next time
            square += move * move
        shift += square
        centres.drift[centre] = np.sqrt(square) * centres.scale * UP
        if centres.drift[centre] > centres.group_drift[centres.group_of[centre]]:
            centres.group_drift[centres.group_of[centre]] = centres.drift[centre]
    lay_out(centres)
    course.state[ITERATION] = iteration + 1
    course.state[IS_LAST] = totals[-1, MOVED] == 0 or shift <= course.tolerance
    totals[-1, FALL] = totals[-1, MOVED] = 0
    return True


@kernel
def lay_out(centres: Centres) -> None:
    for slot in range(len(centres.exact)):
        centre, panel = centres.exact[centres.members[slot]], centres.panels[slot // LANES]
        centres.norms[slot] = pack(centre, centres.origin, centres.scale, panel, slot % LANES)


@kernel
def measure(points: Points, centres: Floats, labels: Array, squares: Floats, totals: Floats) -> None:
    """Each row's squared distance, and fresh totals that hold each cluster's error in place of its count."""
    for row in range(len(labels)):
        label, weight = labels[row], points.weight[row]
        squares[row] = _tally(points.matrix[row], weight, centres[label], totals[label])
        totals[label, COUNT] += weight * squares[row]
