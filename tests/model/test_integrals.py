"""`integral`, against closed forms and SciPy's quadrature."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, special, stats

import bayesmodels as bm
from bayesmodels.errors import InputError
from bayesmodels.inference.integrals import accurate_model
from bayesmodels.language.latex import to_latex
from tests.unfitted import answers, load, log_likelihood

BANDS = pd.DataFrame(
    {"near": [0, 25, 0, 25, 50], "far": [25, 50, 25, 50, 400], "x": [0.5, 0.5, 0.5, 2, 1], "y": [3, 1, 4, 0, 1]}
)
HAZARD = "y ~ Poisson(integral(g, r, near, far) / 10)\ng = 1 - exp(-(r / (s * x))^(-k))\ns, k ~ LogNormal(2, 1)"
UNKNOWNS = load({"priors": {"s, k": "Normal(0, 1)"}})
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def value_of(text, s=1.0, k=1.0):
    return answers(UNKNOWNS, text, s=[s], k=[k])["Q"][0]


def hazard_area(near, far, scale, shape):
    """By parts, through the incomplete gamma function. The shape is above 1."""

    def up_to(r):
        with np.errstate(all="ignore"):
            u = (np.asarray(r, float) / scale) ** -shape
        return -r * np.expm1(-u) + scale * special.gamma(1 - 1 / shape) * special.gammaincc(1 - 1 / shape, u)

    return up_to(far) - up_to(near)


@pytest.mark.parametrize(
    ("text", "s", "k", "expected"),
    [
        ("integral(r^2, r, s, k)", 3, 1, -26 / 3),
        ("integral(k, r, 0, s)", 3, 2, 6),
        ("integral(log(r), r, s, s)", 0, 1, 0),
        ("integral(r * exp(-r^2 / (2 * s^2)), r, 0, 1000)", 1e-4, 1, 1e-8),
        ("integral(0.001 + exp(-((r - k) / s)^2), r, 0, 1000)", 0.01, 371, 1 + 0.01 * np.pi**0.5),
        ("integral(exp(-((r - k) / s)^2), r, -inf, inf)", 0.01, 12345, 0.01 * np.pi**0.5),
        ("integral(exp(-r / s), r, 0, inf)", 1e7, 1, 1e7),
        ("integral(exp(-r / s), r, inf, k)", 1e-3, 0, -1e-3),
        ("integral(exp(r), r, -inf, k)", 1, 2, np.exp(2)),
        ("integral(exp(r) / (1 + exp(r))^2, r, -inf, inf)", 1, 1, 1),
        ("integral(r^(k - 1) * exp(-r), r, 0, inf)", 1, 30, special.gamma(30)),
        ("integral(r^(k - 1), r, 0, 1)", 1, 0.2, 5),
        ("integral(1 / sqrt(s - r), r, 0, s)", 4, 1, 4),
        ("integral(r * (1 - exp(-(r / s)^(-k))), r, 0, inf)", 3, 2.5, 4.5 * special.gamma(0.2)),
        ("integral(where(r < s, 1, 0.5) * (r < k), r, 0, 10)", 3.3, 7.1, 3.3 + 1.9),
        ("integral(where(r < s, 1, 0.5) * (r < k), r, 10, 0)", 3.3, 7.1, -5.2),
        ("integral(max(0, 1 - abs(r - k) / s), r, -100, 100)", 0.2, 7, 0.2),
        ("integral(sin(k * r)^2, r, 0, pi)", 1, 40, np.pi / 2),
        ("integral(sin(r), r, -s, s)", 2, 1, 0),
        ("integral(integral(x * y, y, 0, x), x, 0, s)", 2, 1, 2),
        ("integral(integral(r, r, 0, r), r, 0, s)", 3, 1, 4.5),
        ("integral(exp(-integral(k * u^(k - 1), u, 0, t)), t, 0, inf)", 1, 1.5, special.gamma(1 + 1 / 1.5)),
        ("integral(integral(integral(1, z, 0, y), y, 0, x), x, 0, s)", 3, 1, 4.5),
    ],
)
def test_closed_forms(text, s, k, expected):
    assert value_of(text, s, k) == pytest.approx(expected, rel=2e-6, abs=1e-14)


@settings(max_examples=40)
@given(st.floats(-1, 3), st.floats(0.1, 3), st.sampled_from([(0, 25), (25, 400), (0, 1e4)]))
def test_a_hazard_rate_is_accurate_however_sharp_its_shoulder(log_scale, log_shape, band):
    scale, shape = 10**log_scale, 10**log_shape
    found = value_of(f"integral(1 - exp(-(r / s)^(-k)), r, {band[0]}, {band[1]})", scale, shape)
    if (band[1] / scale) ** -min(shape, 50) > 1e-12 and band[1] / scale < 10 ** (300 / shape):  # else the oracle rounds
        assert found == pytest.approx(hazard_area(*band, scale, shape), rel=1e-6, abs=1e-12)
    assert 0 <= found <= (band[1] - band[0]) * (1 + 1e-9)


@pytest.mark.parametrize(
    "text",
    [
        *("integral(1 / r, r, 0, s)", "integral(r^(-k), r, 1, inf)", "integral(sin(r), r, 0, inf)"),
        *("integral(1 / r, r, -s, s)", "integral(r / (1 + r^2), r, -inf, inf)"),  # their halves would cancel
    ],
)
def test_what_does_not_converge_has_no_value(text):
    assert np.isnan(value_of(text))


def test_limits_and_bodies_may_differ_by_row_and_a_question_sets_the_variable():
    analysis = load({"model": HAZARD}, BANDS)
    areas = hazard_area(BANDS["near"], BANDS["far"], 30 * BANDS["x"], 4)
    assert log_likelihood(analysis, s=[30], k=[4]) == pytest.approx(stats.poisson.logpmf(BANDS["y"], areas / 10))
    found = answers(analysis, "g(r=[30, 60], x=1)", s=[30], k=[4])
    assert np.ravel(list(found.values())) == pytest.approx(1 - np.exp([-1, -1 / 16]))
    assert answers(analysis, "integral(g(x=2), r, 0, 99)", s=[30], k=[4])["Q"] == pytest.approx(
        hazard_area(0, 99, 60, 4)
    )
    assert list(analysis.model.reported) == ["s", "k"]
    assert r"\int_{\text{near}}^{\text{far}} g \, \mathrm{d} r" in to_latex(analysis.statements)


def test_it_may_run_over_a_column():
    model = "y ~ Poisson(mu)\nlog(mu) = dot(b, standardize(x), near)\nb ~ Normal(0, 1)"
    found = answers(load({"model": model}, BANDS), "integral(mu(near=1), x, 0, 3)", b=[0.5, 0.1])["Q"]
    x = BANDS["x"]
    assert found == pytest.approx(integrate.quad(lambda t: np.exp(0.5 * (t - x.mean()) / x.std() + 0.1), 0, 3)[0])


def test_it_cannot_run_along_a_spline():
    model = "y ~ Poisson(mu)\nlog(mu) = f\nf ~ Spline(far, trend=1, bend=1)"
    with pytest.raises(InputError, match="sum it over a grid"):
        load({"model": model, "questions": ["integral(mu, far, 25, 50)"]}, BANDS)


def test_a_rule_is_kept_only_where_it_is_accurate():
    model = load({"model": HAZARD}, BANDS.iloc[:4]).model
    assert accurate_model(model, {"s": np.array([[30.0]]), "k": np.array([[2.0]])}) is model
    assert accurate_model(model, {"s": np.array([[30.0]]), "k": np.array([[200.0]])}).plates.rule > 1


def test_a_fit_is_refined_for_a_narrow_peak_in_a_wide_band(tmp_path):
    model = "y ~ Poisson(100 * area)\narea = integral(r * exp(-r^2 / (2 * s^2)), r, 0, far)\ns ~ LogNormal(0, 2)"
    fit = bm.fit(load({"model": model}, pd.DataFrame({"y": [30, 41], "far": [400, 500]})))
    s = np.linspace(0.3, 1, 5000)
    joint = stats.lognorm(2).pdf(s) * stats.poisson.pmf([[30], [41]], 100 * s**2).prod(axis=0) * (s[1] - s[0])
    assert fit.trustworthy
    assert [fit.log_evidence, fit.summary.loc["s", "mean"]] == pytest.approx(
        [np.log(joint.sum()), joint @ s / joint.sum()], abs=0.005
    )
    fit.save(tmp_path)
    predicted = bm.open_fit(tmp_path).predict(pd.DataFrame({"far": [1e6]}))
    assert predicted["area_mean"][0] == pytest.approx(joint @ s**2 / joint.sum(), rel=0.01)


def test_a_fit_with_an_integral_that_cannot_be_worked_out_is_not_trusted():
    model = "y ~ Poisson(1 + integral(sin(k * r) > 0.3, r, 0, 5))\nk ~ Choice([0.01, 50])"
    assert "could not be worked out" in bm.fit(load({"model": model}, BANDS)).problems[0]
    model = "y ~ Poisson(k)\nk ~ Gamma(1, 1)\ntail = integral(r^(-k), r, 1, inf)"
    assert "The integral in `tail`" in bm.fit(load({"model": model, "inference": {"draws": 100}}, BANDS)).problems[0]


@pytest.mark.parametrize(
    ("mean", "message"),
    [
        ("g + integral(g, r, 0, 1)", "`r`, an integral's variable, which has no value here"),
        ("integral(g, r, 0, r)", "which has no value here"),
        ("integral(g, r, far, near)", r"`far` is above `near`.*row"),
        ("integral(g, r, 0)", "two limits"),
        ("integral(mean(g * x), r, 0, 1)", "outside the integral"),
        ("integral(g(r=1), s, 0, 1) + integral(g, r, 0, 1)", "`s` is an unknown"),
        ("integral(g(r=1), x, 0, 1) + integral(g, r, 0, 1)", "`x` has no effect"),
    ],
)
def test_mistakes_are_named(mean, message):
    with pytest.raises(InputError, match=message):
        load({"model": f"y ~ Poisson({mean})\ng = exp(-r / s)\ns ~ Gamma(2, 1)"}, BANDS)


def test_an_integral_that_fails_at_every_state_is_not_blamed_on_the_data():
    model = "y ~ Poisson(integral(1 / r^(1 + k), r, 0, 1))\nk ~ Binomial(2, 0.5)"
    with pytest.raises(bm.InputError, match="integral could not be worked out"):
        bm.fit(bm.load({"model": model}, pd.DataFrame({"y": [1, 2]})))


def test_a_curve_of_dates_is_found_in_a_range_without_end():
    data = {"day": ["2024-05-01", "2024-05-11", "2024-05-21"], "y": [1, 2, 1]}
    fit = bm.fit({"model": "y ~ Poisson(mu)\nmu = r * exp(-standardize(day)^2 / 2)\nr ~ Gamma(2, 1)", "data": data})
    assert fit.ask("integral(mu, day, -inf, inf) / r").mean == pytest.approx(10 * np.sqrt(2 * np.pi))
