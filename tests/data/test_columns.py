"""A column is typed once, and levels of `by`, joins, new data and saved fits keep that type."""

import json
from datetime import date, datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bayesmodels as bm
from bayesmodels.config.schema import ColumnSettings
from bayesmodels.data.dataset import Dataset
from bayesmodels.data.doubts import suspicious_codes
from bayesmodels.data.tables import from_frame
from bayesmodels.data.types import ColumnType, Kind

NAN = np.nan


def table(**columns):
    """Each column is one text, with `|` between its cells."""
    return from_frame(pd.DataFrame({name: cells.split("|") for name, cells in columns.items()}), "plots.csv", ())


def dataset(cells, **settings):
    return Dataset([table(x=cells)], {"x": ColumnSettings(**settings)})


def column(cells, **settings):
    return dataset(cells, **settings)["x"]


def new(cells, fitted, **settings):
    return dataset(fitted, **settings).alike(table(x=cells))["x"]


READINGS = [
    ("0|1.0|NA", {}, Kind.CONDITION, [0, 1, NAN], ["0", "1.0"]),
    ("yes|No|TRUE|-", {}, Kind.CONDITION, [1, 0, 1, NAN], ["No", "yes"]),
    ("10|9|NA|2.0|2", {}, Kind.NUMBER, [10, 9, NAN, 2, 2], ["2.0", "9", "10"]),
    ("7|007|1.10|1.1", {}, Kind.NUMBER, [7, 7, 1.1, 1.1], ["1.1", "1.10", "007", "7"]),
    ("01|1", {}, Kind.NUMBER, [1, 1], ["01", "1"]),
    ("0|1|-999.0|n.d.", {"missing": ["-999", "n.d."]}, Kind.CONDITION, [0, 1, NAN, NAN], ["0", "1"]),
    ("2|-999|", {"missing": []}, Kind.NUMBER, [2, -999, NAN], ["-999", "2"]),
    ("2/2/1970|13/01/1970|02/02/1970", {}, Kind.DATE, [32, 12, 32], ["13/01/1970", "2/2/1970"]),
    ("1/13/1970 6:00 PM|1/13/1970", {}, Kind.TIMESTAMP, [12.75, 12], ["1/13/1970", "1/13/1970 6:00 PM"]),
    ("1970-01-02T08:00+02:00", {}, Kind.TIMESTAMP, [1.25], ["1970-01-02T08:00+02:00"]),
    ("10:15|9:30|09:30:00|12:30 am", {}, Kind.TIME, [10.25, 9.5, 9.5, 0.5], ["12:30 am", "9:30", "10:15"]),
    ("died|lived|NA", {"levels": ["lived", "died"]}, Kind.LABEL, [1, 0, NAN], ["lived", "died"]),
    ("5|2", {"levels": ["2", "5"]}, Kind.LABEL, [1, 0], ["2", "5"]),
    ("5|0.50", {"levels": ["9", "5", "0.5"]}, Kind.LABEL, [5, 0.5], ["9", "5", "0.5"]),
    ("0|0|0|N", {}, Kind.LABEL, None, ["0", "N"]),
    ("no|N", {}, Kind.LABEL, None, ["N", "no"]),
    ("ZA|NA", {"missing": []}, Kind.LABEL, None, ["NA", "ZA"]),
    ("ZA|NA", {"missing": ["NA"]}, Kind.LABEL, None, ["ZA"]),
    ("10|2|2b|NA", {}, Kind.NUMBER, None, ["2", "10", "2b"]),
    ("03/04/2024|01/05/2024", {}, Kind.DATE, None, ["01/05/2024", "03/04/2024"]),
]


@pytest.mark.parametrize(("cells", "settings", "kind", "numbers", "labels"), READINGS)
def test_a_column_has_one_kind_with_its_numbers_and_labels(cells, settings, kind, numbers, labels):
    x = column(cells, **settings)
    assert (x.kind, x.labels.names) == (kind, labels)
    assert ColumnType.from_json(json.loads(json.dumps(x.type.to_json()))) == x.type
    if numbers is None:
        assert x.label_numbers is None
        with pytest.raises(bm.InputError, match=r"plots\.csv: column `x`"):
            _ = x.numbers
    else:
        np.testing.assert_array_equal(x.numbers, numbers)
        np.testing.assert_array_equal(np.append(x.label_numbers, NAN)[x.labels.codes], numbers)


STAMPS = st.lists(st.datetimes(datetime(1800, 1, 1), datetime(2200, 1, 1)), max_size=4)


@given(
    STAMPS, st.sampled_from(["%d/%m/%Y %H:%M:%S", "%m/%d/%Y %I:%M:%S %p", "%d %b %Y %H:%M:%S", "%Y-%m-%dT%H:%M:%SZ"])
)
def test_timestamps_are_read_as_python_wrote_them(stamps, form):
    stamps = [stamp.replace(microsecond=0) for stamp in [datetime(2024, 5, 25), *stamps]]
    days = [(stamp - datetime(1970, 1, 1)).total_seconds() / 86400 for stamp in stamps]
    assert column("|".join(stamp.strftime(form) for stamp in stamps)).numbers.tolist() == days


@pytest.mark.parametrize(
    ("cells", "use", "message"),
    [
        ("2|2.4|-999|3", "numbers", r"code for a missing value.* row 3 \(`-999`\)"),
        ("1|2|-99|3", "labels", "code for a missing value"),
        ("23/08/55|14/02/62", "numbers", "two-digit year"),
        ("oak|NA", "labels", r"could be missing or a label, in row 2"),
        ("oak|<Null>", "labels", r"could be missing or a label, in row 2"),
        ('oak|"', "labels", "ditto mark"),
        ("A1|\N{CYRILLIC CAPITAL LETTER A}1|A1", "labels", "differ only in case, alphabet.* row 2"),
        ("B1|\N{GREEK CAPITAL LETTER BETA}1|B1", "labels", "differ only in case, alphabet.* row 2"),
        ('oak|="oak"|oak', "labels", "a quote or a final point.* row 2"),
        ("oak|'oak|oak", "labels", "differ only in case, alphabet, a quote or a final point.* row 2"),
        ('oak|"oak|oak', "labels", "differ only in case, alphabet, a quote or a final point.* row 2"),
        ("1|yes|0|no|no", "numbers", "text where numbers are needed"),
        ("13/01/2024|14/01/2024|01/15/2024", "numbers", "mixes ways of writing dates, in row 3"),
        ("6:30|7:15|dawn", "numbers", r"where times are needed, in row 3"),
    ],
)
def test_what_very_likely_means_something_else_is_refused(cells, use, message):
    with pytest.raises(bm.InputError, match=message):
        getattr(column(cells), use)


@pytest.mark.parametrize(
    ("numbers", "codes"),
    [
        ([200, 2700, -999], [-999]),
        ([-12, 3, 25, -9999, -999], [-9999, -999]),
        ([18, 45, 80, 999], [999]),
        ([1999, 2004, 2020, 9999], [9999]),
        ([1, 3, 5, 98, 99], [98, 99]),
        ([18, 25, 31, 99, 99], [99]),
        ([11.2, 14.1, 12.9, 999.9], [999.9]),
        ([0, 3, 12, 41, 99], []),
        ([95, 96, 97, 99, 99], []),
        ([1005, 1007, 1010, 999], []),
        ([-9, -2, 0, 7], []),
        ([-99, -80, -120], []),
        ([1, 2, 3, 5000], []),
        (range(1, 1000), []),
        ([99, 99], []),
    ],
)
def test_codes_are_told_from_ordinary_values(numbers, codes):
    assert suspicious_codes(np.array(numbers, dtype=float)) == codes


def test_without_codes_na_is_a_label_but_no_number():
    x = column("2|NA", missing=[])
    assert x.labels.names == ["2", "NA"]
    np.testing.assert_array_equal(x.numbers, [2, NAN])


def test_an_id_is_no_code():
    assert column("1|2|3|999").labels.names == ["1", "2", "3", "999"]


@pytest.mark.parametrize(
    ("cells", "text", "position"),
    [
        ("Elm|Oak", "oak", 1),
        ("001|007", "7", 1),
        ("007|7", "7", 1),
        ("2|3", "3.0", 1),
        ("1.1|1.2", "1.10", None),
        ("0|1", "yes", 1),
        ("F|T", "0", 0),
        ("13/05/2024|03/06/2024", "2024-06-03", 1),
        ("6:30|7:00", "07:00", 1),
        ("6:30|7:00", "7", None),
    ],
)
def test_a_typed_label_finds_its_own(cells, text, position):
    assert column(cells).find_label(text) == position


def test_a_typed_value_is_of_its_columns_kind():
    assert column("13/01/1970").number_of("1970-01-03 06:00") == 2.25
    assert column("7:00").number_of("06:30") == 6.5
    assert column("0|1").number_of("yes") == column("n|y").number_of("1") == 1
    assert column("b", levels=["b", "a"]).number_of("a") == 1
    for cells, text in [
        ("13/01/1970", "150"),
        ("7:00", "7"),
        ("n|y", "2"),
        ("2|3", "yes"),
        ("a|b", "a"),
        ("2|3", "NA"),
    ]:
        with pytest.raises(bm.InputError):
            column(cells).number_of(text)


def test_new_data_are_written_in_their_own_way_or_else_as_the_fitted_were():
    assert new("03/02/1970", "13/05/2024").numbers == new("02/03/1970", "05/13/2024").numbers == 33
    assert new("1970-02-03", "13/05/2024").numbers == new("02/03/1970|01/13/1970", "13/05/2024").numbers[0] == 33
    assert (new("1,234", "0,5").numbers, new("1,234", "0.5").numbers) == (1.234, 1234)
    assert new("1|0", "no|yes").numbers.tolist() == new("T|F", "0|1").numbers.tolist() == [1, 0]
    assert np.isnan(new("-999", "1|2", missing=["-999"]).numbers)


@pytest.mark.parametrize(
    ("cells", "fitted"),
    [
        ("03/02/1970", "2024-05-13"),
        ("150", "2024-05-13"),
        ("yes", "2|3"),
        ("2", "no|yes"),
        ("-999", "2|3"),
        ("7", "7:00"),
    ],
)
def test_new_cells_that_are_unclear_or_of_another_kind_are_refused(cells, fitted):
    with pytest.raises(bm.InputError, match=r"plots\.csv: column `x` .* row 1"):
        _ = new(cells, fitted).numbers


@pytest.mark.parametrize(
    ("cells", "fitted", "positions"),
    [
        ("1.10|1.2|new", "1.1|1.2", [-1, 1, -1]),
        ("7", "001|007", [1]),
        ("007|7", "007", [0, -1]),
        ("TRUE", "0|1", [1]),
        ("2024-06-03", "13/05/2024|03/06/2024", [1]),
    ],
)
def test_new_labels_find_the_fitted_ones(cells, fitted, positions):
    assert new(cells, fitted).positions_in(column(fitted)).tolist() == positions


def test_files_join_on_dates_however_each_writes_them():
    days, visits = table(day="13/05/2024|03/06/2024", rain="1|2"), table(day="2024-06-03|2024-06-03", seen="0|1")
    assert Dataset([days, visits], {})["rain"].numbers.tolist() == [2, 2, 1]


def test_a_level_has_the_whole_columns_type_and_only_its_own_mistakes():
    birds = table(bird="robin|wren|wren", day="13/01/1970|02/01/1970|03/01/1970", n="5|0|1", mass="heavy|2|3")
    levels = Dataset([birds], {}).split("bird")
    wren = levels["wren"]
    assert (wren["day"].numbers.tolist(), wren["day"].labels.names) == ([1, 2], ["02/01/1970", "03/01/1970"])
    assert (wren["n"].kind, wren["mass"].numbers.tolist()) == (Kind.NUMBER, [2, 3])
    with pytest.raises(bm.InputError, match=r"row 1 \(`heavy`\)"):
        _ = levels["robin"]["mass"].numbers


def test_a_saved_level_keeps_its_types_and_only_the_columns_that_it_read(tmp_path):
    data = {"bird": ["robin", "wren", "wren"], "day": ["13/05/2024", "03/05/2024", "04/06/2024"], "mass": [1, -2, 2]}
    config = {"data": data | {"ringer": "A"}, "by": "bird", "columns": {"ringer": {"label": "Ringer"}}}
    config |= {"model": "mass ~ Normal(b * center(day), 1)", "priors": {"b": "Normal(0, 100)"}}
    bm.fit(config)["wren"].save(tmp_path / "wren")
    opened = bm.open_fit(tmp_path / "wren").analysis.dataset
    assert opened.names == ["day", "mass"]
    assert opened["day"].numbers.tolist() == [(date(2024, *day) - date(1970, 1, 1)).days for day in [(5, 3), (6, 4)]]


@pytest.mark.parametrize(
    ("cells", "as_index", "otherwise"),
    [
        ("2|NA|1", ["1", "2", "NA"], ["1", "2"]),
        ("oak|NA", ["NA", "oak"], ["oak"]),
        ("7|007", ["007", "7"], ["7"]),
        ("02/06/24|13/05/24", ["02/06/24", "13/05/24"], ["13/05/24", "02/06/24"]),
        ("9:00|10:00", ["10:00", "9:00"], ["10:00", "9:00"]),
        ("May 1 2024|Jun 1 2024", ["Jun 1 2024", "May 1 2024"], ["Jun 1 2024", "May 1 2024"]),
        ("a\u200b|a", ["a", "a\u200b"], ["a", "a\u200b"]),
        ("1.234|2,5", ["1.234", "2,5"], ["2,5", "1.234"]),
        ("N|0|y", ["0", "N", "y"], ["N", "y"]),
        ("1|-999|2", ["-999", "1", "2"], ["-999", "1", "2"]),
    ],
)
def test_cells_that_0_2_0_saved_have_the_labels_that_it_gave_them(cells, as_index, otherwise):
    old = Dataset([table(index=cells, other=cells)], {}, strict=False, indexes={"index"})
    assert (old["index"].labels.names, old["other"].labels.names) == (as_index, otherwise)
