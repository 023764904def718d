import numpy as np
import pandas as pd
import pytest
from unfitted import answers

import bayesmodels as bm
from bayesmodels.model.plate_keys import levels_of

OCCUPANCY = {
    "model": "z[site] ~ Bernoulli(psi)\npsi = forest * b\nseen ~ Bernoulli(z[site] * inv_logit(b * wind))",
    "priors": {"b": "Beta(1, 1)"},
}
SITES = "site,forest\nA,0.1\nB,0.2\nC,0.6\n"
VISITS = "site,wind,seen\nB,3,0\nA,1,0\nA,2,1\nA,6,1\n"
SHEET = "site,forest,seen1,seen2,seen10,wind.1,wind.2,wind.10\nA,0.1,0,1,1,1,2,6\nB,0.2,,0,NA,,3,\nC,0.6,,,,,,\n"
WIDE = {"seen": "seen*", "wind": "wind*"}


@pytest.fixture
def load(tmp_path):
    def load(*contents, **keys):
        paths = [tmp_path / f"file{number}.csv" for number in range(1, len(contents) + 1)]
        for path, content in zip(paths, contents):
            path.write_text(content)
        return bm.load(OCCUPANCY | keys, paths)

    return load


def value(analysis, question):
    """With every unknown at 1."""
    model = analysis.model
    ones = {name: np.ones(model.plate_of(name).size) for name in model.unknowns}
    return pytest.approx(answers(analysis, question, **ones)["Q"].item())


LAYOUTS = {
    "sites first": ([SITES, VISITS], {}),
    "visits first": ([VISITS, SITES], {}),
    "keys in another case": ([SITES.replace("site", "Site"), VISITS.lower()], {}),
    "wide, by pattern": ([SHEET], {"wide": WIDE}),
    "wide, by list": ([SHEET], {"wide": WIDE | {"seen": ["seen1", "seen2", "seen10"]}}),
    "wide, with a sites file": ([SHEET.replace("forest", "cover"), SITES], {"wide": WIDE}),
}


@pytest.mark.parametrize(("files", "keys"), LAYOUTS.values(), ids=LAYOUTS)
def test_a_site_counts_once_however_many_visits_it_had(load, files, keys):
    analysis = load(*files, **keys)
    assert analysis.rows_used == 4
    assert analysis.model.plates[levels_of("site")].labels == ["A", "B", "C"]
    assert value(analysis, "sum(z)") == 3
    assert value(analysis, "mean(psi)") == 0.3
    assert value(analysis, "psi[C]") == 0.6
    assert value(analysis, "mean(wind)") == 3
    assert value(analysis, "sum(seen * wind * forest)") == 0.8
    assert value(analysis, "sum(center(forest) * seen)") == -0.4


def test_in_one_long_file_a_definition_that_feeds_a_site_lives_there(load):
    analysis = load("site,forest,wind,seen\nA,0.1,1,0\nA,0.1,1,1\nA,0.1,1,1\nB,0.5,1,0\n")
    assert value(analysis, "mean(psi)") == 0.3
    assert value(analysis, "mean(forest)") == 0.2


def test_an_outcome_of_the_sites_file_counts_once_a_site(load):
    analysis = load(SITES, VISITS, model="forest ~ Normal(b, 1)\nseen ~ Bernoulli(b)")
    assert {factor.name: factor.plate.size for factor in analysis.model.factors if factor.is_likelihood} == {
        "forest": 3,
        "seen": 4,
    }


def test_keys_of_several_columns_and_a_third_file(load):
    years = "Site,year,rain\nA,1,10\nA,2,20\nB,1,40\n"
    visits = "site,year,seen\nA,2,1\nA,2,1\nB,1,1\nA,1,0\n"
    analysis = load(years, visits, SITES, model="seen ~ Bernoulli(inv_logit(b * rain * forest))")
    assert value(analysis, "sum(seen * rain * forest)") == 12
    assert value(analysis, "sum(rain)") == 70


def test_keys_that_a_spreadsheet_stripped_of_their_zeros(load):
    sites = "site,forest\n" + "".join(f"{n:04},{n / 1000}\n" for n in range(300))
    visits = "site,wind,seen\n" + "".join(f"{n},{n},1\n" for n in range(300)) * 2
    assert value(load(sites, visits), "max(abs(1000 * forest - wind))") == 0


def test_a_last_zero_in_a_key_counts_only_if_it_may_number_a_plot(load):
    sites, visits = "site,forest\n0.50,0.1\n2.50,0.2\n", "site,wind,seen\n2.5,1,0\n0.5,1,1\n"
    assert value(load(sites, visits), "sum(seen * forest)") == 0.1
    with pytest.raises(bm.InputError, match="no partner"):
        load("site,forest\n3.2,0.1\n3.19,0.2\n", "site,wind,seen\n3.19,1,0\n3.20,1,1\n")


def test_row_numbers_join_two_halves_of_a_table_unless_its_ids_disagree(load):
    sites = "X,name,forest\n1,A,0.1\n2,B,0.2\n3,C,0.6\n"
    assert value(load(sites, "X,site,wind,seen\n1,A,1,0\n2,B,1,0\n3,C,1,1\n"), "psi[C]") == 0.6
    with pytest.raises(bm.InputError, match="shares only `X`"):
        load(sites, "X,site,wind,seen\n1,C,1,1\n2,A,1,0\n")


def test_a_site_that_lacks_a_covariate_is_not_left_out_in_silence(load):
    analysis = load(SITES.replace("0.6", ""), VISITS)
    assert value(analysis, "sum(z)") == 2
    assert "1 level of `site` left out" in analysis.notes[0]
    dropped = load(SITES.replace("0.2", ""), VISITS, missing="drop")
    assert (dropped.rows_used, dropped.model.plates[levels_of("site")].labels) == (3, ["A", "C"])


def test_a_wide_sheet_numbers_its_sites_and_visits(load):
    analysis = load(SHEET.replace("site", "name"), wide=WIDE)
    assert analysis.model.plates[levels_of("site")].labels == ["1", "2", "3"]
    assert value(analysis, "sum(seen * visit)") == 5


def test_by_splits_the_visits_and_shares_the_sites(load):
    analysis = load(SITES, "species,site,wind,seen\nowl,A,1,1\nowl,A,1,0\ncrow,B,1,1\n", by="species")
    levels = {label: analysis.for_level(label) for label in analysis.levels}
    assert {label: level.rows_used for label, level in levels.items()} == {"crow": 1, "owl": 2}
    assert value(levels["crow"], "sum(z)") == 3


REFUSED = [
    ([SITES + "A,0.1\n", VISITS], {}, "file1.csv: column `site` has a key that is blank or repeats, in rows 2, 5"),
    ([SITES, VISITS + "D,1,1\n"], {}, "file2.csv: column `site` has a key with no partner in"),
    ([SITES, VISITS + ",1,1\n"], {}, "no partner"),
    (["site,forest\n1.1,0.5\n", "site,wind,seen\n1.1,1,1\n1.1,1,0\n1.10,1,1\n"], {}, "in row 4 (`1.10`)"),
    ([SITES, VISITS.replace("site", "plot")], {}, "shares no column"),
    ([VISITS, VISITS], {}, "To stack rows, put them in one file"),
    ([SITES.replace("0.2", ""), VISITS], {}, "file1.csv: column `forest` is missing, in row 3"),
    (["site,forest,wind,seen\nA,0.1,1,0\nA,0.2,1,1\n"], {}, "`forest` must be constant within each `site`"),
    ([SHEET], {"wide": WIDE | {"seen": ["seen1", "seen2"]}}, "one column for each visit"),
    ([SHEET.replace("wind.10", "wind.3")], {"wide": WIDE}, "wind has wind.1, wind.2, wind.3"),
    ([SHEET], {"wide": {"seen": ["seen1", "seen1"]}}, "`seen1` stands twice"),
    ([SHEET.replace("seen2", "seen1")], {"wide": WIDE}, "`seen1` stands twice"),
    ([SHEET], {"wide": {"seen": "heard*"}}, "has no column `heard*`"),
    ([SHEET.replace("forest", "visit")], {"wide": WIDE}, "has a column `visit`"),
    ([SHEET.replace(",,3,", ",,,")], {"wide": WIDE}, "column `wind.2` (of `wind`) is missing, in row 3"),
]


@pytest.mark.parametrize(("files", "keys", "message"), REFUSED)
def test_what_cannot_be_joined_is_refused(load, files, keys, message):
    with pytest.raises(bm.InputError) as caught:
        load(*files, **keys)
    assert message in str(caught.value)


DAYS = {"model": "y ~ Normal(b * temp, 1)", "priors": {"b": "Normal(0, 1)"}}
PLOTS = "plot,day,y\nA,02/03/2024,1\nB,13/03/2024,2\n"


@pytest.mark.parametrize(
    "days", [("2024-02-03", "2024-03-02", "2024-03-13"), ("02/03/2024", "03/02/2024", "03/13/2024")]
)
def test_a_level_reads_its_dates_as_the_whole_file_does_also_when_saved(days, load, tmp_path):
    weather = "day,temp\n{},5\n{},7\n{},9\n".format(*days)
    level = load(PLOTS, weather, **DAYS, by="plot").for_level("A")
    bm.fit(level).save(tmp_path / "fit")
    for analysis in (level, bm.open_fit(tmp_path / "fit").analysis):
        assert value(analysis, "b * mean(temp)") == 7


@pytest.mark.parametrize(
    ("visit", "logged", "message"),
    [
        ("02/03/2024", ("02/03/2024", "03/13/2024"), "day-first or month-first"),
        ("2024-06-01 06:00", ("2024-06-01 02:00:00-04:00", "2024-06-01 06:00:00-04:00"), "without an offset"),
    ],
)
def test_a_date_that_could_find_the_wrong_partner(visit, logged, message, load):
    with pytest.raises(bm.InputError, match=message):
        load(f"day,y\n{visit},1\n{visit},2\n", "day,temp\n{},5\n{},7\n".format(*logged), **DAYS)


def test_new_dates_of_which_none_can_be_read(load):
    fit = bm.fit(load(PLOTS, model="y ~ Normal(b * (day - 2024-03-01), 1)", priors=DAYS["priors"]))
    with pytest.raises(bm.InputError, match="where dates are needed"):
        fit.predict(pd.DataFrame({"day": ["13-May"]}))


def test_a_level_keeps_the_reference_of_the_others(load):
    text = "kind,hab,nest,y\na,arable,p,1\na,wood,q,2\nb,grass,r,1\nb,wood,s,2\n"
    with pytest.raises(bm.InputError, match="`arable` is the reference level"):
        load(text, **DAYS | {"model": "y ~ Normal(dot(b, hab), 1)"}, by="kind").for_level("b")
    nested = load(text, **DAYS | {"model": "y ~ Normal(dot(b, nest), 1)"}, by="kind").for_level("b")
    assert nested.model.plate_of("b").labels == ["nest=s"]


def test_dates_that_a_spreadsheet_half_converted_are_not_joined(load):
    visits = "day,y\n2024-02-05,1\n13/05/2024,2\n14/05/2024,2\n14/05/2024,3\n"
    with pytest.raises(bm.InputError, match="mixes ways of writing dates"):
        load(visits, "day,temp\n2024-02-05,5\n2024-05-13,7\n2024-05-14,9\n", **DAYS)


def test_new_midnights_do_not_lose_their_zone():
    times = pd.DataFrame({"t": pd.date_range("2024-05-01", periods=4, freq="12h", tz="America/Los_Angeles")})
    fit = bm.fit(bm.load(DAYS | {"model": "y ~ Normal(b * center(t), 1)"}, times.assign(y=1.0)))
    with pytest.raises(bm.InputError, match="without an offset"):
        fit.predict(times[::2])


def test_new_numbers_whose_file_points_to_another_style_than_the_fits(load, tmp_path):
    fit = bm.fit(load("temp;y\n1.200,5;12\n900,0;9\n", **DAYS))
    (tmp_path / "new.csv").write_text("temp\n900\n1.200\n")
    with pytest.raises(bm.InputError, match="thousands or decimals"):
        fit.predict(tmp_path / "new.csv")


@pytest.mark.parametrize("cells", [("1.125", "3.375", '"2,23"'), ("1.125", "3.5", '"2,228"')])
def test_one_comma_for_a_point_makes_no_thousands(cells, load):
    with pytest.raises(bm.InputError, match="mix decimal points and decimal commas"):
        load("temp,y\n" + 5 * "{},1\n{},2\n".format(*cells) + f"{cells[2]},3\n", **DAYS)


def test_new_dates_are_not_settled_by_files_that_disagree(load, tmp_path):
    model = {"model": "y ~ Normal(b * (day - 2024-03-01) + temp, 1)", "priors": DAYS["priors"]}
    fit = bm.fit(load(PLOTS, "day,temp\n03/02/2024,5\n03/13/2024,7\n", **model))
    fit.save(tmp_path / "fit")
    for own in (fit, bm.open_fit(tmp_path / "fit")):
        with pytest.raises(bm.InputError, match="day-first or month-first"):
            own.predict(pd.DataFrame({"day": ["03/05/2024"], "temp": [5]}))
