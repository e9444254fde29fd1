"""Files of every released format version keep opening, whole. Never change or regenerate them."""

import hashlib
import json
from copy import deepcopy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cartwheel as cw

SAVED = Path(__file__).parent / "saved_models"
FOLDER = SAVED / "version-1"
MODELS = [path for path in sorted(SAVED.glob("*/*.json")) if path.name != "predictions.json"]


def contents(document):
    """What a file says of its model, with each level by name, since a later version keeps fewer and renumbers them."""
    document, columns = deepcopy(document), document["columns"]
    if nodes := document.get("nodes"):
        pairs = zip(nodes["feature"], nodes["left_levels"], strict=True)
        nodes["left_levels"] = [[columns[feature]["levels"][code] for code in codes] for feature, codes in pairs]
    if terms := document.get("terms"):
        pairs = zip(terms["feature"], terms["level"], strict=True)
        terms["level"] = [columns[feature]["levels"][code] if code >= 0 else code for feature, code in pairs]
    document["columns"] = [(column["name"], column["kind"], column["has_missing"]) for column in columns]
    return {key: value for key, value in document.items() if key not in ("version", "checksum", "settings")}


@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_saved_model_opens_whole_and_survives_another_save(tmp_path, path):
    model, saved = cw.load(path), json.loads(path.read_text())
    assert type(model).__name__ == path.stem.partition("-")[0]
    model.save(tmp_path / "again.json")
    rows, expected = cw.read_table(FOLDER / "rows.csv"), json.loads(path.with_name("predictions.json").read_text())
    for opened in model, cw.load(tmp_path / "again.json"):
        if path.stem.endswith("poisson"):  # an exponential's last bit depends on the machine
            np.testing.assert_allclose(opened.predict(rows), expected[path.stem], rtol=1e-14)
        else:
            np.testing.assert_array_equal(opened.predict(rows), expected[path.stem])
        assert str(opened) == str(model)
    again = model.to_dict()
    assert contents(saved).items() <= contents(again).items()
    assert all(again["settings"].get(name, value) == value for name, value in saved["settings"].items())


def test_a_file_that_needs_something_unknown_is_refused_as_newer(tmp_path):
    saved = cw.load(FOLDER / "ModelTree.json").to_dict() | {"needs": ["clairvoyance"]}
    (tmp_path / "tree.json").write_text(json.dumps(saved))
    with pytest.raises(cw.CartwheelError, match=r"newer Cartwheel.*clairvoyance"):
        cw.load(tmp_path / "tree.json")


@pytest.mark.parametrize("scale", [1e-300, 1e-9, 1e-5, 1e-4, 1, 1e15, 1e16, 1e22, 1e90])
def test_the_checksum_is_the_documented_one_at_any_scale(tmp_path, scale):
    X = np.random.default_rng(0).normal(size=(200, 2)) * scale
    cw.RegressionTree(pruning=None).fit(X, X[:, 0] * (1 if scale > 1e-100 else 1e300)).save(
        path := tmp_path / "tree.json"
    )
    saved = json.loads(path.read_text())
    checksum = saved.pop("checksum")
    assert checksum == hashlib.sha256(json.dumps(saved, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", ["ModelTree", "KMeans"])
def test_a_file_may_be_saved_again_by_another_program(tmp_path, name, encoding):
    saved = json.loads((FOLDER / f"{name}.json").read_text())
    (path := tmp_path / "again.json").write_text(json.dumps(saved, indent=2, ensure_ascii=False), encoding)
    assert cw.load(path).to_dict() == cw.load(FOLDER / f"{name}.json").to_dict()


def test_a_name_that_is_not_valid_unicode_is_kept(tmp_path):
    X = pd.DataFrame(np.arange(40.0), columns=pd.Index(["caf\udce9"], dtype=object))
    cw.RegressionTree().fit(X, np.arange(40.0)).save(tmp_path / "tree.json")
    assert cw.load(tmp_path / "tree.json").feature_names_in_.tolist() == ["caf\udce9"]


def test_only_a_model_tree_saves_the_settings_of_equations():
    X = np.arange(40.0)[:, None]
    assert "ridge" in cw.ModelTree().fit(X, X[:, 0]).to_dict()["settings"]
    assert "ridge" not in cw.RegressionTree().fit(X, X[:, 0]).to_dict()["settings"]
