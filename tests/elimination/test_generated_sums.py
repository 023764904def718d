"""The plan's marginal density against the interpreter's. For a long run, set GENERATED_TIMES."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from generated import trees as t
from generated.agreement import PLAIN, examples, interpret, load, values_for
from generated.interpreter import STATES
from generated.strategies import apply, chance, nested_studies, normal, pruned, studies
from generated.surveys import survey
from hypothesis import assume, given
from hypothesis import strategies as st

from bayesmodels.backend.compiled import Density
from bayesmodels.backend.trace import trace
from bayesmodels.elimination.plan import make_plan
from bayesmodels.errors import InputError

MOST_JOINT_STATES = 256


def joint_states(study):
    interpreter = interpret(study)
    discrete = [unknown for unknown in study.unknowns if unknown.law.family in STATES]
    return math.prod(len(STATES[unknown.law.family]) ** len(interpreter.elements(unknown)) for unknown in discrete)


@pytest.mark.parametrize("strategy", [studies, nested_studies], ids=["any", "nested"])
def test_a_plan_sums_as_the_interpreter_does(strategy):
    planned = Counter()

    @examples(15)
    @given(strategy().map(lambda study: pruned(replace(study, questions=()))))
    def check(study):
        assume(1 < joint_states(study) <= MOST_JOINT_STATES)
        try:
            model = load(study).model
            plan = make_plan(model)
        except InputError:
            planned[False] += 1
            return
        planned[True] += 1
        interpreter = interpret(study)
        draw = values_for(model, interpreter, PLAIN)
        values = {name: value for name, value in draw.items() if name not in plan.eliminated}
        priors = [factor for name in values for factor in model.prior_factors(name)]
        outside = [factor for factor in priors if factor.unknowns.isdisjoint(plan.eliminated)] + plan.factors
        with np.errstate(all="ignore"):
            parts = [factor.log_density(values) for factor in outside]
            parts += [step.integrate(values)[0] for step in plan.steps]
        assert sum(map(np.sum, parts)) == pytest.approx(interpreter.marginal_log_density(), rel=1e-9)

    check()
    assert planned[True] > planned[False]


def occupancy_study(seed, sites, sd):
    rows = survey(seed, sites, years=(2001, 2002), visits=2, gaps=True, blanks=())
    slope = t.Unknown("b", (), normal(t.Number(0), sd))
    state = t.Unknown("z", ("site",), t.Law("Bernoulli", (chance(apply("*", t.Name("b"), t.Column("area"))),)))
    outcome = t.Outcome("y", normal(apply("*", t.Name("z"), t.Column("x")), sd))
    return t.Study(rows, (), (slope, state), (), (outcome,), ())


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The recursion limit")  # importing PyTensor raises it
def test_compiled_code_serves_other_studies_of_the_same_shape():
    signatures = Counter()

    @examples(6)
    @given(st.builds(occupancy_study, st.integers(0, 999), st.integers(3, 4), st.sampled_from([0.7, 1.5, 4])))
    def check(study):
        plan, interpreter = make_plan(load(study).model), interpret(study)
        point = plan.unconstrain(values_for(plan.model, interpreter, PLAIN))[0]
        assert Density(plan).value(point) == pytest.approx(interpreter.marginal_log_density(), rel=1e-9)
        signatures[trace(plan).signature] += 1

    check()
    assert len(signatures) == 1 < signatures.total()
