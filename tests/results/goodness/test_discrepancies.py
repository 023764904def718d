"""Each statistic against a loop over sites, histories and states, or a closed form."""

from collections import Counter
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

from bayesmodels.results.goodness.statistic import Statistic, as_ratio, steady_mean
from tests.results.goodness.at_values import checks, failed

PRIORS = "\npsi ~ Beta(1, 1)\np ~ Beta(1, 1)"
OCCUPANCY = "z[site] ~ Bernoulli(psi)\ny ~ Bernoulli(z * p)" + PRIORS


def visits(seed, missed=0.15, **counts):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(product(*map(range, counts.values())), columns=list(counts))
    rows = rows.assign(y=1 * (rng.random(len(rows)) < 0.3), wind=rng.normal(size=len(rows)))
    return rows[rng.random(len(rows)) >= missed].sample(frac=1, random_state=seed)


def by_hand(rows, chance_of, within=()):
    """`chance_of(site's rows, history)`. Cohorts are the sites with the same visits."""
    seen, expected = Counter(), Counter()
    for (_, *stratum), own in rows.sort_values("visit").groupby(["site", *within]):
        cohort = *stratum, tuple(own["visit"])
        seen[cohort, tuple(own["y"])] += 1
        for history in product((0, 1), repeat=len(own)):
            expected[cohort, history] += chance_of(own, np.array(history))
    return sum((seen[key] - mean) ** 2 / mean for key, mean in expected.items())


def if_occupied(psi, p, history):
    return psi * np.prod(np.where(history, p, 1 - p)) + (1 - psi) * (not history.any())


@pytest.mark.parametrize("seed", range(3))
def test_mackenzie_bailey_with_missed_visits_and_a_predictor_at_each_draw(seed):
    rows = visits(seed, site=30, visit=2 + seed)
    model = "z[site] ~ Bernoulli(psi)\ny ~ Bernoulli(z * inv_logit(b * wind))\npsi ~ Beta(1, 1)\nb ~ Normal(0, 1)"
    table = checks(model, rows, psi=[0.6, 0.8], b=[0.5, -1])
    each = [
        by_hand(rows, lambda own, history, psi=psi, b=b: if_occupied(psi, expit(b * own["wind"].values), history))
        for psi, b in ((0.6, 0.5), (0.8, -1))
    ]
    assert table.loc["MacKenzie-Bailey", "observed"] == pytest.approx(np.mean(each))


def test_mackenzie_bailey_adds_up_the_seasons():
    rows = visits(0, site=20, year=3, visit=2)
    model = "z[site, first] ~ Bernoulli(psi)\nz[site, year] ~ Bernoulli(where(z[site, year - 1], 0.9, 0.3))\n"
    table = checks(model + "y ~ Bernoulli(z[site, year] * p)" + PRIORS, rows, psi=0.2, p=0.4)
    psi = [0.2, 0.42, 0.552]
    wanted = by_hand(rows, lambda own, history: if_occupied(psi[own["year"].iloc[0]], 0.4, history), ["year"])
    assert table.loc["MacKenzie-Bailey", "observed"] == pytest.approx(wanted)


def test_mackenzie_bailey_adds_up_the_species_over_nested_states():
    rows = visits(1, species=3, site=15, visit=2)
    model = "w[species] ~ Bernoulli(0.8)\nz[species, site] ~ Bernoulli(w[species] * psi)\n"
    table = checks(model + "y ~ Bernoulli(z[species, site] * p)" + PRIORS, rows, psi=0.5, p=0.4)
    wanted = by_hand(rows, lambda own, history: if_occupied(0.4, 0.4, history), ["species"])
    assert table.loc["MacKenzie-Bailey", "observed"] == pytest.approx(wanted)


def test_mackenzie_bailey_over_an_unknown_number_of_animals():
    rows, animals = visits(2, site=25, visit=3), np.arange(60)
    table = checks("N[site] ~ Poisson(m)\ny ~ Bernoulli(1 - 0.7^N)\nm ~ Gamma(2, 1)", rows, m=1.5)

    def chance_of(own, history):
        given = (1 - 0.7**animals) ** history.sum() * (0.7**animals) ** (len(history) - history.sum())
        return stats.poisson.pmf(animals, 1.5) @ given

    assert table.loc["MacKenzie-Bailey", "observed"] == pytest.approx(by_hand(rows, chance_of), rel=1e-5)


@pytest.mark.parametrize("law", ["Binomial(n, z * p)", "Binomial(z * n, p)"])
def test_mackenzie_bailey_on_totals(law):
    y, n = np.array([0, 0, 1, 3, 2, 0, 0, 4, 1, 0, 5, 2]), np.repeat([3, 5], 6)
    table = checks(f"z[site] ~ Bernoulli(psi)\ny ~ {law}" + PRIORS, {"site": range(12), "y": y, "n": n}, psi=0.6, p=0.4)
    wanted = 0
    for trials in (3, 5):
        totals = np.arange(trials + 1)
        expected = 6 * (0.6 * stats.binom.pmf(totals, trials, 0.4) + 0.4 * (totals == 0))
        wanted += stats.chisquare(np.bincount(y[n == trials], minlength=trials + 1), expected).statistic
    assert table.loc["MacKenzie-Bailey", "observed"] == pytest.approx(wanted)


def test_under_the_model_mackenzie_bailey_is_chi_squared():
    rng = np.random.default_rng(0)
    rows = visits(0, missed=0, site=400, visit=3).sort_values("site")
    rows["y"] = np.repeat(rng.random(400) < 0.6, 3) * (rng.random(1200) < 0.5)
    table = checks(OCCUPANCY, rows, draws=1000, psi=0.6, p=0.5)
    row = table.loc["MacKenzie-Bailey"]
    assert row["p_value"] == pytest.approx(stats.chi2.sf(row["observed"], 7), abs=0.05)
    assert [row["lower"], row["upper"]] == pytest.approx(stats.chi2.ppf([0.025, 0.975], 7), rel=0.15)
    assert table.loc["overdispersion", "observed"] == pytest.approx(row["observed"] / 7, rel=0.06)


def test_many_visits_are_judged_by_their_totals():
    rows = visits(0, missed=0, site=60, visit=12).sort_values("site")
    rows["y"] = 1 * (np.random.default_rng(0).random(720) < np.repeat([0, 0.1, 0.9] * 20, 12))
    assert {"MacKenzie-Bailey", "detections at a site"} <= failed(checks(OCCUPANCY, rows, psi=0.65, p=0.5))


def test_counts_are_set_against_their_expectation_over_the_hidden_number():
    rows = visits(0, site=30, visit=3)
    rows["y"], rows["x"] = np.random.default_rng(0).poisson(2, len(rows)), rows["site"] / 30
    model = "N[site] ~ Poisson(m * exp(x))\ny ~ Binomial(N, p)\nm ~ Gamma(2, 1)\np ~ Beta(1, 1)"
    table = checks(model, rows, m=[3, 6], p=[0.5, 0.2])
    y, expected = rows["y"].values, np.outer([1.5, 1.2], np.exp(rows["x"]))
    assert table.loc["chi-square", "observed"] == pytest.approx(((y - expected) ** 2 / expected).sum() / 2)
    assert table.loc["Freeman-Tukey", "observed"] == pytest.approx(((y**0.5 - expected**0.5) ** 2).sum() / 2)
    assert "MacKenzie-Bailey" not in table.index


def test_states_that_rest_on_each_other_are_averaged_over_the_replicates():
    y = np.random.default_rng(0).poisson(2, 40)
    model = "a[site] ~ Bernoulli(psi)\nb[site] ~ Bernoulli(0.1 + 0.8 * a)\ny ~ Poisson(1 + 4 * a * b)\npsi ~ Beta(1, 1)"
    table = checks(model, {"site": range(40), "y": y}, draws=1000, psi=0.5)
    assert table.loc["chi-square", "observed"] == pytest.approx(np.sum((y - 2.8) ** 2 / 2.8), rel=0.03)


def test_too_much_and_too_little_spread_get_different_advice():
    model = "y ~ Poisson(m)\nm ~ Gamma(2, 1)"
    clumped, even = (checks(model, {"y": y * 30}, m=5).loc["overdispersion"] for y in ([0, 10], [4, 5, 6]))
    assert clumped["misfit"] and clumped["observed"] == pytest.approx(5, rel=0.05)
    assert "NegativeBinomial" in clumped["advice"]
    assert even["misfit"] and even["p_value"] == 1 and "vary less" in even["advice"]


@pytest.mark.parametrize("rows", [1, 12])
def test_a_multinomial_is_judged_over_all_its_classes(rows):
    shares = np.array([0.5, 0.3, 0.2])
    counts = np.random.default_rng(0).multinomial(200, shares, rows)
    model = "(a, b, c) ~ Multinomial([0.5, p, 0.5 - p])\np ~ Uniform(0, 0.5)"
    table = checks(model, dict(zip("abc", counts.T)), draws=1000, p=0.3)
    row, wanted = table.loc["chi-square"], np.sum((counts - 200 * shares) ** 2 / (200 * shares))
    assert (row["outcome"], row["observed"]) == ("a, b, c", pytest.approx(wanted))
    assert row["p_value"] == pytest.approx(stats.chi2.sf(wanted, 2 * rows), abs=0.05)
    assert table.loc["Freeman-Tukey", "observed"] == pytest.approx(np.sum((counts**0.5 - (200 * shares) ** 0.5) ** 2))
    assert not failed(table)


def test_classes_are_tallied():
    model = "y ~ Categorical([0.5, p, 0.5 - p])\np ~ Uniform(0, 0.5)"
    row = checks(model, {"y": ["a"] * 40 + ["b"] * 38 + ["c"] * 22}, draws=1000, p=0.3).loc["class counts"]
    wanted = stats.chisquare([40, 38, 22], [50, 30, 20])
    assert row["observed"] == pytest.approx(wanted.statistic)
    assert row["p_value"] == pytest.approx(wanted.pvalue, abs=0.04)


def test_one_wild_draw_does_not_decide_the_overdispersion():
    observed, simulated = np.random.default_rng(0).chisquare(80, (2, 1000))
    observed[0] = 50_000
    ratio = as_ratio("overdispersion", Statistic("chi-square", observed, simulated, ""), "")
    assert steady_mean(ratio.observed) == pytest.approx(1, abs=0.02)
