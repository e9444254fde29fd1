"""The innermost query of an export: it reads the user's table, and encodes the columns that the model uses."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import chain

from cartwheel.data.limits import refuse_past
from cartwheel.data.schema import Schema
from cartwheel.errors import CartwheelError
from cartwheel.render.exports.dialects import Dialect
from cartwheel.render.exports.levels import missing_texts, spellings


class Inputs:
    """Hands out SQL for columns, and remembers which were asked for."""

    def __init__(self, schema: Schema, dialect: Dialect, table: str | Sequence[str], keep: str | Sequence[str]) -> None:
        table, keep = table.split(".") if isinstance(table, str) else table, [keep] if isinstance(keep, str) else keep
        for argument, names, least in (("table", table, 1), ("keep", keep, 0)):
            if not isinstance(names, Sequence) or len(names) < least or not all(isinstance(n, str) for n in names):
                raise CartwheelError(f"{argument} must be a name or a list of names, not {names!r}.")
        self.schema, self.dialect = schema, dialect
        self._table = ".".join(map(dialect.name, table))
        self._taken = {b"true", b"false"}  # SQLite renames a subquery's columns of these names
        self._kept = {name: self.alias(f"kept {place + 1}") for place, name in enumerate(keep)}
        self._aliases: dict[int, str] = {}
        self._literals: dict[int, Callable[[int], list[str]]] = {}  # of a level, by column

    def alias(self, wanted: str) -> str:
        """A quoted name that no other column of the query has."""
        while (identity := self.dialect.identity(wanted).lower()) in self._taken:
            wanted = f"{len(self._taken)} {wanted}"
        self._taken.add(identity)
        return self.dialect.name(wanted)

    def value(self, feature: int) -> str:
        if feature not in self._aliases:
            self._aliases[feature] = self.alias(self.schema[feature].name)
        return self._aliases[feature]

    def is_among(self, feature: int, codes: Iterable[int], negated: bool = False) -> str:
        """Neither true nor false where the value is missing."""
        if feature not in self._literals:
            ways = spellings(self.schema[feature])
            self._literals[feature] = cache(lambda code: list(map(self.dialect.text, ways[code])))
        texts = list(chain.from_iterable(map(self._literals[feature], codes)))
        if len(texts) == 1:
            return f"{self.value(feature)} {'<>' if negated else '='} {texts[0]}"
        return f"{self.value(feature)} {'NOT ' * negated}IN ({', '.join(texts)})"

    def query(self, stages: Sequence[dict[str, str]], outputs: dict[str, str]) -> str:
        """Each stage computes named columns from those of the one before, and the last feeds `outputs`."""
        dialect = self.dialect
        self._refuse_twins([self.schema[feature].name for feature in self._aliases], "The model's columns")
        self._refuse_twins([*self._kept, *outputs], "The result's columns")
        # Unqualified, a quoted name that the table lacks would be a string to SQLite.
        columns = [f"source.{dialect.name(name)} AS {alias}" for name, alias in self._kept.items()]
        columns += [f"{self._encoded(feature)} AS {alias}" for feature, alias in sorted(self._aliases.items())]
        source = f"{self._table} AS source"
        for depth, stage in enumerate([*stages, {}]):
            if columns:
                fence = f"\n{dialect.fence}" if stages and dialect.fence else ""
                source = f"(\n{self._select(columns, source)}{fence}\n) AS step{depth + 1}"
            columns = [
                *self._kept.values(),
                *(alias if sql == alias else f"{sql} AS {alias}" for alias, sql in stage.items()),
            ]
        columns = [f"{alias} AS {dialect.name(name)}" for name, alias in self._kept.items()]
        columns += [f"{expression} AS {dialect.name(name)}" for name, expression in outputs.items()]
        return self._select(columns, source) + "\n"

    def _select(self, columns: list[str], source: str) -> str:
        refuse_past(self.dialect.most_columns, len(columns), f"This {self.dialect.title} query", "columns")
        return "SELECT\n  " + ",\n  ".join(columns) + f"\nFROM {source}"

    def _encoded(self, feature: int) -> str:
        column = self.schema[feature]
        value = self._unmarked(feature, f"source.{self.dialect.name(column.name)}")
        if column.kind != "text":
            return value
        # Spaces around a value count only where a level has them.
        padded = ", ".join(self.dialect.text(level) for level in column.levels if level != level.strip(" "))
        return (
            f"CASE WHEN {value} IN ({padded}) THEN {value} ELSE trim({value}, ' ') END"
            if padded
            else f"trim({value}, ' ')"
        )

    def _unmarked(self, feature: int, source: str) -> str:
        """A column in its encoding, with NULL for what the training file's marks of missing values stand for."""
        dialect, notation, kind = self.dialect, self.schema.notation, self.schema[feature].kind
        if kind == "text":
            texts = missing_texts(self.schema, feature)
        else:  # whole numbers are compared as values below, and in SQLite 0 is also false
            texts = [mark for mark in notation.missing if not mark.removeprefix("-").isdecimal()]
        if texts:
            listed = ", ".join(map(dialect.text, texts))
            source = f"CASE WHEN trim(CAST({source} AS TEXT), ' ') IN ({listed}) THEN NULL ELSE {source} END"
        value = dialect.encodings[kind].format(source)
        tests = [
            f"{value} = {dialect.threshold(mark)}" if math.isfinite(mark) else f"{'-' * (mark < 0)}({value}) > 1e308"
            for mark in notation.missing_values(kind)
        ]
        return f"CASE WHEN {' OR '.join(tests)} THEN NULL ELSE {value} END" if tests else value

    def _refuse_twins(self, names: list[str], subject: str) -> None:
        seen: dict[bytes, str] = {}
        for name in names:
            if (identity := self.dialect.identity(name)) in seen:
                twins = f"{seen[identity]!r} and {name!r}"
                raise CartwheelError(f"{subject} {twins} are the same name to {self.dialect.title}. Rename one.")
            seen[identity] = name
