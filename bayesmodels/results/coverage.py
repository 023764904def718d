"""Finds the units without which the posterior would reach where the full one has few draws, or none.

Pareto k cannot show that, since it sees only the draws. It happens where one unit rules values out, or where the
likelihood jumps. So each unknown that can do either is moved along a line, with the others held at a few draws.
On that line both posteriors are known by quadrature, and so is the error that importance sampling would make.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy import special

from bayesmodels.arrays import is_known
from bayesmodels.catalog import FUNCTIONS
from bayesmodels.catalog.choices import Listed
from bayesmodels.elimination.ends import ENDS
from bayesmodels.errors import listing
from bayesmodels.model.ancestral import draw_from_priors
from bayesmodels.model.expr import Apply, Law, walk
from bayesmodels.model.model import Model
from bayesmodels.results.draws import Draws, count_of, thinned
from bayesmodels.results.pointwise import Units, log_priors, shared_log_likelihoods

MAX_SAMPLING_ERROR = 0.05
"""A unit is not covered if importance sampling would put its score out by more."""
ANCHORS = 8
"""At how many draws the other unknowns are held."""
POSTERIOR_POINTS = 60
PRIOR_POINTS = 200
STEPS_OUTWARD = np.geomspace(0.002, 1000, 30)
"""Beyond the draws on either side, in multiples of their range."""
DRAWS_A_LINE = 2 * ANCHORS * (POSTERIOR_POINTS + PRIOR_POINTS + 2 * len(STEPS_OUTWARD))
"""About how often the likelihood is evaluated along one line."""
EDGE_STEPS = (0.02, 0.2)
"""In multiples of their range too, to look for a wall that the draws press against."""

type LogLikelihoods = Callable[[Draws], Iterator[tuple[np.ndarray, np.ndarray]]]
"""For some draws, block by block: the numbers of some units, and their log likelihoods as draws by units."""


def uncovered(
    model: Model, units: list[Units], shared: np.ndarray, values: Draws, most_lines: int
) -> tuple[np.ndarray, list[str]]:
    """Marks the units without which the posterior reaches beyond these draws; and says if that could not be checked."""
    integrated = {name for unit in units for name in unit.eliminated}
    names = [name for name in model.fitted if name not in integrated]
    likelihoods = partial(shared_log_likelihoods, units, shared)
    errors = np.zeros(shared.max() + 1)
    with np.errstate(all="ignore"):
        abrupt = abrupt_unknowns(model, values, names, likelihoods)
        elements = [(name, position) for name in abrupt for position in range(values[name].shape[1])]
        for element in elements[:most_lines]:
            errors = np.maximum(errors, errors_along(model, values, names, element, likelihoods))
    problems = []
    if len(elements) > most_lines:
        problems.append(
            f"One row can rule out values of {listing(abrupt)}, and only {most_lines} of those "
            f"{len(elements):,} numbers were checked for that. Compare by the log evidence instead."
        )
    return errors > MAX_SAMPLING_ERROR, problems


def abrupt_unknowns(model: Model, values: Draws, names: list[str], likelihoods: LogLikelihoods) -> list[str]:
    """Those of `names` that are discrete, are tested in a condition, end a range, or are stopped by some unit."""
    nodes = list(walk(*(outcome.law for outcome in model.outcomes.values())))
    laws = (node for node in nodes if isinstance(node, Law))
    # Within a mixture, the end of one part is a step and no wall.
    ends = [law.arguments[role] for law in laws for role in ENDS.get(law.family, ()) if role in law.arguments]
    conditions = [node for node in nodes if isinstance(node, Apply) and FUNCTIONS[node.function].is_condition]
    tested = {name for part in [*conditions, *ends] for name in part.unknowns}
    return [
        name
        for name in names
        if model.priors[name].discrete or name in tested or _meets_a_wall(model, values, name, likelihoods)
    ]


def _meets_a_wall(model: Model, values: Draws, name: str, likelihoods: LogLikelihoods) -> bool:
    low, high = values[name].min(axis=0), values[name].max(axis=0)
    beyond = np.array([end + step * (end - other) for end, other in ((low, high), (high, low)) for step in EDGE_STEPS])
    if is_known(*(bounds := model.priors[name].bounds())):
        beyond = np.where((beyond > bounds[0]) & (beyond < bounds[1]), beyond, np.median(values[name], axis=0))
    moved = {other: np.repeat(array[:1], len(beyond), axis=0) for other, array in values.items()} | {name: beyond}
    is_possible = np.hstack([np.isfinite(logs) for _, logs in likelihoods(moved)])
    # Where every unit is impossible, as with a negative sd, leaving one out changes nothing.
    return bool(np.any(is_possible.any(axis=1) & ~is_possible.all(axis=1)))


def errors_along(
    model: Model, values: Draws, names: list[str], element: tuple[str, int], likelihoods: LogLikelihoods
) -> np.ndarray:
    """For each unit, the error of its score that is due to one element of an unknown. `names` have priors to count."""
    name, position = element
    points, widths = _line(model, values, name, position)
    anchors = thinned(values, ANCHORS)
    shape = (count_of(anchors), len(points))
    moved = {other: np.repeat(array.astype(float), len(points), axis=0) for other, array in anchors.items()}
    moved[name][:, position] = np.tile(points, shape[0])

    # Impossible units are counted apart, so that one of them can be taken out of the sum again.
    joint = sum(log_priors(model, moved, names).values()) + np.tile(np.log(widths), shape[0])
    objections, units = np.zeros(len(joint), int), 0
    for numbers, logs in likelihoods(moved):
        joint += np.where(np.isfinite(logs), logs, 0).sum(axis=1)
        objections += np.sum(~np.isfinite(logs), axis=1)
        units += len(numbers)
    full = special.softmax(np.where(objections == 0, joint, -np.inf).reshape(*shape, 1), axis=1)
    is_unvisited = _least_likely(full, 1 / count_of(values))

    errors = np.zeros(units)
    for numbers, logs in likelihoods(moved):
        is_possible = objections[:, None] == ~np.isfinite(logs)
        rest = np.where(is_possible, joint[:, None] - np.where(np.isfinite(logs), logs, 0), -np.inf)
        without = special.softmax(rest.reshape(*shape, -1), axis=1)
        missed = np.where(is_unvisited, without, 0).sum(axis=1)
        variance = np.where(is_unvisited, 0, (without - full) ** 2 / full).sum(axis=1) / count_of(values)
        errors[numbers] = np.sqrt(np.nan_to_num(missed**2 + variance).mean(axis=0))
    return errors


def _least_likely(masses: np.ndarray, total: float) -> np.ndarray:
    """Along the second axis, marks the smallest masses that together stay under `total`."""
    order = np.argsort(masses, axis=1)
    is_under = np.cumsum(np.take_along_axis(masses, order, axis=1), axis=1) < total
    return np.take_along_axis(is_under, np.argsort(order, axis=1), axis=1)


def _line(model: Model, values: Draws, name: str, position: int) -> tuple[np.ndarray, np.ndarray]:
    """Points over the posterior, beyond it and over the prior, with the width that each stands for."""
    prior, draws = model.priors[name], values[name][:, position].astype(float)
    steps = STEPS_OUTWARD * (np.ptp(draws) or 1.0)
    parts = [np.quantile(draws, np.linspace(0, 1, POSTERIOR_POINTS), method="nearest")]
    parts += [thinned(values, ANCHORS)[name][:, position], draws.min() - steps, draws.max() + steps]
    if prior.proper:
        others = {other: np.repeat(array[:1], PRIOR_POINTS, axis=0) for other, array in values.items() if other != name}
        parts.append(draw_from_priors(model, others, PRIOR_POINTS, np.random.default_rng(0))[name][:, position])
    if isinstance(prior, Listed):
        parts += [np.ravel(option) for option in prior.options() if is_known(option)]
    points = np.concatenate(parts)
    points = np.unique(np.round(points) if prior.support.whole else points)
    points = points[np.isfinite(points)]
    is_listed = prior.discrete and not prior.support.whole
    return points, np.ones(len(points)) if is_listed else np.gradient(points)
