"""Shares, scaled effects and lagged definitions, at other values and in new rows. The unknowns are given."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from unfitted import answers, load, values_of

from bayesmodels.errors import InputError
from bayesmodels.inference.posterior import Posterior
from bayesmodels.results.predict import Prediction

COSTS = np.array([[1.0, 2, 4], [3, 1, 2]])
DATA = pd.DataFrame(
    {"trip": np.repeat(["A", "B"], 3), "mode": ["bus", "car", "rail"] * 2, "cost": COSTS.ravel(), "y": [1, 0, 0] * 2}
)
CHOICE = "y ~ Bernoulli(p)\nw = exp(-b * cost)\np = w / sum(w, by=trip)\nb ~ Normal(0, 1)"


def predicted(analysis, rows, draws=1, **options):
    posterior = Posterior("given", "", 1, values_of(analysis.model, {}, draws))
    return Prediction(analysis, posterior, rows, 0, **options).table


def test_a_setting_reaches_the_sum_of_a_share():
    analysis = load({"model": CHOICE}, DATA)
    found = answers(analysis, "mean(p(cost=where(mode == bus, 2 * cost, cost)), by=mode)")
    assert np.ravel(list(found.values())) == pytest.approx(softmax(-COSTS * [2, 1, 1], axis=1).mean(axis=0))
    with pytest.raises(InputError, match="one value in all the rows"):
        analysis.question("mean(p(cost=3))")


def test_a_share_is_predicted_for_a_whole_fitted_set():
    table = predicted(load({"model": CHOICE}, DATA), DATA[:2:-1])
    assert table["p_mean"].tolist() == pytest.approx(softmax(-COSTS[1, ::-1]))


@pytest.mark.parametrize("rows", [DATA[:2], DATA[:3].assign(cost=[5, 2, 4]), DATA[:3].assign(trip="C")])
def test_other_rows_do_not_take_the_fitted_sum(tmp_path, rows):
    rows.to_csv(tmp_path / "sets.csv", index=False)
    analysis = load({"model": CHOICE, "tables": {"sets": str(tmp_path / "sets.csv")}}, DATA)
    assert [title for title in predicted(analysis, rows) if title.endswith("_mean")] == ["w_mean"]
    with pytest.raises(InputError, match="runs over the fitted rows"):
        analysis.question("sum(p, over=sets)")
    found = answers(analysis, "sum(w, over=sets, by=[trip, mode]) / sum(w, over=sets, by=trip)")
    assert np.ravel(list(found.values())) == pytest.approx(softmax(-rows["cost"].to_numpy()))
    found = answers(analysis, "mean(w / sum(w, over=sets, by=trip), over=sets, by=mode)")
    assert np.ravel(list(found.values())) == pytest.approx(softmax(-rows["cost"].to_numpy()))


@pytest.mark.parametrize("effect", ["s * u * cost", "cost * u / s"])
def test_a_scaled_standard_effect_has_new_levels(effect):
    analysis = load({"model": f"y ~ Normal(mu, 1)\nmu = {effect}\nu[trip] ~ Normal(0, 1)\ns ~ HalfNormal(1)"}, DATA)
    row = pd.DataFrame({"trip": ["C"], "cost": 3})
    assert predicted(analysis, row, 4000)["mu_sd"][0] == pytest.approx(3, rel=0.05)
    assert predicted(analysis, row, average="trip")["mu_mean"][0] == 0


@pytest.mark.parametrize(("mean", "expected"), [("r - r[trip, step - 1]", 9 - 7 / 4), ("r[trip, step - 1]", 9)])
def test_a_definition_that_is_set_keeps_its_lag_beside_it(mean, expected):
    model = f"y ~ Normal(mu, 1)\nr = b * cost\nmu = {mean}\nb ~ Normal(0, 1)"
    analysis = load({"model": model}, DATA.assign(step=[1, 2, 3] * 2))
    assert answers(analysis, "mean(mu(r=9))")["Q"] == pytest.approx(expected)
