"""The report's numbers, against closed forms and SciPy. All data are simulated or made up."""

import numpy as np
import pandas as pd
import pytest
from models import load
from scipy import integrate, optimize, special, stats

import bayesmodels as bm
from bayesmodels.results.description.columns import column_table
from bayesmodels.results.description.curves import fitted_curves
from bayesmodels.results.description.densities import densities, prior_density, smoothed
from bayesmodels.results.description.effects import factor_effects
from bayesmodels.results.description.entries import entry_priors
from bayesmodels.results.description.likelihood import maximum_likelihood
from bayesmodels.results.description.updating import updating
from bayesmodels.results.sensitivity.conflicts import conflicted, prior_conflicts
from bayesmodels.results.simulation.predictive import predictive_checks
from bayesmodels.results.simulation.ranks import departures
from bayesmodels.results.simulation.tallies import survival

Z = stats.norm.ppf(0.975)
LINE = "y ~ Normal(b0 + b1 * x, sigma)"
LINE_PRIORS = {"b0, b1": "Normal(0, 100)", "sigma": "HalfNormal(10)"}


def fitted(model, priors, **columns):
    return bm.fit(bm.load({"model": model, "priors": priors}, pd.DataFrame(columns)))


def coin(k, n, prior="Beta(1, 1)"):
    return fitted("k ~ Binomial(n, p)", {"p": prior}, k=[k], n=[n])


def conflicts(fit):
    return prior_conflicts(fit, maximum_likelihood(fit))


@pytest.fixture(scope="module")
def line():
    rng = np.random.default_rng(1)
    x = rng.uniform(0, 10, 60)
    y = 3 + 2 * x + rng.normal(0, 1.5, 60)
    return fitted(LINE, LINE_PRIORS, x=x, y=y), x, y


def test_maximum_likelihood_of_a_line_is_least_squares(line):
    fit, x, y = line
    table, oracle, n = maximum_likelihood(fit).table, stats.linregress(x, y), len(x)
    sigma = np.std(y - oracle.intercept - oracle.slope * x)
    errors = [*np.sqrt((n - 2) / n) * np.array([oracle.intercept_stderr, oracle.stderr]), sigma / np.sqrt(2 * n)]
    assert table["estimate"].to_numpy() == pytest.approx([oracle.intercept, oracle.slope, sigma], rel=1e-4)
    assert table["se"].to_numpy() == pytest.approx(errors, rel=1e-3)
    assert table.at["b1", "upper"] == pytest.approx(oracle.slope + Z * errors[1], rel=1e-4)
    assert table.at["sigma", "lower"] == pytest.approx(sigma * np.exp(-Z / np.sqrt(2 * n)), rel=1e-3)


def test_a_single_parameter_has_its_likelihood_ratio_interval():
    def excess(p):
        return stats.binom.logpmf(3, 20, p) - stats.binom.logpmf(3, 20, 0.15) + Z**2 / 2

    expected = [
        0.15,
        np.sqrt(0.15 * 0.85 / 20),
        optimize.brentq(excess, 1e-6, 0.15),
        optimize.brentq(excess, 0.15, 0.9),
    ]
    assert maximum_likelihood(coin(3, 20, "Beta(9, 9)")).table.loc["p"].to_numpy() == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(("k", "expected"), [(10, [1, np.exp(-(Z**2) / 20), 1]), (0, [0, 0, -np.expm1(-(Z**2) / 20)])])
def test_an_estimate_on_the_boundary(k, expected):
    row = maximum_likelihood(coin(k, 10)).table.loc["p"]
    assert row[["estimate", "lower", "upper"]].to_numpy() == pytest.approx(expected, abs=1e-5)


def test_the_estimate_ignores_the_bounds_of_the_prior_which_is_then_pointed_out():
    fit = fitted("y ~ Bernoulli(inv_logit(b))", {"b": "Gamma(1, 1)"}, y=[1] * 8 + [0] * 17)
    assert maximum_likelihood(fit).table.at["b", "estimate"] == pytest.approx(special.logit(8 / 25), abs=1e-5)
    assert "forbids values below 0" in conflicts(fit)["b"]


def test_only_a_prior_far_from_the_data_is_a_conflict(line):
    assert "puts 99% between" in conflicts(coin(100, 100, "Beta(20, 20)"))["p"]
    assert not conflicts(coin(60, 100, "Beta(20, 20)"))
    assert not conflicts(coin(10, 10))
    assert not conflicts(fitted("y ~ Poisson(m)", {"m": "Gamma(0.0001, 0.0001)"}, y=[40, 52, 47]))
    assert not conflicts(line[0])


@pytest.mark.parametrize("sd", [0.25, 0.5, 1])
@pytest.mark.parametrize("z", [0, 1, 1.8, 4])
def test_normal_data_conflict_only_in_the_tail_of_their_prior_predictive(sd, z):
    y = z * np.hypot(sd, 0.5) + np.array([-1, 1, -0.5, 0.5])
    fit = fitted(
        "y ~ Normal(m, 1)\ntwice = 2 * m\nv ~ Normal(k, 1)",
        {"m": f"Normal(0, {sd})", "k": "Normal(0, 1)"},
        y=y,
        v=y - y.mean(),
    )
    assert conflicted(fit) == ({"m", "twice"} if z == 4 else set())


@pytest.mark.parametrize("k", [0, 2, 3, 5, 7, 20])
def test_binomial_data_conflict_only_in_the_tail_of_their_prior_predictive(k):
    prior = stats.betabinom(20, 4, 12)
    assert bool(conflicted(coin(k, 20, "Beta(4, 12)"))) == (min(prior.cdf(k), prior.sf(k - 1)) < 0.005)


def test_each_share_of_a_dirichlet_has_its_marginal_prior_and_can_conflict():
    fit = fitted("c ~ Categorical(w)", {"w": "Dirichlet([20, 3, 4])"}, c=["a"] * 5 + ["b"] * 200 + ["c"] * 30)
    priors, oracle = entry_priors(fit.analysis).values(), stats.dirichlet([20, 3, 4])
    assert [prior.expectation() for prior in priors] == pytest.approx(oracle.mean())
    assert [prior.deviation() ** 2 for prior in priors] == pytest.approx(oracle.var())
    table = densities(fit, "w[c]", maximum_likelihood(fit))
    assert table["prior"].to_numpy() == pytest.approx(stats.beta.pdf(table["value"], 4, 23))
    assert set(conflicts(fit)) == {"w[a]", "w[b]"}


def test_each_correlation_of_an_lkj_has_its_marginal_prior():
    model = "y ~ Normal(a[g] + b[g] + c[g], 1)\n(a, b, c)[g] ~ MvNormal([0, 0, 0], sd=[1, 1, 1], corr=R)"
    priors = entry_priors(bm.load({"model": model, "priors": {"R": "LKJ(2)"}, "data": {"y": [1, 2], "g": [1, 2]}}))
    assert list(priors) == ["R[a,b]", "R[a,c]", "R[b,c]"]
    # A Wishart with 2 eta + K - 1 degrees of freedom has LKJ(eta) correlations.
    matrices = stats.wishart(6, np.eye(3)).rvs(20_000, 1)
    oracle, q = matrices[:, 1, 2] / np.sqrt(matrices[:, 1, 1] * matrices[:, 2, 2]), np.array([0.025, 0.3, 0.975])
    assert priors["R[b,c]"].quantile(q) == pytest.approx(np.quantile(oracle, q), abs=0.015)
    assert integrate.quad(lambda r: np.exp(priors["R[b,c]"].log_density(r)).item(), -1, 1)[0] == pytest.approx(1)


@pytest.mark.parametrize(("law", "kind"), [("LogNormal(2, 1.5)", "histogram"), ("Geometric(0.01)", "rootogram")])
def test_the_zeros_of_a_hurdle_are_checked_apart_from_the_rest(law, kind):
    rng = np.random.default_rng(7)
    y = np.r_[np.zeros(120), rng.lognormal(2, 1.5, 80) if kind == "histogram" else rng.geometric(0.01, 80)]
    check = predictive_checks(fitted(f"y ~ Hurdle(p, {law})", {"p": "Choice([0.6, 0.1])"}, y=y))["y"]
    zeros, others = check.tables["zeros"], check.tables[kind]
    assert list(zeros["observed"]) == [120, 80]
    assert zeros.loc[0, ["lower", "upper"]].tolist() == pytest.approx(stats.binom.interval(0.95, 200, 0.6), abs=2)
    assert others["observed"].sum() == 80
    assert others["expected"].sum() == pytest.approx(80, abs=1)
    assert max(others["observed"].max() / 80, check.prior["share"].max()) < 0.4


def test_separated_data_have_no_estimate_and_mixed_data_have_one():
    x, model, priors = np.linspace(-2, 2, 40), "y ~ Bernoulli(inv_logit(a + b * x))", {"a, b": "Normal(0, 3)"}
    assert maximum_likelihood(fitted(model, priors, x=x, y=1 * (x > 0))).table.empty
    y = 1 * (np.random.default_rng(2).random(40) < special.expit(x))
    oracle = optimize.minimize(lambda b: -stats.bernoulli.logpmf(y, special.expit(b[0] + b[1] * x)).sum(), [0, 0]).x
    fit = fitted(model, priors, x=x, y=y)
    assert maximum_likelihood(fit).table["estimate"].to_numpy() == pytest.approx(oracle, abs=1e-3)
    calibration = predictive_checks(fit)["y"].tables["calibration"]
    assert calibration["observed"].mean() == pytest.approx(y.mean())
    assert calibration["x"].is_monotonic_increasing


@pytest.mark.slow
def test_group_effects_are_integrated_out_and_a_ridge_has_no_estimate():
    model = "y ~ Normal(a[g], s)\na[g] ~ Normal(m, t)"
    priors, rng = {"m": "Normal(0, 5)", "s, t": "LogNormal(0, 0.5)"}, np.random.default_rng(3)
    y = rng.normal(0, 1.5, (20, 1)) + rng.normal(0, 1, (20, 5))
    within = y.var(axis=1, ddof=1).mean()
    expected = [y.mean(), np.sqrt(within), np.sqrt(y.mean(axis=1).var() - within / 5)]
    table = maximum_likelihood(fitted(model, priors, y=y.ravel(), g=np.repeat(np.arange(20), 5))).table
    assert table.loc[["m", "s", "t"], "estimate"].to_numpy() == pytest.approx(expected, rel=1e-3)
    assert maximum_likelihood(fitted(model, priors, y=y[:, 0], g=np.arange(20))).table.empty


def test_densities_of_a_conjugate_model():
    fit = coin(7, 20, "Beta(2, 3)")
    table = densities(fit, "p", maximum_likelihood(fit))
    likelihood = stats.binom.pmf(7, 20, table["value"])
    assert table["prior"].to_numpy() == pytest.approx(stats.beta.pdf(table["value"], 2, 3))
    assert table["posterior"].to_numpy() == pytest.approx(stats.beta.pdf(table["value"], 9, 16))
    assert table["likelihood"].to_numpy() == pytest.approx(likelihood / likelihood.max() * table["posterior"].max())


def test_densities_of_one_level_and_of_a_prior_that_is_not_conjugate():
    fit = fitted("k ~ Binomial(20, p[g])", {"p[g]": "Beta(1, 1)"}, k=[3, 12], g=["a", "b"])
    table = densities(fit, "p", maximum_likelihood(fit), 1)
    assert table["posterior"].to_numpy() == pytest.approx(stats.beta.pdf(table["value"], 13, 9))
    fit = fitted("y ~ Bernoulli(inv_logit(b))", {"b": "Gamma(1, 1)"}, y=[1] * 8 + [0] * 17)
    table = densities(fit, "b", maximum_likelihood(fit)).query("value > 0")

    def joint(b):
        return np.exp(-b) * stats.binom.pmf(8, 25, special.expit(b))

    oracle = joint(table["value"].to_numpy()) / integrate.quad(joint, 0, 10)[0]
    assert table["posterior"].to_numpy() == pytest.approx(oracle, rel=0.01)


def test_chances_of_a_discrete_parameter():
    fit = fitted("y ~ Bernoulli(white / 4)", {"white": "DiscreteUniform(0, 4)"}, y=[1, 0, 1])
    table = densities(fit, "white", maximum_likelihood(fit))
    assert table["prior"].to_numpy() == pytest.approx([0.2] * 5)
    for column in ("posterior", "likelihood"):
        assert table[column].to_numpy() == pytest.approx([0, 0.15, 0.4, 0.45, 0])


def test_smoothing_keeps_the_height_at_a_bound():
    draws, x = np.abs(np.random.default_rng(4).normal(size=20_000)), np.linspace(0, 3, 30)
    assert smoothed(draws, x, np.array([0, 5]), np.array([0, np.inf])) == pytest.approx(stats.halfnorm.pdf(x), abs=0.03)


def test_an_elicited_density():
    table = prior_density(bm.elicit("Beta(mean=0.6, sd=0.1)").law)
    assert table["density"].to_numpy() == pytest.approx(stats.beta.pdf(table["value"], 13.8, 9.2))


def test_updating_follows_the_conjugate_posterior_row_by_row():
    y = np.array([1, 0, 0, 1, 1, 1, 0, 1, 1])
    path = updating(fitted("y ~ Bernoulli(p)", {"p": "Beta(2, 2)"}, y=y)).path
    heads = np.r_[0, np.cumsum(y)]
    oracle = stats.beta.ppf([[0.5], [0.025], [0.975]], 2 + heads, 2 + np.arange(10) - heads).T
    assert path[["median", "lower", "upper"]].to_numpy() == pytest.approx(oracle, abs=1e-3)


def test_updating_under_a_flat_prior_starts_at_the_first_row():
    path = updating(fitted("y ~ Normal(m, 2)", {"m": "Flat()"}, y=[4.0, 6.0, 11.0])).path
    assert list(path["rows"]) == [1, 2, 3]
    assert path["upper"].to_numpy() == pytest.approx([4, 5, 7] + 2 * Z / np.sqrt([1, 2, 3]), abs=0.01)


def test_the_fitted_line_has_the_classical_bands(line):
    fit, x, y = line
    (curve,), oracle, n = fitted_curves(fit), stats.linregress(x, y), len(x)
    table = curve.table
    centre = (oracle.intercept + oracle.slope * table["x"]).to_numpy()
    leverage = (1 / n + (table["x"] - x.mean()) ** 2 / (n * x.var())).to_numpy()
    reach = stats.t.ppf(0.975, n - 2) * np.std(y - oracle.intercept - oracle.slope * x, ddof=2)
    assert table["median"].to_numpy() == pytest.approx(centre, abs=0.07)
    assert table["upper"].to_numpy() == pytest.approx(centre + reach * np.sqrt(leverage), abs=0.12)
    assert table["new_lower"].to_numpy() == pytest.approx(centre - reach * np.sqrt(1 + leverage), abs=0.25)


def test_predictive_ranges_are_beta_binomial():
    row = predictive_checks(coin(30, 100, "Beta(2, 2)"))["k"].statistics.loc["value"]
    for stage, law, error in (("prior", stats.betabinom(100, 2, 2), 4), ("posterior", stats.betabinom(100, 32, 72), 2)):
        assert row[[f"{stage}_lower", f"{stage}_upper"]].to_numpy() == pytest.approx(law.interval(0.95), abs=error)


def test_a_rootogram_has_the_expected_counts_and_overdispersion_is_noticed():
    rng, model, priors = np.random.default_rng(5), "y ~ Poisson(m)", {"m": "Gamma(2, 0.5)"}
    y = rng.poisson(4, 300)
    check = predictive_checks(fitted(model, priors, y=y))["y"]
    table = check.tables["rootogram"][:-1]
    oracle = 300 * stats.nbinom.pmf(table["x"], 2 + y.sum(), 300.5 / 301.5)
    assert list(table["observed"]) == list(np.bincount(y)[: len(table)])
    assert table["expected"].to_numpy() == pytest.approx(oracle, abs=1)
    assert not check.surprises("posterior")
    clumped = predictive_checks(fitted(model, priors, y=rng.negative_binomial(1, 0.2, 300)))["y"]
    assert {"sd", "share of zeros"} <= set(clumped.surprises("posterior"))


def test_detection_histories_draw_the_hidden_states_afresh():
    seen = np.array([[0, 0]] * 10 + [[1, 0]] * 4 + [[1, 1]] * 26).ravel()
    model = "z[site] ~ Bernoulli(0.5)\nseen ~ Bernoulli(z[site] * 0.6)"
    table = predictive_checks(fitted(model, {}, site=np.repeat(np.arange(40), 2), seen=seen))["seen"].tables[
        "histories"
    ]
    assert dict(zip(table["x"], table["observed"])) == {"00": 10, "01": 0, "10": 4, "11": 26}
    assert table["expected"].to_numpy() == pytest.approx(40 * np.array([0.58, 0.12, 0.12, 0.18]), abs=0.4)


def test_censored_data_are_shown_by_kaplan_meier():
    days, gone = np.array([1.0, 2, 2, 3, 5, 8, 8, 9]), np.array([0, 1, 0, 0, 1, 0, 0, 1])
    fit = fitted("days ~ Censored(Exponential(r), right=gone)", {"r": "Choice([0.1, 0.2])"}, days=days, gone=gone)
    table = predictive_checks(fit)["days"].tables["survival"]
    oracle = stats.ecdf(stats.CensoredData.right_censored(days, gone == 1)).sf
    assert table["observed"].to_numpy() == pytest.approx(oracle.evaluate(table["x"]))


def test_the_kaplan_meier_band_is_that_of_studies_with_the_same_follow_up():
    rng = np.random.default_rng(0)
    new, limits = rng.exponential(1, (2, 600, 300))
    days, gone = np.minimum(new, limits), new > limits
    table = survival(days[0], new, np.zeros(300, bool), gone[0], whole=False)
    row = table.iloc[np.searchsorted(table["x"], 1.5)]
    # Greenwood's variance, where both rates are 1. Without censoring, the band would be half as wide.
    sd = np.exp(-row["x"]) * np.sqrt(np.expm1(2 * row["x"]) / 2 / 300)
    assert row["upper"] - row["lower"] == pytest.approx(2 * 1.96 * sd, rel=0.2)
    assert row["expected"] == pytest.approx(np.exp(-row["x"]), abs=0.01)


def test_a_count_of_at_least_three_is_not_taken_for_one_above_three():
    counts = np.array([0.0, 1, 2, 3, 3])
    table = survival(counts, np.array([[0.0, 1, 2, 3, 7]]), counts < 0, counts == 3, whole=True)
    assert table["x"].tolist() == [0, 1, 2]
    assert pytest.approx(np.array([[0.8, 0.6, 0.4]] * 2)) == table[["observed", "expected"]].to_numpy().T


def test_a_level_of_a_definition_is_sized_by_its_rows():
    model = "z[site] ~ Bernoulli(psi)\nlogit(psi) = b * wet\nseen ~ Bernoulli(0.5 * z[site])"
    fit = fitted(model, {"b": "Choice([0, 1])"}, site=list("aaabbc"), wet=[0, 0, 0, 1, 1, 1], seen=[0, 1, 0, 0, 1, 0])
    assert factor_effects(fit)[0].table["size"].tolist() == [3, 3]


def test_the_data_in_brief_count_only_the_rows_used():
    config = {"model": "y ~ Normal(m[g], 1)", "priors": {"m[g]": "Normal(0, 1)"}}
    table = column_table(bm.load(config, pd.DataFrame({"y": [1, 3, np.nan], "g": list("abc"), "unused": 0})).model)
    assert table[["column", "role", "count", "levels"]].to_numpy().tolist() == [
        ["y", "outcome", 2, ""],
        ["g", "group", 2, "a, b"],
    ]
    assert table.at[0, "mean"] == 2


def test_the_departure_of_ranks_from_even_is_kolmogorovs():
    ranks = pd.Series(np.random.default_rng(6).beta(1, 2, 400))
    gaps, limit = departures(ranks)
    assert gaps.max() == pytest.approx(stats.kstest(ranks, "uniform", alternative="greater").statistic)
    assert limit == pytest.approx(stats.kstwo.ppf(0.95, 400), rel=0.01)


def test_the_checks_statistics_count_every_row_of_large_data():
    y = np.random.default_rng(0).normal(size=20_000)
    y[7] = 9
    check = bm.predictive_checks(bm.fit(load("y ~ Normal(m, 1)\nm ~ Normal(0, 1)", {"y": y})))["y"]
    assert check.statistics["observed"].tolist() == pytest.approx([y.mean(), y.std(ddof=1), y.min(), 9])
    largest = check.statistics.loc["largest value", ["posterior_lower", "posterior_upper"]]
    assert largest.tolist() == pytest.approx(stats.norm.ppf(np.array([0.025, 0.975]) ** (1 / len(y))), abs=0.3)
    assert check.surprises("posterior") == ["largest value"]
