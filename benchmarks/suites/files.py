"""Reading and writing files, and encoding tables."""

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
from cartwheel.files.read_options import ReadOptions
from cartwheel.files.writing.tables import write_table
from cartwheel.workflows.predicting import Predictions


def table(kind, rows=1_000_000):
    """Twenty columns, but for the wide kind."""
    random = np.random.default_rng(0)

    def levels(count):
        return pl.Series([f"level {level}" for level in range(count)]).gather(random.integers(0, count, rows))

    if kind in ("6 decimals", "17 digits", "wide"):
        numbers = random.normal(size=(rows, 500 if kind == "wide" else 20))
        return pl.DataFrame(numbers if kind == "17 digits" else numbers.round(6))
    if kind == "text":
        counts = (2, 3, 5, 10, 30, 100, 300, 1_000, 5_000, 100_000) * 2
        return pl.DataFrame({f"group {place}": levels(count) for place, count in enumerate(counts)})
    columns = {f"price {place}": random.normal(50, 20, rows).round(2) for place in range(9)}
    columns |= {f"count {place}": random.integers(0, 10 ** (place + 1), rows) for place in range(6)}
    columns |= {f"group {place}": levels(count) for place, count in enumerate((3, 10, 30, 100, 300))}
    mixed = pl.DataFrame(columns)
    if kind == "30% missing":
        return pl.DataFrame([column.set(pl.Series(random.random(rows) < 0.3), None) for column in mixed])
    if kind == "dates":
        moments = pl.Series(random.integers(1.5e9, 1.7e9, rows) * 10**6).cast(pl.Datetime("us"))
        return mixed[:, 3:].with_columns(day=moments.dt.date(), start=moments, end=moments.reverse())
    return mixed


def saved(folder, kind, rows=1_000_000, **form):
    path = Path(folder, "table.csv")
    table(kind, rows).write_csv(path, **form)
    return path


def read_race(work, path, **settings):
    """pandas is told what we work out: the separator, the decimal mark, and which columns are dates."""
    return race(work, lambda: cw.read_table(path), {"pandas": lambda: pd.read_csv(path, **settings)}, budget=1)


def case_read():
    with tempfile.TemporaryDirectory() as folder:
        for kind in ("6 decimals", "17 digits", "mixed"):
            yield read_race(f"Read a 1M x 20 CSV, {kind}", saved(folder, kind))
        for rows in (200, 20_000, 2_000_000):
            yield read_race(f"Read a {rows:,} x 20 CSV, mixed", saved(folder, "mixed", rows))
    yield read_race("Read ames.csv, 2,930 x 74", SHARED / "regression" / "ames.csv")


def case_shapes():
    dates = {"parse_dates": ["day", "start", "end"]}
    american = {"date_format": "%m/%d/%Y", "datetime_format": "%m/%d/%Y %H:%M"}
    shapes = {
        "only text": ("text", {}, {}),
        "30% missing": ("30% missing", {}, {}),
        "ISO dates and times": ("dates", {"datetime_format": "%F %T"}, dates),
        "American dates and times": ("dates", american, dates),
        "three decimals throughout": ("mixed", {"float_precision": 3}, {}),
        "separated by spaces": ("6 decimals", {"separator": " "}, {"sep": r"\s+"}),
        "all quoted": ("mixed", {"quote_style": "always"}, {}),
        "Windows line ends": ("mixed", {"line_terminator": "\r\n"}, {}),
        "decimal commas": ("mixed", {"separator": ";", "decimal_comma": True}, {"sep": ";", "decimal": ","}),
    }
    with tempfile.TemporaryDirectory() as folder:
        yield read_race("Read a 20,000 x 500 CSV", saved(folder, "wide", 20_000))
        for name, (kind, form, settings) in shapes.items():
            yield read_race(f"Read a 200,000 x 20 CSV, {name}", saved(folder, kind, 200_000, **form), **settings)


def case_first_read():
    """Most processes read one file."""

    def seconds(module, function, path):
        script = f"import sys, time; start = time.perf_counter(); import {module}; {module}.{function}(sys.argv[1])"
        command = [sys.executable, "-c", f"{script}; print(time.perf_counter() - start)", path]
        return min(float(subprocess.check_output(command)) for _ in range(3))

    with tempfile.TemporaryDirectory() as folder:
        for kind, rows in (("mixed", 200), ("mixed", 1_000_000), ("6 decimals", 1_000_000)):
            path = saved(folder, kind, rows)
            ours, theirs = seconds("cartwheel", "read_table", path), seconds("pandas", "read_csv", path)
            yield Figure(f"Import, then read a {rows:,} x 20 CSV, {kind}", ours, "pandas", theirs)


def case_formats():
    with tempfile.TemporaryDirectory() as folder:
        table("mixed").write_parquet(parquet := Path(folder, "table.parquet"))
        yield race("Read 1M x 20 Parquet", lambda: cw.read_table(parquet), {"pandas": lambda: pd.read_parquet(parquet)})
        table("mixed", 10_000).write_excel(book := Path(folder, "table.xlsx"))
        yield race("Read a 10,000 x 20 workbook", lambda: cw.read_table(book), {"pandas": lambda: pd.read_excel(book)})


def case_predictions():
    """From a CSV file to a file of its rows and their predictions. pandas reads and writes around the same model."""
    training = table("mixed", 5_000)
    tree = cw.RegressionTree(max_depth=6, pruning=None).fit(training[:, 1:], training[:, 0])
    with tempfile.TemporaryDirectory() as folder:
        for suffix, method, rows in (
            ("csv", "to_csv", 200_000),
            ("parquet", "to_parquet", 200_000),
            ("xlsx", "to_excel", 5_000),
        ):
            source, output = saved(folder, "mixed", rows), Path(folder, f"predicted.{suffix}")

            def ours(source=source, output=output):
                write_table(Predictions(tree.model_, source, ReadOptions()), output)

            def theirs(source=source, output=output, method=method):
                frame = pd.read_csv(source)
                getattr(frame.assign(prediction=tree.predict(frame)), method)(output, index=False)

            yield race(f"Predict from a {rows:,} x 20 CSV to {suffix}", ours, {"pandas": theirs}, budget=1)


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
