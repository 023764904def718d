"""The steps that fill a folder, on a model that needs no compiler."""

import pandas as pd
import pytest

import bayesmodels as bm
from bayesmodels.cli import display
from bayesmodels.results.folder import FIT_FILES
from bayesmodels.workflow import steps
from bayesmodels.workflow.study import Job

COUNTS = {"model": "k ~ Binomial(10, p)", "priors": {"p": "Beta(1, 1)"}, "data": {"k": [1, 2, 5, 6]}}


@pytest.mark.parametrize(("by", "table"), [("question", "answers"), ("parameter", "summary"), ("method", "sweep")])
def test_by_may_have_the_name_of_a_column_of_results(tmp_path, capsys, by, table):
    data = {by: ["01", "01", "02", "02"], "k": [1, 2, 5, 6]}
    analysis = bm.load(COUNTS | {"data": data, "by": by, "questions": {"Rate": "p"}})
    steps.fit_to(tmp_path, analysis)
    levels = steps.fit_in(tmp_path, analysis)
    steps.sweep_in(tmp_path, levels)
    display.show(levels)
    assert "02" in capsys.readouterr().out
    written = pd.read_csv(tmp_path / f"{table}.csv", dtype={f"by_{by}": str})
    means = written.groupby(f"by_{by}")["mean"].first().to_dict()
    assert means == pytest.approx({"01": 4 / 22, "02": 12 / 22}, abs=0.01)
    assert set(levels.summary.iloc[:, 0]) == set(steps.sweep_in(tmp_path, levels).table.iloc[:, 0]) == {"01", "02"}


def test_a_deleted_table_of_answers_is_made_again(tmp_path):
    shares = {"model": "k ~ Binomial(n, p)", "data": {"k": [1, 2], "n": 10}, "questions": {"New": "k(n=[5, 9])"}}
    analysis, job = bm.load(COUNTS | shares), Job(tmp_path / "counts.yaml", tmp_path)
    steps.fit_to(job.folder, analysis)
    assert job.has_fit
    (job.folder / "answers/New.csv").unlink()
    assert job.has(*FIT_FILES) and not job.has_fit
    steps.fit_in(job.folder, analysis)
    assert job.has("answers/New.csv")


@pytest.mark.parametrize(("keys", "level"), [({}, ""), ({"data": {"g": ["a"], "k": [1]}, "by": "g"}, "levels/1-a")])
def test_a_saved_fit_takes_a_new_title_and_label_without_a_refit(tmp_path, monkeypatch, keys, level):
    steps.fit_to(tmp_path, bm.load(COUNTS | keys | {"title": "Old"}))
    summary = (tmp_path / "summary.csv").read_text()
    monkeypatch.delattr(steps, "fit_to")
    steps.fit_in(tmp_path, bm.load(COUNTS | keys | {"title": "New"}))
    assert "Old" not in (tmp_path / "fit.json").read_text()
    steps.fit_in(tmp_path, bm.load(COUNTS | keys | {"title": "New", "columns": {"p": {"label": "Share"}}}))
    config = bm.open_fit(tmp_path / level).analysis.config
    assert (config.title[:3], config.label("p")) == ("New", "Share")
    assert (tmp_path / "summary.csv").read_text() == summary


def test_a_fit_that_is_cut_short_is_made_again(tmp_path):
    job = Job(tmp_path / "counts.yaml", tmp_path)
    steps.fit_to(job.folder, bm.load(COUNTS))
    whole, saved = job.fit_checksum(), job.folder / "posterior.nc"
    saved.write_bytes(saved.read_bytes()[:5000])
    assert job.fit_checksum() != whole
    steps.fit_in(job.folder, bm.load(COUNTS))
    assert bm.open_fit(job.folder).summary.loc["p", "mean"] == pytest.approx(15 / 42)


def test_a_folder_may_be_named_as_a_file_but_not_as_home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fit = bm.fit(COUNTS)
    fit.save("fit.nc")
    assert bm.open_fit("fit.nc").summary.loc["p", "mean"] == pytest.approx(15 / 42)
    with pytest.raises(bm.InputError, match="home folder"):
        fit.save("~/fit")
    assert not (tmp_path / "~").exists()
