"""Refuses a posterior that is no distribution, by following suspect unknowns far out to see if the density falls."""

import numpy as np

from bayesmodels.errors import InputError, listing
from bayesmodels.inference import policy
from bayesmodels.inference.mode import conditional_mode
from bayesmodels.inference.noise import spiked_noises
from bayesmodels.inference.target import Target, independent_groups


def improper_error(names: list[str]) -> InputError:
    shown = listing(f"`{name}`" for name in names)
    return InputError(
        f"the posterior is improper: neither the prior nor the data put a limit on {shown}.",
        "Give it a proper prior, such as Normal(0, 10) or HalfNormal(10) on the scale of your data.\n"
        "Usual causes: a predictor that separates the outcomes perfectly, two parameters that do the same job,\n"
        "too few rows or groups, or an outcome that the model fits exactly.",
    )


def check_proper(target: Target) -> None:
    plan, mode, model = target.plan, target.mode, target.plan.model
    values, suspects = plan.constrain(mode.point[None]), []
    is_saturated = bool(spiked_noises(plan))  # then any data are fitted exactly, on a spike that holds no mass
    for unknown in plan.free:
        is_bounded = plan.transform(unknown, values).is_bounded
        place = plan.slices[unknown.name]
        # A scale can also run off to 0 under a proper prior, if the model fits the data exactly.
        ran_off = is_bounded and unknown.key.is_single and not is_saturated and _ran_off(target, place.start)
        if unknown.name in model.improper or ran_off:
            # On a log scale a flat prior rises for ever, so past any peak it outgrows a likelihood that levels off.
            coordinates = range(place.start, place.stop)
            suspects += [(i, is_bounded, unknown) for i in coordinates if is_bounded or not _looks_normal(target, i)]
    for coordinate, is_bounded, unknown in sorted(suspects, key=lambda s: -mode.scales[s[0]])[: policy.MAX_FOLLOWED]:
        if any(_never_falls(target, coordinate, is_bounded, sign) for sign in (1, -1)):
            raise improper_error([plan.coordinates[coordinate]]).at(unknown.where)


def _drops(target: Target, coordinate: int, sds: float) -> list[float]:
    """Of the log density, to either side of the mode."""
    mode, ridge = target.mode, target.mode.ridge(coordinate)
    return [mode.log_density - target.density.value(mode.point + sds * sign * ridge) for sign in (1, -1)]


def _looks_normal(target: Target, coordinate: int) -> bool:
    return target.mode.converged and all(3.5 < drop < 6 for drop in _drops(target, coordinate, 3))


def _ran_off(target: Target, coordinate: int) -> bool:
    """Whether only rounding stopped the climb. A true peak can lie as far out, if the data's unit is extreme."""
    mode = target.mode
    if not mode.converged:
        return True
    if abs(mode.point[coordinate]) <= policy.ROUNDING_FROM:
        return False
    is_resolved = np.all(mode.scales > policy.LEAST_RELATIVE_SD * np.abs(mode.point))
    return not (is_resolved and all(0.1 < drop < 3 for drop in _drops(target, coordinate, 1)))


def _never_falls(target: Target, coordinate: int, is_bounded: bool, sign: int) -> bool:
    mode, ridge = target.mode, target.mode.ridge(coordinate)
    here = mode.point[coordinate]
    if is_bounded:  # on a log scale, a tail must fall in proportion to the distance
        origin = np.clip(here, -14, 14) if _ran_off(target, coordinate) else here
        places, needed = origin + sign * np.array([8, 16]), 0.4
        starts = [np.where(np.arange(len(ridge)) == coordinate, place, mode.point) for place in places]
    else:  # on its own scale, faster than 1 / x
        reach, needed = min(ridge[coordinate], 1e3 * (1 + abs(here) + mode.scales[coordinate])), 1.05 * np.log(30)
        starts = [mode.point + sign * steps * reach * ridge / ridge[coordinate] for steps in (30, 900)]
    near, far = (_log_marginal(target, start, coordinate) for start in starts)
    # A mode that ran off this way is as high as rounding lets it be, so it is no measure of what matters.
    is_towards_mode = is_bounded and sign * here > policy.ROUNDING_FROM
    return far > -np.inf and far > near - needed and (is_towards_mode or far > mode.log_density - 1e3)


def _log_marginal(target: Target, start: np.ndarray, coordinate: int) -> float:
    """At one value of the coordinate, with the others integrated out by the Laplace approximation."""
    return conditional_mode(target.density.gradient, start, independent_groups(target.plan), [coordinate]).log_mass
