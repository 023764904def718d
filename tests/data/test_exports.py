"""Files as survey programs, Stata, R and pandas write them. All the data are made up."""

import io

import pandas as pd
import pytest

import bayesmodels as bm

PETS = {"model": "Q1 ~ Categorical(p)\np ~ Dirichlet(1)"}
QUALTRICS = 'StartDate,Q1\nStart Date,"Your pet,\nif any"\n'
IMPORT_IDS = '"{""ImportId"":""startDate""}","{""ImportId"":""QID1""}"\n'
SHEET = {"model": "y ~ Normal(u[site], 1)\nu[site] ~ Normal(0, 1)", "wide": {"y": "y*"}}
AREAS = SHEET | {"model": "y ~ Normal(u[site], 1)\nu[site] ~ ICAR(pairs, sd=1)"}
AREAS |= {"tables": {"pairs": pd.DataFrame({"one": [1, 2], "other": [2, 3]})}}


@pytest.mark.parametrize(
    ("top", "more"),
    [
        (QUALTRICS + IMPORT_IDS, []),
        (QUALTRICS, []),
        ("StartDate,Q1\n" + IMPORT_IDS, []),
        ("Respondent ID,Q1\n,Response\n", []),
        ("Student,Q1\n,Manual Posting\n    Points Possible,10\n", []),
        ("Respondent ID,Q1\n,Fish\n", ["Fish"]),
        ("Respondent ID,Q1\n7,Response\n", ["Response"]),
    ],
)
def test_a_surveys_further_headers_are_no_responses(load, top, more):
    content = top + "1,Cat\n2,Dog\n3,Dog\n"
    for analysis in (load(PETS, content), bm.load(PETS, pd.read_csv(io.StringIO(content)))):
        assert (analysis.rows_used, analysis.dataset["Q1"].labels.names) == (3 + len(more), ["Cat", "Dog", *more])


def test_excels_subtotals_are_no_rows(load):
    with pytest.raises(bm.InputError, match="row 7 says `grand count`"):
        load(PETS, "group,Q1\na,4\na,1\na Count,2\nb,5\nb Count,1\nGrand Count,3\n")


def test_statas_missing_values_are_no_labels(load):
    content = "id,Q1\n1,Cat\n2,.a\n3,Dog\n"
    with pytest.raises(bm.InputError, match="could be missing or a label, in row 3"):
        load(PETS, content)
    assert load(PETS | {"columns": {"Q1": {"missing": [".a"]}}}, content).rows_used == 2


@pytest.mark.parametrize(
    ("text", "days"),
    [
        ("03jan1970", 2),
        ("03JAN1970 06:00:00", 2.25),
        ("1970/01/03 1:00:00 PM GMT+1", 2.5),
        ("1970/01/03 5:30:00 AM GMT+5:30", 2),
    ],
)
def test_dates_of_stata_and_google_forms(load, text, days):
    analysis = load({"model": "y ~ Normal(b * t, 1)\nb ~ Normal(0, 1)"}, f"y,t\n1,{text}\n")
    assert analysis.dataset["t"].numbers.tolist() == [days]


def test_neighbours_are_not_matched_to_the_order_of_rows_that_have_other_numbers(load):
    sheet = pd.DataFrame({"y1": [1, 0, 2], "y2": [3, 1, 1]})
    shuffled = sheet.set_axis([3, 1, 2])
    with pytest.raises(bm.InputError, match="the rows are named 3, 1, 2"):
        load(AREAS, shuffled.to_csv())
    with pytest.raises(bm.InputError, match="the rows are named 3, 1, 2"):
        bm.load(AREAS, shuffled)
    assert "whatever their names (3, 1, 2)" in load(SHEET, shuffled.to_csv()).notes[0]
    for plain in (sheet, sheet.set_axis([1, 2, 3]), shuffled.rename_axis("site"), shuffled.assign(site=[1, 2, 3])):
        assert not load(AREAS, plain.to_csv()).notes


SEEN = {"model": "seen ~ Bernoulli(p)\np ~ Beta(1, 1)"}


@pytest.mark.parametrize(("yes", "no"), [("1", "0"), ("TRUE", "FALSE")])
def test_formulas_filled_down_below_the_data_are_refused(load, yes, no):
    with pytest.raises(bm.InputError, match="from row 4 on there is only 0 or FALSE"):
        load(SEEN, f"plot,day,seen\nA,1,{yes}\nB,2,{no}\n" + f",,{no}\n" * 3)


def test_a_column_that_is_only_longer_than_the_others_is_read(load):
    assert load(SEEN, "one,other,seen\n1,0,1\n0,1,0\n,,0\n,,1\n,,0\n,,0\n,,0\n").rows_used == 7
