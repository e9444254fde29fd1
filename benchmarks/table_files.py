"""Generated CSV files, for the suites that start from a file as a user does."""

import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.tables import as_classes, friedman

SIZES = (200, 20_000, 2_000_000)
ODD_SHAPES = {
    "500 columns, 5,000 rows": {"rows": 5_000, "columns": 500},
    "18 of 20 columns text, 20,000 rows": {"rows": 20_000, "columns": 20, "texts": 18},
    "5,000 levels, 20,000 rows": {"rows": 20_000, "levels": 5_000},
    "50 classes, 20,000 rows": {"rows": 20_000, "classes": 50},
}


@cache
def _folder():
    return tempfile.TemporaryDirectory()


def scratch(name):
    """A path that lasts as long as this process."""
    return Path(_folder().name, name)


@cache
def csv_file(rows, columns=10, texts=1, levels=12, classes=None, seed=0):
    """Friedman's first problem. The first columns are text, whose levels stand for ranges, in no order."""
    X, y = friedman(rows, columns, seed)
    names = pl.Series([f"level {number}" for number in np.random.default_rng(0).permutation(levels)])
    table = pl.DataFrame(X.round(4), [f"x{place}" for place in range(columns)], orient="row")
    table = table.with_columns(
        *(names.gather((X[:, place] * levels).astype(int)).alias(f"x{place}") for place in range(texts)),
        y=y.round(4) if classes is None else "class " + pl.Series(as_classes(y, classes)).cast(pl.String),
    )
    table.write_csv(path := scratch(f"{rows}-{columns}-{texts}-{levels}-{classes}-{seed}.csv"))
    return path
