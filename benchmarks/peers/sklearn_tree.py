from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor


def fit(X, y, **parameters):
    kind = DecisionTreeRegressor if y.dtype.kind == "f" else DecisionTreeClassifier
    return kind(random_state=0, **parameters).fit(X, y)
