"""The text that counts as each level, for engines that cannot call `encode`."""

import numpy as np

from cartwheel.data.columns import Values
from cartwheel.data.recoding import encode_values
from cartwheel.data.schema import Column, Schema


def spellings(column: Column) -> list[list[str]]:
    """For each level: itself, then the ways in which a cast or a spreadsheet writes it that `encode` also accepts."""
    known = [[level] for level in column.levels]
    variants = [level + ".0" for level in column.levels if level.removeprefix("-").isdecimal()]
    variants += [cased(word) for word in ("true", "false") for cased in (str.upper, str.title)]
    variants = [variant for variant in variants if variant not in column.codes]
    codes = encode_values(Values("text", np.arange(len(variants)), variants), column)
    for variant, code in zip(variants, codes.astype(int).tolist(), strict=True):
        if code >= 0:
            known[code].append(variant)
    return known


def missing_texts(schema: Schema, feature: int) -> list[str]:
    """The spellings of the training file's marks of missing values, in a column of text."""
    marks = spellings(schema.with_marks[feature])[len(schema[feature].levels) :] if schema.notation.missing else []
    return [text for texts in marks for text in texts]
