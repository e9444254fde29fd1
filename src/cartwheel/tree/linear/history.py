"""The fits of all the nodes that have been grown, until it is known whose equations are wanted."""

import numpy as np

from cartwheel.arrays import Floats, Integers
from cartwheel.data.threads import Threads, spans
from cartwheel.kernels.linear.shrinkage import CAPPED, COEFFICIENTS
from cartwheel.tree.linear.evidence import selection_bias
from cartwheel.tree.linear.node_fits import NodeFits, NodeFitter, joined_fits

_BYTES_AT_ONCE = 1 << 25
# Terms are selected from a node's moments. Those are held until pruning, or until they fill so many bytes.
_MOST_BYTES_HELD = 1 << 28


class FitHistory:
    """Nodes are known by their serial numbers: the root is 0, and children follow in pairs, a depth at a time.

    `threads` take batches of nodes, which pays where the blocks of rows are too few to keep them busy.
    """

    def __init__(self, fitter: NodeFitter, threads: Threads, root: NodeFits, root_moments: Floats) -> None:
        self.fitter, self.threads = fitter, threads
        self.newest, self.first_newest = root, 0
        self.parents = np.zeros(1, np.int64)
        self.evidence = np.zeros(1)  # for the split that made each node
        self.noise = self.newest.records["noise"].copy()
        self._fits, self._moments, self._first_unselected = [self.newest], {0: root_moments[0]}, 0

    def add(self, fits: NodeFits, moments: list[Floats], parents: Integers, evidence: Floats) -> None:
        """Record the next depth. `parents` and `evidence` have an item for each pair of children."""
        first = len(self.parents)
        if len(self._moments) * moments[0].nbytes > _MOST_BYTES_HELD:
            self._fits = [self._select_terms(np.arange(self._first_unselected, first))]
            self._moments = {parent: self._moments[parent] for parent in parents.tolist()}
            self._first_unselected = first
        self._moments.update(enumerate(moments, first))
        self._fits.append(fits)
        self.newest, self.first_newest = fits, first
        self.parents = np.concatenate([self.parents, parents.repeat(2)])
        self.evidence = np.concatenate([self.evidence, evidence.repeat(2)])
        self.noise = np.concatenate([self.noise, fits.records["noise"]])

    def replace_newest(self, moments: Floats) -> None:
        """Give the newest nodes the moments of other working rows."""
        self._moments.update(enumerate(moments, self.first_newest))

    def final_fits(self, serials: Integers) -> NodeFits:
        """The fits of some nodes, with their short equations as CAPPED."""
        return self._select_terms(serials[serials >= self._first_unselected]).take(serials)

    def moments_of(self, serials: Integers) -> Floats:
        matrices = [self._moments[serial] for serial in serials.tolist()]
        return matrices[0][None] if len(matrices) == 1 else np.array(matrices)

    def batches(self, count: int, bytes_each: int) -> list[slice]:
        return spans(count, max(1, min(_BYTES_AT_ONCE // bytes_each, -(-count // self.threads.count))))

    def _select_terms(self, serials: Integers) -> NodeFits:
        """The fits of all nodes, in which these now have their short equations."""
        fits = joined_fits(self._fits)
        bias = selection_bias(fits, self.parents, self.evidence) if self.fitter.shrinks else None

        def select(span: slice) -> None:
            own = fits.take(batch := serials[span])
            if bias is not None:
                own.vectors[:, COEFFICIENTS] -= bias[batch]
            moments = self.moments_of(batch), self.moments_of(self.parents[batch])
            fits.vectors[batch, CAPPED] = self.fitter.selected_terms(own, *moments)

        self.threads.map(select, self.batches(len(serials), 128 * self.fitter.regressors.width**2))
        return fits
