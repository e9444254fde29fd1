"""The least eigenvalues of a graph's normalised Laplacian, which say where it is cheap to cut."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

from cartwheel import progress
from cartwheel.arrays import Floats
from cartwheel.cluster.kernel.graph import NeighbourGraph

_DENSE_ROWS = 200
_FACTORED_BAND = 400  # a graph with a narrower band has a cheap factorisation, and needs it
_SHIFT = 1e-7
_SPARE_VECTORS, _FILTER_DEGREE, _MOST_FILTERS = 5, 25, 12


def spectrum(graph: NeighbourGraph, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The `count` least eigenvalues, rising, and the spectral embedding, (n_rows, count)."""
    size, roots = len(graph.reach), np.sqrt(graph.links.sum(axis=1))
    unit, scaling = sparse.eye_array(size), sparse.diags_array(1 / roots)
    laplacian = (unit - scaling @ graph.links @ scaling).tocsr()
    if size <= max(_DENSE_ROWS, 4 * count):
        values, vectors = np.linalg.eigh(laplacian.toarray())
    elif _band(graph.links) <= _FACTORED_BAND:
        shifted = (laplacian + _SHIFT * unit).tocsc()
        factors = linalg.splu(shifted, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
        inverse = linalg.LinearOperator((size, size), factors.solve, dtype=float)
        values, vectors = linalg.eigsh(laplacian, count, sigma=-_SHIFT, OPinv=inverse, v0=rng.random(size), tol=1e-6)
    else:
        values, vectors = _filtered(laplacian, _first_guess(graph, laplacian, roots, count, rng), count)
    order = np.argsort(values)[:count]
    return values[order], vectors[:, order] / roots[:, None]


def _band(links: Any) -> float:
    """The mean bandwidth of the matrix in reverse Cuthill-McKee order, which predicts the cost of factorising it."""
    ranks = np.argsort(csgraph.reverse_cuthill_mckee(links, symmetric_mode=True))
    return float(np.mean(np.maximum(ranks - np.minimum.reduceat(ranks[links.indices], links.indptr[:-1]), 0)))


def _first_guess(graph: NeighbourGraph, laplacian: Any, roots: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Starting vectors: the eigenvectors of the graph of components, which no filter can part, and random ones."""
    shares = roots / np.sqrt(np.bincount(graph.parts, roots**2))[graph.parts]
    parts = sparse.csr_array((shares, (np.arange(len(roots)), graph.parts)))
    by_component = parts @ np.linalg.eigh((parts.T @ laplacian @ parts).toarray())[1][:, :count]
    return np.hstack([by_component, rng.standard_normal((len(roots), count + _SPARE_VECTORS - by_component.shape[1]))])


def _filtered(laplacian: Any, vectors: Floats, count: int) -> tuple[Floats, Floats]:
    """Subspace iteration with Chebyshev polynomials that damp the rest of the spectrum. Its time is bounded."""
    values = np.ones(vectors.shape[1])
    for done in range(_MOST_FILTERS):
        progress.report(done / _MOST_FILTERS)
        cutoff = float(np.clip(values[-1], 0.005, 0.15))
        doubled = ((2 + cutoff) * sparse.eye_array(len(vectors)) - 2 * laplacian).tocsr() * (2 / (2 - cutoff))
        older, vectors = vectors, doubled @ vectors / 2
        for _ in range(_FILTER_DEGREE - 1):
            older, vectors = vectors, doubled @ vectors - older
        vectors = np.linalg.qr(vectors)[0]
        before, (values, rotation) = values, np.linalg.eigh(vectors.T @ (laplacian @ vectors))
        vectors = vectors @ rotation
        if (np.abs(before - values) <= 1e-3 * values + 1e-12)[:count].all():
            break
    return values, vectors
