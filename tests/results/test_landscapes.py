"""Predictions over a landscape. The unknowns are given, so each has a closed form."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from models import load
from scipy.special import expit
from unfitted import values_of

import bayesmodels as bm
from bayesmodels.cli import main
from bayesmodels.inference.posterior import Posterior
from bayesmodels.results.draws import evaluate
from bayesmodels.results.places import places_of
from bayesmodels.results.predict import Prediction

VISITS = {"site": [1, 1, 2, 2], "forest": [0, 0, 2, 2], "wind": [1, 2, 3, 4], "seen": [0, 1, 0, 0]}
OWLS = """z[site] ~ Bernoulli(psi)
logit(psi) = b * forest
seen ~ Bernoulli(z[site] * p)
logit(p) = b * wind
b ~ Normal(0, 1)"""
COUNTS = """seen ~ Poisson(rate)
log(rate) = u[site] + forest
u[site] ~ Normal(m * forest, tau)
m ~ Normal(0, 1)
tau ~ HalfNormal(1)"""


def predicted(analysis, rows, average=(), new=(), **given):
    posterior = Posterior("given", "", 1, values_of(analysis.model, given, 4000))
    return Prediction(analysis, posterior, pd.DataFrame(rows), 0, average, new)


@pytest.mark.parametrize(("column", "name", "other"), [("forest", "psi", "p"), ("wind", "p", "psi")])
def test_a_table_gets_the_definitions_that_its_columns_allow(column, name, other):
    table = predicted(load(OWLS, VISITS), {column: [-1.0, 3]}, b=[0.5]).table
    assert table[f"{name}_mean"].tolist() == pytest.approx(expit([-0.5, 1.5]))
    assert f"{other}_mean" not in table
    assert [note.split("`")[1] for note in table.attrs["notes"]] == ["seen", other]


def test_a_definition_that_fails_does_not_stop_the_outcome():
    analysis = load("seen ~ Normal(b, 1)\nb ~ Normal(0, 1)\nresidual = seen - b\nlogged = b * log(wind)", VISITS)
    table = predicted(analysis, {"seen": [None, 1], "wind": [-1, np.e]}).table
    assert table["logged_lower"].tolist() == pytest.approx([np.nan, 1], nan_ok=True)
    assert "`residual` is left out" in table.attrs["notes"][0]


@pytest.mark.parametrize("sites", [{}, {"site": [1, 2]}])
def test_the_average_group_has_the_mean_effect_and_a_new_one_the_mean_rate(sites):
    rows, given = {"forest": [0.0, 1], **sites}, {"m": [0.5], "tau": [0.8]}
    typical = predicted(load(COUNTS, VISITS), rows, average="site", **given).table
    assert typical["rate_mean"].tolist() == pytest.approx(np.exp([0, 1.5]))
    unseen = predicted(load(COUNTS, VISITS), rows, new="site", **given).table
    assert unseen["rate_mean"].tolist() == pytest.approx(np.exp([0, 1.5]) * np.exp(0.32), rel=0.05)


@pytest.mark.parametrize(
    ("effect", "mean"),
    [
        ("u[site] ~ LogNormal(m, 1)\nm ~ Normal(0, 1)", np.exp(1.5)),
        ("u[site] ~ Normal(50, 9)", 1.5),
        ("u[site, wind] ~ Normal(50, 9)", 2),
        ("(v, u)[site] ~ MvNormal([3, 2 * m], sd=[m, m], corr=0.5)\nm ~ HalfNormal(1)", 2),
    ],
)
def test_the_average_is_that_of_a_learnt_prior_or_else_of_the_fitted_levels(effect, mean):
    analysis = load(f"seen ~ Normal(u, 1)\n{effect}", VISITS | {"wind": [1, 2, 1, 2]})
    assert predicted(analysis, {"wind": [1]}, average="site").table["seen_expected_mean"][0] == pytest.approx(mean)


def test_an_average_site_has_a_state_of_its_own():
    table = predicted(load(OWLS, VISITS), {"site": 1, "forest": [0], "wind": 0}, average="site", z=[1, 1]).table
    assert table["seen_expected_mean"][0] == pytest.approx(0.25, abs=0.015)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"average": "sit"}, "Did you mean `site`"),
        ({"average": "site", "new": "site"}, "both"),
        ({"new": "site"}, "nothing that these data allow"),
    ],
)
def test_an_option_with_no_effect_is_refused(options, reason):
    with pytest.raises(bm.InputError, match=reason):
        predicted(load(OWLS, VISITS), {"forest": [1]}, **options)


def test_a_fitted_site_with_other_land_does_not_get_the_fitted_state():
    rows = {"site": [1, 2, 3], "forest": [0.0001, 5, 5], "wind": 1}
    found = predicted(load(OWLS, VISITS), rows, b=[1], z=[1, 0])
    assert set(found.subjects) == {"psi", "p"}
    assert "in row 2, a fitted `site` has another `forest`" in found.notes[0]
    assert predicted(load(OWLS, VISITS), rows, new="site", b=[1]).table["seen_expected_mean"][1] == pytest.approx(
        expit(5) * expit(1), abs=0.01
    )
    same = predicted(load(OWLS, VISITS), rows | {"forest": [0.0001, 2, 5]}, b=[1], z=[1, 0])
    assert same.table["seen_expected_mean"][:2].tolist() == pytest.approx([expit(1), 0])


def test_a_total_over_a_grid_whose_cells_are_numbered_like_the_sites_is_refused(tmp_path):
    (tmp_path / "grid.csv").write_text("site,forest\n1,3\n2,2\n")
    with pytest.raises(bm.InputError, match="in row 2, a fitted `site` has another `forest`"):
        load(OWLS, VISITS, tables={"grid": str(tmp_path / "grid.csv")}, questions=["sum(z, over=grid)"])


def test_what_has_no_new_group_is_left_out_with_the_reason():
    model = "seen ~ Poisson(exp(a[site]) * p)\nlogit(p) = b * wind\na[site] ~ Normal(0, 1)\nb ~ Normal(0, 1)"
    with pytest.raises(bm.InputError, match="the prior of `a` is fixed"):
        predicted(load(model, VISITS), {"wind": [1]}, new="site")


@settings(max_examples=6)
@given(st.integers(1, 300), st.integers(1, 3))
def test_kept_draws_share_a_new_group_across_all_rows_but_not_their_noise(each, groups):
    analysis = load("seen ~ Normal(u, 5)\nu[site] ~ Normal(0, tau)\ntau ~ HalfNormal(1)", VISITS)
    draws = predicted(analysis, {"site": [f"g{n}" for n in range(groups)] * each}, tau=[1]).draws(1000)
    variances = draws.groupby("draw").sum().var()
    assert variances["seen_expected"] == pytest.approx(groups * each**2, rel=0.2)
    assert variances["seen"] == pytest.approx(groups * (each**2 + 25 * each), rel=0.2)


def test_kept_draws_lie_on_one_surface_however_many_rows_there_are():
    analysis = load("seen ~ Normal(f, 1)\nf ~ GP(wind, sd=2, length=1, kernel=exponential)", VISITS)
    places = np.linspace(100, 101, 300)  # too far from the data to learn from them
    prediction = predicted(analysis, {"wind": np.random.default_rng(0).permutation(places)})
    totals = prediction.draws(2000).groupby("draw")["f"].sum()
    assert totals.var() == pytest.approx(4 * np.exp(-np.abs(places - places[:, None])).sum(), rel=0.12)
    assert prediction.table["f_sd"].tolist() == pytest.approx([2] * 300, rel=0.06)


def test_a_wide_sheet_is_predicted_visit_by_visit_and_its_rows_are_not_the_fitted_sites():
    sheet = {"forest": [0, 2], "wind1": [1, 3], "wind2": [2, 4], "seen1": [0, 0], "seen2": [1, 0]}
    analysis = load(OWLS, sheet, wide={"seen": "seen*", "wind": "wind*"})
    rows = {"forest": [0, 1], "wind1": [0, 1], "wind2": [2, None], "wind3": [1, 1]}
    table = predicted(analysis, rows, b=[1], z=[1, 0]).table
    assert table[["site", "visit"]].agg("".join, axis=1).tolist() == ["11", "12", "13", "21", "23"]
    expected = expit([0, 0, 0, 1, 1]) * expit([0, 2, 1, 1, 1])
    assert table["seen_expected_mean"].tolist() == pytest.approx(expected, abs=0.025)
    named = predicted(analysis, rows | {"site": [2, 1], "forest": [2, 0]}, b=[1], z=[1, 0]).table
    assert named["seen_expected_mean"].tolist() == pytest.approx([0, 0, 0, expit(1), expit(1)])


def test_a_wide_sheets_visits_cannot_pass_for_others():
    sheet, wide = (
        {"wind1": [1, 3], "wind2": [2, 4], "seen1": [0, 0], "seen2": [1, 0]},
        {"seen": "seen*", "wind": "wind*"},
    )
    analysis = load("seen ~ Normal(b * visit + wind, 1)\nb ~ Normal(0, 1)", sheet, wide=wide)
    with pytest.raises(bm.InputError, match="`wind2` would be taken for visit 1, which in the fit is `wind1`"):
        predicted(analysis, {"wind2": [5]})
    table = predicted(
        analysis, {"wind.1": [None, None], "wind.2": [5, None], "wind.3": [7, None], "id": 1}, b=[10]
    ).table
    assert table["seen_expected_mean"].tolist() == [25, 37]
    assert "rows that have no other visit: 1 in all" in table.attrs["notes"][1]
    unnumbered = load("seen ~ Normal(b * wind, 1)\nb ~ Normal(0, 1)", sheet, wide=wide)
    assert predicted(unnumbered, {"wind2": [5]}).table["seen_expected_mean"].tolist() == [5]


@pytest.mark.parametrize("prior", ["Normal(3 * forest, 1)", "Cauchy(3 * forest, s)", "StudentT(s / 2, 3 * forest, 1)"])
def test_the_average_group_is_at_the_centre_of_its_own_rows_prior(prior):
    analysis = load(f"seen ~ Normal(u, s)\nu[site] ~ {prior}\ns ~ HalfNormal(1)", VISITS)
    assert predicted(analysis, {"forest": [1, 50]}, average="site").table["seen_expected_mean"].tolist() == [3, 150]
    table = predicted(analysis, {"forest": [1, 50]}, new="site").table
    assert table["seen_expected_median"].tolist() == pytest.approx([3, 150], abs=0.2)


def test_a_map_shows_only_what_has_one_value_at_each_place():
    rows = {"East": [1, 1, 2], "north": 0, "forest": [0, 0, 1], "wind": [1, 2, 3]}
    places = places_of(predicted(load(OWLS, VISITS), rows), ["east", "north"])
    assert (places.titles, places.x.tolist()) == (["psi"], [1, 2])
    with pytest.raises(bm.InputError, match="differ in `forest`, `wind`"):
        places_of(predicted(load(OWLS, VISITS), rows | {"forest": [0, 1, 2]}), ["East", "north"])


def test_a_map_leaves_out_what_is_held_the_same_everywhere():
    prediction = predicted(load(OWLS, VISITS), {"east": [0, 1], "north": 0, "forest": [0, 1], "wind": 2})
    assert places_of(prediction, ["east", "north"]).titles == ["psi"]


def test_the_command_writes_the_table_its_draws_and_its_map_as_one_set(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = "y ~ Normal(mu, 1)\nmu = b * x\nb ~ Normal(0, 1)"
    fit = bm.fit(load(model, {"x": [1, 2], "y": [1.0, 2]}, columns={"y": {"label": "Height", "unit": "m"}}))
    fit.save("fit")
    (tmp_path / "grid.csv").write_text("e;n;x\n0,5;0;1\n1,5;0;2\n0,5;1;3\n1,5;1;4\n")
    command = "predict fit grid.csv --out p.csv"
    done = CliRunner().invoke(main, f"{command} --draws 500 --coordinates e,n --figures svg")
    assert done.exit_code == 0, done.output
    assert "Height (m), expected: sd" in (tmp_path / "p-map.svg").read_text()
    assert pd.read_csv("p.csv")["e"].tolist() == [0.5, 1.5, 0.5, 1.5]
    draws = pd.read_csv("p-draws.csv", index_col=["draw", "row"])
    assert np.allclose(draws, fit.predict_draws("grid.csv", 500))
    assert draws.groupby("draw")["mu"].sum().std() == pytest.approx(10 / 6**0.5, rel=0.12)
    for wrong in ("--draws 0", "--coordinates e", "--coordinates e,up", "--figures pdf"):
        assert CliRunner().invoke(main, f"{command} {wrong}").exit_code == 2
    bm.write_predictions(fit, "grid.csv", "p.csv")
    assert [path.name for path in tmp_path.glob("p*")] == ["p.csv"]


@pytest.mark.parametrize(
    ("definition", "named"), [("b * wind", "wind"), ("b * a[soil]\na[soil] ~ Normal(0, 1)", "soil")]
)
def test_a_forecast_names_the_column_that_it_lacks(definition, named):
    model = f"x[first] ~ Normal(0, 1)\nx[year] ~ Normal(w[year - 1], 1)\nw = x + {definition}\ny ~ Normal(x, 1)"
    data = {"year": [1, 2], "wind": [3, 5], "soil": ["wet", "dry"], "y": [1, 2]}
    with pytest.raises(bm.InputError, match=f"`{named}` lies past the last step"):
        load(model + "\nb ~ Normal(0, 1)", data).question("x(year=5)")


def total_over(tmp_path, model, data, rows, term, **given):
    pd.DataFrame(rows).to_csv(tmp_path / "grid.csv", index=False)
    analysis = load(model, data, tables={"grid": str(tmp_path / "grid.csv")})
    (part,) = analysis.question(f"sum({term}, over=grid)").parts
    return evaluate(analysis.model, values_of(analysis.model, given, 4000), part.expr)


@pytest.mark.parametrize("labels", [{}, {"site": range(10, 30)}])
def test_a_setting_reaches_the_prior_of_a_tables_unseen_groups(labels, tmp_path):
    rows = {"forest": [0] * 20, "wind": 12} | labels
    for term, chance in {"seen(forest=2)": expit(2), "z(forest=2) - z": expit(2) - 0.5, "z(psi=0.1)": 0.1}.items():
        draws = total_over(tmp_path, OWLS.replace("b * wind", "wind + forest"), VISITS, rows, term, b=[1])
        assert [draws.mean(), draws.var()] == pytest.approx([20 * chance, 20 * chance * (1 - chance)], rel=0.07)
    with pytest.raises(bm.InputError, match="a fitted group keeps its value"):
        total_over(tmp_path, OWLS, VISITS, {"forest": 0, "site": [1, 10]}, "z(forest=2)")


@pytest.mark.parametrize("total", ["sum(psi * p, by=site)", "sum(z * p, over=row, by=site)"])
def test_a_fitted_sites_total_is_not_given_for_other_land(total):
    analysis = load(f"{OWLS}\ntotal = {total}", VISITS)
    assert "total_mean" in predicted(analysis, {"site": [1, 2], "forest": [0, 2], "wind": 9}, z=[0, 1]).table
    table = predicted(analysis, {"site": [1, 2], "forest": [1, 2]}).table
    assert "total_mean" not in table and "a fitted `site` has another `forest`" in table.attrs["notes"][-1]


def with_tables(tmp_path, model, data, **tables):
    for name, rows in tables.items():
        pd.DataFrame(rows).to_csv(tmp_path / f"{name}.csv", index=False)
    return load(model, data, tables={name: str(tmp_path / f"{name}.csv") for name in tables})


def answers(analysis, question, **given):
    (part,) = analysis.question(question).parts
    return evaluate(analysis.model, values_of(analysis.model, given, 1), part.expr, part.plate)[0].tolist()


def test_two_tables_are_matched_by_their_labels(tmp_path):
    grid, prices = {"county": list("AKK"), "wind": [1, 2, 3]}, {"county": list("KAB"), "cost": [10, 1, 1000]}
    analysis = with_tables(tmp_path, OWLS, VISITS, grid=grid, prices=prices)
    cost, wind = "mean(cost, over=prices, by=county)", "sum(b * wind, over=grid, by=county)"
    assert answers(analysis, f"sum(b * wind * {cost}, over=grid)", b=[1]) == [51]
    assert answers(analysis, f"{wind} - {cost}", b=[1]) == [0, -5]
    with pytest.raises(bm.InputError, match="has no level `B`"):
        analysis.question(f"{cost} - {wind}")
    with pytest.raises(bm.InputError, match="`county` is a column of `prices`"):
        analysis.question(f"sum(p * {cost})")


def test_a_tables_summary_by_site_serves_fitted_and_unseen_sites(tmp_path):
    model = "seen ~ Normal(mu, 1)\nmu = u[site] + wind * mean(rain, over=weather, by=site)"
    model += "\nu[site] ~ Normal(0, s)\ns ~ HalfNormal(1)"
    analysis = with_tables(tmp_path, model, VISITS, weather={"site": [1, 2, 7, 8], "rain": [1, 10, 70, 80]})
    given = {"u": [0, 0], "s": [1e-9]}
    assert answers(analysis, "sum(mu)", **given) == [73]
    table = predicted(analysis, {"site": [8, 2], "wind": 1}, **given).table
    assert table["mu_mean"].tolist() == pytest.approx([80, 10])
    with pytest.raises(bm.InputError, match="not known for an unseen level"):
        analysis.question("mu(site=new, wind=1)")


@pytest.mark.parametrize("area", ["2", "2 * width"])
def test_a_column_that_a_constant_would_hide_is_refused(area, tmp_path):
    model = f"seen ~ Poisson(rate * area)\nlog(rate) = b * wind\narea = {area}\nb ~ Normal(0, 1)"
    rows = {"wind": 0, "area": [2, 5]}
    analysis = with_tables(tmp_path, model, VISITS | {"width": [1] * 4}, grid=rows)
    assert "area" in analysis.further_tables["grid"].cells
    with pytest.raises(bm.InputError, match="the model defines `area`, here as 2,"):
        analysis.question("sum(rate * area, over=grid)")
    with pytest.raises(bm.InputError, match="the model defines `area`, here as 2,"):
        predicted(analysis, rows)
    assert predicted(analysis, rows | {"area": [2, 2]}).table["seen_expected_mean"].tolist() == [2, 2]


def test_a_column_that_a_definition_would_hide_is_refused(tmp_path):
    model = "seen ~ Poisson(exp(b) * area)\narea = (wind + 1) / 3\nb ~ Normal(0, 1)"
    rows = {"wind": [0, 5], "area": [0.33, 4]}
    analysis = with_tables(tmp_path, model, VISITS, grid=rows)
    with pytest.raises(bm.InputError, match="here as 2,"):
        analysis.question("sum(exp(b) * area, over=grid)")
    with pytest.raises(bm.InputError, match="here as 2,"):
        predicted(analysis, rows)
    agreeing = predicted(analysis, rows | {"area": [0.33, 2]}, b=0)
    assert agreeing.table["seen_expected_mean"].tolist() == pytest.approx([1 / 3, 2])


def test_a_table_of_which_nothing_is_read_is_saved_with_its_rows(tmp_path):
    analysis = with_tables(tmp_path, OWLS, VISITS, spare={"cost": [1, 2], "owner": "Ann"})
    assert analysis.further_tables["spare"].cells.shape == (2, 1)


SEASONS = {"site": [1, 1, 2, 2], "year": [1, 2, 1, 2], "forest": [0, 0, 2, 2], "rain": [5, 7, 5, 7]}
SEASONS |= {"mown": [1, 2, 3, 5], "seen": [0, 1, 0, 0]}
YEARLY = """z[site, year] ~ Bernoulli(invlogit(m))
m[site, year] = b * forest + rain + mown
seen ~ Bernoulli(z / 2)
b ~ Normal(0, 1)"""


@pytest.mark.parametrize("term", ["m(year=2)", "m[site, 2]"])
@pytest.mark.parametrize(
    ("rows", "total"),
    [
        ({"forest": [100, 200], "mown": 10, "rain": 6}, 334),
        ({"forest": [100, 200], "mown": 10, "site": [1, 9]}, 334),
        ({"forest": [100, 200], "site": [1, 2]}, 321),
        ({"forest": 100, "site": 1, "year": [1, 2], "mown": [10, 20], "rain": [30, 40]}, 320),
    ],
)
def test_picking_a_year_leaves_each_row_of_a_table_its_own_columns(term, rows, total, tmp_path):
    assert np.unique(total_over(tmp_path, YEARLY, SEASONS, rows, term, b=[1])).tolist() == [total]
    analysis = load(f"{YEARLY}\nlater = {term}", SEASONS)
    assert predicted(analysis, rows, b=[1]).table["later_mean"].sum() == total


def test_a_table_loses_no_row_but_those_whose_lag_is_before_the_first_step(tmp_path):
    model = f"{YEARLY}\nchange = m - m[site, year - 1]"
    rows = {
        "site": [1, 1, 1, 1, 9, 9],
        "year": [1, 2, 3, 4, 1, 2],
        "forest": 1,
        "rain": 0,
        "mown": [1, 2, 4, 8, 10, 30],
    }
    for term, total in {"change": 27, "m(year=2)": 74}.items():
        assert np.unique(total_over(tmp_path, model, SEASONS, rows, term, b=[1])).tolist() == [total]
        with pytest.raises(bm.InputError, match="`site` has a label that the fitted data do not have"):
            total_over(
                tmp_path, model, SEASONS, {"site": [1, 9], "year": [2, 3], "forest": 1, "rain": 0, "mown": 1}, term
            )


@pytest.mark.parametrize(("term", "total"), [("u[site, year - 1]", 340), ("u[site, 2]", 360), ("u(year=2)", 360)])
def test_an_unseen_effect_at_another_step_has_that_steps_columns(term, total, tmp_path):
    model = "seen ~ Normal(u - u[site, year - 1], 1)\nu[site, year] ~ Normal(forest + rain, s)\ns ~ HalfNormal(1)"
    rows = {"site": 9, "year": [1, 2, 3, 4], "forest": 70, "rain": [10, 20, 100, 300]}
    assert total_over(tmp_path, model, SEASONS, rows, term, s=[1e-9]) == pytest.approx(total)


def test_totals_that_are_reduced_again_lose_no_level(tmp_path):
    grid = {"site": [1, 7, 7, 1], "county": list("AAKK"), "wind": [1, 2, 4, 8]}
    others = {"part": {"site": [2], "county": ["A"], "wind": [5]}, "wider": {"site": [1, 2, 7], "wind": 1}}
    analysis = with_tables(tmp_path, OWLS, VISITS, grid=grid, **others)
    each, whole = "sum(b * wind, over=grid, by=[site, county])", "sum(b * wind, over=grid, by=county)"
    assert answers(analysis, f"max({each}, by=site)", b=[1]) == [8, 4]
    assert answers(analysis, f"mean({each}, by=county)", b=[1]) == [1.5, 6]
    assert answers(analysis, f"{each} / {whole}", b=[1]) == pytest.approx([1 / 3, 2 / 3, 2 / 3, 1 / 3])
    assert answers(analysis, "sum(b * wind, over=part, by=site) - sum(wind, by=site)", b=[1]) == [-2]
    with pytest.raises(bm.InputError, match="has a total for `7`, which the fit lacks"):
        analysis.question("sum(sum(b * wind, over=wider, by=site), over=site)")
    part = "sum(b * wind, over=part, by=county)"
    with pytest.raises(bm.InputError, match="has a total for `K`, which `part` lacks"):
        analysis.question(f"sum({part} - {whole})")
    assert answers(analysis, f"sum({part} - {whole[:-1]}, where=(county == A)))", b=[1]) == [2]


def test_an_infinite_predictor_is_refused_but_an_offset_has_its_limit(tmp_path):
    model = "seen ~ Poisson(rate)\nlog(rate) = log(area) + b * log(wind)\nb ~ Normal(0, 1)"
    grid = {"area": [0, 2, 1], "wind": [1, 3, 0]}
    analysis = with_tables(tmp_path, model, VISITS | {"area": [1, 2, 1, 2]}, grid=grid)
    with pytest.raises(bm.InputError, match=r"`log\(wind\)` is infinite"):
        analysis.question("sum(rate, over=grid)")
    with pytest.raises(bm.InputError, match=r"`log\(wind\)` is infinite"):
        predicted(analysis, grid, b=[1])
    for question in ("sum(rate, over=grid, where=(wind > 0))", "sum(where(wind > 0, rate, 0), over=grid)"):
        with np.errstate(divide="ignore"):
            assert answers(analysis, question, b=[1]) == pytest.approx([6])


@pytest.mark.parametrize(
    "question",
    [
        "sum(mu(site=7) - mu, over=seven)",
        "sum(mu(site=7.0), over=eight) - sum(mu, over=seven)",
        "mu(site=7) - sum(mu, over=seven)",
        "sum(u(site=new), over=seven) - u[new]",
    ],
)
def test_an_unseen_label_is_one_group_in_a_setting_and_in_a_table(question, tmp_path):
    model = "seen ~ Normal(mu, 1)\nmu = u[site] + site\nu[site] ~ Normal(0, s)\ns ~ HalfNormal(1)"
    analysis = with_tables(tmp_path, model, VISITS, seven={"site": [7]}, eight={"site": [8]})
    assert answers(analysis, question, u=[0, 0], s=[1]) == pytest.approx([0], abs=1e-9)
    assert abs(answers(analysis, "sum(u, over=seven) - u[new]", u=[0, 0], s=[1])[0]) > 1e-6


def test_a_tables_later_steps_may_have_gaps(tmp_path):
    model = "seen ~ Normal(mu + rain[year - 1], 1) if year > 1\nmu = b * year\nb ~ Normal(0, 1)"
    analysis = with_tables(tmp_path, model, SEASONS, later={"year": [50, 2, 10, 50]}, earlier={"year": [0, 1]})
    assert analysis.question("sum(mu, over=later, by=year)").parts[0].plate.labels == ["2", "10", "50"]
    assert answers(analysis, "sum(mu, over=later, by=year)", b=[1]) == [2, 10, 100]
    assert answers(analysis, "sum(mu, over=later, where=(year == 50))", b=[1]) == [100]
    assert answers(analysis, "mean(mu(year=10), over=later)", b=[1]) == [10]
    with pytest.raises(bm.InputError, match="before the first fitted step"):
        analysis.question("sum(mu, over=earlier, by=year)")
    assert answers(analysis, "sum(mu, over=earlier, by=year, where=(year > 0))", b=[1]) == [1]


def test_a_model_may_read_a_table_that_has_more_years_and_sites(tmp_path):
    model = "seen ~ Normal(mu + rain[year - 1], 1) if year > 1\nb ~ Normal(0, 1)\nmu = b * (yearly + usual)"
    model += (
        "\nyearly = sum(heat, over=weather, by=year)\nusual = max(sum(heat, over=weather, by=[site, year]), by=site)"
    )
    weather = {"site": [1, 1, 2, 9, 1], "year": [0, 1, 2, 9, 2], "heat": [0, 1, 10, 100, 2]}
    analysis = with_tables(tmp_path, model, SEASONS, weather=weather)
    assert answers(analysis, "mu(site=2, year=2)", b=[1]) == [22]
    assert answers(analysis, "sum(mu(year=2), over=site)", b=[1]) == [36]


@pytest.mark.parametrize(
    ("question", "right"),
    [
        ("sum(u(cover=later), over=grid, where=(later != bog))", 20),
        ("sum(u(cover=later), over=grid, where=(later == bog)) - sum(u, over=grid, where=(cover == bog))", 0),
        ("sum(sum(u * 0 + 1, over=grid, by=site) * site)", 16),
    ],
)
def test_a_scenario_may_take_a_group_from_another_column(question, right, tmp_path):
    grid = {"cover": ["crop", "bog", "crop"], "later": ["wood", "wood", "bog"]}
    model = "seen ~ Normal(u[cover], 1)\nu[cover] ~ Normal(0, s)\ns ~ HalfNormal(1)"
    analysis = with_tables(tmp_path, model, VISITS | {"cover": ["crop", "wood"] * 2}, grid=grid | {"site": [1, 7, 8]})
    assert answers(analysis, question, u=[1, 10], s=[1]) == pytest.approx([right])
