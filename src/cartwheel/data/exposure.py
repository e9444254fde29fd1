"""Totals over an exposure, such as claims in so many years. They are fitted as rates, weighted by the exposure."""

from typing import Any

import numpy as np
import polars as pl

from cartwheel.arrays import Floats
from cartwheel.data.frames import as_column, is_distributed
from cartwheel.data.targets import numeric_target, refuse_targets, row_weights, target_name, unsigned_weights
from cartwheel.errors import CartwheelError, RowError


def as_rates(y: Any, sample_weight: Any, exposure: Any) -> tuple[Any, Any]:
    """The target and the weights to fit or to score by. With no exposure, they are as given."""
    if exposure is None:
        return y, sample_weight
    if is_distributed(y) or is_distributed(exposure):
        if type(y) is not type(exposure):
            raise CartwheelError("On Dask, y and exposure must be both series of one table, or both arrays.")
        weight = exposure if sample_weight is None else exposure * sample_weight
        if hasattr(y, "map_blocks"):
            return y.map_blocks(_partition_rates, exposure, dtype=float, meta=np.empty(0)), weight
        return y.map_partitions(_partition_rates, exposure, meta=(y.name, float)), weight
    rates, exposures = _rates(y, exposure)
    if not exposures.any():
        raise CartwheelError("The exposure is zero in every row.")
    weight = row_weights(sample_weight, len(rates))
    return pl.Series(target_name(y) or "", rates), exposures if weight is None else exposures * weight


def as_totals(rates: Any, exposure: Any) -> Any:
    """Predictions for one unit of exposure, as those for the given exposures."""
    if exposure is None:
        return rates
    return rates * (exposure if is_distributed(rates) else _exposures(exposure, len(rates)))


def _exposures(exposure: Any, row_count: int) -> Floats:
    return unsigned_weights(
        np.full(row_count, exposure) if np.isscalar(exposure) else exposure, row_count, "The exposure"
    )


def _rates(y: Any, exposure: Any) -> tuple[Floats, Floats]:
    totals = numeric_target(y, 0 if y is None else len(as_column(y)))
    exposures = _exposures(exposure, len(totals))
    refuse_targets(y, (exposures == 0) & (totals != 0), "not zero, though the exposure is,", "Correct one of them.")
    # A row with no exposure has no weight. Any loss allows it the rate 1.
    return np.divide(totals, exposures, out=np.ones(len(totals)), where=exposures > 0), exposures


def _partition_rates(y: Any, exposure: Any) -> Any:
    try:
        return y * 0.0 + (_rates(y, exposure)[0] if len(y) else 0)
    except RowError as error:
        raise CartwheelError(str(error.within("one partition"))) from None
