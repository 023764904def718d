"""When a table's rows are new groups, and what a setting leaves as it was. The unknowns are given."""

import numpy as np
import pandas as pd
import pytest
from unfitted import answers, load, values_of

from bayesmodels.errors import InputError
from bayesmodels.inference.posterior import Posterior
from bayesmodels.results.predict import Prediction

SITES = ["Zürich", "plot 1-11", "S01", "1.1"]
DATA = pd.DataFrame(
    {
        "site": np.repeat(SITES, 3),
        "forest": np.repeat([1.0, 2, 4, 9], 3),
        "season": [2001, 2002, 2003] * 4,
        "rain": [3.0, 5, 6] * 4,
        "bird": ["owl", "jay"] * 6,
        "y": np.arange(12) / 7,
    }
)


def with_grid(folder, mean, grid, **keys):
    pd.DataFrame(grid).to_csv(folder / "grid.csv", index=False)
    effects = [
        f"{name} ~ Normal(0, s)" for name in ("u[site]", "v[season]", "a[bird]", "w[bird, season]") if name in mean
    ]
    model = "\n".join(["y ~ Normal(mu, s)", f"mu = {mean}", "s ~ HalfNormal(1)", *effects])
    return load({"model": model, "tables": {"grid": str(folder / "grid.csv")}, **keys}, DATA)


def predicted(analysis, grid, **options):
    return Prediction(analysis, Posterior("given", "", 1, values_of(analysis.model, {})), grid, 0, **options)


@pytest.mark.parametrize("label", ["Zurich", "plot1-11", "Plot_1_11", "S1", "s 01"])
def test_a_label_that_is_nearly_a_fitted_one_is_no_new_group(tmp_path, label):
    grid = pd.DataFrame({"site": [label, "far"]})
    analysis = with_grid(tmp_path, "u[site]", grid)
    with pytest.raises(InputError, match="is nearly"):
        analysis.question("sum(mu, over=grid)")
    with pytest.raises(InputError, match="is nearly"):
        predicted(analysis, grid)
    assert not predicted(analysis, grid, new="site").notes


@pytest.mark.parametrize("stem", ["", "B", "plot 2."])
def test_the_tenth_plot_is_a_new_group_and_a_lost_zero_is_not(stem):
    def notes(fitted, new):
        model = "y ~ Normal(u[plot], 1)\nu[plot] ~ Normal(0, s)\ns ~ HalfNormal(1)"
        data = pd.DataFrame({"plot": [stem + label for label in fitted], "y": [0.3, 1.2, 2.6]})
        return predicted(load({"model": model}, data), pd.DataFrame({"plot": [stem + new]})).notes

    assert notes(["1.1", "1.2", "1.9"], "1.10")[0].endswith(f"is a new group: `{stem}1.10`.")
    assert notes(["1.1", "1.2", "1.19"], "1.20")[0].endswith(f"is a new group: `{stem}1.20`.")
    with pytest.raises(InputError, match="is nearly"):
        notes(["1.8", "1.9", "1.10"], "1.1")


def test_notes_name_the_new_groups(tmp_path):
    grid = pd.DataFrame({"site": ["ZÜRICH", "plot 11-1", "S10", "1.1", "1.10"]})
    analysis = with_grid(tmp_path, "u[site]", grid, questions={"Total": "sum(mu, over=grid)"})
    for (note,) in (analysis.notes, predicted(analysis, grid).notes):
        assert note.endswith("each `site` that the fit lacks is a new group: `1.10`, `plot 11-1`, `S10`.")


@pytest.mark.parametrize(
    ("mean", "index"),
    [
        ("v[season] + forest", "season"),
        ("u[site] + v[season] + forest", "season"),
        ("u[site] + a[bird] * forest", "bird"),
    ],
)
def test_the_cells_of_a_grid_share_a_year_or_a_species(tmp_path, mean, index):
    analysis = with_grid(tmp_path, mean, {"forest": [1] * 9})
    with pytest.raises(InputError, match=f"no column `{index}`"):
        analysis.question("sum(mu, over=grid)")
    (total,) = answers(analysis, f"sum(mu({index}=new), over=grid)", 4000, s=[1]).values()
    assert total.var() == pytest.approx(81 + 9 * ("u[site]" in mean), rel=0.1)


def test_a_table_of_the_years_own_columns_is_one_of_new_years(tmp_path):
    analysis = with_grid(tmp_path, "v[season] + rain", {"rain": [1] * 9}, questions={"Total": "sum(mu, over=grid)"})
    assert analysis.notes == ["`grid` has no column `season`, so each of its rows is a new `season`."]
    assert answers(analysis, "sum(mu, over=grid)", 4000, s=[1])["Q"].var() == pytest.approx(9, rel=0.1)


@pytest.mark.parametrize("outer", ["over=bird", "by=bird"])
def test_a_tables_total_is_not_taken_for_each_species_own(tmp_path, outer):
    with pytest.raises(InputError, match="the same for every `bird`"):
        with_grid(tmp_path, "a[bird] * forest", {"forest": [1, 2]}).question(f"mean(sum(mu, over=grid), {outer})")


@pytest.mark.parametrize(
    ("mean", "question", "expected"),
    [
        ("center(cover)", "mu(cover=10)", 10 - 8),
        ("cover - mean(cover)", "mu(cover=10)", 10 - 8),
        ("cover - mean(cover)", "total(cover=10)", 12 * (10 - 8)),
        ("cover", "total(cover=10)", 12 * 10),
        ("u[site] - mean(u)", "mu(u=10)", 10 - 2.5),
        ("u[site]", "mean(mu(u=u + 1))", 2.5 + 1),
    ],
)
def test_what_is_set_keeps_its_values_in_a_reduction_beside_it(tmp_path, mean, question, expected):
    analysis = with_grid(tmp_path, f"{mean}\ncover = 2 * forest\ntotal = sum(mu, over=row)", {"forest": [1]})
    assert answers(analysis, question)["Q"] == pytest.approx(expected)


@pytest.mark.parametrize(("rest", "index"), [("a[bird]", "bird"), ("v[season] + rain + forest", "season")])
def test_a_row_is_not_taken_for_a_new_level_of_two_indices(tmp_path, rest, index):
    with pytest.raises(InputError, match=f"no column `{index}`"):
        with_grid(tmp_path, f"u[site] + {rest}", {"forest": [1, 2], "rain": 3}).question("sum(mu, over=grid)")


def test_a_new_groups_correlated_effects_are_set_together():
    model = "y ~ Normal(mu, 1)\nmu = u + v * rain\n(u, v)[site] ~ MvNormal([0, 0], sd=[1, 1], corr=R)\nR ~ LKJ(2)"
    analysis = load({"model": model}, DATA)
    assert answers(analysis, "mu(u=1, v=2, rain=3)")["Q"] == pytest.approx(7)
    with pytest.raises(InputError, match="`v` would still be drawn"):
        analysis.question("mu(u=1, site=new, rain=3)")


def test_a_year_is_needed_in_an_effect_of_two_indices_too(tmp_path):
    with pytest.raises(InputError, match="no column `season`"):
        with_grid(tmp_path, "w[bird, season]", {"bird": ["owl", "owl"]}).question("sum(mu, over=grid)")


@pytest.mark.parametrize(("one", "other"), [("Far", "far"), ("77", "77.0")])
def test_two_tables_share_a_new_group_however_they_spell_it(tmp_path, one, other):
    (tmp_path / "later.csv").write_text(f"site\n{other}\n")
    tables = {name: str(tmp_path / f"{name}.csv") for name in ("grid", "later")}
    analysis = with_grid(tmp_path, "u[site]", {"site": [one]}, tables=tables)
    assert answers(analysis, "sum(mu, over=grid) - sum(mu, over=later)", 5)["Q"] == pytest.approx(0)


@pytest.mark.parametrize(("effect", "prior"), [("c[bird]", "Normal(0, 1)"), ("c[row]", "Normal(0, s)")])
def test_rows_are_new_sites_beside_a_treatment_or_an_effect_of_each_row(tmp_path, effect, prior):
    grid = {"bird": ["owl", "jay"], "rain": [1, 2]}
    analysis = with_grid(tmp_path, f"u[site] + rain + {effect}\n{effect} ~ {prior}", grid)
    total = answers(analysis, "sum(mu(c=0), over=grid)", 4000, s=[1])["Q"]
    assert total.var() == pytest.approx(2, rel=0.1)
    assert answers(analysis, "sum(mu, over=grid)")


@pytest.mark.parametrize("mean", ["(bird == owl)", "dot(c, bird)\nc ~ Normal(0, 1)"])
def test_a_label_is_set_in_some_rows(tmp_path, mean):
    analysis = with_grid(tmp_path, mean, {"bird": ["jay"] * 3, "later": ["jay", "owl", "owl"], "forest": [1, 2, 3]})
    assert answers(analysis, "sum(mu(bird=where(forest > 3, owl, bird)), over=row)")["Q"] == 6 + 3
    assert answers(analysis, "sum(mu(bird=where(forest > 2, later, bird)), over=grid)")["Q"] == 1


def test_a_column_that_the_model_does_not_read_may_have_other_labels(tmp_path):
    grid = {"bird": ["owl", "tit"], "later": "tit", "forest": [1, 2]}
    assert answers(with_grid(tmp_path, "forest", grid), "sum(mu, over=grid, where=(bird == tit))")["Q"] == 2
    for term in ("mu", "mu(bird=tit)", "mu(bird=later)"):
        with pytest.raises(InputError, match="tit"):
            with_grid(tmp_path, "forest * (bird == owl)", grid).question(f"sum({term}, over=grid)")


def test_a_condition_that_chooses_an_area_makes_no_new_one(tmp_path):
    pd.DataFrame({"site": SITES[:-1], "neighbour": SITES[1:]}).to_csv(tmp_path / "pairs.csv", index=False)
    tables = {name: str(tmp_path / f"{name}.csv") for name in ("grid", "pairs")}
    grid = {"site": ["1.1", "Zürich"], "rain": [1, 2]}
    analysis = with_grid(tmp_path, "area\narea[site] ~ ICAR(pairs, sd=s)", grid, tables=tables)
    found = answers(analysis, "sum(mu(site=where(rain > 1, S01, site)), over=grid) - area[S01] - area['1.1']")
    assert found["Q"] == pytest.approx(0)
