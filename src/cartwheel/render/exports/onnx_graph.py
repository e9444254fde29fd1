"""An ONNX graph under construction, and its first steps, which encode the user's columns."""

from collections.abc import Iterable
from itertools import count
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from cartwheel import __version__
from cartwheel.arrays import Array
from cartwheel.data.schema import UNSEEN, Schema
from cartwheel.errors import CartwheelError
from cartwheel.render.exports.levels import missing_texts, spellings

ML = "ai.onnx.ml"
MISSING_CODE = UNSEEN - 1  # stands for NaN in a column of level codes

_OPSETS, _IR_VERSION = {"": 20, ML: 3}, 9
_MEANINGS = {
    "number": "A number, or NaN if missing.",
    "boolean": "0 or 1, or NaN if missing.",
    "date": "Days since 1970-01-01, or NaN if missing.",
    "datetime": "Seconds since 1970-01-01 00:00 UTC, or NaN if missing.",
    "text": "Text, or the empty string if missing.",
}


class Graph:
    """Values are passed around by name."""

    def __init__(self, schema: Schema) -> None:
        if "" in schema.names:
            raise CartwheelError("ONNX cannot name an input after a column whose name is empty. Rename the column.")
        self.schema = schema
        self.nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self._outputs: list[ValueInfoProto] = []
        self._taken, self._serials = set(schema.names), count()
        self._columns: dict[int, str] = {}

    def fresh(self, stem: str) -> str:
        return self._unused(f"{stem}_{next(self._serials)}")

    def constant(self, array: Any) -> str:
        self._constants.append(numpy_helper.from_array(np.asarray(array), self.fresh("constant")))
        return self._constants[-1].name

    def add(self, operator: str, *inputs: str | Array | float | list[int], domain: str = "", **attributes: Any) -> str:
        """The result of an operator. An input that is not a name becomes a constant."""
        names = [item if isinstance(item, str) else self.constant(item) for item in inputs]
        self.nodes.append(helper.make_node(operator, names, [self.fresh(operator)], domain=domain, **attributes))
        return str(self.nodes[-1].output[0])

    def matrix(self, features: Iterable[int]) -> str:
        """Rows by the given columns, as doubles."""
        return self.add("Concat", *map(self._column, features), axis=1)

    def output(self, name: str, value: str, dtype: Any, *width: int) -> None:
        name = self._unused(name)
        self.nodes.append(helper.make_node("Identity", [value], [name]))
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._outputs.append(helper.make_tensor_value_info(name, kind, ["rows", *width]))

    def model(self) -> ModelProto:
        kinds = {"text": TensorProto.STRING}
        inputs = [
            helper.make_tensor_value_info(
                column.name, kinds.get(column.kind, TensorProto.DOUBLE), ["rows"], _MEANINGS[column.kind]
            )
            for column in self.schema.columns
        ]
        return helper.make_model(
            helper.make_graph(self.nodes, "cartwheel", inputs, self._outputs, self._constants),
            opset_imports=[helper.make_opsetid(*opset) for opset in _OPSETS.items()],
            ir_version=_IR_VERSION,
            producer_name="cartwheel",
            producer_version=__version__,
        )

    def _unused(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    def _column(self, feature: int) -> str:
        if feature not in self._columns:
            column = self.schema[feature]
            if column.kind == "text":
                self._columns[feature] = self.add("Cast", self._codes(feature), to=TensorProto.DOUBLE)
            else:
                days = self.add("Floor", column.name) if column.kind == "date" else column.name
                for mark in self.schema.notation.missing_values(column.kind):
                    days = self.add("Where", self.add("Equal", days, mark), np.nan, days)
                self._columns[feature] = self.add("Unsqueeze", days, [1])
        return self._columns[feature]

    def _codes(self, feature: int) -> str:
        """As in `encode`, text that is no level gets a second try without the spaces around it."""
        column = self.schema[feature]
        codes = {text: code for code, texts in enumerate(spellings(column)) for text in texts}
        marks = missing_texts(self.schema, feature)
        codes |= dict.fromkeys(["", *marks], MISSING_CODE)
        trimmed, given = self.fresh("trimmed"), self.add("Unsqueeze", column.name, [1])
        self.nodes.append(helper.make_node("StringSplit", [column.name], [trimmed, self.fresh("parts")], maxsplit=0))
        # The split has no column at all where every row is blank, so the text as given comes again as a third.
        tries = self.add("Slice", self.add("Concat", given, trimmed, given, axis=1), [0], [2], [1])
        lookup: dict[str, Any] = {"keys_strings": list(codes), "values_int64s": list(codes.values())}
        found = self.add("LabelEncoder", tries, domain=ML, default_int64=UNSEEN, **lookup)
        exact, second = (self.add("Gather", found, [place], axis=1) for place in (0, 1))
        retried = self.add("Max", second, UNSEEN)
        if marks:  # a mark with spaces around it is missing too, unlike spaces alone
            lookup = {"keys_strings": marks, "values_int64s": [MISSING_CODE] * len(marks)}
            marked = self.add("LabelEncoder", tries, domain=ML, default_int64=len(column.levels), **lookup)
            retried = self.add("Min", retried, self.add("Gather", marked, [1], axis=1))
        return self.add("Where", self.add("Equal", exact, UNSEEN), retried, exact)
