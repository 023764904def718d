"""A site's own column, in a file that has a row for each visit."""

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
