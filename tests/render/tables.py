"""Tables with every kind of column, and with names and levels that would break a careless export."""

import numpy as np
import polars as pl

TEXT, NUMBER, CHINESE = 'it\'s "x" <b> $a$', "a:b; -- %s {0}", "花瓣长度"
LEVELS = [
    "a,b",
    "O'Hara",
    'say "hi"',
    "back\\slash\\",
    "<i>&amp;</i>",
    "$1^$",
    "北京",
    " padded ",
    "two\nlines",
    "7",
    "true",
]


def mixed(count, seed=0, gaps=0.1):
    """Features, and a numeric target that depends on each of them and on its gaps."""
    rng = np.random.default_rng(seed)
    codes, days = rng.integers(len(LEVELS), size=count), rng.integers(-400, 20_000, count)
    moments = 1_700_000_000_000_000 + rng.integers(0, 3_000_000, count)
    numbers, flags = rng.normal(size=(2, count)), rng.random(count) < 0.5
    columns = {
        TEXT: pl.Series(LEVELS).gather(codes),
        NUMBER: pl.Series(numbers[0]),
        CHINESE: pl.Series(1e9 + numbers[1]),
        "true": pl.Series(flags),
        "day": pl.Series(days).cast(pl.Date),
        "prediction": pl.Series(moments).cast(pl.Datetime("us", "America/New_York")),
    }
    effects = [
        codes * 7 % 5,
        2 * np.abs(numbers[0]),
        numbers[1] * (1 + 2 * flags),
        2.0 * flags,
        days / 5e3,
        moments % 1e8 / 1e6,
    ]
    target = 50 + rng.normal(size=count) / 10
    for (name, column), effect in zip(columns.items(), effects, strict=True):
        absent = rng.random(count) < gaps
        columns[name] = column.scatter(np.flatnonzero(absent), None)
        target += np.where(absent, 6, effect)
    return pl.DataFrame(columns), pl.Series("$price$ <y>", target)


def classes_of(target):
    return pl.Series("kind", LEVELS[1:7]).gather(np.argsort(np.argsort(target)) * 6 // len(target))


def strangers(count=600):
    """Rows with gaps of each spelling, unseen and respelled levels, and numbers far outside the training range."""
    table, _ = mixed(count, seed=1, gaps=0.2)
    odd = ["new", "", " ", "  O'Hara ", "padded", "7.0", "TRUE", "A,B"]
    return table.with_columns(
        table[TEXT].scatter(np.arange(20 * len(odd)), odd * 20),
        table[NUMBER].scatter(np.arange(0, 300, 5), [np.nan, 1e6, -1e6] * 20),
    )
