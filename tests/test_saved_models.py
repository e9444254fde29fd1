"""Files of every released format version keep opening, whole. Never change or regenerate them."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cartwheel as cw

FOLDER = Path(__file__).parent / "saved_models" / "version-1"
EXPECTED = json.loads((FOLDER / "predictions.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_a_saved_model_opens_whole(name):
    model, saved = cw.load(FOLDER / f"{name}.json"), json.loads((FOLDER / f"{name}.json").read_text())
    assert type(model).__name__ == name.partition("-")[0]
    np.testing.assert_array_equal(model.predict(cw.read_table(FOLDER / "rows.csv")), EXPECTED[name])
    again = model.to_dict()
    if name.startswith(("Regression", "Classification")):  # these files also hold the settings of model trees
        assert again["settings"].items() < saved["settings"].items()
        again |= {"settings": saved["settings"], "checksum": saved["checksum"]}
    assert again == saved
    assert "rows" in str(model)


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
    assert cw.load(path).to_dict() == saved


def test_a_name_that_is_not_valid_unicode_is_kept(tmp_path):
    X = pd.DataFrame(np.arange(40.0), columns=pd.Index(["caf\udce9"], dtype=object))
    cw.RegressionTree().fit(X, np.arange(40.0)).save(tmp_path / "tree.json")
    assert cw.load(tmp_path / "tree.json").feature_names_in_.tolist() == ["caf\udce9"]


def test_only_a_model_tree_saves_the_settings_of_equations():
    X = np.arange(40.0)[:, None]
    assert "ridge" in cw.ModelTree().fit(X, X[:, 0]).to_dict()["settings"]
    assert "ridge" not in cw.RegressionTree().fit(X, X[:, 0]).to_dict()["settings"]
