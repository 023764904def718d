"""States that are all but ruled out and counts that lie far away, which matter all the same."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import bayesmodels as bm
from bayesmodels.elimination.chain import _as_weights
from bayesmodels.elimination.plan import make_plan
from bayesmodels.inference.refine import prepare
from bayesmodels.inference.survey import survey
from bayesmodels.kernels import FORWARD, SAMPLE_PATHS
from bayesmodels.translation.windows import steps_to_sum
from tests.unfitted import load

CHANGE = [
    "after[first] = 0",
    "after[t] ~ Bernoulli(where(after[t - 1], 1, 0.1))",
    "y ~ Poisson(where(after[t], high, low))",
]
SPIKE = np.array([1000] * 5 + [2600] + [1000] * 10 + [2500] * 10)
SLOW_DRIFT = np.array([100] * 5 + [250] * 20 + [100] * 40 + [250] * 10)


@pytest.mark.parametrize("y", [SPIKE, SLOW_DRIFT], ids=["one outlier", "a long episode"])
def test_a_change_that_cannot_be_undone_is_not_forced_by_an_early_episode(y):
    keys = {"model": CHANGE, "priors": {"low, high": "Gamma(2, 0.001)"}}
    (step,) = make_plan(load(keys, pd.DataFrame({"t": range(len(y)), "y": y})).model).steps
    before, after = stats.poisson.logpmf(y, y[0]), stats.poisson.logpmf(y, y[-1])
    of_changes = [
        before[:t].sum() + after[t:].sum() + (t - 1) * np.log(0.9) + (np.log(0.1) if t < len(y) else 0)
        for t in range(1, len(y) + 1)
    ]
    logs, conditional = step.integrate({"low": np.array([[y[0]]], float), "high": np.array([[y[-1]]], float)})
    assert logs.sum() == pytest.approx(special.logsumexp(of_changes), rel=1e-12)
    assert step.draw(conditional, 20, np.random.default_rng(0))["after"].sum(axis=1).tolist() == [10] * 20


def forward_in_logs(emission, transition):
    """The log probability of one history, and how often each state and each move is expected."""
    steps = emission.shape[-1]
    alpha, beta = emission.copy(), np.zeros_like(emission)
    for t in range(1, steps):
        alpha[:, t] += np.logaddexp.reduce(alpha[:, t - 1, None] + transition[..., t], axis=0)
    for t in range(steps - 1, 0, -1):
        beta[:, t - 1] = np.logaddexp.reduce(transition[..., t] + emission[:, t] + beta[:, t], axis=1)
    total, moves = np.logaddexp.reduce(alpha[:, -1]), np.zeros_like(transition)
    moves[..., 1:] = np.exp(alpha[:, None, :-1] + transition[..., 1:] + (emission + beta)[:, 1:] - total)
    return total, np.exp(alpha + beta - total), moves


@pytest.mark.parametrize("states", [2, 3])
@pytest.mark.parametrize("spread", [3, 60, 400, 3000])
def test_the_kernel_and_its_slopes_hold_however_far_apart_the_weights_are(states, spread):
    rng, batches, steps = np.random.default_rng(spread), 12, 40
    emission = rng.normal(0, spread, (batches, states, steps))
    transition = rng.normal(0, 1, (batches, states, states, steps)) * rng.choice([1, spread], (batches, 1, 1, 1))
    transition[::2, 1:, 0] = -np.inf  # the first state cannot be entered again
    (emitted, emitted_log), (moved, moved_log) = _as_weights(emission, axes=1), _as_weights(transition, axes=2)
    layout = [batches, states, steps, steps, 1, steps], [0, steps], range(steps), range(steps)
    inputs = emitted, moved, emitted_log, moved_log, *(np.array(own, np.int64) for own in layout)
    logs = FORWARD(*inputs, shape=(batches, 1))
    slopes = FORWARD.pullback(*inputs, result=logs, gradient=np.ones((batches, 1)))
    totals, *expected = map(np.array, zip(*map(forward_in_logs, emission, transition)))
    assert logs[:, 0] == pytest.approx(totals, rel=1e-12)
    for table, slope, counts in zip((emitted, moved), slopes, expected):
        assert np.where(table < 0, slope, table * slope) == pytest.approx(counts, abs=1e-8)


@pytest.mark.parametrize("spread", [1, 60, 400])
def test_histories_that_are_taken_side_by_side_have_their_own_sums_and_paths(spread):
    rng, columns, draws = np.random.default_rng(spread), 30, 2000
    lengths = np.repeat([1, 2, 6, 9, 128, 129], [4, 5, 15, 8, 4, 5])
    starts, copies = np.r_[0, np.cumsum(lengths)], np.where(np.arange(len(lengths)) == 17, 2 * draws, draws)
    emission, transition = rng.normal(0, spread, (2, columns)), rng.normal(0, 1, (2, 2, columns))
    transition[1, 0, ::2] = -np.inf
    emission_at = rng.integers(columns, size=starts[-1])
    transition_at = np.cumsum(rng.random(starts[-1]) < 0.15) % columns  # mostly the same as at the step before
    (emitted, emitted_log), (moved, moved_log) = _as_weights(emission, axes=1), _as_weights(transition, axes=2)
    sizes = np.array([1, 2, columns, columns, len(lengths), lengths.max()])
    inputs = emitted, moved, emitted_log, moved_log, sizes, starts, emission_at, transition_at
    logs, members = FORWARD(*inputs, shape=lengths.shape), rng.permutation(copies @ lengths)
    drawn = SAMPLE_PATHS(*inputs, copies, members, np.array([1]), shape=members.shape)[members]
    for history, states in enumerate(np.split(drawn, np.cumsum(copies * lengths)[:-1])):
        own, paths = slice(*starts[history : history + 2]), states.reshape(copies[history], -1)
        total, shares, moves = forward_in_logs(emission[:, emission_at[own]], transition[..., transition_at[own]])
        assert logs[history] == pytest.approx(total, rel=1e-12)
        assert paths.mean(axis=0) == pytest.approx(shares[1], abs=0.05)
        assert (paths[:, :-1] & paths[:, 1:]).mean(axis=0) == pytest.approx(moves[1, 1, 1:], abs=0.05)


MAY_BE_ABSENT = {
    "a state of the site": ["z[site] ~ Bernoulli(0.5)", "N[site] ~ Poisson(z * rate)"],
    "a state of the region": ["z[region] ~ Bernoulli(0.5)", "N[site] ~ Poisson(z[region] * rate)"],
    "zero inflation": ["N[site] ~ ZeroInflated(0.5, Poisson(rate))"],
}
UNVISITED = {"region": ["N", "N", "S"], "site": ["A", "B", "C"], "count": [355, 368, None]}


def with_an_unvisited_site(states, rate):
    return {"data": UNVISITED, "model": [*MAY_BE_ABSENT[states], "count ~ Binomial(N[site], 0.9)", rate]}


@pytest.mark.parametrize("states", ["a state of the site", "zero inflation"])
def test_a_site_without_counts_may_hold_none_or_hundreds(states):
    fit = bm.fit(with_an_unvisited_site(states, "rate = 400"))
    assert fit.ask("N[C]").mean == pytest.approx(200, abs=10)


def test_a_year_without_counts_may_have_had_an_influx():
    model = [
        "N[first] ~ Poisson(2)",
        "N[year] ~ Poisson(where(influx[year], 80, 1) + 0 * N[year - 1])",
        "influx[year] ~ Bernoulli(0.3)",
        "count ~ Binomial(N[year], 0.8)",
    ]
    fit = bm.fit({"model": model, "data": {"year": [1, 2], "count": [1, None]}})
    assert fit.ask("N[2]").mean == pytest.approx(0.3 * 80 + 0.7, abs=1.2)


@pytest.mark.parametrize("rate", ["where(N[year - 1] > 0, 90, 0)", "90 * N[year - 1]"])
def test_a_count_may_leap_past_its_window_from_the_step_before(rate):
    model = ["N[first] ~ Binomial(1, 0.5)", f"N[year] ~ Poisson({rate})", "count ~ Binomial(N[year], 0.5)"]
    fit = bm.fit({"model": model, "data": {"year": [1, 2], "count": [0, None]}})
    assert fit.ask("N[2]").mean == pytest.approx(90 / 3, abs=2.5)


def test_a_count_may_leap_past_its_window_with_another_count():
    model = ["flocks[site] ~ Poisson(0.5)", "birds[site] ~ Poisson(80 * flocks)", "seen ~ Binomial(birds, 0.01)"]
    fit = bm.fit({"model": model, "data": {"site": ["A"], "seen": [0]}})
    assert fit.ask("flocks[A]").mean == pytest.approx(0.5 * np.exp(-0.8), abs=0.03)


def test_a_count_whose_prior_outgrows_every_integer_is_held_by_its_data():
    model = ["N[first] = 3", "N[year] ~ Binomial(6 * N[year - 1], 0.5)", "count ~ Binomial(N[year], 1)"]
    fit = bm.fit({"model": model, "data": {"year": list(range(1, 51)), "count": [3] * 50}})
    assert fit.ask("N[50]").mean == 3


def test_the_window_of_an_exported_model_holds_both_peaks():
    (step,) = steps_to_sum(load(with_an_unvisited_site("zero inflation", "rate ~ Gamma(4000, 10)")).model)
    assert step.states["N"].values[-1].min() > 480


@pytest.mark.slow
def test_both_peaks_are_summed_when_the_rate_is_fitted():
    fit = bm.fit(with_an_unvisited_site("a state of the region", "rate ~ Gamma(4000, 10)"))
    assert fit.trustworthy
    assert fit.ask("P(z[S] == 1)").mean == pytest.approx(0.5, abs=0.03)


@pytest.mark.slow
@np.errstate(all="ignore")
def test_a_ridge_that_ends_within_the_widest_window_is_followed_to_its_end():
    rng = np.random.default_rng(1)
    x = rng.normal(size=100)
    animals = rng.poisson(np.exp(1.5 + 0.7 * x)) * (rng.random(100) < 0.7)
    data = {"site": np.repeat(range(100), 3), "x": np.repeat(x, 3), "y": rng.binomial(np.repeat(animals, 3), 0.4)}
    keys = {
        "model": ["z[site] ~ Bernoulli(psi)", "N[site] ~ Poisson(z * exp(a + b * x))", "y ~ Binomial(N, p)"],
        "priors": {"psi, p": "Beta(1, 1)", "a, b": "Normal(1, 1)"},
    }
    assert not survey(prepare(make_plan(load(keys, pd.DataFrame(data)).model), rng), rng).problems
