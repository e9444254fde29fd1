"""Model files: versioned JSON with a checksum."""

import hashlib
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from cartwheel.cluster.model import ClusterModel
from cartwheel.errors import CartwheelError
from cartwheel.files.atomic import PathLike, write_text
from cartwheel.files.models.clusters import cluster_document, read_clusters
from cartwheel.files.models.documents import Document, item, require
from cartwheel.files.models.trees import read_tree, tree_document
from cartwheel.tree.model import TreeModel

FORMAT_VERSION = 1

Model = TreeModel | ClusterModel


class _Codec(NamedTuple):
    model_type: type
    write: Callable[[Any], Document]
    read: Callable[[Document], Model]


_CODECS = {
    "tree": _Codec(TreeModel, tree_document, read_tree),
    "clusters": _Codec(ClusterModel, cluster_document, read_clusters),
}


def model_document(model: Model) -> Document:
    """What `save_model` writes."""
    document = _unsigned(model)
    return document | {"checksum": _checksum(_members(document))}


def model_text(model: Model) -> str:
    members = _members(_unsigned(model))
    members["checksum"] = f'"{_checksum(members)}"'
    return "{\n" + ",\n".join(f'"{key}": {value}' for key, value in members.items()) + "\n}\n"


def save_model(model: Model, path: PathLike) -> None:
    write_text(path, model_text(model))


def load_model(path: PathLike) -> Model:
    name = os.fspath(path)
    try:
        document = json.loads(Path(path).read_bytes(), parse_constant=_refuse_constant)
    except OSError as error:
        raise CartwheelError(f"Cannot read {name}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise CartwheelError(f"{name} is not a Cartwheel model, or is cut short: it is not JSON ({error}).") from None
    return read_model(document, name)


def read_model(document: Any, name: str = "This") -> Model:
    if not isinstance(document, dict) or document.get("format") != "cartwheel":
        raise CartwheelError(f"{name} is not a Cartwheel model.")
    version = document.get("version")
    if type(version) is int and version > FORMAT_VERSION:
        raise CartwheelError(
            f"{name} is from a newer Cartwheel: its format is version {version}, and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade Cartwheel to open it."
        )
    try:
        require(item(document, "version", int) == FORMAT_VERSION, f"there is no format version {version}")
        require(item(document, "model", str) in _CODECS, f"the kind of model {document['model']!r} is unknown")
        model = _CODECS[document["model"]].read(document)
        members = _members({key: value for key, value in document.items() if key != "checksum"})
        require(item(document, "checksum", str) == _checksum(members), "its checksum does not match its contents")
    except (ValueError, OverflowError, RecursionError) as error:
        raise CartwheelError(f"{name} is damaged or was edited: {error}") from None
    return model


def _unsigned(model: Model) -> Document:
    kind = next(kind for kind, codec in _CODECS.items() if type(model) is codec.model_type)
    return {"format": "cartwheel", "version": FORMAT_VERSION, "model": kind, **_CODECS[kind].write(model)}


def _members(document: Document) -> dict[str, str]:
    """Each member as canonical JSON, so that spacing and the order of keys do not touch the checksum."""
    return {
        key: json.dumps(value, sort_keys=True, separators=(",", ":"), allow_nan=False)
        for key, value in document.items()
    }


def _checksum(members: dict[str, str]) -> str:
    canonical = "{" + ",".join(f"{json.dumps(key)}:{members[key]}" for key in sorted(members)) + "}"
    return hashlib.sha256(canonical.encode()).hexdigest()


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not a number")
