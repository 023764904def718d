"""Designs, against closed forms."""

import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from models import OCCUPANCY, load
from scipy import stats
from unfitted import values_of

import bayesmodels as bm
from bayesmodels.cli import main
from bayesmodels.config.schema import read_config
from bayesmodels.frontend.planned import Survey
from bayesmodels.results.design.design import design
from bayesmodels.results.design.truth import Truth
from bayesmodels.results.simulation import refits

Z = stats.norm.ppf(0.975)
MEAN = {"model": "y ~ Normal(m, 2)", "priors": {"m": "Normal(0, 1000)"}, "inference": {"draws": 250}}


def as_pilot(analysis):
    return SimpleNamespace(
        analysis=analysis,
        model=analysis.model,
        result=SimpleNamespace(values=values_of(analysis.model, {})),
        require_model=lambda: None,
    )


def occupancy_width(sites, visits, psi, p):
    """MacKenzie and Royle's (2005) asymptotic variance, for a standard design."""
    ever = 1 - (1 - p) ** visits
    return 2 * Z * np.sqrt(psi / sites * (1 - psi + (1 - ever) / (ever - visits * p * (1 - p) ** (visits - 1))))


@pytest.mark.slow
def test_occupancy_has_the_widths_of_mackenzie_and_royle():
    found = bm.design({"model": OCCUPANCY}, {"site": [200], "visit": [3, 6]}, {"psi": 0.5, "p": 0.45}, replicates=20)
    rows = found.table[found.table["quantity"] == "psi"]
    assert found.trustworthy, found.problems
    assert rows["width"].tolist() == pytest.approx(occupancy_width(200, rows["visit"].to_numpy(), 0.5, 0.45), rel=0.06)
    assert rows["power"].isna().all()


@pytest.mark.slow
@pytest.mark.parametrize(("p", "better"), [(0.25, "visit"), (0.7, "site")])
def test_a_shy_species_needs_visits_and_a_plain_one_sites(p, better):
    found = bm.design({"model": OCCUPANCY}, {"site": [100, 200], "visit": [3, 6]}, {"psi": 0.5, "p": p}, replicates=20)
    assert (occupancy_width(100, 6, 0.5, p) < occupancy_width(200, 3, 0.5, p)) == (better == "visit")
    assert f"`{better}` narrows it more" in found.sentences["psi"]


def test_a_mean_has_its_textbook_width_error_coverage_and_power():
    found = bm.design(MEAN | {"questions": {"Above": "P(m > 0)"}}, {"row": 16}, {"m": 1}, replicates=200)
    mean, above = found.table.set_index("quantity").loc[["m", "Above"]].itertuples()
    assert (mean.width, mean.error, mean.coverage) == pytest.approx((Z, 0.5, 0.95), abs=0.05)
    assert (mean.power, above.power) == pytest.approx(stats.norm.sf([Z - 2, stats.norm.ppf(0.95) - 2]), abs=0.09)


def test_a_pilot_gives_the_true_values_and_the_scale_of_its_slope():
    years = pd.DataFrame({"year": [1, 2, 3], "y": [-5.0, 0, 5]})
    pilot = bm.fit(load("y ~ Normal(b * standardize(year), 1)\nb ~ Normal(0, 1000)", years))
    found = bm.design(pilot.analysis, {"year": [3, 6]}, truth=pilot, replicates=40)
    assert found.replicates["truth"].agg(["mean", "std"]).tolist() == pytest.approx([5, 0.5**0.5], abs=0.3)
    squares = np.cumsum(np.square(np.arange(1, 7) - 2))[[2, 5]]
    assert found.table["width"].tolist() == pytest.approx(2 * Z / np.sqrt(squares), rel=0.03)
    with pytest.raises(bm.InputError, match="pilot has no `m`"):
        bm.design(MEAN, {"row": 5}, truth=pilot)


@pytest.mark.parametrize(
    ("term", "fitted", "planned"),
    [
        ("dot(b, soil)", ["clay", "loam", "sand"], ["loam", "sand"]),
        ("b * soil", ["clay", "sand"], ["sand", "clay"]),
    ],
)
def test_a_pilots_coefficients_keep_their_reference_level(term, fitted, planned):
    def study(levels, soils):
        model = f"y ~ Normal({term}, 1)\nb ~ Normal(0, 1)"
        return load(model, {"soil": soils, "y": 1.0}, columns={"soil": {"levels": levels}})

    pilot = as_pilot(study(fitted, fitted))
    other, same = study(planned, planned), study(fitted, planned)
    with pytest.raises(bm.InputError, match="has clay as the reference level of `soil`"):
        Truth.of(other.model, {}, pilot, set()).simulate(other, 0)
    assert Truth.of(same.model, {}, pilot, set()).simulate(same, 0).truth.iloc[-1] == len(fitted) - 1


@pytest.mark.parametrize(
    "model",
    [
        "({0}, {1}, {2}) ~ Multinomial(p)\np ~ Dirichlet(1)",
        "k ~ Categorical(p)\np ~ Dirichlet(1)",
        "k ~ Ordered(0, cuts)\ncuts ~ Normal(0, 1)",
        "a ~ Normal(ua + ub + uc, 1)\nR ~ LKJ(2)\n(u{0}, u{1}, u{2})[k] ~ MvNormal([0, 0, 0], sd=[1, 1, 1], corr=R)",
    ],
)
def test_a_pilots_shares_and_classes_keep_their_order(model):
    data = {"a": 1, "b": 2, "c": 3, "k": list("abc")}
    pilot, other = (load(model.format(*own), data, columns={"k": {"levels": list(own)}}) for own in ("abc", "cab"))
    with pytest.raises(bm.InputError, match="in the pilot's order"):
        Truth.of(other.model, {}, as_pilot(pilot), set()).simulate(other, 0)


@pytest.mark.slow
def test_a_question_about_a_step_that_only_the_longer_survey_has_gets_its_power():
    model = "a[first] ~ Normal(0, 9)\na[year] ~ Normal(a[year - 1] + b, 9)\ny ~ Normal(a, 1)\nb ~ Normal(0, 1)"
    found = bm.design({"model": model, "questions": {"Rise": "a(year=3) - a(year=1)"}}, {"year": [2, 3]}, replicates=20)
    assert found.table.set_index("quantity").loc["Rise", "power"] > 0.5
    assert not any("leaves out" in note for note in found.notes)


@pytest.mark.parametrize("columns", [["y1", "y2", "y3"], "y*"])
@pytest.mark.parametrize("data", [None, pd.DataFrame({"site": [1, 2]})])
def test_a_wide_sheet_with_no_visits_is_not_taken_for_one_visit(columns, data):
    config = {"model": "z[site] ~ Bernoulli(0.5)\ny ~ Bernoulli(z * p)\np ~ Beta(1, 1)", "wide": {"y": columns}}
    with pytest.raises(bm.InputError, match="--vary visit=3"):
        bm.design(config, {"site": [50]}, data=data)
    sizes = {"site": 5, "visit": 3}
    assert Survey.read(read_config(config), data, sizes).at(sizes, np.random.default_rng(0)).rows_used == 15


def test_data_sets_with_no_trusted_fit_are_reported_and_count_against_their_design(monkeypatch):
    right = refits.infer

    def failing_when_high(model, settings):
        result = right(model, settings)
        result.problems += ["Too high."] if model.columns.dataset["y"].numbers.mean() > 50 else []
        return result

    monkeypatch.setenv("BAYESMODELS_CORES", "1")
    monkeypatch.setattr(refits, "infer", failing_when_high)
    found = bm.design(MEAN, {"row": 4}, {"m": 49.5}, replicates=40)
    (failed,) = found.failed["failed"]
    assert 5 < failed == (found.replicates["problem"] == "Too high.").sum() < 20
    assert f"{failed} of 40 at row=4" in found.problems[0]
    assert found.table["power"][0] == 1 - failed / 40
    assert bm.design(MEAN, {"row": 4}, {"m": 50.7}, replicates=40).table["width"][0] == np.inf


def test_the_command_writes_a_table_a_figure_and_a_sentence(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.yaml").write_text(json.dumps(MEAN))
    command = "design a.yaml --out out --replicates 20 --vary"
    done = CliRunner().invoke(main, f"{command} site=2,8 --vary visit=1,4")
    assert done.exit_code == 0, done.output
    assert list(pd.read_csv("out/design.csv")) == ["site", "visit", "quantity", "width", "error", "coverage", "power"]
    assert (tmp_path / "out/design.png").read_bytes().startswith(b"\x89PNG")
    record = json.loads((tmp_path / "out/design.json").read_text())
    assert "cannot be told apart" in record["sentences"]["m"]
    assert "No true value is given for `m`" in record["notes"][0]
    for wrong in ("site", "site=2,2", "site=0", "site=2 --vary site=3", "site=2 --set m=1,2", "site=2 --set n=1"):
        assert CliRunner().invoke(main, f"{command} {wrong}").exit_code == 2


def test_a_total_with_its_own_statement_needs_no_column():
    model = (
        "seen ~ Poisson(rate)\n(near, far) ~ Multinomial([p, 1 - p], total=seen)\nrate ~ Gamma(1, 1)\np ~ Beta(1, 1)"
    )
    rows = bm.simulate({"model": model}, {"rate": 6, "p": 0.8}, sizes={"row": 400}).frames[0]
    assert (rows["near"] + rows["far"]).tolist() == rows["seen"].tolist()
    assert rows[["near", "far"]].mean().tolist() == pytest.approx([4.8, 1.2], rel=0.15)


LINE = "y ~ Normal(b * x, 1)\nb ~ Normal(0, 1)"


@pytest.mark.parametrize(
    ("model", "values", "message"),
    [
        (LINE.replace("* x", "* standardize(x)"), {}, r"has b \* x as the term of `b` in `x`"),
        (LINE.replace("Normal(0, 1)", "HalfNormal(1)"), {}, "in the pilot it is not always so"),
        (LINE, {"b": 1}, "would settle nothing"),
    ],
)
def test_a_pilot_whose_values_do_not_apply_is_refused(model, values, message):
    rows = pd.DataFrame({"x": [1.0, 2, 4], "y": [-1.0, -2, -4]})
    pilot = as_pilot(bm.load({"model": LINE}, rows))
    pilot.result.values["b"] = np.array([[-1.0]])
    survey = Survey.read(read_config({"model": model}), rows, {"row": 6})
    with pytest.raises(bm.InputError, match=message):
        design(survey, [{"row": 6}], values, pilot, survey.analysis.config.inference, 20)


@pytest.mark.parametrize(
    ("outcome", "values", "sizes", "message"),
    [
        ("y", {"m": np.nan}, {"row": 3}, "one finite number"),
        ("y", {"m": [1, 2]}, {"row": 3}, "one finite number"),
        ("y", {}, {"row": [3, 4]}, "one finite number"),
        ("y", {}, {"site": 3, "row": 4}, "rows in all, or those of each level"),
        ("y[site]", {}, {"site": 3, "visit": 4}, "more would change nothing"),
    ],
)
def test_a_value_or_size_with_no_evident_effect_is_refused(outcome, values, sizes, message):
    with pytest.raises(bm.InputError, match=message):
        bm.simulate({"model": f"{outcome} ~ Normal(m, 1)\nm ~ Normal(0, 1)"}, values, sizes=sizes)


def test_true_values_may_be_a_series():
    assert bm.simulate(MEAN, pd.Series({"m": 3.0}), sizes={"row": 2}).truth["m"] == 3
