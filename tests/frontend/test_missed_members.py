"""Totals in which a year, a site or a month without an outcome would count as 0, or in only one half of a ratio."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from models import load
from unfitted import answers, log_likelihood

import bayesmodels as bm

SITES = pd.DataFrame(product("AB", range(2018, 2022)), columns=["site", "year"]).assign(y=[1, 2, 3, 4, 5, 6, 7, 8.0])
TREND = "y ~ Poisson(mu)\nmu = u[site] * (year - 2017)\nu[site] ~ Gamma(2, 1)"
"""With u at 1 and 2, the yearly totals are 3, 6, 9 and 12."""


def value(analysis, question):
    return [draws[0] for draws in answers(analysis, question).values()]


def refused(message):
    return pytest.raises(bm.InputError, match=message)


@pytest.mark.parametrize("data", [SITES[SITES.year != 2019], SITES.assign(y=SITES.y.mask(SITES.year == 2019))])
def test_a_year_without_counts_has_no_total_to_lag(data):
    model = "total = sum(y, by=year)\nb ~ Normal(0, 1)\ny ~ Normal(b * total[year - 1], 1)"
    with refused("nothing to run over for year `2019`"):
        load(model, data)
    errors = np.array([4, 8]) - (3 + 7)
    found = log_likelihood(load(f"{model} if year != 2020", data))
    assert found == pytest.approx(-(errors**2) / 2 - np.log(2 * np.pi) / 2)


def test_nor_one_to_average():
    analysis = load(TREND, SITES.assign(y=SITES.y.mask(SITES.year == 2019)))
    for total in ("sum(mu, by=year, over=row)", "sum(y, by=year)"):
        with refused("would count as 0"):
            analysis.question(f"u[A] * mean({total})")
    assert value(analysis, "u[A] * mean(sum(y, by=year), where=(year != 2019))") == pytest.approx([28 / 3])


def test_a_yearly_total_says_whether_it_has_the_sites_that_were_missed():
    analysis = load(TREND, SITES.assign(y=SITES.y.mask(SITES.y == 6)))
    with refused(r"each site and year with no outcome: 1 in all(.|\n)*over=\[site, year\]"):
        analysis.question("sum(mu, by=year)")
    assert value(analysis, "sum(mu, by=year, over=[site, year])") == [3, 6, 9, 12]
    assert value(analysis, "sum(mu, by=year, over=row)") == [3, 2, 9, 12]
    assert value(analysis, "sum(mu, where=(year == 2021))") == [12]
    assert value(analysis, "sum(y) / sum(mu)") == [30 / 26]


def test_a_years_rain_has_all_its_months():
    months = {"year": [1, 1, 2, 2], "month": [1, 2, 1, 2], "rain": [1, 2, 4, 8], "y": [1, None, 2, 3]}
    model = "annual = sum(rain, by=year{})\nb ~ Normal(0, 1)\ny ~ Normal(b * annual, 1)"
    with refused("leaves out rows that are not fitted"):
        load(model.format(""), months)
    assert value(load(model.format(", over=[year, month]"), months), "b * annual(year=1)") == [3]
    assert value(load(model.format(", over=row"), months), "b * annual(year=1)") == [1]


@pytest.mark.parametrize("cases", ["y", "y()"])
def test_a_rate_does_not_take_in_the_areas_that_reported_nothing(cases):
    census = pd.DataFrame({"area": ["A", "B", "C"], "pop": [10, 30, 60]})
    config = {"model": "y ~ Poisson(rate * pop)", "priors": {"rate": "Gamma(1, 1)"}}
    analysis = bm.load(config, [census, pd.DataFrame({"area": ["A", "B"], "y": [1, 3]})])
    with refused("counts `C`, which has no fitted row"):
        analysis.question(f"1000 * sum({cases}) / sum(pop)")
    assert value(analysis, "rate * sum(y) / sum(pop, where=(area != C))") == [0.1]


def test_observed_over_expected_under_a_lag():
    analysis = load("y ~ Poisson(mu)\nmu = b * y[site, year - 1]\nb ~ Gamma(2, 1)", SITES)
    with refused("has rows that are not fitted"):
        analysis.question("sum(y) / sum(mu)")
    assert value(analysis, "sum(y, where=(year > 2018)) / sum(mu)") == [30 / 24]


def test_a_mean_at_one_week_does_not_favour_the_patients_who_stayed():
    trial = {"patient": [*"AAABBB"], "week": [0, 6, 12] * 2, "y": [1, 2, 3, 4, None, None]}
    model = "y ~ Normal(mu, 1)\nmu = u[patient] + week\nu[patient] ~ Normal(0, 1)"
    with refused("over=patient"):
        load(model, trial).question("mean(mu(week=12))")
    assert value(load(model, trial), "mean(mu(week=12), over=patient)") == [13.5]
    assert value(load(model, trial | {"y": [1] * 6}), "mean(mu(week=12))") == [13.5]


@pytest.mark.parametrize(
    ("model", "question", "occasion"),
    [
        ("z[site] ~ Bernoulli(psi)\npsi = a * forest\ny ~ Bernoulli(z * p)\np = a / wind", "psi * p(wind=1)", "n"),
        ("y ~ Poisson(mu)\nmu = a * u[site] * forest / wind\nu[site] ~ Gamma(2, 1)", "mu(wind=1) / u", "visit"),
    ],
)
def test_visits_stay_visits_when_their_weather_is_set(model, question, occasion):
    visits = {"site": [*"AABB"], occasion: [1, 2, 1, 2], "forest": [0.2, 0.2, 0.5, 0.5], "wind": [1, 2, 3, 4]}
    analysis = load(f"{model}\na ~ Beta(1, 1)", visits | {"y": [0, 1, 0, 0]})
    with refused("over=site"):
        analysis.question(f"sum({question})")
    assert value(analysis, f"sum({question}, over=site)") == pytest.approx([0.7])


@pytest.mark.parametrize("is_joined", [False, True])
def test_new_cases_over_the_counties_take_in_a_blank_one(is_joined, tmp_path):
    counties = pd.DataFrame({"county": [*"ABC"], "pop": [10, 20, 70], "y": [1, 2, None]})
    counties.to_csv(tmp_path / "all.csv", index=False)
    model = "y ~ Poisson(rate * pop)\nrate = u[county] + 0 * pop\nu[county] ~ Gamma(2, 1)"
    data = [counties[["county", "y"]], counties[["county", "pop"]]] if is_joined else counties
    analysis = bm.load({"model": model, "tables": {"areas": str(tmp_path / "all.csv")}}, data)
    assert answers(analysis, "sum(y(), over=county)", 4000)["Q"].mean() == pytest.approx(10 + 40 + 210, abs=1)
    if not is_joined:
        with refused("each county with no outcome"):
            analysis.question("sum(rate * pop, over=areas) - sum(rate * pop)")


def test_one_new_site_is_not_a_whole_grid(tmp_path):
    model = "z[site] ~ Bernoulli(a * forest)\ny ~ Bernoulli(z * 0.5)\na ~ Beta(1, 1)"
    for grid in ({"forest": [0.1, 0.9]}, {"site": [1, 2], "forest": 0.2}):
        pd.DataFrame(grid).to_csv(tmp_path / "grid.csv", index=False)
        data = {"site": [1, 2], "forest": [0.3, 0.6], "y": [0, 1]}
        with refused("is one site in all the rows"):
            load(model, data, tables={"grid": str(tmp_path / "grid.csv")}).question("sum(z(site=new), over=grid)")


@pytest.mark.parametrize("slope", ["f(x=2.5 + {}) - f(x=2.5)", "mean(f(x=x + {}) - f)"])
def test_the_slope_of_a_gp_needs_a_step_that_it_resolves(slope):
    analysis = load("y ~ Normal(f, 1)\nf ~ GP(x, sd=1, length=2)", {"x": [0, 2, 4, 10], "y": [1, 2, 3, 4]})
    with refused("a step of at least 0.02"):
        analysis.question(slope.format(0.001))
    assert analysis.question(slope.format(0.02)).parts


@pytest.mark.parametrize("terms", ["c[arm] + u[patient]", "u[patient] + c[arm]"])
def test_dropout_is_seen_beside_a_coarser_group(terms):
    trial = {"patient": [*"AABBCCDD"], "arm": [*"xxxxyyyy"], "week": [0, 12] * 4, "y": [1, 2, 3, None] * 2}
    with refused("over=patient"):
        load(f"y ~ Normal(mu, 1)\nmu = {terms} + week\nu[patient], c[arm] ~ Normal(0, 1)", trial).question(
            "mean(mu(week=12))"
        )


def test_a_year_without_data_is_no_extinction():
    with refused("holds for nothing"):
        load(TREND, SITES).question("sum(mu, where=(year == 2030))")
    assert value(load(TREND, SITES), "sum(mu(year=2030), over=site)") == [39]


def test_a_missed_survey_may_lack_its_row_or_its_predictors():
    with refused(r"not have the same sites in each year(.|\n)*1 in all"):
        load(TREND, SITES[SITES.y != 6]).question("sum(mu, by=year)")
    assert value(load(TREND, SITES[SITES.y != 6]), "sum(mu, where=(year == 2021))") == [12]
    blank = SITES.assign(y=SITES.y.mask(SITES.y == 6), effort=SITES.y.mask(SITES.y == 6))
    with refused("with no outcome: 1 in all"):
        load(TREND.replace("(year - 2017)", "effort"), blank).question("sum(mu, by=year)")


def test_a_lagged_total_of_some_of_the_sites():
    model = "b ~ Normal(0, 1)\ny ~ Normal(b * total[year - 1], 1)\ntotal = {}(y, by=year)"
    data = SITES.assign(y=SITES.y.mask(SITES.y == 6))
    with refused("leaves out rows that are not fitted"):
        load(model.format("sum"), data)
    assert value(load(model.format("mean"), data), "b * total(year=2019)") == [2]


@pytest.mark.parametrize("predictor", ["mean(x, by=patient)", "sum(x, by=year, where=(month == 1))"])
def test_a_blank_row_that_changes_nothing_that_was_meant(predictor):
    data = {"patient": [1, 1, 2, 2], "year": [1, 1, 2, 2], "month": [1, 2, 1, 2], "x": [1, 2, 4, 8]}
    assert load(f"b ~ Normal(0, 1)\ny ~ Normal(b * {predictor}, 1)", data | {"y": [1, None, 2, 3]}).rows_used == 3


def test_naive_occupancy_by_year():
    chain = "z[site, first] ~ Bernoulli(p)\nz[site, year] ~ Bernoulli(p * z[site, year - 1] + 0.1)\np ~ Beta(1, 1)"
    analysis = load(f"{chain}\ny ~ Bernoulli(0.5 * z)", SITES.assign(y=[1, 1, 0, 0, 0, None, 1, 0]))
    question = "p * mean(max(y, by=[site, year]), by=year{})"
    with refused(r"where=\(sum\(1, by=\[site, year\]\) > 0\)"):
        analysis.question(question.format(""))
    assert value(analysis, question.format(", where=(sum(1, by=[site, year]) > 0)")) == [0.5, 1, 0.5, 0]
