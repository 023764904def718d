"""Tables as text, against pandas."""

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from bayesmodels.system import files
from bayesmodels.system.files import csv_text, with_first_cell


def by_pandas(table):
    return table.to_csv(index=False, lineterminator="\n")


def test_numbers_of_every_size_are_spelled_as_pandas_does(monkeypatch):
    monkeypatch.setattr(files, "CELLS_AT_ONCE", 3000)
    rng, powers = np.random.default_rng(0), 10.0 ** np.arange(-20, 21)
    edges = [
        0.0,
        -0.0,
        np.nan,
        np.inf,
        -np.inf,
        5e-324,
        *powers,
        *np.nextafter(powers, 0),
        *-np.nextafter(powers, 1e30),
    ]
    numbers = np.r_[edges, rng.standard_normal(5000) * rng.choice(powers, 5000)]
    table = pd.DataFrame({"any": numbers, "rounded": numbers.round(3), "whole": numbers.round()})
    assert csv_text(table) == by_pandas(table)


def test_every_type_of_column_is_spelled_as_pandas_does():
    table = pd.DataFrame(
        {
            "count": [1, -2, 3],
            "truth": [True, False, True],
            "single": np.array([0.1, np.nan, -2], np.float32),
            "count, or none": pd.array([-1, None, 3], "Int64"),
            "truth or none": pd.array([True, None, False], "boolean"),
            "number or none": pd.array([-0.5, None, 2], "Float64"),
            "text": ['the "old", wood', None, "two\nlines"],
            "anything": [1.5, "a", np.float64(0.25)],
            "class": pd.Categorical(["oak", None, "Łęg"]),
            "day": pd.to_datetime(["2020-01-02", None, "2021-03-04"]),
            "moment": pd.to_datetime(["2020-01-02 10:30", None, "2021-03-04 00:00"], utc=True),
            "wait": pd.to_timedelta([1, None, 2], "D"),
        }
    )
    for part in (table, table[:0], table[["single"]], table[["count", "count"]]):
        assert csv_text(part) == by_pandas(part)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.text('a,"\n\r =', max_size=4), st.lists(st.text('a,"\n\r =', max_size=4), max_size=3))
def test_a_first_cell_is_as_a_first_column(cell, labels):
    table = pd.DataFrame({"first": cell, "label": labels, "mean": 0.5})
    rows = csv_text(table[["label", "mean"]]).split("\n", 1)[1]
    assert with_first_cell(cell, rows) == csv_text(table).split("\n", 1)[1]
