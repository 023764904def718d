"""ArviZ's usual calls, on fits by each kind of method, in memory and as files."""

import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pytest
from models import GROUPS, OCCUPANCY, groups, load, survey
from scipy import stats

import bayesmodels as bm

SEEN = (np.random.default_rng(0).random(400) < 0.3).astype(int).tolist()
FITS = {
    "exact, with many rows": lambda: bm.fit(load("y ~ Bernoulli(p)\np ~ Beta(1, 1)", {"y": SEEN})),
    "enumerated": lambda: bm.fit(load("y ~ Binomial(n, 0.5)\nn ~ DiscreteUniform(0, 9)", {"y": [3, 4, 4]})),
    "several outcomes": lambda: bm.fit(
        load("y ~ Poisson(p)\nk ~ Binomial(9, q)\np ~ Gamma(2, 1)\nq ~ Beta(2, 2)", {"y": [3, 0, 4], "k": [1, 5, 2]})
    ),
    "hidden states, on a grid": lambda: bm.fit(load(OCCUPANCY, survey())),
    "chains": lambda: bm.fit(load(GROUPS, groups())),
}

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")


@pytest.mark.slow
@pytest.mark.parametrize("kind", FITS)
def test_the_usual_calls(kind, tmp_path):
    fit = FITS[kind]()
    fit.save(tmp_path)
    name = fit.main_labels[0]
    opened, saved = bm.open_fit(tmp_path).posterior, az.from_netcdf(tmp_path / "posterior.nc")
    assert np.isfinite(az.psense(opened, var_names=[name], group="likelihood")[name])
    assert opened["prior"][name].size == 1000 and opened["posterior_predictive"].sizes["draw"] >= 50
    row = fit.summary.loc[name]
    mean = az.summary(saved, var_names=[name], round_to="none").loc[name, "mean"]
    assert mean == pytest.approx(row["mean"], abs=0.05 * row["sd"])
    assert np.isfinite(az.psense(saved, var_names=[name])[name])
    az.plot_ppc_dist(saved)
    az.plot_prior_posterior(saved, var_names=[name])
    plt.close("all")
    first = next(iter(saved["log_likelihood"].data_vars))
    some = saved.isel({saved["log_likelihood"][first].dims[-1]: slice(3)}, missing_dims="ignore")
    assert np.isfinite(az.loo(some, var_name=first).elpd)


def test_a_saved_exact_fit_has_enough_for_loo_and_stays_small(tmp_path):
    FITS["exact, with many rows"]().save(tmp_path)
    tree, hits = az.from_netcdf(tmp_path / "posterior.nc"), sum(SEEN)
    left_out = hits * np.log(hits / 401) + (400 - hits) * np.log((400 - hits) / 401)
    assert az.loo(tree).elpd == pytest.approx(left_out, abs=0.3)
    assert stats.kstest(tree["prior"]["p"].to_numpy().ravel(), "uniform").pvalue > 0.01
    assert float(tree["posterior_predictive"]["y"].mean()) == pytest.approx((hits + 1) / 402, abs=0.01)
    assert (tmp_path / "posterior.nc").stat().st_size < 6e6


def test_an_improper_prior_has_no_draws():
    tree = bm.fit(load("y ~ Bernoulli(p)\np ~ Beta(0, 0)", {"y": [0, 1, 1]}), draws=100).posterior
    assert "prior" not in tree and "posterior_predictive" in tree


@pytest.mark.parametrize("other", ["draw", "chain", "a_b", "a_b_row"])
def test_any_names_are_saved_apart(other, tmp_path):
    model = f"`a/b` ~ Bernoulli(p)\n{other} ~ Bernoulli(q)\np ~ Beta(1, 1)\nq ~ Beta(1, 1)"
    bm.fit(load(model, {"a/b": [1, 1, 1], other: [0, 0, 0]}), draws=500).save(tmp_path)
    fit = bm.open_fit(tmp_path)
    assert fit.ask("p - q").mean == pytest.approx(4 / 5 - 1 / 5, abs=0.03)
    assert sorted(int(own.sum()) for own in fit.posterior["observed_data"].data_vars.values()) == [0, 3]
    assert len(fit.posterior["log_likelihood"].data_vars) == 2


def test_new_data_far_from_zero_keep_their_spread():
    fit = bm.fit(load("y ~ Normal(m, 5)\nm ~ Normal(1.7e9, 1)", {"y": [1.7e9] * 25}), draws=100)
    assert float(fit.posterior["posterior_predictive"]["y"].std()) == pytest.approx(np.sqrt(25.5), rel=0.1)


def test_counts_are_integers():
    tree = bm.fit(load("y ~ Poisson(r)\nr ~ Gamma(2, 1)", {"y": [3, 0, 4]}), draws=100).posterior
    assert [tree[group]["y"].dtype.kind for group in ("observed_data", "posterior_predictive")] == ["i", "i"]


def test_the_log_likelihood_is_withheld_where_one_row_rules_out_what_the_others_allow():
    tree = bm.fit(load("y ~ Binomial(n, 0.5)\nn ~ DiscreteUniform(1, 40)", {"y": [3, 4, 5, 4, 12, 3]})).posterior
    assert "log_likelihood" not in tree and "log_prior" in tree
