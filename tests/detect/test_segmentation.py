from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from curvstream import InputError, segment


def noise(count, seed=0):
    return np.random.default_rng(seed).normal(size=count)


@pytest.mark.parametrize("loss", ["capped", "huber", "absolute"])
@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_finds_the_changes_in_any_unit(loss, unit):
    assert segment(unit * (noise(90) + np.repeat([0, 7, -2], [30, 25, 35])), loss) == [30, 55]


def test_matches_a_search_of_all_segmentations():
    series = noise(18, 3) + np.repeat([0, 3, 1], 6)
    scores = series / (np.median(np.abs(np.diff(series))) / 0.954)

    def cost(cuts):
        return sum(1.6 * np.abs(part - np.median(part)).sum() + 3 for part in np.split(scores, cuts))

    ways = [cuts for n in range(6) for cuts in combinations(range(3, 16), n) if min(np.diff([0, *cuts, 18])) >= 3]
    assert cost(segment(series, "absolute", penalty=3)) == pytest.approx(min(map(cost, ways)), abs=0.1)


def test_capped_loss_ignores_gross_outliers():
    def spoiled(seed):
        return np.where(np.random.default_rng(seed).random(80) < 0.1, 100 * noise(80, seed + 99), noise(80, seed))

    assert sum(bool(segment(spoiled(seed))) for seed in range(30)) <= 2
    assert segment(spoiled(0) + np.repeat([0, 5], 40)) == [40]


def test_a_long_series_is_cut_at_the_exact_places():
    assert segment(noise(20_000) + np.repeat([0, 8, 2], [5003, 9024, 5973])) == [5003, 14027]


def test_missing_and_infinite_values_keep_their_places():
    values = [None, 0.1, 0, None, -0.1, -np.inf, 0.1, 0, np.nan, 5, 5.1, 4.9, 5, 5.1]
    assert segment(values) == segment(pd.Series(values, index=range(50, 64))) == [9]


@pytest.mark.parametrize(("series", "changes"), [([], []), ([1, 9], []), ([3] * 40, []), ([0] * 20 + [1] * 20, [20])])
def test_short_and_noiseless_series(series, changes):
    assert segment(series) == changes


def test_bad_arguments_name_the_cause():
    with pytest.raises(InputError, match="capped, huber, absolute"):
        segment(noise(9), "squared")
    with pytest.raises(InputError, match="one row"):
        segment(np.ones((9, 2)))
