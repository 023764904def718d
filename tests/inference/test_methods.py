"""The numerical methods agree with each other and with closed forms, and are never fast and wrong."""

import numpy as np
import pandas as pd
import pytest
from models import GROUPS, GROUPS_LOGIT, LINE, assert_same_posterior, groups, line, load
from scipy import integrate, special, stats

import bayesmodels as bm
from bayesmodels.inference import diagnostics

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def assert_moments(fit, name, mean, sd, tolerance=0.12):
    assert fit.trustworthy, fit.problems
    assert fit.summary.loc[name, ["mean", "sd"]].tolist() == pytest.approx([mean, sd], abs=tolerance * sd)


def moments(log_density, lower, upper):
    x = np.linspace(lower, upper, 200_001)
    weights = special.softmax(log_density(x))
    return x @ weights, np.sqrt((x - x @ weights) ** 2 @ weights)


@pytest.mark.parametrize("method", ["grid", "proposal", "nuts"])
def test_each_method_gives_the_conjugate_answer_and_evidence(method):
    analysis = load("k ~ Binomial(30, p)\np ~ Beta(2, 5)", {"k": [3, 1]})
    exact, fit = bm.fit(analysis), bm.fit(analysis, method)
    assert (fit.method, fit.record["backend"]) == (method, "c")
    assert_same_posterior(exact, fit, sds=1e-3 if method == "grid" else 0.12)
    assert fit.log_evidence == pytest.approx(exact.log_evidence, abs=4 * fit.record["log_evidence_mcse"] + 1e-6)


@pytest.mark.parametrize("method", ["proposal", "nuts"])
@pytest.mark.parametrize("chains", [1, 3])
def test_too_few_draws_are_raised_until_the_fit_can_be_trusted(method, chains):
    fit = bm.fit(load(LINE, line(), inference={"chains": chains, "draws": 101}), method)
    assert fit.trustworthy, fit.problems
    assert fit.posterior["posterior"].sizes["chain"] == chains


def test_laplace_is_the_mode_and_curvature_and_is_distrusted_when_far_off():
    fit = bm.fit(load("k ~ Binomial(100, p)\np ~ Beta(1, 1)", {"k": [40]}), "laplace")
    assert_moments(fit, "p", 0.4, np.sqrt(0.4 * 0.6 / 100), tolerance=1e-3)
    assert not bm.fit(load("k ~ Binomial(100, p)\np ~ Beta(1, 1)", {"k": [1]}), "laplace").trustworthy
    with pytest.raises(bm.InputError, match="boundary"):
        bm.fit(load("k ~ Binomial(100, p)\np ~ Beta(1, 1)", {"k": [0]}), "laplace")


def test_the_grid_in_two_dimensions_gives_students_t():
    y = line(12).y
    fit = bm.fit(load("y ~ Normal(m, s)\nm ~ Flat()\ns ~ HalfFlat()", {"y": y}, interval={"kind": "eti"}))
    oracle = stats.t(10, y.mean(), y.std() * np.sqrt(11 / 10 / 12))
    assert (fit.method, fit.log_evidence) == ("grid", None)
    assert fit.summary.loc["m"].iloc[:5].tolist() == pytest.approx(
        [oracle.mean(), oracle.std(), *oracle.ppf([0.5, 0.025, 0.975])], abs=0.01 * oracle.std()
    )


def test_a_regression_agrees_with_its_closed_form():
    data = line()
    design = np.c_[np.ones(40), data.x]

    def evidence(sigma):
        return stats.multivariate_normal(cov=25 * design @ design.T + sigma**2 * np.eye(40)).pdf(
            data.y
        ) * stats.halfnorm.pdf(sigma, scale=3)

    total, first = (integrate.quad(lambda s, k=k: s**k * evidence(s), 0.5, 5, epsabs=0)[0] for k in (0, 1))
    fit, nuts = (bm.fit(load(LINE, data), method) for method in ("auto", "nuts"))
    assert fit.method == "proposal"
    assert fit.summary.loc["sigma", "mean"] == pytest.approx(first / total, abs=0.02)
    assert [fit.log_evidence, nuts.log_evidence] == pytest.approx([np.log(total)] * 2, abs=0.05)
    assert_same_posterior(fit, nuts)


@pytest.mark.parametrize(("model", "how"), [(GROUPS, "integrated out exactly"), (GROUPS_LOGIT, "by quadrature")])
@pytest.mark.slow
def test_integrating_out_group_effects_agrees_with_sampling_them(model, how):
    analysis = load(model, groups())
    fit, nuts = bm.fit(analysis), bm.fit(analysis, "nuts")
    assert how in fit.result.reason
    assert_same_posterior(fit, nuts, sds=0.17)
    assert fit.log_evidence == pytest.approx(nuts.log_evidence, abs=0.15)


def test_merged_rows_give_the_same_answer_as_counts():
    data = pd.DataFrame({"x": np.repeat([0.0, 1, 2], 200), "y": np.random.default_rng(0).random(600) < 0.4})
    rest = "\nlogit(p) = a + b * x\na, b ~ Normal(0, 2)"
    rows, counts = (
        load("y ~ Bernoulli(p)" + rest, data),
        load("y ~ Binomial(200, p)" + rest, data.groupby("x").sum().reset_index()),
    )
    assert_same_posterior(bm.fit(rows), bm.fit(counts), sds=1e-3)


@pytest.mark.parametrize("method", ["auto", "proposal", "nuts"])
def test_two_separated_modes_are_both_found_or_the_fit_is_distrusted(method):
    fit = bm.fit(load("y ~ Normal(t^2, 0.4)\nt ~ Normal(1, 4)", {"y": [16]}), method)
    if method == "nuts":
        assert "separate peaks" in " ".join(fit.problems)
    else:
        assert_moments(
            fit, "t", *moments(lambda t: stats.norm.logpdf(16, t**2, 0.4) + stats.norm.logpdf(t, 1, 4), -6, 6)
        )


def test_a_periodic_likelihood_is_not_fitted_at_the_wrong_peak():
    x = np.random.default_rng(1).uniform(0, 20, 40)
    y = np.sin(3.7 * x) + np.random.default_rng(2).normal(0, 0.3, 40)
    fit = bm.fit(load("y ~ Normal(sin(f * x), 0.3)\nf ~ Uniform(0, 10)", {"x": x, "y": y}))
    assert not fit.trustworthy or fit.summary.loc["f", "mean"] == pytest.approx(3.7, abs=0.02)


def test_a_funnel():
    y, se = np.array([3.0, -1, 0.5, 2, -2, 1]), 4.0
    fit = bm.fit(load("y ~ Normal(t[row], 4)\nt[row] ~ Normal(0, tau)\ntau ~ HalfNormal(5)", {"y": y}), "nuts")
    assert_moments(
        fit,
        "tau",
        *moments(
            lambda t: stats.norm.logpdf(y[:, None], 0, np.hypot(t, se)).sum(0) + stats.halfnorm.logpdf(t, scale=5),
            0,
            30,
        ),
    )


def test_complete_separation_is_skewed_under_a_proper_prior_and_refused_under_a_flat_one():
    data, model = (
        {"x": [-2.0, -1, -0.5, 0.5, 1, 3], "y": [0, 0, 0, 1, 1, 1]},
        "y ~ Bernoulli(p)\nlogit(p) = a + b * x\na ~ Normal(0, 0.001)\n",
    )
    expected = moments(
        lambda b: special.log_expit(np.abs(data["x"])[:, None] * b).sum(0) + stats.norm.logpdf(b, 0, 20), -10, 150
    )
    assert_moments(bm.fit(load(model + "b ~ Normal(0, 20)", data)), "b", *expected)
    with pytest.raises(bm.InputError, match=r"improper.*`b`"):
        bm.fit(load(model + "b ~ Flat()", data))


@pytest.mark.parametrize(
    ("model", "y"),
    [
        ("y ~ Normal(m, s)\nm ~ Flat()\ns ~ HalfFlat()", [1.0, 2.0]),
        ("y ~ Normal(m, s)\nm ~ Flat()\ns ~ HalfFlat()", [3.0] * 5),
        ("y ~ Normal(a + b, 1)\na, b ~ Flat()", [1.0, 2.0]),
    ],
)
def test_an_improper_posterior_is_refused(model, y):
    with pytest.raises(bm.InputError, match="improper"):
        bm.fit(load(model, {"y": y}))


def test_heavy_tails():
    fit = bm.fit(load("y ~ Cauchy(m, 1)\nm ~ Flat()", {"y": [3.0]}, interval={"kind": "eti"}))
    assert fit.summary.loc["m", ["lower", "median", "upper"]].tolist() == pytest.approx(
        stats.cauchy(3).ppf([0.025, 0.5, 0.975]), rel=2e-3
    )
    assert "heavy" in " ".join(fit.notes)


def test_a_mode_on_a_boundary():
    fit = bm.fit(load("y ~ Normal(m, 1)\nm ~ HalfNormal(5)", {"y": [-4.0, -3.0]}), "proposal")
    assert_moments(fit, "m", *moments(lambda m: -((m + 4) ** 2) / 2 - (m + 3) ** 2 / 2 - m**2 / 50, 0, 5))


@pytest.mark.parametrize("method", ["auto", "nuts"])
def test_parameters_twelve_orders_of_magnitude_apart(method):
    data = line()
    plain = bm.fit(load(LINE, data))
    wide = bm.fit(load(LINE.replace("spread = 5", "spread = 5e-12"), data.assign(x=data.x * 1e12)), method)
    assert_moments(wide, "b", *plain.summary.loc["b", ["mean", "sd"]] * 1e-12, tolerance=0.15)


def test_a_ridge_that_only_the_prior_identifies():
    data = line(2000).assign(x=1.0)
    assert_moments(bm.fit(load(LINE, data)), "b", data.y.mean() / 2, 5 / np.sqrt(2))


def test_diagnostics_match_arviz_and_count_copied_draws_once():
    import arviz_stats
    from arviz_stats.base import array_stats

    rng = np.random.default_rng(3)
    noise = rng.standard_normal((4, 1000))
    slow = np.apply_along_axis(lambda z: np.convolve(z, 0.9 ** np.arange(60))[:1000], 1, noise)
    columns = [noise, slow, np.repeat(noise[:, :200], 5, axis=1), noise + np.arange(4)[:, None] / 3, np.exp(3 * slow)]
    draws = np.stack([column.ravel() for column in columns], axis=1)
    mixed = diagnostics.mixing(draws, 4)
    assert mixed.r_hat == pytest.approx([float(arviz_stats.rhat(c)) for c in columns], abs=1e-4)
    assert mixed.ess_bulk == pytest.approx([float(arviz_stats.ess(c)) for c in columns], rel=0.02)
    assert mixed.ess_tail == pytest.approx(
        [float(arviz_stats.ess(c, method="tail", prob=0.05)) for c in columns], rel=0.02
    )
    assert diagnostics.mean_error(draws, 4) == pytest.approx([float(arviz_stats.mcse(c)) for c in columns], rel=0.02)
    assert mixed.ess_bulk[2] < 1000
    logs = 1.5 * noise.ravel()
    assert diagnostics.Weights(logs).pareto_k == pytest.approx(array_stats.psislw(-logs)[1], abs=0.01)


@pytest.mark.parametrize(
    ("curve", "method"),
    [
        ("1 / (1 + (ec50 / dose)^hill)", "grid"),
        ("where(dose > 0, inv_logit(hill * (log(dose) - log(ec50))), 0)", "nuts"),
    ],
)
def test_a_dose_response_curve_with_a_control_at_zero(curve, method):
    dose = np.repeat([0, 0.1, 0.3, 1, 3, 10], 4)
    y = dose**2 / (1 + dose**2) + np.random.default_rng(0).normal(0, 0.1, len(dose))
    model = f"y ~ Normal({curve}, 0.1)\nec50 ~ LogNormal(0, 1)\nhill ~ LogNormal(0, 0.5)"
    fit = bm.fit(load(model, {"dose": dose, "y": y}), method)
    ec50, hill = (axis.reshape(-1, 1) for axis in np.meshgrid(np.linspace(0.3, 3, 300), np.linspace(0.3, 10, 300)))
    priors = stats.lognorm.logpdf(ec50, 1) + stats.lognorm.logpdf(hill, 0.5)
    weights = special.softmax(
        priors[:, 0] + stats.norm.logpdf(y, dose**hill / (ec50**hill + dose**hill), 0.1).sum(axis=1)
    )
    for name, x in (("ec50", ec50[:, 0]), ("hill", hill[:, 0])):
        assert_moments(fit, name, x @ weights, np.sqrt((x - x @ weights) ** 2 @ weights))


@pytest.mark.slow
def test_hundreds_of_coefficients_are_proposed_and_match_the_conjugate_posterior():
    rng, rows, size = np.random.default_rng(0), 2500, 320
    x = rng.normal(size=(rows, size)) + rng.normal(size=(rows, 1))
    y = x @ rng.normal(0, 0.1, size) + rng.normal(size=rows)
    data = {f"x{k:03}": column for k, column in enumerate(x.T)} | {"y": y}
    fit = bm.fit(load('y ~ Normal(dot(b, "x*"), var=v)\nb ~ Normal(0, 1000)\nv ~ InverseGamma(2, 2)', data))
    estimate, (squares,), *_ = np.linalg.lstsq(x, y)
    variance = stats.invgamma(2 + (rows - size) / 2, scale=2 + squares / 2)
    sds = np.sqrt(variance.mean() * np.diag(np.linalg.inv(x.T @ x)))
    assert fit.method == "proposal"
    assert_moments(fit, "v", variance.mean(), variance.std())
    coefficients = fit.summary.drop("v")
    assert np.abs((coefficients["mean"] - estimate) / sds).max() < 0.15
    assert np.abs(coefficients["sd"] / sds - 1).max() < 0.1


def test_a_negative_binomial_shape_against_quadrature():
    y = np.random.default_rng(0).negative_binomial(2, 2 / 7, 60)
    fit = bm.fit(load("y ~ NegativeBinomial(5, k)\nk ~ Gamma(2, 0.5)", {"y": y}))

    def log_density(k):
        return stats.gamma.logpdf(k, 2, scale=2) + sum(stats.nbinom.logpmf(count, k, k / (k + 5)) for count in y)

    assert_moments(fit, "k", *moments(log_density, 0.05, 20), tolerance=0.01)


@pytest.mark.slow
def test_correlated_effects_under_counts_match_the_form_that_is_not_centred():
    rng, g, week = np.random.default_rng(0), np.repeat(np.arange(30), 8), np.tile(np.arange(8.0), 30)
    mean = np.exp(1.5 + rng.normal(0, 0.3, 30)[g] + rng.normal(-0.08, 0.05, 30)[g] * week)
    data = {"g": g, "week": week, "y": rng.negative_binomial(4, 4 / (4 + mean))}
    shared = """y ~ NegativeBinomial(mu, k)
        a0 ~ Normal(1.5, 1)\ns0 ~ Normal(0, 0.2)\nsa ~ HalfNormal(1)\nss ~ HalfNormal(0.2)\nk ~ Gamma(2, 0.2)
        share ~ Beta(2, 2)\nrho = 2 * share - 1
    """
    written = "log(mu) = a[g] + s[g] * week\n(a, s)[g] ~ MvNormal([a0, s0], sd=[sa, ss], corr=rho)"
    by_hand = """log(mu) = a0 + sa * u[g] + (s0 + ss * (rho * u[g] + sqrt(1 - rho^2) * v[g])) * week
        u[g] ~ Normal(0, 1)\nv[g] ~ Normal(0, 1)"""
    fit, other = bm.fit(load(shared + written, data)), bm.fit(load(shared + by_hand, data), "nuts")
    for name in ("a0", "s0", "sa", "ss", "k", "rho"):
        assert_moments(fit, name, *other.summary.loc[name, ["mean", "sd"]], tolerance=0.17)
    assert fit.log_evidence == pytest.approx(other.log_evidence, abs=0.4)


@pytest.mark.parametrize("upper", ["Beta(1, 1, lower=a)", "Uniform(a, 1)"])
def test_a_prior_whose_lower_bound_is_an_unknown(upper):
    model = f"k ~ Binomial(10, where(g, b, a))\na ~ Beta(1, 1)\nb ~ {upper}"
    fit = bm.fit({"model": model, "data": {"k": [4, 5], "g": [0, 1]}})
    a, b = np.meshgrid(*[(np.arange(600) + 0.5) / 600] * 2)
    weights = (np.sign(b - a) + 1) / (1 - a) * stats.binom.pmf(4, 10, a) * stats.binom.pmf(5, 10, b)
    means = [np.average(own, weights=weights) for own in (a, b)]
    assert fit.summary.loc[["a", "b"], "mean"].tolist() == pytest.approx(means, abs=0.005)
