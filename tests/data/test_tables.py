import contextlib
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayesmodels as bm

MODEL = {"model": "mass ~ Normal(a[plot] + b * fed, 1)", "priors": {"a[plot], b": "Normal(0, 1)"}}
MODEL["columns"] = {"plot": {"missing": []}}
CLEAN = "plot,fed,mass\nGenève,yes,1.5\n007,no,-2.25\nNA,yes,\n007,no,1200\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "plots.csv"

    def load(content, config=MODEL):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return bm.load(config, path)

    return load


def assert_is_clean(analysis):
    plots = analysis.dataset["plot"].labels
    assert [plots.names[code] for code in plots.codes] == ["Genève", "007", "NA", "007"]
    np.testing.assert_array_equal(analysis.dataset["fed"].numbers, [1, 0, 1, 0])
    np.testing.assert_array_equal(analysis.dataset["mass"].numbers, [1.5, -2.25, np.nan, 1200])
    assert analysis.rows_used == 3


SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": SEMICOLONS,
    "thousands points": SEMICOLONS.replace("1200", "1.200"),
    "thousands commas": CLEAN.replace("1200", '"1,200"'),
    "thousands spaces": CLEAN.replace("1200", "1\u202f200"),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows": SEMICOLONS.replace("\n", "\r\n").encode("cp1252"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "a title": "Feeding trial, spring\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,,\n\n"),
    "a row of dashes": CLEAN.replace("mass\n", "mass\n-,-,-\n"),
    "stray spaces": CLEAN.replace(",", " , "),
    "quoted, after spaces": '"' + CLEAN.replace(",", '", "').replace("\n", '"\n"').removesuffix('"'),
    "header case": CLEAN.replace("plot,fed,mass", "Plot,FED,Mass"),
    "yes and no mixed": CLEAN.replace("yes", "TRUE", 1).replace("no", "No", 1),
    "typographic minus": CLEAN.replace("-", "−"),
    "full-width digits": CLEAN.replace("1200", "１２００"),
    "decomposed accent": CLEAN.replace("è", "e\u0300"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "unused columns": CLEAN.replace("\n", ',"1,234",#REF!\n').replace('mass,"1,234",#REF!', "mass,note,note"),
    **{f"missing as {word}": CLEAN.replace("yes,\n", f"yes,{word}\n") for word in ("NA", "n/a", "NaN", ".", "-")},
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_file_as_people_save_it(load, content):
    assert_is_clean(load(content))


def frame():
    columns = {"plot": ["Genève", "007", "NA", "007"], "fed": [True, False] * 2, "mass": [1.5, -2.25, None, 1200]}
    return pd.DataFrame(columns)


def test_data_frames_and_parquet(tmp_path):
    frame().to_parquet(tmp_path / "plots.parquet")
    for data in (frame(), frame().set_index("plot"), frame().astype({"plot": "category"}), tmp_path / "plots.parquet"):
        assert_is_clean(bm.load(MODEL, data))


def write_workbook(path, sheets):
    def cell(value):
        return f'<c t="inlineStr"><is><t>{value}</t></is></c>' if isinstance(value, str) else f"<c><v>{value}</v></c>"

    office = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    with zipfile.ZipFile(path, "w") as book:
        root = f'<Relationship Id="book" Type="{office}/officeDocument" Target="xl/workbook.xml"/>'
        book.writestr("_rels/.rels", f"<Relationships>{root}</Relationships>")
        listed = "".join(f'<sheet name="{name}" r:id="{name}"/>' for name in sheets)
        book.writestr("xl/workbook.xml", f'<workbook xmlns:r="{office}"><sheets>{listed}</sheets></workbook>')
        links = (f'<Relationship Id="{n}" Type="{office}/worksheet" Target="worksheets/{n}.xml"/>' for n in sheets)
        book.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{''.join(links)}</Relationships>")
        for name, rows in sheets.items():
            cells = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
            book.writestr(f"xl/worksheets/{name}.xml", f"<worksheet><sheetData>{cells}</sheetData></worksheet>")


def test_a_workbook_is_read_from_the_sheet_with_the_models_columns(tmp_path):
    rows = [["Trial"], ["plot", "fed", "mass"], ["Genève", 1, 1.5], ["007", 0, -2.25], ["NA", 1], ["007", 0, 1200]]
    write_workbook(path := tmp_path / "plots.xlsx", {"notes": [["Read me"]], "spring": rows})
    assert_is_clean(bm.load(MODEL, path))
    write_workbook(path, {"spring": rows, "autumn": rows})
    with pytest.raises(bm.InputError, match="the sheets spring, autumn all have"):
        bm.load(MODEL, path)


ONE_COLUMN = {"model": "value ~ Normal(m, 1)", "priors": {"m": "Normal(0, 1)"}}


@pytest.mark.parametrize(
    ("content", "numbers"),
    [
        ("value\n1,5\n2,25", [1.5, 2.25]),
        ("n;value\n1;1,234\n2;5", [1.234, 5]),
        ("n;value\n0.5;1.234\n2;5", [1.234, 5]),
        ("value\n1970-01-03\n1970-01-01T12:00:00Z", [2, 0.5]),
        ("value\n13/01/1970\n02/01/1970", [12, 1]),
        ("value\n01/13/1970\n02/01/1970", [12, 31]),
        ("value\n3 Jan 1970\n1 Feb 1970", [2, 31]),
        ("value\nY\nn", [1, 0]),
        ("value\nN\nN", [0, 0]),
    ],
)
def test_cells_that_have_one_reading(load, content, numbers):
    assert load(content, ONE_COLUMN).dataset["value"].numbers.tolist() == numbers


REFUSED = [
    ('n,value\n1,"1,234"\n2,5', "column `value` has a mark that could separate either thousands or decimals, in row 2"),
    ("n;value\n1;2.400\n2;75", "either thousands or decimals, in row 2 (`2.400`)"),
    ("n\tvalue\n1,5\t2.400\n2\t75", "either thousands or decimals, in row 2 (`2.400`)"),
    ('n,value\n1,"1,5"\n2,2.5', "mixes ways of writing numbers"),
    ("value\n01/02/2024\n03/02/2024", "could be day-first or month-first"),
    ("value\n2024-01-31\n2024-02-31", "one does not exist"),
    ("Title\n\nn,value\n1,2\n2,<5\n3,4", "column `value` has text where numbers are needed, in row 5 (`<5`)"),
    ("n,value\n1,2\n2,inf", "is infinite, in row 3"),
    ("n,value\n1,2,5\n2,3,5", "row 2 has more cells than the header"),
    ("value,value\n1,2", "two columns are headed `value`"),
    ("n,value\na,1\nb,2\nTotal,3", "row 4 says `total`"),
    ("n,value\n1,NA", "missing in every row"),
    ("n,value\n", "no rows under the header"),
    ("", "holds no data"),
]


@pytest.mark.parametrize(("content", "message"), REFUSED)
def test_what_is_ambiguous_or_broken_is_refused(load, content, message):
    with pytest.raises(bm.InputError, match=r"plots\.csv") as caught:
        load(content, ONE_COLUMN)
    assert message in str(caught.value)


@pytest.mark.parametrize(("label", "twin"), [("Oak", "oak"), ("Oak", "Oak.")])
def test_labels_that_look_like_one_are_not_made_two(load, label, twin):
    with pytest.raises(bm.InputError, match="differ only in case, alphabet, a quote or a final point"):
        load(f"plot,fed,mass\n{label},1,1\n{twin},0,2")


CELLS = st.sampled_from(["", "1", "1,5", "1.234", "-", "NA", "yes", "a", "A", '"', "1/2/2024", "1e999", "²", "mass"])


@settings(max_examples=200)
@given(st.lists(st.lists(CELLS, min_size=2, max_size=4), max_size=3), st.sampled_from(",;\t"))
def test_any_cells_load_or_are_refused(load, rows, separator):
    with contextlib.suppress(bm.InputError):
        load("\n".join(map(separator.join, [["plot", "fed", "mass"], *rows])), MODEL | {"missing": "drop"})


@given(st.binary(max_size=20), st.integers(0, len(CLEAN)))
def test_any_bytes_load_or_are_refused(load, noise, place):
    with contextlib.suppress(bm.InputError):
        load(CLEAN.encode()[:place] + noise + CLEAN.encode()[place:])


def test_yes_and_its_initial_are_one_answer():
    analysis = bm.load({"data": {"y": ["yes", "Yes", "Y", "n", "No"]}, "model": ["y ~ Bernoulli(p)", "p ~ Beta(1, 1)"]})
    assert analysis.dataset["y"].numbers.tolist() == [1, 1, 1, 0, 0]
