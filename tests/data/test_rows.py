"""No row or cell goes astray."""

import csv
import io
import zipfile
from datetime import date, datetime, time, timedelta

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayesmodels as bm
from bayesmodels.data.dataset import Dataset
from bayesmodels.data.files import read_table
from bayesmodels.data.tables import from_frame
from bayesmodels.data.types import Kind


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("rows") / "plots.csv"

    def read(content):
        path.write_bytes(content.encode())
        return read_table(path, {"plot", "height"})

    return read


NOTES = {
    "ditto marks": ["windy", '"', "calm", '"'],
    "a run of ditto marks": ["windy", '"', '"', '"'],
    "inches": ['12" pot', "dry", '6"', ""],
    "a quote left open": ['"windy', "calm", "dry", "wet"],
    "a quote closed two rows on": ['"windy', "calm", 'pot 12"', "wet"],
    "a backslash before a quote": [r'"pot 12\""', "calm", r'"pot 6\""', '"dry"'],
    "a backslash before a quote and a comma": [r'"a \"b\", c"', "calm", "dry", ""],
    "a path": [r'"C:\plots\"', "calm", '"dry"', ""],
    "lines in a cell": ['"windy,\nthen calm, dry, warm\n\nwet"', "calm", '"a\n""b"""', ""],
}


@pytest.mark.parametrize("notes", NOTES.values(), ids=NOTES)
@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("order", [(0, 1, 2), (0, 2, 1), (2, 0, 1)])
def test_quotes_in_a_note_lose_no_row(read, notes, separator, order):
    rows = [("plot", "height", "notes"), *zip("ABCD", ["10", "11", "30", "31"], notes)]
    cells = read("".join(separator.join(row[n] for n in order) + "\n" for row in rows)).cells
    assert cells["height"].to_dict() == {2: "10", 3: "11", 4: "30", 5: "31"}
    assert cells["plot"].tolist() == list("ABCD")


@settings(max_examples=100)
@given(st.lists(st.text('ab ,;"\\\n', max_size=6), min_size=2, max_size=5), st.sampled_from(",;\t"))
def test_whatever_a_csv_writer_wrote_keeps_its_rows(read, notes, separator):
    file = io.StringIO()
    rows = [[f"P{n}", note, 10 + n] for n, note in enumerate(notes)]
    csv.writer(file, delimiter=separator).writerows([["plot", "notes", "height"], *rows])
    assert read(file.getvalue()).cells["height"].tolist() == [str(row[2]) for row in rows]


def test_lines_in_a_cell_between_numbers(read):
    cells = read('plot,width,notes,height,depth\nA,5,"dry\nwarm",10,3\nB,6,,11,4\n').cells
    assert cells["height"].to_dict() == {2: "10", 3: "11"}


def test_a_header_may_have_two_lines(read):
    assert read('plot,"width\n(cm)",height\nA,1,2\n').cells.to_dict("list") == {
        "plot": ["A"],
        "width (cm)": ["1"],
        "height": ["2"],
    }


PLOTS = "plot,height\nA,4\nB,6\nC,5\nD,7\n"
ASTRAY = [
    ("plot,width,height\nA,1,2\nB,3\n", "row 3 has 2 cells and the header has 3"),
    ("plot,height,depth\nA,1,2\nB,3\n", "row 3 has 2 cells"),
    ('plot,height,depth\n"A,1",1,2\n"B,1",3\n', "row 3 has 2 cells"),
    ("height,plot,notes\n1,A,dry\n2,wet\n", "row 3 has 2 cells"),
    (PLOTS + "Total,22\n,\nCounted in May,\n", "row 6 says `total`"),
    (PLOTS + "Mean:,5.5\nSD,1.3\nn,4\n", "row 6 says `mean`"),
    (PLOTS + "North total,22\nE,1\nF,2\nSouth total,3\nG,5\n", "row 6 says `north total`"),
    (PLOTS.replace("A,", "Total,22\nA,"), "row 2 says `total`"),
    (PLOTS + "E,1\nF,2\n,25\n", "row 8 holds the total"),
]


@pytest.mark.parametrize(("content", "message"), ASTRAY)
def test_a_row_that_would_go_astray_is_named(read, content, message):
    with pytest.raises(bm.InputError, match=rf"plots\.csv: {message}"):
        read(content)


@pytest.mark.parametrize(
    "content",
    [
        "plot,height,notes\nA,1,dry\nB,3\n",
        "plot,width,height\nA,1,2\nB,3,\n",
        "plot,height\npoor,1\naverage,2\ngood,3\n",
        "plot,height\nnone,1\ntotal,2\nsome,3\nnone,5\ntotal,2\n",
        "plot,height\nA,1\nB,2\nC,3\n",
    ],
)
def test_ordinary_rows_raise_no_alarm(read, content):
    assert len(read(content).cells) == content.count("\n") - 1


@pytest.fixture
def workbook(tmp_path):
    def workbook(rows, merged=()):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        for cells in merged:
            book.active.merge_cells(cells)
        book.save(tmp_path / "plots.xlsx")
        return Dataset([read_table(tmp_path / "plots.xlsx", {"plot", "height"})], {})

    return workbook


def test_a_merged_cell_holds_in_all_its_rows(workbook):
    rows = [["Trial"], ["plot", "height"], [], ["A", 1], [None, 2], ["B", 3], [], [None, 4]]
    dataset = workbook(rows, merged=["A1:B1", "A2:A3", "B2:B3", "A4:A5", "A6:A8", "B6:B7"])
    assert dataset.tables[0].cells.to_dict("split") == {
        "index": [4, 5, 6, 8],
        "columns": ["plot", "height"],
        "data": [["A", "1"], ["A", "2"], ["B", "3"], ["B", "4"]],
    }


def test_merged_cells_durations_errors_and_zeros_in_an_open_document(tmp_path):
    def cell(text, span=""):
        return f'<table:table-cell office:value-type="string" {span}><text:p>{text}</text:p></table:table-cell>'

    merged = cell("A", 'table:number-rows-spanned="2"')
    duration = '<table:table-cell office:value-type="time" office:time-value="PT26H30M00S"/>'
    error = cell("#DIV/0!", 'office:string-value="" calcext:value-type="error"')
    rows = [cell("plot") + cell("height"), merged + duration, "<table:covered-table-cell/>" + error]
    number = '<table:table-cell office:value-type="float" office:value="1.1"><text:p>{}</text:p></table:table-cell>'
    rows += [number.format(shown) + cell("2") for shown in ("1.1", "1,10")]
    table = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    spaces = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text"))
    spaces += ' xmlns:calcext="urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0"'
    with zipfile.ZipFile(tmp_path / "plots.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        sheet = f'<table:table table:name="plots">{table}</table:table>'
        book.writestr("content.xml", f"<office:document-content {spaces}>{sheet}</office:document-content>")
    cells = read_table(tmp_path / "plots.ods", {"plot"}).cells.values.tolist()
    assert cells == [["A", "26:30:00"], ["A", "#DIV/0!"], ["1.1", "2"], ["1.10", "2"]]


def test_a_broken_formula_is_no_blank_and_no_label(workbook):
    dataset = workbook([["plot", "height", "width"], ["A", 1, 1], ["#REF!", "#DIV/0!", "#N/A"], ["B", 2, 2]])
    with pytest.raises(bm.InputError, match=r"`height` has text .* row 3 \(`#DIV/0!`\)"):
        _ = dataset["height"].numbers
    with pytest.raises(bm.InputError, match=r"`plot` has a broken formula, in row 3"):
        _ = dataset["plot"].labels
    np.testing.assert_array_equal(dataset["width"].numbers, [1, np.nan, 2])


def test_a_workbooks_dates_times_and_durations(workbook):
    rows = [
        ["day", "stamp", "start", "took"],
        [date(1970, 1, 3), datetime(1970, 1, 2), time(6, 30), timedelta(minutes=45)],
        [date(1970, 2, 1), datetime(1970, 1, 2, 18), time(0), timedelta(hours=26, minutes=15)],
    ]
    for dataset in (workbook(rows), Dataset([from_frame(pd.DataFrame(rows[1:], columns=rows[0]), "frame", ())], {})):
        assert {name: (dataset[name].kind, dataset[name].numbers.tolist()) for name in rows[0]} == {
            "day": (Kind.DATE, [2, 31]),
            "stamp": (Kind.TIMESTAMP, [1, 1.75]),
            "start": (Kind.TIME, [6.5, 0]),
            "took": (Kind.TIME, [0.75, 26.25]),
        }


@pytest.mark.parametrize(
    "names",
    [
        ("A Ergebnis,7.3", "B Ergebnis,4.1"),
        ("Mean,3.65", "Mean,2.05"),
        ("Totaal A,7.3", "Total B,4.1\nTotal général,11.4"),
    ],
)
def test_a_summary_under_each_pair_of_rows(names, load):
    text = "site,y\nA,3.1\nA,4.2\n{}\nB,2.2\nB,1.9\n{}\n".format(*names)
    with pytest.raises(bm.InputError, match="summary of other rows"):
        load({"model": "y ~ Normal(m, 1)\nm ~ Normal(0, 9)"}, text)
