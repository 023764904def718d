"""A level that the fit does not have is one level wherever a question mentions it, and has its own row's prior."""

import numpy as np
import pandas as pd
import pytest

import bayesmodels as bm
from bayesmodels.inference.posterior import Posterior
from bayesmodels.results.draws import evaluate
from bayesmodels.results.predict import Prediction
from tests.unfitted import answers, load, values_of

DATA = pd.DataFrame({"x": np.arange(12.0), "g": list("abcd") * 3, "size": [1, 1, 9, 9] * 3, "y": 1.5})
PRIORS = [
    "f = u[g] + 0 * x\nu[g] ~ Normal(0, s * size)",
    "f[g] ~ Spline(x, bend=s * size, period=20)",
    "f[g] ~ GP(x, sd=s * size, length=2)",
]
"""Each has the sd `s * size` at any point."""


def study(prior, tmp_path, **tables):
    for name, labels in tables.items():
        pd.DataFrame({"g": labels, "x": 3.3, "size": 1}).to_csv(tmp_path / f"{name}.csv", index=False)
    files = {name: str(tmp_path / f"{name}.csv") for name in tables}
    return load({"model": f"y ~ Normal(f, 1)\n{prior}\ns ~ HalfNormal(1)"} | ({"tables": files} if files else {}), DATA)


def sds(analysis, text):
    return [draws.std() for draws in answers(analysis, text, 3000).values()]


@pytest.mark.parametrize("prior", PRIORS)
def test_tables_share_an_unseen_group_if_they_share_its_label(prior, tmp_path):
    analysis = study(prior, tmp_path, now=["yew", "fir"], later=["fir", "yew", "ash"], apart=["elm", "box"])
    for other, unshared in {"sum(f, over=later)": 1, "sum(f, over=apart)": 4, "f(g=new, x=3.3, size=1)": 3}.items():
        assert sds(analysis, f"sum(f, over=now) - {other}") == pytest.approx([np.sqrt(unshared)], rel=0.06)


@pytest.mark.parametrize("prior", PRIORS)
def test_a_new_group_has_the_prior_of_each_row_or_setting(prior, tmp_path):
    analysis = study(prior, tmp_path)
    for text in ("f(g=new, x=3.3, size=[1, 9])", "mean(f(g=new, x=3.3), by=size)"):
        assert sds(analysis, text) == pytest.approx([1, 9], rel=0.06)


@pytest.mark.parametrize("prior", PRIORS)
def test_a_fitted_group_cannot_take_another_prior(prior, tmp_path):
    analysis, rows = study(prior, tmp_path), pd.DataFrame({"g": ["a", "yew"], "x": 3.3, "size": 9})
    with pytest.raises(bm.InputError, match="a fitted `g` has another `size`"):
        Prediction(analysis, Posterior("exact", "", 1, values_of(analysis.model, {})), rows, 0)


@pytest.mark.parametrize(
    ("rows", "new", "variances"),
    [
        ({"g": ["yew", "yew", "a"], "rival": ["fir", "yew", "fir"]}, [], [2, 0, 1]),
        ({"g": ["a", "b"], "rival": ["b", "b"]}, ["team"], [2, 0]),
        ({"g": ["a", "b"]}, ["team"], [2, 2]),
    ],
)
@pytest.mark.parametrize("prior", ["Normal(0, s)", "GP(x, sd=s, length=2)"])
def test_two_columns_of_one_index_name_unseen_levels_apart(prior, rows, new, variances):
    keys = {"model": f"y ~ Normal(f[g] - f[rival], 1)\nf[team] ~ {prior}\ns ~ HalfNormal(1)"}
    analysis = load(keys | {"indices": {"team": ["g", "rival"]}}, DATA.assign(rival=np.roll(DATA["g"], 1)))
    posterior = Posterior("exact", "", 1, values_of(analysis.model, {}, 3000))
    table = Prediction(analysis, posterior, pd.DataFrame(rows).assign(x=4), 0, new=new).table
    assert list(table["y_expected_sd"] ** 2) == pytest.approx(variances, rel=0.1)


@pytest.mark.parametrize("has_column", [True, False])
def test_a_new_group_has_an_effect_for_each_level_that_is_picked(has_column, tmp_path):
    pd.DataFrame({"g": ["yew"], "size": 1}).iloc[:, : 1 + has_column].to_csv(tmp_path / "grid.csv", index=False)
    text = "y ~ Normal(u, 1)\nu[g, size] ~ Normal(0, s)\ns ~ HalfNormal(1)"
    analysis = load({"model": text, "tables": {"grid": str(tmp_path / "grid.csv")}}, DATA)
    assert sds(analysis, "sum(u[g, 1] - u[g, 9], over=grid)") == pytest.approx([np.sqrt(2)], rel=0.06)
    if has_column:
        assert sds(analysis, "sum(u[g, 1] - u, over=grid)") == [0]


@pytest.mark.parametrize("prior", ["Poisson(s * area)", "Gamma(shape=s * area, rate=1)"])
def test_an_unseen_level_is_drawn_once_however_it_is_reached(prior, tmp_path):
    grid = pd.DataFrame({"g": ["yew", "fir", "elm"], "size": 1, "area": [2, 3, 4], "cut": [0, 3, 4]})
    grid.to_csv(tmp_path / "grid.csv", index=False)
    text = f"y ~ Normal(m, 1)\nm = 1 * u\nu[g, size] ~ {prior}\ns ~ HalfNormal(1)"
    analysis = load({"model": text, "tables": {"grid": str(tmp_path / "grid.csv")}}, DATA.assign(area=DATA["size"]))
    variances = {"u": 9, "u - u[g, 1]": 0, "u - u[g, 9]": 18, "m - m(area=where(cut > 0, area, 1e-9))": 2}
    for term, variance in variances.items():
        (part,) = analysis.question(f"sum({term}, over=grid)").parts
        draws = evaluate(analysis.model, values_of(analysis.model, {}, 3000), part.expr)
        assert draws.var() == pytest.approx(variance, rel=0.15)


def test_a_gp_that_is_fitted_at_one_point_is_drawn_at_others():
    analysis = load({"model": "y ~ Normal(f(x=3), 1)\nf ~ GP(x, sd=1, length=0.01)"}, DATA)
    assert sds(analysis, "sum(f)") == pytest.approx([np.sqrt(11)], rel=0.06)


def test_a_curve_has_no_value_too_far_out_to_be_placed(tmp_path):
    with np.errstate(all="ignore"):
        assert np.isnan(sds(study("f ~ Spline(x, trend=1, bend=s)", tmp_path), "f(x=1e300)")).all()


def test_a_prediction_takes_the_title_of_no_column_or_definition_in_silence():
    text = "y ~ Normal(m * x, y_sd)\nm ~ Normal(0, 1)\ny_expected = 2 * m * x"
    analysis = load({"model": text}, DATA.assign(y_sd=DATA["size"]))
    posterior = Posterior("exact", "", 1, values_of(analysis.model, {}, 3000))
    table = Prediction(analysis, posterior, pd.DataFrame({"x": [2], "y_sd": [0.5], "y_mean": [7]}), 0).table
    assert list(table.loc[0, ["y_sd_given", "y_expected_mean"]]) == [0.5, 2]
    assert list(table.loc[0, ["y_mean", "y_sd"]]) == pytest.approx([2, 0.5], abs=0.04)
    assert [note.split()[0] for note in table.attrs["notes"]] == ["`y_expected`", "`y_sd`"]
