"""Headings, totals, blank rows and lost zeros, each of which could pass for data or change it."""

import itertools

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
import unfitted
from pyarrow import parquet

import bayesmodels as bm
from bayesmodels.data.new_data import read_new_data

BY_SITE = {"model": "y ~ Normal(a[site], 1)\na[site] ~ Normal(0, 9)"}
WIDE = BY_SITE | {"wide": {"y": "y*"}}
LAGGED = WIDE | {"model": "y ~ Normal(a[site] + y[site, visit - 1], 1)\na[site] ~ Normal(0, 9)"}
CLASSES = {"model": "y ~ Categorical(p)\np ~ Dirichlet(1)"}
AT_A_DOSE = {"model": "y ~ Normal(b * (x <= 0.3), 1)\nb ~ Normal(0, 9)"}
SINGLE = {"model": "y ~ Normal(b, 1)\nb ~ Normal(0, 9)"}
TIMED = {"model": "y ~ Normal(a[site] + b * t, 1)\na[site], b ~ Normal(0, 9)"}


@pytest.mark.parametrize(
    ("config", "text", "message"),
    [
        (SINGLE, "id,y\na, 12.50 \nb, -   \n", "no 0, but a dash that could stand for it, in row 3"),
        (SINGLE, "y\n 12 \n -   \n 4 \n", "no 0, but a dash"),
        (WIDE, "site,y1,y2\nA,1,-\nB,-,3\n", "no 0, but a dash"),
        (SINGLE, "id,y\na,1\nb,1\nc,1\nd,1\ne,1\nf,-\n", "no 0, but a dash"),
        (SINGLE, 'id,y\na,1\nb,"1,3"\nc,3\nd,2\n', "could be two answers, .* in row 3"),
        (SINGLE, "y,frequency\n2.5,4\n7.5,9\n12.5,3\n32.5,1\n", "`frequency` seems to say how often"),
        (BY_SITE, "site,y\n0.5,1\n0.50,2\n1,4\n", "differ only by a last zero .* in row 3"),
        (BY_SITE, "site,y\n0.50,1\n0.500,2\n1,4\n", "differ only by a last zero .* in rows 2, 3"),
        (SINGLE, "X,y,Freq\n1,0,109\n2,1,65\n3,2,22\n", "`Freq` seems to say how often"),
        (SINGLE | {"wide": {"y": "{kind}"}}, "oak,ash,Total count\n1,2,3\n", "looks like a total"),
        (SINGLE | {"wide": {"y": "{kind}"}}, "oak,ash,All\n1,2,3\n", "looks like a total"),
        (TIMED, "site,t,y\nA,2024-05-13 22:00-02:00,1\nB,2024-05-14 21:30-02:00,2\n", "a span of time"),
        (TIMED, "site,t,y\nA,2024-05-13 18:00-19:00,1\nB,2024-05-14 18:30-19:00,2\n", "a span of time"),
        (BY_SITE, "y,site,notes\n3,A\n4,A,wet\n5,A\n6,cold\n", "row 5 has 2 cells"),
        (SINGLE, "y,Freq\n0,109\n1,65\n2,22\n", "`Freq` seems to say how often"),
        (BY_SITE, "site,y,n\nA,0,3\nB,0,5\nB,1,7\nC,0,4\nC,1,9\n", "`n` seems to say how often"),
        (BY_SITE, "site,y\nA,4\nA,2\nA Average,3\nB,1\nB,4\nB Average,2.5\n", "row 4 says `a average`"),
        (BY_SITE, ",site,y\n1,A,1.5\n2,B,2.25\n3,C,6\n4,Overall,3.25\n", "row 5 says `overall`"),
        (BY_SITE, "y,site,notes\n3,A\n4,B,wet\n5,wet\n", "unclear which is missing"),
        (BY_SITE, "site,x,y\nNorth,,\nOak,1,1\nAsh,2,2\nSouth,,\nElm,3,3\n", "row 2 holds only `North`"),
        (BY_SITE, ",site,y\n1,A1,1\n2,South,\n3,B1,3\n", "row 3 holds only `South`"),
        (SINGLE | {"wide": {"y": "n_{kind}"}}, "n_oak,n_ash,n_total\n1,2,3\n", "`n_total` .* looks like a total"),
        (SINGLE, "x;y\n1.5;2,686\n2.25;950\n", "either thousands or decimals"),
        (SINGLE | {"model": "y ~ Normal(b * t, 1)\nb ~ Flat()"}, "t,y\n2020-03-29 10:00-11:00,1\n", "a span of time"),
        (BY_SITE, "site,y\nTotal,5.25\nA,-3.5\nB,7.5\nC,1.25\n", "row 2 says `total`"),
        (SINGLE, "y, cm\n1,5\n2\n-3,25\n", "one number with a decimal comma"),
        (SINGLE, "Height, y\n1,5\n2,5\n", "one number with a decimal comma"),
        (WIDE, "y1,y2\n1,0\n,\n0,0\n1,1\n", "row 3 is blank, so it could be a site"),
        (WIDE, "y1,y2\n1,0\n0,0\n-,-\n1,1\n", "row 4 is blank"),
        (BY_SITE, "site,y\nNorth,\nAsh,1\nBog,2\nSouth,\nCwm,3\n", "row 2 holds only `North`"),
        (BY_SITE, "site,y\nA1,1\nA2,2\nSouth,\nB1,3\n", "row 4 holds only `South`"),
        (BY_SITE, "site,y\nAsh,1\nBog,2\n2019,\nCwm,3\n", "row 4 holds only `2019`"),
        (BY_SITE, "site,y\nAsh,1\nBog,2\n\nSouth\nCwm,3\n", "row 5 holds only `South`"),
        (BY_SITE, "site,y\nAsh,1\nSouth:,\nCwm,3\n", "row 3 holds only `South:`"),
        (BY_SITE, "n,site,y\n,North,\n1,A1,1\n2,A2,2\n", "row 2 holds only `North`"),
        (BY_SITE, "site,y\nAsh,1\nBog,2\n(2 rows)\n", "row 4 holds only"),
        (BY_SITE, "site,y\nAsh,1\n# Ash,200\nBog,2\n", "row 3 starts with `#`"),
        (BY_SITE, "site,y\n0.3,1\n0.30000000000000004,2\n", "or a rounding error, in row 3"),
        (BY_SITE, "site,y\n9.002260001234568e+17,1\n7,2\n", "long IDs"),
        (CLASSES, "site,y\nA,oak\nsite,y\nB,elm\n", "row 3 repeats the header"),
        (CLASSES, "mass,y\n(g),(kind)\n1,oak\n2,elm\n", "row 2 holds units"),
        (SINGLE, "id;y\na;2\nb;3\nc;5\nSumme;10\n", "row 5 says `summe`"),
        (SINGLE, "id,y\na,2\nb,3\nc,5\nSD,1.53\nMin,2\nMax,5\n", "row 5 says `sd`"),
        (AT_A_DOSE, "x,y\n0.2,1\n0.30000000000000004,2\n", "misses 0.3 only by a rounding error"),
        (LAGGED, "y2001,y2002,y2005\n1,2,3\n2,4,5\n", "unevenly spaced"),
        (BY_SITE, "site,y\nA,1\nB,2\n\nsite,y,notes\nC,3,\nD,4,wet\n", "rows 1 and 5 both look like a header"),
        (SINGLE, "id,y\n1,2\nid,y,notes\n2,3,wet\n", "rows 1 and 3 both look like a header"),
        (BY_SITE, "Ash,1\nBog,2\nsite,y\nTor,3\n", "header is in row 3, as if it had been sorted"),
        (BY_SITE, "site,y\nAsh,1\n#checked\nBog,2\n", "row 3 holds only `#checked`"),
        (BY_SITE, "site,y\n1,1\n#2,2\n3,4\n", "row 3 starts with `#`"),
        (SINGLE, "y\n1.5\n2\n5\n4.2\n\n3.175\n", "row 7 is set apart, and holds the total or the mean"),
        (SINGLE, "id,y\nA,1.5\nB,2\nC,5\nD,4\n\n,1.65\n,3.125\n", "row 8 is set apart"),
        (SINGLE, "id,y\nA,1.5\nB,2\nC,5\n\nYear:,2019\n", "row 6 is set apart, and says `Year:`"),
        (SINGLE, "id,y,notes\na,950,wet\nb,1,200,\nc,870,\n", "row 3 has more cells"),
        (WIDE, "y,y.1,y.2\n1,2,3\n", "`y` looks like a visit"),
        (BY_SITE | {"wide": {"y": "y{visit}"}}, "y1,y-2,y3\n1,2,3\n", "`y-2` looks like a visit"),
        (BY_SITE | {"data": {"y": [1, 2], "site": "A, B"}}, "y\n1\n", "one value, and not a list"),
        (BY_SITE, "site,y\nBlock 1,\nA9,1\nA10,2\nBlock 2,\nB1,3\n", "row 2 holds only `Block 1`"),
        (BY_SITE, "site,y\nNorth,\nOak,1\nAsh,2\nSouth,\nOak,3\n", "row 2 holds only `North`"),
        (SINGLE, "n,site,y\n1,1,5\n2,2,7\n3,3,6\n4,,18\n", "row 5 has no label"),
        (SINGLE, "y\n5\n7\n6.5\n\n3\n6.166667\n", "row 7 is set apart"),
        (WIDE, "site,y1,y2\nAsh,1,0\nBog,,\nCwm,2,1\n\nDraft,,\n", "row 6 holds only `Draft`"),
        (BY_SITE, "Ash,1\nsite,y\nTor,1\n", "as if it had been sorted"),
        (BY_SITE, "site,y\nA,1\nB,0\nC,2\nD,2\n,5\n", "row 6 has no label"),
        (BY_SITE, "site,y\n1.1,1\n1.4,2\n1.1,3\n1.11,4\n", r"has no label 1\.10"),
        (WIDE, "y1,y2,y3 (rain),y4\n1,2,3,4\n", r"`y3 \(rain\)` looks like a visit"),
        (SINGLE | {"columns": {"y": {"missing": [99]}}}, "y\n1\n2\n3\n999\n", r"missing: \[99, 999\]"),
        (SINGLE | {"columns": {"y": {"missing": [-999]}}}, "y\n1\n2\n-999\n-888\n", r"missing: \[-999, -888\]"),
        (SINGLE | {"columns": {"y": {"missing": "0, -1"}}}, "y\n1\n2\n-1\n", "square brackets"),
        (SINGLE | {"columns": {"y": {"missing": "NA,0"}}}, "y\n1\n2\n0\n", "square brackets"),
        (SINGLE | {"columns": {"y": {"missing": "c(0)"}}}, "y\n1\n2\n0\n", "square brackets"),
        (SINGLE | {"columns": {"y": {"missing": ["<0"]}}}, "y\n1\n2\n-1\n", "numbers in that range, in row 4"),
        (SINGLE | {"columns": {"y": {"missing": ["0 -1"]}}}, "y\n1\n2\n-1\n", "one number or several"),
        ({"model": "y ~ Normal(cover[site], 1)\ncover[site] ~ Normal(0, 9)"}, "site,Cover,y\nA,1,2\n", "letter case"),
    ],
)
def test_what_could_be_read_in_two_ways_is_refused(load, config, text, message):
    with pytest.raises(bm.InputError, match=message):
        load(config, text)


@pytest.mark.parametrize(
    ("config", "text", "sites"),
    [
        (BY_SITE, "site,y\nA,1.5\nB,-\nC,4\n", 3),
        (BY_SITE, "site,y\n3.2,1\n3.19,2\n3.20,4\n", 3),
        (BY_SITE | {"columns": {"site": {"levels": ["0.5", "1"]}}}, "site,y\n0.5,1\n0.50,2\n1,4\n", 2),
        (BY_SITE | {"wide": {"y": "{site}"}}, "X,oak,ash\n1,4,0\n2,3,2\n", 2),
        (BY_SITE | {"wide": {"y": "n_{site}"}}, "n_spr,n_sum,n_aut\n1,4,0\n", 3),
        (BY_SITE | {"wide": {"y": "{site}"}}, "Nitrate,Total N,Total P\n1.5,4,0.2\n", 3),
        (WIDE, "y1,y2,,name\n1,0,,Ash\n,,,Bog\n0,0,,Cwm\n,,,Den\n", 4),
        (BY_SITE, "site,x,y\nOak,,\nAsh,1,1\nAsh,2,2\n", 2),
        (BY_SITE, "y,site,notes\n3,A\n4,A,wet\n5,B,cold\n6,B\n", 2),
        (WIDE, ",y1,y2\nAsh,1,0\nMill Creek,,\nBog,0,0\n\nFirst draft,,\n", 3),
        (BY_SITE, "site,y\nA,1\nA,-\nB,5\nB,3\nC,4\nC,2\n", 3),
        (BY_SITE, "site,x,y\nA,0,1\nB,-,-\nC,2,3\n", 3),
        (BY_SITE, "site , y    , x\nA    , 12.5 , 1\nB    , -    , 2\nC    , 7    , 3\n", 3),
        (BY_SITE, 'site,y\nA,1\nB,"1,5"\nC,5\n', 3),
        (BY_SITE, 'site,y\nA,1\nB,"1,3"\nC,3\nD,"3,1"\n', 4),
        (BY_SITE, "site,y,frequency\nA,3.1,440\nA,4.7,880\nA,2.9,220\nA,9.2,110\n", 1),
        (BY_SITE, "site,effort,y\nAsh,1.5,3\nAll Saints,1.5,2\nBog,2,4\n", 3),
        (WIDE, "site,y1,y2\nOak,,\nElm,1,0\nAsh,0,0\nYew,,\nFir,1,1\n", 5),
        (TIMED, "site,t,y\nA,2024-05-13 05:30-07:00,1\nB,2024-05-13 06:10-07:00,2\n", 2),
        (BY_SITE, "site,y\nA,1\nB, - \nC,0\n", 3),
        (BY_SITE | {"columns": {"y": {"missing": ["-"]}}}, "site,y\nA,1\nB, - \nC,4\n", 3),
        (BY_SITE, "site,y,n\nA,0,3\nB,1,5\nC,0,4\n", 3),
        (WIDE, ",y1,y2\n1,1,0\n2,0,0\nSource: field book,,\n", 2),
        (WIDE, ",y1,y2\n1,1,0\n2,0,0\n3,,\n", 3),
        (WIDE, "id,by,y1,y2\n1,AB,1,0\n2,CD,0,0\n,Source: field book,,\n", 2),
        (WIDE, "y1,y2,,code,meaning\n1,0,,0,absent\n0,0,,1,seen\n,,,2,heard\n", 2),
        (BY_SITE | {"wide": {"y": "{species}"}}, "site,oak,ash\nA,1,0\nB,3,2\n", 2),
        (BY_SITE, "site, y\n1,5\n2,5\n", 2),
        (WIDE, "y1,y2\n1,0\nNA,NA\n0,0\n,\n", 3),
        (WIDE, "y1,y2\n1,0\n\n0,0\n1,1\n", 3),
        (WIDE, "area,y1,y2\n5,1,0\n,,\n6,0,0\n7,1,1\n", 3),
        (BY_SITE, "site,y\nAsh,1\nBog,\nCwm,3\nDen,\n", 4),
        (BY_SITE, "site,y\nS1,\nS2,2\nS3,\nS4,3\n", 4),
        (BY_SITE, "| site | y |\n|:-----|--:|\n| A | 1 |\n| B | 2 |\n", 2),
        (BY_SITE, "site,y\nA,1\n=======\nB,2\n", 2),
        (BY_SITE, "site,y\nAB1,\nCD2,2\nEF3,\nGH4,4\n", 4),
        (BY_SITE, "site,y\nAsh,1\nPond 2,\nElm,4\n", 3),
        (BY_SITE, "site,y\n#1,1\n#2,2\n", 2),
        (BY_SITE, "site,y\nW,1\nE,2\nS,4\nN,3\nSE,2\n", 5),
        (BY_SITE, "site,y\n1,1\nNA,\n2,2\n", 2),
        (LAGGED, "y2000,y2005,y2010\n1,2,3\n2,4,5\n", 2),
        (BY_SITE, "Year,2019\nLatitude,52\nsite,y\nTor,3\nWen,4\n", 2),
        (BY_SITE, "site,y\nAsh,\nBog,2\nCwm,\nDen,1\n", 4),
        (BY_SITE, "site,y\nAsh,1\n#2 pond,2\nCwm,4\n", 3),
        (BY_SITE, "site,y\n01,1\n02,2\n10,4\n20,5\n", 4),
        (BY_SITE, "site,y\n1.1,1\n1.1,2\n1.25,4\n1.9,5\n", 3),
        (BY_SITE, "site,y\nA,1\nB,2,\nC,4\n\nD,3\n", 4),
        (WIDE, "x,y,y.1,y.2\n50,60,1,0\n", 1),
        (BY_SITE | {"columns": {"site": {"levels": ["Na", "K"], "missing": ["NA"]}}}, "site,y\nNa,1\nK,2\nNA,\n", 2),
        (BY_SITE, "site,y\nA,1\nA,2\nA,3\n\nB,2\nB,6\n", 2),
        (BY_SITE, "site,y\nA,1,\nB,\nC,3,\n", 3),
        (BY_SITE, "site,A,y\np,5.5,1\nq,7.5,2\n", 2),
        (BY_SITE, "site,y\n101,1\n#102b,2\n103,3\n", 3),
        (BY_SITE, "site,y\nControl,\nT1,2\nT2,3\n", 3),
        (BY_SITE, "site,y\n10,2\n20,3\nControl,\n", 3),
        (BY_SITE, "site,y\nOak,\nElm,2\nAsh,3\nYew,\nFir,2\n", 5),
        (BY_SITE, "site,y\nAsh,1\nAsh,2\n\nCwm,\nCwm,\n", 2),
        (BY_SITE, "site,y\nA,3\nB,5\nC,4\n\nD,4\n", 4),
        (BY_SITE, "site,y\nA,1\nB,0\nC,2\n\nD,3\n", 4),
        (BY_SITE, "site,x,y\nA,5,1.2\nB,10,2.3\nC,15,2.9\nD,30,\n", 4),
        (BY_SITE, "Counts, 2019\nsite,y\nTor,1\nWen,2\n", 2),
        (BY_SITE | {"columns": {"y": {"missing": ["<5"]}}}, "site,y\nA,<5\nB,4\nC,6\n", 3),
        (WIDE, "y1,y1_notes,y2,y2019_total\n1,wet,2,3\n", 1),
    ],
)
def test_gaps_and_unvisited_sites_are_read(load, config, text, sites):
    assert load(config, text).model.plate_of("a").size == sites


def test_labels_that_differ_in_their_zeros_are_two_with_a_note(load):
    analysis = load(BY_SITE, "site,y\n007,01\n008,1\n7,3\nS01,2\nS1,2\nS10,2\n")
    assert analysis.model.plate_of("a").size == 6
    (note,) = analysis.notes
    assert "`site`, these count as two: `007` and `7`, `S01` and `S1`." in note


def test_quoted_inline_labels_and_a_number_in_a_title(tmp_path):
    keys = "title: Plot #3, north  # a comment\ndescription: Oaks # 3\ninference:\n  seed: 1 #2\n"
    keys += "data: {y: [1, 2], site: ['1 2', '1 3']}\nmodel: y ~ Normal(a[site], 1)\npriors:\n  a[site]: Normal(0, 1)"
    (tmp_path / "y.yaml").write_text(keys)
    analysis = unfitted.load(tmp_path / "y.yaml")
    config = analysis.config
    assert (config.title, config.description, config.inference.seed) == ("Plot #3, north", "Oaks", 1)
    assert analysis.dataset["site"].labels.names == ["1 2", "1 3"]


def test_a_number_sign_in_a_label(tmp_path):
    keys = "data: {y: [1, 2]}\nmodel: y ~ Normal(a, 1)\npriors:\n  a: Normal(0, 1)\ncolumns:\n"
    (tmp_path / "y.yaml").write_text(keys + "  a:\n    label: Mean # of eggs # laid\n    unit: #/nest\n")
    assert unfitted.load(tmp_path / "y.yaml").config.label("a") == "Mean # of eggs (#/nest)"
    (tmp_path / "y.yaml").write_text(keys + "  a: {label: Mean # of eggs}\n")
    with pytest.raises(bm.InputError, match="starts a comment"):
        unfitted.load(tmp_path / "y.yaml")


@pytest.mark.parametrize(("data", "fix"), [(r'"C:\Users\y.csv"', "single quotes"), ("x.csv, y.csv", "square brackets")])
def test_a_slip_in_naming_the_data_gets_its_own_fix(tmp_path, data, fix):
    (tmp_path / "y.yaml").write_text(f"data: {data}\nmodel: y ~ Normal(a, 1)\npriors:\n  a: Normal(0, 1)")
    with pytest.raises(bm.InputError, match=fix):
        unfitted.load(tmp_path / "y.yaml")


def test_a_comment_ends_no_model_and_cuts_no_label(tmp_path):
    keys = "model: |\n  y ~ Normal(a[site], 1)\n#  a[site] ~ Flat()\n  a[site] ~ Normal(0, 1)\n"
    keys += "data:\n  y:\n    - 1 #1st\n    - 2\n  site:\n    - A # 1\n"
    (tmp_path / "y.yaml").write_text(keys + "    - 'Plot #2'\n")
    assert unfitted.load(tmp_path / "y.yaml").dataset["site"].labels.names == ["A", "Plot #2"]
    (tmp_path / "y.yaml").write_text(keys + "    - Plot #2\n")
    with pytest.raises(bm.InputError, match="line 11: in `Plot #2`, the `#` could start a comment"):
        unfitted.load(tmp_path / "y.yaml")


def test_a_row_with_the_answer_y_is_not_the_header(load):
    assert load(SINGLE, ",y,fed\n0,1.5,y\n1,2.5,n\n").dataset["y"].numbers.tolist() == [1.5, 2.5]


def test_a_label_like_a_name_in_the_model_is_not_the_header_of_a_further_table(load, tmp_path):
    (tmp_path / "new.csv").write_text("county,price\nN,1\nY,500\nZ,2\n")
    analysis = load(SINGLE | {"tables": {"new": tmp_path / "new.csv"}}, "y\n1\n2\n")
    assert analysis.further_tables["new"].cells["county"].tolist() == ["N", "Y", "Z"]


def test_a_column_in_another_case_does_not_observe_an_unknown(load):
    abundance = {"model": "N[site] ~ Poisson(5)\ny ~ Binomial(N[site], 0.5)"}
    assert list(load(abundance, "site,n,Y\nA,2,1\nA,2,2\n").model.outcomes) == ["y"]


def test_a_heading_that_is_merged_across_the_sheet_is_refused(tmp_path):
    book = openpyxl.Workbook()
    for row in (["site", "y"], ["Ash", 1], ["South"], ["Cwm", 3]):
        book.active.append(row)
    book.save(tmp_path / "y.xlsx")
    assert unfitted.load(BY_SITE, tmp_path / "y.xlsx").model.plate_of("a").size == 3
    book.active.merge_cells("A3:B3")
    book.save(tmp_path / "y.xlsx")
    with pytest.raises(bm.InputError, match="row 3 holds only `South`"):
        unfitted.load(BY_SITE, tmp_path / "y.xlsx")


def test_a_comma_left_out_of_inline_data_is_refused(tmp_path):
    (tmp_path / "y.yaml").write_text("model: y ~ Normal(b, 1)\npriors: {b: Flat()}\ndata:\n  y: [120, 135\n    150]\n")
    with pytest.raises(bm.InputError, match="`135 150` could be one number or several"):
        unfitted.load(tmp_path / "y.yaml")


def test_a_dose_in_two_formats_is_one_label(tmp_path):
    book = openpyxl.Workbook()
    for row in (["site", "y"], [0.5, 1], [0.5, 2], [2.5, 4], [2.5, 6]):
        book.active.append(row)
    book.active["A2"].number_format = book.active["A4"].number_format = "0.00"
    book.save(tmp_path / "y.xlsx")
    assert unfitted.load(BY_SITE, tmp_path / "y.xlsx").dataset["site"].labels.names == ["0.5", "2.5"]


def test_shorthand_for_inline_labels_is_refused(tmp_path):
    def load(site):
        keys = "model: y ~ Normal(a[site], 1)\npriors:\n  a[site]: Normal(0, 1)\n"
        (tmp_path / "y.yaml").write_text(f"{keys}data:\n  y: [1, 2, 3]\n  site: {site}\n")
        return unfitted.load(tmp_path / "y.yaml")

    for site in ("1:3", "[1:3]", "1..3", "rep(1:3, each=1)", "[A, ..., C]"):
        with pytest.raises(bm.InputError, match="would be read as one value"):
            load(site)
    for site, count in (("'1:3'", 1), ("Mill Creek", 1), ("[1:10, 1:20, 1:100]", 3), ("[1 to 5, 6 to 9, 10+]", 3)):
        assert load(site).model.plate_of("a").size == count


def test_inline_columns_from_python_keep_their_values():
    days = np.array(["1970-01-02", "1970-01-05"], "M8[ns]")
    dataset = unfitted.load(
        SINGLE | {"data": {"y": iter([1.5, 2]), "day": days, "id": {"p": 1, "q": 2}.keys()}}
    ).dataset
    assert [dataset["y"].numbers.tolist(), dataset["day"].numbers.tolist()] == [[1.5, 2], [1, 4]]
    assert dataset["id"].labels.names == ["p", "q"]
    with pytest.raises(bm.InputError, match="DataFrame cannot be a value here"):
        unfitted.load(SINGLE | {"data": {"y": pd.DataFrame({"y": range(50)})}})


@pytest.mark.parametrize(
    ("family", "table", "has_index"),
    [
        ("ICAR", pd.DataFrame({"site": ["A", "B"], "next": ["B", "C"]}), False),
        ("Related", pd.DataFrame([[1, 0.5, 0], [0.5, 1, 0], [0, 0, 2]], [*"CAB"], [*"CAB"]), True),
    ],
)
def test_a_frame_stands_for_any_file(tmp_path, family, table, has_index):
    data = pd.DataFrame({"site": [*"ABC"], "y": [1.5, 2, 3]})
    model = {"model": f"y ~ Normal(a[site], 1)\na[site] ~ {family}(t, sd=1)"}
    table.to_csv(tmp_path / "t.csv", index=has_index)
    from_file = unfitted.load(model | {"tables": {"t": tmp_path / "t.csv"}}, data).further_tables["t"].cells
    analysis = unfitted.load(model | {"tables": {"t": table}, "data": data})
    from_frame = analysis.further_tables["t"].cells
    assert analysis.rows_used == 3
    assert from_frame.to_dict("list") == from_file.astype(from_frame.dtypes).to_dict("list")


@pytest.mark.parametrize("order", list(itertools.permutations(range(4)))[::5])
def test_unvisited_sites_keep_their_labels_among_several_files(order):
    frames = [
        pd.DataFrame({"site": list("AAAB"), "year": [1, 1, 2, 1], "y": 1.5}),
        pd.DataFrame({"site": list("AAB"), "year": [1, 2, 1], "wind": [3, 4, 5]}),
        pd.DataFrame({"site": list("ABCDEFGHIJ"), "region": list("ns") * 5}),
        pd.DataFrame({"region": list("ns"), "rain": [7, 8]}),
    ]
    dataset = unfitted.load(BY_SITE, [frames[n] for n in order]).dataset
    assert dataset["site"].labels.names == list("ABCDEFGHIJ")
    assert [dataset["wind"].numbers[:4].tolist(), dataset["rain"].numbers[:4].tolist()] == [[3, 3, 4, 5], [7, 7, 7, 8]]


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_one_row_for_each_visited_site_joins_sites_and_regions(order):
    frames = [
        pd.DataFrame({"site": list("AB"), "y": 1.5}),
        pd.DataFrame({"site": list("ABC"), "region": list("nns")}),
        pd.DataFrame({"region": list("ns"), "rain": [7, 8]}),
    ]
    dataset = unfitted.load(BY_SITE, [frames[n] for n in order]).dataset
    assert (dataset["site"].labels.names, dataset["rain"].numbers.tolist()) == (list("ABC"), [7, 7, 8])


def test_a_site_without_visits_keeps_its_region_beside_a_table_of_regions_and_years():
    visits = pd.DataFrame({"site": list("AAAB"), "year": [1, 1, 2, 1], "y": 1.5})
    sites = pd.DataFrame({"site": list("ABCD"), "region": ["n", "s", "s", "w"]})
    weather = pd.DataFrame({"region": list("NNS"), "year": [1, 2, 1], "rain": [7, 8, 9]})
    nested = {"model": "y ~ Normal(a[site] + rain, 1)\na[site] ~ Normal(c[region], 1)\nc[region] ~ Normal(0, 9)"}
    analysis = unfitted.load(nested, [visits, sites, weather])
    regions = analysis.dataset["region"].labels
    assert [regions.names[code] for code in regions.codes] == list("NNNSSw")
    assert analysis.model.plate_of("a").size == 4


def test_crossed_keys_lose_no_site():
    visits = pd.DataFrame({"site": list("AAB"), "year": 1, "observer": list("ppq"), "y": 1.5})
    years = pd.DataFrame({"site": list("ABC"), "year": 1, "rain": [7, 8, 9]})
    observers = pd.DataFrame({"site": list("ABD"), "observer": list("pqq"), "skill": [1, 2, 3]})
    assert unfitted.load(BY_SITE, [visits, years, observers]).dataset["site"].labels.names == list("ABCD")


def test_a_coordinate_in_a_file_of_sites_is_no_key_to_a_wide_column():
    sheet = pd.DataFrame({"site": ["A", "B"], "y1": [1, 3], "y2": [2, 4]})
    sites = pd.DataFrame({"site": ["A", "B"], "x": [5, 6], "y": [50, 60]})
    assert unfitted.load(WIDE, [sheet, sites]).dataset["y"].numbers.tolist() == [1, 2, 3, 4]


def test_measurements_in_a_wide_sheet_to_predict_are_not_doubted_as_labels():
    sheet = pd.DataFrame({"y1": 1.5, "y2": 2.5, "w1": [0.3, np.nan], "w2": [0.1 + 0.2, 1]})
    config = {"model": "y ~ Normal(b * w, 1)\nb ~ Normal(0, 9)", "wide": {"y": "y*", "w": "w*"}}
    analysis = unfitted.load(config, sheet.fillna(2))
    new = read_new_data(sheet, analysis.dataset, analysis.config.wide, ["y"])
    assert list(map(float, new.table.cells["w"])) == [0.3, 0.1 + 0.2, 1]


def test_a_wide_sheet_is_joined_to_a_long_file_of_its_visits():
    sheet = pd.DataFrame({"site": ["A", "B"], "y1": [1, 3], "y2": [2, 4]})
    visits = pd.DataFrame({"site": list("BBAA"), "visit": [2, 1, 2, 1], "wind": [40, 30, 20, 10]})
    dataset = unfitted.load(WIDE, [sheet, visits]).dataset
    assert dataset["wind"].numbers.tolist() == (10 * dataset["y"].numbers).tolist()
    with pytest.raises(bm.InputError, match="y1, y3 would be joined to visits 1, 2"):
        unfitted.load(WIDE, [sheet.rename(columns={"y2": "y3"}), pd.DataFrame({"visit": [1, 2, 3], "wind": 1})])


def test_by_follows_a_region_through_a_table_of_sites():
    sheet = pd.DataFrame({"site": ["A", "B"], "y1": [1, 3], "y2": [2, 4]})
    analysis = unfitted.load(WIDE | {"by": "region"}, [sheet, pd.DataFrame({"site": [*"ABC"], "region": [*"nss"]})])
    north, south = (analysis.for_level(label).dataset for label in "ns")
    assert (north["y"].numbers.tolist(), south["y"].numbers[:2].tolist()) == ([1, 2], [3, 4])
    assert (north["site"].labels.names, south["site"].labels.names) == (["A"], ["B", "C"])


def test_a_wide_sheet_is_not_chosen_for_having_more_visits(tmp_path):
    with pd.ExcelWriter(tmp_path / "y.xlsx") as book:
        pd.DataFrame({"y1": [1], "y2": [2]}).to_excel(book, sheet_name="2019")
        pd.DataFrame({"y1": [1], "y2": [2], "y3": [3]}).to_excel(book, sheet_name="2020")
    with pytest.raises(bm.InputError, match="2019, 2020 all have"):
        unfitted.load(WIDE, tmp_path / "y.xlsx")


@pytest.mark.parametrize("text", ["y,x\n9.999,1\n9999,1\n2.5,1\n", "y;x\n9,999;1\n9999.0;1\n2,5;1\n3,5;1\n"])
def test_a_value_with_three_decimals_is_no_code(load, text):
    numbers = load(SINGLE | {"columns": {"y": {"missing": [9999]}}}, text).dataset["y"].numbers
    np.testing.assert_array_equal(numbers[:3], [9.999, np.nan, 2.5])


def test_long_ids_in_parquet_stay_apart_beside_a_gap(tmp_path):
    parquet.write_table(pa.table({"site": [2**53, 2**53 + 1, None], "y": [1.5, 2, None]}), tmp_path / "y.parquet")
    assert unfitted.load(BY_SITE, tmp_path / "y.parquet").dataset["site"].labels.names == [f"{2**53}", f"{2**53 + 1}"]


def test_a_list_of_sites_may_have_notes_for_some(tmp_path):
    (tmp_path / "sites.csv").write_text("site,notes\nAsh,\nBog,wet\nCwm,\nDen,dry\n")
    visits = pd.DataFrame({"site": ["Ash", "Ash"], "y": [1.5, 2.5]})
    assert unfitted.load(BY_SITE, [tmp_path / "sites.csv", visits]).model.plate_of("a").size == 4


def test_the_statistics_of_pandas_under_a_frame_are_refused():
    frame = pd.DataFrame({"y": [2, 1, 5, 5]})
    with pytest.raises(bm.InputError, match="row 6 says `mean`"):
        unfitted.load(SINGLE, pd.concat([frame, frame.describe()]))


def test_a_sparse_column_and_a_partly_repeated_index():
    frame = pd.DataFrame({"site": ["A", "B"], "k": [1, 2], "y": pd.arrays.SparseArray([0, 1.5])})
    dataset = unfitted.load(BY_SITE, frame.set_index(["site", "k"]).assign(k=1)).dataset
    assert (dataset["site"].labels.names, dataset["y"].numbers.tolist()) == (["A", "B"], [0, 1.5])


def with_totals():
    frame = pd.DataFrame({"site": list("ABCD"), "y": [4, 6, 5, 8]})
    yield pd.concat([frame, pd.DataFrame({"site": ["Total"], "y": [23]})])
    yield pd.concat([frame, pd.DataFrame({"y": [5.75]})])
    yield frame.pivot_table("y", "site", aggfunc="sum", margins=True)
    yield pd.concat([frame, frame.sum().to_frame().T], ignore_index=True).astype({"y": int})
    frame.loc["Total"] = frame.sum()
    yield frame.astype({"y": int}).rename(index=str)


@pytest.mark.parametrize("frame", list(with_totals()))
def test_a_total_in_a_frame_or_in_parquet_is_refused(tmp_path, frame):
    frame.to_parquet(tmp_path / "y.parquet")
    for data in (frame, tmp_path / "y.parquet"):
        with pytest.raises(bm.InputError, match=r"row 5 .* looks like a summary"):
            unfitted.load(SINGLE, data)


@pytest.mark.parametrize(
    ("formats", "labels"), [(("General", "0.00", "0.0"), ["1.1", "1.10", "1.2"]), (("0.00",) * 3, ["1.1", "1.2"])]
)
def test_a_workbooks_formats_tell_labels_apart(tmp_path, formats, labels):
    book = openpyxl.Workbook()
    book.active.append(["y", "site"])
    for row, (site, form) in enumerate(zip((1.1, 1.1, 1.2), formats), start=2):
        book.active.append([row, site])
        book.active.cell(row, 2).number_format = form
    book.save(tmp_path / "y.xlsx")
    assert unfitted.load(BY_SITE, tmp_path / "y.xlsx").dataset["site"].labels.names == labels


@pytest.mark.parametrize(
    ("values", "texts"), [([110, 11], ["0110", "0011"]), ([7, "0007"], ["0007", "0007"]), ([7, 10], ["7", "10"])]
)
def test_a_workbooks_leading_zeros_are_kept_where_they_matter(tmp_path, values, texts):
    book = openpyxl.Workbook()
    book.active.append(["y", "site"])
    for row, value in enumerate(values, start=2):
        book.active.append([row, value])
        book.active.cell(row, 2).number_format = "0000"
    book.save(tmp_path / "y.xlsx")
    assert unfitted.load(BY_SITE, tmp_path / "y.xlsx").dataset["site"].reading.cells.raw.tolist() == texts
    with pytest.raises(bm.InputError, match="it is not text"):
        unfitted.load(BY_SITE, (tmp_path / "y.xlsx").rename(tmp_path / "y.csv"))


@pytest.mark.parametrize("plots", [10, 12])
def test_a_tenth_label_that_became_the_first_is_refused(plots):
    frame = pd.DataFrame({"site": [f"3.{n + 1}" for n in range(plots)], "y": 1.5})
    assert unfitted.load(BY_SITE, frame).model.plate_of("a").size == plots
    with pytest.raises(bm.InputError, match=r"has no label 3\.10"):
        unfitted.load(BY_SITE, frame.astype(float))
    assert unfitted.load(BY_SITE, frame.assign(site=np.arange(1, plots + 1) / 10)).model.plate_of("a").size == plots


def test_dates_without_dashes_are_compared_but_not_calculated_with(load):
    def model(term):
        return {"model": f"y ~ Normal(b * {term}, 1)\nb ~ Normal(0, 9)"}

    text = "t,y\n20200330,1\n20200331,2\n20200401,3\n"
    for term in ("t", "standardize(t)", "(t - 20200330)", "(t / 365)"):
        with pytest.raises(bm.InputError, match="seems to hold dates"):
            load(model(term), text)
    for term in ("(t >= 20200331)", "(t == max(t))"):
        assert load(model(term), text).rows_used == 3
    assert load(model("t"), text.replace("0401", "0329")).rows_used == 3


def test_the_site_may_change_from_visit_to_visit(load):
    analysis = load(BY_SITE | {"wide": {"y": "y*", "site": "site*"}}, "y1,y2,site1,site2\n1,2,B,A\n3,4,A,A\n")
    labels = analysis.dataset["site"].labels
    assert (labels.names, labels.codes.tolist()) == (["A", "B"], [1, 0, 0, 0])
