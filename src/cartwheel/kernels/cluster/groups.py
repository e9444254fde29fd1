"""Small groups of neighbouring rows, from the lists of each row's nearest neighbours."""

from cartwheel.arrays import Array
from cartwheel.kernels.compiler import kernel


@kernel
def group_neighbours(neighbours: Array, labels: Array, size: int, groups: Array) -> None:
    """Greedily group each free row with its `size - 1` nearest free neighbours of the same label.

    neighbours: (n_rows, n_neighbours), nearest first, without the row itself.
    groups: (n_rows,), given as -1. It gets the index of the first row of each row's group. A row with too few free
    neighbours joins the group of the nearest that has one, or else stays -1.
    """
    for row in range(len(labels)):
        free = 0
        for other in neighbours[row]:
            free += groups[other] < 0 and labels[other] == labels[row] and other != row
        if groups[row] < 0 and free >= size - 1:
            groups[row], wanted = row, size - 1
            for other in neighbours[row]:
                if wanted and groups[other] < 0 and labels[other] == labels[row]:
                    groups[other], wanted = row, wanted - 1
    for row in range(len(labels)):
        for other in neighbours[row]:
            if groups[row] < 0 and labels[other] == labels[row]:
                groups[row] = groups[other]
