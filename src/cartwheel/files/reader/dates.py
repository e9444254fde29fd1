"""Dates as people write them, with or without a time and an offset from UTC."""

import polars as pl

# Enough to pass over columns that hold no date, without the cost of parsing them.
DATE_HINT = r"\d[-/.年]\s?\d\d?[-/.月]\s?\d|(?i:(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W{0,2}\d)"

_MONTHS = ["january", "february", "march", "april", "may", "june"]
_MONTHS += ["july", "august", "september", "october", "november", "december"]
_MONTH_NUMBERS = {"sept": 9} | {name[:size]: number for number, name in enumerate(_MONTHS, 1) for size in (3, 9)}
_WEEKDAY = r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
_TIME = (
    r"(?:(?:t|,? +)(?<H>\d\d?):(?<M>\d\d)(?::(?<S>\d\d)(?:[.,](?<f>\d+))?)? ?(?<half>[ap]m)?"
    r" ?(?<zone>z|utc|gmt|[-+]\d\d(?::?\d\d)?)?)?$"
)
_ISO = {"": "%F", r" \d\d:\d\d:\d\d(\.\d+)?": "%F %T%.f", r"T\d\d:\d\d:\d\d(\.\d+)?": "%FT%T%.f"}
_YEAR = r"(?<y>\d{4}|\d\d)"
_CERTAIN = [
    r"^(?<y>\d{4})[-/.年] ?(?<m>\d\d?)[-/.月] ?(?<d>\d\d?)日?",
    rf"^(?<d>\d\d?)(?:st|nd|rd|th|\.)?[-/ ]?(?<m>[a-z]{{3,9}})[.,]?[-/ ]?{_YEAR}",
    rf"^(?<m>[a-z]{{3,9}})\.?[-/ ](?<d>\d\d?)(?:st|nd|rd|th)?,?[-/ ]{_YEAR}",
]
_EITHER = [
    rf"^(?<d>\d\d?)[-/](?<m>\d\d?)[-/]{_YEAR}",
    r"^(?<d>\d\d?)\. ?(?<m>\d\d?)\. ?(?<y>\d{4})",
    r"^(?<d>\d\d)\.(?<m>\d\d)\.(?<y>\d\d)",  # padded, unlike the version 1.2.10
]


def date_readings(cells: pl.Series) -> dict[str, pl.Series]:
    """The moments in each order, in UTC where they have an offset, with null for a cell that is then no date."""
    for pattern, form in _ISO.items():
        if cells.str.contains(rf"(?-u)^[12]\d{{3}}-\d\d-\d\d{pattern}$").all():
            moments = cells.str.to_datetime(form, time_unit="us", strict=False)
            return {"day-first": moments, "month-first": moments}
    distinct = cells.unique()
    if 2 * len(distinct) < len(cells) > 10_000:
        return {order: cells.replace_strict(distinct, moments) for order, moments in date_readings(distinct).items()}
    text = cells.str.to_lowercase().str.replace(_WEEKDAY, "")
    day_first = month_first = pl.repeat(None, len(cells), dtype=pl.Datetime("us"), eager=True)
    for pattern in _CERTAIN + _EITHER:
        if day_first.has_nulls() and text.str.contains(pattern).any():
            parts = text.str.extract_groups(pattern + _TIME).struct.unnest()
            moments = _moments(parts, "d", "m")
            day_first = day_first.fill_null(moments)
            month_first = month_first.fill_null(_moments(parts, "m", "d") if pattern in _EITHER else moments)
    return {"day-first": day_first, "month-first": month_first}


def date_if_possible(moments: pl.Series) -> pl.Series:
    """Workbooks cannot tell a date from its midnight, so neither does any other file."""
    return moments.dt.date() if (moments.dt.truncate("1d") == moments).all() else moments


def _moments(parts: pl.DataFrame, day: str, month: str) -> pl.Series:
    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64, strict=False)

    year = number("y")
    year = pl.when(pl.col("y").str.len_bytes() == 2).then(1969 + (year + 31) % 100).otherwise(year)  # as POSIX does
    month_number = number(month).fill_null(pl.col(month).replace_strict(_MONTH_NUMBERS, default=None))
    date = pl.format("{}-{}-{}", year, month_number, number(day)).str.to_datetime(
        "%Y-%m-%d", time_unit="us", strict=False
    )
    hour = number("H").fill_null(0)
    hour = pl.when(pl.col("half").is_null()).then(hour).otherwise(hour % 12 + 12 * (pl.col("half") == "pm"))
    zone = pl.col("zone").str.replace(":", "").str.pad_end(5, "0").cast(pl.Int64, strict=False).fill_null(0)
    minutes = hour * 60 + number("M").fill_null(0) - zone.sign() * (zone.abs() // 100 * 60 + zone.abs() % 100)
    fraction = pl.col("f").str.pad_end(6, "0").str.head(6).cast(pl.Int64, strict=False).fill_null(0)
    time = pl.duration(minutes=minutes, seconds=number("S").fill_null(0), microseconds=fraction, time_unit="us")
    valid = (hour <= 24) & (number("M").fill_null(0) < 60) & (number("S").fill_null(0) <= 60) & (year >= 1000)
    return parts.select(pl.when(valid).then(date + time)).to_series()
