import numpy as np
import pandas as pd
import pytest

import bayesmodels as bm
from bayesmodels.config.schema import read_config
from bayesmodels.data.dataset import Dataset
from bayesmodels.data.sources import read_tables
from bayesmodels.data.wide import SHEET_ROW, as_in_files

MODEL = {"model": "seen ~ Bernoulli(p)", "priors": {"p": "Beta(1, 1)"}}
SEASONS = {"site": ["A", "B"], "seen_2001_1": [1, 0], "seen_2001_2": [1, None], "Seen_1999_01": [0, 0]}
SEASONS |= {"seen_1999_2": [1, 0], "effort_2001": [3, 4], "effort_1999": [5, 6]}
BRACES = {"seen": "seen_{year}_{visit}", "effort": "effort_{year}"}
HISTORIES = {"bird": ["a", "b"], "ch": ["0110", "1.0-"]}


def read(sheet, wide):
    return Dataset(read_tables(read_config(MODEL | {"data": sheet, "wide": wide})), {})


def rows(dataset, *names):
    return pd.DataFrame({name: dataset[name].numbers for name in names}).fillna(-1).sort_values(list(names)).values


def test_each_name_in_braces_becomes_a_column():
    dataset = read(SEASONS | {"site": [1, 2]}, BRACES)
    assert rows(dataset, "site", "year", "visit", "seen", "effort").tolist() == [
        *([1, 1999, 1, 0, 5], [1, 1999, 2, 1, 5], [1, 2001, 1, 1, 3], [1, 2001, 2, 1, 3]),
        *([2, 1999, 1, 0, 6], [2, 1999, 2, 0, 6], [2, 2001, 1, 0, 4], [2, 2001, 2, -1, 4]),
    ]
    assert [dataset[name].key for name in ("site", "effort", "seen")] == [(SHEET_ROW,), (SHEET_ROW, "year"), ()]
    assert len(dataset["effort"].own_rows()) == 4


def test_braces_take_words_but_not_beside_a_letter():
    assert read({"n_Owl": [1], "n_crow": [2]}, {"seen": "n_{species}"})["species"].labels.names == ["crow", "Owl"]
    assert read({"y1": [1], "y2": [0], "year": [1999]}, {"seen": "y{visit}"})["seen"].numbers.tolist() == [1, 0]


@pytest.mark.parametrize(
    ("content", "entry", "sites"),
    [
        (",1,2\nA,2,1\nB,3,4\n", "*", ["1", "2"]),
        (",1,2\nA,2,1\nB,3,4\n", ["1", "2"], ["1", "2"]),
        ('"","elm","oak"\n"7",2,1\n"8",3,4\n', "{species}", ["1", "2"]),
        ("Counts\nsite,area,2019,2020\nA,5,2,1\nB,6,3,4\n", "{year}", ["A", "B"]),
        ("site,Counts,\n,y1,y2\n5,2,1\n12,3,4\n", "y*", ["5", "12"]),
    ],
)
def test_the_header_of_a_wide_file_is_found_whole(tmp_path, content, entry, sites):
    (tmp_path / "sheet.csv").write_text(content)
    config = read_config({"model": "seen ~ Poisson(rate[site])", "wide": {"seen": entry}})
    dataset = Dataset(read_tables(config, tmp_path / "sheet.csv"), {})
    assert (dataset["seen"].numbers.tolist(), dataset["site"].labels.names) == ([2, 1, 3, 4], sites)


def test_columns_headed_by_years_are_predicted_from_long_or_wide_data():
    sheet = pd.DataFrame({"site": ["A", "B"], 2019: [1, 2], 2020: [3, 4]})
    data = [pd.DataFrame({"site": ["B", "A"], "area": [5, 6]}), sheet]
    fit = bm.fit({"model": "y ~ Poisson(r[year])\nr[year] ~ Gamma(1, 1)", "wide": {"y": "{year}"}, "data": data})
    for new in (pd.DataFrame({"year": [2019, 2020]}), sheet.head(1)):
        assert fit.predict(new)["y_expected_mean"].tolist() == pytest.approx([4 / 3, 8 / 3], rel=0.03)


def test_a_history_keeps_its_leading_zeros_and_its_gaps():
    dataset = read(HISTORIES | {"freq": [1.0, 1.0]}, {"seen": "digits(ch)"})
    np.testing.assert_array_equal(dataset["seen"].numbers, [0, 1, 1, 0, 1, np.nan, 0, np.nan])
    assert dataset["visit"].numbers.tolist() == [1, 2, 3, 4] * 2


@pytest.mark.parametrize(("sheet", "wide"), [(SEASONS, BRACES), (HISTORIES, {"seen": "digits(ch)"})])
def test_stacked_tables_go_back_into_their_sheet(sheet, wide):
    config = read_config(MODEL | {"data": sheet, "wide": wide})
    tables = read_tables(config)
    for again, table in zip(read_tables(config, as_in_files(tables, config.wide)), tables, strict=True):
        pd.testing.assert_frame_equal(again.cells, table.cells, check_like=True)
    assert bm.load(config.document, bm.simulate(config.document).frames).rows_used == bm.load(config.document).rows_used


@pytest.mark.parametrize(
    ("sheet", "wide", "message"),
    [
        (
            HISTORIES | {"ch": ["110", "1010"]},
            {"seen": "digits(ch)"},
            r"`ch` has histories of unequal length, in row 1",
        ),
        (HISTORIES | {"Freq": [1, 12]}, {"seen": "digits(ch)"}, "`Freq` seems to say how often"),
        (HISTORIES | {"ch": ["110", "1E+10"]}, {"seen": "digits(ch)"}, r"`ch` is not a history, in row 2"),
        (SEASONS | {"seen_2001_2": [1, "x"]}, BRACES, r"column `seen_2001_2` \(of `seen`\) has text .* row 2"),
        (SEASONS | {"effort_2002": [1, 1]}, BRACES, "one column for each year"),
        (SEASONS | {"effort_total": [1, 1]}, BRACES, "`effort_total` fits this pattern"),
        (SEASONS | {"seen_1999_1": [1, 1]}, BRACES, "stand for the same visit and year"),
        (SEASONS | {"year": [1, 1]}, BRACES, "has a column `year`"),
        (SEASONS, BRACES | {"effort": "effort_{season}"}, "One entry must have all"),
        (SEASONS, {"seen": "seen_{year}{visit}"}, "not a pattern"),
    ],
)
def test_a_sheet_that_cannot_be_stacked_is_refused(sheet, wide, message):
    with pytest.raises(bm.InputError, match=message):
        _ = read(sheet, wide)["seen"].numbers


def test_only_sites_that_number_the_rows_are_said_to():
    sheet = pd.DataFrame({"seen_1": [1, 0], "seen_2": [0, 0]}, ["x", "y"])

    def note(pattern):
        return Dataset(read_tables(read_config(MODEL | {"data": sheet, "wide": {"seen": pattern}})), {})["site"].note

    assert "numbers the rows from 1, whatever their names (x, y)" in note("seen_*")
    assert note("seen_{site}") == ""


def test_a_list_is_not_paired_with_a_pattern_in_another_order():
    sheet = {"seen2": [1], "seen1": [0], "rain2": [20], "rain1": [10]}
    with pytest.raises(bm.InputError, match="rain2, rain1 would be paired with seen1, seen2"):
        read(sheet, {"seen": "seen*", "rain": ["rain2", "rain1"]})
    assert rows(read(sheet, {"seen": "seen*", "rain": ["rain1", "rain2"]}), "seen", "rain").tolist() == [
        [0, 10],
        [1, 20],
    ]


@pytest.mark.parametrize("years", ["X2019 X2020", "2019.0 2020.0", "2019/20 2020/21", "2019 (2020)"])
def test_a_bare_pattern_neither_stacks_an_area_nor_drops_a_year(years):
    with pytest.raises(bm.InputError, match="fits this pattern, but unlike the others"):
        read({"area": [300]} | {year: [1] for year in years.split()}, {"seen": "{year}"})


@pytest.mark.parametrize("doses", ["0 0.5 1 10", "0 0,5 1 10"])
def test_headers_may_be_decimals(doses):
    sheet = {"area": [300]} | {dose: [count] for count, dose in enumerate(doses.split())}
    assert rows(read(sheet, {"seen": "{dose}"}), "dose", "seen").tolist() == [[0, 0], [0.5, 1], [1, 2], [10, 3]]


@pytest.mark.parametrize(("titles", "message"), [("2019 2019.1", "repeat the title 2019"), ("<0.5 1 2", "no number")])
def test_a_header_that_only_looks_like_a_decimal(titles, message):
    with pytest.raises(bm.InputError, match=message):
        read({title: [1] for title in titles.split()}, {"seen": "{dose}"})


def test_a_decimal_after_a_letter_and_two_digit_years():
    doses = read({"X0": [1], "X2.5": [2], "X5": [3]}, {"seen": "X{dose}"})
    assert rows(doses, "dose", "seen").tolist() == [[0, 1], [2.5, 2], [5, 3]]
    years = {"y98": [1], "y99": [2], "y00": [3], "y01": [4]}
    assert read(years, {"seen": "y*"})["seen"].numbers.tolist() == [1, 2, 3, 4]
    with pytest.raises(bm.InputError, match="years in full"):
        read(years, {"seen": "y{year}"})


@pytest.mark.parametrize(
    ("titles", "pattern"),
    [
        ("Week3|Week 1|Week 2", "Week {week}"),
        ("t-1|t0|t1", "t{hour}"),
        ("Control|10|20", "{dose}"),
        ("y1.5|y1|y2", "y*"),
        ("Control|X5|X10", "X{dose}"),
        ("0|5 mg|10 mg", "{dose} mg"),
        ("x0_5|x0|x1", "x{dose}"),
        ("15 min|1 h|2 h", "{time} h"),
        ("bp_baseline|bp_w4|bp_w8", "bp_w{week}"),
        ("1 day|2 days|7 days", "{age} days"),
    ],
)
def test_a_column_that_a_pattern_just_misses(titles, pattern):
    with pytest.raises(bm.InputError, match=f"`{titles.split('|')[0]}` looks like"):
        read({title: [1] for title in titles.split("|")}, {"seen": pattern})


def test_a_marsh_is_no_month():
    sheet = {"n_Marsh 1": [1], "n_Marsh 2": [2], "n_Wood 1": [3]}
    assert read(sheet, {"seen": "n_{plot}"})["plot"].labels.names == ["Marsh 1", "Marsh 2", "Wood 1"]


def test_the_margins_of_a_pivot_table_with_gaps():
    long = pd.DataFrame({"site": [*"AAAABBBCCDD"], "year": [1, 2, 3] * 3 + [1, 2], "y": np.arange(11) ** 1.5})
    with pytest.raises(bm.InputError, match="says `all`"):
        read(long.pivot_table("y", "site", "year", margins=True), {"seen": "{year}"})


def test_a_baseline_that_the_model_reads_is_no_visit():
    model = {"model": "y ~ Normal(b * baseline, 1)", "priors": {"b": "Normal(0, 1)"}, "wide": {"y": "week{week}"}}
    assert bm.load(model | {"data": {"baseline": [1, 2], "week4": [2, 3], "week8": [3, 4]}}).rows_used == 4


@pytest.mark.parametrize(
    ("titles", "order"),
    [
        ("y01 y00 y99", [2, 1, 0]),
        ("y00 y01 y99", [2, 0, 1]),
        ("y11 y12 y1", [0, 1, 2]),
        ("y2 y3 y1", [2, 0, 1]),
        ("y00 y30 y90", [0, 1, 2]),
        ("y90 y00 y10", [0, 1, 2]),
    ],
)
def test_numbers_that_wrap_round(titles, order):
    sheet = {"control": ["yes"]} | {title: [place] for place, title in enumerate(titles.split())}
    assert read(sheet, {"seen": "y*"})["seen"].numbers.tolist() == order


def test_days_with_leading_zeros_are_not_years():
    sheet = {"y00": [1], "y30": [2], "y90": [3]}
    assert read(sheet, {"seen": "y{day}"})["day"].numbers.tolist() == [0, 30, 90]
    with pytest.raises(bm.InputError, match="pass the year 2000"):
        read({"y60": [1], "y80": [2], "y00": [3], "y20": [4]}, {"seen": "y{year}"})


@pytest.mark.parametrize("is_frame", [False, True])
def test_a_year_that_was_merged_over_two_visits(is_frame, tmp_path):
    (file := tmp_path / "y.csv").write_text("site,2019,,2020,,area\na,1,0,0,1,3\nb,1,1,0,0,4\n")
    with pytest.raises(bm.InputError, match="the columns after 2019, 2020 have no title"):
        bm.load(MODEL | {"wide": {"seen": "{year}"}}, pd.read_csv(file) if is_frame else file)
