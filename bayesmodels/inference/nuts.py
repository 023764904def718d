"""The No-U-Turn sampler (nutpie's) on the compiled gradient, run again and harder until it can be trusted."""

import math
from dataclasses import replace
from importlib import import_module

import numpy as np

from bayesmodels.config.schema import Inference
from bayesmodels.errors import InputError, listing
from bayesmodels.inference import policy
from bayesmodels.inference.bridge import bridge_evidence
from bayesmodels.inference.diagnostics import Mixing, mixing_by_name
from bayesmodels.inference.mode import Mode
from bayesmodels.inference.posterior import Posterior, counted_unknowns
from bayesmodels.inference.survey import missed_regions
from bayesmodels.inference.target import Target
from bayesmodels.system.imports import put_off
from bayesmodels.system.parallel import parallel_map

STATS = {"diverging": "diverging", "n_steps": "n_steps", "energy": "energy", "depth": "tree_depth", "logp": "lp"}


def run(target: Target, settings: Inference, rng: np.random.Generator) -> Posterior:
    _import_nutpie()  # once here, not once in each worker
    plan, preconditioner = target.plan, target.mode
    level, thinning, spent = 0, 1, 0.0
    for attempt in range(1, policy.MAX_NUTS_RUNS + 1):
        starts = [_start(target, chain, rng) for chain in range(settings.chains)]
        acceptance = policy.TARGET_ACCEPTANCES[level]
        seeds = [int(rng.integers(2**62)) for _ in starts]
        jobs = [(preconditioner, *own, acceptance, settings.draws, thinning) for own in zip(starts, seeds)]
        activity = f"Sampling with NUTS{f', run {attempt}' if attempt > 1 else ''}; chains done"
        chains = parallel_map(lambda job: _chain(target, *job), jobs, activity, slow=True)
        points = np.vstack([points for points, _ in chains])
        stats = {name: np.stack([stats[name] for _, stats in chains]) for name in STATS.values()}
        mixing = mixing_by_name(plan.constrain(points), settings.chains)
        mixed = Mixing.joined(mixing.values())
        divergences, cost = int(stats["diverging"].sum()), 1.4 * stats["n_steps"].sum() * (plan.work + policy.CALL_WORK)
        diagnostics = {
            "runs": attempt,
            "target_acceptance": acceptance,
            "thinning": thinning,
            "divergences": divergences,
        }
        # Longer chains cannot join separate peaks, nor mend chains that barely move.
        is_hopeless = mixed.shortfall > 10 and (len(target.regions) > 1 or attempt > 2)
        is_hopeless = is_hopeless or bool(missed_regions(target, points, policy.HOPELESS_MISSED))
        growth = min(1.4 * mixed.shortfall, 4) if mixed.shortfall > 1 else 1
        longer = min(policy.MAX_NUTS_THINNING, math.ceil(thinning * growth))
        harder = min(level + bool(divergences), len(policy.TARGET_ACCEPTANCES) - 1)
        spent += cost
        is_spent = spent + cost * longer / thinning * 1.5 ** (harder - level) > policy.MAX_NUTS_WORK
        if (mixed.shortfall <= 1 and not divergences) or is_hopeless or is_spent:
            break
        level, thinning = harder, longer
        if len(target.modes) == 1:
            preconditioner = _adapted(preconditioner, points)
    reason = f"Sampled {counted_unknowns(plan.size)} by NUTS."
    posterior = Posterior("nuts", reason, settings.chains, points=points, diagnostics=diagnostics, sample_stats=stats)
    posterior.mixing = mixing
    posterior.problems = mixed.problems(plan.coordinates)
    posterior.problems += _advice(target, points, stats["diverging"].ravel(), mixed.shortfall)
    posterior.problems += missed_regions(target, points, policy.MAX_MISSED)
    if not posterior.problems:
        posterior.adopt_evidence(*bridge_evidence(target, points, settings.chains, rng))
    return posterior


def _import_nutpie() -> None:
    with put_off("arviz"):  # it takes longer than a small fit, for a conversion that we do not use
        import_module("nutpie")


def _start(target: Target, chain: int, rng: np.random.Generator) -> np.ndarray:
    """Chains are shared among the modes, so that R-hat shows it if they cannot pass between them."""
    mode = target.modes[chain % len(target.modes)]
    step = mode.move(rng.standard_normal(target.plan.size))
    floor = mode.log_density - 10 - 2 * target.plan.size
    return next(
        (p for share in 0.5 ** np.arange(30) if target.density.value(p := mode.point + share * step) > floor),
        mode.point,
    )


def _adapted(preconditioner: Mode, points: np.ndarray) -> Mode:
    """The draws know the posterior's spread better than the curvature at its mode does."""
    sds, size = points.std(axis=0), points.shape[1]
    if preconditioner.shared is not None or not np.all(sds > 0) or 20 * size > len(points):
        return preconditioner
    correlation = np.atleast_2d(np.corrcoef(points.T)) + 1e-10 * np.eye(size)
    return replace(preconditioner, point=points.mean(axis=0), root=sds[:, None] * np.linalg.cholesky(correlation))


def _chain(
    target: Target, preconditioner: Mode, start: np.ndarray, seed: int, acceptance: float, draws: int, thinning: int
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    _import_nutpie()  # a spawned worker has not done so yet
    import nutpie
    import pyarrow
    from nutpie.compiled_pyfunc import from_pyfunc

    size, gradient = target.plan.size, target.density.gradient
    centre, whitened_start = preconditioner.point, preconditioner.steps_to(start)

    @np.errstate(all="ignore")  # the caller's does not hold in nutpie's thread
    def log_density(z: np.ndarray) -> tuple[float, np.ndarray]:
        value, slope = gradient(centre + preconditioner.move(z))
        return value, preconditioner.pull_back(slope)

    model = from_pyfunc(
        size,
        lambda: log_density,
        lambda *seeds: lambda z: {"z": z.copy()},
        [np.dtype(float)],
        [(size,)],
        ["z"],
        # nutpie cannot start where the gradient is exactly 0.
        make_initial_point_fn=lambda seed: whitened_start + 1e-6 * np.random.default_rng(seed).standard_normal(size),
    )
    tune = 400 if acceptance == policy.TARGET_ACCEPTANCES[0] else 700
    sampler = nutpie.sample(
        model, draws=draws * thinning, tune=tune, chains=1, cores=1, seed=seed, target_accept=acceptance,
        progress_bar=False, return_raw_trace=True, blocking=False,
    )  # fmt: skip
    try:  # if nutpie did the waiting, it would swallow a Ctrl-C and return a part of the chain
        (values,), (record,) = sampler.wait().get_arrow_trace()
    except KeyboardInterrupt:
        sampler.cancel()
        raise
    except RuntimeError as error:
        if "initialization points failed" not in str(error):
            raise
        what = "no chain could start: the search for the posterior's peak ran off to where nothing can be computed."
        raise InputError(
            what, "The posterior may be improper. Give each unknown a prior on the data's scale."
        ) from None
    whitened = pyarrow.array(values.column("z")).flatten().to_numpy().reshape(-1, size)[tune + thinning - 1 :: thinning]
    columns = {
        new: pyarrow.array(record.column(old)).to_numpy(False)[tune:].reshape(draws, thinning)
        for old, new in STATS.items()
    }
    stats = {name: column[:, -1] for name, column in columns.items()}
    stats |= {"diverging": columns["diverging"].any(axis=1), "n_steps": columns["n_steps"].sum(axis=1)}
    return centre + preconditioner.move(whitened), stats


def _advice(target: Target, points: np.ndarray, diverging: np.ndarray, shortfall: float) -> list[str]:
    names, advice = np.array(target.plan.coordinates), []
    if diverging.any():
        shifts = (points[diverging].mean(axis=0) - points.mean(axis=0)) / points.std(axis=0)
        worst = int(np.nan_to_num(np.abs(shifts)).argmax())
        advice.append(
            f"{diverging.sum():,} draws diverged, mostly at {'large' if shifts[worst] > 0 else 'small'} values of "
            f"{names[worst]}, so that part is not explored. A more informative prior on it usually helps."
        )
    if shortfall > 1 and len(target.modes) > 1:
        gaps = np.abs(target.modes[1].point - target.mode.point) / target.mode.scales
        advice.append(
            f"The posterior has separate peaks, which differ in {listing(names[np.argsort(-gaps)[:2]])}. "
            "If they are mirror images, keep one with `lower=` or `upper=` in a prior."
        )
    elif shortfall > 1:
        advice.append(
            "The data may not tell these parameters apart. Give them more informative priors, or simplify the model."
        )
    return advice
