"""Passes over the bytes of a large text, which NumPy makes several times faster than `bytes` and `re` do."""

import io
import mmap
import re
from collections.abc import Iterator

import numpy as np

from cartwheel.arrays import Array

Text = bytes | mmap.mmap
_FIELD = re.compile(rb'(?:"[^"]*")+(?!\S)|\S+')
_WINDOW = 1 << 18  # fits in the processor's cache


def count_of(wanted: str, text: Text, start: int = 0) -> int:
    """Of one character, or of a pair."""
    if text.find(wanted[0].encode(), start) < 0:
        return 0
    first, last = ord(wanted[0]), ord(wanted[-1])
    if len(wanted) == 1:
        return sum(int(np.count_nonzero(codes == first)) for codes in _windows(text, start, 0))
    return sum(int(np.count_nonzero((codes[:-1] == first) & (codes[1:] == last))) for codes in _windows(text, start, 1))


def has_spaced_quotes(text: Text, separator: str) -> bool:
    """Whether a quoted cell has spaces before it, as in `1, "a"`. Otherwise spaces are left in their cells."""
    if separator == " " or text.find(b'"', 0) < 0 or not count_of(' "', text):
        return False
    return bool(re.match(b' +"[^"]', text) or re.search(f'[{re.escape(separator)}\n] +"[^"]'.encode(), text))


def has_leading_zeros(text: Text, start: int, separator: str) -> bool:
    """Whether a 0 and another digit follow a separator, a line end, a space or a quote."""
    for codes in _windows(text, start, 2):
        before, following = codes[:-2], codes[2:]
        found = codes[1:-1] == ord("0")
        found &= (before == ord(separator)) | (before <= ord('"'))
        if found.any() and (found & (following - ord("0") < 10)).any():
            return True
    return False


def single_spaced(lines: bytes) -> bytes:
    """With one space between fields, and none around them."""
    if b'"' in lines:
        return b"".join(b" ".join(_FIELD.findall(line)) + b"\n" for line in io.BytesIO(lines))
    for blank in (b"\t", b"\v", b"\f"):
        lines = lines.replace(blank, b" ")
    codes = np.frombuffer(b"\n" + lines, np.uint8)
    spaces = codes == ord(" ")
    surplus = spaces[1:] & (spaces | (codes == ord("\n")))[:-1]
    lines = codes[1:][~surplus].tobytes() if surplus.any() else lines
    return lines.replace(b" \n", b"\n") if count_of(" \n", lines) else lines


def _windows(text: Text, start: int, overlap: int) -> Iterator[Array]:
    codes = np.frombuffer(text, np.uint8)
    return (codes[at : at + _WINDOW + overlap] for at in range(start, len(codes), _WINDOW))
