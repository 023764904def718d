"""What the report and the sweep say, held against the model and the data. All data are simulated or made up."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from models import groups, load
from scipy import stats

import bayesmodels as bm
from bayesmodels.config.schema import Interval
from bayesmodels.elimination.plan import make_plan
from bayesmodels.report.findings import Findings
from bayesmodels.report.levels import _compared, _conflicts, _mixing, _notes, _quantities, _rows_used
from bayesmodels.report.prose import described
from bayesmodels.report.sections.goodness import numbers
from bayesmodels.report.sections.model import data as data_blocks
from bayesmodels.report.sections.model import priors
from bayesmodels.report.wording import outcome_name, summarised
from bayesmodels.results.compare import _have_same_data
from bayesmodels.results.decisions import best_actions
from bayesmodels.results.description.columns import column_table
from bayesmodels.results.description.curves import fitted_curves
from bayesmodels.results.description.levels import sample_sizes
from bayesmodels.results.description.likelihood import MaximumLikelihood, _scale
from bayesmodels.results.description.peaks import hill_around
from bayesmodels.results.description.updating import updating
from bayesmodels.results.design.design import _figures
from bayesmodels.results.design.verdict import _comparison
from bayesmodels.results.sensitivity.conflicts import prior_conflicts
from bayesmodels.results.sensitivity.power import _is_like_prior, log_beliefs
from bayesmodels.results.sensitivity.sweep import _pinned
from bayesmodels.results.simulation.predictive import kind_of
from bayesmodels.results.simulation.replicates import replicates
from bayesmodels.results.summary import ERRORS, ESTIMATES, errors_of_draws, of_draws
from bayesmodels.results.units import date_writer, writer

MEAN = "y ~ Normal(mu, 1)\nmu ~ Normal(0, 5)"


def methods(analysis):
    return " ".join(described(analysis, "the data"))


def test_with_by_a_prior_that_reads_the_data_is_not_given_one_levels_numbers():
    data = {"s": list("aabb"), "y": [4.0, 6, 40, 60]}
    text = methods(load("y ~ Normal(mu, 1)\nmu ~ Normal(mean(y), 3)", data, by="s"))
    assert "mu ~ Normal(mean=mean(y), sd=3)" in text


@pytest.mark.parametrize(("last", "differs"), [("clay", False), ("sand", True)])
def test_with_by_the_reference_level_is_that_of_every_fit(last, differs):
    data = {"s": list("aabb"), "y": 1.0, "soil": ["clay", "loam", "loam", last]}
    text = methods(load("y ~ Normal(dot(b, soil), 1)\nb ~ Normal(0, 1)", data, by="s"))
    assert ("reference level: clay for soil" not in text) == differs == ("in a fit that lacked it" in text)


def test_with_by_no_one_levels_classes_stand_for_all():
    analysis = load("y ~ Categorical(p)\np ~ Dirichlet(1)", {"s": list("uuuvv"), "y": list("abcab")}, by="s")
    assert "those in each fit’s own rows" in methods(analysis) and not priors(analysis)


def test_the_prior_of_a_chains_first_step_and_one_that_reads_another_unknown_are_scaled():
    model = "x[first] ~ Normal(3, 1)\nx[t] ~ Normal(x[t - 1] + b, s)\ny ~ Normal(x[t], 1)"
    analysis = load(f"{model}\nb ~ Normal(0, s)\ns ~ HalfNormal(1)", {"t": [1, 2], "y": 1.0})
    values = {"x": np.array([[1.0, 5.0]]), "b": np.array([[0.5]]), "s": np.array([[2.0]])}
    expected = stats.norm.logpdf(1, 3) + stats.norm.logpdf(0.5, 0, 2) + stats.halfnorm.logpdf(2)
    assert log_beliefs(analysis, values) == pytest.approx([expected])


def test_the_methods_give_the_numbers_of_a_scaling_and_the_link_of_a_rating():
    model = "y ~ Ordered(b * standardize(x), cuts)\nb ~ Normal(0, 1)\ncuts ~ Normal(0, 1)"
    text = methods(load(model, {"x": [1.0, 3, 5], "y": [1, 2, 3]}))
    assert "a mean of 3 and an sd of 2 in standardize(x)" in text and "cumulative logit" in text


def test_a_value_between_two_columns_is_named_after_neither():
    analysis = load("(low, high) ~ Between(Exponential(r))\nr ~ Gamma(1, 1)", {"low": [1, 2], "high": [2, 4]})
    assert outcome_name(analysis, "low") == "value between low and high"


def test_a_levels_size_counts_only_the_rows_that_were_fitted():
    data = {"g": list("aaabbb"), "y": 1.0, "kept": [1, 1, 0, 1, 1, 1]}
    model = load("y ~ Normal(m[g], 1) if kept\nm[g] ~ Normal(0, 1)", data).model
    assert sample_sizes(model, model.unknowns["m"].key).tolist() == [2, 3]


def test_angles_have_no_plain_mean():
    model = load("y ~ VonMises(mu, 4)\nmu ~ VonMises(0, 1)", {"y": [0.1, 6.2]}).model
    assert column_table(model)[["mean", "sd"]].isna().all(axis=None)


def test_a_state_moves_as_a_probability_does():
    model, variants = "y ~ Bernoulli(where(ill, 0.6, 0.4))\nill ~ Bernoulli(0.4)", {"v": {"ill": "Bernoulli(0.62)"}}
    said = bm.sweep(load(model, {"y": [1]}, sensitivity=variants)).conclusions
    assert said[0] == "“ill” moves, most under “v”: its probability goes from 0.5 to 0.71."


def test_with_by_an_indexed_parameter_that_moves_is_named():
    data = {"y": [0, 1] * 4, "s": list("aaaabbbb"), "arm": list("uuvv") * 2}
    variants = {"sure": {"p[arm]": "Beta(90, 1)"}}
    swept = bm.sweep(load("y ~ Bernoulli(p[arm])\np[arm] ~ Beta(1, 1)", data, by="s", sensitivity=variants))
    assert swept.conclusions[0] == "“p[u]” moves under some variant for a, b."


def test_nothing_is_concluded_from_a_variant_that_failed():
    model = "y ~ Binomial(n, 0.5)\nn ~ DiscreteUniform(1, 9)"
    variants = {"wider": {"n": "DiscreteUniform(1, 10)"}, "impossible": {"n": "DiscreteUniform(1, 2)"}}
    said = bm.sweep(load(model, {"y": [4]}, sensitivity=variants, decisions={"A": "n", "B": "0"})).conclusions
    assert "The best action, “A”, is the same under every variant that passed." in said


def test_the_prior_of_many_fixed_levels_is_scaled():
    data = {"g": range(40), "y": [0, 1] * 20}
    power = bm.sweep(bm.fit(load("y ~ Bernoulli(p[g])\np[g] ~ Beta(20, 5)", data), draws=100)).power
    assert len(power) == 30 and (power["prior"] > 0.05).mean() > 0.8


def test_a_utility_with_no_mean_is_not_ranked_and_a_tie_has_no_winner():
    def decided(**actions):
        return bm.fit(load(MEAN, {"y": [0.5, -0.5]}, decisions=actions))

    ratio = decided(A="1 / mu", B="0")
    assert "no mean" in ratio.problems[0] and best_actions(ratio.decisions) == []
    assert set(best_actions(decided(A="mu", B="0", C="-1").decisions)) == {"A", "B"}
    assert best_actions(decided(A="mu + 0.1", B="0").decisions) == ["A"]


def test_a_hill_ends_at_the_first_points_that_are_low_enough():
    heights = np.array([0, -9, -3, -1, 0, -1, -5, -9, 0.0])
    assert hill_around(heights, 2, 2) == slice(2, 7)
    assert hill_around(np.arange(4.0), 1, 2) == slice(0, 5)


@pytest.mark.slow
def test_a_likelihood_that_mirrors_itself_has_the_interval_of_the_posteriors_peak():
    y = np.random.default_rng(0).normal(0, 3, 30)
    fit = bm.fit(load("y ~ Normal(0, var=s^2 + 1)\ns ~ Normal(3, 1)", {"y": y}))
    estimate, _, lower, upper = bm.maximum_likelihood(fit).table.loc["s"]
    top, *ends = (stats.norm.logpdf(y, 0, np.hypot(s, 1)).sum() for s in (estimate, lower, upper))
    assert estimate == pytest.approx(np.sqrt(np.mean(y**2) - 1), abs=1e-4) and 0 < lower < estimate < upper
    assert ends == pytest.approx([top - 1.9207] * 2, abs=1e-3)


@pytest.mark.slow
def test_a_direction_does_not_move_by_a_whole_turn_and_has_no_averaged_curve():
    data = {"y": np.random.default_rng(0).vonmises(np.pi, 4, 60) % (2 * np.pi), "x": np.linspace(-0.01, 0.01, 60)}
    model, variants = "y ~ VonMises(mu + x, 4)\nmu ~ VonMises(3, 5)", {"v": {"mu": "VonMises(-3, 5)"}}
    fit = bm.fit(load(model, data, sensitivity=variants))
    assert bm.sweep(fit).table["shift"].abs().max() < 0.5 and not bm.fitted_curves(fit)


def test_with_by_the_methods_count_the_rows_left_out_and_give_the_worst_r_hat():
    data = {"s": list("aaabbb"), "y": [1.0, None, 2, None, None, 3]}
    levels = bm.fit(load(MEAN, data, by="s"))
    assert _rows_used(levels) == "In all, we used 3 rows of 6."
    assert [note.split(",")[0] for note in _notes(levels)] == [
        "a: `y` is missing in 1 row",
        "b: `y` is missing in 2 rows",
    ]
    assert not _mixing(levels) and bm.sweep(levels).conclusions
    levels.records["b"]["method"] = "proposal"
    levels.summary[["r_hat", "ess_bulk", "ess_tail"]] = [[1.5, 1, 1], [1.004, 900, 800]]
    assert "R-hat was 1.004, and the smallest bulk and tail effective sample sizes were 900" in _mixing(levels)[0]


@pytest.mark.parametrize(
    ("cell", "shown"),
    [
        ("2024-05-01", "2024-05-01"),
        ("2024-05-01 19:30", "2024-05-01 19:30"),
        ("2024-05-01 19:30+02:00", "2024-05-01 17:30 UTC"),
    ],
)
def test_an_evening_is_not_rounded_to_the_next_day(cell, shown):
    analysis = load(MEAN, {"y": [cell, cell]})
    assert writer(analysis, analysis.question("mean(y())").parts[0].expr)(analysis.dataset["y"].numbers[0]) == shown


def at(analysis, **values):
    """A stand-in for a fit with one draw."""
    draws = {name: np.array([value], float) for name, value in values.items()}
    result, settings = SimpleNamespace(values=draws), SimpleNamespace(seed=1)
    return SimpleNamespace(
        analysis=analysis, model=analysis.model, result=result, settings=settings, require_model=analysis.require_model
    )


def test_no_curve_has_a_negative_expected_count():
    data = {"near": [0, 25, 50], "far": [25, 50, 100], "x": [1.0, 2, 3], "y": [3, 4, 5]}
    fit = at(load("y ~ Poisson(d * x * (far - near))\nd ~ Gamma(1, 1)", data), d=[0.1])
    assert [curve.predictor for curve in fitted_curves(fit)] == ["x"]


def test_a_chance_that_only_one_hidden_state_reads_gets_its_interval_on_the_logit_scale():
    model = "z[first] ~ Bernoulli(0.5)\nz[t] ~ Bernoulli(where(z[t - 1], 0.8, gain))\ny ~ Poisson(m + d * z[t])"
    analysis = load(f"{model}\ngain ~ Beta(1, 1)\nm ~ Gamma(1, 1)\nd ~ Normal(0, 1)", {"t": [1, 2, 3], "y": [1, 4, 5]})
    plan = make_plan(analysis.model)
    scale = _scale(plan, at(analysis, z=[0, 1, 1], gain=[0.3], m=[1], d=[3]).result.values)
    found = dict(zip(plan.coordinates, zip(scale.positive, scale.share)))
    assert found == {"gain": (True, True), "m": (True, False), "d": (False, False)}


@pytest.mark.parametrize(("zeros", "are_checked"), [(1, False), (3, True)])
def test_one_rounded_zero_is_no_excess_of_zeros(zeros, are_checked):
    table = bm.goodness_of_fit(bm.fit(load(MEAN, {"y": [0.0] * zeros + [1, 2, 1.5, 2.5, 1, 2, 3]}))).table
    assert ("share of zeros" in set(table["statistic"])) == are_checked


def test_an_estimate_that_a_variant_fixes_elsewhere_is_not_said_to_hold():
    variants = {"fixed": {"mu": 9}, "wide": {"mu": "Normal(0, 6)"}}
    swept = bm.sweep(bm.fit(load(MEAN, {"y": [1.0, 2, 3]}, sensitivity=variants)))
    assert list(swept.table.query("variant == 'fixed'")["mean"]) == [9]
    assert swept.conclusions[0].startswith("“mu” moves, most under “fixed”")


@pytest.mark.parametrize("classes", [["low", "mid", "high"], [4, 2, 0]])
def test_the_order_of_the_classes_does_not_make_other_data(classes):
    data, model = {"y": classes * 2}, "y ~ Categorical([0.2, 0.3, 0.5])"
    plain, ordered = load(model, data).model, load(model, data, columns={"y": {"levels": classes}}).model
    assert _have_same_data(plain, ordered)
    assert not _have_same_data(plain, load(model, {"y": classes[::-1] * 2}, columns={"y": {"levels": classes}}).model)


@pytest.mark.parametrize(("upper", "warns"), [(3.14, False), (3.0, True)])
def test_a_prior_on_the_whole_circle_has_no_bound_to_press_on(upper, warns):
    analysis = load(f"y ~ VonMises(m, 3)\nm ~ Uniform(-3.14, {upper})", {"y": [3.0, 3.1]})
    fit = at(analysis)
    fit.result.values["m"] = upper - np.random.default_rng(0).exponential(0.05, (1000, 1))
    fit.summary = pd.DataFrame({"median": upper - 0.035, "lower": upper - 0.15, "upper": upper}, ["m"])
    assert bool(prior_conflicts(fit, MaximumLikelihood())) == warns


@pytest.mark.parametrize(
    ("fixed", "rows"),
    [({"c": [[5, 6]]}, {"c[x]": 5, "c[w]": 6}), ({"c[w]": 2}, {"c[w]": 2}), ({"R": 0}, {"R[a,b]": 0})],
)
def test_a_sweep_has_the_entries_that_a_variant_fixes(fixed, rows):
    model = "y ~ Normal(a + b * x + dot(c, x, w), 1)\n(a, b)[g] ~ MvNormal([0, 0], sd=[1, 1], corr=R)"
    data = {"g": [1, 2], "x": [1.0, 2], "w": [3.0, 5], "y": 0.5}
    analysis = load(f"{model}\nR ~ LKJ(2)\nc ~ Normal(0, 1)", data, sensitivity={"fixed": fixed})
    (overrides,) = analysis.config.variants.values()
    assert _pinned(analysis.model, analysis.varied(overrides).model)["mean"].to_dict() == rows


def test_the_mean_of_a_scaling_has_the_digits_that_its_sd_calls_for():
    analysis = load(
        "y ~ Normal(b * standardize(x), 1)\nb ~ Normal(0, 1)", {"x": [19844.72, 19844.75, 19844.78], "y": 1.0}
    )
    assert "a mean of 19844.75 and an sd of 0.03 in" in methods(analysis)


def test_an_action_that_tied_for_best_and_falls_behind_is_not_said_to_stay():
    model, variants = "y ~ Binomial(3, p)\np ~ Choice([0.25, 0.75])", {"dearer": {"cost": 1}}
    keys = {"constants": {"cost": 0}, "sensitivity": variants, "decisions": {"A": "p - cost", "B": "p"}}
    said = bm.sweep(load(model, {"y": [2]}, **keys)).conclusions
    assert "The best action, “A” or “B”, becomes “B” under “dearer”." in said


def test_with_by_a_changed_action_and_bayes_factor_are_named():
    data = {"y": [520, 900], "s": ["a", "b"]}
    keys = {"decisions": {"Act": "p - cost", "Wait": "0"}, "hypotheses": {"Even": {"p": 0.5}}, "by": "s"}
    keys |= {"constants": {"cost": 0.4}, "sensitivity": {"other": {"cost": 0.6, "p": "Beta(5, 5)"}}}
    said = bm.sweep(load("y ~ Binomial(1000, p)\np ~ Beta(1, 1)", data, **keys)).conclusions
    assert "The best action moves under some variant for a." in said
    assert "The Bayes factor of “Even” moves under some variant for a, b." in said


def test_with_by_the_methods_say_that_each_level_is_scaled_by_itself():
    data = {"y": [1.0, 2, 3, 4], "x": [1.0, 2, 30, 50], "s": list("aabb")}
    model = "y ~ Normal(b * standardize(x), 1)\nb ~ Normal(0, 1)"
    assert "its own rows" in methods(load(model, data, by="s"))
    assert "its own rows" not in methods(load(model, data))


def test_a_ratios_few_negative_draws_do_not_round_its_lower_limit_to_0():
    draws, ess = 1 / stats.norm(0.21, 0.074).ppf((np.arange(4000)[:, None] + 0.5) / 4000), np.array([1000.0])
    row = dict(zip(ESTIMATES, of_draws(draws, Interval())[0]))
    row |= zip(ERRORS, errors_of_draws(draws, Interval(), ess, ess)[0])
    assert float(summarised(row)[2].split(" to ")[0]) == pytest.approx(row["lower"], abs=0.5)


def test_a_range_that_lies_above_the_data_does_not_start_at_0():
    assert numbers(load(MEAN, {"y": [3.0]}), "y", "mean", 3, [8.2, 2812.5]) == ("3", "8 to 2,800")


def test_a_sweep_and_the_levels_give_a_date_as_a_date():
    data = {"y": ["2024-05-01", "2024-05-03", "2024-06-01", "2024-06-03"], "s": list("aabb")}
    model = "y ~ Normal(mu, 1)\nmu ~ Normal(2024-05-10, 1000)"
    keys = {"questions": {"When": "mu"}, "sensitivity": {"sure": {"mu": "Normal(2024-05-10, 0.01)"}}, "by": "s"}
    levels = bm.fit(load(model, data, **keys))
    assert "its mean goes from 2024-05-02 to 2024-05-10" in bm.sweep(levels["a"]).conclusions[0]
    assert _compared(levels, _quantities(levels))[1].rows[1][2] == "2024-06-02 (2024-06-01 to 2024-06-03)"


@pytest.mark.parametrize("effect", ["u[s] ~ Normal(0, tau)", "u ~ Spline(x, trend=tau, bend=tau)"])
def test_an_sd_of_0_simulates_no_effect(effect):
    data = {"y": np.arange(6.0), "x": np.arange(6.0), "s": list("aabbcc")}
    analysis = load(f"y ~ Normal(3 + u, 1e-6)\n{effect}\ntau ~ HalfNormal(1)", data)
    assert bm.simulate(analysis, {"tau": 0}).frames[0]["y"].to_numpy() == pytest.approx(3, abs=1e-4)


@pytest.mark.parametrize(("is_detected", "coverage"), [(np.nan, np.nan), (1.0, 0.0)])
def test_a_design_gives_no_coverage_for_an_sd_of_0(is_detected, coverage):
    row = {"truth": 0.0, "median": 0.2, "lower": 1e-4, "upper": 0.6, "is_detected": is_detected, "problem": ""}
    assert _figures(pd.DataFrame([row] * 20))[2] == pytest.approx(coverage, nan_ok=True)


def test_the_means_of_a_rating_say_what_its_words_count_as():
    levels = ["poor", "fair", "good"]
    analysis = load("y ~ Ordered(0, cuts)\ncuts ~ Normal(0, 1)", {"y": levels}, columns={"y": {"levels": levels}})
    assert "from 1 for poor to 3 for good" in str(data_blocks(analysis))


@pytest.mark.parametrize("prior", ["Beta(1, 1)", "Beta(4, 4)"])
def test_a_prior_that_the_data_leave_alone_outweighs_them_even_if_it_is_flat(prior):
    model = f"k ~ Binomial(300, p)\np ~ Beta(1, 1)\nspare ~ {prior}"
    swept = bm.sweep(bm.fit(load(model, {"k": [50]}, questions={"both": "P(p > spare)"})))
    assert swept.conclusions == ["The prior outweighs the data for “spare”: say so when you report it."]


def test_rare_counts_are_no_shares():
    data = {"y": [0, 1, 0, 0, 1, 0], "days": [1, 2, 3, 4, 5, 6]}
    (curve,) = fitted_curves(bm.fit(load("y ~ Poisson(days * r)\nr ~ Gamma(1, 1)", data)))
    assert not curve.is_share


def test_censored_values_have_no_mean_among_the_columns():
    model = "t ~ Censored(Exponential(r), right=alive)\nr ~ Gamma(1, 1)"
    table = column_table(load(model, {"t": [1.5, 3, 3], "alive": [0, 1, 1]}).model).set_index("column")
    assert table.loc["t", ["mean", "sd"]].isna().all() and table.at["t", "max"] == 3


@pytest.mark.slow
def test_a_predictor_with_gaps_has_a_curve_and_its_scaling_in_the_methods():
    data = {"x": [1, None, 2, 3, None, 6], "y": [0.1, 2, 1.2, 1.9, 0.4, 4.2]}
    model = "y ~ Normal(b * center(x), 1)\nx ~ Normal(3, 2)\nb ~ Normal(0, 2)"
    fit = bm.fit(load(model, data))
    (curve,) = fitted_curves(fit)
    slope = np.median(fit.result.values["b"])
    assert curve.table["median"].iloc[[0, -1]].tolist() == pytest.approx([-2 * slope, 3 * slope], abs=0.1)
    assert len(curve.data) == 4 and "a mean of 3 in center(x)" in methods(fit.analysis)


def test_late_entry_is_truncation_and_not_censoring():
    model = "t ~ Censored(Exponential(r), right=alive, lower=entry)\nr ~ Gamma(1, 1)"
    text = methods(load(model, {"t": [1.5, 3, 3], "alive": [0, 1, 1], "entry": [1, 0.5, 2]}))
    assert "(truncated below at entry and right-censored where alive = 1)" in text


def test_a_model_with_no_unknown_has_data_and_nothing_to_calibrate():
    analysis = load("y ~ Binomial(10, 0.5)", {"y": [7, 8]})
    assert "There are no data" not in str(bm.sweep(analysis))
    with pytest.raises(bm.InputError, match="no unknown"):
        bm.calibrate(analysis, 20)


def test_a_condition_moves_as_a_probability_does():
    keys = {"questions": {"Q": "not high"}, "sensitivity": {"v": {"p": "Beta(3, 1)"}}}
    said = bm.sweep(load("y ~ Binomial(10, p)\np ~ Beta(1, 1)\nhigh = p > 0.7", {"y": [7]}, **keys)).conclusions
    assert [sentence.split(":")[0] for sentence in said[1:3]] == [f"“{n}” moves, most under “v”" for n in ("Q", "high")]


def test_a_size_that_widens_an_interval_is_not_said_to_narrow_it():
    efforts = {"site": np.log(2), "year": np.log(2)}
    assert not _comparison((6, 0.01), {"site": (7, 0.01), "year": (12, 0.01)}, efforts)
    assert "`site` narrows it" in _comparison((6, 0.01), {"site": (5, 0.01), "year": (12, 0.01)}, efforts)


@pytest.mark.slow
@pytest.mark.parametrize("groups", [20, 60])
def test_maximum_likelihood_ignores_the_fixed_prior_of_many_effects_or_names_it(groups):
    rng, g = np.random.default_rng(0), np.arange(120) % groups
    x = rng.uniform(1, 9, 120)
    y = 30 + 0.5 * x + rng.normal(size=120)
    model = "y ~ Normal(a[g] + b * x, s)\na[g] ~ Normal(0, 1)\nb ~ Normal(0, 1)\ns ~ HalfNormal(1)"
    fit = bm.fit(load(model, {"y": y, "g": g, "x": x}))
    best = bm.maximum_likelihood(fit)
    if groups == 20:
        slope = np.linalg.lstsq(np.column_stack([x, np.eye(groups)[g]]), y)[0][0]
        assert best.table.at["b", "estimate"] == pytest.approx(slope, abs=1e-3)
    else:
        assert "rest on the prior of `a`" in best.note
        assert "the data and the prior of `a` point to" in prior_conflicts(fit, best)["b"]


@pytest.mark.parametrize(("prior", "is_scaled"), [("DiscreteUniform(1, 9)", False), ("Binomial(9, 0.5)", True)])
def test_the_methods_claim_only_the_tests_of_the_priors_that_took_place(prior, is_scaled):
    variants = {"wider": {"n": "DiscreteUniform(1, 10)"}, "impossible": {"n": "DiscreteUniform(1, 2)"}}
    fit = bm.fit(load(f"y ~ Binomial(n, 0.5)\nn ~ {prior}", {"y": [4]}, sensitivity=variants))
    findings = Findings(fit, bm.sweep(fit))
    assert (findings.is_power_scaled, findings.variants_passed) == (is_scaled, 1)


def test_an_undefined_answer_is_not_blamed_on_the_fit():
    (problem,) = bm.calibrate(load(MEAN, {"y": [1.0]}, questions={"root": "sqrt(mu)"}), 20).problems
    assert "`root` is not a number at some draws" in problem


@pytest.fixture(scope="module")
def no_events():
    return bm.fit(load("y ~ Poisson(rate)\nrate ~ Gamma(0.001, 0.001)", {"y": [0] * 14}))


def test_a_density_too_high_for_a_computer_is_not_drawn(no_events):
    assert updating(no_events) is None


def test_power_scaling_that_gave_no_number_is_not_claimed(no_events):
    swept = bm.sweep(no_events)
    assert swept.power["prior"].isna().all() and not Findings(no_events, swept).is_power_scaled


def test_a_mean_that_dwarfs_its_interval_has_few_digits(no_events):
    mean, sd, _ = summarised(no_events.summary.loc["rate"])
    assert (mean, sd) == (f"{0.001 / 14.001:.3e}", f"{0.001**0.5 / 14.001:.6f}")


@pytest.mark.parametrize(("most", "is_binary"), [(1, True), (7, False)])
def test_counts_that_the_priors_take_past_1_are_no_shares_of_1s(no_events, most, is_binary):
    (drawn,) = replicates(no_events)
    drawn = replace(drawn, posterior=np.zeros_like(drawn.posterior), prior=np.full_like(drawn.prior, most))
    assert kind_of(no_events.model, drawn).is_binary == is_binary


def test_a_rate_that_shifts_by_over_a_tenth_is_not_said_to_shift_less():
    fit = bm.fit(load("y ~ Binomial(2, p)\np ~ Beta(1, 1)", {"y": [1]}, sensitivity={"high": {"p": "Beta(2.1, 1)"}}))
    swept = bm.sweep(fit)
    assert np.ptp(swept.table["mean"]) > 0.1
    assert swept.conclusions[0].endswith("none shifts by half its sd or, for a yes or a no, by 0.1 in probability.")


def test_the_latest_of_some_dates_is_a_date():
    data = {"day": ["2020-04-01", "2020-04-05"], "x": [0.0, 1]}
    model = "day ~ Normal(mu, 1)\nmu = a + x\na ~ Normal(18000, 500)"
    assert date_writer(load(model, data, questions={"last": "max(mu)"}), "last")(18353) == "2020-04-01"


@pytest.mark.parametrize("weights", [[1, 1, 1, 1], [3, 0.5, 1, 2]])
def test_a_dirichlet_is_scaled_as_the_density_of_its_shares(weights):
    analysis = load(f"y ~ Categorical(p)\np ~ Dirichlet({weights})", {"y": list("abcd")})
    parts = np.random.default_rng(0).random((5, 3))
    shares = np.c_[parts, np.ones(5)] * np.c_[np.ones(5), np.cumprod(1 - parts, axis=1)]
    logs = log_beliefs(analysis, dict(zip(analysis.model.unknowns, parts.T[..., None])))
    assert np.ptp(logs - stats.dirichlet.logpdf(shares.T, weights)) < 1e-9


def test_an_lkj_is_scaled_as_a_power_of_its_determinant():
    model = "y ~ Normal(a + b + c, 1)\n(a, b, c)[g] ~ MvNormal([0, 0, 0], sd=[1, 1, 1], corr=R)\nR ~ LKJ(3)"
    analysis = load(model, {"y": [1.0, 2], "g": ["u", "v"]})
    names = [name for name, unknown in analysis.model.unknowns.items() if unknown.hidden]
    parts = np.random.default_rng(0).random((3, 5, 1))
    determinants = np.prod(1 - (2 * parts[..., 0] - 1) ** 2, axis=0)
    values = dict(zip(names, parts)) | {"a": np.zeros((5, 2))}
    assert np.ptp(log_beliefs(analysis, values) - 2 * np.log(determinants)) < 1e-9


def test_the_hidden_parts_of_a_dirichlet_are_never_named():
    fit = bm.fit(load("y ~ Categorical(p)\np ~ Dirichlet(1)", {"y": list("abc") * 9}))
    assert bm.sweep(fit).conclusions[0].endswith("That does not test the prior of “p”.")
    assert bm.maximum_likelihood(fit).note == ""


def test_a_prior_that_the_data_overturn_does_not_outweigh_them():
    fit = bm.fit(load("y ~ Bernoulli(where(ill, 0.9, 0.05))\nill ~ Bernoulli(0.02)", {"y": [1] * 8}))
    assert list(bm.sweep(fit).power["diagnosis"]) == [""]


@pytest.mark.parametrize(("shift", "scale", "is_alike"), [(0, 0.9, True), (0, 0.6, False), (4, 0.9, False)])
def test_data_that_move_an_unknown_have_a_say_without_narrowing_it(shift, scale, is_alike):
    before = stats.norm.ppf(np.linspace(0.01, 0.99, 99))
    assert _is_like_prior(shift + scale * before, before) == is_alike


def test_a_broad_prior_that_no_data_touch_outweighs_them():
    fit = bm.fit(load(f"{MEAN}\nq ~ Beta(1.5, 1.5)", {"y": [1.0, 2]}, questions={"both": "mu * q"}))
    power = bm.sweep(fit).power.set_index("quantity")
    assert power.at["q", "prior"] < 0.05 and power.at["q", "diagnosis"] == "the prior outweighs the data"


@pytest.mark.parametrize("override", [{"b[x]": 0}, {"y": "Normal(a[g] + dot(b, x, w), 1)"}, {"a[v]": "a[u]"}])
def test_no_number_with_a_flat_prior_is_in_only_one_side_of_a_bayes_factor(override):
    data = {"y": [1.0, 2, 4, 3], "x": [0.0, 1, 3, 2], "z": [1.0, 0, 5, 2], "w": [2.0, 7, 1, 1], "g": list("uuvv")}
    model = "y ~ Normal(a[g] + dot(b, x, z), 1)\na[g] ~ Flat()\nb ~ Flat()"
    with pytest.raises(bm.InputError, match=r"the prior of `[ab]` is improper"):
        bm.fit(load(model, data, hypotheses={"other": override}))


def test_an_sd_has_one_confidence_interval_however_its_effects_are_written():
    forms = "y ~ Normal(a + s * e[g], 1)\ne[g] ~ Normal(0, 1)", "y ~ Normal(a + e[g], 1)\ne[g] ~ Normal(0, s)"
    fits = (bm.fit(load(form + "\na ~ Normal(0, 5)\ns ~ HalfNormal(2)", groups(count=8, each=6))) for form in forms)
    one, other = (bm.maximum_likelihood(fit).table.loc["s"].tolist() for fit in fits)
    assert one == pytest.approx(other, rel=0.01)


def test_a_direction_at_its_priors_cut_has_one_peak():
    y = np.array([-0.5, -0.3, -0.1, 0.1, 0.2, 0.4, 0.3])
    fit = bm.fit(load("y ~ VonMises(m, 4)\nm ~ Uniform(0, 2 * pi)", {"y": y % (2 * np.pi)}))
    assert not fit.notes
    estimate = bm.maximum_likelihood(fit).table.loc["m", "estimate"]
    assert np.exp(1j * (estimate - np.angle(np.exp(1j * y).sum()))) == pytest.approx(1, abs=1e-4)


def test_a_prior_that_rules_out_one_levels_data_is_named():
    data = {"g": list("aabb"), "y": [0.4, 0.6, 8.0, 9.0]}
    (found,) = _conflicts(bm.fit(load("y ~ Normal(m, 1)\nm ~ Uniform(0, 2)", data, by="g")))
    assert found.startswith("b: The prior of `m` forbids values above 2")
