"""Files of every released format version keep opening, whole. Never change or regenerate them."""

import json
from pathlib import Path

import numpy as np
import pytest

import cartwheel as cw

FOLDER = Path(__file__).parent / "saved_models" / "version-1"
EXPECTED = json.loads((FOLDER / "predictions.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_a_saved_model_opens_whole(name):
    model, saved = cw.load(FOLDER / f"{name}.json"), json.loads((FOLDER / f"{name}.json").read_text())
    assert type(model).__name__ == name.partition("-")[0]
    np.testing.assert_array_equal(model.predict(cw.read_table(FOLDER / "rows.csv")), EXPECTED[name])
    assert model.to_dict() == saved
    assert "rows" in str(model)
