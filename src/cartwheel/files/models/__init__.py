"""Model files: versioned JSON with a checksum."""

import os
from pathlib import Path
from typing import Literal, TypeVar, cast

from cartwheel.cluster.model import ClusterModel
from cartwheel.errors import CartwheelError
from cartwheel.files.atomic import PathLike, replacing
from cartwheel.files.models.clusters import cluster_document, read_clusters
from cartwheel.files.models.documents import item, require
from cartwheel.files.models.signing import Document, checksum_matches, members_of, parsed, signed_text
from cartwheel.files.models.trees import read_tree, tree_document
from cartwheel.tree.model import TreeModel
from cartwheel.tree.sharing import shareable

FORMAT_VERSION = 2
# What a file may list in `needs`: additions to the format without which its predictions would be wrong.
_ABILITIES: frozenset[str] = frozenset()

Model = TreeModel | ClusterModel

Fitted = TypeVar("Fitted", bound=Model)

_KINDS = Literal["tree", "clusters"]


def as_shared(model: Fitted) -> Fitted:
    """The model without the table's values that it does not need. A clustering has none."""
    return cast(Fitted, shareable(model)) if isinstance(model, TreeModel) else model


def gives_probabilities(model: Model) -> bool:
    return isinstance(model, TreeModel) and model.loss.predicts_classes


def save_model(model: Model, path: PathLike) -> None:
    text = _text(model)
    with replacing(path) as draft:
        draft.write_bytes(text)


def model_document(model: Model) -> Document:
    """The JSON document that `save_model` writes."""
    return parsed(_text(model))


def load_model(path: PathLike) -> Model:
    name = os.fspath(path)
    try:
        document = members_of(text := Path(os.path.expanduser(path)).read_bytes())
    except OSError as error:
        raise CartwheelError(f"Cannot read {name}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise CartwheelError(f"{name} is not a Cartwheel model, or is cut short: it is not JSON ({error}).") from None
    try:
        is_ours = isinstance(document, dict) and item(document, "format", str) == "cartwheel"
    except CartwheelError:
        is_ours = False
    if not is_ours:
        raise CartwheelError(f"{name} is not a Cartwheel model.")
    try:
        needs = set(item(document, "needs", list[str]) if "needs" in document else ()) - _ABILITIES
        if (version := item(document, "version", int)) <= FORMAT_VERSION and not needs:
            return _read(document, version, text)
    except (ValueError, OverflowError, RecursionError) as error:
        raise CartwheelError(f"{name} is damaged or was edited: {error}") from None
    cause = f"its format is version {version}, and this release reads up to {FORMAT_VERSION}"
    if version <= FORMAT_VERSION:
        cause = f"it needs {min(needs)!r}, which this release lacks"
    raise CartwheelError(f"{name} is from a newer Cartwheel: {cause}. Upgrade Cartwheel to open it.")


def _read(document: Document, version: int, text: bytes) -> Model:
    require(version >= 1, f"there is no format version {version}")
    model = read_tree(document) if item(document, "model", _KINDS) == "tree" else read_clusters(document)
    checksum = item(document, "checksum", str)
    require(checksum_matches(document, checksum, text), "its checksum does not match its contents")
    return model


def _text(model: Model) -> bytes:
    if isinstance(model, TreeModel):
        members = {"model": "tree", **tree_document(shareable(model))}
    else:
        members = {"model": "clusters", **cluster_document(model)}
    return signed_text({"format": "cartwheel", "version": FORMAT_VERSION, **members})
