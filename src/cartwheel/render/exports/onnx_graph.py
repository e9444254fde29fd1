"""An ONNX graph under construction, and its first steps, which encode the user's columns.

The steps run in a loop over blocks of rows, so that what passes between them stays in the processor's cache.
"""

from collections.abc import Iterable
from functools import partial, reduce
from itertools import count
from typing import Any

import numpy as np
from onnx import AttributeProto, GraphProto, ModelProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from cartwheel.arrays import Array
from cartwheel.data.lookup import LevelLookup
from cartwheel.data.schema import UNSEEN, Column, Schema
from cartwheel.errors import CartwheelError
from cartwheel.render.exports.onnx_spellings import any_of, key_patterns
from cartwheel.version import __version__

ML = "ai.onnx.ml"
MISSING_CODE = UNSEEN - 1  # stands for NaN in a column of level codes

_BLOCK_CELLS, _LEAST_BLOCK, _MOST_BLOCK, _MOST_BLOCKS = 1 << 18, 256, 16_384, 2_048
_OPSETS, _IR_VERSION = {"": 20, ML: 3}, 9
_MEANINGS = {
    "number": "A number, or NaN if missing.",
    "boolean": "0 or 1, or NaN if missing.",
    "date": "Days since 1970-01-01, or NaN if missing.",
    "datetime": "Seconds since 1970-01-01 00:00 UTC, or NaN if missing.",
    "text": "Text, or the empty string if missing.",
}


class Graph:
    """Collects nodes and constants. Its methods take and return the names of tensors."""

    def __init__(self, schema: Schema, axis: int = 1) -> None:
        """Matrices will have their columns along `axis`, and their rows along the other."""
        if "" in schema.names:
            raise CartwheelError("ONNX cannot name an input after a column whose name is empty. Rename the column.")
        self.schema = schema
        self.nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self._outputs: list[tuple[str, str, int, tuple[int, ...]]] = []  # name, a block's value, type and width
        self._taken, self._serials = set(schema.names), count()
        self._columns: dict[int, str] = {}
        self._before: list[NodeProto] = []  # the loop
        self._axis, self._across, self._along = axis, self.constant([axis]), self.constant([1 - axis])
        self._start, self._stop = self.fresh("start"), self.fresh("stop")  # of the block

    def fresh(self, stem: str) -> str:
        return self._unused(f"{stem}_{next(self._serials)}")

    def constant(self, array: Any) -> str:
        self._constants.append(numpy_helper.from_array(np.asarray(array), self.fresh("constant")))
        return self._constants[-1].name

    def add(self, operator: str, *inputs: str | Array | float | list[int], domain: str = "", **attributes: Any) -> str:
        """The result of an operator. An input that is not a name becomes a constant."""
        names = [item if isinstance(item, str) else self.constant(item) for item in inputs]
        lists = {key: attributes.pop(key) for key in list(attributes) if isinstance(attributes[key], np.ndarray)}
        self.nodes.append(
            node := helper.make_node(operator, names, [self.fresh(operator)], domain=domain, **attributes)
        )
        for key, values in lists.items():  # which `make_node` would check item by item
            kind = "strings" if values.dtype.kind == "S" else "ints"
            node.attribute.add(name=key, type=getattr(AttributeProto, kind.upper()), **{kind: values.tolist()})
        return str(node.output[0])

    def matrix(self, features: Iterable[int]) -> str:
        """The given columns of the block, as doubles."""
        return self.add("Concat", *map(self._column, features), axis=self._axis)

    def output(self, name: str, value: str, dtype: Any, *width: int) -> None:
        self._outputs.append((self._unused(name), value, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), width))

    def model(self, width: int) -> ModelProto:
        """The finished model. `width` is about the most values that any step holds for a row."""
        kinds = {"text": TensorProto.STRING}
        inputs = [
            helper.make_tensor_value_info(
                column.name, kinds.get(column.kind, TensorProto.DOUBLE), ["rows"], _MEANINGS[column.kind]
            )
            for column in self.schema.columns
        ]
        outputs = [helper.make_tensor_value_info(name, kind, ["rows", *rest]) for name, _, kind, rest in self._outputs]
        self._loop(min(max(_BLOCK_CELLS // width, _LEAST_BLOCK), _MOST_BLOCK))
        return helper.make_model(
            helper.make_graph(self.nodes, "cartwheel", inputs, outputs, self._constants),
            opset_imports=[helper.make_opsetid(*opset) for opset in _OPSETS.items()],
            ir_version=_IR_VERSION,
            producer_name="cartwheel",
            producer_version=__version__,
        )

    def _loop(self, block_size: int) -> None:
        """Put the steps so far in a loop, and join the blocks of each output."""
        steps, self.nodes = self.nodes, self._before
        rows = self.add("Shape", self.schema[min(self._columns)].name)
        size = self.add("Max", self.add("Div", rows, _MOST_BLOCKS), block_size)
        blocks = self.add("Add", self.add("Div", self.add("Sub", rows, 1), size), 1)  # one, if there are no rows
        empties = [self.add("SequenceEmpty", dtype=kind) for _, _, kind, _ in self._outputs]
        filled = [self.fresh("blocks") for _ in empties]
        self.nodes.append(helper.make_node("Loop", [blocks, "", *empties], filled, body=self._body(steps, size)))
        for (name, *_), parts in zip(self._outputs, filled, strict=True):
            self.nodes.append(helper.make_node("ConcatFromSequence", [parts], [name], axis=0))

    def _body(self, steps: list[NodeProto], size: str) -> GraphProto:
        turn, going, going_on = map(self.fresh, ("turn", "going", "going"))
        inputs = [helper.make_tensor_value_info(turn, TensorProto.INT64, []), _flag(going)]
        outputs = [_flag(going_on)]
        nodes = [
            helper.make_node("Mul", [turn, size], [self._start]),
            helper.make_node("Add", [self._start, size], [self._stop]),
            helper.make_node("Identity", [going], [going_on]),
            *steps,
        ]
        for _, value, kind, _ in self._outputs:
            before, after = self.fresh("blocks"), self.fresh("blocks")
            nodes.append(helper.make_node("SequenceInsert", [before, value], [after]))
            inputs.append(helper.make_tensor_sequence_value_info(before, kind, None))
            outputs.append(helper.make_tensor_sequence_value_info(after, kind, None))
        return helper.make_graph(nodes, "one block of rows", inputs, outputs)

    def _unused(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    def _column(self, feature: int) -> str:
        if feature not in self._columns:
            is_text = self.schema[feature].kind == "text"
            self._columns[feature] = self._codes(feature) if is_text else self._numbers(self.schema[feature])
        return self._columns[feature]

    def _numbers(self, column: Column) -> str:
        self._before.append(helper.make_node("Unsqueeze", [column.name, self._across], [whole := self.fresh("column")]))
        values = self.add("Slice", whole, self._start, self._stop, self._along)
        if not column.used:
            values = self.add("Where", self.add("IsInf", values), np.nan, values)
        values = self.add("Floor", values) if column.kind == "date" else values
        for na_number in self.schema.notation.missing_values(column.kind):
            values = self.add("Where", self.add("Equal", values, na_number), np.nan, values)
        return values

    def _codes(self, feature: int) -> str:
        """A text column's codes, with MISSING_CODE for a missing value."""
        lookup = self.schema[feature].lookup(self.schema.notation.missing)
        texts = self.add("Slice", self.schema[feature].name, self._start, self._stop)
        written = {**lookup.written, "": MISSING_CODE}
        table: dict[str, Any] = {"keys_strings": list(written), "values_int64s": np.array(list(written.values()))}
        codes = self.add("LabelEncoder", texts, domain=ML, default_int64=UNSEEN, **table)
        # Patterns are slow, so they see each distinct text once, and only if it is no level as it stands.
        rows = self.add("Squeeze", self.add("NonZero", self.add("Equal", codes, UNSEEN)), [0])
        distinct, inverse = self.fresh("distinct"), self.fresh("inverse")
        others = self.add("Gather", texts, rows)
        self.nodes.append(helper.make_node("Unique", [others], [distinct, self.fresh("firsts"), inverse]))
        codes = self.add("ScatterElements", codes, rows, self.add("Gather", self._respelled(distinct, lookup), inverse))
        return self.add("Unsqueeze", self.add("Cast", codes, to=TensorProto.DOUBLE), self._across)

    def _respelled(self, texts: str, lookup: LevelLookup) -> str:
        """The tensor of codes for texts that match a level only once they are normalised."""
        codes = self.add("Expand", UNSEEN, self.add("Shape", texts))
        for group in key_patterns(lookup.respelled):
            # A match says only yes or no, so each finds one bit of the key's number in its group, counted from 1.
            bits = [
                self._where_matched(texts, [it for n, (it, _) in enumerate(group, 1) if n >> bit & 1], 1 << bit, 0)
                for bit in range(len(group).bit_length())
            ]
            found = self.add(
                "Gather", np.array([UNSEEN, *(int(code) for _, code in group)]), reduce(partial(self.add, "Add"), bits)
            )
            codes = self.add("Max", codes, found)
        for group in key_patterns(lookup.missing):
            codes = self._where_matched(texts, [pattern for pattern, _ in group], MISSING_CODE, codes)
        return codes

    def _where_matched(self, texts: str, patterns: list[str], then: int, otherwise: str | int) -> str:
        return self.add("Where", self.add("RegexFullMatch", texts, pattern=any_of(patterns)), then, otherwise)


def _flag(name: str) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.BOOL, [])
