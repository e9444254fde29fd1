"""Text in a column that held numbers, booleans or dates in training."""

import math
import re
from collections.abc import Collection
from datetime import UTC, datetime

from cartwheel.data.schema import DAY, Column
from cartwheel.data.spelling import EPOCH, GAPS, word_of

BOOLEANS = {"true": True, "false": False}
# Only where training showed a boolean. Otherwise these stay the user's own words, which read better in a rule.
LOOSE_BOOLEANS = BOOLEANS | {
    word: truth
    for pair in ("yes no", "y n", "t f", "1 0", "1.0 0.0")
    for word, truth in zip(pair.split(), (True, False), strict=True)
}
# A time of day or a duration as Python, pandas and databases print it: 13:05, -01:30:00, "2 days, 0:00:01.5".
_SPAN = re.compile(r"(?:(-?\d+) days?,? ?)?(?:([-+]?)(\d+):(\d\d)(?::(\d\d(?:\.\d+)?))?)?", re.ASCII)


def truth_words(column: Column) -> dict[str, bool]:
    """The lower-case words that are 0 or 1 in the column."""
    return {"boolean": LOOSE_BOOLEANS, "number": BOOLEANS}.get(column.kind, {})


def parsed(text: str, column: Column, na_words: Collection[str]) -> float:
    """The text's value in the column's encoding, or a ValueError. `na_words` are as `word_of` gives them."""
    text = text.strip()
    if (lower := text.lower()) in GAPS or (na_words and word_of(text) in na_words):
        return math.nan
    if column.kind in ("date", "datetime"):
        moment = datetime.fromisoformat(text)
        seconds = (moment.replace(tzinfo=moment.tzinfo or UTC) - EPOCH).total_seconds()
        return seconds // DAY if column.kind == "date" else seconds
    if column.subtype and (span := _SPAN.fullmatch(text)):
        days, sign, hours, minutes, rest = span.groups("0")
        microseconds = (int(hours) * 60 + int(minutes)) * 60_000_000 + round(float(rest) * 1e6)
        return (int(days) * DAY * 1_000_000 + (-microseconds if sign == "-" else microseconds)) / 1e6
    return float(truth_words(column).get(lower, text))
