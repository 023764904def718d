"""Multinomial and Between, against SciPy and closed forms."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, special, stats

import bayesmodels as bm
from bayesmodels.errors import InputError
from bayesmodels.results.pointwise import units_of
from bayesmodels.results.simulation.intervals import survival_between
from tests.unfitted import answers, load, log_likelihood, values_of

NAN, INF = np.nan, np.inf
COUNTS = pd.DataFrame(
    {"a": [12, 0, 20, 3], "b": [5, 9, 4, 0], "c": [3, 0, 6, 1], "x": [0.0, 1, -1, 2], "site": list("AABB")}
)
ABC, TOTALS = COUNTS[["a", "b", "c"]].to_numpy(), np.array([20, 9, 30, 4])
BY_LOGITS = "(a, b, c) ~ Multinomial(logits=[0, u[site], k * x])\nu[site] ~ Normal(0, 1)\nk ~ Normal(0, 1)"
BY_SHARES = """(a, b, c) ~ Multinomial(p)
p = [1 / s, exp(u[site]) / s, exp(k * x) / s]
s = 1 + exp(u[site]) + exp(k * x)
u[site] ~ Normal(0, 1)
k ~ Normal(0, 1)"""
AT = {"u": [0.3, -0.8], "k": [0.5]}
SHARES = special.softmax([0 * COUNTS["x"], np.repeat(AT["u"], 2), 0.5 * COUNTS["x"]], axis=0).T
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def analysis_of(model, data=COUNTS, **keys):
    return load({"model": model, **keys}, pd.DataFrame(data))


def rows_of(analysis, **given):
    values = values_of(analysis.model, given)
    (unit,) = units_of(analysis.model, values)
    return np.hstack(list(unit.log_likelihood(values)))[0]


@pytest.mark.parametrize("model", [BY_LOGITS, BY_SHARES])
def test_a_row_of_counts_is_one_unit_with_the_multinomial_density(model):
    assert rows_of(analysis_of(model), **AT) == pytest.approx(stats.multinomial.logpmf(ABC, TOTALS, SHARES))


def test_new_counts_are_drawn_together():
    analysis = analysis_of(BY_SHARES)

    def drawn(question):
        return answers(analysis, question, draws=4000, **AT)["Q"]

    at = "(total=50, site=A, x=1)"
    assert np.all(drawn(f"a{at} + b{at} + c{at}") == 50)
    assert np.all(drawn("sum(a()) + sum(b() + c())") == TOTALS.sum())
    covariance = stats.multinomial(50, SHARES[1]).cov()
    gap = drawn(f"b{at} - c{at}")
    assert gap.mean() == pytest.approx(50 * (SHARES[1, 1] - SHARES[1, 2]), abs=0.4)
    assert gap.var() == pytest.approx(covariance[1, 1] + covariance[2, 2] - 2 * covariance[1, 2], rel=0.1)
    assert drawn("mean(p[c])")[0] == pytest.approx(SHARES[:, 2].mean())
    with pytest.raises(InputError, match=r"b\(total=20\)"):
        analysis.question("b(site=A, x=1)")


def test_a_column_of_totals_can_be_named_and_set():
    analysis = analysis_of("(a, b, c) ~ Multinomial([0.5, 0.3, 0.2], total=caught)", COUNTS.assign(caught=TOTALS))
    assert rows_of(analysis) == pytest.approx(stats.multinomial.logpmf(ABC, TOTALS, [0.5, 0.3, 0.2]))
    assert np.all(answers(analysis, "a(caught=7) + b(caught=7) + c(caught=7)", draws=9)["Q"] == 7)


def test_a_blank_row_of_counts_is_left_out_and_a_blank_cell_is_not_guessed():
    expected = stats.multinomial.logpmf(ABC, TOTALS, SHARES)[[0, 2, 3]]
    blank_row, blank_cell = COUNTS.astype({"a": float, "b": float, "c": float}), COUNTS.assign(a=[12, NAN, 20, 3])
    blank_row.loc[1, ["a", "b", "c"]] = NAN
    assert rows_of(analysis_of(BY_LOGITS, blank_row), **AT) == pytest.approx(expected)
    assert rows_of(analysis_of(BY_LOGITS, blank_cell, missing="drop"), **AT) == pytest.approx(expected)
    with pytest.raises(InputError, match="Write 0 if none were counted"):
        analysis_of(BY_LOGITS, blank_cell)


def test_hidden_states_are_summed_under_a_multinomial():
    model = (
        "(a, b, c) ~ Multinomial(kinds[z + 1])\nkinds = [[0.6, 0.3, 0.1], [0.4, 0.4, 0.2]]\nz[site] ~ Bernoulli(0.3)"
    )
    fit = bm.fit(analysis_of(model))
    chances = [stats.multinomial.pmf(ABC, TOTALS, p).reshape(2, 2).prod(1) for p in ([0.6, 0.3, 0.1], [0.4, 0.4, 0.2])]
    assert fit.log_evidence == pytest.approx(np.log(0.7 * chances[0] + 0.3 * chances[1]).sum())


def test_a_dirichlet_is_named_by_the_columns_and_has_its_closed_form(tmp_path):
    keys = {"hypotheses": {"even": {"p": ["1/3", "1/3", "1/3"]}}}
    fit = bm.fit(analysis_of("(a, b, c) ~ Multinomial(p)\np ~ Dirichlet(1)", **keys))
    after = 1 + ABC.sum(axis=0)
    assert fit.summary.loc[["p[a]", "p[b]", "p[c]"], "mean"].tolist() == pytest.approx(after / after.sum(), abs=0.003)
    even = stats.multinomial.logpmf(ABC, TOTALS, [1 / 3] * 3).sum()
    log_bf = stats.dirichlet(after).logpdf([1 / 3] * 3) - np.log(2)  # Savage and Dickey's ratio
    assert [fit.hypotheses["even"]["log_bf"], fit.log_evidence] == pytest.approx([log_bf, even - log_bf], abs=0.01)
    fit.save(tmp_path)
    opened = bm.open_fit(tmp_path)
    assert opened.predict(COUNTS)["b_expected_mean"].tolist() == pytest.approx(TOTALS * after[1] / 66, rel=0.02)
    assert opened.predict(COUNTS[["x"]])["c_share_mean"].tolist() == pytest.approx([after[2] / 66] * 4, rel=0.02)
    table = bm.compare({"free": opened, "even": bm.fit(analysis_of("(a, b, c) ~ Multinomial([1/3, 1/3, 1/3])"))})
    left_out = sum(stats.dirichlet_multinomial.logpmf(row, after - row, row.sum()) for row in ABC)
    assert table.set_index("model")["elpd_loo"].to_dict() == pytest.approx({"free": left_out, "even": even}, abs=0.3)
    assert list(table["units"]) == [4, 4]
    apart = bm.fit(analysis_of("a ~ Poisson(m)\nb ~ Poisson(m)\nc ~ Poisson(m)\nm ~ Gamma(1, 1)"))
    with pytest.raises(InputError, match="given each row's total"):
        bm.compare({"together": opened, "apart": apart})


def between(law, low, high, **given):
    priors = "".join(f"\n{name} ~ Normal(0, 1, lower=0)" for name in given)
    analysis = analysis_of(f"(low, high) ~ Between({law}){priors}", {"low": low, "high": high})
    return log_likelihood(analysis, **{name: [value] for name, value in given.items()})


def test_a_blank_is_an_open_end_and_equal_ends_are_exact():
    law = stats.weibull_min(1.5, scale=4)
    expected = [np.log(law.cdf(3) - law.cdf(1)), law.logcdf(2), law.logsf(5), law.logpdf(2.5), law.logcdf(7)]
    assert between("Weibull(k, 4)", [1, NAN, 5, 2.5, NAN, 0], [3, 2, NAN, 2.5, NAN, 7], k=1.5) == pytest.approx(
        expected
    )
    assert between("Weibull(k, 4)", [NAN, NAN], [2, 7], k=1.5) == pytest.approx(law.logcdf([2, 7]))
    assert between("Weibull(k, 4)", [2, 7], [NAN, NAN], k=1.5) == pytest.approx(law.logsf([2, 7]))


def test_counts_include_both_ends():
    law = stats.poisson(3)
    expected = [law.pmf([1, 2, 3]).sum(), law.cdf(2), law.sf(4), law.pmf(0), law.pmf([1, 2]).sum(), 1]
    found = between("Poisson(m)", [1, NAN, 5, 0, 0.5, 0], [3, 2, NAN, 0, 2.5, NAN], m=3)
    assert np.exp(found) == pytest.approx(expected)


def test_an_end_of_zero_takes_in_a_hurdles_zeros():
    found = between("Hurdle(0.3, Exponential(m))", [0, NAN, 0, 1], [1, 0, 0, 2], m=1)
    assert np.exp(found) == pytest.approx([0.3 + 0.7 * (1 - np.exp(-1)), 0.3, 0.3, 0.7 * (np.exp(-1) - np.exp(-2))])


@settings(max_examples=15)
@given(st.floats(-200, 200), st.floats(-13, 1))
def test_an_interval_is_accurate_far_in_the_tails(low, log_width):
    high = low + max(10**log_width * abs(low), 1e-6)
    nearest = np.clip(0, low, high)
    reach = 40 / (abs(nearest) + 4)
    relative = integrate.quad(
        lambda t: np.exp(-t * (nearest + t / 2)), *np.clip([low - nearest, high - nearest], -reach, reach)
    )[0]
    expected = stats.norm.logpdf(nearest) + np.log(relative)
    assert between("Normal(0, s)", [low], [high], s=1) == pytest.approx([expected], abs=1e-4)


def test_a_fit_of_intervals_agrees_with_a_sum_over_a_grid(tmp_path):
    data = {"low": [0, 7, 14, 35, 10, NAN, 21], "high": [7, 14, 21, NAN, 10, 7, 28]}
    keys = {"questions": {"lasts": "P(high() > 20)"}}
    fit = bm.fit(analysis_of("(low, high) ~ Between(Weibull(1.5, s))\ns ~ LogNormal(3, 1)", data, **keys))
    s = np.linspace(0.5, 400, 20_000)[:, None]
    law = stats.weibull_min(1.5, scale=s)
    rows = np.prod(law.sf([0, 7, 14, 35, 0, 21]) - law.sf([7, 14, 21, INF, 7, 28]), axis=1, keepdims=True) * law.pdf(10)
    joint = rows * stats.lognorm(1, scale=np.exp(3)).pdf(s) * (s[1] - s[0])
    assert fit.log_evidence == pytest.approx(np.log(joint.sum()), abs=0.01)
    assert fit.answers["lasts"].mean == pytest.approx(np.sum(joint * law.sf(20)) / joint.sum(), abs=0.02)
    fit.save(tmp_path)
    assert bm.open_fit(tmp_path).ask("P(low() > 20)").mean == pytest.approx(fit.answers["lasts"].mean, abs=0.02)
    other = analysis_of("(low, high) ~ Between(Exponential(0.1))", data | {"high": [7, 15, 21, NAN, 10, 7, 28]})
    with pytest.raises(InputError, match="different data"):
        bm.compare({"one": fit, "other": bm.fit(other)})


def test_the_check_of_intervals_is_kaplan_and_meiers_where_that_applies():
    lower, upper = np.array([0.0, 1, 1, 1, 2, 3]), np.array([1, 2, 2, INF, 3, INF])
    table = survival_between(lower, upper, np.ones((3, 6)), is_discrete=False)
    assert table["observed"].tolist() == pytest.approx(np.cumprod([5 / 6, 2 / 4, 1 / 2]), abs=1e-4)


def test_the_band_of_that_check_allows_for_intervals_that_overlap():
    rng, inside = np.random.default_rng(0), []
    for _ in range(8):  # each subject is seen once, and has or has not yet had the event
        y, visit = rng.exponential(1, 60), rng.integers(1, 13, 60) / 4
        lower, upper = np.where(y > visit, visit, -INF), np.where(y > visit, INF, visit)
        for scale in (1, 4):
            table = survival_between(lower, upper, rng.exponential(scale, (200, 60)), is_discrete=False)
            inside.append(table["observed"].between(table["lower"] - 1e-3, table["upper"] + 1e-3).mean())
    assert np.mean(inside[::2]) > 0.9 and np.mean(inside[1::2]) < 0.5


ENDS = {"low": [1, 4, 2.2], "high": [2, 3, 2.4]}


@pytest.mark.parametrize(
    ("model", "data", "message"),
    [
        ("(low, high) ~ Between(Normal(0, 1))", ENDS, r"`low` is above `high`.*\b2\b"),
        ("(low, high) ~ Between(Poisson(1))", ENDS | {"high": [2, 5, 2.4]}, "enclose no value"),
        ("(low, high) ~ Between(Gamma(1, 1))", {"low": [-3, 1], "high": [0, 2]}, "enclose no value"),
        ("(low, high) ~ Between(Gamma(1, 1))", {"low": [0, 1], "high": [0, 2]}, "enclose no value"),
        ("(low, high) ~ Between(Normal(high, 1))", ENDS, "its own distribution"),
        ("(low, high) ~ Between(Normal(0, 1))\nhigh ~ Normal(0, 1)", ENDS, "declared twice"),
        ("(low, hihg) ~ Between(Normal(0, 1))", ENDS, "Did you mean `high`"),
        ("low ~ Between(Normal(0, 1))", ENDS, "two columns"),
        ("(a, b, c) ~ Multinomial([0.5, 0.3, 0.3])", COUNTS, "adds up to 1.1"),
        ("(a, b, c) ~ Multinomial([0.8, 0.3, -0.1])", COUNTS, "below 0"),
        ("(a, b) ~ Multinomial([q, 1 - r])\nq, r ~ Beta(1, 1)", COUNTS, "must add up to 1"),
        ("(a, b, c) ~ Multinomial(p)\np ~ Dirichlet([1, 1])", COUNTS, "3 columns on the left, but 2 shares"),
        ("(a, x) ~ Multinomial([0.5, 0.5])", COUNTS, "`x` has a value that Multinomial cannot give"),
        ("(a, b) ~ Multinomial([0.5, 0.5], total=c)", COUNTS, "do not add up to `c`"),
        ("(a, b) ~ Multinomial(c, [0.5, 0.5])", COUNTS, "total="),
        ("a, b ~ Multinomial([0.5, 0.5])", COUNTS, "Put them in brackets"),
    ],
)
def test_mistakes_are_named(model, data, message):
    with pytest.raises(InputError, match=message):
        analysis_of(model, data)
