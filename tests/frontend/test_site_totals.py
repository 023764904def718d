"""A site's own column, in a file that has a row for each visit."""

import re

import pandas as pd
import pytest
from models import load
from unfitted import answers

import bayesmodels as bm

VISITS = pd.DataFrame(
    {
        "site": list("AAABBC"),
        "region": list("NNNNNS"),
        "area": [2, 2, 2, 3, 3, 5],
        "quadrat": 4,
        "minutes": [10, 20, 10, 30, 20, 10],
        "count": [1, 1, 1, 0, 0, 1],
    }
)
MODEL = "N[site] ~ Poisson(rate)\ncount ~ Binomial(N, 0.5)\nrate ~ Gamma(2, 1)"
SEASONS = pd.DataFrame({"site": list("AABB"), "year": [1, 2, 1, 2], "area": [2, 2, 3, 3], "seen": [1, 0, 0, 1]})
CHAIN = """z[site, first] ~ Bernoulli(0.5)
z[site, year] ~ Bernoulli(where(z[site, year - 1], 0.8, 0.1))
seen ~ Bernoulli(0.7 * z[site, year])"""


@pytest.mark.parametrize(
    "question",
    [
        "sum(N) / sum(area)",
        "sum(N) / sum(quadrat)",
        "sum(N * area) / sum(area)",
        "mean(N) / mean(area)",
        "sum(N, by=region) / sum(area, by=region)",
        "sum(N, where=(region == N)) / sum(region == N)",
        "rate * sum(area)",
        "sum(rate * area)",
        "sum(area, where=(N > 0))",
        "mean(area, where=(N > 0))",
        "sum(N * area / sum(area))",
        "sum(1, where=(N > 1))",
        "sum(N) / sum(1)",
        "max(sum(N, by=region) / sum(area, by=region))",
        "sum(N, where=(N / area > sum(N) / sum(area)))",
    ],
)
def test_a_sites_column_is_not_counted_at_every_visit(question):
    with pytest.raises(bm.InputError, match="For once a site, add over=site"):
        load(MODEL, VISITS).question(question)


def test_nor_is_it_in_a_definition():
    with pytest.raises(bm.InputError, match="For once a site, add over=site"):
        load(MODEL + "\nwhole = sum(area)\ndensity = sum(N) / whole", VISITS)


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("sum(N) / sum(area, over=site)", 6 / 10),
        ("sum(N) / sum(area, over=row)", 6 / 17),
        ("sum(N) / sum(minutes)", 6 / 100),
        ("sum(count) / sum(N)", 4 / 6),
        ("mean(N) - sum(count) / sum(area)", 2 - 4 / 17),
        ("sum(N * area / sum(area, over=site))", 23 / 10),
        ("sum(N * (area - mean(area)))", 23 - 6 * 17 / 6),
        ("rate * sum(1)", 6),
        ("mean(N) / mean(quadrat)", 2 / 4),
        ("sum(area, where=(N > 1), over=site)", 8),
        ("sum(minutes, where=(N > 1))", 60),
        ("rate * sum(area, where=(minutes > 10))", 8),
        ("rate * sum(count) / sum(area)", 4 / 17),
        ("sum(N) / sum(area, where=(region == S))", 6 / 5),
    ],
)
def test_totals_that_are_clear(question, expected):
    assert answers(load(MODEL, VISITS), question, N=[1, 2, 3], rate=[1])["Q"][0] == pytest.approx(expected)


GLMM = """count ~ Poisson(density * area * effort)
density = u[site] * exp(b * (area - mean(area)))
effort = b * minutes
per_minute = u[site] * minutes
u[site] ~ Gamma(2, 1)
b ~ Gamma(2, 1)"""


@pytest.mark.parametrize(
    "question",
    [
        "sum(density * area)",
        "sum(density * area) / sum(area, over=site)",
        "sum(density[site] > 1)",
        "sum(density(area=2) * area)",
        "sum(density, by=region)",
        "max(sum(density * area, by=region))",
        "sum(density(area=4) * area) - sum(density(area=2) * area)",
        "mean(density) * sum(area)",
        "sum(u * effort(minutes=10))",
    ],
)
def test_nor_is_a_definition_that_only_sites_vary(question):
    with pytest.raises(bm.InputError, match=r"For once a site, (add|write)"):
        load(GLMM, VISITS).question(question)


def test_nor_is_a_scenario_that_is_defined_in_the_model():
    analysis = load(MODEL + "\nrestored = 2 * rate * area", VISITS)
    for question in ("sum(restored)", "sum(restored) - sum(N)"):
        with pytest.raises(bm.InputError, match="For once a site, add over=site"):
            analysis.question(question)


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("sum(density * area, over=site)", [23]),
        ("sum(density * area, over=row)", [33]),
        ("sum(density, by=site)", [3, 4, 3]),
        ("sum(per_minute)", [170]),
        ("sum(per_minute(minutes=1))", [10]),
        ("sum(count) / sum(density)", [0.4]),
        ("sum(per_minute) / sum(area)", [10]),
        ("sum(per_minute(minutes=1)) / sum(area)", [10 / 17]),
        ("mean(sum(1, by=site))", [2]),
        ("max(sum(1, by=site) + u - mean(u))", [2]),
        ("max(area / mean(area) + u - mean(u))", [5 / (17 / 6) + 1]),
        ("mean(u) - density(site=A, area=2)", [1]),
    ],
)
def test_totals_of_definitions_that_are_clear(question, expected):
    found = answers(load(GLMM, VISITS), question, u=[1, 2, 3], b=[0])
    assert [draws[0] for draws in found.values()] == pytest.approx(expected)


def test_a_years_total_does_not_leave_out_the_sites_that_were_not_surveyed():
    model = "z[site, year] ~ Bernoulli(psi)\nlogit(psi) = b * year\nseen ~ Bernoulli(z / 2)\nb ~ Normal(0, 1)"
    analysis = load(model, SEASONS[:3])
    for question in (
        "sum(z(year=2))",
        "sum(z(year=2), over=site)",
        "sum(psi(year=2) * area)",
        "sum(z(year=[1, 2]))",
        "sum(area, where=z(year=2), over=site)",
    ):
        with pytest.raises(bm.InputError, match="would leave out each site that has no row for that `year`, as `B`"):
            analysis.question(question)
    clear = {"sum(z(year=1))": 2, "sum(z, where=(year == 2))": 1, "sum(z[site, 2])": 1, "sum(z(site=B))": 1}
    clear["sum(z(year=2), where=(area < 3))"] = 1
    assert {text: answers(analysis, text, z=[1, 1, 1], b=[0])["Q"][0] for text in clear} == clear
    filled = load(model, SEASONS.assign(seen=[1, 0, 0, None]))
    assert answers(filled, "sum(z(year=2))", z=[1, 1, 1, 1], b=[0])["Q"][0] == 2


def test_the_plate_that_a_refusal_offers_counts_each_site_once_a_year(tmp_path):
    SEASONS[["site", "area"]].drop_duplicates().to_csv(tmp_path / "sites.csv", index=False)
    pd.concat([SEASONS.drop(columns="area")] * 2).to_csv(tmp_path / "visits.csv", index=False)
    analysis = load(CHAIN, [str(tmp_path / "sites.csv"), str(tmp_path / "visits.csv")])
    with pytest.raises(bm.InputError, match=r"For once a site and year, add over=\[site, year\]"):
        analysis.question("sum(area, where=(z == 1), by=year)")
    found = answers(analysis, "sum(area, where=(z == 1), by=year, over=[site, year])", z=[1, 0, 1, 1])
    assert [draws[0] for draws in found.values()] == [5, 3]


def test_a_years_total_is_not_held_against_the_area_of_all_years():
    analysis = load(CHAIN, SEASONS)
    with pytest.raises(bm.InputError, match="For once a site, add over=site"):
        analysis.question("sum(z * area, by=year) / sum(area)")
    with pytest.raises(bm.InputError, match="For once a site, add over=site"):
        analysis.question("sum(z(year=2) * area, over=site) / sum(area)")
    with pytest.raises(bm.InputError, match="For once a site, add over=site"):
        analysis.question("sum(area, where=z(year=2))")
    for question in ("sum(z * area, by=year) / sum(area, by=year)", "sum(z * area) / sum(area)"):
        assert all(share[0] == 1 for share in answers(analysis, question, z=[1, 1, 1, 1]).values())


@pytest.mark.parametrize(
    ("question", "over"),
    [
        ("sum(z, by=year) / sum(1, by=year{})", "[site, year]"),
        ("sum(z * area, where=(year == 2)) / sum(area{})", "site"),
        ("sum(z * area, where=(year == 2)) / sum(area, where=(year == 2){})", "[site, year]"),
    ],
)
def test_the_plate_that_is_offered_makes_a_share_of_one(question, over):
    analysis = load(CHAIN, pd.concat([SEASONS] * 3, ignore_index=True))
    with pytest.raises(bm.InputError) as refusal:
        analysis.question(question.format(""))
    assert f"add over={over} to it" in str(refusal.value)
    found = answers(analysis, question.format(f", over={over}"), z=[1, 1, 1, 1])
    assert {draws[0] for draws in found.values()} == {1}


def test_a_count_of_each_years_visits_is_no_mistake():
    analysis = load(CHAIN, pd.concat([SEASONS] * 3, ignore_index=True))
    assert answers(analysis, "mean(sum(1, by=year))", z=[1, 1, 1, 1])["Q"][0] == 6


def test_a_landscapes_total_is_not_held_against_the_surveys_area(tmp_path):
    pd.DataFrame({"area": [10, 30]}).to_csv(tmp_path / "grid.csv", index=False)
    model = "count ~ Poisson(rate * area)\nrate ~ Gamma(2, 1)"
    analysis = load(model, VISITS, tables={"grid": str(tmp_path / "grid.csv")})
    with pytest.raises(bm.InputError, match="Add over=grid"):
        analysis.question("sum(rate * area, over=grid) / sum(area)")
    assert answers(analysis, "sum(rate * area, over=grid) / sum(area, over=grid)", rate=[3])["Q"][0] == 3


def test_the_species_of_one_site_are_not_added_up_over_all_sites():
    data = pd.DataFrame({"site": list("AABB") * 2, "species": list("uvuv") * 2, "area": [2, 2, 3, 3] * 2, "seen": 1})
    model = "z[site, species] ~ Bernoulli(psi)\npsi = a[species] * area / 10\nseen ~ Bernoulli(z / 2)"
    analysis = load(model + "\na[species] ~ Beta(1, 1)", data)
    with pytest.raises(bm.InputError, match="For one site, add over=species"):
        analysis.question("sum(psi(area=4))")
    with pytest.raises(bm.InputError, match="For once a site, add over=site"):
        analysis.question("sum(area, where=z(species=u))")
    with pytest.raises(bm.InputError, match="For once a site, add over=site"):
        analysis.question("sum(z, by=site) / sum(area, by=site)")
    expected = {
        "sum(psi(area=4), over=species)": 0.6,
        "sum(psi(area=4), over=[site, species])": 1.2,
        "sum(psi(area=2 * area))": 1.5,
        "mean(psi(area=4))": 0.3,
    }
    assert {text: answers(analysis, text, a=[0.5, 1])["Q"][0] for text in expected} == pytest.approx(expected)


def test_plots_within_sites_are_not_repeats_of_them():
    data = pd.DataFrame({"site": list("AABB"), "plot": list("pqrs"), "x": [1, 2, 3, 4], "cover": [1, 2, 3, 5], "y": 1})
    model = "z[site, plot] ~ Bernoulli(psi)\npsi = b * x * cover / 20\ny ~ Bernoulli(z / 2)\nb ~ Beta(1, 1)"
    assert answers(load(model, data), "sum(psi(x=2))", b=[1])["Q"][0] == pytest.approx(1.1)


MONITORED = pd.DataFrame(
    [
        {"site": site, "area": area, "forest": area / 7, "year": year, "wind": year % 3 + visit / 7, "count": 1}
        for site, area in zip("ABC", [2, 3, 5])
        for year in (2020, 2022)
        for visit in range(3)
    ]
)
EFFECTS = "count ~ Poisson(density * area)\nb ~ Normal(0, 1)\ndensity = "
TREND = "u[site] * exp(b * (year - 2020))\nu[site] ~ Gamma(2, 1)"


@pytest.mark.parametrize(
    "density",
    [TREND, "u[site] * v[year]\nu[site] ~ Gamma(2, b^2)\nv[year] ~ Gamma(2, 1)", "exp(b * forest * (year - 2020))"],
)
@pytest.mark.parametrize(
    "question",
    [
        "sum(density * area, by=year{})",
        "sum(density * area, where=(year == 2022){})",
        "sum(density(year=2022) * area{})",
        "sum(density * area, by=year{}) / sum(area, over=site) * 10",
    ],
)
def test_a_years_total_counts_a_site_once_however_site_and_year_enter(density, question):
    analysis = load(EFFECTS + density, MONITORED)
    with pytest.raises(bm.InputError) as refusal:
        analysis.question(question.format(""))
    over = re.search(r"over=(site|\[site, year\])", refusal.value.problems[0].fix)[0]
    values = {
        name: value for name, value in {"u": [1] * 3, "v": [1] * 2, "b": [0]}.items() if name in analysis.model.unknowns
    }
    assert {draws[0] for draws in answers(analysis, question.format(f", {over}"), **values).values()} == {10}


@pytest.mark.parametrize(
    ("density", "question", "over"),
    [
        ("exp(b * forest)", "sum(density * area)", "site"),
        ("u[site] * exp(b * wind)\nu[site] ~ Gamma(2, 1)", "sum(density(wind=0) * area)", "site"),
        (TREND, "sum(density, by=year)", r"\[site, year\]"),
        (TREND, "sum(density(year=2030))", "site"),
        (TREND, "sum(density(site=A))", "year"),
        (TREND, "mean(count(year=2030))", "site"),
    ],
)
def test_other_totals_that_would_count_each_visit(density, question, over):
    with pytest.raises(bm.InputError, match=f"over={over}"):
        load(EFFECTS + density, MONITORED).question(question)


def test_patients_who_are_alike_are_no_repeat_visits():
    data = pd.DataFrame({"ward": list("AB") * 6, "smokes": [0, 0, 1, 1] * 3, "days": [1, 2, 2] * 4, "y": 1})
    analysis = load("y ~ Poisson(rate * days)\nrate = u[ward] + smokes\nu[ward] ~ Gamma(2, 1)", data)
    expected = {"sum(rate)": 24, "sum(rate(smokes=0))": 18, "sum(rate * days)": 40}
    assert {text: answers(analysis, text, u=[1, 2])["Q"][0] for text in expected} == expected


@pytest.mark.parametrize(
    "question",
    [
        "mean(rate * area, over=grid) / mean(area)",
        "rate * sum(area > 9, over=grid) / sum(1)",
        "mean(rate, over=grid) * sum(area)",
    ],
)
def test_nor_is_any_other_figure_of_a_landscape_held_against_the_surveys(question, tmp_path):
    pd.DataFrame({"area": [10, 30]}).to_csv(tmp_path / "grid.csv", index=False)
    model = "count ~ Poisson(rate * area)\nrate ~ Gamma(2, 1)"
    with pytest.raises(bm.InputError, match="Add over=grid"):
        load(model, VISITS, tables={"grid": str(tmp_path / "grid.csv")}).question(question)


@pytest.mark.parametrize("one", ["density(site=each, year=2020)", "mean(density(site=each))"])
def test_an_answer_is_not_its_own_average(one):
    with pytest.raises(bm.InputError, match="not over the answers of a table"):
        load(EFFECTS + TREND, MONITORED).question(f"P({one} > mean({one}))")


def test_bottles_are_not_counted_in_years_that_lacked_them():
    model = CHAIN.replace("0.7 * z[site, year]", "0.7 * dna") + "\ndna[{}] ~ Bernoulli(z / 2)"
    own, numbered = SEASONS.assign(bottle=list("pqrs")), SEASONS.assign(bottle=1)
    for question in ("sum(dna)", "mean(dna)", "sum(dna(year=1))", "sum(dna(site=A))"):
        with pytest.raises(bm.InputError, match=r"would count `dna\[A,1,q\]`, which has no row"):
            load(model.format("site, year, bottle"), own).question(question)
    for index, data in (("bottle", own), ("site, year, bottle", numbered)):
        assert answers(load(model.format(index), data), "sum(dna)", z=[1] * 4, dna=[1] * 4)["Q"][0] == 4


@pytest.mark.parametrize(
    "question",
    ["sum(count(year=2030))", "density(year=2030) * sum(area)", "mean(density, by=year) * sum(area)"],
)
def test_totals_of_a_model_that_has_no_sites(question):
    with pytest.raises(bm.InputError, match="For once a site"):
        load(EFFECTS + "exp(b * (year - 2020))", MONITORED).question(question)


@pytest.mark.parametrize(
    ("name", "times"),
    [("week", [0, 4, 12]), ("t", [0, 0.5, 2]), ("phase", ["a", "b", "c"]), ("year", ["Y1", "Y2", "Y3"])],
)
def test_a_patient_counts_once_at_one_follow_up(name, times):
    data = pd.DataFrame({"patient": list("AAABBB"), name: times * 2, "y": 1.0})
    analysis = load(f"y ~ Normal(u[patient] + ({name} == {times[2]}), 1)\nu[patient] ~ Normal(0, 1)", data)
    with pytest.raises(bm.InputError, match="over=patient"):
        analysis.question(f"sum(y({name}={times[2]}) > 9)")


def test_a_site_does_not_get_the_forest_of_the_others():
    analysis = load(EFFECTS + "u[site] + b * forest\nu[site] ~ Gamma(2, b^2)", MONITORED)
    with pytest.raises(bm.InputError, match="each site has its own `forest`"):
        analysis.question("mean(density(site=A))")
    assert answers(analysis, "mean(density(site=B, forest=1))", b=[3])["Q"][0] == 5
    assert analysis.question("mean(density(site=new))")


@pytest.mark.parametrize(
    "question", ["P(b > mean(b))", "mean(max(b, 0)) - max(mean(b), 0)", "u(site=each) / exp(mean(log(u(site=each))))"]
)
def test_a_mean_is_not_taken_for_one_over_the_posterior_or_the_answers(question):
    with pytest.raises(bm.InputError, match="`mean` runs over rows or levels"):
        load(EFFECTS + TREND, MONITORED).question(question)


def test_nests_of_one_year_are_not_counted_in_the_others():
    model = "x[first] = 0\nx[year] ~ Normal(x[year - 1], 1)\n"
    model += "z[year, nest] ~ Bernoulli(inv_logit(x))\nseen ~ Bernoulli(z / 2)"
    with pytest.raises(bm.InputError, match="index by nest alone"):
        load(model, SEASONS.assign(nest=list("pqrs"))).question("sum(z, by=year)")
    assert load(model.replace("nest", "site"), SEASONS[:3]).question("sum(z, by=year)")


def test_an_area_without_data_counts_in_both_halves_of_a_rate():
    data = pd.DataFrame({"site": list("ABC"), "area": [2, 3, 5], "count": [1, 2, None]})
    analysis = load("count ~ Poisson(rate * area)\nrate[site] ~ Gamma(2, 1)", data)
    with pytest.raises(bm.InputError, match="leaves out `C`"):
        analysis.question("sum(rate * area) / sum(area)")
    assert answers(analysis, "sum(rate * area) / sum(area, over=site)")["Q"][0] == 2.3


def test_a_list_of_settings_is_not_averaged_by_mean():
    with pytest.raises(bm.InputError, match="not over the answers of a table"):
        load(EFFECTS + TREND, MONITORED).question("density(site=A, year=2020) - mean(density(site=[B, C], year=2020))")
