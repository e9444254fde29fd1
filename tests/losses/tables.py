import numpy as np
import polars as pl


def policies(row_count=3_000, seed=0):
    """A table with two regimes, and the log of its rate or odds."""
    rng = np.random.default_rng(seed)
    age, power, area = rng.integers(18, 80, row_count), rng.normal(size=row_count), rng.integers(3, size=row_count)
    linear = np.where(age < 35, 0.6 + 0.9 * power, -0.5 - 0.5 * power) + 0.5 * (area == 1)
    columns = {"age": age, "power": power.round(2), "area": np.array(["north", "city", "coast"])[area]}
    table = pl.DataFrame(columns | {"noise": rng.random(row_count).round(3)})
    return table.with_columns(pl.when(pl.col("noise") > 0.05).then("power")), linear, rng


def counts(row_count=3_000, seed=0):
    X, linear, rng = policies(row_count, seed)
    years = rng.uniform(0.1, 2, row_count).round(2)
    return X, pl.Series("claims", rng.poisson(years * np.exp(linear))), pl.Series("years", years)


def amounts(row_count=3_000, seed=0):
    X, linear, rng = policies(row_count, seed)
    return X, pl.Series("cost", rng.gamma(2, 100 * np.exp(linear)))


def classes(count=2, row_count=3_000, seed=0):
    X, linear, rng = policies(row_count, seed)
    scores = np.outer(2 * linear, np.arange(count)) + rng.gumbel(size=(row_count, count))
    return X, pl.Series("risk", np.array(["a", "b", "c", "d"])[scores.argmax(axis=1)])
