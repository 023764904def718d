"""Tables of answers, plates, settings and lags, on data small enough to work by hand.

Unless a test gives other values, the members of each unknown are 1, 2, 3, ...
"""

import numpy as np
import pytest
from scipy import stats
from unfitted import answers, load, log_likelihood

from bayesmodels.errors import InputError

DATA = {
    "site": list("AAAABBBCC"),
    "region": list("NNNNNNNSS"),
    "area": [2, 2, 2, 2, 3, 3, 3, 5, 5],
    "year": [1, 1, 2, 3, 1, 2, 3, 2, 3],
    "rain": [10, 10, 20, 30, 10, 20, 30, 20, 30],
    "season": ["wet", "wet", "dry", "hot", "wet", "dry", "hot", "dry", "hot"],
    "soil": ["clay", "sand", "loam"] * 3,
    "fed": ["yes", "no", "no"] * 3,
    "home": list("pqrpqrpqr"),
    "away": list("qrsqrsqrp"),
    "day": [f"2024-05-0{day}" for day in range(1, 10)],
    "start": [f"0{hour}:30" for hour in range(1, 10)],
    "x": [1, 2, 3, 4, 5, 6, 7, 8, 9],
    "y": [3, 1, 4, 1, 5, 9, 2, 6, 5],
}
SITES = """
y ~ Normal(mu, 1)
mu = u[site] + b * x * dose + (soil == clay) * x
u[site] ~ Normal(b * area, 1)
held = u * area
written = u[site] * area
gap = s[home] - s[away]
s[team] ~ Normal(0, 1)
"""
CHAIN = """
h[site, first] ~ Normal(0, 1)
h[site, year] ~ Normal(h[site, year - 1], 1)
y ~ Normal(mu, 1)
mu = h[site, year] + b * rain[year - 1]
"""


def study(model, data=None, **keys):
    return load({"data": DATA | (data or {}), "model": model, "priors": {"b": "Normal(0, 1)"}} | keys)


def table(analysis, question):
    return {name.removeprefix("Q").strip("[]"): draws[0] for name, draws in answers(analysis, question).items()}


def refusal(function, *arguments, **keys):
    with pytest.raises(InputError) as caught:
        function(*arguments, **keys)
    return str(caught.value)


@pytest.fixture(scope="module")
def sites(tmp_path_factory):
    grid = tmp_path_factory.mktemp("tables") / "grid.csv"
    grid.write_text("site,soil,x,zone,km\nA,loam,1,low,1\nB,loam,2,low,2\nC,loam,3,top,3\n")
    keys = {"constants": {"dose": 1, "ages": [0.5, 2]}, "indices": {"team": ["home", "away"]}}
    return study(SITES, tables={"grid": str(grid)}, **keys)


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("mean(x, by=site)", {"A": 2.5, "B": 6, "C": 8.5}),
        ("mean(mean(x, by=site), by=region)", {"N": 4.25, "S": 8.5}),
        ("mean(x, by=site, where=(region == N))", {"A": 2.5, "B": 6}),
        ("sd(x, by=[site, year])", {"A,1": 0.5**0.5}),
        ("sum(u, where=(area > 2))", {"": 5}),
        ("sum(u, where=(u > 1), by=region)", {"N": 2, "S": 3}),
        ("sum(u * area)", {"": 23}),
        ("sum(u[site] * area, over=site)", {"": 23}),
        ("sum(u[site] * area, over=row)", {"": 56}),
        ("sum(held(area=1))", {"": 6}),
        ("sum(held(area=x))", {"": 97}),
        ("held(site=B)", {"": 6}),
        ("mu(site=[A, C], x=ages, soil=loam)", {"A,0.5": 1.5, "A,2": 3, "C,0.5": 3.5, "C,2": 5}),
        ("mean(mu(dose=[0, 1]) - mu)", {"0": -5, "1": 0}),
        ("P(u(site=each) == max(u))", {"A": 0, "B": 0, "C": 1}),
        ("differences(u(site=each))", {"B - A": 1, "C - A": 2, "C - B": 1}),
        (
            "differences(mu(soil=each, site=A, x=3)) - differences(mu(soil=each, site=A, x=1))",
            {"loam - clay": -2, "sand - clay": -2, "sand - loam": 0},
        ),
        ("abs(differences(sum(x, by=region))) - abs(differences(sum(y, by=region)))", {"S - N": -3}),
        ("gap(home=s, away=each)", {"p": 3, "q": 2, "r": 1, "s": 0}),
        ("sum(mu * km, over=grid, by=zone)", {"low": 10, "top": 18}),
        ("sum(x, where=(start > 07:00 and day < 2024-05-09))", {"": 15}),
        ("max(day) - min(day) + min(hours(start))", {"": 9.5}),
    ],
)
def test_the_answers_of_a_question(sites, question, expected):
    assert table(sites, question) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ("sum(written)", "over=site"),
        ("mean(u, by=soil)", "`by=` must be constant"),
        ("sum(u, where=(x > 2))", "`where=` must be constant"),
        ("sum(b)", "nothing to reduce"),
        ("max(b)", "nothing to reduce"),
        ("P(u(site=each) == max(u(site=each)))", "not over the answers of a table"),
        ("mu(site=A, soil=clay, x=[1, 2]) - mu(site=A, soil=clay, x=[1, 3])", "two different lists"),
        ("mean(mu(area=1))", "Add `site=new`"),
        ("mean(mu(x=soil))", "has text where numbers are needed"),
        ("mean(mu(soil=site))", "`soil` has no level `A`"),
        ("u[each]", "write u(site=each)"),
        ("sum(km * mean(km), over=grid)", "mean(km, over=grid)"),
        ("mean(gap, by=team)", "Name one of its columns: home, away"),
    ],
)
def test_a_question_that_could_mislead_is_refused(sites, question, message):
    assert message in refusal(sites.question, question)


def test_a_missed_visit_makes_a_mean_over_rows_differ_from_one_over_sites():
    data = {"site": list("AABB"), "area": [1, 1, 5, 5], "y": [1, 2, 3, None]}
    keys = {"model": "y ~ Normal(u[site], 1)\nu[site] ~ Normal(0, 1)"}
    assert "over=site" in refusal(load(keys | {"data": data}).question, "mean(u[site] * area)")
    assert table(load(keys | {"data": data | {"y": [1, 2, 3, 4]}}), "mean(u[site] * area)") == {"": 5.5}


@pytest.fixture(scope="module")
def chain():
    return study(CHAIN)


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("sum(h, by=year)", {"1": 12, "2": 15, "3": 18}),  # C was not visited in year 1
        ("mean(h - h[site, year - 1], by=year)", {"2": 1, "3": 1}),
        ("mean(h, by=[year, site], where=(site == A and year == 2))", {"2,A": 2}),
        ("h(site=B, year=first) + h[C, first]", {"": 11}),
        ("sum(h(site=A))", {"": 6}),
        ("mean(mu(site=C) - mu(site=A))", {"": 6}),
        ("sum(rain[year - 1], over=row)", {"": 90}),
        ("mean(where(year > 1, rain[year - 1], 0), over=row)", {"": 10}),
    ],
)
def test_questions_about_a_chain(chain, question, expected):
    assert table(chain, question) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ("h(site=new, year=2)", "`h` is a chain"),
        ("mu(site=A, year=1)", "lies before the first step"),
        ("mean(mu(rain=0))", "only reduced, lagged or read at one level"),
    ],
)
def test_questions_that_a_chain_cannot_answer(chain, question, message):
    assert message in refusal(chain.question, question)


def test_rows_whose_lag_is_before_the_first_step_serve_only_as_lags():
    analysis = study("y ~ Normal(b * rain[year - 1], 4)")
    assert analysis.notes == ["3 rows of `y` used only as lags: their own lag is before the first step."]
    expected = stats.norm.logpdf([4, 1, 9, 2, 6, 5], [1, 2, 1, 2, 1, 2], 4)
    np.testing.assert_allclose(log_likelihood(analysis, b=[0.1]), expected)


def test_a_lag_in_a_branch_that_is_not_taken_costs_no_row():
    analysis = study("y ~ Normal(b * where(year > 1, rain[year - 1], 0), 4)")
    expected = stats.norm.logpdf(DATA["y"], np.array(DATA["year"]) - 1, 4)
    np.testing.assert_allclose(log_likelihood(analysis, b=[0.1]), expected)


def test_a_clock_may_follow_its_levels():
    analysis = study("y ~ Normal(b * rain[season - 1], 1)", columns={"season": {"levels": ["wet", "dry", "hot"]}})
    assert table(analysis, "mean(rain[season - 1], by=season)") == {"dry": 10, "hot": 20}


def test_reductions_see_the_rows_that_if_passes_over():
    analysis = study("y ~ Normal(b * center(x), 1) if fed")
    np.testing.assert_allclose(log_likelihood(analysis), stats.norm.logpdf([3, 1, 2], [-4, -1, 2]))


def test_a_row_whose_condition_lacks_a_column_is_not_passed_over_in_silence():
    model, data = "y ~ Normal(b, 1) if x > 1", {"x": [1, None, 3, 4, 5, 6, 7, 8, 9]}
    assert "column `x` is missing, in row 2" in refusal(study, model, data)
    assert study(model, data, missing="drop").notes == ["1 row of `y` dropped for a missing `x`."]


def test_a_word_that_is_both_a_label_and_a_column_of_such_labels_is_refused():
    data = {"home": ["away", "p", "q"] * 3}
    assert 'For the label, write "away"' in refusal(study, "y ~ Normal(b * (home == away), 1)", data)


WALK = "y ~ Normal(b + w[year], 1)\nw[year] ~ Normal(w[year - 1], 1)\n"


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("y ~ Normal(b * x[row - 1], 1)", "`row` cannot be lagged"),
        ("y ~ Normal(b * x[year - 1], 1)", "`x` varies within a year"),
        ("y ~ Normal(b * x[area], 1)", "takes no such index"),
        ("y ~ Normal(b * rain[year + 1], 1)", "takes no such index"),
        ("y ~ Normal(b * rain[season - 1], 1)", "list them in order as `levels`"),
        ("y ~ Normal(b * rain[day - 1], 1)", "must hold whole numbers"),
        ("y ~ Normal(b * start, 1)", "write hours(start)"),
        ("y ~ Normal(b * (x - 2024-05-03), 1)", "a date cannot be subtracted"),
        ("y ~ Normal(b * (day > 3), 1)", "compares a date with a number"),
        ("y ~ Normal(b * (fed == 2), 1)", "`fed` is never `2`"),
        ("y ~ Normal(b * (year == 1 or 2), 1)", "Write each comparison in full"),
        ("y ~ Normal(b * center(x, by=site), 1)", "x - mean(x, by=site)"),
        ("y ~ Normal(sd(b * x, by=[site, year]), 1)", "too few values"),
        ("y ~ Normal(mean(b * x, by=site, where=fed), 1)", "too few values to run over for site `C`"),
        ("y ~ Normal(b, 1) if x", "`if` needs a condition"),
        ("y ~ Normal(0, 1) if b > 0", "can hold no unknown"),
        ("y ~ Normal(n[year], 1)\nn[year] = b * n[year - 1]", "cannot rest on its own past"),
        ("y ~ Normal(n, 1)\nn[first] ~ Normal(0, 1)\nn[year] = n[year - 1] + b", "with the step's noise as its sd"),
        ("y ~ Normal(n, 1)\nn[first] ~ Normal(0, 1)\nn[year + 1] ~ Normal(n[year], 1)", "Write `year` on the left"),
        ("y ~ Normal(s[age], 1)\nage = 1 + (year > 1)\ns[age] ~ Normal(0, 1)", "s1, s2"),
        (WALK, "has no beginning"),
        (WALK + "w[2] ~ Normal(0, 1)", "before it begins"),
        (WALK + "w[first] ~ Normal(0, 1)\nw[1] ~ Normal(0, 2)", "two statements for year 1"),
        (WALK + "w[first] ~ Normal(0, 1)\nw[first + 9] ~ Normal(0, 2)", "past the last step"),
    ],
)
def test_a_statement_that_could_mislead_is_refused(model, message):
    assert message in refusal(study, model)


def test_a_row_of_the_models_labels_is_not_taken_for_the_header_of_a_wide_sheet(tmp_path):
    (tmp_path / "sheet.csv").write_text("y_1,y_2,soil_1,soil_2\n1,2,clay,sand\n3,4,loam,loam\n")
    keys = {"data": str(tmp_path / "sheet.csv"), "wide": {"y": "y_{visit}", "soil": "soil*"}}
    assert load(keys | {"model": "y ~ Normal((soil == clay or soil == sand), 1)"}).rows_used == 4


def test_a_hypothesis_that_makes_a_lagged_unknown_one_number_keeps_to_the_same_rows():
    analysis = study("y ~ Normal(b + w[year - 1], 1)\nw[year] ~ Normal(0, 1)", hypotheses={"flat": {"w": "b"}})
    assert analysis.varied(analysis.config.hypotheses["flat"]).rows_used == analysis.rows_used == 6
