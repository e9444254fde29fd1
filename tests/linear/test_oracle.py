"""Given the splits that a model tree chose, its equations, evidence and pruning must be the oracle's."""

from functools import cache
from typing import NamedTuple
from unittest import mock

import numpy as np
import polars as pl
import pytest

import cartwheel as cw
from tests.linear import oracle


def document_of(tree):
    """Its model file with every level, so that their codes are the table's."""
    with mock.patch("cartwheel.files.models.shareable", lambda model: model):
        return tree.to_dict()


def grown_with_evidence(table, y, weight, **settings):
    """The model file of the tree before pruning, and the evidence at each node."""
    target = "cartwheel.tree.linear.fitting.supported_splits"
    with (
        mock.patch(target, side_effect=lambda tree, *_, **__: tree.is_split) as pruning,
        mock.patch("cartwheel.tree.nodes.Tree.without_hidden_levels", lambda tree: tree),
    ):
        model = document_of(cw.ModelTree(n_jobs=1, **settings).fit(table, y, weight))
    return model, pruning.call_args.args[1]


def random_table(traits, seed):
    """The table as numbers, which of its columns are text, the target and the weights."""
    random = np.random.default_rng(seed)
    n = 6_000 if "long" in traits else int(random.integers(150, 450))
    a, b, c = random.normal(size=(3, n))
    grade = random.integers(0, 8, n).astype(float)
    numbers, texts = [a, 100 * b + 5_000, a + 0.3 * c, grade], []
    y = 2 * np.abs(a) + b * (1 + (grade > 3)) + 0.3 * grade + 0.4 * b * c
    noise, weight = random.normal(size=n), np.ones(n)
    if "levels" in traits:
        for shares in [0.65, 0.25, 0.1], np.full(5, 1 / 5), random.dirichlet(np.full(12, 3)):
            texts.append(codes := random.choice(len(shares), n, p=shares))
            y += 2 * random.normal(size=len(shares))[codes] + (codes == 1) * 1.5 * b
    if "rare levels" in traits:
        texts.append(codes := random.choice(45, n, p=random.dirichlet(np.full(45, 2))))
        y += 2 * random.normal(size=45)[codes] + 6 * (codes == np.bincount(codes).argmax()) * b
    if "odd level" in traits:
        texts.append(codes := np.where(random.random(n) < 0.2, 7, random.integers(0, 40, n)))
        y = a * np.where(codes == 7, -3, 1)
    if "wide" in traits:
        numbers += list(random.normal(size=(26, n)))
        y += 1.5 * numbers[-1] * np.sign(a) + numbers[-2]
    if "heavy tails" in traits:
        numbers.append(size := random.lognormal(0, 1, n))
        y, noise = y + 0.3 * size**1.5, random.standard_t(3, n)
    if "calm side" in traits:
        y, noise = np.where(grade > 3, a + 2 * b, a), np.where(grade > 3, 0.005, 4) * noise
    if "faint" in traits:
        y = a + 0.25 * np.abs(b)
    if "long" in traits:
        y = np.abs(a) + 0.03 * sum(numbers[4:]) * (a > -0.5)
    if "rounding" in traits:
        numbers.append(np.where(noise > 0, 0.3, 0.1 + 0.2))
    if "weights" in traits:
        weight = 30 * random.lognormal(0, 0.6, n)
    X = np.column_stack(numbers + texts)
    if "gaps" in traits:
        gaps = random.random(X.shape) < np.resize([0.1, 0.01, 0.15, 0], X.shape[1])
        X[gaps], y = np.nan, y + 2 * gaps[:, 0]
    for column in X.T[len(numbers) :]:  # as in the model file, only the levels that occur are numbered
        column[~np.isnan(column)] = np.unique(column[~np.isnan(column)], return_inverse=True)[1]
    return X, np.arange(X.shape[1]) >= len(numbers), y + 0.7 * noise, weight


class Case(NamedTuple):
    data: tuple  # what `fit` takes
    model: dict  # before pruning
    evidence: np.ndarray
    fits: list[oracle.Fit]


TRAITS = [
    "numbers",
    "faint",
    "levels",
    "rare levels, weights",  # without weights, equally common levels tie for the last change allowed
    "odd level, weights",
    "gaps",
    "weights",
    "wide",
    "heavy tails",
    "calm side",
    "rounding",
    "levels, gaps, weights, heavy tails",
]


@cache
def case_for(traits, seed):
    X, is_text, y, weight = random_table(traits.split(", "), seed)
    table = pl.DataFrame(X).fill_nan(None)
    table = table.with_columns(pl.nth(np.flatnonzero(is_text).tolist()).cast(int).cast(str).str.zfill(2).add("th"))
    model, evidence = grown_with_evidence(table, y, weight)
    assert model["nodes"]["weight"][0] == pytest.approx(weight.sum()), "The oracle does not leave out wild rows."
    fits = oracle.fit_nodes(oracle.Design(X, is_text, y, weight), model["nodes"])
    assert [fit.sample.count for fit in fits] == model["nodes"]["count"]
    return Case((table, y, weight), model, evidence, fits)


CASES = [(traits, seed) for traits in TRAITS for seed in range(3)] + [("long, wide", 0)]


@pytest.fixture(params=CASES, ids=str)
def case(request):
    return case_for(*request.param)


def equations_of(model, design):
    """For each node of a model file, its mean prediction and its slope on each of the oracle's regressors."""
    terms, stops = model["terms"], np.cumsum(model["nodes"]["term_count"])
    for intercept, own in zip(model["nodes"]["intercept"], np.split(np.arange(stops[-1]), stops[:-1]), strict=True):
        slopes = np.zeros(len(design.terms))
        for term in own:
            slopes[design.terms.index((terms["feature"][term], terms["level"][term]))] = terms["coefficient"][term]
        yield intercept + sum(terms["coefficient"][term] * terms["mean"][term] for term in own), slopes


def rules_of(nodes, splits):
    return [[nodes[name][node] for name in ("count", "feature", "threshold", "left_levels")] for node in sorted(splits)]


def test_the_evidence_for_each_split_is_its_bayes_factor_less_the_price_of_the_search(case):
    fits = case.fits
    for node, column, left, right in oracle.splits_of(case.model["nodes"]):
        price = oracle.log_bayes_factor(fits[node], [fits[left], fits[right]]) - case.evidence[node]
        assert np.abs(oracle.possible_search_prices(fits[node], fits[left], column) - price).min() < 1e-6


def test_full_equations_are_shrunk_to_their_parents_and_debiased(case):
    model, evidence = grown_with_evidence(*case.data, drop_terms=False)
    expected = oracle.shown_equations(model["nodes"], case.fits, evidence, drop_terms=False)
    found = equations_of(model, design := case.fits[0].sample.design)
    for fit, (mean, slopes), (expected_mean, expected_slopes) in zip(case.fits, found, expected, strict=True):
        # The slope of a column that has gaps and only one value in a node is rounded even so.
        is_rounded = np.array([len(np.unique(values[~np.isnan(values)])) < 2 for values in design.X[fit.sample.rows].T])
        tolerances = np.where((is_rounded & ~design.is_text)[design.columns], 0.00501, 1e-6)
        assert np.isclose(slopes, expected_slopes, rtol=tolerances).all(), slopes - expected_slopes
        assert mean == pytest.approx(expected_mean)


def test_short_equations_keep_the_terms_that_pay(case):
    expected = oracle.shown_equations(case.model["nodes"], case.fits, case.evidence)
    found = equations_of(case.model, case.fits[0].sample.design)
    for fit, (mean, slopes), (expected_mean, expected_slopes) in zip(case.fits, found, expected, strict=True):
        # Numbers are rounded, but a term that should be absent must be exactly 0.
        np.testing.assert_allclose(slopes, expected_slopes, rtol=0.00501)
        assert mean == pytest.approx(expected_mean, abs=0.005 * np.sqrt(fit.noise))


@pytest.mark.parametrize("pruning", ["auto", "1se"])
def test_pruning_keeps_the_subtree_that_the_evidence_supports(case, pruning):
    nodes = document_of(cw.ModelTree(pruning=pruning, n_jobs=1).fit(*case.data))["nodes"]
    kept = oracle.splits_kept(case.model["nodes"], case.evidence, within_one_error=pruning == "1se")
    assert rules_of(nodes, [node for node, *_ in oracle.splits_of(nodes)]) == rules_of(case.model["nodes"], kept)


def test_the_tables_give_pruning_every_kind_of_decision():
    weak_splits_kept = splits_pruned = smaller_within_one_error = 0
    for _, model, evidence, _ in (case_for(*key) for key in CASES):
        nodes = model["nodes"]
        kept = oracle.splits_kept(nodes, evidence)
        weak_splits_kept += sum(evidence[node] < 0 for node in kept)
        splits_pruned += len(oracle.splits_of(nodes)) - len(kept)
        smaller_within_one_error += oracle.splits_kept(nodes, evidence, within_one_error=True) < kept
    assert min(weak_splits_kept, splits_pruned, smaller_within_one_error) > 0
