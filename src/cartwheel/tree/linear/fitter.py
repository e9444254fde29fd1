"""Equations fitted as the settings ask."""

from dataclasses import dataclass

import numpy as np

from cartwheel.arrays import Array, Floats, Integers
from cartwheel.tree.linear import fits as fitting
from cartwheel.tree.linear.fits import errors_of, flat_fit, forgone_shares, plain_fits, shrunk_fits
from cartwheel.tree.linear.regressors import CONSTANT, Regressors
from cartwheel.tree.linear.terms import shortened
from cartwheel.tree.settings import TreeSettings

# A child changes at most so many of its parent's coefficients: the fewest in a trial, and else as its rows allow.
_FEWEST_CHANGES, _MOST_CHANGES = 24, 256
_ROWS_PER_CHANGE = 20
_TRIAL_ROUNDS = 3


@dataclass(frozen=True)
class Fitter:
    regressors: Regressors
    settings: TreeSettings

    def root(self, moments: Floats, counts: Integers) -> Array:
        flat, regressors = flat_fit(moments, counts), self.regressors
        if isinstance(self.settings.ridge, str):
            own = np.array([CONSTANT])
            fits = shrunk_fits(regressors, moments, counts, flat, own, fitting.ROOT_PRIOR, len(regressors))
            fits["forgone"] = forgone_shares(regressors, moments, fits)
        else:
            fits = plain_fits(regressors, moments, counts, flat, self.settings.ridge)
        return self._capped(fits, moments, flat)

    def children(self, moments: Floats, counts: Integers, parents: Array, features: Integers, trial: bool) -> Array:
        """Two for each parent, which is split on its feature. A `trial` is quicker and rougher."""
        return self.sides(moments, counts, parents.repeat(2), features.repeat(2), trial)

    def sides(self, moments: Floats, counts: Integers, parents: Array, features: Integers, trial: bool) -> Array:
        """One child for each parent."""
        regressors = self.regressors
        if isinstance(self.settings.ridge, str):
            prior = fitting.CHILD_PRIOR._replace(rounds=_TRIAL_ROUNDS) if trial else fitting.CHILD_PRIOR
            most = np.clip(counts // _ROWS_PER_CHANGE, _FEWEST_CHANGES, _FEWEST_CHANGES if trial else _MOST_CHANGES)
            fits = shrunk_fits(regressors, moments, counts, parents, regressors.own[features], prior, most)
            if not trial:
                fits["forgone"] = forgone_shares(regressors, moments, fits)
        else:
            fits = plain_fits(regressors, moments, counts, parents, self.settings.ridge)
        return self._capped(fits, moments, parents)

    def shortened(self, moments: Floats, parent_moments: Floats, fits: Array) -> Floats:
        drop, most = self.settings.drop_terms, self.settings.max_terms
        return shortened(self.regressors, moments, parent_moments, fits, drop, most)

    def _capped(self, fits: Array, moments: Floats, parents: Array) -> Array:
        """Under `max_terms`, errors are those of the capped equations, so that splits make up for missing terms."""
        if self.settings.max_terms is not None:
            fits["capped"] = self.shortened(moments, moments, fits)
            loss = np.maximum(errors_of(fits["capped"], moments) - fits["error"], 0)
            fits["error"] += loss
            fits["penalised"] += loss
            fits["inherited"] = np.maximum(errors_of(parents["capped"], moments), fits["rounding"])
        return fits
