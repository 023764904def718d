"""Splines, Gaussian processes, areas and relatives against dense covariances, with nothing fitted."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayesmodels as bm
from bayesmodels.catalog.processes import Basis, Graph, Locations
from bayesmodels.catalog.processes.neighbours import KERNEL_NAMES, max_min_order, nearest_earlier
from bayesmodels.elimination.plan import make_plan
from bayesmodels.inference.posterior import Posterior
from bayesmodels.inference.resolution import resized
from bayesmodels.kernels import COLOUR, VECCHIA
from bayesmodels.model.ancestral import draw_from_priors
from bayesmodels.model.function_points import data_points, function_at
from bayesmodels.results.draws import evaluate, evaluate_together
from bayesmodels.results.predict import Prediction
from tests import covariances

DRAWS = 20_000


def load(model, data, tmp_path=None, **tables):
    for name, table in tables.items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    keys = {"tables": {name: str(tmp_path / f"{name}.csv") for name in tables}} if tables else {}
    return bm.load({"model": model, **keys}, pd.DataFrame(data).assign(y=1.5))


def at_rows(model, values, name="f"):
    return evaluate(model, values, model.definitions[name], model.plate_of("y"))


def spline_covariance(model):
    """At the rows, for a `trend` and `bend` of 1: the sum over the curves that each weight gives alone."""
    sizes = {name: model.plate_of(name).size for name in model.functions["f"].parts}
    units = np.split(np.eye(sum(sizes.values())), np.cumsum(list(sizes.values()))[:-1], axis=1)
    curves = at_rows(model, dict(zip(sizes, units)))
    return curves.T @ curves


def asked(analysis, values, *texts):
    return evaluate_together(analysis.model, values, [p for text in texts for p in analysis.question(text).parts])


def assert_drawn_from(draws, mean, covariance):
    """Whitened, so that the differences between near points count as much as their level."""
    scores = np.linalg.solve(np.linalg.cholesky(covariance), (draws - mean).T)
    assert np.abs(scores.mean(axis=1)).max() < 4.5 / np.sqrt(len(draws))
    assert np.abs(np.atleast_2d(np.cov(scores)) - np.eye(len(scores))).max() < 6.5 / np.sqrt(len(draws))


def repeated(values):
    return {name: np.tile(value, (DRAWS, 1)) for name, value in values.items()}


def prior_draws(model, count=DRAWS):
    return draw_from_priors(model, {}, count, np.random.default_rng(1))


SPREADS = {
    "even": np.linspace(-3, 8, 40),
    "few": np.array([1.0, 2, 2, 7]),
    "an outlier": np.r_[np.random.default_rng(0).uniform(0, 1, 60), 100],
    "skewed": np.exp(np.random.default_rng(0).normal(0, 3, 80)),
    "all but equal": np.r_[0, 0.5, 0.5 + 1e-11, 0.5 + 2e-11, 1],
}


@pytest.mark.parametrize("x", SPREADS.values(), ids=SPREADS)
def test_a_spline_has_the_covariance_of_its_definition(x):
    model = load("y ~ Normal(f, 1)\nf ~ Spline(x, trend=1, bend=1)", {"x": x}).model
    assert spline_covariance(model) == pytest.approx(covariances.spline(x, x.min(), x.max(), 1, 1), abs=1e-6)


def test_a_spline_resolves_the_hundredth_of_the_range_that_holds_the_data():
    x = np.r_[np.linspace(0, 1, 2001), 100]
    model = load("y ~ Normal(f, 1)\nf ~ Spline(x, trend=0, bend=1)", {"x": x}).model
    curves = at_rows(model, {"f@values": np.eye(model.plate_of("f@values").size)})[:, :2001:100]
    # A second difference of twice-integrated white noise, at steps of h, has the variance 2 h^3 / 3.
    assert np.square(np.diff(curves, 2)).sum(axis=0) == pytest.approx(420 * 2 * 0.0005**3 / 3, rel=0.005)


def test_a_periodic_spline_has_the_fourier_terms_of_its_definition():
    x = np.r_[1:13, 13, 26.5, -4.25]
    model = load("y ~ Normal(f, 1)\nf ~ Spline(x, bend=1, period=12)", {"x": x}).model
    assert spline_covariance(model) == pytest.approx(covariances.periodic(x, 12, 1), abs=1e-5)


def test_a_period_may_be_unknown():
    x = np.random.default_rng(0).uniform(-20, 50, 30)
    model = load("y ~ Normal(f, 1)\nf ~ Spline(x, bend=1, period=p)\np ~ Gamma(70, 10)", {"x": x}).model
    size = model.plate_of("f@values").size
    curves = at_rows(model, {"f@values": np.eye(size), "p": np.full((size, 1), 7.3)})
    assert curves.T @ curves == pytest.approx(covariances.periodic(x, 7.3, 1), abs=1e-5)


def test_fewer_knots_are_the_same_weights_cut_short():
    data = {"x": SPREADS["skewed"], "g": np.arange(80) % 3}
    model = load("y ~ Normal(f, 1)\nf[g] ~ Spline(x, trend=1, bend=1)", data).model
    coarse = resized(model, {"f": 9})
    values = prior_draws(coarse, 3)
    basis, finest = (own.plates.layouts["f"].structure for own in (coarse, model))
    whole = basis.same_curve(values["f@values"].reshape(3, 3, -1), finest)
    assert at_rows(model, values | {"f@values": whole.reshape(3, -1)}) == pytest.approx(at_rows(coarse, values))


@pytest.mark.parametrize("knots", [2, 3, 9])
@pytest.mark.parametrize("span", [(0, 1), None], ids=["open", "periodic"])
def test_few_knots_are_exact_at_the_knots_and_refine_to_the_prior_of_many(span, knots):
    finest = Basis.of(np.random.default_rng(0).random(50) ** 2, span, 1)
    basis = finest.resized(knots)
    at_knots, u = basis.matrix[:, :knots], basis.places
    expected = covariances.bent(u) if span else covariances.periodic(u, 1, 1)
    assert at_knots.T @ at_knots == pytest.approx(expected, abs=1e-6)
    # Refining is linear in the coarse weights and the prior's draw, so each is tried alone.
    kept, from_prior = np.split(np.eye(basis.width + finest.width), [basis.width], axis=1)
    refined = basis.refined(kept, finest, from_prior)
    assert refined.T @ refined == pytest.approx(np.eye(finest.width), abs=1e-8)
    assert refined @ finest.matrix[:, np.searchsorted(finest.places, u)] == pytest.approx(kept @ at_knots, abs=1e-9)


def test_groups_have_curves_of_their_own_over_one_range():
    x, g = np.r_[0:10, 5:25].astype(float), np.repeat(["a", "b"], [10, 20])
    model = load("y ~ Normal(f[g], 1)\nf[g] ~ Spline(x, trend=1, bend=1)", {"x": x, "g": g}).model
    assert spline_covariance(model) == pytest.approx(covariances.spline(x, 0, 24, 1, 1) * (g[:, None] == g), abs=1e-5)


def test_a_statement_may_read_a_spline_past_its_range():
    x = np.linspace(2, 5, 9)
    text = "y ~ Normal(h, 1)\nh = f(x=x + 1) - f(x=0)\nf ~ Spline(x, trend=0, bend=1)"
    model = load(text, {"x": x}).model
    curves = at_rows(model, {"f@values": np.eye(model.plate_of("f@values").size)}, "h")
    less_last = np.c_[np.eye(9), -np.ones(9)]
    expected = less_last @ covariances.spline(np.r_[x + 1, 0], 2, 5, 0, 1) @ less_last.T
    assert curves.T @ curves == pytest.approx(expected, abs=1e-4)


def test_a_spline_goes_on_between_and_past_the_data():
    analysis = load("y ~ Normal(f, 1)\nf ~ Spline(x, trend=2, bend=3)", {"x": np.arange(0.0, 11)})
    new = [-30, -2, -0.3, 0, 4, 4.07, 4.15, 4.2, 5, 10, 10.05, 10.6, 14]
    draws = asked(analysis, prior_draws(analysis.model), f"f(x={new})")
    assert_drawn_from(draws, 0, covariances.spline(new, 0, 10, 2, 3))


@pytest.mark.parametrize("width", [0.02, 0.06, 0.1])
def test_a_spline_wanders_in_a_gap_among_more_points_than_it_has_knots(width):
    x = np.r_[np.linspace(0, 0.51, 2000), np.linspace(0.51 + width, 1, 2000)]
    model, across = load("y ~ Normal(f, 1)\nf ~ Spline(x, trend=0, bend=1)", {"x": x}).model, np.linspace(0, width, 3)
    points = 0.51 + np.r_[-0.001, across, width + 0.001]
    draws = function_at(model, prior_draws(model, 1000), "f", points)
    covariance = covariances.spline(points, 0, 1, 0, 1)
    # What the values on both sides leave unknown of the middle one.
    contrast = np.linalg.inv(covariance)[2]
    assert (draws @ contrast).std() == pytest.approx(np.sqrt(contrast[2]), rel=0.1)


def test_a_new_group_has_a_new_curve_with_its_own_bend():
    text = (
        "y ~ Normal(f, 1)\nf[g] ~ Spline(x, trend=2, bend=b[g])\nb[g] ~ Normal(m, 0.0001, lower=0)\nm ~ Gamma(9e8, 3e8)"
    )
    analysis = load(text, {"x": np.arange(0.0, 12), "g": ["a", "b"] * 6})
    draws = asked(analysis, prior_draws(analysis.model), "f(x=[1, 6.5, 15], g=new)", "f(x=[1, 6.5, 15], g=b)")
    assert_drawn_from(draws, 0, np.kron(np.eye(2), covariances.spline([1, 6.5, 15], 0, 11, 2, 3)))


@pytest.mark.parametrize("prior", ["GP(x, sd=b * w, length=2)", "Spline(x, bend=b * w, period=5)"])
def test_a_setting_reaches_the_function_of_a_tables_unseen_group_and_not_a_fitted_ones(prior, tmp_path):
    text = f"y ~ Normal(mu, 1)\nmu = f + w\nf[g] ~ {prior}\nb ~ Gamma(9e8, 3e8)"
    data = {"x": np.arange(0.0, 12), "g": ["a", "b"] * 6, "w": [1, 2] * 6}
    analysis = load(text, data, tmp_path, grid=pd.DataFrame({"x": 1.5, "g": ["a", "c"], "w": 1}))
    totals = "sum(mu(w=4), over=grid, by=g)", "sum(mu, over=grid, by=g)"
    fitted_set, unseen_set, fitted, unseen = asked(analysis, prior_draws(analysis.model), *totals).T
    assert unseen_set.std() == pytest.approx(12, rel=0.03)
    np.testing.assert_allclose(unseen_set, 4 * unseen, atol=1e-9)
    np.testing.assert_allclose(fitted_set, fitted + 3, atol=1e-9)


@pytest.mark.parametrize("prior", ["GP(x, sd=b, length=2)", "Spline(x, bend=b, period=5)"])
def test_predictions_take_a_new_or_average_level_of_an_index_that_only_a_function_has(prior):
    text = f"y ~ Normal(f, 1)\nf[g] ~ {prior}\nb ~ Gamma(9e8, 3e8)"
    analysis, rows = load(text, {"x": np.arange(0.0, 12), "g": ["a", "b"] * 6}), pd.DataFrame({"x": [1.5]})
    posterior = Posterior("exact", "", 1, prior_draws(analysis.model))
    for option, sd in (("new", 3), ("average", 0)):
        table = Prediction(analysis, posterior, rows, 0, **{option: "g"}).table
        assert table["y_expected_sd"][0] == pytest.approx(sd, rel=0.05)


def surface(size, kernel="matern52", groups=1):
    points = np.random.default_rng(size).uniform(0, 10, (size, 2))
    text = f"y ~ Normal(f, 1)\nf[g] ~ GP(e, n, sd=s[g], length=l[g], kernel={kernel})\n"
    text += "s[g] ~ Gamma(9, 6)\nl[g] ~ Gamma(9, 6)"
    return text, {"e": points[:, 0], "n": points[:, 1], "g": np.arange(size) % groups}, points


@pytest.mark.parametrize("kernel", KERNEL_NAMES)
def test_a_gp_on_few_locations_is_exact(kernel):
    text, data, points = surface(75, kernel, groups=2)
    model = load(text, data).model
    values = prior_draws(model, 3)
    found = model.prior_factors("f@values")[0].log_density(values).sum(axis=1)
    for draw, rows in enumerate(at_rows(model, values)):
        expected = 0
        for g in range(2):
            covariance = covariances.gp(points[g::2], values["s"][draw, g], values["l"][draw, g], kernel)
            expected += stats.multivariate_normal(cov=covariance).logpdf(rows[g::2])
        assert found[draw] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("kernel", KERNEL_NAMES)
def test_a_gp_on_many_locations_conditions_each_on_its_nearest(kernel):
    text, data, points = surface(131, kernel)
    model = resized(load(text, data).model, {"f": 10})
    values = prior_draws(model, 1)
    order = max_min_order(points)
    points, f = points[order], at_rows(model, values)[0, order]
    covariance, expected = covariances.gp(points, values["s"].item(), values["l"].item(), kernel), 0
    for i in range(131):
        own = np.r_[
            np.argsort(np.linalg.norm(points[:i] - points[i], axis=1))[: 40 if i < 50 else 20 if i < 100 else 10], i
        ]
        mean, variance = covariances.conditional(covariance[np.ix_(own, own)], len(own) - 1, f[own[:-1]])
        expected += stats.norm(mean.item(), np.sqrt(variance.item())).logpdf(f[i])
    assert model.prior_factors("f@values")[0].log_density(values).sum() == pytest.approx(expected, abs=1e-5)


def test_each_point_in_the_order_is_the_furthest_from_those_before():
    points = np.random.default_rng(0).normal(size=(300, 2)) ** 3
    points = points[max_min_order(points)]
    distances = np.linalg.norm(points[:, None] - points, axis=-1)
    assert all(distances[i:, :i].min(axis=1).argmax() == 0 for i in range(1, 300))
    for i, row in enumerate(nearest_earlier(points, 7)):
        assert list(row[row >= 0]) == [*np.argsort(distances[i, :i])[:7], i]


@pytest.mark.parametrize("kernel", range(4))
@pytest.mark.parametrize("sizes", [(13, 21), (150, 3)])
def test_the_kernels_pullbacks_are_their_derivatives(kernel, sizes):
    rng, count = np.random.default_rng(0), sum(sizes)
    rows = Locations(rng.uniform(0, 10, (count, 2)), np.repeat([0, 1], sizes), 10).conditionals
    lengths, shape = np.repeat([[0.7, 1.1], [0.9, 0.4]], sizes, axis=1), (2, len(rows.columns))
    fixed = rows.distances, rows.blocks, np.array([2, count, shape[1], kernel])
    result, weights = VECCHIA(lengths, *fixed, shape=shape), rng.normal(size=shape)
    step = 1e-6 * np.repeat(rng.normal(size=(2, 2)), sizes, axis=1)
    change = VECCHIA(lengths + step, *fixed, shape=shape) - VECCHIA(lengths - step, *fixed, shape=shape)
    (slope,) = VECCHIA.pullback(lengths, *fixed, result=result, gradient=weights)
    assert np.sum(slope * step) == pytest.approx(np.sum(weights * change) / 2, rel=1e-4)

    inputs, weights = [result, rng.normal(size=(2, count))], rng.normal(size=(2, count))
    steps = [1e-7 * own * rng.normal(size=own.shape) for own in inputs]
    change = sum(sign * rows.solve(*(own + sign * step for own, step in zip(inputs, steps))) for sign in (1, -1))
    fixed = rows.starts, rows.columns, np.array([2, count, count, shape[1]])
    slopes = COLOUR.pullback(*inputs, *fixed, result=rows.solve(*inputs), gradient=weights)
    assert sum(map(np.vdot, slopes, steps)) == pytest.approx(np.sum(weights * change) / 2, rel=1e-4)


def test_new_points_of_a_gp_are_drawn_together_given_the_fitted_ones(tmp_path):
    _, data, points = surface(30)
    new = np.array([[3, 3], [3.05, 3], [30, 30], [30.5, 30], [6, 11]])
    grid = pd.DataFrame(np.vstack([new[1:], new[-1:], points[:1]]), columns=["e", "n"])
    analysis = load("y ~ Normal(f, 1)\nf ~ GP(e, n, sd=2, length=3)", data, tmp_path, grid=grid)
    values = prior_draws(analysis.model, 1)
    fitted = at_rows(analysis.model, values)[0]
    mean, covariance = covariances.conditional(covariances.gp(np.vstack([points, new]), 2, 3), 30, fitted)
    texts = ["f(e=3, n=3)", "f(e=3.05, n=3)", "sum(f, over=grid)", "f(e=30, n=30)", "f(e=3, n=3) + 0"]
    draws = asked(analysis, {name: value[: DRAWS // 4] for name, value in repeated(values).items()}, *texts)
    weights = np.array([[1, 0, 0, 0, 0], [0, 1, 0, 0, 0], [0, 1, 1, 1, 2], [0, 0, 1, 0, 0]])
    assert_drawn_from(draws[:, :4], weights @ mean + [0, 0, fitted[0], 0], weights @ covariance @ weights.T)
    assert np.array_equal(draws[:, 0], draws[:, 4])


@pytest.mark.parametrize("kernel", ["exponential", "matern52"])
@pytest.mark.parametrize("columns", ["a", "a, b"])
def test_a_point_between_clusters_is_drawn_given_all_of_them(kernel, columns):
    rng, names = np.random.default_rng(0), columns.split(", ")
    centres = np.array([[0, 0], [5, 0], [4, 3]])[:, None, : len(names)]
    sites = (centres + rng.uniform(0, 0.8, (3, 60, len(names)))).reshape(180, -1)
    model = load(
        f"y ~ Normal(f, 1)\nf ~ GP({columns}, sd=1, length=4, kernel={kernel})", dict(zip(names, sites.T))
    ).model
    new = np.array([[2.0, 0.5]])[:, : len(names)]
    covariance = covariances.gp(np.vstack([model.plates.layouts["f"].structure.points, new]), 1, 4, kernel)
    gain = np.linalg.solve(covariance[:180, :180] + 0.09 * np.eye(180), covariance[:180]).T
    mean = gain @ rng.multivariate_normal(np.zeros(180), covariance[:180, :180] + 0.09 * np.eye(180), method="cholesky")
    covariance += 1e-8 * np.eye(181) - gain @ covariance[:180]
    fitted = rng.multivariate_normal(mean[:180], covariance[:180, :180], 3000, method="cholesky")
    draws, sd = function_at(model, {"f@values": fitted}, "f", new), np.sqrt(covariance[180, 180])
    assert draws.mean() == pytest.approx(mean[180], abs=0.1 * sd)
    assert draws.std() == pytest.approx(sd, rel=0.06)


@pytest.mark.parametrize("kernel", KERNEL_NAMES)
def test_each_draw_of_a_new_point_has_the_regression_of_its_own_length(kernel):
    rng = np.random.default_rng(0)
    points, lengths = rng.uniform(0, 10, (21, 2)), np.geomspace(0.3, 30, 43)
    text = f"y ~ Normal(f, 1)\nf ~ GP(e, n, sd=2, length=l, kernel={kernel})\nl ~ LogNormal(0, 1)"
    points[:20] = np.unique(points[:20], axis=0)
    model = load(text, {"e": points[:20, 0], "n": points[:20, 1]}).model
    joint = [covariances.gp(points, 2, length, kernel) for length in lengths]
    fitted = np.array([np.linalg.cholesky(own[:20, :20]) @ rng.normal(size=20) for own in joint])
    means, variances = np.array([np.append(*covariances.conditional(own, 20, f)) for own, f in zip(joint, fitted)]).T
    # One seed gives one noise, which is all that is left where the points are unrelated.
    drawn, noise, alone = (
        function_at(model, {"f@values": f, "l": own[:, None]}, "f", points[20:])[:, 0]
        for f, own in ((fitted, lengths), (0 * fitted, lengths), (0 * fitted, 0 * lengths + 1e-3))
    )
    assert (drawn - noise - means) / np.sqrt(variances) == pytest.approx(0, abs=0.01)
    assert noise / alone == pytest.approx(np.sqrt(variances) / 2, rel=0.002)


def test_a_new_group_has_a_new_surface():
    _, data, _ = surface(12, groups=2)
    analysis = load("y ~ Normal(f, 1)\nf[g] ~ GP(e, sd=2, length=3, kernel=exponential)", data)
    draws = asked(analysis, prior_draws(analysis.model), "f(e=[1, 2, 9], g=new)", "f(e=[1, 2, 9], g=1)")
    assert_drawn_from(draws, 0, np.kron(np.eye(2), covariances.gp([1, 2, 9], 2, 3, "exponential")))


def test_a_function_can_be_read_at_any_points():
    data = {"x": np.exp(np.arange(8.0)), "g": ["a", "b"] * 4}
    analysis = load("y ~ Normal(f + h, 1)\nf[g] ~ Spline(log(x), trend=1, bend=1)\nh ~ GP(x, sd=1, length=9)", data)
    model, values = analysis.model, prior_draws(analysis.model, 5)
    for name, rows in {"f": slice(1, None, 2), "h": slice(None)}.items():
        points, groups = data_points(model, name)
        found = function_at(model, values, name, points[rows], groups[rows][0])
        assert found == pytest.approx(at_rows(model, values, name)[:, rows])


PAIRS = [(0, 1), (1, 2), (2, 0), (2, 3), (1, 0), (5, 6), (7, 8), (8, 9)]


def areas(tmp_path):
    near = pd.DataFrame([(f"c{one}", f"c{other}") for one, other in PAIRS], columns=["from", "to"])
    return load(
        "y ~ Normal(u[c], 1)\nu[c] ~ ICAR(near, sd=1.7)", {"c": [f"c{n}" for n in range(10)]}, tmp_path, near=near
    )


def test_icar_is_scaled_and_adds_up_to_zero_in_each_part(tmp_path):
    analysis, covariance = areas(tmp_path), covariances.icar(10, PAIRS, 1.7)
    model, values = analysis.model, prior_draws(analysis.model)
    assert np.cov(values["u"].T) == pytest.approx(covariance, abs=0.15)
    assert values["u"][:, :4].sum(axis=1) == pytest.approx(0, abs=1e-9)
    expected = stats.multivariate_normal(cov=covariance, allow_singular=True).logpdf(values["u"][:5])
    assert model.prior_factors("u")[0].log_density({"u": values["u"][:5]}).sum(axis=1) == pytest.approx(expected)
    assert list(model.priors["u"].sums_to_zero) == [0, 0, 0, 0, -1, 1, 1, 2, 2, 2]
    assert "`c4`" in analysis.notes[0]


def test_icar_is_scaled_in_blocks_on_a_large_map():
    cells = np.random.default_rng(0).permutation(180).reshape(12, 15)
    pairs = np.c_[[cells[:-1].ravel(), cells[1:].ravel()], [cells[:, :-1].ravel(), cells[:, 1:].ravel()]]
    scales, log_determinant = Graph(180, pairs).scaling
    variances = np.linalg.eigvalsh(covariances.icar(180, pairs.T, 1))[1:]
    assert log_determinant == pytest.approx(-np.log(variances).sum())
    assert scales * 2 * pairs.shape[1] == pytest.approx(np.sum(1 / variances))  # the trace of the precision


def relatives(tmp_path):
    factors = np.random.default_rng(0).normal(size=(6, 9))
    matrix, labels, order = factors @ factors.T / 9, np.array(list("abcdef")), [4, 0, 5, 2, 1, 3]
    tree = pd.DataFrame(matrix[order], columns=labels)
    tree.insert(0, "", labels[order])
    text, new = "y ~ Normal(u[s], 1)\nu[s] ~ Related(tree, sd=1.7)", pd.DataFrame({"s": ["f", "b", "e", "f"]})
    return load(text, {"s": list("dcbaa")}, tmp_path, tree=tree, new=new), 1.7**2 * matrix


def test_related_has_its_tables_covariance_and_predicts_from_relatives(tmp_path):
    analysis, covariance = relatives(tmp_path)
    values = prior_draws(analysis.model, 1)
    expected = stats.multivariate_normal(cov=covariance[:4, :4]).logpdf(values["u"])
    assert analysis.model.prior_factors("u")[0].log_density(values).sum() == pytest.approx(expected)
    draws = asked(analysis, repeated(values), "u[e]", "u(s=f)", "sum(u, over=new)")
    assert_drawn_from(draws[:, :2], *covariances.conditional(covariance, 4, values["u"][0]))
    assert draws[:, 2] == pytest.approx(draws[:, 0] + 2 * draws[:, 1] + values["u"][0, 1])


@pytest.mark.parametrize("kind", ["GP", "ICAR", "Related"])
@pytest.mark.parametrize("is_whitened", [True, False])
def test_the_coordinates_have_a_normalised_prior_that_gives_the_right_values(kind, is_whitened, tmp_path):
    """Their prior is Normal, so its precision can be read off it."""
    if kind == "GP":
        analysis = load("y ~ Normal(f, 1)\nf ~ GP(x, sd=2, length=1)", {"x": [0, 1, 3.0]})
        covariance = covariances.gp([0, 1, 3], 2, 1)
    elif kind == "ICAR":
        analysis, covariance = areas(tmp_path), covariances.icar(10, PAIRS, 1.7)
    else:
        analysis, covariance = relatives(tmp_path)
    plan = make_plan(analysis.model)
    (unknown,), units = plan.free, np.eye(plan.size)
    if not is_whitened:
        plan.centrings.clear()
    transform = plan.transform(unknown, {})

    def log_prior(free):
        x, jacobian = transform.constrain(free)
        total = (analysis.model.prior(unknown.name, {}).log_density(x) + jacobian).sum(axis=-1)
        if hasattr(transform, "log_prior"):
            assert transform.log_prior(free).sum(axis=-1) == pytest.approx(total)
        return total

    top, single = log_prior(0 * units[:1]), log_prior(units)
    precision = np.array([single + own - log_prior(units + unit) - top for unit, own in zip(units, single)])
    assert top == pytest.approx(np.linalg.slogdet(precision / (2 * np.pi))[1] / 2)
    values = transform.constrain(units)[0]
    assert values.T @ np.linalg.solve(precision, values) == pytest.approx(
        covariance[: plan.size, : plan.size], abs=1e-7
    )
    assert transform.constrain(transform.unconstrain(values))[0] == pytest.approx(values)
