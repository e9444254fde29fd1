"""Searches through the bytes of a large text, several times faster than `bytes` and `re` make them."""

import mmap
import re
from collections.abc import Iterator

import numpy as np

from cartwheel.arrays import Array

Text = bytes | mmap.mmap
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


def _windows(text: Text, start: int, overlap: int) -> Iterator[Array]:
    codes = np.frombuffer(text, np.uint8)
    return (codes[at : at + _WINDOW + overlap] for at in range(start, len(codes), _WINDOW))
