"""The textbooks' quadratic approximation: a Normal at the mode, on the parameters' own scale."""

from dataclasses import replace

import numpy as np

from bayesmodels.backend.compiled import Density
from bayesmodels.catalog.real import Normal
from bayesmodels.config.schema import Inference
from bayesmodels.elimination.plan import Plan
from bayesmodels.errors import InputError
from bayesmodels.inference import policy
from bayesmodels.inference.mode import curvature, find_mode
from bayesmodels.inference.posterior import Posterior, independent_draws
from bayesmodels.inference.target import Target, independent_groups


def own_scale_peak(plan: Plan, start: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """The mode on the parameters' own scale, a root of the covariance there, and the log density."""
    density, groups = Density(replace(plan, jacobian=False)), independent_groups(plan)
    mode = find_mode(density.gradient, start, groups)
    for _ in range(3):  # Newton steps, since the mode itself is the answer here
        point = mode.point + mode.move(mode.pull_back(density.gradient(mode.point)[1]))
        mode = replace(curvature(density.gradient, point, mode.scales, groups), converged=mode.converged)
    steps = 1e-4 * mode.root.T
    up, down, (peak,) = (
        np.hstack(list(plan.constrain(mode.point + s).values())) for s in (steps, -steps, 0 * steps[:1])
    )
    drops = np.array(
        [[mode.log_density - density.value(mode.point + s * 1e3 * step) for s in (1, -1)] for step in steps]
    )
    if not mode.converged or not np.all((drops > 0.002) & (drops < 0.012)):  # a parabola falls by 0.005
        worst = np.abs(mode.root[:, np.abs(np.nan_to_num(drops) - 0.005).max(axis=1).argmax()]).argmax()
        name = plan.coordinates[worst]
        what = f"the quadratic approximation does not exist: `{name}` peaks on a boundary, or nowhere."
        raise InputError(what, "Use `method: auto`.")
    # Where the gradient is 0, the curvature changes scale by the slope of the map alone.
    return peak, (up - down).T / 2e-4, mode.log_density


def run(target: Target, settings: Inference, rng: np.random.Generator) -> Posterior:
    plan = target.plan
    peak, root, log_density = own_scale_peak(plan, target.mode.point)
    sd, count = np.linalg.norm(root, axis=1), independent_draws(settings, plan.size + 100 * len(plan.steps))
    draws = peak + rng.standard_normal((3 * count, plan.size)) @ root.T
    points = plan.unconstrain({name: draws[:, place] for name, place in plan.slices.items()})
    possible = points[np.isfinite(points).all(axis=1)]  # the Normal spills over bounds; draws may not
    return Posterior(
        "laplace",
        "The posterior is approximated by a Normal at its mode.",
        settings.chains,
        points=np.resize(possible, (count, plan.size)),
        marginals={name: Normal(mean=peak[place], sd=sd[place]) for name, place in plan.slices.items()},
        log_normaliser=log_density + np.linalg.slogdet(root)[1] + plan.size / 2 * np.log(2 * np.pi),
    )


def check_against(approximation: Posterior, checked: Posterior, plan: Plan) -> None:
    """Says how far the approximation is from a posterior whose error is known, and distrusts it if that is far."""
    normals = [approximation.marginals[name] for name in plan.slices]
    mean, sd = np.hstack([own.expectation() for own in normals]), np.hstack([own.deviation() for own in normals])
    draws = np.hstack([checked.values[name] for name in plan.slices])
    shifts, ratios = np.abs(mean - draws.mean(axis=0)) / draws.std(axis=0), sd / draws.std(axis=0)
    excess = np.maximum(shifts / policy.MAX_LAPLACE_SHIFT, np.abs(np.log(ratios)) / np.log(policy.MAX_LAPLACE_SD_RATIO))
    worst = int(excess.argmax())
    gap = (
        f"Against the full posterior, the approximation is furthest out for {plan.coordinates[worst]}: "
        f"its mean by {shifts[worst]:.2f} sds, and its sd is {ratios[worst]:.2f} times the true one."
    )
    if excess[worst] > 1:
        approximation.problems.append(f"{gap} Use `method: auto`.")
    else:
        approximation.notes.append(gap)
    approximation.problems += checked.problems
    if checked.log_normaliser is not None and approximation.log_normaliser is not None:
        approximation.log_normaliser_error = abs(approximation.log_normaliser - checked.log_normaliser)
