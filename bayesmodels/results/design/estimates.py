"""What a design follows, and what one simulated data set says of it."""

from collections.abc import Mapping, Set
from typing import NamedTuple

import numpy as np

from bayesmodels.arrays import is_known
from bayesmodels.frontend.analysis import Analysis
from bayesmodels.model.ancestral import draw_from_priors
from bayesmodels.model.expr import IndexMap, Ref, walk
from bayesmodels.model.model import Model
from bayesmodels.model.variables import Quantity
from bayesmodels.results.design.truth import is_fixed
from bayesmodels.results.draws import evaluate_together, gathered
from bayesmodels.results.simulation.refits import Refit, has_true_value, one_by_one
from bayesmodels.results.summary import ESTIMATES, of_draws

MOST_MEMBERS = 30
"""Of a list or a table of answers."""
PRIOR_DRAWS = 1000
OF_A_REPLICATE = ["truth", "median", "lower", "upper", "is_detected"]

type Row = tuple[str, float, float, float, float, float]
"""A quantity's name, and `OF_A_REPLICATE`."""


class Followed(NamedTuple):
    quantity: Quantity
    is_probability: bool


def followed(analysis: Analysis, renumbered: Set[str]) -> dict[str, Followed]:
    """The single numbers, fixed effects and questions."""
    model, found = analysis.model, dict[str, Followed]()
    subjects = [
        (model.element_names(name), [quantity], False)
        for name, quantity in model.reported.items()
        if quantity.plate.key.is_single or (name in model.unknowns and is_fixed(model, model.unknowns[name]))
    ]
    subjects += [
        (question.names(label), list(question.parts), question.is_probability)
        for label, question in analysis.questions.items()
        if question.is_probability or has_true_value(question, model)
    ]
    for names, parts, is_probability in subjects:
        if len(names) <= MOST_MEMBERS and all(renumbered.isdisjoint(_singled_out(model, part)) for part in parts):
            found |= {name: Followed(member, is_probability) for name, member in one_by_one(names, parts).items()}
    return found


def _singled_out(model: Model, quantity: Quantity) -> set[str]:
    """The indices that it is about single levels of. A sampled level is another one in each layout."""
    indices = set(quantity.plate.key.indices)
    for at in (node for node in walk(quantity.expr) if isinstance(node, IndexMap)):
        for index, level in zip(at.plate.indices, at.args):
            if level.constant is not None and level.constant < len(model.columns.labels(index)):
                indices.add(index)
    return indices


def of_either_sign(model: Model, subjects: Mapping[str, Followed]) -> set[str]:
    """Only for these is it news that an interval leaves out 0. For a chance or an sd, the priors already say so."""
    found = set()
    with np.errstate(all="ignore"):
        values = None if model.improper else draw_from_priors(model, {}, PRIOR_DRAWS, np.random.default_rng(0))
    for name, (quantity, _) in subjects.items():
        if isinstance(quantity.expr, Ref) and is_known(*(ends := model.priors[quantity.expr.name].bounds())):
            is_signed = np.min(ends[0]) < 0 < np.max(ends[1])
        elif values:
            draws = evaluate_together(model, values, [quantity])
            is_signed = (draws < 0).any() and (draws > 0).any()
        else:
            is_signed = True
        if is_signed and not quantity.period:
            found.add(name)
    return found


def estimates(renumbered: Set[str], signed: Set[str], refit: Refit) -> list[Row]:
    interval, rows = refit.analysis.config.interval, list[Row]()
    subjects = followed(refit.analysis, renumbered)
    truths, all_draws = refit.truths_and_draws({name: own.quantity for name, own in subjects.items()})
    for (name, (quantity, is_probability)), truth, draws in zip(subjects.items(), truths, all_draws):
        if is_probability:
            rows.append((name, np.nan, np.nan, np.nan, np.nan, float(draws.mean() >= interval.mass)))
            continue
        with np.errstate(all="ignore"):
            found = dict(zip(ESTIMATES, of_draws(gathered(draws[:, None], quantity.period), interval)[0]))
        median, lower, upper = (found[part] for part in ("median", "lower", "upper"))
        if quantity.period:
            truth += quantity.period * np.round((median - truth) / quantity.period)
        is_detected = (lower > 0 and truth >= 0) or (upper < 0 and truth <= 0)
        rows.append((name, truth, median, lower, upper, float(is_detected) if name in signed else np.nan))
    return rows
