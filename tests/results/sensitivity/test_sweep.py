"""Sensitivity sweeps, Bayes factors and decisions."""

import gc
import tracemalloc

import numpy as np
import pytest
from models import GROUPS, LINE, groups, line, load
from scipy import special, stats

import bayesmodels as bm
from bayesmodels.config.schema import Inference
from bayesmodels.inference.choose import infer
from bayesmodels.results.evidence import hypothesis_models
from bayesmodels.results.pointwise import log_likelihood
from bayesmodels.results.sensitivity.power import CONFLICT, PRIOR_LED, SHARED, sensitivity
from bayesmodels.results.sensitivity.sweep import open_sweep, sweep

VARIANTS = {"slope": {"spread": [4, 8, 0.1]}, "noise": {"sigma": "HalfNormal(6)"}}


def test_reweighting_and_refitting_agree():
    fit = bm.fit(
        load(LINE, line(), sensitivity=VARIANTS, questions={"steep": "P(b > 2)", "at 3": "mu(x=3)"}), draws=2000
    )
    quick, slow = (sweep(fit, reweight).table.set_index(["variant", "quantity"]) for reweight in (True, False))
    assert quick.groupby("variant", sort=False)["method"].first().tolist() == [
        "proposal",
        "reweighted",
        "reweighted",
        "proposal",
        "reweighted",
    ]
    assert "reweighted" not in set(slow["method"])
    for column, tolerance in (("mean", 0.1), ("sd", 0.1), ("lower", 0.3)):
        assert ((quick[column] - slow[column]).abs() / slow["sd"]).max() < tolerance
    assert quick.loc[("slope: spread=0.1", "b"), "shift"] < -5


@pytest.mark.slow
def test_a_variant_with_wider_support_or_a_new_peak_is_refitted():
    model = "y ~ Normal(t^2 + a, s)\na ~ Normal(0, 0.1)\ns ~ Gamma(50, 100)\nt ~ "
    for prior, other in (("Uniform(0, 9)", "Uniform(-9, 9)"), ("Normal(3, 0.7)", "Normal(0, 5)")):
        table = bm.sweep(load(model + prior, {"y": [9.0, 9.2]}, sensitivity={"both signs": {"t": other}})).table
        row = table.set_index(["variant", "quantity"]).loc["both signs", "t"]
        assert row["method"] != "reweighted"
        assert [row["mean"], row["sd"]] == pytest.approx([0, 3], abs=0.35)


def test_conclusions_say_what_holds_and_what_moves(tmp_path):
    keys = {"questions": {"=high": "P(p > 0.5)"}, "sensitivity": {"mild": {"p": "Beta(2, 2)"}}}
    held = bm.sweep(load("k ~ Binomial(200, p)\np ~ Beta(1, 1)", {"k": [150]}, **keys))
    fit = bm.fit(load("k ~ Binomial(200, p)\np ~ Beta(50, 450)", {"k": [150]}, **keys))
    moved = bm.sweep(fit)
    assert held.conclusions[0].startswith("Every estimate holds")
    assert "“=high” moves, most under “mild”" in " ".join(moved.conclusions)
    assert moved.power["diagnosis"].tolist() == [CONFLICT]
    moved.save(tmp_path)
    assert ",'=high," in (tmp_path / "sweep.csv").read_text()
    assert open_sweep(tmp_path, fit.record).table.equals(moved.table)


@pytest.mark.parametrize(("y", "diagnosis"), [(1.5, SHARED), (6.0, CONFLICT)])
def test_prior_and_data_pull_apart_only_in_the_tail_of_the_prior_predictive(y, diagnosis):
    swept = bm.sweep(load("y ~ Normal(m, 1)\nm ~ Normal(0, 1)", {"y": [y]}))  # y is Normal(0, 1.41) beforehand
    assert swept.power["diagnosis"].tolist() == [diagnosis]
    assert ("pull apart" in " ".join(swept.conclusions)) == (diagnosis == CONFLICT)


def test_a_variant_without_a_posterior_is_reported_and_the_rest_stand():
    variants = {"haldane": {"p": "Beta(0, 0)"}, "flat": {"p": "Beta(1, 1)"}}
    swept = bm.sweep(load("k ~ Binomial(5, p)\np ~ Beta(2, 2)", {"k": [0]}, sensitivity=variants))
    assert swept.table["trustworthy"].tolist() == [True, False, True]
    assert "improper" in swept.problems[0]


def test_a_variant_whose_probabilities_do_not_add_up_is_refused():
    model = "k ~ Categorical([q * c, q * d, 1 - q])\nq ~ Beta(2, 2)\nc = 0.5\nd = 0.5"
    with pytest.raises(bm.InputError, match=r"under `more`.*must add up to 1"):
        bm.sweep(load(model, {"k": [1, 2, 3, 3]}, sensitivity={"more": {"c": 0.9}}))


def test_power_scaling_matches_arviz():
    from arviz_stats.base import array_stats
    from scipy.special import softmax

    draws = np.random.default_rng(0).normal(2, 1, 4000)
    logs = stats.norm.logpdf(draws, 0, 1.5)
    expected = array_stats.power_scale_sense(
        draws[None], *(softmax((a - 1) * logs)[None] for a in (1 / 1.01, 1.01)), 1 / 1.01, 1.01
    )
    assert sensitivity(draws, logs) == pytest.approx(float(expected), rel=0.02)


def test_bayes_factors_are_right_far_in_the_tail_and_follow_the_prior():
    keys = {"hypotheses": {"none": {"d": 0}}, "sensitivity": {"wide": {"d": "Normal(0, 30)"}}}
    swept = bm.sweep(load("y ~ Normal(d, 1)\nd ~ Normal(0, 3)", {"y": [12.0]}, **keys))
    expected = [stats.norm.logpdf(12) - stats.norm.logpdf(12, 0, np.hypot(1, sd)) for sd in (3, 30)]
    assert swept.evidence["log_bf"].tolist() == pytest.approx(expected)


def test_a_sampled_bayes_factor_is_the_savage_dickey_ratio():
    fit = bm.fit(load(LINE, line(), hypotheses={"two": {"b": 2}}), draws=3000)
    expected = stats.gaussian_kde(fit.result.values["b"][:, 0]).logpdf(2)[0] - stats.norm.logpdf(2, 0, 5)
    assert fit.hypotheses["two"]["log_bf"] == pytest.approx(expected, abs=0.12)
    assert 0 < fit.hypotheses["two"]["mcse"] < 0.03


def test_a_bayes_factor_needs_a_proper_prior_only_on_what_is_tested():
    model, data = "y ~ Normal(m, 1)\nz ~ Normal(d, 1)\nm ~ Flat()\nd ~ Normal(0, 1)", {"y": [1.0], "z": [2.0]}
    fit = bm.fit(load(model, data, hypotheses={"h": {"d": 0}}))
    assert fit.hypotheses["h"]["log_bf"] == pytest.approx(stats.norm.logpdf(2) - stats.norm.logpdf(2, 0, 2**0.5))
    with pytest.raises(bm.InputError, match="`m` is improper"):
        bm.fit(load(model, data, hypotheses={"h": {"m": 0}}))


@pytest.mark.parametrize("pinned", ["sa", "sb"])
def test_pinning_one_sd_of_correlated_effects_leaves_the_other_effect(pinned):
    model = (
        "y ~ Normal(a[g] + b[g] * x, 1)\n(a, b)[g] ~ MvNormal([0, 1], sd=[sa, sb], corr=R)\nR ~ LKJ(2)\nsa = 2\nsb = 3"
    )
    data = groups(3, 3)
    analysis = load(model, data, hypotheses={"none": {pinned: 0}})
    varying = np.eye(3)[data.g] * (3 * data[["x"]].to_numpy() if pinned == "sa" else 2)
    expected = stats.multivariate_normal(data.x, varying @ varying.T + np.eye(9)).logpdf(data.y)
    assert infer(hypothesis_models(analysis)["none"], Inference()).log_normaliser == pytest.approx(expected)


def test_decisions():
    fit = bm.fit({"priors": {"gain": "Normal(1, 2)"}, "decisions": {"launch": "gain", "wait": "0"}})
    regret = 2 * stats.norm.pdf(0.5) - stats.norm.sf(0.5)
    launch = [fit.decisions["launch"][key] for key in ("expected_utility", "expected_loss", "p_best")]
    assert launch == pytest.approx([1, regret, stats.norm.cdf(0.5)], abs=0.04)
    exact = bm.fit({"priors": {"rain": "Bernoulli(0.3)"}, "decisions": {"umbrella": "-1", "none": "-5 * rain"}})
    assert exact.decisions["none"] == pytest.approx(
        {"expected_utility": -1.5, "expected_loss": 1.2, "p_best": 0.7, "mcse": 0, "mcse_loss": 0, "mcse_p_best": 0}
    )


def test_arrays_over_rows_are_freed_without_the_garbage_collector():
    analysis = load("hit ~ Bernoulli(p)\nlogit(p) = b * x\nb ~ Normal(0, 1)", groups(100, 500))
    gc.disable()
    tracemalloc.start()
    try:
        log_likelihood(analysis.model, {"b": np.zeros((400, 1))})
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
        gc.enable()
    assert peak < 400 * 50_000 * 8 / 2  # half of one array of all draws by all rows


@pytest.mark.parametrize("arms", [["A", "B", "C"], [1, 2, 3]])
def test_pinned_levels_give_the_closed_form_bayes_factors(arms):
    (a, b, c), k, n = arms, np.array([12, 20, 15]), np.array([60, 70, 50])
    tested = {
        "two alike": {f"p[{b}]": f"p[{a}]"},
        "all alike": {f"p[{b}]": f"p[{a}]", f"p[{c}]": f"p[{a}]"},
        "a fifth": {f"p[{a}]": 0.2},
    }
    model = "k ~ Binomial(n, p[arm])\np[arm] ~ Beta(2, 3)\nvalue = 10 * p[arm]"
    fit = bm.fit(load(model, {"arm": arms, "k": k, "n": n}, hypotheses=tested, questions=[f"value[{b}]"]))

    def pooled(*rows):
        return special.betaln(2 + k[[*rows]].sum(), 3 + (n - k)[[*rows]].sum()) - special.betaln(2, 3)

    expected = [
        pooled(0, 1) - pooled(0) - pooled(1),
        pooled(0, 1, 2) - pooled(0) - pooled(1) - pooled(2),
        12 * np.log(0.2) + 48 * np.log(0.8) - pooled(0),
    ]
    assert fit.trustworthy, fit.problems
    assert [h["log_bf"] for h in fit.hypotheses.values()] == pytest.approx(expected, abs=0.05)


def test_a_question_about_a_new_group_leaves_a_pinned_level_alone():
    model, data = "k ~ Binomial(n, p[arm])\np[arm] ~ Beta(2, 3)", {"arm": ["A", "B"], "k": [12, 20], "n": [60, 70]}
    fit = bm.fit(load(model, data, hypotheses={"alike": {"p[B]": "p[A]"}}, questions=["p[new]"]))
    expected = special.betaln(34, 101) + special.betaln(2, 3) - special.betaln(14, 51) - special.betaln(22, 53)
    assert fit.hypotheses["alike"]["log_bf"] == pytest.approx(expected, abs=0.05)


def test_a_hypothesis_is_tested_even_if_it_leaves_a_question_without_meaning():
    y = np.array([0.5, -1.0, 2.0])
    model, data = (
        "y ~ Normal(u[g], 1)\nu[g] ~ Normal(m, tau)\nm ~ Normal(0, 1)\ntau = 2",
        {"g": ["A", "B", "C"], "y": y},
    )
    fit = bm.fit(load(model, data, hypotheses={"no groups": {"tau": 0}}, questions=["u[new]"]))
    pooled, apart = (stats.multivariate_normal(cov=1 + (1 + tau**2) * np.eye(3)).logpdf(y) for tau in (0, 2))
    assert fit.hypotheses["no groups"]["log_bf"] == pytest.approx(pooled - apart, abs=0.05)


def test_a_new_group_keeps_its_prior_in_a_variant_that_pins_a_level():
    model, data = "k ~ Binomial(n, p[arm])\np[arm] ~ Beta(2, 3)", {"arm": ["A", "B"], "k": [12, 20], "n": [60, 70]}
    swept = bm.sweep(load(model, data, sensitivity={"alike": {"p[B]": "p[A]"}}, questions=["p[new]"]))
    found = swept.table.set_index(["variant", "quantity"]).loc["alike"]
    for quantity, law in {"p[new]": stats.beta(2, 3), "p[B]": stats.beta(34, 101)}.items():
        assert found.loc[quantity, ["mean", "sd"]].tolist() == pytest.approx([law.mean(), law.std()], rel=0.05)


def test_a_new_group_is_no_known_one_but_a_new_label_of_a_plain_factor_is_refused():
    model = 'y ~ Normal(mu, 1)\nmu = a[g] + 5 * (g == "B") + 2 * (g != "A") + (sex == "M")\na[g] ~ Normal(0, 0.001)'
    fit = bm.fit(load(model, {"g": ["A", "B"], "sex": ["F", "M"], "y": [0.0, 8.0]}))
    assert fit.ask("mu(g=new, sex=F)").mean == pytest.approx(2, abs=0.01)
    with pytest.raises(bm.InputError, match="`sex` cannot be set to `new`"):
        fit.ask("mu(g=A, sex=new)")


@pytest.mark.parametrize(("prior_sd", "diagnosis"), [(0.7, SHARED), (0.1, PRIOR_LED)])
def test_the_prior_outweighs_the_data_only_if_the_data_add_less_precision(prior_sd, diagnosis):
    # The group means are all but known, so the likelihood's weight does not move `m`. They give it an sd of 0.35.
    data = {"g": np.arange(8), "y": 1.5 * prior_sd + np.linspace(-1, 1, 8)}
    swept = bm.sweep(load(f"y ~ Normal(u[g], 0.01)\nu[g] ~ Normal(m, 1)\nm ~ Normal(0, {prior_sd})", data))
    row = swept.power.set_index("quantity").loc["m"]
    assert row["likelihood"] < 0.05 < row["prior"]
    assert row["diagnosis"] == diagnosis


def test_conclusions_name_the_coefficient_that_moves_before_any_group():
    model = GROUPS.replace("b * x", "dot(b, x)")
    swept = bm.sweep(load(model, groups(), sensitivity={"tight": {"b": "Normal(0, 0.001)", "a": "Normal(3, 0.1)"}}))
    told = [sentence.split("”")[0][1:] for sentence in swept.conclusions if "moves, most under" in sentence]
    assert "b[x]" in told
    assert not any(label.startswith("u[") for label in told)


@pytest.mark.parametrize("rival", [{"y": "LogNormal(m, s)"}, {"log(y)": "Normal(m, s)"}, {"y": "Normal(m * x, s)"}])
def test_an_improper_prior_cancels_only_where_it_means_the_same(rival):
    model, data = (
        "y ~ Normal(m + b * x, s)\nm ~ Flat()\ns ~ HalfFlat()\nb ~ Normal(0, 1)",
        {"y": [1, 2, 4], "x": [1, 2, 3]},
    )
    with pytest.raises(bm.InputError, match="another meaning"):
        hypothesis_models(load(model, data, hypotheses={"rival": rival}))
    assert hypothesis_models(load(model, data, hypotheses={"rival": {"y": "StudentT(4, m, s)"}}))


def test_an_override_of_a_definition_keeps_its_link_and_the_meaning_of_flat_priors():
    def under(rival):
        model = "y ~ Poisson(mu)\nlog(mu) = a + b * x^k + c * x\nk = 2\na, b ~ Flat()\nc ~ Normal(0, 1)"
        return hypothesis_models(load(model, {"y": [1, 2, 4], "x": [1, 2, 3]}, hypotheses={"rival": rival}))

    with pytest.raises(bm.InputError, match="would drop the link"):
        under({"mu": "a + b * x^k"})
    with pytest.raises(bm.InputError, match="would drop the link"):
        under({"mu": "where(x > 1, a + b, a)"})
    for rival in ({"k": 3}, {"log(mu)": "a + b * log(x)"}):
        with pytest.raises(bm.InputError, match="another meaning"):
            under(rival)
    assert under({"log(mu)": "a + b * x^k"})


def test_a_hypothesis_may_write_its_own_link():
    model = "y ~ Poisson(mu)\nlog(mu) = a + b * x\na, b ~ Normal(0, 1)"
    assert hypothesis_models(load(model, {"y": [1, 2], "x": [1, 2]}, hypotheses={"power": {"mu": "exp(a) * x^b"}}))


def test_a_flat_prior_keeps_its_meaning_under_group_effects_too():
    def under(rival):
        model = "y ~ Normal(mu, s)\nmu = u[g] + d * s * x\nu[g] ~ Normal(m, 1)\nm ~ Flat()\ns ~ HalfFlat()"
        data = {"y": [1, 2, 4], "x": [1, 2, 3], "g": [1, 1, 2]}
        return hypothesis_models(load(f"{model}\nd ~ Cauchy(0, 1)", data, hypotheses={"rival": rival}))

    with pytest.raises(bm.InputError, match="`m` has an improper prior and another meaning"):
        under({"u[g]": "LogNormal(m, 0.3)"})
    assert under({"u[g]": "StudentT(4, m, 1)"}) and under({"mu": "u[g]"})


def test_it_is_followed_through_a_groups_effect_and_into_a_power():
    def under(mean, rival):
        model = f"y ~ Normal(mu, 1)\nmu = {mean}\nu[g] ~ Normal(m, 1)\nm ~ Flat()\nk ~ Normal(1, 1)"
        data = {"y": [1, 2, 4], "x": [1, 2, 3], "g": [1, 1, 2]}
        return hypothesis_models(load(model, data, hypotheses={"rival": rival}))

    for mean, rival in [("u[g] + k", {"y": "LogNormal(mu, 1)"}), ("u[g] * x^k", {"k": 1})]:
        with pytest.raises(bm.InputError, match="another meaning"):
            under(mean, rival)
    assert under("u[g] + k * x", {"mu": "m + k * x"}) and under("u[g] + k * x", {"k": 0})
