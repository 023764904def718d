"""Ranks, moments and diagnostics of many columns, against SciPy and ArviZ."""

import arviz_stats
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import signal, special, stats

from bayesmodels.inference import diagnostics
from bayesmodels.inference.diagnostics import Quantities, mixing
from bayesmodels.inference.ranks import Ranking, Tally

CLOSE_TOGETHER = [0.0, -0.0, 1.0, np.nextafter(1, 2), np.nextafter(1, 0), -1.0, np.nextafter(-1, 0), np.inf, -np.inf]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(arrays(float, (3, 9), elements=st.sampled_from(CLOSE_TOGETHER) | st.floats(allow_nan=False)))
def test_ranks_are_exact_however_close_the_values(rows):
    ranking = Ranking.of(rows)
    assert np.array_equal(ranking.ordered, np.sort(rows))
    expected = special.ndtri((stats.rankdata(rows, axis=1) - 3 / 8) / (9 + 1 / 4))
    assert ranking.normal_scores() == pytest.approx(expected, abs=1e-6)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(arrays(float, (3, 9), elements=st.integers(-4, 4)))
def test_whole_numbers_are_ranked_by_counting(rows):
    tally = Tally.of(rows)
    assert np.array_equal(tally.ordered, np.sort(rows))
    expected = special.ndtri((stats.rankdata(rows, axis=1) - 3 / 8) / (9 + 1 / 4))
    assert tally.normal_scores() == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("length", [400, 401])
def test_every_kind_of_column_has_arviz_numbers(length):
    noise = np.random.default_rng(0).standard_normal((4, length))
    slow = [signal.lfilter([1], [1, -rho], noise) for rho in (-0.3, 0.5, 0.9, 0.99)]
    continuous = [*slow, np.round(slow[1]), 1e12 + noise, noise * np.arange(1, 5)[:, None]]
    counts = [(3 * z).astype(np.int8) for z in slow]
    for columns in (continuous, counts, [(z > 0.7).astype(np.int8) + 3 for z in slow]):
        mixed = mixing(np.stack([column.ravel() for column in columns], axis=1), 4)
        assert mixed.r_hat == pytest.approx([float(arviz_stats.rhat(1.0 * c)) for c in columns], abs=1e-4)
        assert mixed.ess_bulk == pytest.approx([float(arviz_stats.ess(1.0 * c)) for c in columns], rel=0.02)


def test_two_values_are_summarised_from_counts_as_from_the_draws():
    states = (np.random.default_rng(0).random((200, 5)) < [0, 0.01, 0.5, 0.97, 1]).astype(np.int8) - 1
    counted, plain = Quantities(states), Quantities(states.astype(float))
    assert counted.is_two_valued
    for name in ("ordered", "mean", "sd", "fourth_moment"):
        assert getattr(counted, name) == pytest.approx(getattr(plain, name))


def test_blocks_and_threads_change_no_number(monkeypatch):
    draws = np.random.default_rng(0).standard_normal((200, 30))
    draws[:, 7], draws[5, 9] = 2.0, np.nan
    whole = mixing(draws, 4)
    monkeypatch.setattr(diagnostics, "CELLS_AT_ONCE", 800)
    monkeypatch.setattr(diagnostics, "THREADS_FROM", 0)
    assert mixing(draws, 4).ess_tail == pytest.approx(whole.ess_tail, nan_ok=True)
    assert np.flatnonzero(np.isnan(whole.r_hat)).tolist() == [7, 9]
