"""The command line, end to end."""

import json
import os
import subprocess
import sys

import pandas as pd
import pytest
from click.testing import CliRunner
from models import LINE, line, load

import bayesmodels as bm
from bayesmodels.cli import main

RATE = """title: {title}
data: d.csv
model: k ~ Binomial(n, p)
priors:
  p: {prior}
questions:
  High: P(p > 0.5)
sensitivity:
  firm:
    p: Beta(9, 9)
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "d.csv").write_text("species,k,n\nwren,4,9\n../=owl,1,9\nwren,2,3\n")
    (tmp_path / "a.yaml").write_text(RATE.format(title="Rate", prior="Beta(1, 1)"))
    return lambda words: CliRunner().invoke(main, words.split(), catch_exceptions=False)


def test_check_echoes_priors_with_named_arguments(run):
    assert "Beta(a=1, b=1)   0.5  0.025  0.975" in run("check a.yaml").stdout


def test_fit_predict_and_compare(run, tmp_path):
    done = run("fit a.yaml --out one --seed 7")
    record = json.loads((tmp_path / "one/fit.json").read_text())
    assert (done.exit_code, record["seed"], record["rows_used"], record["trustworthy"]) == (0, 7, 3, True)
    assert "Beta(8, 15)" in done.stdout
    (tmp_path / "new.csv").write_text("n\n46\n")
    assert run("predict one new.csv --out p.csv").exit_code == 0
    assert pd.read_csv("p.csv")["k_expected_mean"][0] == pytest.approx(16, abs=0.2)
    (tmp_path / "b.yaml").write_text(RATE.format(title="Sure", prior="Beta(90, 10)"))
    run("fit b.yaml --out two")
    assert "one predicts best" in run("compare two one --out c.csv").stdout
    assert pd.read_csv("c.csv")["model"].tolist() == ["one", "two"]


def test_a_new_title_keeps_the_fit_and_a_new_prior_does_not(run, tmp_path, monkeypatch):
    run("sweep a.yaml --out out")
    swept = (tmp_path / "out/sweep.csv").stat().st_mtime_ns
    (tmp_path / "a.yaml").write_text(RATE.format(title="Renamed", prior="Beta(1, 1)"))
    with monkeypatch.context() as patch:
        patch.delattr("bayesmodels.workflow.steps.fit_analysis")
        assert run("sweep a.yaml --out out").exit_code == 0
    assert (tmp_path / "out/sweep.csv").stat().st_mtime_ns == swept
    (tmp_path / "a.yaml").write_text(RATE.format(title="Renamed", prior="Beta(3, 1)"))
    run("fit a.yaml --out out")
    assert not (tmp_path / "out/sweep.csv").exists()
    run("sweep a.yaml --out out")
    assert pd.read_csv("out/sweep.csv")["mean"][0] == pytest.approx(10 / 25)


@pytest.mark.parametrize(
    "words",
    [
        "fit nothing.yaml --out out",
        "fit a.yaml --out out --method magic",
        "fit a.yaml --out out --seed -1",
        "fit a.yaml --out d.csv",
        "predict . d.csv --out out",
    ],
)
def test_bad_input_exits_2_and_writes_nothing(run, tmp_path, words):
    done = run(words)
    assert (done.exit_code, done.stdout, (tmp_path / "out").exists()) == (2, "", False)
    assert done.stderr.strip()


def test_an_untrustworthy_fit_exits_3_and_its_files_say_so(run, tmp_path):
    (tmp_path / "a.yaml").write_text("priors:\n  x: Normal(0, 1)\nquestions:\n  Log: log(x)\n")
    done = run("fit a.yaml --out out")
    assert (done.exit_code, json.loads((tmp_path / "out/fit.json").read_text())["trustworthy"]) == (3, False)
    assert "NOT to be trusted" in done.stderr


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="it needs a shell and /dev/full")
@pytest.mark.parametrize(
    ("redirection", "status", "said"),
    [("", 3, "NOT to be trusted"), ("2>&-", 3, ""), (">/dev/full", 2, "cannot print: No space")],
)
def test_output_that_no_one_takes_costs_no_result_or_warning(run, tmp_path, redirection, status, said):
    (tmp_path / "a.yaml").write_text("priors:\n  x: Normal(0, 1)\nquestions:\n  Log: log(x)\n")
    reader, writer = os.pipe()
    os.close(reader)
    command = ["sh", "-c", f'"$0" -m bayesmodels fit a.yaml --out out {redirection}', sys.executable]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert (done.returncode, said in done.stderr, "Traceback" in done.stderr) == (status, True, False)
    assert (tmp_path / "out/fit.json").exists()


def test_simulate_and_calibrate(run, tmp_path):
    assert run("simulate a.yaml --out s.csv --set p=0.999999").exit_code == 0
    assert pd.read_csv("s.csv")["k"].tolist() == [9, 9, 3]
    assert run("simulate a.yaml --out d.csv").exit_code == 2
    assert run("calibrate a.yaml --out cal --replicates 40").exit_code == 0
    assert (tmp_path / "cal/calibration.png").read_bytes().startswith(b"\x89PNG")


def test_by_fits_each_level_and_lists_the_one_that_fails(run, tmp_path):
    (tmp_path / "a.yaml").write_text(RATE.format(title="Rate", prior="Beta(1, 1)") + "by: species\n")
    (tmp_path / "d.csv").write_text((tmp_path / "d.csv").read_text() + "crow,12,9\n")
    done = run("sweep a.yaml --out out")
    record, summary = json.loads((tmp_path / "out/fit.json").read_text()), pd.read_csv("out/summary.csv")
    assert run("fit a.yaml --out out").exit_code == 3
    assert "row 5" in record["failures"]["crow"]
    assert dict(zip(summary["species"], summary["mean"])) == pytest.approx({"../=owl": 2 / 11, "wren": 7 / 14})
    assert sorted(path.name for path in (tmp_path / "out/levels").iterdir()) == ["1-owl", "3-wren"]
    assert bm.open_fit("out/levels/3-wren").ask("p").mean == bm.fit("a.yaml")["wren"].ask("p").mean == 0.5
    assert len(pd.read_csv("out/sweep.csv")) == 2 * 2 * 2
    assert done.exit_code == 3


def test_long_work_in_python_says_what_it_is_doing_and_quick_work_does_not(capsys, monkeypatch):
    analysis = load(LINE, line())
    monkeypatch.setattr("bayesmodels.system.progress.FIRST_LINE_AFTER_S", 1e6)
    bm.fit(analysis)
    assert capsys.readouterr() == ("", "")
    monkeypatch.setattr("bayesmodels.system.progress.FIRST_LINE_AFTER_S", 0.001)
    bm.fit(analysis, draws=20_000)
    assert "Drawing: " in capsys.readouterr().err
