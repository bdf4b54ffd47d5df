"""Entropy, gain, gain ratio and Gini: oracles, properties, compiled use and bad input."""

import math

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import mutual_info_score
from sklearn.tree import DecisionTreeClassifier

from edutree.core.compile import kernel
from edutree.trees.entropy import entropy, entropy_of_counts
from edutree.trees.gain_ratio import (
    best_by_gain_ratio,
    gain_ratio,
    gain_ratio_of_counts,
    split_information,
)
from edutree.trees.gini import gini, gini_of_counts, weighted_gini, weighted_gini_of_counts
from edutree.trees.information_gain import (
    conditional_entropy,
    count_table,
    gain_of_counts,
    information_gain,
)

OF_ONE_COLUMN = [entropy, gini, split_information]
OF_TWO_COLUMNS = [conditional_entropy, information_gain, gain_ratio, weighted_gini]

quick = settings(derandomize=True, database=None, deadline=None, max_examples=50)
row = st.tuples(st.integers(0, 5), st.integers(0, 3), st.integers(0, 4))
# A feature, labels, and whole weights of which at least one is positive.
samples = (
    st.lists(row, min_size=1, max_size=40)
    .map(lambda rows: np.array(rows).T)
    .filter(lambda columns: columns[2].any())
)


def close_to(expected):
    return pytest.approx(expected, abs=1e-10)


def every_measure(x, y, weights=None):
    return [measure(y, weights) for measure in OF_ONE_COLUMN] + [
        measure(x, y, weights) for measure in OF_TWO_COLUMNS
    ]


@quick
@given(samples)
def test_measures_in_bits_match_scipy_and_scikit_learn(sample):
    x, y, _ = sample
    of_x, of_y = (scipy.stats.entropy(np.bincount(column), base=2) for column in (x, y))
    shared = mutual_info_score(x, y) / math.log(2)
    assert entropy(y) == close_to(of_y)
    assert split_information(x) == close_to(of_x)
    assert information_gain(x, y) == close_to(shared)
    assert conditional_entropy(x, y) == close_to(of_y - shared)
    assert gain_ratio(x, y) == close_to(shared / of_x if of_x else 0)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("criterion", "before", "after"),
    [("gini", gini, weighted_gini), ("entropy", entropy, conditional_entropy)],
)
def test_weighted_impurities_match_a_scikit_learn_stump(criterion, before, after, seed):
    rng = np.random.default_rng(seed)
    x, y, weights = rng.integers(2, size=60), rng.integers(4, size=60), rng.random(60)
    stump = DecisionTreeClassifier(criterion=criterion).fit(x[:, None], y, weights).tree_
    children = np.average(stump.impurity[1:], weights=stump.weighted_n_node_samples[1:])
    assert before(y, weights) == close_to(stump.impurity[0])
    assert after(x, y, weights) == close_to(children)


@quick
@given(samples)
def test_measures_stay_within_their_bounds(sample):
    x, y, weights = sample
    n_classes, slack = len(set(y)), 1e-12
    assert 0 <= entropy(y, weights) <= math.log2(n_classes) + slack
    assert 0 <= conditional_entropy(x, y, weights) <= entropy(y, weights) + slack
    assert 0 <= information_gain(x, y, weights) <= entropy(y, weights) + slack
    assert 0 <= gain_ratio(x, y, weights) <= 1 + slack
    assert 0 <= gini(y, weights) <= 1 - 1 / n_classes + slack
    assert 0 <= weighted_gini(x, y, weights) <= gini(y, weights) + slack


@quick
@given(samples)
def test_gain_is_symmetric_and_never_rises_when_branches_merge(sample):
    x, y, weights = sample
    gain = information_gain(x, y, weights)
    assert information_gain(y, x, weights) == close_to(gain)
    assert information_gain(x // 2, y, weights) <= gain + 1e-12


@quick
@given(samples)
def test_a_whole_weight_acts_as_copies_of_the_row(sample):
    x, y, weights = sample
    copied = every_measure(x.repeat(weights), y.repeat(weights))
    assert every_measure(x, y, weights) == close_to(copied)


@quick
@given(samples, st.sampled_from([1e-100, 0.1, 1e100]))
def test_order_of_rows_and_scale_of_weights_do_not_matter(sample, scale):
    x, y, weights = sample
    changed = every_measure(x[::-1], y[::-1], weights[::-1] * scale)
    assert changed == close_to(every_measure(x, y, weights))


@pytest.mark.parametrize(
    "convert",
    [
        tuple,
        lambda codes: [f"class {code}" for code in codes],
        lambda codes: [(code, "pair") for code in codes],
        lambda codes: [[1, "1", 2.5][code] for code in codes],
        lambda codes: np.array(codes) / 3,
        lambda codes: pd.Categorical(codes, categories=[9, 2, 1, 0]),
        lambda codes: pd.Series(codes, index=range(len(codes), 0, -1), dtype="Int64"),
    ],
    ids=["tuple", "text", "pairs", "mixed", "floats", "categorical", "series"],
)
def test_any_kind_of_label_gives_the_same_plain_floats(convert):
    x, y = [0, 0, 1, 1, 2, 2, 2], [0, 1, 1, 1, 2, 0, 2]
    results = every_measure(convert(x), convert(y))
    assert results == every_measure(x, y)
    assert {type(result) for result in results} == {float}


def test_count_table_is_branches_by_classes_in_order_of_appearance():
    table = count_table(["b", "a", "b", "c"], ["yes", "no", "yes", "no"], [1, 2, 0.5, 0])
    assert table.tolist() == [[1.5, 0], [0, 2], [0, 0]]


def test_a_useless_feature_scores_exactly_zero_despite_rounding():
    rng = np.random.default_rng(0)
    for _ in range(200):
        same_mix_everywhere = np.outer(rng.random(5), rng.random(3))
        assert gain_of_counts(same_mix_everywhere) == 0
        assert gain_ratio_of_counts(same_mix_everywhere) == 0


def test_a_constant_feature_has_no_gain_ratio():
    rng = np.random.default_rng(0)
    for _ in range(50):
        y, weights = rng.integers(12, size=40), rng.random(40)
        assert gain_ratio(np.zeros(40), y, weights) == 0
        weights[0] = 0
        assert gain_ratio(np.arange(40) == 0, y, weights) == 0


@kernel
def score_table(table):
    return (
        entropy_of_counts(table[0]),
        gini_of_counts(table[0]),
        gain_of_counts(table),
        gain_ratio_of_counts(table),
        weighted_gini_of_counts(table),
    )


@kernel
def choose(gains, ratios, in_average):
    return best_by_gain_ratio(gains, ratios, in_average)


def test_formulas_on_counts_compile_and_agree_with_python():
    rng = np.random.default_rng(0)
    for _ in range(100):
        shape = rng.integers(1, 6, size=2)
        table = rng.random(shape) * rng.integers(2, size=shape)
        assert score_table(table) == close_to(score_table.interpret(table))


@pytest.mark.parametrize("run", [score_table, score_table.interpret], ids=["compiled", "plain"])
def test_a_table_without_rows_scores_zero(run):
    assert run(np.zeros((3, 2))) == (0, 0, 0, 0, 0)


@pytest.mark.parametrize("run", [choose, choose.interpret], ids=["compiled", "plain"])
@pytest.mark.parametrize(
    ("gains", "ratios", "in_average", "expected"),
    [
        pytest.param([0.1, 0.5, 0.4], [0.9, 0.2, 0.3], [1, 1, 1], 2, id="low gain is barred"),
        pytest.param([0.3, 0.2982], [0.1, 0.2], [1, 1], 1, id="just within the slack"),
        pytest.param([0.3, 0.2978], [0.1, 0.2], [1, 1], 0, id="just outside the slack"),
        pytest.param([0.3, 0.3], [0.2, 0.2 + 1e-9], [1, 1], 0, id="tie goes to the first"),
        pytest.param([1.0, 0.3], [0.2, 0.3], [0, 1], 1, id="unmarked is not averaged"),
        pytest.param([1.0, 0.3], [0.4, 0.3], [0, 1], 0, id="unmarked still competes"),
        pytest.param([1.0, 0.3], [0.4, 0.3], [0, 0], -1, id="nothing marked"),
        pytest.param([0.0, 0.0], [0.0, 0.0], [1, 1], -1, id="no gain"),
        pytest.param([], [], [], -1, id="no features"),
    ],
)
def test_average_gain_filter(run, gains, ratios, in_average, expected):
    assert run(np.array(gains), np.array(ratios), np.array(in_average, dtype=bool)) == expected


BAD_COLUMNS = [
    (["a", None, "b"], "is missing .* position 1"),
    ([1.0, 2.0, np.nan], "is missing .* position 2"),
    (pd.array([pd.NA, 1, 2]), "is missing .* position 0"),
    ([], "is empty"),
    ("abc", "must be one column"),
    (None, "must be one column"),
    (np.ones((3, 2)), "must be one column"),
]


@pytest.mark.parametrize(("column", "complaint"), BAD_COLUMNS)
def test_a_bad_column_is_refused_by_name(column, complaint):
    for measure, name in zip(OF_ONE_COLUMN, "yyx", strict=True):
        with pytest.raises(ValueError, match=f"^{name} {complaint}"):
            measure(column)
    for measure in OF_TWO_COLUMNS:
        with pytest.raises(ValueError, match=f"^x {complaint}"):
            measure(column, [0, 1, 1])
        with pytest.raises(ValueError, match=f"^y {complaint}"):
            measure([0, 1, 1], column)


@pytest.mark.parametrize("measure", OF_TWO_COLUMNS)
def test_columns_of_different_lengths_are_refused(measure):
    with pytest.raises(ValueError, match="y has 1 rows where 3 were expected"):
        measure([0, 1, 1], [0])


@pytest.mark.parametrize(
    ("weights", "complaint"),
    [
        ([1, -1, 1], "is negative"),
        ([0, 0, 0], "is zero for every row"),
        ([1, np.nan, 1], "contains NaN"),
        ([1, 1], "has shape"),
        (["a", "b", "c"], "must hold numbers"),
    ],
)
def test_bad_weights_are_refused(weights, complaint):
    for measure in OF_ONE_COLUMN:
        with pytest.raises(ValueError, match=f"^sample_weight {complaint}"):
            measure([0, 1, 1], weights)
    for measure in OF_TWO_COLUMNS:
        with pytest.raises(ValueError, match=f"^sample_weight {complaint}"):
            measure([0, 0, 1], [0, 1, 1], weights)
