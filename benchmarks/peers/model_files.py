"""The ways in which scikit-learn's users save a model."""

import pickle
from pathlib import Path

import joblib
import skops.io


def pickle_save(model, path):
    Path(path).write_bytes(pickle.dumps(model))


def pickle_load(path):
    return pickle.loads(Path(path).read_bytes())


def skops_load(path):
    return skops.io.load(path, trusted=["sklearn.tree._tree.Tree"])


FORMATS = {
    "pickle": (pickle_save, pickle_load),
    "joblib": (joblib.dump, joblib.load),
    "skops": (skops.io.dump, skops_load),
}
