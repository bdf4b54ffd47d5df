"""The shipped tables are the ones that data/README.md describes."""

import hashlib
import re
from functools import partial

import pandas as pd
import pytest

from edutree.core.settings import shipped_path
from edutree.datasets import (
    load_churn,
    load_loans,
    load_tumor,
    load_watermelon,
    load_weather,
    load_wine_quality,
)


def test_every_file_has_the_checksum_in_the_readme():
    data = shipped_path("data")
    readme = (data / "README.md").read_text(encoding="utf-8")
    listed = {name: digest for digest, name in re.findall(r"^(\w{64})  (\S+)$", readme, re.M)}
    files = [path for path in data.glob("[!.]*") if path.name != "README.md"]
    assert {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in files} == listed


@pytest.mark.parametrize(
    ("load", "shape", "n_gaps", "label", "count"),
    [
        (load_watermelon, (17, 6), 0, "yes", 8),
        (partial(load_watermelon, "2.0a"), (17, 6), 13, "yes", 8),
        (partial(load_watermelon, "3.0"), (17, 8), 0, "yes", 8),
        (load_loans, (15, 4), 0, "yes", 9),
        (load_weather, (14, 4), 0, "yes", 9),
        (partial(load_weather, numeric=True), (14, 4), 0, "yes", 9),
        (load_churn, (5000, 19), 0, "yes", 707),
        (load_tumor, (569, 30), 0, "malignant", 212),
        (partial(load_tumor, "original"), (699, 9), 16, "malignant", 241),
        (load_wine_quality, (6497, 12), 0, 6, 2836),
        (partial(load_wine_quality, "red"), (1599, 11), 0, 6, 638),
        (partial(load_wine_quality, "white"), (4898, 11), 0, 6, 2198),
    ],
)
def test_shapes_and_counts(load, shape, n_gaps, label, count):
    X, y = load()
    assert isinstance(X, pd.DataFrame) and isinstance(y, pd.Series)
    assert X.index.equals(y.index)
    assert y.name not in X.columns
    assert X.shape == shape
    assert X.isna().sum().sum() == n_gaps
    assert y.notna().all()
    assert (y == label).sum() == count


@pytest.mark.parametrize(("color", "n_repeats"), [("red", 240), ("white", 937)])
def test_repeated_wines_are_kept(color, n_repeats):
    X, y = load_wine_quality(color)
    assert X.join(y).duplicated().sum() == n_repeats


def test_the_reds_come_first():
    assert load_wine_quality()[0]["is_red"].tolist() == [1] * 1599 + [0] * 4898


def test_melons_with_gaps_are_otherwise_the_same_melons():
    whole, gapped = load_watermelon()[0], load_watermelon("2.0a")[0]
    pd.testing.assert_frame_equal(gapped.fillna(whole), whole)
    assert gapped.index[gapped["color"].isna()].tolist() == [1, 5, 13]


def test_numeric_weather_changes_only_two_columns():
    words, numbers = load_weather()[0], load_weather(numeric=True)[0]
    assert numbers.select_dtypes("number").columns.tolist() == ["temperature", "humidity"]
    assert numbers[["outlook", "windy"]].equals(words[["outlook", "windy"]])


@pytest.mark.parametrize("load", [load_loans, load_watermelon, partial(load_watermelon, "2.0a")])
def test_chinese_tables_differ_only_in_their_words(load):
    english, chinese = (pd.concat(load(language=name), axis=1) for name in ("en", "zh"))
    for ours, theirs in zip(english, chinese, strict=True):
        assert not any(word.isascii() for word in [theirs, *chinese[theirs].dropna()])
        assert english[ours].factorize()[0].tolist() == chinese[theirs].factorize()[0].tolist()


@pytest.mark.parametrize(
    ("load", "arguments", "message"),
    [
        (load_watermelon, {"version": 2.0}, "version must be one of '2.0', '2.0a', '3.0'; got 2.0"),
        (load_watermelon, {"language": "cn"}, "language must be one of 'en', 'zh'; got 'cn'"),
        (load_loans, {"language": None}, "language must be one of"),
        (load_tumor, {"version": "prognostic"}, "'diagnostic', 'original'"),
        (load_wine_quality, {"color": "rosé"}, "'both', 'red', 'white'"),
    ],
)
def test_a_bad_argument_is_told_the_choices(load, arguments, message):
    with pytest.raises(ValueError, match=message):
        load(**arguments)
