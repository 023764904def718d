"""Takes the cheapest route to a posterior whose error it can check."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bayesmodels.backend.compiled import Density
from bayesmodels.config.schema import Inference
from bayesmodels.density.gaussian import Gaussian
from bayesmodels.density.plan import Plan, make_plan
from bayesmodels.density.quadrature import Quadrature
from bayesmodels.density.summed import Summed
from bayesmodels.errors import InputError, listing
from bayesmodels.inference import exact, grid, laplace, nuts, proposal
from bayesmodels.inference.climb import DENSE_UP_TO
from bayesmodels.inference.diagnostics import MIN_BULK_ESS
from bayesmodels.inference.posterior import Posterior
from bayesmodels.inference.propriety import check_proper
from bayesmodels.inference.recover import MAX_LEFT_OUT, draw_from_priors, is_accurate, recover
from bayesmodels.inference.target import Target, first_mode, with_other_modes
from bayesmodels.model.analysis import Analysis
from bayesmodels.system.parallel import single_threaded_blas

type Method = Callable[[Target, Inference, np.random.Generator], Posterior]

METHODS: dict[str, tuple[Method, float]] = {
    "grid": (grid.run, grid.MAX_DIMENSIONS),
    "proposal": (proposal.run, DENSE_UP_TO),
    "nuts": (nuts.run, np.inf),
    "laplace": (laplace.run, DENSE_UP_TO),
}
"""Each numerical method, with the most continuous unknowns that it takes."""
MAX_PROPOSED_WITH_GROUPS = 40
MAX_NUTS_WORK_WITH_QUADRATURE = 20_000
MAX_STORED = 400_000_000


def infer(analysis: Analysis, settings: Inference) -> Posterior:
    numbers = (
        settings.chains * settings.draws * sum(analysis.layout.level(u.key).size for u in analysis.unknowns.values())
    )
    if numbers > MAX_STORED:
        what = f"draws times unknowns comes to {numbers:,} numbers, and the limit is {MAX_STORED:,}."
        raise InputError(what, "Ask for fewer `draws` under `inference`, or index by a column with fewer levels.")
    rng = np.random.default_rng(settings.seed)
    is_all_discrete = all(analysis.priors[name].discrete for name in analysis.fitted)
    with np.errstate(all="ignore"):
        posterior = (
            exact.run(analysis, settings, rng) if settings.method in ("auto", "exact") or is_all_discrete else None
        )
        if not posterior and settings.method == "exact":
            raise InputError("this model has no closed form, so `method: exact` cannot fit it.", "Use `method: auto`.")
        if not posterior:
            with single_threaded_blas():
                posterior = _numerical(analysis, settings, rng)
        posterior.values = draw_from_priors(
            analysis, posterior.values, posterior.size or posterior.diagnostics["draws"], rng
        )
    return posterior


def _numerical(analysis: Analysis, settings: Inference, rng: np.random.Generator) -> Posterior:
    # Fewer draws could never reach the effective sample size that trust needs.
    settings = replace(settings, draws=max(settings.draws, math.ceil(2 * MIN_BULK_ESS / settings.chains)))
    kinds = () if settings.method == "nuts" else (Gaussian, Quadrature)
    plan = make_plan(analysis, kinds)
    posterior = _fit(plan, settings, rng) or _fit(make_plan(analysis, kinds[:1]), settings, rng)
    assert posterior
    if settings.method == "laplace":
        laplace.check_against(posterior, _numerical(analysis, replace(settings, method="auto"), rng), plan)
    return posterior


def prepare(plan: Plan, rng: np.random.Generator, start: np.ndarray | None = None) -> Target:
    """The target, with windows wide enough and rules fine enough for the neighbourhood of its mode."""
    while True:
        target = first_mode(plan, rng, start)
        plan, start = _accurate_at(target.density, target.scatter(rng, 30), rng), target.mode.point
        if plan is target.plan:
            return target


def _accurate_at(density: Density, points: np.ndarray, rng: np.random.Generator) -> Plan:
    """The plan, refined until it is accurate at `points`, or as far as can still be checked."""
    while not is_accurate(density, points, rng) and (finer := _finer(density.plan)):
        density = Density(finer)
    return density.plan


def _finer(plan: Plan) -> Plan | None:
    return finer if (finer := plan.refined()) and finer.refined() else None


def _fit(plan: Plan, settings: Inference, rng: np.random.Generator) -> Posterior | None:
    """None if the plan's quadrature turns out not to serve."""
    has_quadrature, start = any(isinstance(block, Quadrature) for block in plan.blocks), None
    while True:
        target = prepare(plan, rng, start)
        if has_quadrature and not _finer(target.plan) and not is_accurate(target.density, target.scatter(rng, 30), rng):
            return None
        check_proper(target)
        target = with_other_modes(target, rng)
        plan, tried = target.plan, list[str]()
        for name in _route(plan, settings.method):
            if name == "nuts" and has_quadrature and plan.work > MAX_NUTS_WORK_WITH_QUADRATURE:
                return None
            if not (posterior := METHODS[name][0](target, settings, rng)).problems:
                break
            tried.append(name)
        points, posterior.points = posterior.points, None
        assert points is not None
        recovered, left_out = recover(target.density, points, rng)
        if left_out < MAX_LEFT_OUT and is_accurate(target.density, points, rng):
            break
        if not (finer := _finer(plan)):
            if has_quadrature:
                return None
            names = listing(f"`{name}`" for block in plan.blocks if not block.is_exact for name in block.names)
            posterior.problems.append(
                f"The data put no clear upper limit on {names}: counts beyond those that could be summed still matter. "
                "Give its mean, or the detection probability, a more informative prior."
            )
            break
        # These draws were held back by the window, so the next one is fitted to draws that are spread further.
        outermost = points[np.r_[points.argmin(axis=0), points.argmax(axis=0)]]
        plan = _accurate_at(Density(finer), 1.25 * outermost - 0.25 * points.mean(axis=0), rng) if left_out else finer
        start = target.mode.point
    posterior.values = plan.constrain(points) | recovered
    posterior.problems += target.problems
    if plan.blocks:
        posterior.diagnostics["integrated"] = [
            f"{block.describe()}, then drawn given the rest." for block in plan.blocks
        ]
    posterior.reason = _reason(posterior, tried, settings.method)
    posterior.diagnostics |= {"modes": len(target.modes)} | ({} if plan.is_exact else {"mass_left_out": left_out})
    if target.peaks > 1:
        posterior.notes.append(
            f"The posterior has {target.peaks} separate peaks, so a mean or one interval describes it poorly. "
            "If they are mirror images, as when a mixture's parts swap, keep one with `lower=` in a prior."
        )
    return posterior


def _route(plan: Plan, method: str) -> list[str]:
    if method == "auto":
        too_many_groups = bool(plan.pulls) and plan.size > MAX_PROPOSED_WITH_GROUPS
        return [
            name
            for name in ("grid", "proposal", "nuts")
            if plan.size <= METHODS[name][1] and (name == "nuts" or not too_many_groups)
        ]
    if plan.size > (most := METHODS[method][1]):
        what = f"`method: {method}` takes at most {most} continuous unknowns, and this model has {plan.size:,}."
        raise InputError(what, "Use `method: auto`.")
    return [method]


def _reason(posterior: Posterior, failed: list[str], asked: str) -> str:
    """What was done, and why no cheaper route would do."""
    failed = [name for name in failed if name != posterior.method]
    if asked != "auto":
        why = f"`method: {asked}` was asked for."
    elif failed:
        why = f"Cheaper methods ({listing(failed)}) did not pass their checks."
    else:
        why = {"grid": "There is no closed form.", "proposal": "That is too many for a grid."}.get(
            posterior.method, "That is too many for a fitted proposal."
        )
    return " ".join([*posterior.diagnostics.get("integrated", []), posterior.reason, why])


def plan_for_users(analysis: Analysis) -> Plan:
    """Every row and every continuous unknown, with the windows and centring that the data call for."""
    rng = np.random.default_rng(analysis.config.inference.seed)
    with np.errstate(all="ignore"):
        plan, fitted = make_plan(analysis, plain=True), make_plan(analysis)
        if not fitted.free or (fitted.is_exact and not fitted.pulls):
            return replace(
                plan,
                blocks=[exact.settled(b)[0] if isinstance(b, Summed) and not fitted.free else b for b in plan.blocks],
            )
        with single_threaded_blas():
            fitted = prepare(fitted, rng).plan
    for _ in range(2):  # a margin, since nothing will check the user's own draws
        fitted = fitted.refined() or fitted
    return replace(plan, blocks=fitted.blocks, pulls=plan.pulls | fitted.pulls)


def modes_of(analysis: Analysis, near: dict[str, np.ndarray], seed: int) -> list[dict[str, np.ndarray]]:
    """The free unknowns' values at each mode that matters. The search starts at the one draw in `near`."""
    rng = np.random.default_rng(seed)
    with np.errstate(all="ignore"), single_threaded_blas():
        plan = make_plan(analysis, (Gaussian, Quadrature))
        target = prepare(plan, rng, plan.unconstrain(near)[0])
        check_proper(target)
        return [target.plan.constrain(mode.point[None]) for mode in with_other_modes(target, rng).modes]
