"""Leave-one-out comparison against closed forms."""

from pathlib import Path

import numpy as np
import pytest
from models import OCCUPANCY, load, survey
from scipy import special, stats

import bayesmodels as bm
from bayesmodels.results.compare import MAX_ERROR, _doubted, _total_error, leave_one_out
from bayesmodels.results.pointwise import RowUnits

Y = np.random.default_rng(0).normal(1, 1, 12)


def normal_fit(y, sd, prior_sd=3.0):
    return bm.fit(load(f"y ~ Normal(m, {sd})\nm ~ Normal(0, {prior_sd})", {"y": y}))


def exact_loo(y, sd):
    variance = 1 / (1 / 9 + (len(y) - 1) / sd**2)
    return stats.norm.logpdf(y, variance * (y.sum() - y) / sd**2, np.sqrt(variance + sd**2))


def test_scores_and_their_differences():
    table = bm.compare({"wide": normal_fit(Y, 3), "right": normal_fit(Y, 1)})
    right, wide = exact_loo(Y, 1), exact_loo(Y, 3)
    assert table["model"].tolist() == ["right", "wide"]
    assert table["elpd_loo"].tolist() == pytest.approx([right.sum(), wide.sum()], abs=0.1)
    assert table.loc[1, ["elpd_diff", "se_diff"]].tolist() == pytest.approx(
        [(wide - right).sum(), 12**0.5 * (wide - right).std()], abs=0.1
    )
    assert table["weight"].tolist() == pytest.approx([1, 0], abs=1e-3)


def test_a_row_that_sways_the_fit_is_refitted():
    y = np.append(Y[:4], 14.0)
    table = bm.compare([normal_fit(y, 1), normal_fit(y, 8)]).set_index("refits").sort_index()
    assert table.index[0] == 0 < table.index[1]
    assert table["elpd_loo"].tolist() == pytest.approx([exact_loo(y, 8).sum(), exact_loo(y, 1).sum()], abs=0.5)


def test_where_many_weights_are_heavy_tailed_all_uneven_ones_are_doubted():
    k = np.array([0, 0.3, 0.6, 0.9, 0.44, 0])
    assert _doubted(k, k > 0.7).tolist() == [3, 2, 4, 1]
    k = np.r_[k, np.zeros(20)]
    assert _doubted(k, k > 0.7).tolist() == [3]


def test_small_errors_in_many_scores_add_up():
    corrections = np.random.default_rng(0).normal(-0.015, 0.01, 20)
    assert _total_error(corrections, 10) < MAX_ERROR < _total_error(corrections, 60)


@pytest.mark.slow
def test_many_pairs_are_all_refitted():
    rng, pair = np.random.default_rng(1), np.repeat(np.arange(70), 2)
    y = rng.normal(0, 2, 70)[pair] + rng.normal(0, 0.5, 140)
    fit = bm.fit(load("y ~ Normal(u[g], s)\nu[g] ~ Normal(0, 2)\ns ~ HalfNormal(1)", {"y": y, "g": pair}))
    found = leave_one_out(fit, [RowUnits(fit.model.likelihood("y"))], np.arange(140))
    s, other = np.linspace(0.3, 0.8, 200)[:, None], y[np.arange(140) ^ 1]
    share = 4 / (4 + s**2)
    given_other = stats.norm.logpdf(y, share * other, s * np.sqrt(1 + share))
    joint = (given_other + stats.norm.logpdf(other, 0, np.hypot(2, s)))[:, ::2].sum(axis=1, keepdims=True) - s**2 / 2
    exact = special.logsumexp(joint) - special.logsumexp(joint - given_other, axis=0)
    assert not found.problems and found.elpd.sum() == pytest.approx(exact.sum(), abs=0.1)


def test_fits_of_different_data_or_measures_are_refused():
    with pytest.raises(bm.InputError, match="different data"):
        bm.compare([normal_fit(Y, 1), normal_fit(Y[::-1], 1)])
    counts = np.array([1.0, 4, 2])
    with pytest.raises(bm.InputError, match="densities"):
        bm.compare([normal_fit(counts, 1), bm.fit(load("y ~ Poisson(m)\nm ~ Gamma(1, 1)", {"y": counts}))])


def test_models_with_hidden_states_leave_out_whole_sites():
    data = survey()
    table = bm.compare(
        {"hidden": bm.fit(load(OCCUPANCY, data)), "naive": bm.fit(load("seen ~ Bernoulli(p)\np ~ Beta(1, 1)", data))}
    )
    hits = data.groupby("site").seen.sum().to_numpy()
    others = hits.sum() - hits
    naive = stats.betabinom.logpmf(hits, 3, 1 + others, 1 + 117 - others) - np.log([1, 3, 3, 1])[hits]
    psi, p = (axis[..., None] for axis in np.meshgrid(*[np.arange(0.0025, 1, 0.005)] * 2))
    sites = psi * p**hits * (1 - p) ** (3 - hits) + (1 - psi) * (hits == 0)
    joint = sites.prod(axis=-1, keepdims=True) * psi * (1 - psi) * p * (1 - p)
    hidden = np.log(joint.sum() / (joint / sites).sum(axis=(0, 1)))
    assert set(table["units"]) == {40}
    assert table.set_index("model").loc[["hidden", "naive"], "elpd_loo"].tolist() == pytest.approx(
        [hidden.sum(), naive.sum()], abs=0.15
    )


def test_many_rows_that_each_weigh_little():
    y = np.random.default_rng(1).normal(1, 1, 2500)
    table = bm.compare([normal_fit(y, 1), normal_fit(y, 1.2)])
    assert table["elpd_loo"].tolist() == pytest.approx([exact_loo(y, 1).sum(), exact_loo(y, 1.2).sum()], abs=0.2)


CATCH = {"y": [0, 0, 1, 3, 2, 5], "cut": [0, 0, 0, 0, 0, 1]}
RATE = "\nm ~ Gamma(3, 2)"


@pytest.mark.parametrize(
    ("one", "other", "rows"),
    [
        ("Poisson(m)", "Normal(m, 1)", 6),
        ("Hurdle(0.4, Exponential(m))", "Exponential(m)", 2),
        ("ZeroInflated(0.4, Normal(m, 1))", "Normal(m, 1)", 2),
        ("Hurdle(0.4, Exponential(m))", "Hurdle(0.4, Poisson(m))", 4),
        ("Censored(Exponential(m), right=cut)", "Exponential(m)", 1),
        ("Censored(Poisson(m), right=cut)", "Poisson(m)", 1),
        ("Censored(Poisson(m), right=cut)", "Censored(Poisson(m), left=cut)", 1),
    ],
)
def test_a_hypothesis_must_score_each_row_as_the_model_does(one, other, rows):
    with pytest.raises(bm.InputError, match=f"differ in {rows} of the 6"):
        bm.fit(load(f"y ~ {one}{RATE}", CATCH, hypotheses={"other": {"y": other}}))


def test_a_hurdle_that_no_row_meets_can_be_tested():
    model = load(
        f"y ~ Exponential(m){RATE}", {"y": [1.5, 2, 4]}, hypotheses={"h": {"y": "Hurdle(0.4, Exponential(m))"}}
    )
    assert bm.fit(model).hypotheses["h"]["log_bf"] == pytest.approx(3 * np.log(0.6), abs=0.01)


def loo_by_quadrature(log_prior, log_likelihood):
    """From points by rows."""
    rows = range(log_likelihood.shape[1])
    without = [special.logsumexp(log_prior + np.delete(log_likelihood, row, axis=1).sum(axis=1)) for row in rows]
    return np.sum(special.logsumexp(log_prior + log_likelihood.sum(axis=1)) - np.array(without))


def score(model, data):
    fit = bm.fit(load(model, data))
    table = bm.compare({"one": fit, "same": fit})
    assert table["trustworthy"].all(), table.attrs["problems"]
    return table.loc[0, "elpd_loo"]


def test_a_row_that_rules_out_a_state_is_refitted():
    y, p = np.r_[1, np.zeros(19, int)], np.linspace(0, 1, 5)
    exact = loo_by_quadrature(0, stats.bernoulli.logpmf(y, p[:, None]))
    assert score("y ~ Bernoulli(p)\np ~ Choice([0, 0.25, 0.5, 0.75, 1])", {"y": y}) == pytest.approx(exact, abs=0.1)


@pytest.mark.parametrize("largest", [1.3, 30])
def test_a_row_that_sets_a_bound_is_refitted(largest):
    y, t = np.r_[np.linspace(0.1, 1, 9), largest], np.geomspace(0.5, 3000, 100_000)
    exact = loo_by_quadrature(stats.norm.logpdf(np.log(t), 0, 2), stats.uniform.logpdf(y, 0, t[:, None]))
    assert score("y ~ Uniform(0, t)\nt ~ LogNormal(0, 2)", {"y": y}) == pytest.approx(exact, abs=0.15)


def test_the_end_of_one_part_of_a_mixture():
    y, t = np.array([0.2, 0.5, 0.7, 0.9, 1.1, 1.3, 1.6, 6.0]), np.geomspace(0.01, 1000, 20_000)[:, None]
    chances, prior = stats.norm.pdf(y, 1, 0.5) / 2 + (y < t) / t / 2, stats.norm.pdf(np.log(t), 0, 1)
    joint = prior * chances.prod(axis=1, keepdims=True)
    exact = np.log(joint.sum() / (joint / chances).sum(axis=0)).sum()
    model = "y ~ Mixture([0.5, 0.5], [Normal(1, 0.5), Uniform(0, t)])\nt ~ LogNormal(0, 1)"
    assert score(model, {"y": y}) == pytest.approx(exact, abs=0.15)


@pytest.mark.parametrize("prior", ["DiscreteUniform(1, 12)", "Uniform(0, 12)"])
def test_the_rows_beside_a_change_point_are_refitted(prior):
    t, y = np.arange(1, 13), np.array([1, 0, 2, 1, 1, 0, 14, 11, 13, 9, 12, 15])
    exact = loo_by_quadrature(0, stats.poisson.logpmf(y, np.where(t < t[:, None], 1, 12)))
    model = f"y ~ Poisson(where(t < change, 1, 12))\nchange ~ {prior}"
    assert score(model, {"t": t, "y": y}) == pytest.approx(exact, abs=0.15)


@pytest.mark.slow
def test_where_many_rows_sway_the_fit_those_that_barely_pass_are_refitted_too():
    y, year, lake = np.array([1, 2, 2.5, 4, 0, -1, 0.5]), np.array([1, 2, 4, 5, 2, 3, 5]), np.array(list("AAAABBB"))
    model = """
    l[lake, first] ~ Normal(0, 3)
    l[lake, year] ~ Normal(l[lake, year - 1] + b * rain, 1)
    y ~ Normal(l[lake, year], 0.5)
    b ~ Normal(0, 1)
    """
    rain = np.array([1, 3, 5, 2, 0])
    fit = bm.fit(load(model, {"lake": lake, "year": year, "y": y, "rain": rain[year - 1]}))
    so_far = (np.cumsum(rain) - rain[0])[year - 1]
    walks = (lake[:, None] == lake) * (8 + np.minimum.outer(year, year))
    precision = np.linalg.inv(walks + np.outer(so_far, so_far) + 0.25 * np.eye(len(y)))
    variances = 1 / np.diag(precision)
    exact = stats.norm.logpdf(precision @ y * variances, 0, np.sqrt(variances)).sum()
    # `compare` would leave out whole lakes, so the rows are asked for directly.
    rows = leave_one_out(fit, [RowUnits(fit.model.likelihood("y"))], np.arange(len(y)))
    assert rows.elpd.sum() == pytest.approx(exact, abs=0.15)

    covariance = np.linalg.inv(precision)
    alone = sum(
        stats.multivariate_normal.logpdf(y[own], cov=covariance[own][:, own]) for own in (lake == "A", lake == "B")
    )
    histories = 2 * stats.multivariate_normal.logpdf(y, cov=covariance) - alone
    assert bm.compare([fit, fit])["elpd_loo"][0] == pytest.approx(histories, abs=0.15)


def test_a_fit_that_has_only_its_draws_is_neither_compared_nor_swept():
    fit = bm.open_fit(Path(__file__).parents[1] / "formats" / "1" / "corrected.nc")
    for use in (lambda: bm.compare([fit, fit]), lambda: bm.sweep(fit)):
        with pytest.raises(bm.InputError, match="needs the fit's model"):
            use()


def test_equal_values_from_different_rows_are_refused():
    data = {"y": [0, 0, 0, 1, 1], "g": [None, *"abab"], "h": ["a", None, *"bab"]}
    fits = [bm.fit(load(f"y ~ Bernoulli(p[{c}])\np[{c}] ~ Beta(1, 1)", data, missing="drop")) for c in "gh"]
    with pytest.raises(bm.InputError, match="different data"):
        bm.compare(fits)
    complete = bm.fit(load("y ~ Bernoulli(p)\np ~ Beta(1, 1)", {"y": data["y"][1:]}))
    assert bm.compare([fits[0], complete]).attrs["scored_by"] == "leaving out each of 4 rows of `y` in turn"
