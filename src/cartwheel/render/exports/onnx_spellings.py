"""The forms of `cartwheel.data.spelling` as RE2 patterns, since ONNX can match a string but hardly change one."""

import unicodedata
from collections.abc import Iterator, Mapping
from datetime import timedelta
from functools import cache

from cartwheel.data.spelling import EPOCH, INNER_SPACES, Form, other_cases

_SPACES = r"[\t-\r\x85\pZ]*"
_MOST_KEYS, _MOST_CHARACTERS = 255, 100_000  # of one pattern, which RE2 limits in size


def key_patterns(tables: Mapping[Form, Mapping[str, float]]) -> Iterator[list[tuple[str, float]]]:
    """For each key, a pattern of the stripped texts that have it, and its code. They come in groups for `any_of`."""
    group: list[tuple[str, float]] = []
    size = 0
    for form, table in tables.items():
        for key, code in table.items():
            if len(group) == _MOST_KEYS or size > _MOST_CHARACTERS:
                yield group
                group, size = [], 0
            group.append((_pattern(form, key), code))
            size += len(group[-1][0])
    if group:
        yield group


def any_of(patterns: list[str]) -> str:
    return f"{_SPACES}(?:{'|'.join(patterns)}){_SPACES}"


def _pattern(form: Form, key: str) -> str:
    if form == "moment":
        return _moment(int(key[1:]))
    if form == "word":
        spaces = "".join(map(_escaped, INNER_SPACES))
        return "".join(f"[{spaces}]+" if letter == " " else _letter(letter, True) for letter in key) + f"[.{spaces}]*"
    pattern = "".join(_letter(letter, False) for letter in key)
    return pattern if form == "trimmed" else pattern + ("0*" if "." in key else "(?:[.]0*)?")


def _moment(microseconds: int) -> str:
    """The moment in UTC, with or without those of its last parts that are zero."""
    moment = EPOCH + timedelta(microseconds=microseconds)
    fraction = f"(?:[.]{f'{moment.microsecond:06}'.rstrip('0')}0*)" + "?" * (not moment.microsecond)
    seconds = f"(?::{moment.second:02}{fraction})" + "?" * (microseconds % 60_000_000 == 0)
    clock = f"(?:[T ]{moment:%H:%M}{seconds}(?:Z|[-+]00(?::?00)?)?)" + "?" * (microseconds % 86_400_000_000 == 0)
    return moment.date().isoformat() + clock


@cache
def _letter(letter: str, any_case: bool) -> str:
    cases = [letter, *other_cases(letter)] if any_case else [letter]
    ways = dict.fromkeys([*cases, *(unicodedata.normalize("NFD", case) for case in cases)])
    pattern = "|".join("".join(map(_escaped, way)) for way in ways)
    return f"(?:{pattern})" if len(ways) > 1 else pattern


def _escaped(letter: str) -> str:
    return letter if letter.isascii() and letter.isalnum() else f"\\x{{{ord(letter):x}}}"
