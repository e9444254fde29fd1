"""Reading files and encoding tables."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

import cartwheel as cw
from benchmarks.measure import SHARED, Figure, best_time, race
from cartwheel.data.encoding import learn


def table(kind, rows=1_000_000):
    """Twenty columns."""
    random = np.random.default_rng(0)
    if kind != "mixed":
        numbers = random.normal(size=(rows, 20))
        return pl.DataFrame(numbers.round(6) if kind == "6 decimals" else numbers)
    columns = {f"price {place}": random.normal(50, 20, rows).round(2) for place in range(9)}
    columns |= {f"count {place}": random.integers(0, 10 ** (place + 1), rows) for place in range(6)}
    for place, count in enumerate((3, 10, 30, 100, 300)):
        levels = pl.Series([f"level {level}" for level in range(count)])
        columns[f"group {place}"] = levels.gather(random.integers(0, count, rows))
    return pl.DataFrame(columns)


def saved(folder, kind, rows=1_000_000):
    path = Path(folder, "table.csv")
    table(kind, rows).write_csv(path)
    return path


def read_race(work, path):
    return race(work, lambda: cw.read_table(path), {"pandas": lambda: pd.read_csv(path)})


def case_read():
    with tempfile.TemporaryDirectory() as folder:
        for kind in ("6 decimals", "17 digits", "mixed"):
            yield read_race(f"Read a 1M x 20 CSV, {kind}", saved(folder, kind))
    yield read_race("Read ames.csv, 2,930 x 74", SHARED / "regression" / "ames.csv")


def case_growth():
    peak = (
        "import re, sys, cartwheel; cartwheel.read_table(sys.argv[1]); "
        "print(re.search(r'VmHWM:\\s*(\\d+)', open('/proc/self/status').read())[1])"
    )
    with tempfile.TemporaryDirectory() as folder:
        for rows in (100_000, 300_000, 1_000_000):
            path = saved(folder, "mixed", rows)
            cw.read_table(path)
            kilobytes = int(subprocess.check_output([sys.executable, "-c", peak, path]))
            seconds = best_time(lambda path=path: cw.read_table(path), budget=1)[0]
            yield Figure(
                f"Read a {rows:,} x 20 CSV, mixed", seconds, note=f"{kilobytes >> 10} MB at the process's peak"
            )


def case_encode():
    for kind in ("17 digits", "mixed"):
        frame = table(kind)
        for library, X in {"polars": frame, "pandas": frame.to_pandas()}.items():
            yield Figure(f"Encode 1M x 20 from {library}, {kind}", best_time(lambda X=X: learn(X), budget=1)[0])
