import pytest

import cartwheel as cw
from tests.render.tables import classes_of, mixed


@pytest.fixture(scope="session")
def training():
    return mixed(1500)


@pytest.fixture(scope="session")
def trees(training):
    X, y = training
    return {
        "regression": cw.RegressionTree(pruning=None).fit(X, y),
        "model": cw.ModelTree().fit(X, y),
        "classification": cw.ClassificationTree(pruning=None).fit(X, classes_of(y)),
    }


@pytest.fixture(scope="session")
def clusters(training):
    return cw.KMeans(4, scale=True).fit(training[0])
