"""What 0.2.0 fitted keeps its meaning in a saved fit, though it is now refused or read otherwise."""

import re
from types import SimpleNamespace

import numpy as np
import pytest
import xarray as xr
from scipy import stats
from unfitted import answers, load, log_likelihood

from bayesmodels.config.schema import read_config
from bayesmodels.data.saved import reopened
from bayesmodels.data.sources import read_tables
from bayesmodels.errors import InputError
from bayesmodels.frontend.analysis import resolve
from bayesmodels.results.format1 import restated
from bayesmodels.results.same_fit import check_meaning

X, Y = np.array([1, 2, 3, 4, 5, 2]), np.array([1, 4, 2, 7, 2, 3])
DATA = {"y": Y.tolist(), "x": X.tolist(), "g": list("aaabbc"), "day": [f"1970-01-0{x + 1}" for x in X]}
U = np.array([1, 1, 1, 2, 2, 3])
"""At each row, for `u[g]`. A single unknown is 1."""


def keys(model, **others):
    priors = {name: "Gamma(2, 1)" for name in ("m", "u[g]") if re.search(rf"\b{name[0]}\b", model)}
    return {"data": DATA, "model": model.replace("; ", "\n"), "priors": priors, **others}


def saved(model, **others):
    config = read_config(keys(model, **others))
    dataset = reopened(read_tables(config), config, None)
    return resolve(restated(config, dataset), dataset, strict=False)


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("y ~ Gamma(mean=b, shape=2); b ~ Normal(3, 2)", stats.gamma.logpdf(Y, 2, scale=0.5)),
        ("y ~ Poisson(b); b ~ Mixture([0.5, 0.5], [Choice([2]), Gamma(2, 1)])", stats.poisson.logpmf(Y, 1)),
        ("y ~ Poisson(m * x[g])", stats.poisson.logpmf(Y, X)),
        ("y ~ Poisson(m * h[g]); h[g] = x", stats.poisson.logpmf(Y, X)),
        ("y ~ Poisson(m * h[g]); h[g] = mean(x)", stats.poisson.logpmf(Y, X.mean())),
        ("y ~ Poisson(m * (day + day) / 2)", stats.poisson.logpmf(Y, X)),
        ("y ~ Poisson(m * where(x - 2, 1, 2))", stats.poisson.logpmf(Y, 1 + (X == 2))),
        ("y ~ Normal(m * 2, s^2); s = 3", stats.norm.logpdf(Y, 2, 9)),
        ("y ~ Censored(Normal(m * 2, 1), x == 1)", np.r_[stats.norm.logcdf(-1), stats.norm.logpdf(Y[1:], 2)]),
    ],
)
def test_a_model_that_is_now_refused(model, expected):
    with pytest.raises(InputError):
        load(keys(model))
    analysis = saved(model)
    assert log_likelihood(analysis) == pytest.approx(expected)
    assert log_likelihood(analysis.varied([])) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("definitions", "expected"),
    [
        ("k = mean(u[g])", U.mean()),
        ("k = sd(d); d = 2 * u[g]", 2 * U.std(ddof=1)),
        ("k = mean(u[g] - mean(u))", U.mean() - 2),
        ("k = mean(u)", 2),
        ("k = mean(d); d[g] = 2 * u[g]", 4),
        ("k = mean(mu); mu = u[g] * h[g]; h[g] = x", np.mean(U * X)),
        ("k = mean(u[a] * x)", X.mean()),
    ],
)
def test_a_reduction_runs_over_what_it_did(definitions, expected):
    assert answers(saved(f"y ~ Poisson(u[g]); {definitions}"), "k")["Q"] == pytest.approx(expected)


@pytest.mark.parametrize(
    "document",
    [
        {
            "data": {"y": [1, 2, 3], "t": [202411, 202412, 202501]},
            "model": "y ~ Normal(h[t], 1)\nh[first] ~ Normal(0, 1)\nh[t] ~ Normal(h[t - 1], 1)",
        },
        {
            "data": {"bird": list("aabb"), "day": [1, 2, 3, 4], "y": [1, 0, 0, 1]},
            "model": "y ~ Bernoulli(z[bird] * p[day])\nz[bird] ~ Bernoulli(0.5)\np[day] ~ Beta(1, 1)",
            "augment": {"bird": 3},
        },
    ],
)
def test_data_that_a_later_release_fitted(document):
    with pytest.raises(InputError):
        load(document)
    config = read_config(document)
    assert resolve(config, read_tables(config), strict=False).rows_used == len(document["data"]["y"])


M = np.array([[0.5], [1.5]])


def check(analysis, group, name, numbers, draws=(0, 1)):
    """As if `numbers` had been saved at these draws of `m`."""
    dims = ("chain", "draw", "row")[: numbers.ndim + 1]
    tree = xr.DataTree.from_dict({group: xr.Dataset({name: (dims, numbers[None])}, {"draw": list(draws)})})
    check_meaning(analysis.model, SimpleNamespace(values={"m": M}, size=2, chains=1, problems=[]), tree)


@pytest.mark.parametrize(
    ("group", "name", "numbers", "draws"),
    [
        ("log_likelihood", "y", stats.poisson.logpmf(Y, 2 * M), (0, 1)),
        ("log_likelihood", "y", stats.poisson.logpmf(Y, 2 * M[1:]), (1,)),
        ("log_prior", "m", stats.gamma.logpdf(M[:, 0], 2), (0, 1)),
        ("posterior", "k", 2 * M[:, 0], (0, 1)),
    ],
)
def test_whatever_was_saved_must_come_out_again(group, name, numbers, draws):
    analysis = saved("y ~ Poisson(k); k = 2 * m")
    check(analysis, group, name, numbers, draws)
    with pytest.raises(InputError, match=f"`{name}` meant something else"):
        check(analysis, group, name, numbers + 0.01, draws)


def test_a_likelihood_that_was_not_saved_must_be_finite():
    with pytest.raises(InputError, match="`y` meant something else"):
        check(saved("y ~ Poisson(m * where(log(x - 2) > 0, 1, 2))"), "posterior", "m", M[:, 0])


def test_a_jacobian_in_censored_rows_is_no_other_meaning():
    analysis = saved("log(y) ~ Censored(Normal(m, 1), right=(y == 7))")

    def then(tail):
        return np.where(Y == 7, tail(np.log(Y), M), stats.norm.logpdf(np.log(Y), M)) - np.log(Y)

    check(analysis, "log_likelihood", "y", then(stats.norm.logsf))
    with pytest.raises(InputError, match="meant something else"):
        check(analysis, "log_likelihood", "y", then(stats.norm.logcdf))


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("2 * 2024-5-2", 4041),
        ("3000 - (2024-5-2)", 983),
        ("1/2/2000", 1 / 4000),
        ("mean(day > 1970-01-03)", 0.5),
        ('mean(day > "1970-1-3")', 0.5),
    ],
)
def test_only_a_full_iso_date_was_a_date(written, expected):
    assert answers(saved(f"y ~ Poisson(m); k = m * ({written})"), "k")["Q"] == pytest.approx(expected)


@pytest.mark.parametrize(("labels", "typed"), [(["1.1", "1.2"], "1.20"), (["2024-5-1", "2024-5-2"], "2024-5-2")])
def test_a_level_is_found_as_it_was(labels, typed):
    analysis = saved(f"y ~ Poisson(u[g]); k = u[{typed}]", data={"y": [1, 2], "g": labels})
    assert answers(analysis, "k")["Q"] == 2


def test_an_override_keeps_its_outcome_s_scale():
    analysis = saved("log(y) ~ Normal(m, 1)", hypotheses={"wide": {"y": "Normal(m, 2)"}})
    varied = analysis.varied(analysis.config.hypotheses["wide"])
    assert log_likelihood(varied) == pytest.approx(stats.lognorm.logpdf(Y, 2, scale=np.e))


def test_a_list_makes_a_variant_of_each_entry():
    analysis = saved("y ~ Poisson(exp(dot(m, x, standardize(x))))", sensitivity={"fixed": {"m": [0, 1]}})
    assert list(analysis.config.variants) == ["fixed: m=0", "fixed: m=1"]


def test_numbered_levels_are_compared_by_value():
    analysis = saved("y ~ Poisson(m + (x > 2))", columns={"x": {"levels": [5, 4, 3, 2, 1]}})
    assert log_likelihood(analysis) == pytest.approx(stats.poisson.logpmf(Y, 1 + (X > 2)))


def test_a_new_question_may_read_a_test_that_was_fitted():
    analysis = saved("y ~ Poisson(mu); mu = m + (x / 10 + 0.1 > 0.3)")
    assert answers(analysis, "mean(mu)")["Q"] == pytest.approx(1 + np.mean(X / 10 + 0.1 > 0.3))


def test_a_variant_that_was_never_fitted_is_checked():
    analysis = saved("y ~ Poisson(m + 1)", sensitivity={"other": {"y": "Binomial(3, 0.5)"}})
    with pytest.raises(InputError, match="Binomial cannot give"):
        analysis.varied(analysis.config.variants["other"])
