"""One chain of NUTS keeps NumPy quiet and obeys Ctrl-C, and a walk with heavy-tailed steps is weighed fairly."""

import _thread
import signal
import warnings
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import special

import bayesmodels as bm
from bayesmodels.inference import nuts
from bayesmodels.inference.mode import Mode


def chain_on_a_normal(at_each_call, draws):
    def gradient(point):
        at_each_call()
        return -point @ point / 2, -point

    target = SimpleNamespace(plan=SimpleNamespace(size=1), density=SimpleNamespace(gradient=gradient))
    return nuts._chain(target, Mode(np.zeros(1), 0.0, np.ones(1), np.eye(1)), np.ones(1), 1, 0.8, draws, 1)[0]


def test_an_overflow_on_the_way_gives_no_warning():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", RuntimeWarning)
        points = chain_on_a_normal(lambda: np.exp(np.array([1e4])), 10)
    assert len(points) == 10 and not [own for own in caught if own.category is RuntimeWarning]


def test_ctrl_c_ends_a_chain_as_an_interrupt(request):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job ignores Ctrl-C
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    calls = count()

    def interrupt_once():
        if next(calls) == 2000:
            _thread.interrupt_main()

    with pytest.raises(KeyboardInterrupt):
        chain_on_a_normal(interrupt_once, 200_000)


@pytest.mark.slow
def test_a_simulated_walk_with_small_student_t_steps_is_trusted():
    rng = np.random.default_rng(1)
    y = (np.cumsum(0.05 * rng.standard_t(4, 40)) + rng.normal(0, 0.5, 40)).round(3)
    walk = "x[first] ~ Normal(0, 5)\nx[year] ~ StudentT(4, x[year - 1], s)\ny ~ Normal(x, noise)"
    priors = {"s": "HalfNormal(1)", "noise": "HalfNormal(1)"}
    fit = bm.fit({"model": walk, "priors": priors, "data": {"year": list(range(40)), "y": y.tolist()}})

    # The truth is by importance sampling: given each step's variance, a Kalman filter has the likelihood.
    s, noise = np.abs(rng.normal(size=(2, 200_000)))
    mean, variance, logs = 0.0, 25.0, 0.0
    for seen in y:
        spread = variance + noise**2
        logs = logs - (np.log(spread) + (seen - mean) ** 2 / spread) / 2
        mean = mean + variance / spread * (seen - mean)
        variance = variance * noise**2 / spread + s**2 * 4 / rng.chisquare(4, len(s))
    assert not fit.problems
    assert fit.summary.loc[["s", "noise"], "mean"].tolist() == pytest.approx(
        [s, noise] @ special.softmax(logs), abs=0.01
    )


def test_a_chain_that_cannot_start_is_refused():
    density = SimpleNamespace(gradient=lambda point: (np.nan, point * np.nan))
    target = SimpleNamespace(plan=SimpleNamespace(size=1), density=density)
    with pytest.raises(bm.InputError, match="no chain could start"):
        nuts._chain(target, Mode(np.zeros(1), 0.0, np.ones(1), np.eye(1)), np.ones(1), 1, 0.8, 10, 1)
