"""Fits curves and surfaces as coarsely as will do, and checks at the draws that finer ones would change nothing.

The Model itself has each spline's finest basis. Coarser ones are the same weights cut short, with the least-squares
line of the rest. Those are then drawn from their prior given that line: the check has shown that the data say no more.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from bayesmodels.catalog.joint import JointNormal
from bayesmodels.catalog.numerics import IMPOSSIBLE
from bayesmodels.catalog.processes import Basis, Locations
from bayesmodels.inference import integrals, policy
from bayesmodels.inference.diagnostics import Weights
from bayesmodels.inference.posterior import Posterior
from bayesmodels.model.factors import Factor
from bayesmodels.model.model import Model
from bayesmodels.model.processes import values_of
from bayesmodels.records import frozen

CELLS_AT_ONCE = 200_000
LOST_PEAK = (
    "A coarser fit explained the data far better than this one, which may have missed the posterior's main peak. "
    "If the data hold fast wiggles, give `bend` or `length` a prior that expects them, or use a periodic Spline."
)

if TYPE_CHECKING:
    from bayesmodels.inference.field.neighbours import Change

type Draws = Mapping[str, np.ndarray]


def fit_resolved(model: Model, fit: Callable[[Model], Posterior], rng: np.random.Generator) -> Posterior:
    """Fits again while the draws show a function, or the rule for `integral`, to be too coarse."""
    structures = {name: model.plates.layouts[name].structure for name in model.functions}
    fitted = {name: own for name, own in structures.items() if values_of(name) in model.fitted}
    sizes = _first_sizes(model, fitted, rng)
    coarse = resized(model, sizes) if sizes else model
    coarser_fit = None
    while True:
        posterior = _no_worse_than(coarser_fit, partial(fit, coarse))
        if not (accurate := integrals.accurate_model(coarse, posterior.values)):
            posterior.problems.append(integrals.UNSETTLED)
        elif accurate is not coarse:
            coarse = accurate
            continue
        if posterior.problems:  # its draws could show nothing
            break
        needed = {name: _needed(model, coarse, name, posterior, rng) for name in sizes}
        finer = {name: min(needed[name], _most(fitted[name])) for name in sizes}
        if finer == sizes:
            posterior.problems += [_too_rough(name, fitted[name]) for name in sizes if needed[name] > sizes[name]]
            break
        sizes, coarse, coarser_fit = finer, resized(coarse, finer), posterior
    _describe(posterior, coarse, list(sizes))
    for name, own in fitted.items():
        if isinstance(own, Basis):
            posterior.values[values_of(name)] = _with_weights_left_out(coarse, name, own, posterior.values, rng)
    return posterior


def _first_sizes(model: Model, fitted: Mapping[str, Basis | Locations], rng: np.random.Generator) -> dict[str, int]:
    sizes = {name: _first_knots(model, own) for name, own in fitted.items() if isinstance(own, Basis)}
    sizes |= {name: policy.NEIGHBOURS[0] for name, own in fitted.items() if isinstance(own, Locations)}
    for name in (name for name, own in fitted.items() if isinstance(own, Locations)):  # to spare fits that would fail
        for size, change in zip(policy.NEIGHBOURS, _changes(resized(model, sizes), name, None, rng)):
            if change.shift > policy.MAX_SHIFT_BY_NEIGHBOURS:
                sizes[name] = min(_more_neighbours(size), _most(fitted[name]))
            elif size > policy.NEIGHBOURS[0]:  # the first step can be small by chance, and the second twice the limit
                break
    return sizes


def _no_worse_than(coarser: Posterior | None, fit: Callable[[], Posterior]) -> Posterior:
    """A finer curve can follow all that a coarser one did. So a fit with far less evidence has lost that peak."""
    for _ in range(policy.TRIES_FOR_LOST_PEAK):
        posterior = fit()
        if not coarser or coarser.log_normaliser is None or posterior.log_normaliser is None or posterior.problems:
            return posterior
        if posterior.log_normaliser > coarser.log_normaliser - policy.MAX_EVIDENCE_LOST:
            return posterior
    posterior.problems.append(LOST_PEAK)
    return posterior


def resized(model: Model, sizes: Mapping[str, int]) -> Model:
    """With these numbers of knots or neighbours."""
    layouts = dict(model.plates.layouts)
    for name, size in sizes.items():
        layouts[name] = replace(layouts[name], structure=layouts[name].structure.resized(size))
    return replace(model, plates=model.plates.changed(layouts=layouts))


def _first_knots(model: Model, basis: Basis) -> int:
    """What data can resolve grows with the fourth root of the rows, and a few too many cost less than a refit."""
    growth = max(model.rows_used / basis.group_count / policy.ROWS_FOR_FIRST_KNOTS, 1) ** (1 / 4)
    return min(round(policy.FIRST_KNOTS * growth), basis.count)


def _most(structure: Basis | Locations) -> int:
    return structure.count if isinstance(structure, Basis) else policy.NEIGHBOURS[-2]


def _needed(model: Model, coarse: Model, name: str, posterior: Posterior, rng: np.random.Generator) -> int:
    """The size that it has, if that will do."""
    structure = coarse.plates.layouts[name].structure
    if isinstance(structure, Basis):
        return _knots_needed(coarse, name, posterior, model.plates.layouts[name].structure.count, rng)
    if structure.is_exact:
        return structure.neighbours
    finer = resized(coarse, {name: (more := _more_neighbours(structure.neighbours))})
    if not (change := next(_changes(coarse, name, posterior.values, rng), None)):
        return structure.neighbours if has_enough_neighbours(coarse, finer, posterior) else more
    if posterior.log_normaliser is not None:  # the finer model's, with as much again in doubt for those beyond it
        posterior.log_normaliser += change.log_evidence
        posterior.log_normaliser_error = math.hypot(posterior.log_normaliser_error, change.log_evidence)
    return structure.neighbours if change.shift <= policy.MAX_SHIFT_BY_NEIGHBOURS else more


def _more_neighbours(neighbours: int) -> int:
    return policy.NEIGHBOURS[policy.NEIGHBOURS.index(neighbours) + 1]


def _changes(coarse: Model, name: str, draws: Draws | None, rng: np.random.Generator) -> Iterator["Change"]:
    """What each further number of neighbours would do, if the model can be fitted as a field."""
    from bayesmodels.inference.field.neighbours import changes_along  # every fit imports this file, and few need that

    if not (structure := coarse.plates.layouts[name].structure).is_exact:
        sizes = policy.NEIGHBOURS[policy.NEIGHBOURS.index(structure.neighbours) :]
        yield from changes_along((resized(coarse, {name: size}) for size in sizes), name, draws, rng)


@frozen()
class _Information:
    """What the data say about the weights that were left out, in units of their prior's precision, added up."""

    expected: float
    """By the likelihood's curvature."""
    observed: float
    """By its slope, which is steeper if the data hold wiggles that the curve cannot follow."""


def _knots_needed(coarse: Model, name: str, posterior: Posterior, most: int, rng: np.random.Generator) -> int:
    basis = coarse.plates.layouts[name].structure
    if basis.count == len(basis.knots.places):
        return basis.count
    found = _information(coarse, resized(coarse, {name: max(4 * basis.count, most)}), name, posterior, rng)
    allowed = policy.MAX_LEFT_OUT_INFORMATION * math.sqrt(basis.count * basis.group_count)
    needed = basis.count
    if (excess := max(found.expected, found.observed) / allowed) > 1:
        # What is left out falls with the cube of the knots. The margin lets the next fit pass.
        needed = math.ceil(basis.count * min(policy.KNOTS_MARGIN * excess ** (1 / 3.5), 4))
    if coarse.functions[name].law.arguments["bend"].is_data:
        return needed
    return max(needed, _knots_for_missed_wiggles(coarse, name, posterior, most, rng))


def _knots_for_missed_wiggles(
    coarse: Model, name: str, posterior: Posterior, most: int, rng: np.random.Generator
) -> int:
    """Enough to follow the fastest wiggles that the data hold and the knots do not; 0 if there are none.

    A curve too coarse to follow the data can settle on a small bend, at which nothing finer seems to matter. So each
    doubling of the knots gets a score test, which leaves the prior out. If the rows pull on a random ripple of that
    size independently, the square of their total pull is on average the total of their squares.
    """
    unknown, basis = values_of(name), coarse.plates.layouts[name].structure
    factors = _reading(coarse, unknown)
    rows = sum(factor.work for factor in factors)
    # The ratio is at most the rows over the ripples, so finer ones could not pass.
    if (finest := min(most, int(rows / basis.group_count / policy.WIGGLES_MISSED))) <= basis.count:
        return 0
    finer = resized(coarse, {name: finest})
    wider, finer_factors = finer.plates.layouts[name].structure, _reading(finer, unknown)
    values = _some(posterior.values, int(np.clip(policy.CELLS_FOR_WIGGLES // rows, *policy.DRAWS_FOR_WIGGLES)))
    fitted = basis.same_curve(values[unknown].reshape(-1, basis.group_count, basis.width), wider)
    ripples, shares = wider.ripples()
    first, needed, plain = basis, 0, _by_row(factors, values)

    def ratios(band: slice) -> np.ndarray:
        weights = _with_weights_left_out(coarse, name, wider, values, rng).reshape(fitted.shape)
        # The draws of the weights left out bring the size of `bend`, and this factor that of what the knots leave out.
        probe = fitted + weights[..., band] @ ripples[band] / basis.count**2
        pulls = _by_row(finer_factors, {**values, unknown: probe.reshape(len(probe), -1)}) - plain
        return np.square(pulls.sum(axis=1)) / np.square(pulls).sum(axis=1)

    def is_pulled(band: slice, rounds: int) -> bool:
        found = np.concatenate([ratios(band) for _ in range(rounds)])
        chance = math.sqrt(2 / (shares[band].sum() * basis.group_count) + 2 / len(found))
        return bool(found.mean() > max(policy.WIGGLES_MISSED, 1 + policy.WIGGLES_BEYOND_CHANCE * chance))

    rounds = policy.DRAWS_FOR_WIGGLES[1] // len(plain)
    while first.count < finest:
        last = basis.resized(min(2 * first.count, finest))
        band = slice(first.width, last.width)
        # A false alarm costs a far finer fit, so one from few ripples is checked with the most.
        if is_pulled(band, 1) and (rounds < 2 or is_pulled(band, rounds)):
            needed = min(2 * last.count, most)  # with these alone, it could follow them too badly to gain by it
        first = last
    return needed


def _information(
    coarse: Model, finer: Model, name: str, posterior: Posterior, rng: np.random.Generator
) -> _Information:
    """From the log density with the further weights at 0, at a draw from their prior, and at its mirror image."""
    unknown, values = values_of(name), _some(posterior.values, policy.DRAWS_FOR_KNOTS)
    basis, wider = (own.plates.layouts[name].structure for own in (coarse, finer))
    drawn = _with_weights_left_out(coarse, name, wider, values, rng)
    fitted = basis.same_curve(values[unknown].reshape(-1, basis.width), wider).reshape(drawn.shape)
    plain = _log_density(_reading(coarse, unknown), values)
    one, other = (
        _log_density(_reading(finer, unknown), {**values, unknown: weights}) - plain
        for weights in (drawn, 2 * fitted - drawn)
    )
    if not np.isfinite(one + other).all():
        return _Information(math.inf, math.inf)
    return _Information(abs(float(np.mean(one + other))), float(np.mean(np.square(one - other)) / 4))


def _with_weights_left_out(
    coarse: Model, name: str, finer: Basis, values: Draws, rng: np.random.Generator
) -> np.ndarray:
    basis, function = coarse.plates.layouts[name].structure, coarse.functions[name]
    kept = values[values_of(name)].reshape(-1, basis.group_count, basis.width)
    bend = coarse.evaluator(coarse.plates[function.key], values)(function.law.arguments["bend"])
    from_prior = rng.standard_normal((*kept.shape[:2], finer.width))
    from_prior *= np.asarray(bend)[..., None]
    drawn = basis.refined(kept.reshape(-1, basis.width), finer, from_prior.reshape(-1, finer.width))
    return drawn.reshape(len(kept), -1)


def has_enough_neighbours(coarse: Model, finer: Model, posterior: Posterior) -> bool:
    """Whether importance weights carry the draws over to `finer`, where one GP has more neighbours, unmoved.

    They are tried with the GP's values held, which suits precise data, and with its standardised residuals held.
    """
    (name,) = (
        values_of(name)
        for name in coarse.functions
        if coarse.plates.layouts[name].structure is not finer.plates.layouts[name].structure
    )
    values = _some(posterior.values, policy.DRAWS_FOR_NEIGHBOURS)
    singles = np.hstack([values[own][:, : int(coarse.unknowns[own].key.is_single)] for own in coarse.fitted])
    before, after = (_log_density(model.prior_factors(name), values) for model in (coarse, finer))
    if _moves_nothing(after - before, singles):
        return True
    moved = np.vstack([_recoloured(coarse, finer, name, few) for few in _blocks(values, coarse.plate_of(name).size)])
    before, after = (_log_density(_reading(coarse, name), {**values, name: own}) for own in (values[name], moved))
    return _moves_nothing(after - before, singles)


def _recoloured(coarse: Model, finer: Model, name: str, values: Draws) -> np.ndarray:
    before, after = coarse.prior(name, values), finer.prior(name, values)
    assert isinstance(before, JointNormal) and isinstance(after, JointNormal)
    return after.coloured(before.whitened(values[name]))[0]


def _moves_nothing(logs: np.ndarray, singles: np.ndarray) -> bool:
    """Neither the evidence nor the mean of a single unknown, beyond what so few draws can tell."""
    if not np.std(logs) <= policy.MAX_LOG_WEIGHT_SD:
        return False
    weights, singles = Weights(logs), singles[:, singles.std(axis=0) > 0]
    log_mean, error = weights.log_mean
    shifts = weights.shares @ (singles - singles.mean(axis=0)) / singles.std(axis=0)
    return bool(np.abs([log_mean, *shifts]).max() <= policy.MAX_SHIFT_BY_NEIGHBOURS + 2 * error)


def _reading(model: Model, unknown: str) -> list[Factor]:
    """Hidden states are held at their draws, which can only overstate what the data say."""
    return [factor for factor in model.factors if unknown in factor.law.unknowns]


def _some(values: Draws, count: int) -> dict[str, np.ndarray]:
    return {name: draws[:: max(1, len(draws) // count)] for name, draws in values.items()}


def _blocks(values: Draws, width: int) -> list[Draws]:
    count, step = len(next(iter(values.values()))), max(1, CELLS_AT_ONCE // width)
    return [{name: draws[start : start + step] for name, draws in values.items()} for start in range(0, count, step)]


def _log_density(factors: list[Factor], values: Draws) -> np.ndarray:
    blocks = _blocks(values, sum(factor.work for factor in factors))
    logs = np.concatenate([sum(factor.log_density(few).sum(axis=-1) for factor in factors) for few in blocks])
    return np.where(logs > IMPOSSIBLE, logs, -np.inf)


def _by_row(factors: list[Factor], values: Draws) -> np.ndarray:
    """Log densities, as draws by the members of all the factors."""
    blocks = _blocks(values, sum(factor.work for factor in factors))
    return np.vstack([np.hstack([factor.log_density(few) for factor in factors]) for few in blocks])


def _too_rough(name: str, structure: Basis | Locations) -> str:
    if isinstance(structure, Basis):
        return (
            f"`{name}` needs more than the {structure.count} knots that it can have. Give `bend` a narrower prior, "
            "take out a cycle with a periodic Spline, or use a GP."
        )
    return (
        f"`{name}` could not be shown to be accurate with {_most(structure)} neighbours, which is the most. "
        "Use a rougher kernel, such as matern32, or round its columns to fewer locations."
    )


def with_fitted_neighbours(model: Model, posterior: Posterior) -> Model:
    return resized(model, posterior.diagnostics.get("neighbours", {}))


def _describe(posterior: Posterior, coarse: Model, names: list[str]) -> None:
    sizes = {}
    for name in names:
        structure = coarse.plates.layouts[name].structure
        if isinstance(structure, Basis):
            sizes[name] = f"{structure.count} knots"
        elif not structure.is_exact:
            sizes[name] = f"{structure.neighbours} neighbours"
            posterior.diagnostics.setdefault("neighbours", {})[name] = structure.neighbours
    if sizes:
        posterior.diagnostics["resolution"] = sizes
        posterior.reason += "".join(f" `{name}` was fitted with {size}." for name, size in sizes.items())
