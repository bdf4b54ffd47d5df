"""The scan, the binner and the small booster's finders: properties, compiled use and bad input."""

from functools import partial, reduce

import numpy as np
import pytest

from edutree.boosting.histogram import (
    HistogramFinder,
    ValueCounts,
    bin_columns,
    bin_edges,
    build_histograms,
    child_histograms,
    count_values,
    find_bin,
    merge_counts,
)
from edutree.boosting.sparsity import SparseFinder, best_cut_gaps_left, fill_in_zeros
from edutree.boosting.split_gain import (
    ExactFinder,
    Rules,
    SmallBooster,
    best_cut,
    midpoint,
    split_gain,
    strongest,
)
from edutree.core.compile import kernel
from edutree.ensembles.losses import SquaredLoss


@pytest.fixture(params=range(20))
def rng(request):
    return np.random.default_rng(request.param)


def random_rules(rng):
    choices = [(0, 1, 10), (0, 0, 2), (0, 0, 0.5), (0, 1, 4, 12)]
    return Rules(*(float(rng.choice(options)) for options in choices))


def random_sums(rng, n_groups):
    """Whole sums, so that ties are common and totals are exact. Some groups are empty."""
    H = rng.integers(0, 5, n_groups)
    return np.column_stack([rng.integers(-6, 7, n_groups) * (H > 0), H])


def gain_by_brute_force(left, total, rules):
    """XGBoost's gain when `left` is parted from `total`; -inf if that is not allowed."""
    right = total - left
    if min(left[1], right[1]) < max(rules.min_child_weight, 1e-9):
        return -np.inf
    return 2 * split_gain(*left, *right, rules.reg_lambda, 0, rules.reg_alpha, rules.max_delta_step)


def random_column(rng, n_rows=400):
    """Values of very uneven frequency, on both sides of zero."""
    return rng.zipf(rng.uniform(1.2, 2), n_rows) * rng.choice([-0.5, 0.5], n_rows)


def assert_same_counts(first, second):
    np.testing.assert_array_equal(first.values, second.values)
    np.testing.assert_array_equal(first.weights, second.weights)


# The scan


@pytest.mark.parametrize("dtype", [np.float64, np.int64])
@pytest.mark.parametrize("scan", [best_cut, best_cut_gaps_left])
def test_a_scan_finds_the_best_cut(rng, scan, dtype):
    for _ in range(10):
        sums, rules = random_sums(rng, rng.integers(1, 12)).astype(dtype), random_rules(rng)
        total, groups, gaps = sums.sum(axis=0), sums[:-1], sums[-1]
        start = gaps if scan is best_cut_gaps_left else 0 * gaps
        lefts = {at: start + groups[: at + 1].sum(axis=0) for at in range(-1, len(groups))}
        gains = {at: gain_by_brute_force(left, total, rules) for at, left in lefts.items()}
        best = max(gains.values())

        cut = scan(groups, *total, rules)
        assert (cut.score == -np.inf) == (best == -np.inf)
        if best > -np.inf:
            winners = [at for at, gain in gains.items() if gain > best - 1e-9]
            assert cut.position == winners[0 if scan is best_cut else -1]
            assert lefts[cut.position].tolist() == [cut.GL, cut.HL]


def test_the_scans_give_the_same_cut_when_compiled():
    @kernel
    def both_scans(sums, G, H, rules):
        return best_cut(sums, G, H, rules), best_cut_gaps_left(sums, G, H, rules)

    rng = np.random.default_rng(0)
    for _ in range(50):
        sums = random_sums(rng, 10)
        arguments = sums[:-1], *sums.sum(axis=0), random_rules(rng)
        np.testing.assert_allclose(both_scans(*arguments), both_scans.interpret(*arguments))


def test_filling_in_the_zeros_restores_their_group(rng):
    sums, zeros = random_sums(rng, 6), rng.integers(6)
    stored = sums.copy()
    stored[zeros] //= 2  # a bin may hold stored values beside its zeros
    fill_in_zeros(stored, zeros, *sums.sum(axis=0))
    np.testing.assert_array_equal(stored, sums)


@pytest.mark.parametrize(
    ("below", "above"),
    [(1, 2), (1, np.nextafter(1, 2)), (0, 5e-324), (1e308, 1.7e308), (-np.inf, 0), (0, np.inf)],
)
def test_a_midpoint_parts_its_two_values(below, above):
    assert below < midpoint(below, above) <= above


# The binner


def test_counts_merge_in_any_order(rng):
    column = np.where(rng.random(400) < 0.1, np.nan, random_column(rng))
    pieces = np.split(rng.permutation(column), np.sort(rng.integers(0, 401, 5)))
    parts = [count_values(piece) for piece in pieces]
    whole = count_values(column)
    assert whole.weights.sum() == np.count_nonzero(~np.isnan(column))
    assert_same_counts(merge_counts(*parts), whole)
    assert_same_counts(reduce(merge_counts, parts[::-1]), whole)


def test_whole_weights_equal_repeated_rows(rng):
    column, weights = random_column(rng), rng.integers(1, 5, 400)
    weighted = count_values(column, weights.astype(float))
    repeated = count_values(column.repeat(weights))
    assert_same_counts(weighted, repeated)
    np.testing.assert_array_equal(bin_edges(weighted, 8), bin_edges(repeated, 8))


@pytest.mark.parametrize("max_bin", [1, 2, 7, 16, 256])
def test_every_bin_is_used_and_a_heavy_value_begins_one(rng, max_bin):
    values, weights = counts = count_values(random_column(rng))
    edges = bin_edges(counts, max_bin)
    assert len(edges) == min(max_bin, len(values))
    assert edges[0] == values[0] and (np.diff(edges) > 0).all() and np.isin(edges, values).all()
    assert np.isin(values[weights > weights.sum() / max_bin], edges).all()


def test_the_unit_of_weight_does_not_move_the_edges(rng):
    values, weights = counts = count_values(random_column(rng))
    rescaled = ValueCounts(values, weights * rng.choice([0.1, 1 / 3, 1e-20, 1e20]))
    np.testing.assert_array_equal(bin_edges(rescaled, 10), bin_edges(counts, 10))


def test_distinct_values_fill_the_bins_evenly(rng):
    n_rows, max_bin = rng.integers(300, 2000), rng.integers(2, 257)
    _, bins = bin_columns(rng.lognormal(size=(n_rows, 1)), max_bin)
    sizes = np.bincount(bins[:, 0])
    assert len(sizes) == max_bin and np.ptp(sizes) <= 1


@pytest.mark.parametrize("weight", [1e3, 1e30])
def test_one_very_heavy_value_leaves_the_other_bins_to_the_rest(weight):
    counts = ValueCounts(np.arange(10.0), np.array([weight, *np.ones(9)]))
    assert bin_edges(counts, 4).tolist() == [0, 1, 4, 7]


def test_values_without_weight_do_not_crowd_out_the_rest():
    counts = count_values(np.arange(10.0), np.isin(np.arange(10), [2, 5, 7]).astype(float))
    assert bin_edges(counts, 4).tolist() == [2, 5, 7]


@pytest.mark.parametrize("column", [[], [np.nan, np.nan]])
def test_a_column_with_no_values_has_no_edges(column):
    assert len(bin_edges(count_values(np.array(column)), 4)) == 0


def test_find_bin_agrees_with_a_linear_search(rng):
    edges = np.sort(rng.normal(size=rng.integers(1, 40)))
    probes = [*edges, *np.nextafter(edges, -np.inf), *rng.normal(size=20), -np.inf, np.inf]
    for value in probes:
        assert find_bin(edges, value) == max(np.count_nonzero(edges <= value) - 1, 0)


def test_subtraction_gives_the_histograms_that_building_would(rng):
    bins, pairs = rng.integers(0, 5, (60, 3), dtype=np.uint8), random_sums(rng, 60).astype(float)
    halves = np.split(rng.permutation(60), [rng.integers(1, 60)])
    children = child_histograms(build_histograms(bins, pairs, 5), bins, pairs, *halves)
    for rows, histograms in zip(halves, children, strict=True):
        np.testing.assert_array_equal(histograms, build_histograms(bins[rows], pairs[rows], 5))


# The finders and the small booster


@pytest.mark.parametrize(
    ("finder", "gap_share"),
    [(ExactFinder, 0), (HistogramFinder, 0), (SparseFinder, 0), (SparseFinder, 0.3)],
)
def test_a_finder_offers_the_best_split_of_a_node(rng, finder, gap_share):
    X = np.where(rng.random((50, 3)) < gap_share, np.nan, rng.integers(-3, 4, (50, 3)))
    pairs = np.column_stack([rng.normal(size=50), rng.uniform(0.5, 2, 50)])
    rows, rules = np.sort(rng.choice(50, 25, replace=False)), random_rules(rng)

    def gain_of(left):
        return gain_by_brute_force(pairs[rows[left]].sum(axis=0), pairs[rows].sum(axis=0), rules)

    best = max(
        gain_of((column < threshold) | (np.isnan(column) & gaps_left))
        for column in X[rows].T
        for threshold in range(-3, 5)
        for gaps_left in (False, True)
    )
    split = strongest(finder(X)(rows, pairs, rules))
    assert (split is None) == (best < 1e-6)
    if split:
        assert split.gain == pytest.approx(best)
        assert gain_of(split.goes_left(X[rows, split.feature])) == pytest.approx(best)


def test_the_sparse_finder_takes_columns_that_are_all_zeros_or_all_gaps():
    X = np.array([[0, np.nan, np.nan], [0, np.nan, 0]])
    model = SmallBooster(SquaredLoss(), 1, 1, rules=Rules(reg_lambda=0), finder=SparseFinder)
    assert model.fit(X, [1, 3]).predict(X).tolist() == [1, 3]


@pytest.mark.parametrize("finder", [ExactFinder, HistogramFinder, SparseFinder])
def test_row_weights_act_as_copies_of_rows(finder):
    rng = np.random.default_rng(0)
    X, y, copies = rng.normal(size=(40, 2)), rng.normal(size=40), rng.integers(0, 3, 40)
    booster = partial(SmallBooster, SquaredLoss(), 3, max_depth=2, start=0, finder=finder)
    weighted = booster(weigh_rows=lambda g, h: copies.astype(float)).fit(X, y)
    repeated = booster().fit(X.repeat(copies, axis=0), y.repeat(copies))
    np.testing.assert_allclose(weighted.predict(X[copies > 0]), repeated.predict(X[copies > 0]))


@pytest.mark.parametrize(
    ("X", "y", "finder", "message"),
    [
        ([1, 2], [1, 2], ExactFinder, "must be a table"),
        ([[1], [2]], [1], ExactFinder, "for each row"),
        ([[1], [2]], [1, np.nan], ExactFinder, "finite"),
        ([[1], [np.nan]], [1, 2], ExactFinder, "SparseFinder"),
        ([[1], [np.nan]], [1, 2], HistogramFinder, "SparseFinder"),
        ([[1], [2]], [1, 2], partial(HistogramFinder, max_bin=257), "from 2 to 256"),
    ],
)
def test_the_small_booster_refuses_bad_input(X, y, finder, message):
    with pytest.raises(ValueError, match=message):
        SmallBooster(SquaredLoss(), finder=finder).fit(X, y)
