import warnings

import polars as pl
from cubist import Cubist


def table_for(X):
    """As pandas, with plain names and levels: Cubist's file format cannot hold every character."""
    if not isinstance(X, pl.DataFrame):
        return X
    coded = X.with_columns(
        pl.format("v{}", pl.col(name).rank("dense")).alias(name) for name in X.select(pl.col(pl.String)).columns
    )
    return coded.rename({name: f"c{place}" for place, name in enumerate(X.columns)}).to_pandas()


def fit(X, y):
    with warnings.catch_warnings(action="ignore"):
        return Cubist(random_state=0).fit(X, y)
