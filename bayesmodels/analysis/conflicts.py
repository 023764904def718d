"""Priors that rule out what the data say."""

import numpy as np

from bayesmodels.analysis.fit import Fit
from bayesmodels.analysis.likelihood import MaximumLikelihood
from bayesmodels.analysis.pointwise import top_level
from bayesmodels.analysis.priors import fixed_prior

TAIL = 0.005
VAGUE_RATIO = 1e12
"""Between the ends of a positive prior that says next to nothing."""
PILED_UP = 0.15
"""A posterior presses on a bound if this share of it lies within a fifth of an sd of it."""


def prior_conflicts(fit: Fit, best: MaximumLikelihood) -> dict[str, str]:
    """For each parameter whose prior is at odds with the data, a sentence that says how."""
    analysis, found = fit.analysis, {}
    for name in top_level(analysis):
        unknown, prior = analysis.unknowns[name], fixed_prior(analysis, name)
        if not prior or prior.discrete or unknown.hidden:
            continue
        with np.errstate(all="ignore"):
            least, most = np.hstack(prior.bounds())
            low, high = np.ravel(prior.quantile(np.array([TAIL, 1 - TAIL]))) if prior.proper else (least, most)
        is_vague = 0 <= VAGUE_RATIO * low < high and least == 0
        labels = analysis.element_names(name, unknown.key)
        is_known = labels[0] in best.table.index
        rows = best.table.loc[labels] if is_known else fit.summary.loc[labels].rename(columns={"median": "estimate"})
        source = "the data alone point to" if is_known else "the data push it to"
        for label, (estimate, lower, upper), draws in zip(
            labels, rows[["estimate", "lower", "upper"]].to_numpy(), fit.result.values[name].T
        ):
            said = f"{source} {estimate:.3g} ({lower:.3g} to {upper:.3g})"
            # A very vague prior can put its mass far away, and yet leave the data to speak.
            has_pull = not is_vague and (not is_known or abs(np.median(draws) - estimate) > 0.5 * draws.std())
            if not least <= estimate <= most:
                side = f"below {least:.4g}" if estimate < least else f"above {most:.4g}"
                found[label] = f"The prior of `{label}` forbids values {side}, but {said}."
            elif (upper < low or lower > high) and has_pull:
                found[label] = f"The prior of `{label}` puts 99% between {low:.3g} and {high:.3g}, but {said}."
            elif not is_known and prior.name in ("Uniform", "Truncated"):
                # 0 and 1 are nearly always nature's bounds, not the user's.
                for bound in {least, most} - {0.0, 1.0}:
                    if np.mean(np.abs(draws - bound) < 0.2 * draws.std()) > PILED_UP:
                        found[label] = f"The posterior of `{label}` piles up against its prior's bound of {bound:.4g}."
    return found
