"""Each algorithm again, slowly and plainly, and the tables that the tests share."""

from itertools import combinations

import numpy as np
from scipy.spatial.distance import cdist


def blobs(seed=0):
    """50 points of standard deviation 0.5 around each of three centres."""
    noise = np.random.default_rng(seed).normal(0, 0.5, (150, 2))
    return np.repeat([[0.0, 0], [10, 0], [0, 10]], 50, axis=0) + noise


def moons(count, noise, seed=0):
    rng = np.random.default_rng(seed)
    side, angle = rng.integers(2, size=count), rng.uniform(0, np.pi, count)
    curve = np.c_[np.cos(angle) + side, np.where(side, 0.5 - np.sin(angle), np.sin(angle))]
    return curve + rng.normal(0, noise, (count, 2)), side


def labelled(shared, name):
    table = np.loadtxt(shared / "clusters" / f"{name}.csv", delimiter=",", skiprows=1)
    return table[:, :-1], table[:, -1].astype(int)


def lloyd(X, centres, iterations, weight=None):
    """The last centres and labels, and the objective at each assignment."""
    X, history = X.astype(float), []
    weight = np.ones(len(X)) if weight is None else weight
    for iteration in range(iterations + 1):
        squares = cdist(X, centres, "sqeuclidean")
        labels = squares.argmin(axis=1)
        history.append(weight @ squares.min(axis=1))
        if iteration < iterations:
            centres = np.array([np.average(X[labels == c], 0, weight[labels == c]) for c in range(len(centres))])
    return centres, labels, np.array(history)


def ward(centres, weights, count):
    """The centres that the cheapest merges leave."""
    clusters = list(zip(centres, weights, strict=True))
    while len(clusters) > count:
        pairs = combinations(enumerate(clusters), 2)
        _, first, second = min((v * w / (v + w) * (a - b) @ (a - b), i, j) for (i, (a, v)), (j, (b, w)) in pairs)
        (a, v), (b, w) = clusters[first], clusters.pop(second)
        clusters[first] = (v * a + w * b) / (v + w), v + w
    return np.array([centre for centre, _ in clusters])


def silhouettes(X, labels):
    distances, values = cdist(X, X), []
    for row, label in enumerate(labels):
        own = labels == label
        within = distances[row, own].sum() / max(own.sum() - 1, 1)
        nearest = min(distances[row, labels == other].mean() for other in set(labels) - {label})
        values.append((nearest - within) / max(nearest, within) if own.sum() > 1 and max(nearest, within) else 0)
    return np.array(values)


def kernel_objective(K, labels, weight=None):
    weight = np.ones(len(K)) if weight is None else weight
    members = [weight * (labels == label) for label in set(labels)]
    return weight @ K.diagonal() - sum(member @ K @ member / member.sum() for member in members)
