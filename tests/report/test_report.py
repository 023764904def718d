"""The page, its commands, and how a browser shows it. All data are simulated or made up."""

import json
import os
import re
import subprocess
import sys
from base64 import b64decode
from html import unescape
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import stats

import bayesmodels as bm
from bayesmodels import report
from bayesmodels.cli import main
from bayesmodels.plots.calibration import calibration_png
from bayesmodels.report.prose import described

BABY_HEIGHT = Path(__file__).parents[2] / "configs" / "baby_height.yaml"
COIN = {"data": {"k": 4, "n": 9}, "model": "k ~ Binomial(n, p)", "priors": {"p": "Beta(1, 1)"}}
MARKUP = r"<script>alert(1)</script> $\frac{$ {{7*7}} & <b>"
AWKWARD = {
    "title": MARKUP + "long" * 40,
    "description": MARKUP,
    "data": {"k": [3, 5], "n": 10, "g": [MARKUP, "日本"]},
    "columns": {"k": {"label": MARKUP, "unit": "$^$"}},
    "model": "k ~ Binomial(n, p[g])",
    "priors": {"p[g]": "Beta(1, 1)"},
    "questions": {MARKUP: f'P(p["{MARKUP}"] > 0.5)'},
    "sensitivity": {MARKUP: {"p[g]": "Beta(5, 5)"}},
    "hypotheses": {MARKUP: {"p[g]": "Beta(50, 50)"}},
    "decisions": {MARKUP: "mean(p)", "Wait": "0.5"},
}


def html_of(config, data=None, **settings):
    fit = bm.fit(bm.load(config, data), **settings)
    return report.compose(fit, bm.sweep(fit)).html()


def paragraph(html):
    return unescape(re.search(r"We fitted a Bayesian model.*?(?=</p>)", html)[0])


def table_rows(html):
    return [list(map(unescape, re.findall(r"<td[^>]*>(.*?)</td>", row))) for row in re.findall(r"<tr>.*", html)]


def headings(html):
    return re.findall(r"<h2>(.*?)</h2>", html)


def figure_texts(html):
    pictures = map(b64decode, re.findall(r'base64,([^"]+)"', html))
    return [text.text for svg in pictures for text in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def saved(folder, config):
    (folder / "config.yaml").write_text(json.dumps(config))
    return folder / "config.yaml"


@pytest.fixture(scope="module")
def baby_height():
    return html_of(BABY_HEIGHT)


@pytest.fixture(scope="module")
def awkward():
    return html_of(AWKWARD)


def test_a_full_report_has_every_section_with_units_and_alt_text(baby_height):
    assert headings(baby_height) == [
        *("Answers", "Data and model", "Posterior", "Maximum likelihood", "Predictive checks"),
        *("Sensitivity", "Evidence", "Diagnostics", "Methods", "Reporting checklist"),
    ]
    assert {"Height (cm)", "Age (years)", "prior", "likelihood", "posterior"} <= set(figure_texts(baby_height))
    assert baby_height.count("<img") == len(re.findall(r'<img alt="[^"]{20,}"', baby_height))
    assert re.search(r'class="value">\d\d\.\d\d? cm<', baby_height)
    assert all(digest in baby_height for digest in bm.load(BABY_HEIGHT).hashes.values())
    assert r"\mu &= b_{0} + b_{1} \cdot \text{age}" in unescape(baby_height)
    assert 'class="status warn"' not in baby_height


def test_sections_that_do_not_apply_are_left_out():
    html = html_of({"priors": {"a": "Cauchy(0, 1)", "b": "Poisson(3)", "c": "Normal(a, 1)", "d": "Gamma(0.01, 0.01)"}})
    assert headings(html) == ["Answers", "Data and model", "Posterior", "Methods", "Reporting checklist"]


def test_an_improper_prior_has_no_prior_predictive():
    html = html_of({"data": {"y": [1, 2, 4]}, "model": "y ~ Normal(m, 1)", "priors": {"m": "Flat()"}})
    assert {"prior (improper)", "simulated from the posterior"} <= set(figure_texts(html))
    assert "simulated from the priors" not in figure_texts(html)


@pytest.mark.parametrize(
    ("method", "words"),
    [("exact", "closed form"), ("grid", "grid"), ("laplace", "Laplace"), ("proposal", "Hastings"), ("nuts", "U-Turn")],
)
def test_the_methods_paragraph_names_the_method(method, words):
    html = html_of(COIN | {"data": {"k": 40, "n": 90}}, method=method)
    assert words in paragraph(html)
    assert ("R-hat" in paragraph(html)) == (method in ("proposal", "nuts"))


def test_the_methods_paragraph_spells_out_sums_codings_and_censoring():
    data = {
        "days": [3, 5, 2, 8, 4, 9],
        "died": ["yes", "yes", "no", "yes", "no", "yes"],
        "soil": ["sand", "clay", "loam"] * 2,
        "sex": ["M", "F"] * 3,
        "x1": [0.1, 0.4, 0.2, 0.9, 0.5, 0.7],
        "mass * g": [2, 4, 3, 5, 1, 2],
    }
    model = 'days ~ Censored(Exponential(r), right=died == "no")\nlog(r) = a * sex + dot(b, soil, "x*", `mass * g`)'
    config = {"model": model, "priors": {"a, b": "Normal(0, 1)"}, "columns": {"sex": {"levels": ["M", "F"]}}}
    text = " ".join(described(bm.load(config, pd.DataFrame(data)), "6 rows"))
    assert 'days ~ Exponential(rate=r) (right-censored where died = "no")' in text
    assert "log(r) = a × sex + (Σ b[j] × X[j])" in text
    assert "the predictors X were soil, x1 and mass * g." in text
    assert "reference level: clay for soil." in text
    assert "sex as 0 for M and 1 for F" in text
    assert not re.search(r"`|dot\(|==", text)


def test_dates_are_shown_as_dates_and_years_as_years():
    days = pd.date_range("2023-03-01", periods=21, freq="10D")
    data = pd.DataFrame({"day": days.strftime("%Y-%m-%d"), "year": np.arange(1980, 2001)})
    model = {"model": "day ~ Normal(m, 60)", "priors": {"m": "Normal(19500, 100000000)"}}
    html = html_of(model, data)
    assert ["day", "outcome", "2023-03-01 to 2023-09-17", "21", "2023-06-09", "62 days"] in table_rows(html)
    assert 'class="value">2023-06-09<' in html
    assert not [text for text in figure_texts(html) if re.fullmatch(r"19\d{3}", text)]
    assert any(text.endswith("in days since 1970") for text in figure_texts(html))  # the prior is beyond the calendar
    model = {"model": "year ~ Normal(m + 0.1 * center(day), 1)", "priors": {"m": "Normal(1990, 10)"}}
    html = html_of(model, data)
    assert 'class="value">1990.0' in html
    assert not re.search(r"\b[12],[09]\d\d\.|1,9\d\d|e\+03", html[: html.index("<h2>Diagnostics")])
    assert "2023-05" in figure_texts(html)


def test_a_dirichlet_prior_is_in_the_table_and_the_figure():
    html = html_of(
        {"data": {"c": list("aabbbc")}, "model": "c ~ Categorical(w)", "priors": {"w": "Dirichlet([1, 1, 2])"}}
    )
    assert ["w[a], w[b]", "Dirichlet([1, 1, 2])", "0.25", "0.0084 to 0.708"] in table_rows(html)  # 1 - (1 - q)^(1/3)
    assert figure_texts(html).count("prior") == 3


def test_a_description_is_parted_only_at_blank_lines(tmp_path):
    (tmp_path / "a.yaml").write_text("description: >\n  One\n  line.\n\n  Another.\npriors:\n  p: Beta(1, 1)\n")
    assert re.findall(r'<p class="lead">(.*?)</p>', html_of(tmp_path / "a.yaml"), re.S) == ["One line.", "Another."]


def test_the_page_of_levels_lists_those_that_the_model_misses(tmp_path):
    counts = stats.poisson.ppf((np.arange(40) + 0.5) / 40, 4).tolist()
    data = {"site": ["even"] * 40 + ["<clumped>"] * 40, "y": counts + [0, 8] * 20}
    config = {"data": data, "by": "site", "model": "y ~ Poisson(m)", "priors": {"m": "Gamma(2, 0.5)"}}
    assert run("report", saved(tmp_path, config), "--out", tmp_path).exit_code == 0
    html = (tmp_path / "report.html").read_text()
    listed = [row[:4] for row in table_rows(html) if row[1:2] == ["y"]]
    assert {row[0] for row in listed} == {"<clumped>"}
    assert ["<clumped>", "y", "SD", "4.05"] in listed and ["<clumped>", "y", "Share of zeros", "0.5"] in listed
    assert html.index("The computation passed") < html.index("The model misses something") < html.index("<h2>Model")
    checks = pd.read_csv(tmp_path / "checks.csv")
    assert checks.groupby("site")["misfit"].any().to_dict() == {"<clumped>": True, "even": False}
    assert "<clumped>" not in html
    assert "a misfit at 1 of 2 levels" in paragraph(html)


def test_a_prior_that_rules_out_the_data_is_at_the_top():
    html = html_of(COIN | {"data": {"k": 100, "n": 100}, "priors": {"p": "Beta(20, 20)"}})
    assert html.index("A prior is at odds with the data") < html.index("<h2>Data and model")


def test_a_vague_prior_is_no_conflict_but_a_missed_centre_is():
    flat = {
        "data": {"k": [12, 15], "g": ["a", "b"]},
        "model": "k ~ Binomial(4000, p[g])",
        "priors": {"p[g]": "Beta(1, 1)"},
    }
    assert "at odds" not in html_of(flat)
    discrete = {"data": {"k": 40}, "model": "k ~ Poisson(m)", "priors": {"m": "Choice([1, 2])"}}
    assert "from the priors almost never have the observed value" in html_of(discrete)


def test_text_stays_text(awkward):
    assert awkward.count("<script>") == 1
    assert "<b>" not in awkward
    assert f"<dt>{MARKUP}</dt>" in unescape(awkward)
    assert f"P: {MARKUP}"[:20] in " ".join(figure_texts(awkward))
    assert "p[日本]" in figure_texts(awkward)


def test_many_groups_and_rows_give_a_short_page():
    rng = np.random.default_rng(1)
    data = pd.DataFrame({"g": np.repeat(np.arange(1000), 5), "k": rng.binomial(10, 0.3, 5000)})
    html = html_of({"model": "k ~ Binomial(10, p[g])", "priors": {"p[g]": "Beta(3, 7)"}}, data, draws=100)
    unfolded = re.sub(r"<details>.*?</details>", "", html, flags=re.S)
    assert unfolded.count("<tr>") < 55  # 16 of them are power-scaling's
    assert [row[0] for row in table_rows(html) if row[1:2] == ["5"]] == list(map(str, range(1000)))
    assert len(unfolded) < 250_000
    assert "figure uses a random 3,000 of the 5,000 rows" in html


@pytest.mark.parametrize("count", [3, 50])
def test_levels_are_compared_and_a_failure_is_listed(count):
    data = pd.DataFrame({"species": [f"<s{n}>" for n in range(count)], "k": [12, *[4] * (count - 1)], "n": 9})
    levels = bm.fit(bm.load(COIN | {"by": "species", "questions": {"Over half": "P(p > 0.5)"}}, data), draws=100)
    html = report.compose(levels, bm.sweep(levels)).html()
    assert html.count("&lt;s0&gt; could not be fitted") == 1
    assert html.count(">0.377<") == count - 1  # 1 - I(0.5; 5, 6)
    assert ("species, ranked by mean" in figure_texts(html)) == (count == 50)


def test_notebooks_show_the_model_and_the_answers():
    analysis = bm.load(AWKWARD)
    assert "<math>" in analysis._repr_html_()
    shown = bm.fit(analysis)._repr_html_()
    assert ">0.113<" in shown  # 1 - I(0.5; 4, 8)
    assert "<script>" not in shown + analysis._repr_html_()


@pytest.mark.slow
def test_the_command_saves_figures_for_a_paper_and_repeats_itself(tmp_path):
    config, out = saved(tmp_path, AWKWARD), tmp_path / "out"
    assert run("report", config, "--out", out, "--figures", "pdf").exit_code == 0
    first, files = (out / "report.html").read_text(), list((out / "figures").iterdir())
    assert len(files) == first.count("<img")
    assert all(file.read_bytes().startswith(b"%PDF") for file in files)
    assert run("report", config, "--out", out).exit_code == 0
    assert (out / "report.html").read_text() == first


def test_an_untrustworthy_fit_says_so_first_and_exits_with_3(tmp_path):
    config = saved(tmp_path, COIN | {"questions": {"Root": "sqrt(p - 0.5)"}})
    assert run("report", config, "--out", tmp_path).exit_code == 3
    html = (tmp_path / "report.html").read_text()
    assert html.index("Do not trust these results") < html.index('<dl class="cards">')
    assert "FAILED its checks" in html


def test_elicit_prints_and_plots(tmp_path):
    result = run("elicit", "Beta(mean=0.6, sd=0.1)", "--plot", tmp_path / "prior.png")
    assert "Beta(a=13.8, b=9.2)" in result.output
    assert (tmp_path / "prior.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("text", "file", "cause"),
    [("Beta(mean=0.5, sd=2)", "p.svg", "Beta"), ("Flat()", "p.svg", "improper"), ("Poisson(3)", "p.doc", ".pdf")],
)
def test_elicit_refuses(tmp_path, text, file, cause):
    result = run("elicit", text, "--plot", tmp_path / file)
    assert (result.exit_code, list(tmp_path.iterdir())) == (2, [])
    assert cause in result.stderr


@pytest.mark.slow
def test_drawing_needs_no_slow_import(tmp_path, baby_height):
    script = f"""
import sys
from bayesmodels.cli import main
main(["elicit", "Gamma(between=[20, 80])", "--plot", {str(tmp_path / "p.svg")!r}], standalone_mode=False)
main(["report", {str(BABY_HEIGHT)!r}, "--out", {str(tmp_path)!r}], standalone_mode=False)
print(sorted(sys.modules.keys() & {{"pymc", "pytensor", "arviz", "matplotlib.pyplot", "scipy.stats"}}))
"""
    alone = os.environ | {"BAYESMODELS_CORES": "1"}
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True, env=alone)
    assert done.stdout.splitlines()[-1] == "[]"


def test_the_calibration_figure_takes_any_name():
    truth = np.linspace(0, 1, 20)
    columns = {"truth": truth, "median": truth, "lower": truth - 1, "upper": truth + 1, "rank": truth}
    assert calibration_png(pd.DataFrame(columns).assign(quantity=MARKUP)).startswith(b"\x89PNG")


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_removal_model_is_reported_without_a_warning():
    data = {"before": [0, 26, 40], "catch": [26, 14, 9]}
    model = "catch ~ Binomial(N - before, p)\nN ~ DiscreteUniform(49, 300)\np ~ Beta(1, 1)"
    assert "passed its checks" in html_of({"data": data, "model": model})


def test_a_decision_shows_its_chances_under_each_variant_and_the_page_links_to_its_tables(tmp_path):
    decisions = {"decisions": {"Bet": "p", "Pass": "0.5"}, "sensitivity": {"hopeful": {"p": "Beta(9, 1)"}}}
    config, out = saved(tmp_path, COIN | decisions), tmp_path / "out"
    for _ in range(2):  # the second time, from the saved sweep
        assert run("report", config, "--out", out).exit_code == 0
        html = (out / "report.html").read_text()
        chance = re.search(r'Chance of being best under.*?hopeful</td><td class="number">([\d.]+)', html, re.S)[1]
        assert float(chance) == pytest.approx(stats.beta.cdf(0.5, 13, 6), abs=0.012)  # of passing, the baseline's best
    assert set(re.findall(r'href="([^#:"]+)"', html)) == {"summary.csv", "sweep.csv", "checks.csv"}


def test_hidden_states_are_totalled_and_named():
    data = {"site": [f"pond {n}" for n in range(40)], "seen": [1] * 10 + [0] * 30}
    html = html_of({"data": data, "model": "z[site] ~ Bernoulli(0.5)\nseen ~ Bernoulli(z[site] * 0.5)"})
    total = re.search(r"the number at which <code>z</code> is 1 is ([\d.]+)", html)[1]
    assert float(total) == pytest.approx(10 + 30 / 3, abs=0.2)
    assert '<td>pond 39</td><td class="number">0.333</td>' in html


def test_the_last_bar_of_a_rootogram_says_that_it_holds_more():
    counts = [0] * 150 + [1] * 150 + [2] * 70 + [3] * 29 + [12]
    html = html_of({"data": {"y": counts}, "model": "y ~ Poisson(m)\nm ~ Gamma(1, 1)"})
    assert "4+" in figure_texts(html)


def test_a_total_says_how_many_of_its_levels_have_no_row():
    model = "z[a, first] ~ Bernoulli(0.5)\nz[a, t] ~ Bernoulli(0.2 + 0.6 * z[a, t - 1])\ny ~ Normal(z[a, t], 1)"
    html = html_of({"data": {"a": list("AAAB"), "t": [1, 2, 3, 1], "y": [0.1, 1.2, 0.7, 0.3]}, "model": model})
    assert "That includes the 2 with no row" in html
