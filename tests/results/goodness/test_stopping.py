"""Simulated surveys in which the detections decided the visits."""

import numpy as np
import pandas as pd
import pytest
from models import load

import bayesmodels as bm
from bayesmodels.results.simulation.stopping import stopped_outcomes

PRIORS = "z[site] ~ Bernoulli(psi)\npsi, p ~ Beta(1, 1)\n"
VISITS, TOTALS = PRIORS + "y ~ Bernoulli(z * p)", PRIORS + "y ~ Binomial(n, z * p)"


def survey(design, seed=0):
    rng = np.random.default_rng(seed)
    seen = 1 * ((rng.random((60, 4)) < 0.4) & (rng.random((60, 1)) < 0.6))
    is_made = {
        "removal": seen.cumsum(axis=1) == seen,
        "conditional": (np.arange(4) == 0) | (seen[:, :1] == 1),
        "late removal": ((seen.cumsum(axis=1) == seen) | (np.arange(4) < 2)) & (rng.random(seen.shape) < 0.97),
        "missed": rng.random(seen.shape) < 0.7,
        "uneven": np.arange(4) < rng.choice([1, 4], (60, 1)),
    }[design]
    return pd.DataFrame({"site": np.nonzero(is_made)[0], "y": seen[is_made], "n": 1})


@pytest.mark.parametrize("design", ["removal", "late removal", "conditional", "missed", "uneven"])
@pytest.mark.parametrize("seed", range(3))
def test_they_are_told_from_visits_that_were_missed(design, seed):
    rows, expected = survey(design, seed), ["y"] * (design not in ("missed", "uneven"))
    assert stopped_outcomes(load(VISITS, rows).model) == expected
    assert stopped_outcomes(load(TOTALS, rows.groupby("site", as_index=False).sum()).model) == expected


def test_they_are_neither_called_a_misfit_nor_planned_as_fixed(tmp_path):
    fit = bm.fit(analysis := load(VISITS, survey("removal")))
    assert bm.goodness_of_fit(fit).fits is None
    bm.write_report(fit, tmp_path / "report.html")
    assert "as in a removal design" in (tmp_path / "report.html").read_text(encoding="utf-8")
    with pytest.raises(bm.InputError, match="plans only fixed visits"):
        bm.design(analysis, {"site": [50]})


@pytest.mark.parametrize("seed", range(3))
def test_fewer_visits_may_be_planned_for_the_better_habitat(seed):
    rng, wet = np.random.default_rng(seed), np.arange(200) % 2
    site = np.repeat(range(200), 4 - wet)
    rows = pd.DataFrame({"site": site, "wet": wet[site]})
    rows["y"] = 1 * (rng.random(200) < 0.2 + 0.7 * wet)[site] * (rng.random(len(site)) < 0.5)
    model = "z[site] ~ Bernoulli(inv_logit(b * wet))\nb ~ Normal(0, 1)\ny ~ Bernoulli(z * 0.5)"
    assert stopped_outcomes(load(model, rows).model) == []
    assert stopped_outcomes(load(model, rows[rows.groupby("site").y.cumsum() == rows.y]).model) == ["y"]


@pytest.mark.parametrize(("link", "checked"), [(0, {"x", "y"}), (2, {"y"})])
def test_a_predictor_whose_blanks_follow_the_outcome_is_not_called_a_misfit(link, checked):
    rng = np.random.default_rng(0)
    y = (x := rng.normal(size=200)) + rng.normal(0, 0.5, 200)
    rows = pd.DataFrame({"y": y, "x": np.where(rng.logistic(size=200) < link * y - 1, np.nan, x)})
    found = bm.goodness_of_fit(bm.fit(load("y ~ Normal(b * x, 0.5)\nx ~ Normal(m, 1)\nb, m ~ Normal(0, 2)", rows)))
    assert found.fits and set(found.table["outcome"]) == checked
