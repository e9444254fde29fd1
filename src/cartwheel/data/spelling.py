"""Which texts are the same level, and which stand for a missing value.

A *form* reduces a text to a key, and texts with one key are one level. SQL and ONNX compute the same forms, so each
is limited to what all their engines can do exactly.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import cache
from typing import Literal

Form = Literal["trimmed", "decimal", "moment", "word"]
Key = tuple[Form, str]

# Unicode's White_Space, which is what polars strips from a cell.
SPACES = "\t\n\v\f\r \x85\xa0\u1680" + "".join(map(chr, range(0x2000, 0x200B))) + "\u2028\u2029\u202f\u205f\u3000"
INNER_SPACES = " \t\n\r\xa0"
FEW_LEVELS = 2_000  # from this many, a column is names or codes, in which letter case may count

SPREADSHEET_ERRORS = frozenset({"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"})
# Missing in a column of text. The letter case is fixed, since Na is sodium and Nan a name.
NA_VALUES = SPREADSHEET_ERRORS | {
    *("NA", "na", "N/A", "n/a", "N/a", "N.A.", "n.a.", "<NA>", "NaN", "nan", "NAN", "NaT"),
    *("NULL", "null", "Null", "(null)", "\\N", "?"),
}
# Missing among numbers, dates and booleans, in any letter case.
GAPS = frozenset(
    {
        "",
        "n.a",
        "-nan",
        "none",
        "nil",
        "missing",
        "-",
        "--",
        "---",
        "–",
        "—",
        ".",
        "..",
        "...",
        "#na",
        "#n/a n/a",
        "#nv",
    }
    | {text.lower() for text in NA_VALUES}
)

# These patterns mean the same to Python, RE2 and PostgreSQL.
DECIMAL = "-?[0-9:]+[.][0-9]*"  # a number or a time of day, with a fraction
ZONE = "(Z|[-+][0-9]{2}(:?[0-9]{2})?)"
CLOCK = "[T ][0-2][0-9]:[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)?"
MOMENT = f"[0-9]{{4}}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])({CLOCK}{ZONE}?)?"

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_DECIMAL, _MOMENT, _INNER_SPACES = re.compile(DECIMAL), re.compile(MOMENT), re.compile(f"[{INNER_SPACES}]+")
_DIGITS, _EXPONENT = re.compile("-?[0-9:]+"), re.compile("-?[0-9]([.][0-9]+)?e[-+][0-9]{2,3}")
_TRUTHS: dict[Key, Key] = {("decimal", "1"): ("word", "true"), ("decimal", "0"): ("word", "false")}
_TRUTHS |= {word: number for number, word in _TRUTHS.items()}
_REGIONS = {"EU", "EMEA", "APAC", "LATAM"}  # beside which NA is North America
_NOT_CODES = {"NO", "OK", "AM", "PM"}


def trimmed(text: str) -> str:
    """Without spaces around it, and with accents composed."""
    return unicodedata.normalize("NFC", text.strip(SPACES))


def decimal_key(text: str) -> str:
    """Without the zeros that end a fraction: 0.50 is 0.5, and 7.0 is 7."""
    text = text.strip(SPACES)
    return text.rstrip("0").rstrip(".") if _DECIMAL.fullmatch(text) else text


def moment_key(text: str) -> str | None:
    """An ISO 8601 date or moment as "@" and its microseconds since 1970 in UTC. None for any other text."""
    if not _MOMENT.fullmatch(text := text.strip(SPACES)):
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return f"@{(moment.replace(tzinfo=moment.tzinfo or UTC) - EPOCH) // timedelta(microseconds=1)}"


def word_key(text: str) -> str:
    """In lower case, with single spaces and no full stop at the end."""
    text = trimmed(text)
    return _INNER_SPACES.sub(" ", text.lower() if text.isascii() else "".join(map(_lower, text))).rstrip(". ")


FORMS: dict[Form, Callable[[str], str | None]] = {
    "trimmed": trimmed,
    "decimal": decimal_key,
    "moment": moment_key,
    "word": word_key,
}


@cache
def _lower(letter: str) -> str:
    """Only where `other_cases` finds the way back, which `str.lower` does not promise."""
    lower = letter.lower()
    return "σ" if letter == "ς" else lower if len(lower) == 1 and lower.upper() == letter else letter


def other_cases(letter: str) -> list[str]:
    """The other characters that `word_key` turns into this one."""
    return [other for other in (letter.upper(), "ς") if len(other) == 1 and other != letter == _lower(other)]


def is_word(key: str) -> bool:
    """Letter case means something in short codes (Aa, aA) and nothing in words."""
    return key in ("yes", "no", "n/a") or (sum(map(str.isalpha, key)) > 3 and len(set(key)) > 2)


def word_of(text: str) -> str:
    """What the spellings of one word have in common. A short code is only trimmed."""
    return key if is_word(key := word_key(text)) else trimmed(text)


def keys_of(level: str) -> list[Key]:
    """The level's own key, then those of what it becomes in a column of another type, as 007 becomes 7."""
    if len(level) > 9 and (moment := moment_key(level)):
        return [("moment", moment)]
    keys: list[Key]
    if _DIGITS.fullmatch(number := decimal_key(level)) or _DECIMAL.fullmatch(number):
        keys = [("decimal", number), *_as_number(number)]
    elif is_word(word := word_key(level)):
        keys = [("word", word)]
    else:
        keys = [("trimmed", trimmed(level)), *(_as_number(number) if _EXPONENT.fullmatch(number) else ())]
    return list(dict.fromkeys([*keys, *(_TRUTHS[key] for key in keys if key in _TRUTHS)]))


def _as_number(text: str) -> list[Key]:
    """How databases print the number."""
    if ":" in text:
        return []
    if len(text) < 16 and text.isdecimal():
        return [("decimal", text.lstrip("0") or "0")]
    number = Decimal(text)
    keys: list[Key] = [("decimal", f"{number:f}")]
    if number and not 1e-4 <= abs(number) < 1e15 and Decimal(repr(float(number))) == number:
        digits, exponent = f"{number.normalize():e}".split("e")
        keys += [("trimmed", f"{digits}{zero}e{int(exponent):+03}") for zero in ("", ".0" * ("." not in digits))]
    return keys


def ambiguous(levels: Collection[str]) -> set[str]:
    """The levels that one of their keys would confuse with another level, as 1.1 with 1.10."""
    numeric = (level for level in levels if level[:1] in "-0123456789" or level[:4].lower() in ("true", "fals"))
    keys = {level: keys_of(level) for level in {*numeric, *lookalikes(levels)}}
    owners = Counter(own for own, *_ in keys.values())
    users = Counter(key for found in keys.values() for key in found)
    return {level for level, (own, *others) in keys.items() if owners[own] > 1 or any(users[k] > 1 for k in others)}


def lookalikes(texts: Collection[str]) -> list[str]:
    """The trimmed texts that may share a word with another. It is much quicker than `word_key`, and errs to more."""
    bare = ["".join(text.casefold().split()).rstrip(".") for text in texts]
    counts = Counter(bare)
    return [text for text, key in zip(texts, bare, strict=True) if counts[key] > 1] if len(counts) < len(bare) else []


def merged_spellings(counts: Mapping[str, int]) -> dict[str, str]:
    """For a training column's trimmed texts and their numbers of rows: the level of each that is not its own level.

    That is the commonest spelling of its word, or "" if it is missing.
    """
    changes = dict.fromkeys((text for text in NA_VALUES if text in counts and not _is_code(text, counts)), "")
    words = defaultdict(list)
    for text in sorted(lookalikes(counts)) if len(counts) < FEW_LEVELS else ():
        if text not in changes:
            words[word_of(text)].append(text)
    if groups := [group for group in words.values() if len(group) > 1]:
        merged = {text: max(group, key=counts.__getitem__) for group in groups for text in group}
        unsafe = ambiguous({merged.get(text, text) for text in counts})  # their other spellings would not be matched
        changes |= {text: level for text, level in merged.items() if text != level and level not in unsafe}
    return changes


def _is_code(text: str, texts: Iterable[str]) -> bool:
    """Whether the column's other values show that NA is one of them, as US and DE do."""
    if text not in ("NA", "na", "NAN"):
        return False
    others = [other for other in texts if other and other not in NA_VALUES and other.upper() not in _NOT_CODES]
    in_its_case = str.isupper if text.isupper() else str.islower
    codes = sum(len(other) == len(text) and other.isalpha() and in_its_case(other) for other in others)
    return 2 * codes > len(others) or (text == "NA" and not _REGIONS.isdisjoint(others))
