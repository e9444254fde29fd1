"""Dates as people write them, with or without a time and an offset from UTC."""

import re

import polars as pl

from cartwheel.files.reading.cells import first_values

_MONTHS = ["january", "february", "march", "april", "may", "june"]
_MONTHS += ["july", "august", "september", "october", "november", "december"]
_MONTH_NUMBERS = {"sept": 9} | {name[:size]: number for number, name in enumerate(_MONTHS, 1) for size in (3, 9)}
_WEEKDAY = r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
_TIME = (
    r"(?:(?:t|,? +)(?<H>\d\d?):(?<M>\d\d)(?::(?<S>\d\d)(?:[.,](?<f>\d+))?)? ?(?<half>[ap]m)?"
    r" ?(?<zone>z|utc|gmt|[-+]\d\d(?::?\d\d)?)?)?"
)
_REGULAR = re.compile(r"(?:\d{4}-\d\d-\d\d|\d\d([-/.])\d\d\1\d{4})(?:([T ])\d\d:\d\d(:\d\d(\.\d+)?)?(Z?))?")
_FIRST_ROWS = 200
# In microseconds. polars would take the 24 of 25/03/24 for a year of antiquity.
_YEAR_1000, _YEAR_10000 = -30_610_224_000 * 10**6, 253_402_300_800 * 10**6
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
    if readings := _regular_readings(cells):
        return readings
    # Days and times repeat far more often than moments do, so each different one is parsed once.
    has_times = cells.str.contains(":", literal=True).any()
    days = cells.str.replace(r"([tT]|,? +)[0-9]{1,2}:.*", "") if has_times else cells
    each_day = days.unique()
    midnights = {order: days.replace_strict(each_day, found) for order, found in _midnights(each_day).items()}
    if not has_times:
        return midnights
    times = cells.str.strip_prefix(days)
    spans = times.replace_strict(each_time := times.unique(), _spans(each_time.str.to_lowercase()))
    return {order: found + spans for order, found in midnights.items()}


def date_if_possible(moments: pl.Series) -> pl.Series:
    """The column as dates if all its times are midnight, since a workbook cannot tell the two apart."""
    is_midnight = all((part.cast(pl.Int64) % 86_400_000_000 == 0).all() for part in (moments.head(20), moments))
    return moments.cast(pl.Date) if is_midnight else moments


def _regular_readings(cells: pl.Series) -> dict[str, pl.Series] | None:
    """The readings of a column whose cells all have one fixed-width format, which polars parses; else None."""
    if not (match := _REGULAR.fullmatch("".join(first_values(cells, 1)))) or (cells < "0").any():
        return None
    delimiter, gap, seconds, fraction, zone = match.groups("")
    time = f"{gap}%H:%M{':%S' * bool(seconds)}{'%.f' * bool(fraction)}{zone}" * bool(gap)

    def read(day: str) -> pl.Series:
        parse = pl.first().str.to_datetime(day + time, time_unit="us", strict=False, cache=False)
        start = cells.head(_FIRST_ROWS)
        if delimiter and (found := start.to_frame().select(parse).to_series()).null_count() > start.null_count():
            return found.extend_constant(None, len(cells) - len(start))  # this order is ruled out already
        return cells.to_frame().lazy().select(parse).collect().to_series()

    day_first = read(f"%d{delimiter}%m{delimiter}%Y" if delimiter else "%Y-%m-%d")
    month_first = read(f"%m{delimiter}%d{delimiter}%Y") if delimiter else day_first
    best = min(day_first, month_first, key=pl.Series.null_count)
    micros = best.cast(pl.Int64)
    if best.null_count() > cells.null_count() or ((micros < _YEAR_1000) | (micros >= _YEAR_10000)).any():
        return None
    return {"day-first": day_first, "month-first": month_first}


def _midnights(days: pl.Series) -> dict[str, pl.Series]:
    days = days.str.to_lowercase().str.replace(_WEEKDAY, "")
    day_first = month_first = pl.repeat(None, len(days), dtype=pl.Datetime("us"), eager=True)
    for pattern in _CERTAIN + _EITHER:
        if days.str.contains(pattern).any():
            parts = days.str.extract_groups(pattern + "$").struct.unnest()
            found = _dates(parts, "d", "m")
            day_first = day_first.fill_null(found)
            month_first = month_first.fill_null(_dates(parts, "m", "d") if pattern in _EITHER else found)
    return {"day-first": day_first, "month-first": month_first}


def _number(name: str) -> pl.Expr:
    return pl.col(name).cast(pl.Int64, strict=False)


def _dates(parts: pl.DataFrame, day: str, month: str) -> pl.Series:
    year = _number("y")
    year = pl.when(pl.col("y").str.len_bytes() == 2).then(1969 + (year + 31) % 100).otherwise(year)  # as POSIX does
    month_number = _number(month).fill_null(pl.col(month).replace_strict(_MONTH_NUMBERS, default=None))
    date = pl.format("{}-{}-{}", year, month_number, _number(day)).str.to_datetime("%F", time_unit="us", strict=False)
    return parts.select(pl.when(year >= 1000).then(date)).to_series()


def _spans(times: pl.Series) -> pl.Series:
    """Each time of day as a duration from midnight in UTC, or null if it is no time."""
    hour, minute, second = (_number(name).fill_null(0) for name in "HMS")
    hour = pl.when(pl.col("half").is_null()).then(hour).otherwise(hour % 12 + 12 * (pl.col("half") == "pm"))
    zone = pl.col("zone").str.replace(":", "").str.pad_end(5, "0").cast(pl.Int64, strict=False).fill_null(0)
    minutes = hour * 60 + minute - zone.sign() * (zone.abs() // 100 * 60 + zone.abs() % 100)
    fraction = pl.col("f").str.pad_end(6, "0").str.head(6).cast(pl.Int64, strict=False).fill_null(0)
    span = pl.duration(minutes=minutes, seconds=second, microseconds=fraction, time_unit="us")
    valid = pl.col("all").is_not_null() & (hour <= 24) & (minute < 60) & (second <= 60)
    return times.str.extract_groups(f"^(?<all>{_TIME})$").struct.unnest().select(pl.when(valid).then(span)).to_series()
