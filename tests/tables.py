"""Seeded tables, and comparisons of models, that several test files share."""

import numpy as np

from edutree import XGBoostClassifier, XGBoostRegressor

TASKS = ["regression", "binary", "multiclass"]
METHODS = ["exact", "hist"]


def make_rows(task, n_rows=400, seed=0, levels=100):
    """X with gaps and zeros, on a grid that float32 holds exactly; y; weights that break ties."""
    rng = np.random.default_rng(seed)
    X = rng.integers(-levels // 2, levels // 2, (n_rows, 6)) / 16
    X[rng.random(n_rows) < 0.6, 4] = 0
    signal = X[:, 0] + np.sin(X[:, 1]) * X[:, 2] + X[:, 4] + rng.normal(size=n_rows)
    X[:, :3][rng.random((n_rows, 3)) < 0.15] = np.nan
    signal += 2 * np.isnan(X[:, 1])
    cuts = {"binary": [0.5], "multiclass": [-1, 1.5]}
    y = np.digitize(signal, cuts[task]) if task in cuts else signal.astype(np.float32)
    return X, y, rng.uniform(0.5, 2, n_rows).astype(np.float32)


def booster(task, **parameters):
    kind = XGBoostRegressor if task == "regression" else XGBoostClassifier
    return kind(**{"n_estimators": 8, **parameters})


def assert_same_model(one, other):
    """Bit for bit."""
    assert one.base_margin_.tobytes() == other.base_margin_.tobytes()
    for field, array in one.trees_.nodes._asdict().items():
        np.testing.assert_array_equal(array, getattr(other.trees_.nodes, field), err_msg=field)
