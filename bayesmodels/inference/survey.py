"""Accounts for the posterior mass wherever the priors have any, before a method is run or trusted.

Slices across each prior find the other peaks, and profiles out along each prior find the shelves. The grid and the
proposal then cover every region found. NUTS and reweighting cannot be told to, so their draws are held against them.
"""

from dataclasses import replace

import numpy as np
from scipy import special

from bayesmodels.elimination.plan import EVERY_INTEGRATOR, make_plan
from bayesmodels.errors import listing
from bayesmodels.inference import policy
from bayesmodels.inference.effects import log_masses, with_peaks_of_effects
from bayesmodels.inference.integrals import accurate_model
from bayesmodels.inference.mode import Mode
from bayesmodels.inference.noise import spiked_noises
from bayesmodels.inference.prior_points import margins
from bayesmodels.inference.propriety import check_proper
from bayesmodels.inference.refine import prepare
from bayesmodels.inference.search import with_other_modes
from bayesmodels.inference.shelves import unseen_means, with_shelves
from bayesmodels.inference.target import Target
from bayesmodels.model.model import Model
from bayesmodels.system.parallel import single_threaded_blas


def survey(target: Target, rng: np.random.Generator) -> Target:
    """The target with all its regions, and with windows wide enough for them."""
    check_proper(target)
    if spiked_noises(target.plan):  # every climb would end on the spike
        return target
    target = replace(target, margins=margins(target.plan, target.mode.point, rng))
    return with_shelves(with_peaks_of_effects(with_other_modes(target, rng), rng), rng)


def missed_regions(target: Target, points: np.ndarray, allowed: float) -> list[str]:
    """A problem if regions with more than the `allowed` mass have far fewer of the `points` than is due to them."""
    if len(target.regions) == 1:
        return []
    shares = special.softmax(log_masses(target, target.regions))
    extents = [_extent(mode, target.modes) for mode in target.modes] + [patch.ranges for patch in target.patches]
    first = len(target.modes) if target.may_be_funnel else 0
    missed, names = 0.0, dict[str, None]()
    for share, ranges in zip(shares[first:], extents[first:]):
        inside = np.all([(low < points[:, i]) & (points[:, i] < high) for i, (low, high) in ranges.items()], axis=0)
        if np.mean(inside) < policy.MISSED_BELOW * share:
            missed += share
            names |= {f"`{target.plan.coordinates[i]}`": None for i in ranges}
    if missed <= allowed:
        return []
    return [
        f"About {missed:.0%} of the posterior lies at values of {listing(names)} that the draws hardly reached: "
        "on another peak, or far out in a vague prior, where the likelihood is flat. "
        "Use a prior that keeps to the values that you mean, and `method: auto` if you set another."
    ]


def _extent(mode: Mode, modes: list[Mode]) -> dict[int, tuple[float, float]]:
    """The mode's range in the coordinate that best tells it from the heaviest other one, by place or by width."""
    other = next((other for other in modes if other is not mode), mode)
    contrasts = np.abs(mode.point - other.point) / other.scales + np.abs(np.log(other.scales / mode.scales))
    coordinate = int(contrasts.argmax())
    sd = mode.sds[coordinate]
    return {coordinate: (mode.point[coordinate] - 2 * sd, mode.point[coordinate] + 2 * sd)}


def draws_cover(model: Model, values: dict[str, np.ndarray], seed: int) -> bool:
    """Whether draws that were made under other priors reach every region of this analysis's posterior."""
    rng = np.random.default_rng(seed)
    with np.errstate(all="ignore"), single_threaded_blas():
        if not (accurate := accurate_model(model, values)):
            return False
        plan = make_plan(accurate, EVERY_INTEGRATOR)
        target = survey(prepare(plan, rng, plan.unconstrain({name: x[:1] for name, x in values.items()})[0]), rng)
        points = target.plan.unconstrain(values)
        is_reached = all(np.all((points.min(0) <= m.point) & (m.point <= points.max(0))) for m in target.modes)
        missed = missed_regions(target, points, policy.MAX_MISSED_TO_REWEIGHT) or unseen_means(target, points, {})
        return is_reached and not (target.problems or missed)
