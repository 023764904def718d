"""The knots and neighbours that a fit picks, against the exact process. Fixed scales give a closed form."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from models import load
from scipy import special, stats

import bayesmodels as bm
from bayesmodels.backend.compiled import Density
from bayesmodels.elimination.plan import make_plan
from bayesmodels.inference import resolution
from bayesmodels.inference.posterior import Posterior
from bayesmodels.inference.resolution import fit_resolved, resized
from bayesmodels.model.function_points import function_at
from bayesmodels.results.draws import evaluate
from tests import covariances

DRAWS = 2000


def at_rows(model, values):
    return evaluate(model, values, model.definitions["f"], model.plate_of("y"))


def resolved(prior, data, noise):
    model, rng = (
        bm.load({"model": f"y ~ Normal(f, {noise})\nf ~ {prior}"}, pd.DataFrame(data)).model,
        np.random.default_rng(0),
    )

    def fit(coarse):
        law, units = coarse.prior("f@values", {}), np.eye(coarse.plate_of("f@values").size)
        residuals = law.standardised(units)[0] if hasattr(law, "standardised") else units / law.sd
        design = at_rows(coarse, {"f@values": units}) / noise
        rotation, root = np.linalg.qr(np.hstack([design, residuals]).T)
        scores = data["y"] / noise @ rotation[: len(data["y"])] + rng.standard_normal((DRAWS, len(units)))
        return Posterior("exact", "", 1, {"f@values": np.linalg.solve(root, scores.T).T})

    return model, fit_resolved(model, fit, rng)


def simulated(covariance, noise):
    rng = np.random.default_rng(1)
    return rng.multivariate_normal(np.zeros(len(covariance)), covariance + noise**2 * np.eye(len(covariance)))


def assert_exact(model, posterior, covariance, y, noise):
    gain = np.linalg.solve(covariance + noise**2 * np.eye(len(y)), covariance).T
    sd, draws = np.sqrt(np.diag(covariance - gain @ covariance)), at_rows(model, posterior.values)
    assert not posterior.problems
    assert np.sqrt(np.mean(np.square((draws.mean(axis=0) - gain @ y) / sd))) < 0.08
    assert draws.std(axis=0) == pytest.approx(sd, rel=0.1)


@pytest.mark.parametrize(
    ("x", "noise", "knots"),
    [
        (np.linspace(0, 1, 200), 1.0, range(17, 18)),
        (np.linspace(0, 1, 200), 0.02, range(40, 200)),
        (np.r_[np.linspace(0, 0.01, 199), 1], 0.0002, range(18, 100)),
    ],
    ids=["noisy", "precise", "an outlier"],
)
def test_a_spline_gets_the_knots_that_it_needs(x, noise, knots):
    covariance = covariances.spline(x, 0, 1, 0, 1)
    y = simulated(covariance, noise)
    model, posterior = resolved("Spline(x, trend=0, bend=1)", {"x": x, "y": y}, noise)
    assert int(posterior.diagnostics["resolution"]["f"].split()[0]) in knots
    assert_exact(model, posterior, covariance, y, noise)


def test_a_wiggly_spline_leaves_the_intercept_its_sd_and_has_the_exact_evidence():
    rng = np.random.default_rng(25)
    x = np.r_[0, np.sort(rng.random(198)), 1]
    y, noise = np.sin(50 * np.pi * x) + rng.normal(0, 0.1, 200), 0.01 * np.eye(200)
    text = "y ~ Normal(f, 0.1)\nf ~ Spline(x, trend=0, bend=80)"
    model = bm.load({"model": text}, pd.DataFrame({"x": x, "y": y})).model
    curves = at_rows(model, {"f@values": 80 * np.eye(model.plate_of("f@values").size)})
    found, exact = curves.T @ curves + noise, covariances.spline(x, 0, 1, 0, 80) + noise
    sd, exact_sd = (np.linalg.inv(own).sum() ** -0.5 for own in (found, exact))  # under a flat prior
    assert sd == pytest.approx(exact_sd, rel=1e-4)
    evidence, exact_evidence = (stats.multivariate_normal(cov=own).logpdf(y) for own in (found, exact))
    assert evidence == pytest.approx(exact_evidence, abs=1e-3)


def test_a_spline_that_needs_more_knots_than_it_can_have_is_not_trusted():
    x = np.linspace(0, 1, 900)
    _, posterior = resolved("Spline(x, trend=0, bend=300)", {"x": x, "y": np.sin(400 * x)}, 0.01)
    assert "more than the 256 knots" in posterior.problems[0]


def on_a_grid(variances, scores, rest=0.0, rest_count=0):
    """Bends, noises and their chances, under LogNormal priors, from the data's scores on a covariance's axes."""
    bend, noise = (own.ravel() for own in np.meshgrid(np.geomspace(0.01, 3000, 120), np.geomspace(0.05, 2, 60)))
    total = np.outer(bend**2, np.maximum(variances, 0)) + noise[:, None] ** 2
    logs = -(scores**2 / total + np.log(total)).sum(axis=1) / 2 - rest / noise**2 / 2 - rest_count * np.log(noise)
    return bend, noise, special.softmax(logs - (np.log(bend) - 1) ** 2 / 8 - (np.log(noise) + 1) ** 2 / 2)


def resolved_with_scales(x, y):
    text = "y ~ Normal(f, s)\nf ~ Spline(x, trend=0, bend=b)\nb ~ LogNormal(1, 2)\ns ~ LogNormal(-1, 1)"
    rng = np.random.default_rng(0)

    def fit(coarse):
        design = at_rows(coarse, {"f@values": np.eye(coarse.plate_of("f@values").size), "b": np.ones((1, 1))})
        variances, axes = np.linalg.eigh(design @ design.T)
        is_seen, slopes = variances > 1e-15 * variances.max(), axes.T @ design @ y
        scores = slopes[is_seen] / np.sqrt(variances[is_seen])
        bend, noise, chances = on_a_grid(variances[is_seen], scores, y @ y - scores @ scores, len(y) - len(scores))
        picks = rng.choice(len(chances), (200, 1), p=chances)
        b, s = bend[picks], noise[picks]
        precision = np.maximum(variances, 0) / s**2 + 1 / b**2
        weights = slopes / s**2 / precision + rng.standard_normal(precision.shape) / np.sqrt(precision)
        return Posterior("exact", "", 1, {"f@values": weights @ axes.T, "b": b, "s": s})

    return fit_resolved(bm.load({"model": text}, pd.DataFrame({"x": x, "y": y})).model, fit, rng)


@pytest.mark.parametrize(("rows", "cycles"), [(200, 25), (200, 0), pytest.param(400, 40, marks=pytest.mark.slow)])
def test_wiggles_that_the_first_knots_miss_entirely_are_found(rows, cycles):
    rng = np.random.default_rng(cycles)
    x = np.r_[0, np.sort(rng.random(rows - 2)), 1]
    y = np.sin(2 * np.pi * cycles * x) + rng.normal(0, 0.1, rows)
    variances, axes = np.linalg.eigh(covariances.spline(x, 0, 1, 0, 1))
    bend, noise, chances = on_a_grid(variances, y @ axes)
    posterior = resolved_with_scales(x, y)
    assert posterior.values["s"].mean() == pytest.approx(chances @ noise, rel=0.05)
    assert posterior.values["b"].mean() == pytest.approx(chances @ bend, rel=0.2)
    assert (posterior.diagnostics["resolution"]["f"] == "17 knots") == (cycles == 0)


@pytest.mark.parametrize(("evidences", "is_trusted"), [([-90, -225, -95], True), ([-90, -225, -225, -225], False)])
def test_a_finer_fit_that_loses_the_peak_is_tried_again_and_else_not_trusted(evidences, is_trusted):
    data, left = pd.DataFrame({"x": np.arange(30), "y": 0.5}), list(evidences)
    model = bm.load({"model": "y ~ Normal(f, 0.01)\nf ~ Spline(x, trend=0, bend=1)"}, data).model

    def fit(coarse):
        weights = np.zeros((100, coarse.plate_of("f@values").size))
        return Posterior("exact", "", 1, {"f@values": weights}, log_normaliser=left.pop(0))

    posterior = fit_resolved(model, fit, np.random.default_rng(0))
    assert (posterior.log_normaliser, not posterior.problems, left) == (evidences[-1], is_trusted, [])


@pytest.mark.parametrize(("kernel", "is_enough"), [("exponential", True), ("squared_exponential", False)])
def test_a_gp_gets_the_neighbours_that_it_needs(kernel, is_enough):
    points = np.random.default_rng(0).uniform(0, 10, (150, 1 if is_enough else 2))
    covariance = covariances.gp(points, 1, 2, kernel)
    data = dict(zip("ab", points.T)) | {"y": simulated(covariance, 0.1)}
    model, posterior = resolved(f"GP({'a' if is_enough else 'a, b'}, sd=1, length=2, kernel={kernel})", data, 0.1)
    assert (posterior.diagnostics.get("resolution") == {"f": "10 neighbours"}) == is_enough
    assert_exact(model, posterior, covariance, data["y"], 0.1)


@pytest.mark.parametrize("wander", [0, 0.01])
def test_a_gp_is_right_between_its_transects(wander):
    rng = np.random.default_rng(0)
    points = np.array(list(product([1, 3, 5, 7, 9], np.linspace(0, 10, 60)))) + rng.normal(0, wander, (300, 2))
    grid = np.array(list(product([2, 4, 6, 8], np.linspace(0, 10, 10))))
    covariance = covariances.gp(np.vstack([points, grid]), 1, 3)
    data = dict(zip("ab", points.T)) | {"y": simulated(covariance[:300, :300], 0.2)}
    model, posterior = resolved("GP(a, b, sd=1, length=3)", data, 0.2)
    gain = np.linalg.solve(covariance[:300, :300] + 0.04 * np.eye(300), covariance[:300]).T
    mean, sd = (gain @ data["y"])[300:], np.sqrt(np.diag(covariance - gain @ covariance[:300]))[300:]
    draws = function_at(model, posterior.values, "f", grid)
    assert np.sqrt(np.mean(np.square((draws.mean(axis=0) - mean) / sd))) < 0.15
    assert draws.std(axis=0) == pytest.approx(sd, rel=0.1)


@pytest.mark.slow
def test_the_compiled_density_of_all_four_is_the_models_with_its_gradient(tmp_path):
    rng, labels = np.random.default_rng(0), list("abcd")
    (tmp_path / "near.csv").write_text("one,other\na,b\nb,c\n")
    pd.DataFrame(np.eye(4) + 0.3, labels, labels).to_csv(tmp_path / "tree.csv")
    data = pd.DataFrame({"x": rng.uniform(0, 9, 24), "g": labels * 6, "y": rng.normal(size=24)})
    text = """y ~ Normal(f + c + h + u + v, 1)
        f[g] ~ Spline(x, trend=1, bend=s)
        c ~ Spline(x, bend=s, period=3 + l)
        h ~ GP(x, sd=s, length=l, kernel=matern32)
        u[g] ~ ICAR(near, sd=s)
        v[g] ~ Related(tree, sd=s)
        s ~ LogNormal(0, 1)
        l ~ LogNormal(0, 1)"""
    tables = {name: str(tmp_path / f"{name}.csv") for name in ("near", "tree")}
    model = resized(bm.load({"model": text, "tables": tables}, data).model, {"f": 5, "c": 5})
    plan = make_plan(model)
    density, point, step = Density(plan), rng.normal(0, 0.3, plan.size), 1e-6 * rng.normal(size=plan.size)
    values, jacobian = plan.constrain(point[None]), 0
    for unknown in plan.free:
        free = point[None, plan.slices[unknown.name]]
        jacobian += np.sum(plan.transform(unknown, values).constrain(free)[1] + 0 * free)
    value, slope = density.gradient(point)
    assert value == pytest.approx(sum(factor.log_density(values).sum() for factor in model.factors) + jacobian)
    assert slope @ step == pytest.approx((density.value(point + step) - density.value(point - step)) / 2, rel=1e-5)


@pytest.mark.slow
def test_a_fit_has_the_exact_evidence_and_opens_again(tmp_path):
    x = np.linspace(0, 5, 30)
    covariance = covariances.spline(np.r_[x, 7], 0, 5, 2, 1) + 0.25 * np.diag(np.arange(31) < 30)
    y = simulated(covariance[:30, :30], 0)
    config = {"model": "y ~ Normal(f, 0.5)\nf ~ Spline(x, trend=2, bend=1)", "questions": {"Past": "f(x=7)"}}
    fit = bm.fit(bm.load(config, pd.DataFrame({"x": x, "y": y})))
    fit.save(tmp_path)
    mean, variance = covariances.conditional(covariance, 30, y)
    assert fit.log_evidence == pytest.approx(stats.multivariate_normal(cov=covariance[:30, :30]).logpdf(y), abs=0.1)
    for answer in (fit.answers["Past"], bm.open_fit(tmp_path).ask("f(x=7)")):
        assert (answer.mean, answer.sd) == pytest.approx((mean.item(), variance.item() ** 0.5), abs=0.1 * answer.sd)


def test_a_small_first_step_in_neighbours_is_not_enough():
    rng = np.random.default_rng(803)
    places = rng.uniform(0, 10, (800, 2))
    scaled = np.sqrt(3) * np.linalg.norm(places[:, None] - places, axis=2)
    root = np.linalg.cholesky((1 + scaled) * np.exp(-scaled) + 1e-8 * np.eye(800))
    data = {"a": places[:, 0], "b": places[:, 1], "y": 0.5 + root @ rng.normal(size=800) + 0.5 * rng.normal(size=800)}
    statements = "y ~ Normal(m + f, k)\nf ~ GP(a, b, sd=s, length=r, kernel=matern32)\nm ~ Normal(0, 2)"
    model = load(f"{statements}\ns, k ~ HalfNormal(2)\nr ~ LogNormal(1, 1)", data).model
    with np.errstate(all="ignore"):  # from 10 to 15 the length moves by 0.08 sds, and from there to 25 by 0.22
        assert resolution._first_sizes(model, {"f": model.plates.layouts["f"].structure}, rng) == {"f": 25}
