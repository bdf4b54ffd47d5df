"""The tables that users bring: the right answer, or an error that names the cause."""

import datetime
import decimal
import enum
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from tables import METHODS, assert_same_model, booster, make_rows

from edutree import XGBoostClassifier, XGBoostRegressor
from edutree.datasets import load_wine_quality


def memorise(X, y, **parameters):
    """One tree that fits whatever can be fitted."""
    plain = {"n_estimators": 1, "learning_rate": 1, "reg_lambda": 0, "base_score": 0}
    return XGBoostRegressor(**plain, **parameters).fit(X, y)


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        read_only,
        lambda X: X.repeat(2, axis=1)[:, ::2],
        lambda X: X[::-1].copy()[::-1],
        lambda X: X.astype(np.float16),
        lambda X: X.astype(np.float32),
        lambda X: X.astype(">f8"),
        lambda X: X.astype(np.longdouble),
        lambda X: X.astype(object),
        lambda X: np.ma.masked_equal(np.nan_to_num(X, nan=99), 99),
        lambda X: X.tolist(),
        pd.DataFrame,
        lambda X: pd.DataFrame(X).astype("Float64"),
        lambda X: pd.DataFrame(X).astype("float64[pyarrow]"),
        lambda X: pd.DataFrame(X).astype(pd.SparseDtype(float, 0.0)),
        lambda X: pl.DataFrame(X, nan_to_null=True),
        sparse.csr_matrix,
        sparse.lil_array,
    ],
)
def test_every_container_gives_the_same_model(convert):
    X, y, weights = make_rows("binary", 1000)
    expected, given = booster("binary").fit(X, y, weights), convert(X.copy())
    before = repr(given)
    model = booster("binary").fit(given, read_only(y), read_only(weights))
    assert_same_model(model, expected)
    np.testing.assert_array_equal(model.predict_proba(given), expected.predict_proba(X))
    assert repr(given) == before


TEXT = ["b", "a", None, "c"]
DAYS = pd.to_datetime(["2024-03-01", "1969-01-01", None, "2024-03-02"])
COLUMNS = {
    "text": pd.Series(TEXT),
    "objects": pd.Series(["b", "a", pd.NA, 3], dtype=object),
    "category": pd.Series(TEXT, dtype="category"),
    "digits as categories": pd.Series(["1", "2", None, "3"], dtype="category"),
    "intervals": pd.Series(pd.cut([1, 5, np.nan, 9], 3)),
    "string": pd.Series(TEXT, dtype="string"),
    "arrow text": pd.Series(TEXT, dtype=pd.ArrowDtype(pa.string())),
    "arrow dictionary": pd.Series(
        pd.arrays.ArrowExtensionArray(pa.array(TEXT).dictionary_encode())
    ),
    "bool": pd.Series([True, False, None], dtype="boolean"),
    "bool objects": pd.Series([True, False, None]),
    "nullable integers": pd.Series([1, None, 3], dtype="Int8"),
    "decimals": pd.Series([decimal.Decimal("1.5"), None, decimal.Decimal("1.6")]),
    "decimals and floats": pd.Series([decimal.Decimal("1.5"), 2, 2.5]),
    "enums": pd.Series(list(enum.Enum("Colour", "RED GREEN BLUE"))),
    "dates": pd.Series(DAYS),
    "zoned dates": pd.Series(DAYS.tz_localize("Asia/Shanghai")),
    "date objects": pd.Series([datetime.date(2024, 3, 1), None, datetime.date(2024, 3, 2)]),
    "arrow dates": pd.Series(DAYS).astype("timestamp[us][pyarrow]"),
    "durations": pd.Series(DAYS - DAYS[0]),
    "day numbers": pd.Series([20180131, 20180132]),
    "nearly zero": pd.Series([0, 1e-7, 5e-324]),
    "adjacent doubles": pd.Series([1, np.nextafter(1, 2), np.nextafter(1, 0)]),
    "huge": pd.Series([-1.7e308, 1.7e308, np.nan, 1.6e308]),
}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", COLUMNS)
def test_every_kind_of_column_is_learned(name, method):
    X, y = COLUMNS[name].to_frame("密度[g] <b>"), np.arange(len(COLUMNS[name])) ** 2
    model = memorise(X, y, tree_method=method)
    assert model.predict(X).tolist() == y.tolist()
    assert [model.predict(X[row : row + 1])[0] for row in range(len(y))] == y.tolist()


def test_polars_and_lists_of_mixed_columns():
    frame = pd.DataFrame({"text": TEXT, "zip": pd.Categorical(list("1123")), "day": DAYS})
    model = memorise(frame, [1, 2, 3, 4])
    assert_same_model(memorise(pl.from_pandas(frame), [1, 2, 3, 4]), model)
    assert model.predict(frame.to_numpy().tolist()).tolist() == [1, 2, 3, 4]


def test_categories_are_matched_by_value():
    model = memorise(pd.DataFrame({"x": pd.Categorical([1, 2, 3, None])}), [10, 20, 30, 40])
    for column in (pd.Categorical([3]), [3.0], pd.Categorical([3], categories=[9, 3, 1])):
        assert model.predict(pd.DataFrame({"x": column})) == 30
    assert model.predict(np.array([[2.0], [7.0], [np.nan]])).tolist() == [20, 40, 40]
    with pytest.raises(ValueError, match=r"'x'.*same type"):
        model.predict(pd.DataFrame({"x": ["3"]}))


def test_the_same_moment_in_another_zone_or_unit():
    X = COLUMNS["zoned dates"].to_frame("when")
    model = memorise(X, [1, 2, 3, 4])
    moved = X["when"].dt.tz_convert("UTC").dt.as_unit("s").to_frame()
    assert model.predict(moved).tolist() == [1, 2, 3, 4]
    with pytest.raises(ValueError, match=r"'when'.*time zone"):
        model.predict(X["when"].dt.tz_localize(None).to_frame())


@pytest.mark.parametrize("name", ["text", "dates", "durations", "nullable integers"])
@pytest.mark.parametrize("gap", [None, np.nan, pd.NA, pd.NaT])
def test_every_spelling_of_a_gap(name, gap):
    column = COLUMNS[name]
    model = memorise(column.to_frame("x"), column.isna() * 1.0)
    assert model.predict(pd.DataFrame({"x": [gap]})) == 1


@pytest.mark.parametrize(
    "values, message",
    [
        (["29.85", "?", "1.5", " ", "7"], r"'price'.*'\?', ' '.*pd.to_numeric"),
        (["1,5", "2,5", "3"], r"'price'.*'1,5'.*decimal="),
        (["$5", "$6", "$7"], r"'price'.*'\$5'.*units"),
        (["1", "2", "3"], r"'price'.*astype\('category'\)"),
        ([1.5, 2.5, "n/a"], r"'price'.*'n/a'"),
        ([1, np.inf, 2], r"'price' contains infinity"),
        ([1j, 2, 3], r"Complex.*'price'"),
    ],
)
def test_columns_that_are_refused(values, message):
    with pytest.raises(ValueError, match=message):
        memorise(pd.DataFrame({"price": values}), range(len(values)))


@pytest.mark.parametrize(
    "change, message",
    [
        (lambda X: X[["b", "a"]], "another order: 'b', 'a'"),
        (lambda X: X[["a"]], "missing: 'b'"),
        (lambda X: X.assign(c=1), "not seen in training: 'c'"),
        (lambda X: X.set_axis(["a", "a"], axis=1), "repeat: 'a'"),
        (lambda X: X.assign(b=["x", "y"]), "'b' held numbers"),
        (lambda X: X.assign(b=-np.inf), "'b' contains infinity"),
        (lambda X: X.to_numpy() * [1, np.inf], "'b' contains infinity"),
        (lambda X: sparse.csr_array(X.to_numpy() * [1, np.inf]), "'b' contains infinity"),
        (lambda X: X.to_numpy()[:, :1], "1 features"),
        (lambda X: X[:0], "at least one row"),
    ],
)
def test_tables_that_differ_from_training(change, message):
    X = pd.DataFrame({"a": [1, 2], "b": [3, 4]})
    with pytest.raises(ValueError, match=message):
        memorise(X, [0, 1]).predict(change(X))
    with pytest.raises(ValueError, match=f"eval_set.*{message}"):
        XGBoostRegressor().fit(X, [0, 1], eval_set=[(change(X), [0, 1])])


@pytest.mark.parametrize(
    "labels",
    [
        ["no", "yes"],
        [-1, 1],
        [False, True],
        [2.0, 5.0],
        ["c", "a", "b"],
        [datetime.date(2024, 3, 2), datetime.date(2024, 3, 1)],
        pd.cut([1, 9], 2),
        pd.Categorical(["b", "a"], categories=["z", "b", "a"]),
        pd.array([7, 3], dtype="Int64"),
        pd.array([True, False], dtype="boolean"),
    ],
)
def test_labels_come_back_as_they_were(labels):
    y = pd.Series(labels).repeat(10)
    X = np.arange(len(y))[:, None]
    for given in (y, y.tolist()):
        model = XGBoostClassifier().fit(X, given)
        assert list(map(repr, model.predict(X).tolist())) == list(map(repr, y.tolist()))
        assert model.classes_.tolist() == sorted(set(y))
        assert model.classes_[model.predict_proba(X).argmax(axis=1)].tolist() == y.tolist()


@pytest.mark.parametrize("kind", [XGBoostClassifier, XGBoostRegressor])
@pytest.mark.parametrize(
    "y, weights, message",
    [
        ([0, np.nan, 1], None, "y is missing"),
        (["a", None, "b"], None, "y is missing"),
        (["a", np.nan, "b"], None, "y is missing"),
        (np.ma.masked_equal([0, -99, 1], -99), None, "y is missing"),
        ([0, 1e200, 1], None, "y has values beyond"),
        ([0, 1, 1], np.ma.masked_equal([1, 9, 1], 9), "sample_weight contains NaN"),
        ([0, 1, 1], [1e-200] * 3, "sample_weight is below"),
        ([0, np.inf, 1], None, "y contains NaN or infinity"),
        (["a", 1, "b"], None, "y m"),
        ([0, 1], None, "y has 2 rows"),
        ([[0, 1]] * 3, None, "y should be a 1d array"),
        ([0, 1, 1], [1, -1, 1], "sample_weight is negative"),
        ([0, 1, 1], [1, np.nan, 1], "sample_weight contains NaN"),
        ([0, 1, 1], [0, 0, 0], "sample_weight is zero"),
        ([0, 1, 1], [1, 1], "sample_weight has shape"),
    ],
)
def test_bad_targets_and_weights(kind, y, weights, message):
    with pytest.raises(ValueError, match=message):
        kind().fit([[1], [2], [3]], y, weights)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "X, y, prior",
    [
        ([[1, np.nan, None, "a"]] * 4, [0, 1, 1, 1], [0.25, 0.75]),
        (sparse.csr_array((4, 3)), [0, 1, 2, 2], [0.25, 0.25, 0.5]),
        ([[1], [2], [3]], ["a"] * 3, [1]),
        ([[1]], [5], [1]),
    ],
)
def test_nothing_to_learn_gives_the_prior(X, y, prior, method):
    model = XGBoostClassifier(tree_method=method).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X), [prior] * len(y))
    assert not model.feature_importances_.any()


def test_a_sparse_cell_stored_twice_is_the_sum_and_the_input_is_left_alone():
    twice = sparse.csr_array(([1.0, 2.0, 1.0], [0, 0, 0], [0, 2, 3]), shape=(2, 1))
    assert memorise(twice, [5, 9]).predict([[3], [1]]).tolist() == [5, 9]
    assert twice.nnz == 3


@pytest.mark.parametrize("method", METHODS)
def test_sparse_input_is_never_made_dense(method):
    X = sparse.random_array((40_000, 2000), density=1e-3, format="csr", rng=0)
    y = X[:, :50].sum(axis=1)
    model = XGBoostRegressor(n_estimators=2, tree_method=method)
    model.fit(X[:, :50], y).predict(X[:, :50])
    tracemalloc.start()
    model.fit(X, y).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.shape[0] * X.shape[1] / 2  # half a byte a cell


@pytest.mark.parametrize("standardise", [False, True])
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("trained, asked", [("f8", "f4"), ("f4", "f8")])
def test_the_width_of_the_floats_may_change_after_training(trained, asked, method, standardise):
    X, grade = load_wine_quality("red")
    X = (X - X.mean()) / X.std() if standardise else X
    model = XGBoostRegressor(n_estimators=20, tree_method=method).fit(X.astype(trained), grade)
    np.testing.assert_array_equal(model.predict(X.astype(asked)), model.predict(X.astype(trained)))


@pytest.mark.parametrize(
    "convert", [pa.Table.from_pandas, lambda X: X.astype(pd.SparseDtype(int, 0))]
)
def test_other_frames_keep_their_names(convert):
    X = pd.DataFrame({"a": [0, 1, 2], "b": [0, 0, 0]})
    model = memorise(convert(X), [4, 5, 6])
    assert model.predict(X).tolist() == [4, 5, 6]
    with pytest.raises(ValueError, match="another order"):
        model.predict(convert(X[["b", "a"]]))


@pytest.mark.parametrize(
    "write",
    [
        lambda i: f"{i / 8} kg",
        lambda i: f"({i / 8})",
        lambda i: f"−{i / 8}",
        lambda i: str(DAYS[0] + pd.Timedelta(days=i)),
        lambda i: datetime.date.fromordinal(738000 + i) if i else "?",
    ],
)
def test_hundreds_of_measurements_are_not_taken_for_categories(write):
    X = pd.DataFrame({"load": list(map(write, range(300)))})
    with pytest.raises(ValueError, match=r"'load'.*dates or measurements"):
        memorise(X, range(300))
    assert memorise(X[1:4], [1, 2, 3]).predict(X[1:4]).tolist() == [1, 2, 3]


def test_raw_numbers_are_not_taken_for_unseen_intervals():
    model = memorise(COLUMNS["intervals"].to_frame("x"), range(4))
    with pytest.raises(ValueError, match=r"'x'.*same type"):
        model.predict(pd.DataFrame({"x": [1.0, 5.0]}))


def test_a_class_of_no_weight_is_no_class():
    X, y, _ = make_rows("multiclass")
    model = booster("binary").fit(X, y, sample_weight=y != 1)
    assert model.classes_.tolist() == [0, 2]
    assert_same_model(model, booster("binary").fit(X[y != 1], y[y != 1]))


def test_tiny_weights_still_find_a_step():
    X, y = np.arange(4.0)[:, None], [0, 0, 1, 1]
    model = XGBoostRegressor(n_estimators=1, learning_rate=1, reg_lambda=0, min_child_weight=0)
    np.testing.assert_allclose(model.fit(X, y, np.full(4, 1e-9)).predict(X), y, atol=1e-12)


def test_two_bins_beside_gaps():
    model = memorise([[0], [0], [1], [1], [np.nan]], [0, 0, 1, 1, 0], max_bin=2)
    assert model.predict([[0], [1]]).tolist() == [0, 1]


def test_too_many_classes_are_refused():
    with pytest.raises(ValueError, match=r"40,000 classes; the limit is 5,000"):
        XGBoostClassifier().fit(np.zeros((40_000, 1)), np.arange(40_000))
