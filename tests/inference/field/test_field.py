"""Fits by the sparse field, against closed forms and quadrature. All data are simulated."""

import numpy as np
import pandas as pd
import pytest
from models import load
from scipy import linalg, special, stats

import bayesmodels as bm
from bayesmodels.elimination.plan import make_plan
from bayesmodels.inference import policy
from bayesmodels.inference.field.conditional import Conditional
from bayesmodels.inference.field.partition import partitions
from bayesmodels.inference.field.precision import GaussianTerms, Precision
from bayesmodels.system.parallel import single_threaded_blas

CROSSED = """y ~ Normal(a + u[g] + v[h], 0.7)
u[g] ~ Normal(0, s)
v[h] ~ Normal(0, t)
a ~ Normal(0, 3)
s, t ~ HalfNormal(1)"""
COUNTS = "k ~ Poisson(exp(a + u[g]))\nu[g] ~ Normal(0, s)\na ~ Normal(0, 2)\ns ~ HalfNormal(1)"
COMMUNITY = """z[g, site] ~ Bernoulli(inv_logit(a + u[g]))
k ~ Binomial(2, z[g, site] * 0.4)
u[g] ~ Normal(0, s)
a ~ Normal(0, spread)
s ~ HalfNormal(1)"""
AREAS = "y ~ Normal(a + u[g], sigma)\nu[g] ~ ICAR(pairs, sd=s)\na ~ Normal(0, 3)\ns, sigma ~ HalfNormal(1)"

SDS = (np.arange(60) + 0.5) / 20
NODES, NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(80)


def crossed(rows=150, second_sd=0):
    rng = np.random.default_rng(0)
    g, h = np.arange(rows) % 50, rng.permutation(rows) % 45
    mean = 1 + rng.normal(0, 0.8, 50)[g] + rng.normal(0, second_sd, 45)[h]
    return pd.DataFrame({"g": g, "h": h, "y": rng.normal(mean, 0.7)})


def assert_agrees(fit, logs, cell, **grids):
    """`logs` is the log joint density on a grid with cells of this volume."""
    assert fit.method == "field"
    assert fit.trustworthy, fit.problems
    weights = special.softmax(logs)
    for name, values in grids.items():
        mean = np.sum(weights * values)
        sd = np.sqrt(np.sum(weights * (values - mean) ** 2))
        assert fit.summary.loc[name, ["mean", "sd"]].tolist() == pytest.approx([mean, sd], abs=0.12 * sd)
    assert fit.result.log_normaliser == pytest.approx(special.logsumexp(logs) + np.log(cell), abs=0.12)


def normal_logs(y, covariance, sds=SDS):
    """Over pairs of sds with HalfNormal(1) priors."""
    first, second = np.meshgrid(sds, sds, indexing="ij")
    logs = stats.halfnorm.logpdf(first) + stats.halfnorm.logpdf(second)
    for place in np.ndindex(logs.shape):
        root = np.linalg.cholesky(covariance(first[place], second[place]))
        logs[place] += stats.norm.logpdf(np.linalg.solve(root, y)).sum() - np.log(root.diagonal()).sum()
    return logs, first, second


@pytest.mark.parametrize(
    ("rows", "second_sd", "offset", "is_complete"), [(150, 0, 0, True), (150, 0, 1e8, True), (900, 0.8, 0, False)]
)
def test_crossed_effects(rows, second_sd, offset, is_complete, monkeypatch):
    if not is_complete:
        monkeypatch.setattr(policy, "MAX_FACTOR_WORK", 0)
    data = crossed(rows, second_sd)
    design, y = np.hstack([np.ones((rows, 1)), np.eye(50)[data.g], np.eye(45)[data.h]]) / 0.7, data.y / 0.7
    gram, moments, sds = design.T @ design, design.T @ y, (np.arange(32) + 0.5) / 20
    s, t = np.meshgrid(sds, sds, indexing="ij")
    logs = stats.halfnorm.logpdf(s) + stats.halfnorm.logpdf(t) + stats.norm.logpdf(data.y, 0, 0.7).sum()
    with single_threaded_blas():
        for place in np.ndindex(s.shape):
            scales = np.repeat([3, s[place], t[place]], [1, 50, 45])
            root = np.linalg.cholesky(np.eye(96) + scales * gram * scales[:, None])
            whitened = linalg.solve_triangular(root, scales * moments, lower=True)
            logs[place] += whitened @ whitened / 2 - np.log(root.diagonal()).sum()
    fit = bm.fit(load(CROSSED.replace("Normal(0, 3)", f"Normal({offset}, 3)"), data.assign(y=data.y + offset)))
    assert_agrees(fit, logs, 0.05**2, s=s, t=t)


def over_effects(likelihood, spread):
    """The log joint density of `a` and `s`, from each group's likelihood at values of a + u."""
    a, s = np.meshgrid(np.linspace(-4, 4, 161), SDS, indexing="ij")
    logs = stats.norm.logpdf(a, 0, spread) + stats.halfnorm.logpdf(s)
    for count, of_group in likelihood(a[..., None] + s[..., None] * NODES):
        logs = logs + count * np.log(of_group @ NODE_WEIGHTS / np.sqrt(2 * np.pi))
    return logs, a, s


@pytest.mark.slow
def test_sparse_counts_whose_effects_are_far_from_normal():
    rng = np.random.default_rng(1)
    k = rng.poisson(np.exp(rng.normal(-0.7, 1, 200)))
    values, counts = np.unique(k, return_counts=True)
    logs, a, s = over_effects(lambda eta: zip(counts, (stats.poisson.pmf(v, np.exp(eta)) for v in values)), 2)
    assert_agrees(bm.fit(load(COUNTS, {"g": np.arange(200), "k": k}), "field"), logs, 0.05**2, a=a, s=s)


def community(occupancy, sites=6, groups=60):
    rng = np.random.default_rng(2)
    g, site = np.indices((groups, sites)).reshape(2, -1)
    present = rng.random(len(g)) < special.expit(occupancy + rng.normal(0, 0.7, groups)[g])
    return pd.DataFrame({"g": g, "site": site, "k": rng.binomial(2 * present, 0.4)})


@pytest.mark.slow
def test_effects_on_states_that_are_summed_out():
    data = community(-0.3)
    seen, counts = np.unique((data.k > 0).groupby(data.g).sum(), return_counts=True)

    def likelihood(eta):
        chance = special.expit(eta) * (1 - 0.6**2)
        return zip(counts, (chance**n * (1 - chance) ** (6 - n) for n in seen))

    logs, a, s = over_effects(likelihood, 1.5)
    logs += np.log(stats.binom.pmf(data.k[data.k > 0], 2, 0.4) / (1 - 0.6**2)).sum()
    assert_agrees(bm.fit(load(COMMUNITY, data, constants={"spread": 1.5})), logs, 0.05**2, a=a, s=s)


@pytest.mark.slow
def test_states_are_drawn_given_the_data_even_if_the_fit_is_not_trusted(monkeypatch):
    monkeypatch.setattr(policy, "LONGEST_STAY", 1e-9)
    fit = bm.fit(load(COMMUNITY, data := community(-0.3), constants={"spread": 1.5}), "field")
    assert not fit.trustworthy
    assert np.all(fit.result.values["z"].sum(axis=1) >= np.sum(data.k > 0))


def test_it_gives_way_where_a_vague_prior_makes_a_shelf():
    with pytest.raises(bm.InputError, match="shelf"):
        bm.fit(load(COMMUNITY, community(1.6), constants={"spread": 1000}), "field")


def test_it_gives_way_to_a_mirror_image():
    model = "y ~ Normal(b * u[g], 0.3)\nu[g] ~ Normal(0, 1)\nb ~ Normal(0, 1)"
    fit = bm.fit(load(model, crossed()), "field")
    share = np.mean(fit.result.values["b"] > 0)
    assert not fit.trustworthy or share == pytest.approx(0.5, abs=0.06)


def test_areas_in_two_parts_and_an_island(tmp_path):
    pairs = [(i, i + 1) for i in range(11)] + [(0, 6)] + [(i, i + 1) for i in range(12, 19)]
    pd.DataFrame(pairs, columns=["one", "other"]).to_csv(tmp_path / "pairs.csv", index=False)
    g = np.arange(42) % 21
    y = np.random.default_rng(3).normal(np.sin(g / 2), 0.5)
    laplacian, covariance = np.zeros((21, 21)), np.eye(21)
    for i, j in pairs:
        laplacian[[i, j, i, j], [i, j, j, i]] += [1, 1, -1, -1]
    for part in (slice(0, 12), slice(12, 20)):
        inverse = np.linalg.pinv(laplacian[part, part])
        covariance[part, part] = inverse / stats.gmean(inverse.diagonal())
    logs, s, sigma = normal_logs(y, lambda s, sigma: 9 + s**2 * covariance[g][:, g] + sigma**2 * np.eye(42))
    fit = bm.fit(load(AREAS, {"g": g, "y": y}, tables={"pairs": str(tmp_path / "pairs.csv")}))
    assert_agrees(fit, logs, 0.05**2, s=s, sigma=sigma)
    assert np.abs(fit.result.values["u"][:, :12].sum(axis=1)).max() < 1e-9


@pytest.mark.slow
def test_a_large_sd_that_reconciles_a_prior_with_far_data_is_found():
    data = crossed(900, 0.8)
    model = CROSSED.replace("HalfNormal(1)", "HalfCauchy(1)")
    values = bm.fit(load(model, data.assign(y=data.y + 400)), "field").result.values
    # The intercept cannot leave its prior, so one set of effects must have a mean of 400.
    assert np.all(np.maximum(values["s"], values["t"]) > 200)


@pytest.mark.slow
def test_it_gives_way_where_an_sd_goes_on_below_what_can_be_computed():
    with pytest.raises(bm.InputError, match="unlike a Gaussian"):
        bm.fit(load(CROSSED.replace("HalfNormal(1)", "Gamma(0.01, 0.01)"), crossed()), "field")


@pytest.mark.slow
def test_it_gives_way_where_one_effect_has_two_peaks():
    g = np.arange(200) % 50
    y = np.where(g == 0, np.where(np.arange(200) < 100, -3, 3), np.random.default_rng(0).normal(np.sin(g), 0.2))
    with pytest.raises(bm.InputError, match="several peaks"):
        bm.fit(load("y ~ StudentT(4, u[g], 0.2)\nu[g] ~ Normal(0, s)\ns ~ HalfNormal(1)", {"g": g, "y": y}), "field")


@pytest.mark.slow
def test_a_gp_with_two_lengths_gets_both():
    x = np.linspace(0, 10, 40)
    y = np.random.default_rng(0).normal(2 * np.sin(x / 2) + 0.8 * np.sin(6 * x), 0.12)
    lengths, sigma = np.meshgrid(np.geomspace(0.1, 30, 70), np.geomspace(0.02, 1.2, 50), indexing="ij")
    logs = stats.norm.logpdf(np.log(lengths), 1, 1) + stats.halfnorm.logpdf(sigma) + np.log(sigma)
    for row, length in enumerate(lengths[:, 0]):
        variances, axes = np.linalg.eigh(np.exp(-(np.subtract.outer(x, x) ** 2) / (2 * length**2)))
        logs[row] += stats.norm.logpdf(y @ axes, 0, np.sqrt(np.abs(variances) + sigma[row, :, None] ** 2)).sum(axis=1)
    model = "y ~ Normal(f, sigma)\nf ~ GP(x, sd=1, length=l, kernel=squared_exponential)"
    fit = bm.fit(load(model, {"x": x, "y": y}, priors={"l": "LogNormal(1, 1)", "sigma": "HalfNormal(1)"}))
    short = special.softmax(logs)[lengths < 0.9].sum()
    assert 0.05 < short < 0.95
    assert np.mean(fit.result.values["l"] < 0.9) == pytest.approx(short, abs=0.04)


@pytest.mark.slow
def test_a_walk_from_a_given_start():
    t = np.arange(40)
    y = np.random.default_rng(0).normal(np.sin(t / 4), 0.3)
    logs, s, sigma = normal_logs(y, lambda s, sigma: s**2 * np.minimum.outer(t, t) + sigma**2 * np.eye(40), SDS / 4)
    model = "y ~ Normal(u[t], sigma)\nu[first] = 0\nu[t] ~ Normal(u[t - 1], s)\ns, sigma ~ HalfNormal(1)"
    assert_agrees(bm.fit(load(model, {"t": t, "y": y}), "field"), logs, 0.0125**2, s=s, sigma=sigma)


@pytest.mark.slow
def test_effects_that_could_pass_for_overdispersion_are_found():
    """With a small sd and shape there is a second peak, but each group's Poisson rows make it far lighter."""
    rng, g = np.random.default_rng(0), np.arange(300) % 50
    k = rng.poisson(np.exp(5.5 + rng.normal(0, 0.5, 50)[g]))
    model = "k ~ NegativeBinomial(exp(a + u[g]), shape[sex])\nu[g] ~ Normal(0, s)\na ~ Normal(5, 3)"
    priors = {"s": "HalfNormal(0.02)", "shape[sex]": "LogNormal(2, 1)"}
    fit = bm.fit(load(model, {"g": g, "sex": g % 2, "k": k}, priors=priors), "field")
    assert fit.trustworthy, fit.problems
    assert fit.result.values["s"].min() > 0.15


@pytest.mark.slow
def test_areas_with_a_fixed_sd_add_up_to_0(tmp_path):
    pd.DataFrame({"one": range(19), "other": range(1, 20)}).to_csv(tmp_path / "pairs.csv", index=False)
    model = "y ~ Normal(a + u[g], 0.5)\nu[g] ~ ICAR(pairs, sd=1)\na ~ Normal(10, 1)"
    data = {"g": np.arange(20), "y": 10 + np.sin(np.arange(20))}
    fit = bm.fit(load(model, data, tables={"pairs": str(tmp_path / "pairs.csv")}), "field")
    assert np.abs(fit.result.values["u"].sum(axis=1)).max() < 1e-9


def test_areas_that_set_an_sd_add_up_to_0_there_too(tmp_path):
    pd.DataFrame({"one": range(4), "other": range(1, 5)}).to_csv(tmp_path / "pairs.csv", index=False)
    model = "y ~ Normal(u[g], 0.5)\nu[g] ~ Normal(0, exp(v[area]))\nv[area] ~ ICAR(pairs, sd=1)"
    data, rng = crossed().assign(area=lambda own: own.g % 5), np.random.default_rng(0)
    partition = partitions(make_plan(load(model, data, tables={"pairs": str(tmp_path / "pairs.csv")}).model))[0]
    precision, point = Precision(GaussianTerms.of(partition, np.inf)), np.append(rng.normal(1, 1, 55), 1)
    precision.move_to(point)
    u, v = (point[partition.whole.slices[name]] for name in "uv")
    expected = stats.norm.logpdf(data.y, u[data.g], 0.5).sum()
    expected += stats.norm.logpdf(u, 0, np.exp(v - v.mean())[np.arange(50) % 5]).sum()
    assert precision.gradient(point)[0] == pytest.approx(expected)


def test_a_model_with_no_effects_is_refused():
    with pytest.raises(bm.InputError, match="needs effects with Normal priors"):
        bm.fit(load("y ~ Normal(a, s)\na ~ Normal(0, 1)\ns ~ HalfNormal(1)", crossed()), "field")


ROWS = np.arange(120)
DESIGNS = {
    "crossed logit": (
        "y ~ Bernoulli(inv_logit(a + u[g] + v[h]))\nu[g] ~ Normal(0, s)\nv[h] ~ Normal(0, t)\nt ~ HalfNormal(0.7)",
        {"g": ROWS % 15, "h": ROWS // 15},
    ),
    "random walk": (
        "y ~ Poisson(exp(u[t]))\nu[first] ~ Normal(a, 1)\nu[t] ~ Normal(u[t - 1], s / 4)",
        {"t": ROWS[:30]},
    ),
    "spline in occupancy": (
        "z[site] ~ Bernoulli(inv_logit(a + f))\nf ~ Spline(x, trend=1, bend=s)\ny ~ Binomial(4, z[site] * 0.5)",
        {"site": ROWS, "x": ROWS % 12},
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("design", DESIGNS)
def test_it_is_calibrated(design):
    model, data = DESIGNS[design]
    analysis = load(model, pd.DataFrame(data).assign(y=1), priors={"a": "Normal(0, 1)", "s": "HalfNormal(0.7)"})
    calibration = bm.calibrate(analysis, 20, "field")
    assert calibration.trustworthy, calibration.problems


@pytest.mark.slow
def test_calibration_catches_a_planted_fault(monkeypatch):
    analysis = load(COUNTS, {"g": np.arange(60) % 20, "k": np.ones(60)})
    right = Conditional.move_to

    def with_a_wrong_jacobian(self, hyper):
        if is_gaussian := right(self, hyper):
            self._log_jacobian += 6 * hyper[0]
        return is_gaussian

    monkeypatch.setattr(Conditional, "move_to", with_a_wrong_jacobian)
    assert any("do not fall evenly" in problem for problem in bm.calibrate(analysis, 30, "field").problems)
