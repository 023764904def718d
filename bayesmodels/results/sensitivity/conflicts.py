"""Priors that rule out what the data say."""

import numpy as np

from bayesmodels.catalog.bounded import Uniform
from bayesmodels.catalog.composite import Truncated
from bayesmodels.errors import listing
from bayesmodels.model.directions import TURN
from bayesmodels.results.description.entries import entry_priors
from bayesmodels.results.description.likelihood import MaximumLikelihood, maximum_likelihood
from bayesmodels.results.draws import evaluate
from bayesmodels.results.fit import Fit
from bayesmodels.results.pointwise import top_level
from bayesmodels.results.priors import fixed_prior
from bayesmodels.results.rounding import brief

TAIL = 0.005
VAGUE_RATIO = 1e12
"""Between the ends of a positive prior that says next to nothing."""
ROUNDING_OF_PI = 1e-3
PILED_UP = 0.15
"""A posterior presses on a bound if this share of it lies within a fifth of an sd of it."""


def prior_conflicts(fit: Fit, best: MaximumLikelihood) -> dict[str, str]:
    """For each parameter whose prior is at odds with the data, a sentence that says how."""
    model, found = fit.model, {}
    priors = {name: fixed_prior(model, name) for name in top_level(model)} | entry_priors(fit.analysis)
    given = listing(f"`{name}`" for name in best.given)
    of_estimates = f"the data and the prior of {given} point to" if given else "the data alone point to"
    for name, prior in priors.items():
        if not prior or prior.discrete or name not in model.reported:
            continue
        with np.errstate(all="ignore"):
            least, most = np.hstack(prior.bounds())
            low, high = np.ravel(prior.quantile(np.array([TAIL, 1 - TAIL]))) if prior.proper else (least, most)
        # A whole circle has no ends, whether of a direction or of a phase.
        turn = model.reported[name].period or TURN
        if isinstance(prior, Uniform) and np.isclose(most - least, turn, rtol=ROUNDING_OF_PI):
            continue
        is_vague = 0 <= VAGUE_RATIO * low < high and least == 0
        labels = model.element_names(name)
        is_known = labels[0] in best.table.index
        rows = best.table.loc[labels] if is_known else fit.summary.loc[labels].rename(columns={"median": "estimate"})
        source = of_estimates if is_known else "the data push it to"
        values = fit.result.values.get(name)
        values = evaluate(model, fit.result.values, model.reported[name].expr) if values is None else values
        for label, (estimate, lower, upper), draws in zip(
            labels, rows[["estimate", "lower", "upper"]].to_numpy(), values.T
        ):
            said = f"{source} {brief(estimate)} ({brief(lower)} to {brief(upper)})"
            # A very vague prior can put its mass far away, and yet leave the data to speak.
            has_pull = not is_vague and (not is_known or abs(np.median(draws) - estimate) > 0.5 * draws.std())
            if not least <= estimate <= most:
                side = f"below {brief(least, 4)}" if estimate < least else f"above {brief(most, 4)}"
                found[label] = f"The prior of `{label}` forbids values {side}, but {said}."
            elif (upper < low or lower > high) and has_pull:
                found[label] = f"The prior of `{label}` puts 99% between {brief(low)} and {brief(high)}, but {said}."
            elif not is_known and isinstance(prior, Uniform | Truncated):
                # 0 and 1 are nearly always nature's bounds, not the user's.
                for bound in {least, most} - {0.0, 1.0}:
                    if np.mean(np.abs(draws - bound) < 0.2 * draws.std()) > PILED_UP:
                        edge = brief(bound, 4)
                        found[label] = f"The posterior of `{label}` piles up against its prior's bound of {edge}."
    return found


def conflicted(fit: Fit) -> set[str]:
    """The parameters whose priors are at odds with the data, and the definitions and questions that rest on them.

    Power-scaling cannot tell: a posterior is sensitive to both whenever prior and data weigh about the same.
    """
    model, found = fit.model, set(prior_conflicts(fit, maximum_likelihood(fit)))
    labels = {name: model.element_names(name) for name in model.reported}
    sources = {name for name, own in labels.items() if not found.isdisjoint(own)}
    for name, quantity in model.reported.items():
        if name not in model.unknowns and quantity.expr.unknowns & sources:
            found.update(labels[name])
    asked = fit.analysis.questions.items()
    return found | {name for label, question in asked if question.unknowns & sources for name in question.names(label)}
