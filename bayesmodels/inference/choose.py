"""Takes the cheapest route to a posterior whose error it can check."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from bayesmodels.backend.compiled import Density
from bayesmodels.config.schema import Inference
from bayesmodels.elimination.conjugate import Conjugate
from bayesmodels.elimination.kalman import Kalman
from bayesmodels.elimination.plan import EVERY_INTEGRATOR, Plan, make_plan
from bayesmodels.elimination.structure import is_linear, normal_parts
from bayesmodels.errors import ImpossibleData, InputError, listing
from bayesmodels.inference import exact, grid, integrals, laplace, nuts, policy, proposal
from bayesmodels.inference.effects import missed_parts
from bayesmodels.inference.mode import dense_limit
from bayesmodels.inference.posterior import Posterior, describe_peaks
from bayesmodels.inference.prior_points import parts_of
from bayesmodels.inference.propriety import check_proper
from bayesmodels.inference.recover import Recovery, recover
from bayesmodels.inference.refine import accurate_at, finer_plan, is_accurate, prepare
from bayesmodels.inference.resolution import fit_resolved
from bayesmodels.inference.rounding import lost_to_rounding
from bayesmodels.inference.shelves import describe_shelves, unseen_means
from bayesmodels.inference.survey import survey
from bayesmodels.inference.target import Target, independent_groups
from bayesmodels.model.ancestral import draw_from_priors
from bayesmodels.model.model import Model
from bayesmodels.system.parallel import single_threaded_blas

if TYPE_CHECKING:
    from bayesmodels.inference.field.refusal import TwoPeaks

type Method = Callable[[Target, Inference, np.random.Generator], Posterior]

METHODS: dict[str, Method] = {"grid": grid.run, "proposal": proposal.run, "nuts": nuts.run, "laplace": laplace.run}


class _BetterSampled(Exception):
    """The plan's optional step cannot be made accurate, or costs more than sampling its unknowns would."""


def infer(model: Model, settings: Inference) -> Posterior:
    numbers = settings.chains * settings.draws * model.size
    if numbers > policy.MAX_STORED:
        what = f"draws times unknowns comes to {numbers:,} numbers, and the limit is {policy.MAX_STORED:,}."
        raise InputError(what, "Ask for fewer `draws` under `inference`, or index by a column with fewer levels.")
    rng = np.random.default_rng(settings.seed)
    with np.errstate(all="ignore"):
        is_tried = settings.method in ("auto", "exact") or model.is_all_discrete
        posterior = _exact(model, settings, rng) if is_tried else None
        if not posterior and settings.method == "exact":
            raise InputError("this model has no closed form, so `method: exact` cannot fit it.", "Use `method: auto`.")
        if not posterior:
            with single_threaded_blas():
                posterior = fit_resolved(model, lambda own: _numerical(own, settings, rng), rng)
        elif not integrals.are_settled_under_priors(model, settings.seed):
            posterior.problems.append(integrals.UNSETTLED)
        count = posterior.size or posterior.diagnostics["draws"]
        posterior.values = draw_from_priors(model, posterior.values, count, rng)
    return posterior


def _exact(model: Model, settings: Inference, rng: np.random.Generator) -> Posterior | None:
    try:
        return exact.run(model, settings, rng)
    except ImpossibleData:
        if integrals.are_settled_under_priors(model, settings.seed):
            raise
        raise InputError(integrals.UNSETTLED) from None


def _numerical(model: Model, settings: Inference, rng: np.random.Generator) -> Posterior:
    # Fewer draws could never reach the effective sample size that trust needs.
    settings = replace(settings, draws=max(settings.draws, math.ceil(2 * policy.MIN_BULK_ESS / settings.chains)))
    # Even NUTS is spared a chain under a Normal outcome: their joint density has no mode, only a spike at no noise.
    integrators = (Kalman,) if settings.method == "nuts" else (Conjugate, *EVERY_INTEGRATOR)
    plan = make_plan(model, integrators)
    peaks = None
    if settings.method == "field" or (settings.method == "auto" and _suits_a_field(plan)):
        posterior, peaks = _as_field(plan, settings, rng)
        if posterior:
            return posterior
    try:
        posterior = _fit(plan, settings, rng)
    except _BetterSampled:
        plan = make_plan(model, tuple(kind for kind in integrators if not kind.is_optional))
        posterior = _fit(plan, settings, rng)
    if peaks and not posterior.problems:
        posterior.problems += peaks.problems(posterior.values)
    if settings.method == "laplace":
        laplace.check_against(posterior, _numerical(model, replace(settings, method="auto"), rng), plan)
    return posterior


def _suits_a_field(plan: Plan) -> bool:
    """Whether too many effects are left for a fitted proposal or for the rows, or quadrature over them is dear."""
    if any(step.is_parameter for step in plan.steps) or any(parts_of(plan.model.priors[u.name]) for u in plan.free):
        return False  # the posterior is a mixture
    if plan.has_optional_step and plan.work > policy.FIELD_FROM_WORK:
        return True
    if plan.paths.keys() - plan.centrings.keys():
        return True  # such a chain, as under a longer lag, makes a funnel with its sd that only the field removes
    return "proposal" not in _route(plan, "auto") or bool(plan.model.processes) or _is_saturated(plan)


def _is_saturated(plan: Plan) -> bool:
    """Whether a Normal outcome's linear mean could pass through every row. Climbs then end on a spike at no noise."""
    model, free = plan.model, plan.slices.keys()
    for name, outcome in model.outcomes.items():
        if (parts := normal_parts(outcome.law)) and parts[1].unknowns and is_linear(parts[0], free):
            coefficients = sum(model.plate_of(own).size for own in parts[0].unknowns & free)
            if coefficients >= model.plate_of(name).size > 1:
                return True
    return False


def _as_field(plan: Plan, settings: Inference, rng: np.random.Generator) -> tuple[Posterior | None, "TwoPeaks | None"]:
    """Its posterior; or else any two peaks that it found, which the next method must reach."""
    from bayesmodels.inference import field  # SciPy's sparse matrices are not needed otherwise

    if not (sparse := field.field_of(make_plan(plan.model))):
        if settings.method == "field":
            what = "`method: field` needs effects with Normal priors, and few unknowns that those priors rest on."
            raise InputError(what, "Use `method: auto`.")
        return None, None
    if plan.model.improper:
        check_proper(prepare(plan, rng))
    try:
        posterior, plan = field.run(sparse, settings, rng)
    except field.NoGaussian as refusal:
        if settings.method == "field":
            what = "this posterior is too unlike a Gaussian for `method: field`. It may have several peaks, or a shelf."
            raise InputError(what, "Use `method: auto`.") from None
        return None, refusal.peaks
    return _completed(posterior, plan, posterior.recovery), None


def _fit(plan: Plan, settings: Inference, rng: np.random.Generator) -> Posterior:
    """Fits again while the draws show the plan to be too coarse."""
    start = None
    while True:
        target = prepare(plan, rng, start)
        plan, finer = target.plan, finer_plan(target.plan)
        if plan.has_optional_step and not finer and not is_accurate(target.density, target.scatter(rng, 30), rng):
            raise _BetterSampled
        target = survey(target, rng)
        plan, finer = target.plan, finer_plan(target.plan)
        posterior = _first_to_pass(target, settings, rng)
        points, start = posterior.points, target.mode.point
        assert points is not None
        recovery = posterior.recovery or (recover(target.density, points, rng) if plan.steps else None)
        left_out = float(recovery.left_out.mean()) if recovery else 0.0
        if left_out < policy.MAX_LEFT_OUT and is_accurate(target.density, points, rng):
            break
        if target.problems and not plan.has_optional_step:  # a wider window could not make it trusted
            break
        if not finer:
            if plan.has_optional_step:
                raise _BetterSampled
            posterior.problems.append(_no_upper_limit(plan))
            break
        plan = _for_next_fit(finer, points, left_out, rng)
    posterior.problems += lost_to_rounding(target, points)
    posterior.problems += target.problems
    posterior.diagnostics["modes"] = len(target.separate_modes)
    posterior.notes += filter(None, [describe_shelves(target), describe_peaks(target.peaks)])
    posterior.withhold_means(unseen_means(target, points, posterior.marginals))
    return _completed(posterior, plan, recovery)


def _for_next_fit(finer: Plan, points: np.ndarray, left_out: float, rng: np.random.Generator) -> Plan:
    """A fit is dear, so no plan gets one that these draws already show to be too coarse."""
    if left_out:  # they were held back by the window, so the next one is fitted to draws that are spread further
        outermost = points[np.r_[points.argmin(axis=0), points.argmax(axis=0)]]
        return accurate_at(Density(finer), 1.25 * outermost - 0.25 * points.mean(axis=0), rng)
    if finer.has_optional_step:
        finer = accurate_at(Density(finer), points, rng)
        if not is_accurate(Density(finer), points, rng):
            raise _BetterSampled
    return finer


def _first_to_pass(target: Target, settings: Inference, rng: np.random.Generator) -> Posterior:
    """The cheapest method's posterior that passes its checks, or else the last one's."""
    plan, failed = target.plan, list[str]()
    for name in _route(plan, settings.method):
        if name == "nuts" and plan.has_optional_step and plan.work > policy.MAX_NUTS_WORK_WITH_QUADRATURE:
            raise _BetterSampled
        posterior = METHODS[name](target, settings, rng)
        assert posterior.points is not None
        posterior.problems = posterior.problems or missed_parts(target, posterior.points)
        if not posterior.problems:
            break
        failed.append(name)
    posterior.reason += " " + _why(name, [other for other in failed if other != name], settings.method)
    return posterior


def _route(plan: Plan, method: str) -> list[str]:
    dense = dense_limit(independent_groups(plan))
    limits = {"grid": policy.MAX_GRID_DIMENSIONS, "proposal": dense, "laplace": dense, "nuts": np.inf}
    if method == "auto":
        limits["proposal"] = policy.MAX_PROPOSED_WITH_GROUPS if plan.centrings else dense
        return [name for name in ("grid", "proposal", "nuts") if plan.size <= limits[name]]
    if plan.size > (most := limits[method]):
        what = f"`method: {method}` takes at most {most} continuous unknowns, and this model has {plan.size:,}."
        raise InputError(what, "Use `method: auto`.")
    return [method]


def _why(method: str, failed: list[str], asked: str) -> str:
    """Why no cheaper route would do."""
    if asked != "auto":
        return f"`method: {asked}` was asked for."
    if failed:
        return f"Cheaper methods ({listing(failed)}) did not pass their checks."
    reasons = {"grid": "There is no closed form.", "proposal": "That is too many for a grid."}
    return reasons.get(method, "That is too many for a fitted proposal.")


def _no_upper_limit(plan: Plan) -> str:
    names = listing(
        f"`{name}`" for outer in plan.steps for step in outer.nested() if step.is_approximate for name in step.names
    )
    return (
        f"The data put no clear upper limit on {names}: counts beyond those that could be summed still matter. "
        "Give its mean, or the detection probability, a more informative prior."
    )


def _completed(posterior: Posterior, plan: Plan, recovery: Recovery | None) -> Posterior:
    """With the values of all the unknowns in place of its points, and what the plan has to say."""
    assert posterior.points is not None
    values = plan.constrain(posterior.points) | (recovery.values if recovery else {})
    if integrated := [f"{what}, then drawn given the rest." for step in plan.steps for what in step.describe()]:
        posterior.diagnostics["integrated"] = integrated
        posterior.reason = " ".join([*integrated, posterior.reason])
    if recovery and not plan.is_exact:
        posterior.diagnostics["mass_left_out"] = float(recovery.left_out.mean())
    return replace(posterior, values=values, points=None, recovery=None)
