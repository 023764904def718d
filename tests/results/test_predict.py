"""Predictions, and that each family fits, simulates, scores its rows and answers questions."""

import numpy as np
import pandas as pd
import pytest
from models import GROUPS, groups, load
from scipy import stats

import bayesmodels as bm
from bayesmodels.inference.posterior import Posterior
from bayesmodels.results.predict import Prediction


def test_predictions_keep_the_scaling_and_separate_an_observation_from_its_expectation():
    fit = bm.fit(load("y ~ Normal(b * standardize(x), 2)\nb ~ Flat()", {"x": [10, 20, 30], "y": [-3.0, 0, 3]}))
    row = fit.predict(pd.DataFrame({"x": [40], "note": ["kept"]})).iloc[0]
    assert row["note"] == "kept"
    assert row[["y_expected_mean", "y_expected_sd", "y_mean", "y_sd"]].tolist() == pytest.approx(
        [6, 8**0.5, 6, 12**0.5], abs=0.1
    )


def test_an_unseen_group_is_drawn_and_a_seen_one_is_not():
    fit = bm.fit(load(GROUPS, groups()))
    table, values = fit.predict(pd.DataFrame({"g": ["3", "elsewhere"], "x": 0})), fit.result.values
    assert table["y_expected_sd"].tolist() == pytest.approx(
        [values["u"][:, 3].std(), np.sqrt(values["a"].var() + np.mean(values["tau"] ** 2))], rel=0.06
    )
    with pytest.raises(bm.InputError, match="lack `x`"):
        fit.predict(pd.DataFrame({"g": [1]}))


def test_an_unseen_label_is_an_error_where_groups_share_no_prior():
    fit = bm.fit(load("y ~ Normal(a[soil], 1)\na[soil] ~ Normal(0, 9)", {"soil": ["clay", "sand"], "y": [1.0, 2]}))
    with pytest.raises(bm.InputError, match=r"row 2 \(`snad`\)[\s\S]*sand"):
        fit.predict(pd.DataFrame({"soil": ["clay", "snad"]}))


@pytest.mark.parametrize(
    ("mean", "fitted", "clear", "unclear", "message"),
    [
        ("b * (x <= 0.3)", [0.2, 0.4], 0.3, 0.1 * 3, "misses 0.3 only by a rounding error"),
        ("b * low\nlow = 0.3 >= x", [0.2, 0.4], 0.3, 0.1 * 3, "misses 0.3 only by a rounding error"),
        ('b * (x <= "2020-05-02")', ["2020-05-01 09:00", "2020-05-03 09:00"], "2020-05-02", "2020-05-02 09:00", "day"),
    ],
)
def test_new_rows_that_miss_a_limit_only_seemingly_are_refused(mean, fitted, clear, unclear, message):
    analysis = load(f"b ~ Normal(0, 9)\nmu = {mean}\ny ~ Normal(mu, 1)", {"x": fitted, "y": [2.0, 0]})
    posterior = Posterior("exact", "", 1, {"b": np.full((10, 1), 2.0)})
    assert Prediction(analysis, posterior, pd.DataFrame({"x": [clear]}), 0).table["y_expected_mean"][0] == 2
    with pytest.raises(bm.InputError, match=message):
        Prediction(analysis, posterior, pd.DataFrame({"x": [unclear]}), 0)


def test_the_expectation_of_a_log_outcome_is_on_its_own_scale():
    fit = bm.fit(load("log(y) ~ Normal(m, 1)\nm ~ Normal(2, 1e-6)", {"y": [7.0]}))
    assert fit.predict(pd.DataFrame({"id": [1]}))["y_expected_mean"][0] == pytest.approx(
        stats.lognorm(1, scale=np.e**2).mean(), rel=1e-4
    )


FAMILIES = {
    "hurdle": (
        "y ~ Hurdle(q, Gamma(mean=m, shape=3))\nq ~ Beta(2, 2)\nm ~ LogNormal(1, 1)",
        {"q": 0.3, "m": 4},
        [0, 1],
    ),
    "ordered": (
        "y ~ Ordered(b * x, c)\nc ~ Normal(0, 2)\nb ~ Normal(0, 1)",
        {"b": 1, "c[1]": -1, "c[2]": 0.5},
        [1, 2, 3],
    ),
    "categorical": (
        "y ~ Categorical(logits=[0, a, b * x])\na, b ~ Normal(0, 2)",
        {"a": 0.5, "b": -1},
        ["oak", "ash", "elm"],
    ),
    "measured": (
        "y ~ Normal(t[row], 0.5)\nt[row] ~ Normal(b * x, s)\nb ~ Normal(0, 2)\ns ~ HalfNormal(2)",
        {"b": 1, "s": 1.5},
        [0.5],
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize(("model", "truth", "values"), FAMILIES.values(), ids=FAMILIES)
def test_a_family_recovers_the_values_that_its_data_were_simulated_from(model, truth, values):
    design = load(model, {"x": np.linspace(-2, 2, 240), "y": np.resize(values, 240)})
    fit = bm.fit(bm.load(design, bm.simulate(design, truth).frames))
    estimates, logs = fit.summary.loc[list(truth)], next(iter(fit.posterior["log_likelihood"].data_vars.values()))
    assert fit.trustworthy, fit.problems
    assert np.all(np.abs(estimates["mean"] - list(truth.values())) < 3.5 * estimates["sd"])
    assert logs.shape[2] == 240
    assert np.isfinite(logs).all()
    new = "y(x=1, row=new)" if "row" in model else "y(x=1)" if "x" in model else "y()"
    assert 0 < fit.ask(f"P({new} {'==' if 'oak' in values else '>'} {values[0]!r})").mean < 1


@pytest.mark.slow
def test_a_table_of_sites_gives_the_definitions_that_live_at_a_site():
    model = "z[site] ~ Bernoulli(psi)\nlogit(psi) = k * forest\nseen ~ Bernoulli(z[site] * effort)\nk ~ Normal(2, 1e-6)"
    fit = bm.fit(load(model, {"site": [1, 1, 2], "forest": [0, 0, 1], "effort": [0.3, 0.5, 0.5], "seen": [0, 1, 0]}))
    psi = stats.logistic.cdf(-2)
    assert fit.predict(pd.DataFrame({"forest": [-1.0]}))["psi_mean"][0] == pytest.approx(psi, abs=1e-5)
    visit = fit.predict(pd.DataFrame({"site": ["unseen"], "forest": -1.0, "effort": 0.5}))
    assert visit["seen_expected_mean"][0] == pytest.approx(psi / 2, abs=0.01)


def test_angles_are_predicted_on_the_datas_own_turn_of_the_circle():
    for angles, start in (([3.0, -3.0], -np.pi), ([0.1, 6.2], 0)):
        fit = bm.fit(load(f"y ~ VonMises({angles[0]}, k)\nk ~ Choice([2, 3])", {"y": angles}))
        assert fit.ask(f"P({start} <= y() <= {start} + 2 * pi)").mean == 1


def test_classes_that_are_words_get_chances_and_no_mean():
    fit = bm.fit(load("y ~ Categorical([1, k])\nk ~ Choice([3])", {"y": ["bus", "car"]}))
    assert fit.predict(pd.DataFrame({"id": [1]}))["y_p_car_mean"][0] == pytest.approx(0.75)
    with pytest.raises(bm.InputError, match="no mean"):
        fit.ask("y()")


@pytest.mark.slow
@pytest.mark.parametrize("mean", ["m", "m + b * x\nb ~ Normal(0, 0.001)"])
def test_directions_on_either_side_of_north_average_to_north(mean):
    half = np.abs(np.random.default_rng(0).vonmises(0, 8, 15))
    data = {"y": np.r_[half, 2 * np.pi - half], "x": np.tile([0.0, 1.0, 2.0], 10)}
    fit = bm.fit(load(f"y ~ VonMises(mu, 8)\nmu = {mean}\nm ~ Uniform(0, 2 * pi)", data))
    sd = stats.vonmises_line(8 * 2 * np.cos(half).sum()).std()  # the posterior is a von Mises around north
    new = fit.predict(pd.DataFrame({"x": [1.0]})).iloc[0]
    asked = fit.ask("mu(x=1)" if "x" in mean else "mu")
    found = [fit.summary.loc["m", ["mean", "sd"]], (asked.mean, asked.sd), new[["y_expected_mean", "y_expected_sd"]]]
    for direction, spread in found:
        assert np.cos(direction) > np.cos(0.15 * sd)
        assert spread == pytest.approx(sd, rel=0.1)
    assert np.cos(new["y_mean"]) > 0.99


def test_decimal_commas_in_new_data_are_written_back_as_numbers(tmp_path):
    (tmp_path / "new.csv").write_text("x;note\n10,5;a, b\n2;c\n")
    fit = bm.fit(load("y ~ Normal(b * x, 2)\nb ~ Flat()", {"x": [1, 2], "y": [1.0, 2]}))
    assert fit.predict(tmp_path / "new.csv")[["x", "note"]].values.tolist() == [[10.5, "a, b"], [2, "c"]]
