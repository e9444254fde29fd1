"""How each database writes names, literals and arithmetic."""

import math
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, ClassVar

from cartwheel.errors import CartwheelError, require_choice

_LONGEST_CHAIN = 50  # engines limit the depth of an expression, and SQLite the arguments of a function


class Dialect:
    title: ClassVar[str]
    most_columns: ClassVar[int]
    casts_any_type: ClassVar[bool] = True  # else a cast to a number must be possible even where it is not reached
    fence: ClassVar[str] = ""  # ends a subquery whose columns must be computed once, not at each use
    least_name, greatest_name = "LEAST", "GREATEST"

    def name(self, name: str) -> str:
        if not name:
            raise CartwheelError("SQL cannot name a column or table whose name is empty. Rename it.")
        return '"' + _writable(name).replace('"', '""') + '"'

    def identity(self, name: str) -> bytes:
        """The key by which the engine tells names apart."""
        return _writable(name).encode().lower()

    def text(self, text: str) -> str:
        return "'" + _writable(text).replace("'", "''") + "'"

    def number(self, number: float) -> str:
        """A literal with an exponent, which makes it a double and not a decimal."""
        text = repr(float(number) + 0.0)
        return text if "e" in text else text.removesuffix(".0") + "e0"

    def threshold(self, number: float) -> str:
        """A literal that the engine reads to the last bit."""
        return self.number(number)

    def result(self, expression: str) -> str:
        """An expression of numbers as a double."""
        return expression

    def interpreted(self, expression: str) -> str:
        """An expression in a form that the engine will not spend long compiling."""
        return expression

    def label(self, label: Any) -> str:
        if isinstance(label, bool | int):
            return str(label).upper()
        return self.number(label) if isinstance(label, float) else self.text(str(label))

    def least(self, parts: Sequence[str]) -> str:
        if len(parts) > _LONGEST_CHAIN:
            return self.least([self.least(group) for group in _groups(parts)])
        return parts[0] if len(parts) == 1 else f"{self.least_name}({', '.join(parts)})"

    def clipped(self, expression: str, low: float, high: float) -> str:
        if math.isfinite(low):
            expression = f"{self.greatest_name}({expression}, {self.number(low)})"
        return f"{self.least_name}({expression}, {self.number(high)})" if math.isfinite(high) else expression

    def minus(self, expression: str, number: float) -> str:
        return f"({expression} {'-' if number > 0 else '+'} {self.threshold(abs(number))})" if number else expression

    def distance(self, point: Sequence[str], centre: Sequence[float]) -> str:
        """SQL for the distance from a point to a centre, or for its square."""
        offsets = map(self.minus, point, centre)
        return total([f"{offset} * {offset}" for offset in offsets], "\n    + ")


class DuckDB(Dialect):
    title, most_columns = "DuckDB", 100_000

    def distance(self, point: Sequence[str], centre: Sequence[float]) -> str:
        """SQL for the distance, by a list function: DuckDB would take seconds to plan long sums of products."""
        return f"list_distance([{', '.join(point)}], [{', '.join(map(self.number, centre))}])"


class PostgreSQL(Dialect):
    title, most_columns, fence = "PostgreSQL", 1_664, "OFFSET 0"
    casts_any_type = False

    def identity(self, name: str) -> bytes:
        return _writable(name).encode()[:63].decode(errors="ignore").encode()

    def text(self, text: str) -> str:
        """A string literal. A backslash needs an E string, as its meaning in a plain one depends on the server."""
        return "E" + super().text(text).replace("\\", "\\\\") if "\\" in text else super().text(text)

    def number(self, number: float) -> str:
        """A literal. PostgreSQL reads it as an exact decimal, which becomes a double where it meets one."""
        return repr(float(number) + 0.0)

    def result(self, expression: str) -> str:
        return f"CAST({expression} AS DOUBLE PRECISION)"

    def interpreted(self, expression: str) -> str:
        """PostgreSQL's JIT takes a minute to compile a large tree, and only a session can turn it off.

        But it leaves alone a VALUES list of two rows or more, and a row that holds a subquery is set up only once.
        """
        return f"(VALUES (CASE WHEN true IN (SELECT true) THEN {expression} END), (NULL) LIMIT 1)"


class SQLite(Dialect):
    title, most_columns, fence = "SQLite", 2_000, "LIMIT -1 OFFSET 0"
    least_name, greatest_name = "min", "max"

    def number(self, number: float) -> str:
        return repr(float(number) + 0.0)

    def threshold(self, number: float) -> str:
        """SQLite can misread a decimal by one bit. One that is at risk is written as a whole number times 2ⁿ."""
        text = self.number(number)
        _, digits, exponent = (written := Decimal(text)).normalize().as_tuple()
        is_short = len(digits) <= 15 and -22 <= int(exponent) <= 22 - len(digits)
        if is_short and float(abs(written - Decimal.from_float(number))) / math.ulp(number) < 0.49:
            return text
        mantissa, power = math.frexp(number)
        steps, rest = divmod(abs(power - 53), 62)
        scaling = "".join(f" {'/' if power < 53 else '*'} {1 << bits}" for bits in [62] * steps + [rest])
        return f"(1.0 * {int(mantissa * 2**53)}{scaling} /* {text} */)"


DIALECTS: dict[str, Dialect] = {"duckdb": DuckDB(), "sqlite": SQLite(), "postgresql": PostgreSQL()}


def dialect_named(name: str) -> Dialect:
    key = {"postgres": "postgresql"}.get(name.lower(), name.lower()) if isinstance(name, str) else name
    require_choice("dialect", key, DIALECTS)
    return DIALECTS[key]


def total(parts: Sequence[str], plus: str = " + ") -> str:
    """A sum, in brackets of a few parts each if it is long."""
    if len(parts) > _LONGEST_CHAIN:
        return total([f"({plus.join(group)})" for group in _groups(parts)], plus)
    return plus.join(parts)


def _groups(parts: Sequence[str]) -> list[Sequence[str]]:
    return [parts[start : start + _LONGEST_CHAIN] for start in range(0, len(parts), _LONGEST_CHAIN)]


def _writable(text: str) -> str:
    if "\0" in text or not (text.isascii() or text == text.encode(errors="replace").decode()):
        raise CartwheelError(f"SQL cannot hold {text!r}: it has a NUL character or is not valid Unicode.")
    return text
