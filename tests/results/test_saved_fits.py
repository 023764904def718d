"""A saved fit opens whole, anywhere, and in every later release."""

import io
import json
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from models import GROUPS, OCCUPANCY, groups, load, survey

import bayesmodels as bm

FORMATS = sorted(Path(__file__).parents[1].glob("formats/*/"))
CHANGED = ("corrected", "changed_answer")
WHOLE = [file for folder in FORMATS for file in sorted(folder.glob("*.nc")) if file.stem not in CHANGED]


@pytest.mark.parametrize(
    ("analysis", "question"),
    [
        (lambda: load(GROUPS, groups()), "u[3] - u(g=new)"),
        (lambda: load(OCCUPANCY, survey()), "P(psi > 0.5)"),
        (
            lambda: load("k ~ Binomial(9, p[arm])\np[arm] ~ Beta(1, 1)", {"arm": ["007", "é/x"], "k": [1, 5]}),
            "P(p[007] < 0.2)",
        ),
        (lambda: load("k ~ Binomial(n, 0.5)\nn ~ DiscreteUniform(0, 9)", {"k": [3]}), "P(n == 6)"),
        (lambda: bm.load({"priors": {"w": "Dirichlet([1, 2])"}}), "w[1]"),
    ],
)
def test_a_moved_fit_gives_the_same_answers(analysis, question, tmp_path):
    fit = bm.fit(analysis())
    fit.save(tmp_path / "first")
    opened = bm.open_fit(shutil.move(tmp_path / "first", tmp_path / "second"))
    pd.testing.assert_frame_equal(opened.summary, fit.summary)
    assert repr(opened.ask(question)) == repr(fit.ask(question))
    assert json.dumps(opened.record) == json.dumps(fit.record)
    assert opened.posterior["posterior"].equals(fit.posterior["posterior"])


def test_arviz_works_on_the_file_and_agrees_with_the_summary(tmp_path):
    import arviz as az

    bm.fit(load(GROUPS, groups())).save(tmp_path)
    tree, ours = az.from_netcdf(tmp_path / "posterior.nc"), pd.read_csv(tmp_path / "summary.csv", index_col="parameter")
    theirs = az.summary(tree, round_to="none")
    assert list(ours)[:9] == ["mean", "sd", "median", "lower", "upper", "mcse_mean", "ess_bulk", "ess_tail", "r_hat"]
    for column in ("mean", "sd", "ess_bulk", "r_hat"):
        assert theirs[column].reindex(ours.index).tolist() == pytest.approx(ours[column].tolist(), rel=0.02)
    assert az.loo(tree).elpd < 0
    assert len(az.psense_summary(tree, var_names=["b"])) == 1


def test_a_fit_holds_no_pickle_no_path_and_no_unused_column(tmp_path):
    (tmp_path / "d.csv").write_text("k,patient\n3,confidential\n")
    bm.fit(bm.load({"model": "k ~ Binomial(9, p)\np ~ Beta(1, 1)"}, tmp_path / "d.csv")).save(tmp_path / "out")
    with xr.open_datatree(tmp_path / "out/posterior.nc", engine="h5netcdf") as tree:
        archive = zipfile.ZipFile(io.BytesIO(tree["bayesmodels"]["archive"].to_numpy().tobytes()))
    assert all(b"'descr': '|O'" not in archive.read(name) for name in archive.namelist())
    assert bm.open_fit(tmp_path / "out").analysis.dataset.names == ["k"]
    assert all(
        str(tmp_path).encode() not in file.read_bytes() for file in (tmp_path / "out").rglob("*.*") if file.is_file()
    )


def test_a_damaged_or_newer_fit_is_refused(tmp_path, monkeypatch):
    fit = bm.fit({"priors": {"x": "Normal(0, 1)"}})
    with monkeypatch.context() as later:
        later.setattr("bayesmodels.results.netcdf.FORMAT", 99)
        fit.save(tmp_path)
    with pytest.raises(bm.InputError, match="Upgrade"):
        bm.open_fit(tmp_path)
    (tmp_path / "posterior.nc").write_bytes((tmp_path / "posterior.nc").read_bytes()[:3000])
    with pytest.raises(bm.InputError, match="damaged"):
        bm.open_fit(tmp_path)


def zeroed(content, start, size=4096):
    return content[:start] + bytes(len(content[start : start + size])) + content[start + size :]


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_damage_anywhere_in_the_file_is_named(tmp_path):
    bm.fit({"priors": {"x": "Normal(0, 1)"}}).save(tmp_path)
    path = tmp_path / "posterior.nc"
    whole = path.read_bytes()
    flipped = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in [*range(0, len(whole), 997), -20, -2]]
    blocks = [zeroed(whole, start) for start in range(0, len(whole), 4096)]
    for damaged in {*flipped, *blocks, whole[:-5]} - {whole}:
        path.write_bytes(damaged)
        with pytest.raises(bm.InputError, match=r"posterior\.nc: .*damaged"):
            bm.open_fit(tmp_path)


@pytest.mark.parametrize("file", sorted(FORMATS[0].glob("*.nc")), ids=lambda file: file.stem)
def test_a_lost_block_of_draws_in_format_1_is_named(file, tmp_path):
    with h5py.File(file) as saved:
        model = bm.open_fit(file).model
        unknowns = [saved["posterior"][name] for name in model.fitted or model.unknowns if name in saved["posterior"]]
        fullest = max(unknowns, key=lambda draws: np.mean(draws[:] != 0))
        start, size = fullest.id.get_offset(), min(fullest.nbytes, 4096)
    (tmp_path / "posterior.nc").write_bytes(zeroed(file.read_bytes(), start, size))
    with pytest.raises(bm.InputError, match=r"damaged \(the draws of"):
        bm.open_fit(tmp_path)


def test_every_earlier_format_is_kept_here():
    from bayesmodels.results.netcdf import FORMAT

    assert {folder.name for folder in FORMATS} >= {str(number) for number in range(1, FORMAT)}


@pytest.mark.parametrize("file", WHOLE, ids=lambda file: file.stem)
def test_fits_saved_in_a_released_format_open_whole(file):
    fit = bm.open_fit(file)
    fit.require_model()
    for label, question in fit.analysis.config.document["questions"].items():
        assert fit.ask(question).mean == pytest.approx(fit.answers[label].mean)
    for name in xr.load_datatree(file)["posterior"].data_vars:
        draws = fit.posterior["posterior"][name]
        label = next(label for label in fit.summary.index if label.split("[")[0] == name or label == name)
        row = fit.summary.loc[label]
        assert draws.to_numpy().reshape(fit.result.size, -1)[:, 0].mean() == pytest.approx(
            row["mean"], abs=0.2 * row["sd"] + 1e-9
        )


def test_a_fit_predicts_its_own_labels_though_they_are_now_doubted():
    fit = bm.open_fit(FORMATS[1] / "doubted_data.nc")
    rows = pd.DataFrame({"g": ["oak", "'oak"], "dose": 0, "rank_after": 1, "rank_before": 1})
    expected = fit.summary.loc[["a[oak]", "a['oak]"], "mean"]
    assert fit.predict(rows)["y_mean"].tolist() == pytest.approx(expected.tolist(), abs=0.05)


def test_a_saved_tables_column_is_doubted_when_a_question_first_reads_it(tmp_path):
    (tmp_path / "grid.csv").write_text('area,x\n1,"1,200"\n2,"2,500"\n')
    keys = {"tables": {"grid": str(tmp_path / "grid.csv")}, "questions": {"Total": "sum(b * area, over=grid)"}}
    data = pd.DataFrame({"x": [1000, 2000], "y": [1.0, 2.0]})
    bm.fit(load("y ~ Normal(b * x, 1)\nb ~ Normal(0, 1)", data, **keys)).save(tmp_path / "fit")
    with pytest.raises(bm.InputError, match="thousands or decimals"):
        bm.open_fit(tmp_path / "fit").ask("sum(b * x, over=grid)")


def test_a_mean_that_ran_over_the_rows_still_does():
    """Its model is `y ~ Normal(u[g] - mean(u[g]) + 1, 1)`, with groups of unequal size."""
    fit = bm.open_fit(FORMATS[0] / "mean_over_rows.nc")
    u, rows = fit.result.values["u"], np.unique(fit.analysis.tables[0].cells["g"], return_counts=True)[1]
    expected = np.mean(u[:, 0] - u @ rows / rows.sum() + 1)
    assert fit.predict(pd.DataFrame({"g": ["a"]}))["y_mean"][0] == pytest.approx(expected, abs=0.02)


def test_a_restated_model_keeps_its_meaning_with_other_data(tmp_path):
    old = bm.open_fit(FORMATS[0] / "mean_over_rows.nc")
    analysis = bm.load(old.analysis, data=old.analysis.tables[0].cells)
    replace(old, analysis=analysis).save(tmp_path)
    assert repr(bm.open_fit(tmp_path).analysis) == repr(old.analysis)


def test_what_looks_like_a_date_is_still_a_subtraction():
    analysis = bm.open_fit(FORMATS[0] / "changed_meaning.nc").analysis
    assert "2024 - 5 - 2" in repr(analysis)


def test_gaps_that_a_sum_passed_over_are_not_estimated_later():
    """0.4.1 fitted `y ~ Normal(sum(exp(b * x), by=g) + b * center(v), 1)`, with `v = 2 * w` and a blank `x`."""
    fit = bm.open_fit(FORMATS[1] / "changed_answer.nc")
    fit.require_model()
    assert (list(fit.model.unknowns), fit.analysis.rows_used) == (["b"], 6)


@pytest.mark.slow
def test_a_changed_meaning_is_not_put_down_to_a_variant():
    """Its variant is its own prior. In 0.4.1, `shift(v=9)` set the mean of `v` too, and so came to 0."""
    fit = bm.open_fit(FORMATS[1] / "changed_answer.nc")
    swept = bm.sweep(fit)
    assert set(swept.table["quantity"]) == {"b", "Slope"}
    assert swept.table["shift"].abs().max() < 0.05
    assert "“Shift”, the decision" in swept.conclusions[-1]
    assert fit.answers["Shift"].mean == 0


def test_a_report_refuses_the_sweep_of_another_analysis(tmp_path):
    fit, other = (bm.fit({"priors": {"x": f"Normal({mean}, 1)"}}) for mean in (0, 1))
    with pytest.raises(bm.InputError, match="another analysis"):
        bm.write_report(fit, tmp_path / "report.html", bm.sweep(other))


def test_a_fit_whose_likelihood_was_corrected_gives_all_that_was_saved(tmp_path):
    """Its model has `ZeroInflated(0.2, Normal(m, 2), lower=0)`, whose density did not add up to 1."""
    file = shutil.copy(FORMATS[0] / "corrected.nc", tmp_path)
    fit, saved = bm.open_fit(file), xr.load_datatree(file)
    Path(file).unlink()
    fit.save(tmp_path / "again")
    assert (tmp_path / "again/posterior.nc").read_bytes() == (FORMATS[0] / "corrected.nc").read_bytes()
    assert json.loads((tmp_path / "again/fit.json").read_text())["hypotheses"] == fit.hypotheses != {}
    assert fit.posterior.equals(saved.drop_nodes("bayesmodels"))
    assert fit.data[0].to_dict("list") == {"y": list("1032"), "g": list("aabb"), "w": list("1122")}
    assert fit.ask("P(k[b] > 2)").mean == pytest.approx(float((saved["posterior"]["k"][..., 1] > 2).mean()))
    assert "but not its model" in repr(fit)
    assert "but not its model" in fit._repr_html_()


def test_such_a_fit_saved_into_its_own_folder_changes_nothing(tmp_path):
    fit = bm.open_fit(FORMATS[0] / "corrected.nc")
    fit.save(tmp_path)
    before = (tmp_path / "fit.json").stat().st_ino
    fit.save(tmp_path)
    assert (tmp_path / "fit.json").stat().st_ino == before


@pytest.mark.parametrize(
    "use",
    [
        lambda fit: fit.ask("y()"),
        lambda fit: fit.predict(pd.DataFrame({"g": ["a"]})),
        lambda fit: bm.build(fit.analysis),
        lambda fit: bm.fit(fit.analysis),
        bm.fitted_curves,
        bm.maximum_likelihood,
        bm.predictive_checks,
        bm.updating,
    ],
)
def test_such_a_fit_says_what_needs_its_model(use):
    with pytest.raises(bm.InputError, match="`y` meant something else"):
        use(bm.open_fit(FORMATS[0] / "corrected.nc"))
