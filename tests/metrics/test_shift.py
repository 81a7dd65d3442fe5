import numpy as np
import pytest
from scipy import stats

from ntk_core.metrics.shift import homogeneity_p, rise_p, stability_index, trend_p

BEFORE, AFTER = np.array([50.0, 30, 20]), np.array([60.0, 60, 80])


def test_the_index_by_hand():
    by_hand = 0.2 * np.log(0.5 / 0.3) + 0.2 * np.log(2)
    assert stability_index(BEFORE, AFTER) == pytest.approx(by_hand)
    assert stability_index(np.array([10.0, 0]), np.array([1e6, 0])) == 0


def test_a_bin_too_rare_to_be_met_in_few_rows_adds_nothing():
    assert stability_index(np.array([9999.0, 1]), np.array([20.0, 0])) < 1e-6


def test_the_tests_are_scipys():
    g_test = stats.chi2_contingency([BEFORE, AFTER], lambda_="log-likelihood")
    assert homogeneity_p(BEFORE, AFTER) == pytest.approx(g_test.pvalue)
    rows = [np.repeat(range(3), counts.astype(int)) for counts in (BEFORE, AFTER)]
    ranks = stats.mannwhitneyu(*rows, use_continuity=False)
    assert trend_p(BEFORE, AFTER) == pytest.approx(ranks.pvalue)
    assert rise_p(2, 100, 9, 50) == pytest.approx(stats.binomtest(9, 11, 1 / 3, "greater").pvalue)


def test_a_handful_of_rows_shows_nothing():
    few = np.array([0.0, 0, 3])
    assert homogeneity_p(BEFORE, few) == trend_p(BEFORE, few) == 1
