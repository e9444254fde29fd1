"""The innermost query of an export: it reads the user's table, and encodes the columns that the model uses."""

from collections.abc import Iterable, Sequence
from itertools import chain

from cartwheel.data.limits import refuse_past
from cartwheel.data.schema import Schema
from cartwheel.errors import CartwheelError
from cartwheel.render.exports.dialects import Dialect, total
from cartwheel.render.exports.sql_cells import cell_reader
from cartwheel.render.exports.sql_encoding import level_texts, number_sql, text_sql

_SLOW_TO_COMPILE = 2_000  # characters of SQL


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
        self._kept = {name: self.alias(f"kept {index + 1}") for index, name in enumerate(keep)}
        self._aliases: dict[int, str] = {}
        self._reader = cell_reader(dialect)
        self._level_texts: dict[int, list[list[str]]] = {}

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
        """SQL for whether a text column has one of the levels. It is NULL where the value is missing."""
        if feature not in self._level_texts:
            self._level_texts[feature] = level_texts(self.schema[feature].lookup(self.schema.notation.missing))
        found = chain.from_iterable(map(self._level_texts[feature].__getitem__, codes))
        texts = list(map(self.dialect.text, found)) or ["' '"]  # which no value is, once it is encoded
        if len(texts) == 1:
            return f"{self.value(feature)} {'<>' if negated else '='} {texts[0]}"
        return f"{self.value(feature)} {'NOT ' * negated}IN ({', '.join(texts)})"

    def query(self, stages: Sequence[dict[str, str]], outputs: dict[str, str]) -> str:
        """The query. Each stage computes named columns from those of the one before, and the last feeds `outputs`.

        The outputs are NULL in a row that `predict` would refuse.
        """
        dialect = self.dialect
        self._refuse_twins([self.schema[feature].name for feature in self._aliases], "The model's columns")
        self._refuse_twins([*self._kept, *outputs], "The result's columns")
        # Unqualified, a quoted name that the table lacks would be a string to SQLite.
        kept = {dialect.name(name): f"source.{dialect.name(name)}" for name in self._kept}
        table = f"{self._table} AS source"
        if not dialect.fence:
            carried = {self._kept[name]: kept[dialect.name(name)] for name in self._kept}
            source, refusal = self._steps(stages, carried, table)
            kept = {dialect.name(name): alias for name, alias in self._kept.items()}
            results = {dialect.name(name): _unless(refusal, sql) for name, sql in outputs.items()}
            return self._select(kept | results, source) + "\n"
        # A fence around the table would stop a filter on a kept column from using its index. So each row has its own.
        source, refusal = self._steps(stages, {}, "")
        for name, sql in outputs.items():
            sql = self._uncompiled(_unless(refusal, sql))
            kept[dialect.name(name)] = f"(SELECT {sql}\nFROM {source})" if source else sql
        return self._select(kept, table) + "\n"

    def _steps(self, stages: Sequence[dict[str, str]], carried: dict[str, str], source: str) -> tuple[str, str]:
        """The subqueries that encode a row and compute the stages, and the condition on which the row is refused."""
        columns = {alias: self._encoded(feature) for feature, alias in sorted(self._aliases.items())}
        numbers = [alias for feature, alias in self._aliases.items() if self._is_number(feature)]
        refusal = total([f"abs({alias}) = {self._reader.infinity}" for alias in numbers], " OR ")
        for depth, stage in enumerate([*stages, {}], 1):
            if carried or columns:
                select = f"{self._select(carried | columns, source)}\n{self.dialect.fence}".rstrip()
                source = f"(\n{select}\n) AS step{depth}"
            if stage and refusal:
                flag = self.alias(f"refused {depth}")
                stage, refusal = stage | {flag: refusal}, flag
            carried, columns = {alias: alias for alias in carried}, stage
        return source, refusal

    def _uncompiled(self, sql: str) -> str:
        return self.dialect.interpreted(sql) if len(sql) > _SLOW_TO_COMPILE else sql

    def _is_number(self, feature: int) -> bool:
        return self.schema[feature].used and self.schema[feature].kind != "text"

    def _select(self, columns: dict[str, str], source: str) -> str:
        refuse_past(self.dialect.most_columns, len(columns), f"This {self.dialect.title} query", "columns")
        items = (name if sql == name else f"{sql} AS {name}" for name, sql in columns.items())
        return "SELECT\n  " + ",\n  ".join(items) + f"\nFROM {source}" * bool(source)

    def _encoded(self, feature: int) -> str:
        column = self.schema[feature]
        cell = f"source.{self.dialect.name(column.name)}"
        if not column.used:
            return self._reader.as_text("NULL") if column.kind == "text" else self.dialect.result("NULL")
        if column.kind == "text":
            return text_sql(self._reader, cell, column, self.schema.notation)
        return number_sql(self._reader, cell, column, self.schema.notation)

    def _refuse_twins(self, names: list[str], subject: str) -> None:
        seen: dict[bytes, str] = {}
        for name in names:
            if (identity := self.dialect.identity(name)) in seen:
                twins = f"{seen[identity]!r} and {name!r}"
                raise CartwheelError(f"{subject} {twins} are the same name to {self.dialect.title}. Rename one.")
            seen[identity] = name


def _unless(refusal: str, sql: str) -> str:
    return f"CASE WHEN {refusal} THEN NULL ELSE {sql} END" if refusal else sql
