"""Looks for a peak at which a law's own dispersion and the effects have traded places.

Wiggles can be a curve's or a negative binomial's. That dispersion is in the field, so one quadratic cannot see both.
"""

from functools import partial
from itertools import product

import numpy as np

from bayesmodels.inference import policy
from bayesmodels.inference.field.approximation import FAR_LIGHTER, Evidence, settled
from bayesmodels.inference.field.conditional import Field
from bayesmodels.inference.field.partition import Partition
from bayesmodels.inference.field.refusal import NoGaussian, TwoPeaks
from bayesmodels.inference.field.sizes import ways_to_small_effects
from bayesmodels.inference.mode import Mode
from bayesmodels.model.expr import Apply, Expr, Law, laws_in, unwrap
from bayesmodels.model.model import Model
from bayesmodels.system.parallel import parallel_map

type Job = tuple[tuple[list[int], float], np.random.Generator]
"""The coordinates of a dispersion, and how to move them."""

HELD_AT, PROFILE_STEP = 4, 0.5
"""How far a dispersion's log is held to either side while all else settles, and the steps of a profile up to there."""
LOOSENED = 2
"""How far the log of an sd is raised, or that of a length lowered, so that effects can follow the rows."""
APART = 4
"""In sds of the dispersion: two climbs that end further apart have found two peaks."""
LOCATIONS = ("mean", "meanlog", "loc", "dist")
"""In a law that has one of these arguments, the others set its dispersion."""
SHAPES = ("shape", "a")
"""In a law that has one of these instead, the mean and the dispersion may be in any argument."""


def heavier_peak(evidence: Evidence, first: Mode, starts: np.ndarray, rng: np.random.Generator) -> np.ndarray | None:
    """A point at a peak beside which the `first` is nothing. Raises `NoGaussian` if two peaks both matter."""
    field, here = evidence.conditional.field, evidence.centre(first)
    ways = list(product(dispersions(field.partition), (1, -1)))
    ends = parallel_map(partial(_released, field, here, starts), list(zip(ways, rng.spawn(len(ways)))))
    for (own, sign), (point, log_mass) in sorted(zip(ways, ends), key=lambda pair: -pair[1][1]):
        sds = np.array([evidence.conditional.sd(coordinate) for coordinate in own])
        if np.all(np.abs(point - here)[own] < APART * sds) and log_mass > -np.inf:
            continue
        if log_mass > first.log_mass + FAR_LIGHTER:
            return point
        has_run_off = log_mass == -np.inf or np.any(sign * (point - here)[own] > HELD_AT)
        if has_run_off and log_mass < first.log_mass - FAR_LIGHTER:
            # If the effects can pass through every row, the climb ends on a spike at no noise, past any peak.
            past_own_tail = APART * sds.max() + PROFILE_STEP
            moves = [sign * move for move in np.arange(HELD_AT, past_own_tail, -PROFILE_STEP)]
            jobs = [((own, move), stream) for move, stream in zip(moves, rng.spawn(len(moves)))]
            nodes = [(here, -np.inf), *parallel_map(partial(_held, field, here, starts), jobs)]
            point, log_height = max(nodes, key=lambda node: node[1])
            log_mass = log_height + np.log(sds).sum()
        if (gain := log_mass - first.log_mass) > -FAR_LIGHTER:
            scales = np.full(field.length, np.inf)
            scales[own] = sds
            raise NoGaussian(TwoPeaks.between(field.rest.plan, np.array([here, point]), scales, gain))
    return None


def dispersions(partition: Partition) -> list[list[int]]:
    """The coordinates of each, in the laws of outcomes and of hidden states. One with levels is moved as a whole."""
    plan = partition.whole
    factors = [factor for factor in plan.model.factors if factor.is_likelihood or factor.name in plan.eliminated]
    laws = laws_in(*(factor.law for factor in factors))
    # Inner laws come first, so that the coefficients of a share of extra zeros do not crowd out a shape.
    found = dict.fromkeys(name for law in reversed(laws) for name in sorted(_in_dispersion(law, plan.model)))
    names = [name for name in found if name in partition.field and not plan.model.is_process(name)]
    return [partition.coordinates([name]).tolist() for name in names[: policy.FEW_STARTS]]


def _in_dispersion(law: Law, model: Model) -> set[str]:
    location = next((law.arguments[role] for role in LOCATIONS if role in law.arguments), None)
    if location is None and law.arguments.keys().isdisjoint(SHAPES):
        return set()
    indexed = sorted(name for name in (location or law).unknowns if not model.unknowns[name].key.is_single)
    if not indexed:
        return set()
    effects, names = max(indexed, key=lambda name: model.plate_of(name).size), set[str]()
    for argument in (argument for argument in law.arguments.values() if argument is not location):
        own = _apart_from(effects, argument)
        # An intercept moves all the levels that are added to it.
        names |= {name for name in own if model.unknowns[name].key.is_single} or own
    return names


def _apart_from(effects: str, expr: Expr) -> frozenset[str]:
    """The unknowns that are not in the predictor with the `effects`: the `k` of `k * inv_logit(a + u[site])`."""
    if effects not in expr.unknowns:
        return expr.unknowns
    if not isinstance(node := unwrap(expr), Apply):
        return frozenset()
    parts = [part for part in node.args if effects in part.unknowns or node.function not in ("+", "-")]
    return frozenset().union(*(_apart_from(effects, part) for part in parts))


def _held(field: Field, here: np.ndarray, starts: np.ndarray, job: Job) -> tuple[np.ndarray, float]:
    """Where all else settles with the dispersion moved from `here`; and the log mass there, if its sds were 1."""
    ((own, move), rng), starts = job, starts.copy()
    starts[:2] = here
    starts[:2, own] += move
    ends = [settled(field.holding(own), starts, rng)]
    if field.allows_outliers:  # wiggles that the effects do not already follow would only be taken for outliers
        ends.append(settled(field.holding(own), starts[:2] - LOOSENED * ways_to_small_effects(field, here), rng))
    return max(ends, key=lambda end: end[1])


def _released(field: Field, here: np.ndarray, starts: np.ndarray, job: Job) -> tuple[np.ndarray, float]:
    """Where the climb ends if the dispersion is first held far to one side; and the log mass there."""
    (own, sign), rng = job
    point, log_height = _held(field, here, starts, ((own, sign * HELD_AT), rng))
    return settled(field, np.array([point, point]), rng) if log_height > -np.inf else (point, -np.inf)
