"""Finds where the hyperparameters have mass, so that all of it is proposed: further peaks, and long tails."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
from scipy import special

from bayesmodels.inference import policy
from bayesmodels.inference.field.approximation import Evidence
from bayesmodels.inference.field.curved import curved_margins, turns
from bayesmodels.inference.field.refusal import NoGaussian
from bayesmodels.inference.mode import Mode, holding, lbfgs
from bayesmodels.inference.prior_points import Margin
from bayesmodels.inference.profiles import SD_PER_LENGTH
from bayesmodels.system.parallel import parallel_map

FIRST_NODE, NODE_RATIO, MAX_NODES = 2.5, 1.6, 40
"""In sds. A hyperparameter's tail is followed at nodes that are ever further apart."""
MAX_SETTLED = 4
"""With up to so many hyperparameters, the others settle at each node. With more, they keep to a straight ridge."""
HEAVIER_THAN_NORMAL = 1.5
"""In log density: a tail that is this far above the Normal's gets a part of the proposal to itself."""
MANY_STARTS_WORK = 3e7
"""Multiplications in a factor. Past it, a curve or a surface is climbed from a third of the starts."""
HELD_AT = 3
"""How far a scale's log is held from its peak while the others settle."""
STAGE, STAGES, BISECTIONS = 4, 8, 5
VALLEY = 1.0
"""In log density: a dip this deep between two places makes them two peaks."""


def other_peaks(evidence: Evidence, first: Mode, starts: np.ndarray, margins: list[Margin]) -> list[Mode]:
    """With the `first`; the heaviest first."""
    field, peaks, ways = evidence.conditional.field, [first], list(_ways(evidence, first, margins))
    is_slow = field.elimination.work > policy.DEAR_MOVE_WORK
    chosen = [rise for way in ways for rise in _rises(evidence, first, *way)]
    for margin in curved_margins(field, margins, field.hyper):
        found = turns(field, evidence, first.point, list(field.hyper).index(margin.coordinate), margin)
        chosen += sorted(found, key=evidence)[-policy.CLIMBS_FROM_SLICE :]
    # A curve, a chain or effects of areas can follow the data closely or take their wiggles for noise. Each is a peak.
    if field.rest.plan.model.processes or field.rest.plan.paths:
        if len(first.point) > 1:
            chosen += parallel_map(lambda way: _settled(evidence, first, *way[:2]), ways, slow=is_slow)
        chosen += list(starts if field.elimination.work < MANY_STARTS_WORK else starts[::3])
    else:
        chosen += list(starts[: policy.FEW_STARTS])

    for point, value in parallel_map(partial(_climbed, evidence, first), chosen, slow=is_slow):
        is_high = value > max(old.log_density for old in peaks) - policy.NEGLIGIBLE_LOG_MASS
        if is_high and all(has_valley(evidence, old.point, point, min(value, old.log_density)) for old in peaks):
            peaks.append(evidence.normal_at(point, first.scales))
    return sorted(peaks, key=lambda mode: -mode.log_mass)


def _climbed(evidence: Evidence, first: Mode, point: np.ndarray) -> tuple[np.ndarray, float]:
    """In stages, since most climbs only come back to the `first` peak, and those are given up early."""
    near, value = first, -np.inf
    for stage in range(STAGES):
        before, (point, value) = value, evidence.climbed(point, near, STAGE)
        if first.distance(point) < FIRST_NODE:
            return point, -np.inf
        if not value > before + VALLEY / 10:
            break
        if stage % 2:  # the first peak's scales may not suit this place
            near = evidence.normal_at(point, near.scales)
    return point, value


def _settled(evidence: Evidence, base: Mode, axis: int, sign: int) -> np.ndarray:
    start = base.point + sign * HELD_AT * np.eye(len(base.point))[axis]
    return lbfgs(holding(lambda hyper: evidence.gradient(hyper, base.scales), base, [axis]), base, start, STAGE)[0]


def _ways(evidence: Evidence, base: Mode, margins: list[Margin]) -> Iterator[tuple[int, int, float]]:
    """Each hyperparameter and direction, with how far its prior goes that way."""
    known = {margin.coordinate: margin for margin in margins}
    for (axis, coordinate), sign in product(enumerate(evidence.conditional.field.hyper), (1, -1)):
        margin = known.get(coordinate)
        yield axis, sign, margin.reach(base.point[axis], sign) if margin else policy.ROUNDING_FROM


def _rises(evidence: Evidence, base: Mode, axis: int, sign: int, reach: float) -> list[np.ndarray]:
    """Where the density rises again along one axis. A large sd lets a prior prevail over data that are far from it.

    So the scan goes well past the prior's bulk, since a heavy tail can give way too.
    """
    first, last = 2 * FIRST_NODE * base.scales[axis], max(2 * reach, policy.ROUNDING_FROM)
    distances = first * NODE_RATIO ** np.arange(MAX_NODES)
    nodes = base.point + sign * np.outer(distances[distances < NODE_RATIO * last], np.eye(len(base.point))[axis])
    heights = np.array([np.inf, *map(evidence, nodes), -np.inf])
    return list(nodes[(heights[1:-1] > heights[:-2] + VALLEY) & (heights[1:-1] >= heights[2:])])


def has_valley(height: Callable[[np.ndarray], float], start: np.ndarray, end: np.ndarray, lower: float) -> bool:
    return any(height(start + share * (end - start)) < lower - VALLEY for share in (0.5, 0.25, 0.75))


def tails(evidence: Evidence, peaks: list[Mode], margins: list[Margin]) -> list[Mode]:
    """Normals along each hyperparameter's profile, where it has more mass than a peak's own Normal gives it."""
    log_total = special.logsumexp([mode.log_mass for mode in peaks])
    ways = ((base, *way) for base in peaks for way in _ways(evidence, base, margins))
    return [normal for own in parallel_map(lambda way: _tail(evidence, *way, log_total), list(ways)) for normal in own]


def _tail(evidence: Evidence, base: Mode, axis: int, sign: int, reach: float, log_total: float) -> list[Mode]:
    ridge, found = sign * base.ridge(axis), []
    sd, point, last = abs(ridge[axis]), base.point, 0.0
    gradient = holding(lambda hyper: evidence.gradient(hyper, base.scales), base, [axis])
    direction = ridge
    for sds in FIRST_NODE * NODE_RATIO ** np.arange(MAX_NODES):
        onward, level = point + (sds - last) * direction, point.copy()
        level[axis] = onward[axis]
        value, node = max(((evidence(node), node) for node in (onward, level)), key=lambda pair: pair[0])
        if value == -np.inf:
            _check_end(evidence, base, point, onward, log_total)
        if 1 < len(node) <= MAX_SETTLED and value > -np.inf:
            node, value = lbfgs(gradient, base, node, 4, tolerance=0.7)
        direction, point, last = (node - point) / (sds - last), node, sds
        log_mass_per_sd = base.log_mass + value - base.log_density + np.log(SD_PER_LENGTH)
        length = sds * (NODE_RATIO - 1 / NODE_RATIO) / 2
        is_heavy = value > base.log_density - sds**2 / 2 + HEAVIER_THAN_NORMAL
        if is_heavy and log_mass_per_sd + np.log(length) > log_total + np.log(policy.MIN_SHELF_MASS):
            along = length * SD_PER_LENGTH * direction - ridge
            root = base.root + np.outer(along, base.steps_to(base.point + ridge))
            found.append(replace(base, point=node, log_density=value, root=root))
        if not log_mass_per_sd + np.log(max(reach / sd, sds)) > log_total - policy.NEGLIGIBLE_LOG_MASS:
            break
    return found


def _check_end(evidence: Evidence, base: Mode, inside: np.ndarray, outside: np.ndarray, log_total: float) -> None:
    """A tail that is still high where nothing more can be computed may hide any amount of mass."""
    for _ in range(BISECTIONS):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if evidence(middle) > -np.inf else (inside, middle)
    log_mass = base.log_mass + evidence(inside) - base.log_density + np.log(SD_PER_LENGTH * base.distance(inside))
    if log_mass > log_total + np.log(policy.MAX_MISSED / 10):
        raise NoGaussian
