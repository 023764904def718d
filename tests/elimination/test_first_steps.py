"""A chain's first step is held to its other steps, and what lies before it still counts."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from unfitted import load

from bayesmodels import InputError
from bayesmodels.elimination.plan import EVERY_INTEGRATOR, make_plan
from bayesmodels.results.evidence import hypothesis_models

SERIES = pd.DataFrame({"year": [1, 2], "y": [7, 4]})
SITES = pd.DataFrame({"site": list("AAABBB"), "year": [1, 2, 3] * 2, "y": [1, 0, 2, 0, 1, 1]})
WALK = "n[year] ~ Normal(n[year - 1], s)\ns ~ HalfNormal(1)\ny ~ Normal(n, 1)"
COUNT = "n[year] ~ Poisson(n[year - 1])\ny ~ Normal(n, 1)"
pmf = stats.poisson.pmf


def planned(text, data, **keys):
    with np.errstate(all="ignore"):
        return make_plan(load({"model": text, **keys}, data).model, EVERY_INTEGRATOR)


def probability(text, data, **keys):
    with np.errstate(all="ignore"):
        return np.exp(sum(step.integrate({})[0].sum() for step in planned(text, data, **keys).steps))


@pytest.mark.parametrize("step", ["StudentT(4, 1 + 0.5 * n[year - 1], s)", "Laplace(1 + 0.5 * n[year - 1], s)"])
def test_steps_of_any_shape_are_standardised_but_only_normal_ones_are_integrated(step):
    plan = planned(f"s ~ HalfNormal(1)\nn[first] ~ Normal(0, 9)\nn[year] ~ {step}\ny ~ Normal(n, 1)", SERIES)
    point = np.array([[np.log(0.01), 1.0, 2.0]])
    values = plan.constrain(point)
    assert not plan.steps
    assert values["n"][0] == pytest.approx([9, 1 + 0.5 * 9 + 0.01 * 2])
    assert plan.transform(plan.free[1], values).constrain(point[:, 1:])[1].sum() == pytest.approx(np.log(9 * 0.01))
    assert plan.unconstrain(values) == pytest.approx(point)


def test_a_flat_first_step_is_an_improper_prior():
    hypotheses = {"wide": {"s": "HalfNormal(3)"}}
    analysis = load({"model": f"n[first] ~ Flat()\n{WALK}", "hypotheses": hypotheses}, SERIES)
    assert list(analysis.model.improper) == ["n"]
    assert list(hypothesis_models(analysis)) == ["wide"]
    assert not load({"model": f"n[first] ~ Normal(0, 9)\n{WALK}"}, SERIES).model.improper


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"n[first] ~ Uniform(1, 9)\n{COUNT}", "is discrete at its other steps"),
        (f"n[first] = start\nstart ~ Uniform(1, 9)\n{COUNT}", "is discrete at its other steps"),
        (f"n[first] = 2.5\n{COUNT}", "gives it the value 2.5"),
        (f"n[first] ~ Poisson(4)\n{WALK}", "is continuous at its other steps"),
        (f"n[first] = start\nstart ~ Poisson(4)\n{WALK}", "is continuous at its other steps"),
    ],
)
def test_a_chain_is_of_one_kind(text, message):
    with pytest.raises(InputError, match=message):
        planned(text, SERIES)


def test_a_given_first_step_may_take_values_that_later_steps_cannot():
    text = "n[first] = 2 * k\nk ~ DiscreteUniform(1, 4)\nn[year] ~ Binomial(5, n[year - 1] / 10)\ny ~ Normal(n, 1)"
    expected = sum(
        stats.binom.pmf(later, 5, first / 10) * stats.norm.pdf([7, 4], [first, later]).prod() / 4
        for first, later in product([2, 4, 6, 8], range(6))
    )
    assert probability(text, SERIES) == pytest.approx(expected)


def test_effects_that_a_first_step_is_given_by_stay_free():
    text = "n[site, first] = a[site]\na[site] ~ Normal(m, 1)\nm ~ Normal(0, 1)\n"
    plan = planned(text + "n[site, year] ~ Normal(n[site, year - 1], 0.3)\ny ~ Poisson(exp(n))", SITES)
    values = plan.constrain(np.random.default_rng(0).normal(size=(1, plan.size)))
    assert values["n"][0, [0, 3]] == pytest.approx(values["a"][0])


def test_a_state_of_each_step_nests_in_a_chain_that_begins_late():
    text = "z[site, marked] = 1\nz[site, year] ~ Bernoulli(0.7 * z[site, year - 1])\nw[site, year] ~ Bernoulli(0.6)\n"
    text += "y ~ Poisson(0.1 + z * w) if year > marked\nsigns ~ Poisson(1 + w)"
    data = SITES.assign(marked=[1, 1, 1, 2, 2, 2], signs=1)

    def step(y, z):
        return sum(
            chance * pmf(1, 1 + w) * (1 if y is None else pmf(y, 0.1 + z * w)) for w, chance in [(0, 0.4), (1, 0.6)]
        )

    first = 0.49 * step(0, 1) * step(2, 1) + 0.21 * step(0, 1) * step(2, 0) + 0.3 * step(0, 0) * step(2, 0)
    second = 0.7 * step(1, 1) + 0.3 * step(1, 0)
    assert probability(text, data) == pytest.approx(first * second * step(None, 1) ** 3)


def test_a_group_that_lacks_a_column_of_its_chain_can_be_dropped():
    text = "z[site, first] ~ Bernoulli(0.5)\nz[site, year] ~ Bernoulli(x * z[site, year - 1])\ny ~ Poisson(1 + z)"
    complete = SITES.assign(x=[0.2] * 3 + [0.9] * 3)
    data = pd.concat([complete, pd.DataFrame({"site": "C", "year": [1, 2], "y": 1})], ignore_index=True)
    assert probability(text, data, missing="drop") == pytest.approx(probability(text, complete))
    with pytest.raises(InputError, match="missing: drop"):
        planned(text, data)


@pytest.mark.parametrize(
    ("start", "state"), [("~ Bernoulli(0.5)", 0), ("~ Categorical([0.2, 0.3, 0.5])", 3), ("= 0", 0)]
)
def test_a_first_state_needs_its_row_of_the_matrix(start, state):
    text = "moves = [[0.9, 0.1], [0.3, 0.7]]\nz[year] ~ Categorical(moves[z[year - 1]])\ny ~ Poisson(z + 1)"
    with pytest.raises(InputError, match=f"can be {state}, which is no entry of `moves`"):
        planned(f"z[first] {start}\n{text}", SERIES)


@pytest.mark.parametrize("start", ["= 0.5", "= y", "~ Poisson(1)"])
def test_a_chain_of_yes_and_no_begins_with_one_of_them(start):
    with pytest.raises(InputError, match="is 0 or 1 at its other steps"):
        planned(f"z[first] {start}\nz[year] ~ Bernoulli(where(z[year - 1], 0.8, 0.1))\ny ~ Poisson(z + 1)", SERIES)
