"""Logistic trees, and model trees of counts and amounts, at their defaults: accuracy on real tables, and speed."""

import json
from functools import partial
from statistics import geometric_mean

import numpy as np
from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor
from lightgbm import LGBMClassifier
from sklearn.metrics import log_loss, mean_tweedie_deviance

import cartwheel as cw
from benchmarks.measure import SHARED, Figure, race
from benchmarks.tables import friedman

POWERS = {"poisson": 1, "tweedie": 1.5, "gamma": 2}
OBJECTIVES = {
    "poisson": "poisson_deviance",
    "gamma": "gamma_deviance",
    "tweedie": "tweedie_deviance:variance_power=1.5",
}


def real_table(folder, name):
    """The features, the target, and what else `fit` takes."""
    table = cw.read_table(SHARED / folder / f"{name}.csv")
    given = {"exposure": table["exposure"].to_numpy()} if "exposure" in table.columns else {}
    return table[:, :-1].drop(*given), table[:, -1].to_numpy(), given


def tree_for(name):
    return cw.ModelTree(criterion=name.partition(".")[2]) if "." in name else cw.LogisticTree()


def out_of_fold(folder, name):
    """The pooled log loss or mean deviance, and the mean number of leaves."""
    X, y, given = real_table(folder, name)
    folds, parts, leaves = np.random.RandomState(0).permutation(len(y)) % 5, [], []
    for seen in (folds != fold for fold in range(5)):
        tree = tree_for(name).fit(X.filter(seen), y[seen], **{key: values[seen] for key, values in given.items()})
        parts.append(getattr(tree, "predict_proba", tree.predict)(X.filter(~seen)))
        leaves.append(tree.get_n_leaves())
    order, predicted = np.argsort(folds, kind="stable"), np.concatenate(parts)
    if folder == "classification":
        return log_loss(y[order], predicted), np.mean(leaves)
    weight, power = given.get("exposure", np.ones(len(y)))[order], POWERS[tree.criterion]
    return mean_tweedie_deviance(y[order] / weight, predicted, sample_weight=weight, power=power), np.mean(leaves)


def recorded():
    return json.loads((SHARED / "reference" / "peer_loss.json").read_text())


def case_accuracy():
    for folder, tables in recorded().items():
        shares = []
        for name, peers in tables.items():
            loss, leaves = out_of_fold(folder, name)
            shares.append(loss / peers["boosting"])
            note = f"{loss / peers['linear']:.3f} of the GLM's; {leaves:.1f} leaves"
            yield Figure(f"{name}: {shares[-1]:.3f} of boosting's", loss, unit="", note=note)
        yield Figure(f"{folder}: the geometric mean is {geometric_mean(shares):.3f}", geometric_mean(shares), unit="")


def case_large():
    X, score = friedman(200_000, 20)
    y = (score - score.mean()) / 2 + np.random.default_rng(0).logistic(size=len(score)) > 0
    peer = partial(LGBMClassifier(verbose=-1).fit, X, y)
    yield race("`LogisticTree`, 200,000 × 20", partial(cw.LogisticTree().fit, X, y), {"LightGBM": peer})


def case_real():
    """A few of the tables, since EBM takes minutes over them all."""
    for name in "titanic", "mortgages", "injury_costs.gamma", "boat_trips.poisson":
        loss = name.partition(".")[2]
        X, y, _ = real_table("amounts" if loss else "classification", name)
        ebm = ExplainableBoostingRegressor(objective=OBJECTIVES[loss]) if loss else ExplainableBoostingClassifier()
        yield race(
            f"Fit, {name}", partial(tree_for(name).fit, X, y), {"EBM": partial(ebm.fit, X.to_pandas(), y)}, budget=1
        )
