"""Files as R, NumPy, pandas, loggers and people write them give the true table, or a message."""

import numpy as np
import pandas as pd
import pytest

import bayesmodels as bm
from bayesmodels.data.dataset import Dataset
from bayesmodels.data.files import read_table
from bayesmodels.data.tables import from_frame


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "plots.txt").write_text(content)
        return Dataset([read_table(tmp_path / "plots.txt", {"plot", "height"})], {})

    return read


def dataset(cells):
    return Dataset([from_frame(pd.DataFrame({"x": cells.split("|")}), "plots", ())], {})


WRITTEN = {
    "write.table": '"plot" "at" "height"\n"1" "A 1" 2024-05-13 06:30:00 1.5\n"2" "B" NA 2\n',
    "write.table with tabs": '"plot"\t"height"\n"1"\t"A 1"\t1.5\n"7"\t"B"\t2\n',
    "write.table with commas in a note": '"plot" "note" "height"\n"1" "A 1" "a, b" 1.5\n"2" "B" "\\", c" 2\n',
    "write.table with named rows": '"plot" "height"\n"Mazda RX4" "A 1" 1.5\n"Valiant" "B" 2\n',
    "quoted, with a spare separator": '"plot";"height"\n"A 1";"1.5";\n"B";"2";\n',
    "savetxt": '# plot height\n"A 1" 1.5\nB 2\n',
    "a column titled with a hash": '# plot height\n1 "A 1" 1.5\n2 B 2\n',
    "a hash and no notes": "#\tplot\theight\tnote\n7\tA 1\t1.5\n9\tB\t2\n",
    "aligned": 'plot    height\n"A 1"      1.5\nB          2\n',
    "a header behind a hash": "# plot,height\nA 1,1.5\nB,2\n",
    "a preamble with tabs": "serial\t12\n" * 20 + "plot,height\nA 1,1.5\nB,2\n",
    "comments": "plot,height\nA 1,1.5\n# battery changed\nB,2\n\n* after rain\nSource: field book,\n\x1a",
    "starred notes": "plot,height\n*wet year\nA 1,1.5\n*not measured again\nB,2\n*after rain\n",
    "a side table": "plot,height,,,\nA 1,1.5,,n,2\nB,2,,,\n,,,mean,1.75\n",
    "a side table with names": "plot,height,,what,value\nA 1,1.5,,n,2\nB,2,,mean,1.75\n",
    "a long cell": f'plot,height,outline\nA 1,1.5,"{"1 2," * 40_000}"\nB,2,\n',
    "invisible marks": "plot,height\nA 1\u200b,1.5\n\ufeffB,\u200e2\n",
}


@pytest.mark.parametrize("content", WRITTEN.values(), ids=WRITTEN)
def test_the_true_table_is_read(read, content):
    found = read(content)
    assert (found["plot"].labels.names, found["height"].numbers.tolist()) == (["A 1", "B"], [1.5, 2])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("plot width height\nA 1 2\nB  3\n", "row 3 has 2 cells between spaces"),
        ('"plot"\t"height"\t"note"\n"1"\t"7"\t2\t\n"2"\t"8"\t3\t\n', "starts with a row name, or"),
        ('"plot","height"\n"A",1,5\n"B",2,5\n', "row 2 has more cells"),
        ("plot,height\nA,1\nB,2,,5\n", "row 3 has more cells"),
        ("plot,height\nA,1\nB,2\n\nafter rain,\n", "row 5 holds only `after rain`"),
        ("plot,height\nA,1\nB,2\nC,0\nD,2\n,5\n", "row 6 has no label"),
        ("plot,height\nA,1.2\nB,2.5\nC,0.7\n,1.47\n", "row 5 has no label"),
        ("plot,height\nA,1\nB,2\nC,0\nD,2\nAll,5\n", "row 6 says `all`"),
        ("plot,height\nA,1\nA,2\nA,6\nA mean,3\nB,3\nB,5\nB,9\nB mean,5.67\n", "row 5 says `a mean`"),
        ("plot,height\nA,1\nA,2\nA,6\n\nMedian,2\nSD,2.6\n", "row 6 says `median`"),
    ],
)
def test_a_doubtful_row_is_named(read, content, message):
    with pytest.raises(bm.InputError, match=message):
        read(content)


def test_one_column_from_write_table(read):
    assert read('"height"\n"1" 1.5\n"2" 2\n')["height"].numbers.tolist() == [1.5, 2]


def test_a_bare_na_among_quoted_labels_is_missing(read):
    labels = read('"plot","height"\n"B",1\nNA,2\n"A",NA\n')["plot"].labels
    assert (labels.names, labels.codes.tolist()) == (["A", "B"], [1, -1, 0])
    for rows in ('"B",1\n"NA",2\n', '"Na",1\n"K",1\nNA,2\n', 'B,1\n"C, D",3\nNA,2\n'):
        with pytest.raises(bm.InputError, match="could be missing or a label"):
            read(f'"plot","height"\n{rows}')["plot"].labels  # noqa: B018


@pytest.mark.parametrize(
    "rows",
    [
        "A,1|B,2|Mill Creek,",
        "A,1|B,2|#12,",
        "Poa alpina,2|*Poa annua,|Poa nemoralis,1",
        "*Poa annua,1|Poa alpina,2|*Poa pratensis,",
        "awful,1|poor,2|average,3|good,4|best,5",
        "A,1|B,2|C,4|,2",
        "A,0|B,1|C,0|,1",
    ],
)
def test_rows_that_only_resemble_notes_and_summaries_are_data(read, rows):
    assert read("plot,height\n" + rows.replace("|", "\n")).size == rows.count("|") + 1


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        ("0 days 01:30:00|1 days 02:00:00|-1 days +23:00:00|-00:30", [1.5, 26, -1, -0.5]),
        ("1970-01-02 06:00 GMT|1970-01-02 14:00 GMT+02:00", [1.25, 1.5]),
        ("Jan 2 1970|Feb 1 1970", [1, 31]),
        ("1970-01-01|1970-01-02|1970-01-03|1970-01-04", [0, 1, 2, 3]),
    ],
)
def test_times_and_dates(cells, numbers):
    assert dataset(cells)["x"].numbers.tolist() == numbers


@pytest.mark.parametrize(
    ("cells", "use", "message"),
    [
        ("-3.402823e+38|1|2|3", "numbers", "a code"),
        ("9.96921e36|1|2|3", "numbers", "a code"),
        ("-6999|-2|4|9", "numbers", "a code"),
        ("-999|-3|40|2500", "numbers", "a code"),
        ("1900-01-01|2024-05-13|2024-05-14|2024-06-01", "numbers", "a code"),
        ("2024-05-13 06:30+02:00|2024-05-13 06:30", "numbers", "without an offset"),
        ("2024-05-13 06:30 CST|2024-05-14 06:30 CST", "numbers", "several offsets"),
        ("1,5|1.234|2,25", "numbers", "mixes ways"),
        ("٣|4|5", "numbers", "has text"),
        ("oak|ash|-999", "labels", "a code"),
        ("9.85E+14|9.85E+14", "labels", "rounded"),
        *((f"oak|{error}", "labels", "broken formula") for error in ("#WERT!", "#¡REF!", "Err:502", "#####")),
    ],
)
def test_a_doubtful_cell_is_named(cells, use, message):
    with pytest.raises(bm.InputError, match=message):
        getattr(dataset(cells)["x"], use)


def test_local_time_is_not_taken_for_utc():
    zoned, plain = dataset("1970-01-02 06:00+12:00|1970-01-05 06:00+12:00"), dataset("1970-01-02 06:00")
    for fitted, new in ((zoned, plain), (plain, zoned)):
        with pytest.raises(bm.InputError, match="offset from UTC"):
            _ = fitted.alike(new.tables[0])["x"].numbers
    for typed in ("1970-01-03 06:00", "1970-01-02"):
        with pytest.raises(bm.InputError, match="local time or UTC"):
            zoned["x"].number_of(typed)
    assert [zoned["x"].number_of(typed) for typed in ("1970-01-03", "1970-01-03 00:00+12:00")] == [2, 1.5]


def test_an_id_that_r_wrote_with_an_exponent_finds_its_level():
    assert dataset("1e+05")["x"].positions_in(dataset("99999|100000")["x"]).tolist() == [1]


@pytest.mark.parametrize("pattern", ["y*", "y_{visit}"])
def test_a_wide_sheet_under_a_title_and_above_a_note(tmp_path, pattern):
    (tmp_path / "birds.csv").write_text("Birds,2024\n\nwood,y_1,y_2\nA,1,2\nB,0,3\n\nCounted in rain,,\n")
    config = {"wide": {"y": pattern}, "model": "y ~ Poisson(r)", "priors": {"r": "Gamma(1, 1)"}}
    assert bm.load(config, tmp_path / "birds.csv").dataset["y"].numbers.tolist() == [1, 2, 0, 3]


@pytest.mark.parametrize("pattern", ["s*", "s{visit}"])
def test_words_that_start_as_a_pattern_does_are_no_header(tmp_path, pattern):
    (tmp_path / "birds.csv").write_text("cover,air,aspect,s1,s2\nshrub,sunny,south,1,0\nsedge,snow,steep,0,0\n")
    assert len(read_table(tmp_path / "birds.csv", {pattern}).cells) == 2


def test_a_frame_with_single_precision_bytes_and_lists():
    frame = pd.DataFrame({"dose": np.float32([0.1, np.nan]), "plot": [b"A", b"B"], "tags": [[1], [2, 3]]})
    found = Dataset([from_frame(frame, "plots", ())], {})
    np.testing.assert_array_equal(found["dose"].numbers, [0.1, np.nan])
    assert found["plot"].labels.names == ["A", "B"]


def test_a_matrix_with_semicolons_and_decimal_commas(tmp_path):
    (tmp_path / "k.csv").write_text(";a;b;c\na;1;0,5;0,25\nb;0,5;1;0,5\nc;0,25;0,5;1\n")
    config = {"model": "y ~ Normal(u, 1)\nu[kind] ~ Related(k, sd=1)", "tables": {"k": str(tmp_path / "k.csv")}}
    root = bm.load(config, pd.DataFrame({"kind": [*"abc"], "y": 1})).model.plates.layouts["u"].structure.root
    assert (root.T @ root)[0].tolist() == pytest.approx([1, 0.5, 0.25])
