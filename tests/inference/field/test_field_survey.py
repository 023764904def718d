"""What the field looks for before it samples. All data are simulated."""

import numpy as np
import pandas as pd
import pytest
from models import load
from scipy import special, stats

import bayesmodels as bm
from bayesmodels.elimination.plan import make_plan
from bayesmodels.inference.field.curved import curved_unknowns
from bayesmodels.inference.field.dispersion import dispersions
from bayesmodels.inference.field.partition import partitions

ROWS = np.arange(120)
DATA = {"g": ROWS % 30, "sex": ROWS % 2, "x": ROWS / 10, "count": ROWS % 5, "share": (1 + ROWS % 5) / 7}
EFFECTS = "\nu[g] ~ Normal(0, s)\ns ~ HalfNormal(1)\na ~ Normal(0, 1)"


def plan_of(statements):
    return make_plan(load(statements + EFFECTS, DATA).model)


@pytest.mark.parametrize(
    ("statements", "expected"),
    [
        ("count ~ NegativeBinomial(exp(a + u[g]), k)\nk ~ Exponential(1)", [["k"]]),
        ("count ~ NegativeBinomial(exp(a + u[g]), k[sex])\nk[sex] ~ Exponential(1)", [["k[0]", "k[1]"]]),
        ("count ~ NegativeBinomial(exp(a + u[g]), exp(k + w[g]))\nk ~ Normal(0, 1)\nw[g] ~ Normal(0, 1)", [["k"]]),
        ("p = inv_logit(a + u[g])\nshare ~ Beta(p * k, (1 - p) * k)\nk ~ Exponential(1)", [["k"]]),
        ("share ~ Gamma(k, k / exp(a + u[g]))\nk ~ Exponential(1)", [["k"]]),
        ("m = exp(a + u[g])\nshare ~ Normal(m, k * m)\nk ~ Exponential(1)", [["k"]]),
        ("count ~ ZeroInflated(k, Poisson(exp(a + u[g])))\nk ~ Beta(1, 1)", [["k"]]),
        ("N[g] ~ NegativeBinomial(exp(a + u[g]), k)\ncount ~ Binomial(N[g], 0.5)\nk ~ Exponential(1)", [["k"]]),
        ("z[g] ~ Bernoulli(inv_logit(a + u[g]))\ncount ~ Binomial(4, z[g] * p)\np ~ Beta(1, 1)", []),
        ("count ~ Poisson(exp(a + u[g]))", []),
    ],
)
def test_a_dispersion_is_found_however_it_is_written(statements, expected):
    plan = plan_of(statements)
    assert [[plan.coordinates[i] for i in own] for own in dispersions(partitions(plan)[0])] == expected


@pytest.mark.parametrize(
    ("statements", "expected"),
    [
        ("count ~ Poisson(exp(a + u[g] + sin(x / c)))", ["c"]),
        ("count ~ Poisson(exp(a * max(x - c, 0) + u[g]))", ["c"]),
        ("count ~ Poisson(exp(a + c * x^2 + u[g]))", []),
        ("z[g] ~ Bernoulli(inv_logit(a + u[g]))\ncount ~ Binomial(4, z[g] * inv_logit(c * x))", []),
    ],
)
def test_only_the_unknowns_that_a_predictor_is_curved_in_are_scanned(statements, expected):
    assert curved_unknowns(plan_of(statements + "\nc ~ Uniform(1, 9)")) == expected


@pytest.mark.slow
def test_the_stronger_of_two_cycles_is_found_though_its_peak_is_far_narrower():
    rng, t = np.random.default_rng(1), np.arange(600)
    g = rng.permutation(600) % 60
    cycles = 0.3 * np.sin(2 * np.pi * t / 300) + 0.5 * np.sin(2 * np.pi * t / 7.3)
    data = {"t": t, "g": g, "k": rng.poisson(np.exp(2 + cycles + rng.normal(0, 0.3, 60)[g]))}
    model = "k ~ Poisson(exp(m + A * sin(6.283185 * t / P) + B * cos(6.283185 * t / P) + u[g]))\nu[g] ~ Normal(0, s)"
    priors = {"m, A, B": "Normal(0, 2)", "P": "Uniform(3, 500)", "s": "HalfNormal(1)"}
    fit = bm.fit(load(model, data, priors=priors), "field")
    assert fit.trustworthy, fit.problems
    assert fit.result.values["P"] == pytest.approx(7.3, abs=0.03)


@pytest.mark.slow
def test_empty_sites_are_not_put_down_to_detection_under_a_wide_prior_on_its_sd():
    rng = np.random.default_rng(1)
    k = rng.binomial(6 * (rng.random(300) < 0.7), special.expit(rng.normal(0, 0.5, 300)))
    model = "z[site] ~ Bernoulli(psi)\nk ~ Binomial(6, z[site] * inv_logit(m + u[site]))\nu[site] ~ Normal(0, s)"
    priors = {"psi": "Beta(1, 1)", "m": "Normal(0, 3)", "s": "HalfCauchy(10)"}
    fit = bm.fit(load(model, {"site": np.arange(300), "k": k}, priors=priors), "field")
    psi, m, s = np.meshgrid(*(np.linspace(*ends, 40) for ends in ((0.5, 0.99), (-0.6, 0.4), (0, 1.4))), sparse=True)
    nodes, weights = np.polynomial.hermite_e.hermegauss(30)
    logs = stats.norm.logpdf(m, 0, 3) + stats.halfcauchy.logpdf(s, 0, 10)
    for seen, sites in enumerate(np.bincount(k)):
        if_there = (
            stats.binom.pmf(seen, 6, special.expit(m[..., None] + s[..., None] * nodes)) @ weights / weights.sum()
        )
        logs = logs + sites * np.log(psi * if_there + (1 - psi) * (seen == 0))
    assert fit.trustworthy, fit.problems
    assert fit.summary.loc["psi", "mean"] == pytest.approx(np.sum(special.softmax(logs) * psi), abs=0.004)


@pytest.mark.slow
def test_sparse_counts_can_outweigh_a_prior_that_holds_their_effects_small():
    """By quadrature, the prior's own peak near a precision of 60,000 is lighter by a factor of millions."""
    rng, g = np.random.default_rng(2), np.arange(3000) % 600
    data = {"g": g, "k": rng.poisson(np.exp(rng.normal(0, 1, 600)[g] - 3))}
    model = "k ~ Poisson(exp(m + u[g]))\nu[g] ~ Normal(0, precision=tau)"
    fit = bm.fit(load(model, data, priors={"m": "Normal(0, 3)", "tau": "Gamma(3, 0.00005)"}), "field")
    assert fit.trustworthy, fit.problems
    assert fit.result.values["tau"].max() < 5


@pytest.mark.slow
def test_a_fast_wave_is_not_taken_for_robust_noise():
    """By quadrature, the peak at a length near 19 is lighter by 46 in log mass."""
    x = np.arange(60)
    y = np.sin(x / 12) + 0.5 * np.sin(2 * np.pi * x / 8) + 0.06 * np.random.default_rng(2).normal(size=60)
    model = "y ~ StudentT(30, m + f, k)\nf ~ GP(x, sd=1, length=s, kernel=squared_exponential)"
    priors = {"m": "Normal(0, 3)", "s": "LogNormal(2.5, 1)", "k": "HalfNormal(1)"}
    try:
        assert bm.fit(load(model, {"x": x, "y": y}, priors=priors), "field").result.values["s"].max() < 5
    except bm.InputError as refusal:  # the climb may pass that peak, on its way to the spike at no noise
        assert "several peaks" in str(refusal)


@pytest.mark.slow
def test_it_gives_way_to_a_shelf_in_the_last_of_many_levels():
    """By quadrature, a third of the last species' posterior lies where its occupancy is all but 1."""
    species, site = np.indices((120, 40)).reshape(2, -1)
    k = np.where(site < np.where(species == 119, 19, 8), 1 + site % 2, 0)
    model = "k ~ ZeroInflated(1 - inv_logit(b[species]), Binomial(3, inv_logit(u[site] - 0.65)))"
    priors = {"b[species]": "Normal(0, 100)", "u[site]": "Normal(0, 0.01)"}
    with pytest.raises(bm.InputError, match="shelf"):
        bm.fit(load(model, {"species": species, "site": site, "k": k}, priors=priors), "field")


@pytest.mark.slow
def test_relatives_effects_may_be_signal_or_noise(tmp_path):
    rng, places = np.random.default_rng(2), np.arange(60)
    related, labels = 0.6 ** np.abs(places[:, None] - places), [f"s{n}" for n in places]
    pd.DataFrame(related, labels, labels).to_csv(tmp_path / "r.csv", index_label="kind")
    values, vectors = np.linalg.eigh(related)
    y = vectors @ (np.sqrt(values) * rng.normal(size=60)) + 0.9 * rng.normal(size=60)
    model = "y ~ Normal(u[kind], precision=e)\nu[kind] ~ Related(r, sd=1 / sqrt(t))\nt, e ~ Gamma(1, 0.00005)"
    fit = bm.fit({"model": model, "data": {"y": y.tolist(), "kind": labels}, "tables": {"r": str(tmp_path / "r.csv")}})

    t, e = np.exp(np.meshgrid(*[np.linspace(-4, 14, 200)] * 2))
    variances = values / t[..., None] + 1 / e[..., None]
    logs = -(np.log(variances) + (y @ vectors) ** 2 / variances).sum(axis=-1) / 2 + np.log(t * e) - 5e-5 * (t + e)
    truth = np.average(t < e, weights=np.exp(logs - logs.max()))
    assert 0.1 < truth < 0.9 and fit.ask("P(t < e)").mean == pytest.approx(truth, abs=0.05)
