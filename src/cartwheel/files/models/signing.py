"""The text of a model file, and its checksum.

The checksum is of the members as `json.dumps` writes them, with sorted keys and no spaces. A file holds each
member in just that form, so one that nobody has re-indented is checked without being written out again.
"""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np

from cartwheel.arrays import Array

Document = dict[str, Any]

_dumps = json.JSONEncoder(sort_keys=True, separators=(",", ":"), allow_nan=False).encode


def signed_text(document: Document) -> bytes:
    """The document as JSON with a checksum, one member to a line. Arrays become flat lists."""
    members = {key: _canonical(value) for key, value in document.items()}
    members["checksum"] = _canonical(_digest(members))
    chunks = [chunk for key, text in members.items() for chunk in (b",\n", _canonical(key), b": ", text)]
    return b"".join([b"{\n", *chunks[1:], b"\n}\n"])


def parsed(text: bytes) -> Any:
    try:
        return msgspec.json.decode(text)
    except ValueError:  # `json` is slower, but also takes names that are not valid Unicode, and a byte-order mark
        return json.loads(text, parse_constant=_refuse_constant)


def members_of(text: bytes) -> Any:
    """The parsed JSON, with members left as `msgspec.Raw` if possible, so that long lists are decoded in turn."""
    try:
        return msgspec.json.decode(text, type=dict[str, msgspec.Raw])
    except ValueError:
        return parsed(text)


def checksum_matches(members: Document, checksum: str, text: bytes) -> bool:
    is_raw = isinstance(members["checksum"], msgspec.Raw)
    return (is_raw and _digest(members) == checksum) or checksum_of(parsed(text)) == checksum


def checksum_of(document: Document) -> str:
    return _digest({key: _dumps(value).encode() for key, value in document.items()})


def _digest(members: Mapping[str, Any]) -> str:
    digest = hashlib.sha256()
    for index, key in enumerate(sorted(members.keys() - {"checksum"})):
        digest.update(b"%b%b:" % (b"," if index else b"{", _canonical(key)))
        digest.update(members[key])
    digest.update(b"}")
    return digest.hexdigest()


def _canonical(value: Any) -> bytes | msgspec.Raw:
    if isinstance(value, np.ndarray):
        return _numbers(value.ravel())
    if isinstance(value, dict) and any(isinstance(entry, np.ndarray) for entry in value.values()):
        return msgspec.json.encode({key: msgspec.Raw(_canonical(value[key])) for key in sorted(value)})
    return value if isinstance(value, msgspec.Raw) else _dumps(value).encode()


def _numbers(array: Array) -> bytes:
    """The array as a JSON list, with null for infinity, and numbers spelled as Python spells them."""
    numbers = array.tolist()
    if array.dtype.kind == "f":
        sizes = np.abs(array, dtype=float)
        for index in np.flatnonzero((sizes < 1e-4) & (sizes > 0) | (sizes >= 1e16) & (sizes < np.inf)).tolist():
            numbers[index] = msgspec.Raw(repr(numbers[index]))
    return msgspec.json.encode(numbers)


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not a number")
