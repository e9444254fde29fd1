"""How each database reads one cell, whatever the type of its column: the SQL twins of `cartwheel.data.spelling`.

Every method takes SQL expressions and returns one. `cell` has any type, and `text` is text.
"""

import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from decimal import Decimal

from cartwheel.data.spelling import CLOCK, INNER_SPACES, MOMENT, SPACES, ZONE, other_cases
from cartwheel.render.exports.dialects import Dialect, DuckDB, PostgreSQL, SQLite

Cases = list[tuple[str, str]]  # the conditions and results of a CASE


class CellReader(ABC):
    infinity = "CAST('Infinity' AS DOUBLE PRECISION)"

    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect

    def as_text(self, cell: str, levels: Collection[str] = ()) -> str:
        """The cell as text, in which a number that is one of `levels` loses no digit."""
        return f"CAST({cell} AS TEXT)"

    def applied(self, value: str, body: Callable[[str], str]) -> str:
        """`body(value)`, for a body that uses the value several times."""
        return body(value)

    def is_among(self, text: str, texts: Collection[str]) -> str:
        return f"{text} IN ({', '.join(map(self.dialect.text, texts))})"

    @abstractmethod
    def typed_number(self, cell: str) -> Cases:
        """The cell as a double, where its type is numeric."""

    @abstractmethod
    def typed_moment(self, cell: str) -> Cases:
        """The cell in seconds since 1970, where its type is that of a date or moment."""

    @abstractmethod
    def number(self, text: str) -> str:
        """SQL for the text as a double, or NULL."""

    @abstractmethod
    def moment(self, text: str) -> str:
        """ISO 8601 text in seconds since 1970, or NULL."""

    @abstractmethod
    def span(self, text: str) -> str:
        """A time of day or a duration in seconds, or NULL."""

    @abstractmethod
    def floor(self, number: str) -> str: ...

    @abstractmethod
    def stripped(self, text: str) -> str: ...

    @abstractmethod
    def lower(self, text: str) -> str:
        """SQL for the text in lower case. It is right at least for ASCII letters."""

    @abstractmethod
    def composed(self, text: str, letters: str) -> str:
        """SQL for the text with accents composed, at least where that gives one of `letters`."""

    @abstractmethod
    def decimal_key(self, text: str) -> str: ...

    @abstractmethod
    def word_key(self, text: str, letters: str) -> str:
        """SQL for the text's lookup key. It is right at least where the key has only `letters`."""


class _WithPatterns(CellReader):
    """Reads cells in the engines that have regular expressions."""

    space: str  # a pattern for one of SPACES
    normalized: str

    @abstractmethod
    def matches(self, text: str, pattern: str) -> str: ...

    @abstractmethod
    def seconds(self, value: str, sql_type: str) -> str: ...

    def replaced(self, text: str, pattern: str, replacement: str) -> str:
        return f"regexp_replace({text}, {self.dialect.text(pattern)}, {self.dialect.text(replacement)}, 'g')"

    def moment(self, text: str) -> str:
        return (
            f"CASE WHEN {self.matches(text, MOMENT)} THEN CASE WHEN {self.matches(text, f'.*{CLOCK}{ZONE}')} "
            f"THEN {self.seconds(text, 'TIMESTAMPTZ')} ELSE {self.seconds(text, 'TIMESTAMP')} END END"
        )

    def span(self, text: str) -> str:
        is_span = self.matches(
            text, "-?[0-9]+ days?|(-?[0-9]+ days?,? )?[-+]?[0-9]+:[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)?"
        )
        interval = f"replace(replace({text}, ',', ''), '+', '')"
        return f"CASE WHEN {is_span} THEN {self.interval_seconds(interval)} END"

    def interval_seconds(self, text: str) -> str:
        return self.seconds(text, "INTERVAL")

    def floor(self, number: str) -> str:
        return f"floor({number})"

    def stripped(self, text: str) -> str:
        return self.replaced(text, f"^{self.space}+|{self.space}+$", "")

    def composed(self, text: str, letters: str) -> str:
        return self.normalized.format(text) if _compositions(letters) else text

    def decimal_key(self, text: str) -> str:
        return self.replaced(text, "^([^.]*)(?:[.]0*|([.][0-9]*[1-9])0*)$", r"\1\2")

    def word_key(self, text: str, letters: str) -> str:
        text = self.composed(text, letters)
        if letters.isascii():
            text = self.lower(text)
        elif cases := _cases(letters):
            old, new = (self.dialect.text("".join(side)) for side in zip(*cases, strict=True))
            text = f"translate({text}, {old}, {new})"
        if " " in letters:
            text = self.replaced(text, f"[{INNER_SPACES.encode('unicode_escape').decode()}]+", " ")
        return f"rtrim({text}, '. ')"


class _DuckDB(_WithPatterns):
    space, normalized = r"[\t-\r\x85\pZ]", "nfc_normalize({})"

    def is_among(self, text: str, texts: Collection[str]) -> str:
        """SQL for whether the text is one of `texts`. DuckDB would make a long IN list a join, run on every row."""
        return f"list_contains([{', '.join(map(self.dialect.text, texts))}], {text})"

    def matches(self, text: str, pattern: str) -> str:
        return f"regexp_full_match({text}, {self.dialect.text(pattern)})"

    def seconds(self, value: str, sql_type: str) -> str:
        return f"epoch_us(TRY_CAST({value} AS {sql_type})) / 1e6"

    def typed_number(self, cell: str) -> Cases:
        is_number = self.matches(f"typeof({cell})", "BOOLEAN|.*INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL.*")
        return [(is_number, f"NULLIF(CAST({cell} AS DOUBLE), 'NaN')")]

    def typed_moment(self, cell: str) -> Cases:
        return [
            (f"typeof({cell}) = 'TIMESTAMP WITH TIME ZONE'", self.seconds(cell, "TIMESTAMPTZ")),
            (self.matches(f"typeof({cell})", "DATE|TIMESTAMP.*"), self.seconds(cell, "TIMESTAMP")),
        ]

    def number(self, text: str) -> str:
        return f"TRY_CAST({text} AS DOUBLE)"

    def lower(self, text: str) -> str:
        """SQL for lower case that keeps DuckDB from making an ASCII i of the Turkish dotted capital."""
        return f"lower(replace({text}, chr(304), chr(305)))"


class _PostgreSQL(_WithPatterns):
    space, normalized = r"[\t-\r \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]", "normalize({})"

    def matches(self, text: str, pattern: str) -> str:
        return f"{text} ~ {self.dialect.text(f'^(?:{pattern})$')}"

    def seconds(self, value: str, sql_type: str) -> str:
        return f"CAST(EXTRACT(EPOCH FROM CAST({value} AS {sql_type})) AS DOUBLE PRECISION)"

    def typed_number(self, cell: str) -> Cases:
        return [(self._type_equates(cell, "0", "00"), f"NULLIF(CAST({cell} AS DOUBLE PRECISION), 'NaN')")]

    def typed_moment(self, cell: str) -> Cases:
        return [
            (self._type_equates(cell, "2000-01-01 00:00Z", "2000-01-01 00:00+09"), self.seconds(cell, "TIMESTAMP")),
            (self._type_equates(cell, "2000-01-01", "2000-1-1"), self.seconds(cell, "TIMESTAMPTZ")),
        ]

    def _type_equates(self, cell: str, first: str, second: str) -> str:
        """Whether two literals are equal in the cell's type. Unlike pg_typeof, it is settled before any row is read."""
        return f"CASE WHEN false THEN {cell} ELSE '{first}' END = '{second}'"

    def number(self, text: str) -> str:
        is_number = self.matches(text, "[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?")
        return f"CASE WHEN {is_number} THEN CAST({text} AS DOUBLE PRECISION) END"

    def lower(self, text: str) -> str:
        return f'lower({text} COLLATE "C")'


class _SQLite(CellReader):
    infinity = "9e999"

    def applied(self, value: str, body: Callable[[str], str]) -> str:
        return f"(SELECT {body('t')} FROM (SELECT {value} AS t {self.dialect.fence}))"

    def as_text(self, cell: str, levels: Collection[str] = ()) -> str:
        """SQL for the cell as text, with all its digits. SQLite's own cast keeps 15."""
        whens = "".join(
            f" WHEN {self.dialect.threshold(float(level))} THEN '{level}'" for level in levels if _is_long_float(level)
        )
        text = super().as_text(cell)
        return f"CASE CASE typeof({cell}) WHEN 'real' THEN {cell} END{whens} ELSE {text} END" if whens else text

    def typed_number(self, cell: str) -> Cases:
        return [(f"typeof({cell}) IN ('real', 'integer')", f"CAST({cell} AS REAL)")]

    def typed_moment(self, cell: str) -> Cases:
        return []

    def number(self, text: str) -> str:
        """No cast fails here, but a comparison turns text into a number only if all of it is one."""
        return f"CASE WHEN CAST({text} AS NUMERIC) = {text} THEN CAST({text} AS REAL) END"

    def moment(self, text: str) -> str:
        """SQLite rounds to the millisecond, so the fraction is read apart. It also needs an offset's minutes."""
        whole = f"substr({text}, 1, 19) || ltrim(substr({text}, 20), '.0123456789')"
        whole += f" || CASE WHEN {text} GLOB '*:*[-+]??' THEN ':00' ELSE '' END"
        fraction = f"CASE substr({text}, 20, 1) WHEN '.' THEN round(1e6 * substr({text}, 20, 7)) ELSE 0 END"
        return f"CASE WHEN {text} GLOB '????-??-??*' THEN (strftime('%s', {whole}) * 1e6 + {fraction}) / 1e6 END"

    def span(self, text: str) -> str:
        def microseconds(clock: str) -> str:
            minutes, seconds = (f"substr({clock}, instr({clock}, ':') + {part})" for part in ("1, 2", "4"))
            size = f"abs(CAST({clock} AS INTEGER)) * 3600e6 + {minutes} * 60e6 + round({seconds} * 1e6)"
            return f"CASE WHEN {clock} GLOB '-*' THEN -1 ELSE 1 END * ({size})"

        after_days = microseconds(f"ltrim(substr({text}, instr({text}, 'day') + 3), 's, ')")
        return (
            f"CASE WHEN {text} GLOB '*[0-9] day*' THEN (CAST({text} AS INTEGER) * 86400e6 + {after_days}) / 1e6 "
            f"WHEN {text} GLOB '*[0-9]:[0-5][0-9]*' AND {text} NOT GLOB '?*[^0-9:.]*' "
            f"THEN {microseconds(text)} / 1e6 END"
        )

    def floor(self, number: str) -> str:
        """SQL for the floor, without floor(), which some builds lack."""
        return self.applied(number, lambda t: f"1.0 * CAST({t} AS INTEGER) - ({t} < CAST({t} AS INTEGER))")

    def stripped(self, text: str) -> str:
        return f"trim({text}, {_characters(SPACES)})"

    def lower(self, text: str) -> str:
        return f"lower({text})"

    def composed(self, text: str, letters: str) -> str:
        return self._replaced(text, _compositions(letters))

    def decimal_key(self, text: str) -> str:
        has_fraction = f"{text} GLOB '*.*' AND {text} NOT GLOB '*.*.*'"
        return f"CASE WHEN {has_fraction} THEN rtrim(rtrim({text}, '0'), '.') ELSE {text} END"

    def word_key(self, text: str, letters: str) -> str:
        pairs = _compositions(letters) + [(old, new) for old, new in _cases(letters) if not old.isascii()]
        if " " in letters:
            pairs += [(space, " ") for space in INNER_SPACES.strip(" ")] + [("  ", " ")] * 8
        return f"rtrim(lower({self._replaced(text, pairs)}), '. ')"

    def _replaced(self, text: str, pairs: Sequence[tuple[str, str]]) -> str:
        """Each replacement in turn. It is a loop, since the parser takes only a few nested calls."""
        if not pairs:
            return text
        rows = ", ".join(f"({n}, {_characters(old)}, {_characters(new)})" for n, (old, new) in enumerate(pairs))
        last = "".join(sorted({old[-1] for old, _ in pairs} - {" "}))
        return (
            f"CASE WHEN {text} GLOB '*[' || {_characters(last)} || ']*' OR instr({text}, '  ') THEN "
            f"(WITH RECURSIVE pairs(n, a, b) AS (VALUES {rows}), steps(n, s) AS (SELECT 0, {text} UNION ALL "
            f"SELECT n + 1, replace(s, a, b) FROM steps JOIN pairs USING (n)) "
            f"SELECT s FROM steps WHERE n = {len(pairs)}) ELSE {text} END"
        )


def cell_reader(dialect: Dialect) -> CellReader:
    readers: dict[type, Callable[[Dialect], CellReader]] = {DuckDB: _DuckDB, PostgreSQL: _PostgreSQL, SQLite: _SQLite}
    return readers[type(dialect)](dialect)


def _cases(letters: str) -> list[tuple[str, str]]:
    """Each other case of the letters, with the letter."""
    return [(other, letter) for letter in letters for other in other_cases(letter)]


def _compositions(letters: str) -> list[tuple[str, str]]:
    """The parts of each letter that has an accent, in either case, with the letter. The longest come first."""
    pairs = [(unicodedata.normalize("NFD", letter), letter) for letter in [*letters, *dict(_cases(letters))]]
    return sorted(((parts, letter) for parts, letter in pairs if parts != letter), key=lambda pair: -len(pair[0]))


def _characters(text: str) -> str:
    """SQLite text by its code points, at most 100 to a call."""
    calls = (", ".join(str(ord(letter)) for letter in text[at : at + 100]) for at in range(0, len(text), 100))
    return " || ".join(f"char({codes})" for codes in calls)


def _is_long_float(level: str) -> bool:
    try:
        return len(level) > 15 and Decimal(repr(float(level))) == Decimal(level) and "_" not in level
    except ValueError:
        return False
