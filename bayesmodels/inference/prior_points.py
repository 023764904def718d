"""Where the priors have mass, in the plan's unbounded coordinates."""

from collections.abc import Callable
from functools import partial
from itertools import accumulate

import numpy as np

from bayesmodels.arrays import broadcast
from bayesmodels.catalog import Family
from bayesmodels.catalog.composite import Mixture, Wrapper
from bayesmodels.catalog.real import Cauchy, StudentT
from bayesmodels.elimination.ends import UNBOUNDED
from bayesmodels.elimination.plan import Plan
from bayesmodels.elimination.transforms import Transform
from bayesmodels.inference import policy
from bayesmodels.inference.scales import Scales, scales_of
from bayesmodels.model.ancestral import draw_from_priors
from bayesmodels.model.plate_keys import Of
from bayesmodels.model.variables import Unknown
from bayesmodels.records import frozen

MAX_DRAWS, MAX_NUMBERS = 1000, 100_000
COMPUTABLE = 40
"""On a log or logit scale. A vague prior reaches sizes at which little can be computed, so starts stay within this."""
FARTHEST = 1e12
"""How far an improper prior is taken to reach."""


@frozen()
class Margin:
    """One coordinate's prior, with the other unknowns averaged out."""

    coordinate: int
    draws: np.ndarray
    """In order. There are none if the prior is improper; those that round to a bound are infinite."""
    parts: list[np.ndarray]
    """For a mixture, the quartiles of each part, however light it is."""
    is_mixed: bool
    """Whether the prior is a mixture, or rests on a discrete unknown that is summed out."""
    is_heavy_tailed: bool
    """Then it can give way to the data, and have a peak of its own as well."""
    upper_shelf_from: float
    """In sds: how far above a peak a shelf may begin."""
    values_at: Callable[[np.ndarray], np.ndarray]
    """Takes values of the coordinate to each scale on which a mean may be reported, a column for each."""

    def reach(self, origin: float, sign: int) -> float:
        """How far the prior goes from `origin` on one side."""
        if not len(self.draws):
            return FARTHEST
        ends = np.concatenate([self.draws[[0, -1]], *self.parts])
        return float(np.clip(np.max(sign * (ends - origin)), 0, FARTHEST))


def margins(plan: Plan, point: np.ndarray, rng: np.random.Generator) -> list[Margin]:
    """Unknowns with improper priors stay as they are at `point`."""
    model, at_point, unknowns = plan.model, plan.constrain(point[None]), _surveyed(plan)
    needed = model.ancestors({unknown.name for unknown in unknowns})
    numbers = sum(model.plate_of(name).size for name in needed)
    count = int(np.clip(MAX_NUMBERS // max(numbers, 1), 20, MAX_DRAWS))
    fixed = {name: np.repeat(value, count, axis=0) for name, value in at_point.items() if name in model.improper}
    drawn, found = draw_from_priors(model, fixed, count, rng, needed), list[Margin]()
    for unknown in unknowns:
        law, own = plan.law(unknown, at_point), drawn[unknown.name]
        unconstrain = plan.transform(unknown, at_point).unconstrain
        draws = np.sort(broadcast(unconstrain(own), own.shape), axis=0)
        parts = [unconstrain(part.sample(rng, own.shape)) for part in parts_of(law) if part.proper]
        alone = Transform(law, within=plan.bounds.get(unknown.name, UNBOUNDED))
        values_at = partial(_on_scales, scales_of(plan, unknown.name), alone, own.shape[1])
        quartiles = [np.quantile(part, [0.25, 0.5, 0.75], axis=0) for part in parts]
        found += [
            Margin(
                coordinate=plan.slices[unknown.name].start + entry,
                draws=column[:0] if unknown.name in fixed else column[~np.isnan(column)],
                parts=[q[:, entry] for q in quartiles if np.isfinite(q[:, entry]).all()],
                is_mixed=_is_mixed(plan, unknown),
                is_heavy_tailed=isinstance(law, StudentT | Cauchy),
                upper_shelf_from=_upper_shelf_from(plan, law),
                values_at=partial(values_at, entry),
            )
            for entry, column in enumerate(draws.T)
        ]
    return found


def _on_scales(scales: Scales, transform: Transform, size: int, entry: int, places: np.ndarray) -> np.ndarray:
    values = transform.constrain(np.repeat(places[:, None], size, axis=1))[0][:, entry]
    return np.transpose([rescale(values) for rescale in scales.values()])


def _surveyed(plan: Plan) -> list[Unknown]:
    """All but the group effects that their own sd keeps together, as far as there is room."""
    sizes = {name: place.stop - place.start for name, place in plan.slices.items()}
    wanted = [u for u in plan.free if not _is_left_to_its_sd(plan, u) or _is_mixed(plan, u)]
    wanted.sort(key=lambda unknown: sizes[unknown.name])
    totals = accumulate(sizes[unknown.name] for unknown in wanted)
    return [unknown for unknown, total in zip(wanted, totals) if total <= policy.MAX_PROFILED]


def _is_left_to_its_sd(plan: Plan, unknown: Unknown) -> bool:
    if unknown.key.is_single or not unknown.parents:
        return False
    if unknown.key.kind is Of.ENTRIES:  # under a heavy tail, any of some correlated coefficients may be the large one
        return unknown.law.inner.family not in (StudentT, Cauchy)
    # A group's own optimum or threshold can lie far off, on another peak or beyond its rows, and take the sd with it.
    return bool(unknown.starts) or plan.size > policy.MAX_PROPOSED_WITH_GROUPS or not plan.is_curved_in(unknown.name)


def _upper_shelf_from(plan: Plan, prior: Family) -> float:
    """A grid and NUTS follow a scale's upper tail by themselves. A proposal seldom reaches it."""
    lower, upper = prior.bounds()
    is_scale = np.all(lower >= 0) and np.all(upper > 1)
    is_proposed = policy.MAX_GRID_DIMENSIONS < plan.size <= policy.MAX_PROPOSED_WITH_GROUPS
    return policy.SHELF_ABOVE_A_SCALE_FROM if is_scale and is_proposed else policy.SHELF_FROM


def _is_mixed(plan: Plan, unknown: Unknown) -> bool:
    """Group effects with a mixture for their distribution are left to the search for modes: they are too many."""
    if unknown.starts:
        return False
    if not unknown.key.is_single and unknown.parents & set(plan.slices) and plan.size > policy.MAX_PROPOSED_WITH_GROUPS:
        return False
    return plan.has_prior_in_step(unknown) or bool(parts_of(plan.model.priors[unknown.name]))


def parts_of(law: Family) -> list[Family]:
    """Those of a mixture; none for any other law."""
    if isinstance(law, Mixture):
        return [part for dist in law.dists for part in parts_of(dist) or [dist]]
    return parts_of(law.dist) if isinstance(law, Wrapper) else []


def dispersed_starts(plan: Plan, rng: np.random.Generator, count: int) -> np.ndarray:
    """Near 0, the priors' medians, and then draws from the priors."""
    points = rng.uniform(-2, 2, (count, plan.size))
    values: dict[str, np.ndarray] = {}
    for unknown in plan.free:
        place, law = plan.slices[unknown.name], plan.law(unknown, values)
        transform = plan.transform(unknown, values)
        if law.proper and not unknown.ordered:
            drawn = broadcast(transform.unconstrain(law.sample(rng, points[:, place].shape)), points[:, place].shape)
            is_computable = np.abs(drawn) < (COMPUTABLE if transform.is_bounded else np.inf)
            points[:, place] = np.where(is_computable, drawn, points[:, place])
        values[unknown.name] = transform.constrain(points[:, place])[0]
    points[:2] = rng.uniform(-0.01, 0.01, plan.size), np.median(points, axis=0)
    return points


def level_starts(plan: Plan, points: np.ndarray) -> np.ndarray:
    """`points`, with the chains held level. One whose sd grows with its value must be positive at every step."""
    values, levels = plan.constrain(points), np.geomspace(0.1, 1e6, len(points))[:, None]
    for name in plan.paths:
        values[name] = np.broadcast_to(levels, values[name].shape)
    return plan.unconstrain(values)
