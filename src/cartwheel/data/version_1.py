"""How text was matched to levels in format version 1. Its models go on predicting as they did."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from cartwheel.data.columns import level_name
from cartwheel.data.schema import UNSEEN, Column
from cartwheel.data.spelling import GAPS, is_word


def level_codes(labels: Sequence[str], column: Column, na_values: Sequence[str], came_as_text: bool) -> list[float]:
    """Each label's code. Another reader may have made 1 of "01", True of "TRUE", or "1.0" of 1."""
    known: dict[str, float] = column.codes  # type: ignore[assignment]
    known = dict.fromkeys(na_values, np.nan) | known if na_values else known
    codes = [known.get(label, UNSEEN) if label else np.nan for label in labels]
    if UNSEEN not in codes:
        return codes
    if came_as_text:
        labels = [
            _plain(label) if re.fullmatch(r"(?i)-?\d+\.\d*0|true|false", label) else label.strip() for label in labels
        ]
    else:
        written, known = known, {}
        for level, code in written.items():
            known[_plain(level)] = UNSEEN if _plain(level) in known else code
    return [known.get(label, UNSEEN) if code == UNSEEN else code for label, code in zip(labels, codes, strict=True)]


def respelled_cells(cells: Sequence[str], column: Column) -> dict[str, str | None]:
    """The level, or None for missing, of those of a file's cells that are other spellings. Only files had this."""
    levels: dict[str, str | None] = {}
    for level in column.levels:
        levels[_word(level)] = None if _word(level) in levels else level
    found = {cell: levels.get(_word(cell)) for cell in cells}
    return {cell: level for cell, level in found.items() if level or cell.lower() in GAPS}


def _plain(label: str) -> str:
    """The level that a label would be, had it been read as a number or a boolean."""
    try:
        return str(int(label)) if label.isdecimal() else level_name(float(label))
    except ValueError:
        return label.lower()


def _word(text: str) -> str:
    word = " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")
    return word if is_word(word) else unicodedata.normalize("NFC", text.strip())
