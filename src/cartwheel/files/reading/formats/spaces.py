"""Spaces that are not part of a cell, which polars has no option for."""

import io
import re

import numpy as np
import polars as pl

_FIELD = re.compile(rb'(?:"[^"]*")+(?!\S)|\S+')


def has_spaced_quotes(text: bytes, separator: str) -> bool:
    """Whether a quoted cell has spaces before it, as in `1, "a"`. Otherwise spaces are left in their cells."""
    if separator == " " or b'"' not in text or b' "' not in text:  # one byte is far quicker to find
        return False
    return pl.Series([text]).cast(pl.String).str.contains(rf'(^|[\x{ord(separator):02x}\n]) +"[^"]').item()


def single_spaced(lines: bytes) -> bytes:
    """The lines with one space between fields, and none around them."""
    if b'"' in lines:
        return b"".join(b" ".join(_FIELD.findall(line)) + b"\n" for line in io.BytesIO(lines))
    for blank in (b"\t", b"\v", b"\f"):
        lines = lines.replace(blank, b" ")
    codes = np.frombuffer(b"\n" + lines, np.uint8)
    spaces = codes == ord(" ")
    surplus = spaces[1:] & (spaces | (codes == ord("\n")))[:-1]
    lines = codes[1:][~surplus].tobytes() if surplus.any() else lines
    return lines.replace(b" \n", b"\n")
