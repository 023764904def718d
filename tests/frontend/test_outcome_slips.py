"""Outcomes whose values show that a censoring mark, a list of classes or the rows are not what was meant."""

from contextlib import nullcontext

import pytest
from models import load

import bayesmodels as bm

MEAN = "\nm ~ Gamma(2, 1)"
DATA = {"y": [1, 1, 2, 30, 30], "lod": 1, "status": [2, 2, 2, 1, 1], "none": 0, "dead": [1, 1, 1, 0, 0]}


@pytest.mark.parametrize(
    ("slip", "message", "meant"),
    [
        ("left=(y < lod)", "true in no row, but `y` is at that limit in 2", "left=(y <= lod)"),
        ("right=(y > 30)", "write `>=`", "right=(y > 40)"),
        ("right=(30 < y)", "write `<=`", "right=(y >= 30)"),
        ("right=(status == 0)", "Its values are 1, 2", "right=(status == 1)"),
        ("right=(status != 0)", "`status` is never 0", "right=none"),
        ("right=dead", r"right=\(not dead\)", "left=dead"),
        ("left=lod", r"write left=\(y <= lod\)", "right=lod"),
    ],
)
def test_a_mark_that_censors_nothing_or_everything(slip, message, meant):
    with pytest.raises(bm.InputError, match=message):
        load(f"y ~ Censored(Exponential(mean=m), {slip})" + MEAN, DATA)
    assert load(f"y ~ Censored(Exponential(mean=m), {meant})" + MEAN, DATA).rows_used == 5


@pytest.mark.parametrize("logits", ["[0, a_mid, a_high]", "[0, m + a_mid, a_high]"])
def test_names_in_a_list_agree_with_the_order_of_the_classes(logits):
    config = {"model": f"y ~ Categorical(logits={logits})", "data": {"y": ["low", "mid", "high"]}, "questions": ["m"]}
    config["priors"] = {"a_mid, a_high, m": "Normal(0, 1)"}
    with pytest.raises(bm.InputError, match="a_mid` stands in the place of `low`"):
        bm.load(config)
    config["columns"] = {"y": {"levels": ["low", "mid", "high"]}}
    assert bm.load(config).rows_used == 3
    assert bm.load(config | {"model": "y ~ Categorical(logits=[0, a_mid, a_mid + a_high])"}).rows_used == 3


def test_and_with_that_of_the_columns():
    model = "({}) ~ Multinomial([1 - p_vole, p_vole])\np_vole ~ Beta(1, 1)"
    with pytest.raises(bm.InputError, match="`p_vole` stands in the place of `mouse`"):
        load(model.format("vole, mouse"), {"vole": [1], "mouse": [2]})
    assert load(model.format("mouse, vole"), {"vole": [1], "mouse": [2]}).rows_used == 1


def test_a_log_of_detections_needs_its_zeros():
    model = "z[site] ~ Bernoulli(p)\np ~ Beta(1, 1)\ny ~ Bernoulli(z * p)"
    log = {"site": [n // 4 for n in range(30)], "y": [1] * 30}
    with pytest.raises(bm.InputError, match="`y` is 1 in every row"):
        load(model, log)
    assert load(model, log | {"y": [0] + [1] * 29}).rows_used == 30
    assert load("p ~ Beta(1, 1)\ny ~ Bernoulli(p)", log).rows_used == 30


def test_new_values_are_not_held_against_censored_ones():
    analysis = load("y ~ Censored(Normal(m, 1), left=(y <= 1))" + MEAN, DATA)
    with pytest.raises(bm.InputError, match="not censored"):
        analysis.question("P(mean(y()) > mean(y))")
    assert analysis.question("P(mean(max(y(), 1)) > mean(y, over=row))").parts


@pytest.mark.parametrize(
    ("name", "is_refused"),
    [("is_dead", True), ("event_observed", True), ("not_dead", False), ("competing_event", False)],
)
def test_a_mark_by_the_words_of_its_name(name, is_refused):
    with pytest.raises(bm.InputError, match="those that are not") if is_refused else nullcontext():
        load(f"y ~ Censored(Exponential(mean=m), right={name})" + MEAN, DATA | {name: DATA["dead"]})


def test_a_bound_says_which_scale_it_is_on():
    with pytest.raises(bm.InputError, match=r"could bound `y`, or `log\(y\)`"):
        load("log(y) ~ Normal(m, 1, upper=31)" + MEAN, DATA)
    for bound in ("log(31)", "3.5"):
        assert load(f"log(y) ~ Normal(m, 1, upper={bound})" + MEAN, DATA).rows_used == 5


@pytest.mark.parametrize("statement", ["sqrt(y) ~ Normal(m, 1, lower=0)", "log(y) ~ Normal(m, 1, lower=-3)"])
def test_a_bound_with_one_reading(statement):
    assert load(statement + MEAN, DATA).rows_used == 5


@pytest.mark.parametrize("rates", ["[{}, 1, exp(m)]", "[1, exp(m), {}]"])
def test_a_cured_class_is_not_lost_wherever_it_stands(rates):
    model = f"z[row] ~ Categorical([0.2, 0.3, 0.5])\nrate = {rates}\ny ~ Censored(Exponential(rate[z]), right=(y >= 2))"
    with pytest.raises(bm.InputError, match="that state would be lost"):
        load(model.format("0") + MEAN, DATA)
    assert load(model.format("1e-12") + MEAN, DATA).rows_used == 5


def test_an_empty_site_whose_mean_and_sd_are_both_0():
    model = "z[row] ~ Bernoulli(0.5)\nmu = z * m{}\ny ~ Censored(LogNormal(mean=mu, sd=mu / 2), left=(y <= 1))" + MEAN
    with pytest.raises(bm.InputError, match="that state would be lost"):
        load(model.format(""), DATA)
    assert load(model.format(" + 1e-12"), DATA).rows_used == 5


def test_a_spline_is_not_stretched_over_rows_that_do_not_read_it():
    model = "y ~ Normal(m + f, 1) if age < 2\nf ~ Spline({}, trend=1, bend=1)" + MEAN
    data = {"y": [1, 2, 3, None], "age": [0, 1, 1.9, 15]}
    with pytest.raises(bm.InputError, match="would span age from 0 to 15"):
        load(model.format("age"), data)
    assert load(model.format("min(age, 2)"), data).model.plates.layouts["f"].structure.span == (0, 2)
