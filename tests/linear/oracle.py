"""The default model tree restated slowly, from docs/methods-model-trees.md, on rows and with dense algebra.

It is given the splits, and works out all that follows from them. It uses nothing of Cartwheel's, and leaves out the
guards that only exact fits need.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

NUMBER, MISSING = -1, -2  # the `level` of a term that is no level, as in the model file
MIN_LEAF = 5


class Prior(NamedTuple):
    """g₀, and the pseudo-observations ν behind g, each m, and σ²."""

    scale: float
    scale_strength: float
    factor_strength: float
    noise_strength: float


ROOT_PRIOR, CHILD_PRIOR = Prior(1, 1, 2, 2), Prior(0.1, 2, 1, 10)


class Design:
    """A table as regressors. `X` has shape (rows, columns), with NaN for a gap and a level's number for text."""

    def __init__(self, X, is_text, y, weight):
        self.X, self.is_text, self.y, self.weight = X, is_text, y, weight / weight.mean()
        enough_rows = min(20, max(1, int(0.4 * np.sqrt(len(y)))))
        regressors = {}  # by (column, level)
        for column in np.flatnonzero(~is_text):
            values, gaps = X[:, column], np.isnan(X[:, column])
            regressors[column, NUMBER] = np.where(gaps, 0, values - np.nanquantile(values, 0.5, method="lower"))
            if gaps.sum() >= enough_rows:
                regressors[column, MISSING] = gaps
        for column in np.flatnonzero(is_text):
            codes = np.nan_to_num(X[:, column], nan=MISSING)
            levels, counts = np.unique(codes, return_counts=True)
            has_many_rare = np.count_nonzero((counts >= 3) & (counts < enough_rows)) >= 10
            for level in levels[(counts >= (3 if has_many_rare else enough_rows)) & (counts < len(y) / 2)]:
                regressors[column, int(level)] = codes == level
        self.terms, self.Z = list(regressors), np.column_stack(list(regressors.values())).astype(float)
        self.columns, self.levels = np.array(self.terms).T
        self.is_indicator, self.is_level = self.levels != NUMBER, is_text[self.columns]
        self.is_rare = self.is_level & (self.Z.sum(axis=0) < enough_rows)
        # The levels of a column are one group, and any other regressor is its own.
        self.groups = np.where(self.is_level, len(self.terms) + self.columns, np.arange(len(self.terms)))
        self.rounding = np.where(self.is_indicator, 0, 1e-12 * np.nanmax(np.abs(X), axis=0)[self.columns])

    def group_sums(self, values):
        return (self.groups[:, None] == self.groups) @ values


class Sample:
    """The rows of one node."""

    def __init__(self, design, rows):
        self.design, self.rows, self.count = design, rows, len(rows)
        self.Z, self.y, self.w = design.Z[rows], design.y[rows], design.weight[rows]
        self.means = np.average(self.Z, axis=0, weights=self.w)
        self.centred = self.Z - self.means
        self.scatter = self.centred.T @ (self.w[:, None] * self.centred)
        variances = self.scatter.diagonal() / self.w.sum()
        self.varies = variances > design.rounding**2 + 1e-11 * self.means**2
        self.variances = variances * self.varies


@dataclass
class Fit:
    """A node's full equation, and what its children and its split's evidence need to know."""

    sample: Sample
    intercept: float
    slopes: np.ndarray
    slope_variances: np.ndarray  # posterior, summed along the path
    noise: float  # σ²
    degrees_of_freedom: float = 0.0  # with its rows' share of its ancestors'
    penalty: float = 0.0
    half_log_determinant: float = 0.0

    def residuals(self, sample):
        return sample.y - self.intercept - sample.Z @ self.slopes

    def error(self, sample):
        return sample.w @ self.residuals(sample) ** 2


def fit_root(design):
    sample, zeros = Sample(design, np.arange(len(design.y))), np.zeros(len(design.terms))
    mean = np.average(sample.y, weights=sample.w)
    constant = Fit(sample, mean, zeros, zeros, np.average((sample.y - mean) ** 2, weights=sample.w) / 2)
    return shrunk_fit(constant, sample, None, ROOT_PRIOR)


def prior_shares(parent, sample, split_column):
    """a_k for each regressor: 0 for one whose coefficient may not change."""
    design, is_root = sample.design, split_column is None
    is_free = sample.varies.copy()
    if not is_root:
        is_free &= ~design.is_rare & ~(design.is_indicator & (sample.means * sample.count < 2.5))
    variances = sample.variances * is_free
    effects = np.sqrt(design.group_sums((parent.slopes**2 + parent.slope_variances) * variances))
    _, firsts = np.unique(design.groups[is_free], return_index=True)
    importance = 0.7 * effects / (effects[is_free][firsts].sum() or 1) + 0.3 / max(len(firsts), 1)
    was_split = (design.columns == split_column) & ~design.is_indicator
    spreads, variances = np.where(is_free, [design.group_sums(variances), variances], np.inf)
    shares = importance / (spreads + 0.1 * design.is_indicator) + was_split / variances

    most = np.clip(sample.count // 20, 24, 256)
    if not is_root and is_free.sum() > most:
        scores = ((sample.w * parent.residuals(sample)) @ sample.centred) ** 2 / (variances * sample.w.sum())
        beyond_chance = np.maximum(scores / parent.noise - 2 * np.log(len(shares) + 3) - 4, 0)
        relevance = is_free * (importance * sample.variances / spreads + was_split + beyond_chance)
        shares[np.argsort(-relevance, kind="stable")[most:]] = 0
    return shares


def shrunk_fit(parent, sample, split_column, prior=CHILD_PRIOR):
    """The parent's equation plus a Bayesian ridge regression of its residuals on these rows."""
    design, w, r = sample.design, sample.w, parent.residuals(sample)
    shares = prior_shares(parent, sample, split_column)
    free, rescaled = shares > 0, parent.slopes * (sample.varies & ~design.is_rare)
    # The directions of change, as slopes on the centred regressors. The step comes first, and has none.
    F = np.column_stack([0 * rescaled, rescaled, np.eye(len(shares))[:, free]])
    U = sample.centred @ F
    U[:, 0] = 1
    a = np.array([0.3, 1 / (np.average(U[:, 1] ** 2, weights=w) or 1), *shares[free]])
    groups = np.array([-2, -1, *design.groups[free]])
    same_group, gram = groups[:, None] == groups, U.T @ (w[:, None] * U)

    g, m, spent = prior.scale, np.ones(len(a)), parent.degrees_of_freedom * sample.count / parent.sample.count
    for _ in range(30):
        s = g * m * a
        inverse = np.linalg.inv(gram + np.diag(1 / s))
        e = inverse @ U.T @ (w * r)
        gamma, error = 1 - inverse.diagonal() / s, w @ (r - U @ e) ** 2
        spare = max(sample.count - spent - gamma.sum(), 0.01)
        expected = min(parent.noise, 100 * error / spare) if spare > 2 else parent.noise
        noise = (error + prior.noise_strength * expected) / (spare + prior.noise_strength)
        new_g = (prior.scale_strength * prior.scale + np.sum(e**2 / (noise * m * a))) / (
            prior.scale_strength + gamma.sum()
        )
        new_m = (prior.factor_strength + same_group @ (e**2 / (noise * new_g * a))) / (
            prior.factor_strength + same_group @ gamma
        )
        if max(abs(new_g / g - 1), *np.abs(new_m / m - 1)) < 0.1:
            break
        g, m = new_g, new_m
    return Fit(
        sample,
        intercept=parent.intercept + e[0] - sample.means @ F @ e,
        slopes=parent.slopes + F @ e,
        slope_variances=parent.slope_variances + noise * F**2 @ inverse.diagonal(),
        noise=noise,
        degrees_of_freedom=spent + gamma.sum(),
        penalty=np.sum(e**2 / s),
        half_log_determinant=np.linalg.slogdet(np.eye(len(s)) + s[:, None] * gram)[1] / 2,
    )


def share_lost_to_shrinkage(fit):
    """The share of a fit's error that rescaling its levels' terms, and its other terms, would remove."""
    sample, design, gain = fit.sample, fit.sample.design, 0.0
    for part in design.is_level & ~design.is_rare, ~design.is_level:
        predictions = sample.centred @ (fit.slopes * part * sample.varies)
        if predictions.any():
            gain += (sample.w @ (predictions * fit.residuals(sample))) ** 2 / (sample.w @ predictions**2)
    return min(gain / fit.error(sample), 0.5)


def log_bayes_factor(parent, children):
    """Of two children against their parent's equation, before the search is charged for."""
    counts, n = np.array([child.sample.count for child in children]), parent.sample.count
    before = np.array([parent.error(child.sample) for child in children]) * (1 - share_lost_to_shrinkage(parent))
    after = np.array([child.error(child.sample) + child.penalty for child in children])
    strength = CHILD_PRIOR.noise_strength
    pseudo_errors = strength * np.array([child.noise for child in children])
    one_variance = n / 2 * np.log(before.sum() / after.sum())
    two_variances = (counts + strength) / 2 @ np.log((before + pseudo_errors) / (after + pseudo_errors))
    fit = max(min(one_variance, two_variances), two_variances - 0.35 * n)

    gains = [c.sample.w * (parent.residuals(c.sample) ** 2 - c.residuals(c.sample) ** 2) for c in children]
    excess = np.maximum(np.concatenate(gains) - 25 * parent.error(parent.sample) / n, 0).sum()
    if excess:
        fit = min(fit, n / 2 * np.log(before.sum() / (after.sum() + excess)))
    return fit - sum(child.half_log_determinant for child in children)


def possible_search_prices(parent, left, column):
    """What the search may be charged for a split. Which it is depends on the slots and the order that found it."""
    design = parent.sample.design
    _, counts = np.unique(design.X[parent.sample.rows, column], return_counts=True)
    too_near_an_end = np.count_nonzero(np.sort(counts).cumsum() < MIN_LEAF)
    cuts = np.arange(max(len(counts) - 1 - 2 * too_near_an_end, 1), len(counts))
    if not design.is_text[column]:
        has_slot_for_each_value = len(np.unique(design.X[:, column])) <= 32
        prices = np.log(cuts if has_slot_for_each_value else np.arange(1, min(len(counts), 33)))
    else:
        on_left = len(np.unique(design.X[left.sample.rows, column]))
        fewer = min(on_left, len(counts) - on_left)
        prices = np.minimum(0.4 * (cuts - 1), fewer * (np.log(len(counts) / fewer) + 1))
    return prices + np.log(design.X.shape[1]) / 2


def goes_left(nodes, node, values):
    """`nodes` are those of a model file."""
    levels, threshold = nodes["left_levels"][node], nodes["threshold"][node]
    is_left = np.isin(values, levels) if levels else values <= (np.inf if threshold is None else threshold)
    return np.where(np.isnan(values), nodes["missing_left"][node], is_left)


def splits_of(nodes):
    """The node, column, left child and right child of each split, from the top down."""
    pairs = enumerate(zip(nodes["feature"], nodes["left"], strict=True))
    return [(node, column, left, left + 1) for node, (column, left) in pairs if column >= 0]


def fit_nodes(design, nodes):
    fits = [fit_root(design)]
    for node, column, _, _ in splits_of(nodes):
        rows = fits[node].sample.rows
        is_left = goes_left(nodes, node, design.X[rows, column])
        fits += [shrunk_fit(fits[node], Sample(design, rows[side]), column) for side in (is_left, ~is_left)]
    return fits


def splits_kept(nodes, evidence, within_one_error=False):
    """The splits of the subtree with the most evidence, or of a smaller one that is nearly as good."""

    def best_subtree(node):
        if nodes["feature"][node] < 0:
            return set()
        splits = {node} | best_subtree(nodes["left"][node]) | best_subtree(nodes["left"][node] + 1)
        return splits if total(splits) > 0 else set()

    def total(splits):
        return sum(evidence[node] for node in splits)

    def branch(node):
        return {node} | branch(nodes["left"][node]) | branch(nodes["left"][node] + 1) if node in kept else set()

    kept = best_subtree(0)
    least = total(kept) - np.sqrt(nodes["count"][0] / 2)
    while within_one_error and kept:
        weakest = min(map(branch, kept), key=lambda splits: total(splits) / len(splits))
        if total(kept - weakest) < least:
            break
        kept -= weakest
    return kept


def debiased_equations(nodes, fits, evidence):
    """For each node, its intercept and then its slopes, less the overshoot of the splits above it."""
    full = np.array([[fit.intercept, *fit.slopes] for fit in fits])
    debiased = full.copy()
    for node, _, *children in splits_of(nodes):
        error_ratio = sum(fits[c].error(fits[c].sample) for c in children) / fits[node].error(fits[node].sample)
        share = 0.3 * np.exp(-max(evidence[node], 0) / 40) * min(error_ratio, 1)
        debiased[children] = debiased[node] + (1 - share) * (full[children] - full[node])
    return debiased


def against_median_levels(sample, slopes):
    """Where every row has one of a column's indicators, the median row's level is the baseline."""
    design, slopes = sample.design, slopes.copy()
    for column in np.flatnonzero(design.is_text):
        own = np.flatnonzero(design.columns == column)
        if sample.Z[:, own].sum() == sample.count:
            ranked = own[np.argsort(slopes[own])]
            slopes[own] -= slopes[ranked[np.argmax(sample.means[ranked].cumsum() > 0.5 + 1e-9)]]
    return slopes


def selected_slopes(fit, parent, slopes):
    """The projection of an equation on those of its terms that pay their price."""
    sample, eligible = fit.sample, np.flatnonzero(slopes)
    scatter = sample.scatter + 10 * sample.w.mean() * parent.sample.scatter / parent.sample.w.sum()
    scatter[eligible, eligible] += 0.5 * fit.noise / (slopes**2 + fit.slope_variances)[eligible]
    doubt = np.minimum(fit.slope_variances * sample.variances * sample.w.sum(), fit.noise)
    prices = np.maximum(1.6**2 * doubt, 0.001 * fit.noise * sample.count)

    def projection(terms):
        short = np.zeros(len(slopes))
        short[terms] = np.linalg.solve(scatter[terms][:, terms], scatter[terms] @ slopes)
        return short

    def loss(terms):
        difference = slopes - projection(terms)
        return difference @ scatter @ difference

    chosen, poor_in_a_row = [], 0
    while True:
        left = loss(chosen)
        worth = {k: (left - loss([*chosen, k])) / prices[k] for k in eligible if k not in chosen and left > prices[k]}
        if not worth:
            break
        best = max(worth, key=worth.get)
        poor_in_a_row = poor_in_a_row + 1 if worth[best] < 0.5 else 0
        if poor_in_a_row > 12:
            break
        chosen.append(best)
    while chosen:
        left = loss(chosen)
        worth = {k: (loss([other for other in chosen if other != k]) - left) / prices[k] for k in chosen}
        if min(worth.values()) >= 1:
            break
        chosen.remove(min(worth, key=worth.get))
    return projection(chosen)


def shown_equations(nodes, fits, evidence, drop_terms=True):
    """For each node, its mean prediction and its slopes, before rounding."""
    design = fits[0].sample.design
    parents, reachable = [fits[0]], [np.ones(len(design.terms), bool)]
    for node, column, _, _ in splits_of(nodes):
        is_left = goes_left(nodes, node, np.where(design.levels == MISSING, np.nan, design.levels))
        is_other = ~design.is_level | (design.columns != column)
        parents += [fits[node], fits[node]]
        reachable += [reachable[node] & (is_other | side) for side in (is_left, ~is_left)]

    equations = []
    for node, equation in enumerate(debiased_equations(nodes, fits, evidence)):
        fit, sample = fits[node], fits[node].sample
        slopes = against_median_levels(sample, equation[1:])
        if drop_terms:
            squares = equation[1:] ** 2 / (fit.slope_variances + 1e-200)
            is_faint = design.group_sums(squares * sample.varies) < 0.5 * design.group_sums(1.0 * sample.varies)
            slopes = slopes * ~((design.group_sums(1.0 * design.is_level) >= 10) & is_faint & (squares < 3**2))
        short, inherited = slopes * sample.varies, design.is_level & (sample.means == 0) & reachable[node]
        if drop_terms:
            short = selected_slopes(fit, parents[node], short)
            inherited &= slopes**2 > 1.5**2 * (fit.noise + fit.slope_variances)
        equations.append((equation[0] + sample.means @ equation[1:], short + slopes * inherited))
    return equations
