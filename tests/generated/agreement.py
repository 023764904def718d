"""Run a study through the product and the interpreter, and compare them."""

import os
import random
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import unfitted
from hypothesis import note, settings

from bayesmodels.errors import InputError
from bayesmodels.model.evaluate import Evaluator

from .interpreter import STATES, Interpreter
from .writing import Style

PLAIN = Style()
TIMES = int(os.environ.get("GENERATED_TIMES", "1"))
"""For a long run: how many times more examples. They are then random, so add --hypothesis-seed to repeat them."""


def examples(count):
    return settings(max_examples=count * TIMES, derandomize=TIMES == 1)


@dataclass
class Result:
    """What both agree on. A question that the product refuses has None for its answers."""

    log_density: float
    answers: list

    @property
    def numbers(self):
        return [self.log_density, *(answer for table in self.answers for answer in table or [None])]


def load(study, style=PLAIN, **further_keys):
    with tempfile.TemporaryDirectory() as folder:
        keys = style.write(study, Path(folder)) | further_keys
        note("\n".join(f"{key}: {value}" for key, value in keys.items()))
        return unfitted.load(keys)


def interpret(study, style=PLAIN):
    """An interpreter with a value for each unknown, which depends only on its name and member."""
    interpreter = Interpreter(study, joined=style.layout != "long")
    for unknown in study.unknowns:
        interpreter.values[unknown.name] = values = {}
        for member in interpreter.elements(unknown):
            rng = random.Random(f"{unknown.name} {member}")
            states = STATES.get(unknown.law.family)
            values[member] = rng.choice(states) if states else rng.uniform(-1, 1)
            if unknown.law.family == "Dirichlet":
                weights = [rng.uniform(0.2, 1) for _ in unknown.law.arguments[0].items]
                values[member] = [weight / sum(weights) for weight in weights]
    return interpreter


def values_for(model, interpreter, style):
    """The interpreter's values as one draw for the product, which must have the same elements."""
    draw = {}
    for unknown in interpreter.study.unknowns:
        name, values = style.name(unknown.name), interpreter.values[unknown.name]
        if unknown.law.family == "Dirichlet":
            draw |= {f"{name}@{k + 1}": np.array([[part]]) for k, part in enumerate(broken_off(values[()]))}
            continue
        if unknown.indices == ("coefficient",):
            named = {style.coefficient(name, term): value for (term,), value in values.items()}
        else:
            named = {style.element(name, member): value for member, value in values.items()}
        assert sorted(model.element_names(name)) == sorted(named)
        draw[name] = np.array([[named[element] for element in model.element_names(name)]], float)
    return draw


def broken_off(shares):
    """The product holds shares as the part that each takes of what the earlier ones left."""
    return [share / sum(shares[k:]) for k, share in enumerate(shares[:-1])]


def log_jacobian(interpreter):
    """Of the shares in those parts."""
    dirichlets = (unknown for unknown in interpreter.study.unknowns if unknown.law.family == "Dirichlet")
    lists = [interpreter.values[unknown.name][()] for unknown in dirichlets]
    return sum(np.log(sum(shares[k:])) for shares in lists for k in range(len(shares) - 1))


def answers_of(analysis, text, draw):
    question = analysis.question(text)
    plates = analysis.model.plates
    parts = [Evaluator(plates, part.plate, draw, (1,), 1).at_members(part.expr) for part in question.parts]
    return dict(zip(question.names("Q"), np.concatenate([np.ravel(part) for part in parts]), strict=True))


def compare(analysis, study, style=PLAIN):
    """Require that the product gives the interpreter's numbers. What has no meaning must have been refused."""
    interpreter = interpret(study, style)
    draw = values_for(analysis.model, interpreter, style)
    model = analysis.model
    aside = [factor for name in model.unknowns if name not in model.fitted for factor in model.prior_factors(name)]
    log_density = sum(float(np.sum(factor.log_density(draw))) for factor in [*model.factors, *aside])
    assert log_density == pytest.approx(interpreter.log_density() + log_jacobian(interpreter), rel=1e-9)
    result = Result(log_density, [])
    for question in study.questions:
        try:
            found = answers_of(analysis, style.text(question), draw)
        except InputError as error:
            note(f"refused: {error}")
            result.answers.append(None)
            continue
        expected = interpreter.answers(question)
        named = {style.element("Q", labels): value for labels, value in expected.items()}
        assert found == pytest.approx(named, rel=1e-8, abs=1e-9), f"{style.text(question)}: {found} for {named}"
        result.answers.append(list(expected.values()))
    return result


def agree(study, style=PLAIN):
    """The Result, or None if the product refuses the study."""
    try:
        analysis = load(study, style)
    except InputError as error:
        note(f"refused: {error}")
        return None
    return compare(analysis, study, style)
