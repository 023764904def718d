"""Maximum likelihood: what the data say with no prior, not even its bounds.

The likelihood is evaluated in NumPy, at many points at once, so nothing more has to be compiled.
"""

from dataclasses import field, replace
from itertools import compress

import numpy as np
import pandas as pd
from scipy import special

from bayesmodels.arrays import is_known
from bayesmodels.catalog.numerics import IMPOSSIBLE
from bayesmodels.elimination.plan import EVERY_INTEGRATOR, Plan, make_plan
from bayesmodels.elimination.step import refinements
from bayesmodels.errors import listing
from bayesmodels.model.plate_keys import Of
from bayesmodels.records import frozen
from bayesmodels.results.description.peaks import STEP, Height, hill_around, newton, zoomed
from bayesmodels.results.draws import Draws, gathered, thinned
from bayesmodels.results.fit import Fit
from bayesmodels.results.pointwise import plan_log_likelihood

MOST_PARAMETERS = 40
MOST_WORK = 150_000_000
"""The cells that one Newton step may pass over."""
LOG_TOLERANCE, MIRRORED = 1e-4, 1e-6
HIGHER = 0.01
"""By more than this in log likelihood, another peak is no copy of the nearest one."""
SEVERAL_PEAKS = "None is given, since there are several separate peaks."
COLUMNS = ["estimate", "se", "lower", "upper"]


@frozen()
class Unbounding:
    """Takes each parameter to the real line: by the logit if it is a `share`, or by the log if it is `positive`."""

    positive: np.ndarray
    share: np.ndarray

    def free(self, x: np.ndarray) -> np.ndarray:
        return np.where(self.share, special.logit(x), np.where(self.positive, np.log(x), x))

    def own(self, u: np.ndarray) -> np.ndarray:
        return np.where(self.share, special.expit(u), np.where(self.positive, np.exp(u), u))

    def slope(self, x: np.ndarray) -> np.ndarray:
        return np.where(self.share, x * (1 - x), np.where(self.positive, x, 1.0))


@frozen(repr=False)
class MaximumLikelihood:
    table: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=COLUMNS))
    """`estimate, se, lower, upper`, by parameter. Empty if there is no estimate, and then `note` says why."""
    note: str = ""
    curves: dict[str, Height] = field(default_factory=dict)
    """Each parameter's log likelihood, up to a constant; with several, the Normal approximation to its profile."""
    given: tuple[str, ...] = ()
    """The effects that are integrated out under a fixed prior, on which the estimates then rest."""

    def __repr__(self) -> str:
        return f"{self.table}\n{self.note}" if len(self.table) else self.note


def maximum_likelihood(fit: Fit) -> MaximumLikelihood:
    """Intervals have the mass of the fit's own. Group effects and hidden states are integrated out."""
    fit.require_model()
    if not fit.model.fitted:
        return MaximumLikelihood()
    with np.errstate(all="ignore"):
        plan = make_plan(fit.model, EVERY_INTEGRATOR)
        # Effects with a fixed prior are parameters like any other, if the data can settle them all.
        if _under_fixed_priors(plan) and len((found := _of_plan(fit, make_plan(fit.model))).table):
            return found
        return _of_plan(fit, plan)


def _under_fixed_priors(plan: Plan) -> tuple[str, ...]:
    model = plan.model
    effects = (model.unknowns[name] for name in sorted(plan.eliminated) if not model.priors[name].discrete)
    return tuple(u.name for u in effects if not (u.parents or u.starts or u.hidden or u.key.kind is Of.GAPS))


def _of_plan(fit: Fit, plan: Plan) -> MaximumLikelihood:
    if any(function.parts.intersection(fit.model.fitted) for function in fit.model.functions.values()):
        return MaximumLikelihood(note="It is not computed, since a Spline or a GP needs its prior.")
    if all(unknown.hidden for unknown in plan.free) or any(step.is_parameter for step in plan.steps):
        return MaximumLikelihood()
    if left := [f"`{u.part_of or u.name}`" for u in plan.free if u.parents or u.key.kind is Of.GAPS]:
        return MaximumLikelihood(note=f"It is not computed, since {listing(left)} cannot be integrated out.")
    if fit.result.diagnostics.get("modes", 1) > 1:
        return MaximumLikelihood(note=SEVERAL_PEAKS)
    if plan.size > MOST_PARAMETERS or plan.work * max(plan.size**2, 30) > MOST_WORK:
        return MaximumLikelihood(note="It is not computed for a model of this size.")
    periods = {name: quantity.period for name, quantity in fit.model.reported.items()}
    draws = np.hstack([gathered(fit.result.values[name], periods.get(name)) for name in plan.slices])
    plan = _accurate(plan, np.median(draws, axis=0))
    scale = _scale(plan, thinned(fit.result.values, 1))
    free = scale.free(draws)
    free = free[np.isfinite(free).all(axis=1)]
    z = special.ndtri(0.5 + fit.analysis.config.interval.mass / 2)
    found = (_of_one if plan.size == 1 else _of_several)(plan, scale, free, z)
    return replace(found, table=found.table.drop(_hidden(plan), errors="ignore"), given=_under_fixed_priors(plan))


def _hidden(plan: Plan) -> list[str]:
    """The parts of an LKJ or a Dirichlet."""
    return [plan.coordinates[plan.slices[unknown.name].start] for unknown in plan.free if unknown.hidden]


def _log_likelihood(plan: Plan, points: np.ndarray) -> np.ndarray:
    logs = plan_log_likelihood(plan, {name: points[:, place] for name, place in plan.slices.items()})
    return np.where((logs > IMPOSSIBLE) & (logs < np.inf), logs, -np.inf)


def _accurate(plan: Plan, point: np.ndarray) -> Plan:
    before = -np.inf
    for finer in refinements(plan):
        if abs((now := _log_likelihood(finer, point[None])[0]) - before) < LOG_TOLERANCE:
            break
        before = now
    return finer


def _scale(plan: Plan, draw: Draws) -> Unbounding:
    """A parameter is bounded only if the likelihood says so, by ruling out the far side or by mirroring it."""
    model, eliminated = plan.model, [name for step in plan.steps for name in step.eliminated]
    factors = [*map(model.likelihood, model.outcomes), *(f for name in eliminated for f in model.prior_factors(name))]

    def height(points: np.ndarray) -> np.ndarray:
        """At the draw's hidden states. A sum over them would merely pass over those with invalid arguments."""
        values = {**draw, **{name: points[:, place] for name, place in plan.slices.items()}}
        logs = np.zeros(len(points)) + sum(factor.log_density(values).sum(axis=-1) for factor in factors)
        return np.where((logs > IMPOSSIBLE) & (logs < np.inf), logs, -np.inf)

    point = np.hstack([draw[name][0] for name in plan.slices])
    is_own, here = np.eye(plan.size, dtype=bool), height(point[None])
    below, above = (height(np.where(is_own, probe, point)) for probe in (-point, 1.001))
    bounds = {name: plan.model.priors[name].bounds() for name in plan.slices}
    owners = [name for name, place in plan.slices.items() for _ in range(place.stop - place.start)]
    lower, upper = np.array([[np.min(b) if is_known(b) else np.nan for b in bounds[name]] for name in owners]).T
    # The `s` of `s * e[site]` is mirrored only once `e` is integrated out.
    unmirrored, *mirrored = _log_likelihood(plan, np.vstack([point, np.where(is_own, -point, point)]))
    is_mirrored = (below == here) | np.isclose(mirrored, unmirrored, rtol=0, atol=MIRRORED)
    positive = (lower >= 0) & ((below == -np.inf) | is_mirrored)
    return Unbounding(positive, positive & (upper <= 1) & (above == -np.inf))


def _of_one(plan: Plan, scale: Unbounding, free: np.ndarray, z: float) -> MaximumLikelihood:
    """By ever finer grids, which find a peak on a boundary too, with the likelihood-ratio interval."""

    def height(u: np.ndarray) -> np.ndarray:
        return _log_likelihood(plan, scale.own(u[:, None]))

    grid = np.median(free) + free.std() * np.sinh(np.linspace(-14, 14, 113))
    grid = np.unique(np.clip(grid, -30, 30 if scale.share[0] else 300)) if scale.positive[0] else grid
    heights = height(grid)
    if not np.ptp(heights) > 1e-6:
        return MaximumLikelihood(note="There is none: the likelihood is flat.")
    # A likelihood may repeat or mirror itself, as that of a phase does. Only the posterior's own hill is of use.
    hill = hill_around(heights, int(np.abs(grid - np.median(free)).argmin()), z**2 / 2)
    grid = grid[hill]
    peak = zoomed(height, grid, heights[hill], np.argmax)
    top = height(np.array([peak]))[0]
    if heights.max() > top + HIGHER:
        return MaximumLikelihood(note=SEVERAL_PEAKS)
    floor = top - z**2 / 2
    estimate, ends = peak, []
    for side, limit in ((grid[grid < peak], -np.inf), (grid[grid > peak][::-1], np.inf)):
        inwards = np.append(side, peak)
        logs = height(inwards)
        ends.append(limit if logs[0] >= floor else zoomed(height, inwards, logs, lambda h: np.argmax(h >= floor)))
        estimate = limit if logs[0] > top - 1e-9 else estimate
    step = STEP * (ends[1] - ends[0]) / (2 * z)
    bend = -np.diff(height(peak + step * np.arange(-1, 2)), 2)[0] / step**2
    numbers = scale.own(np.array([estimate, *ends]))
    se = scale.slope(numbers)[0] / np.sqrt(bend) if 0 < bend < np.inf else np.nan
    return MaximumLikelihood(
        pd.DataFrame([np.insert(numbers, 1, se)], plan.coordinates, COLUMNS),
        "The confidence interval is the likelihood-ratio interval." + _integrated(plan),
        {plan.coordinates[0]: lambda x: _log_likelihood(plan, x[:, None])},
    )


def _of_several(plan: Plan, scale: Unbounding, free: np.ndarray, z: float) -> MaximumLikelihood:
    sd = free.std(axis=0)
    spreads, axes = np.linalg.eigh(np.nan_to_num(np.corrcoef(free.T)))
    root = sd[:, None] * axes * np.sqrt(np.abs(spreads))
    if not (found := newton(lambda u: _log_likelihood(plan, scale.own(u)), np.median(free, axis=0), root)):
        return MaximumLikelihood(
            note="None is given, since no smooth peak of the likelihood was found. That happens when an estimate "
            "lies on a boundary or at infinity, or when only the priors tell two parameters apart."
        )
    peak, se = found
    estimate = scale.own(peak)
    numbers = [estimate, se * scale.slope(estimate), scale.own(peak - z * se), scale.own(peak + z * se)]

    def curve(k: int) -> Height:
        own = Unbounding(scale.positive[k], scale.share[k])
        return lambda x: np.nan_to_num(-0.5 * ((own.free(x) - peak[k]) / se[k]) ** 2, nan=-np.inf)

    scales, hidden = "", _hidden(plan)
    for name, is_on in (("log", scale.positive & ~scale.share), ("logit", scale.share)):
        if labels := [f"`{label}`" for label in compress(plan.coordinates, is_on) if label not in hidden]:
            scales += f", on the {name} scale for {listing(labels)}"
    return MaximumLikelihood(
        pd.DataFrame(np.transpose(numbers), plan.coordinates, COLUMNS),
        f"The confidence intervals are Wald intervals{scales}." + _integrated(plan),
        {label: curve(k) for k, label in enumerate(plan.coordinates)},
    )


def _integrated(plan: Plan) -> str:
    names = [f"`{name}`" for step in plan.steps for name in step.eliminated if not plan.model.unknowns[name].hidden]
    note = f" The likelihood has {', '.join(names)} integrated out." if names else ""
    if given := _under_fixed_priors(plan):
        note += f" So the estimates rest on the prior of {listing(f'`{name}`' for name in given)}."
    return note
