"""Fill the compile cache by fitting every estimator, so that parallel test workers need not."""

from sklearn.base import BaseEstimator, is_classifier, is_regressor

import edutree
from edutree.datasets import load_wine_quality


def main() -> None:
    X, grade = load_wine_quality()  # too many rows to be left to the interpreter
    for public in list(vars(edutree).values()):
        if isinstance(public, type) and issubclass(public, BaseEstimator):
            model = public()
            if is_classifier(model) or is_regressor(model):
                model.fit(X, (grade > 5).astype(int)).predict(X)
            if "tree_method" in model.get_params() and is_regressor(model):
                model.set_params(tree_method="exact").fit(X, grade)


if __name__ == "__main__":
    main()
