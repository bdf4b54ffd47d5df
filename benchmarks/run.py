"""Time edutree beside XGBoost, at default parameters on two threads, and print a Markdown table."""

import argparse
import time
from typing import Any

import numpy as np
import xgboost
from sklearn.metrics import log_loss, root_mean_squared_error
from workloads import Workload, all_workloads

import edutree

CLASSIFIERS = edutree.XGBoostClassifier, xgboost.XGBClassifier
REGRESSORS = edutree.XGBoostRegressor, xgboost.XGBRegressor
COLUMNS = [
    "Table",
    "Training rows × columns",
    "edutree `fit` (s)",
    "XGBoost `fit` (s)",
    "`fit` speed-up",
    "`predict` speed-up",
    "Test loss against XGBoost's",
]


def measure(model: Any, X: Any, y: Any, n_train: int) -> tuple[float, float, float]:
    """Seconds to fit, seconds to predict the other rows, and the loss on them."""
    X_train, X_test, is_regression = X[:n_train], X[n_train:], y.dtype.kind == "f"
    time.sleep(0.2)  # the other library's threads may still be spinning
    start = time.perf_counter()
    model.fit(X_train, y[:n_train])
    fitted = time.perf_counter()
    predicted = model.predict(X_test) if is_regression else model.predict_proba(X_test)
    done = time.perf_counter()
    loss = root_mean_squared_error if is_regression else log_loss
    return fitted - start, done - fitted, loss(y[n_train:], predicted)


def compare(workload: Workload, repeats: int) -> list[str]:
    """One row of the table. Each repeat draws a new table or split, which both libraries fit."""
    parameters = {"n_jobs": 2, "verbosity": 0, **workload.parameters}
    results = []
    for seed in range(repeats):
        X, y = workload.make(seed)
        libraries = REGRESSORS if y.dtype.kind == "f" else CLASSIFIERS
        for library in libraries if seed == 0 else ():  # so that no timing includes loading code
            library(n_estimators=2, **parameters).fit(X, y).predict(X)
        results.append([measure(kind(**parameters), X, y, workload.n_train) for kind in libraries])
    ours, theirs = np.transpose(results, (1, 2, 0))
    return [
        workload.name,
        f"{workload.n_train:,} × {X.shape[1]:,}",
        f"{np.median(ours[0]):.3g}",
        f"{np.median(theirs[0]):.3g}",
        f"{np.median(theirs[0] / ours[0]):.2f}",
        f"{np.median(theirs[1] / ours[1]):.2f}",
        f"{np.expm1(np.log(ours[2] / theirs[2]).mean()):+.2%}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--most-rows", type=float, default=np.inf, help="skip larger workloads")
    options = parser.parse_args()
    print(f"edutree {edutree.__version__}, XGBoost {xgboost.__version__}\n")
    print("|", " | ".join(COLUMNS), "|\n|---" + "|--:" * (len(COLUMNS) - 1) + "|")
    for workload in all_workloads():
        if workload.n_train <= options.most_rows:
            print("|", " | ".join(compare(workload, options.repeats)), "|", flush=True)


if __name__ == "__main__":
    main()
