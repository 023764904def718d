"""Finds the noise scales under which a chain could pass through every one of its rows.

With one row at each step, the joint density then rises without limit as the noise goes to 0. That spike holds no mass,
but every climb ends on it. It is not there if the chain is standardised by a precision that follows the noise.
"""

from collections.abc import Callable

import numpy as np

from bayesmodels.arrays import Array, group_sum, is_known
from bayesmodels.catalog.real import Cauchy, Laplace, Logistic, Normal, StudentT
from bayesmodels.elimination.plan import Plan
from bayesmodels.elimination.structure import is_linear, slope
from bayesmodels.elimination.transforms import NoisyRows
from bayesmodels.model.evaluate import Values
from bayesmodels.model.expr import walk
from bayesmodels.model.factors import Factor
from bayesmodels.model.model import Model
from bayesmodels.model.plate_keys import Of
from bayesmodels.model.variables import Unknown

SEARCH_STEPS = 150
"""Each doubles or halves a stride, so they span any unit that data come in."""
FINE_SAG, BROAD_SAG = 1e-5, 0.2
"""The log density that a stride loses to both sides together: where a peak is placed, and where it is measured."""
WIDENINGS = 18
"""The doublings that take a stride from one to the other, even at a kink."""


def noise_coordinates(plan: Plan, point: np.ndarray) -> list[int]:
    chains = [unknown for unknown in plan.free if unknown.starts]
    values = plan.constrain(point[None]) if chains else {}
    noises = {rows.noise for chain in chains for rows in noisy_rows(plan, chain, values).values()}
    return sorted(plan.slices[name].start for name in noises | spiked_noises(plan))


def spiked_noises(plan: Plan) -> set[str]:
    """Those under which a curve, a surface or many effects could do the same. Its spike stays, so they stay held."""
    model, names = plan.model, set[str]()
    for name, outcome in model.outcomes.items():
        rows = model.plate_of(name).size
        pliant = {own for own in outcome.law.unknowns & plan.slices.keys() if _is_pliant(model, own, rows)}
        sizes = sum(model.plate_of(own).size for own in outcome.law.unknowns)
        if pliant and sizes >= rows and not _is_discrete(model.likelihood(name), model):
            others = (own for own in outcome.law.inner.arguments.values() if own.unknowns.isdisjoint(pliant))
            names.update(*(argument.unknowns for argument in others))
    return {unknown.name for unknown in plan.free if unknown.name in names and _is_scale(plan, unknown)}


def _is_pliant(model: Model, name: str, rows: int) -> bool:
    """Normal effects would be integrated out, or be a field. A lasso's are neither."""
    unknown = model.unknowns[name]
    if model.is_process(name) or (unknown.key.kind is Of.ENTRIES and unknown.law.family is Laplace):
        return True
    if not unknown.parents or unknown.key.is_single or unknown.starts:
        return False
    is_one_a_row = model.plate_of(name).size >= rows > 1
    if unknown.law.family is Normal:
        return is_one_a_row and unknown.key.kind is Of.ENTRIES
    return is_one_a_row or unknown.law.family in (Laplace, Logistic, StudentT, Cauchy)


def _is_discrete(factor: Factor, model: Model) -> bool:
    return bool(factor.evaluator(model.placeholders())(factor.law).discrete)


def noisy_rows(plan: Plan, chain: Unknown, values: Values) -> dict[str, NoisyRows]:
    """By outcome."""
    if not chain.starts or chain.name not in plan.centrings:
        return {}
    factors = {name: plan.model.likelihood(name) for name in plan.model.outcomes}
    found = {name: _of_factor(plan, factor, chain.name, values) for name, factor in factors.items()}
    return {name: rows for name, rows in found.items() if rows}


def own_peaks(plan: Plan, chain: str, values: Values) -> tuple[np.ndarray, np.ndarray]:
    """Where each step's own rows would put it, and with what precision."""
    start, factors = values[chain][0], map(plan.model.likelihood, plan.model.outcomes)
    own = [(f, members) for f in factors if f.unknowns <= values.keys() and (members := f.member_of(chain)) is not None]

    def log_density(x: np.ndarray) -> np.ndarray:
        parts = (group_sum(factor.log_density({**values, chain: x}), members, len(start)) for factor, members in own)
        return sum(parts, np.zeros(x.shape))

    peak, _, precision = _peaks(log_density, start)
    return peak, precision


def _of_factor(plan: Plan, factor: Factor, chain: str, values: Values) -> NoisyRows | None:
    members = factor.member_of(chain)
    if members is None or np.bincount(members).max() > 1 or not factor.unknowns <= values.keys():
        return None
    order = [unknown.name for unknown in chains_last(plan)]
    if max(factor.unknowns, key=order.index) != chain:
        return None
    scales = [unknown.name for unknown in plan.free if unknown.name in factor.unknowns and _is_scale(plan, unknown)]
    if not scales or factor.evaluator(values)(factor.law).discrete:
        return None
    start = values[chain][0]

    def peaks(changed: Values) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return _peaks(
            lambda x: group_sum(factor.log_density({**values, **changed, chain: x}), members, len(start)), start
        )

    peak, height, precision = peaks({})
    if not (has_peak := precision > 0).any():
        return None
    for name in scales:
        # A density's height goes as the root of its precision.
        rise = np.median((peaks({name: values[name] / 2})[1] - height)[has_peak])
        if np.isfinite(rise) and (power := float(np.round(-2 * rise / np.log(2)))):
            following = _following(peak, factor, chain, members, values)
            return NoisyRows(following, precision / values[name].item() ** power, name, power)
    return None


def _following(
    peak: np.ndarray, factor: Factor, chain: str, members: np.ndarray, at: Values
) -> Callable[[Values], Array]:
    """The peak, as it gives way to the other terms of a linear predictor that the chain is added into."""
    nodes = (node for node in walk(factor.law, inline_only=True) if chain in node.unknowns and not node.variables)
    predictor = next(node for node in nodes if is_linear(node, {chain}))
    multiplier = slope(predictor, chain).constant
    if not multiplier or predictor.unknowns == {chain}:
        return lambda values: peak

    def offset(values: Values) -> Array:
        others = factor.evaluator({**values, chain: np.float64(0)})(predictor)
        return group_sum(others / multiplier, members, len(peak))

    whole = peak + offset(at)[0]
    return lambda values: whole - offset(values)


def chains_last(plan: Plan) -> list[Unknown]:
    """The free unknowns, with chains and what rests on them last, so that a chain's coordinates can follow the rest."""
    unknowns = plan.model.unknowns
    return sorted(plan.free, key=lambda u: any(unknowns[name].starts for name in plan.model.ancestors({u.name})))


def _is_scale(plan: Plan, unknown: Unknown) -> bool:
    lower = plan.model.priors[unknown.name].bounds()[0]
    return unknown.key.is_single and is_known(lower) and bool(np.all(lower >= 0))


def _peaks(log_density: Callable[[np.ndarray], np.ndarray], x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The place, height and precision of each member's peak, by a pattern search. With no peak, the precision is 0."""
    start, stride, moves = x, np.ones(len(x)), np.array([0.0, -1.0, 1.0])

    def around() -> tuple[np.ndarray, np.ndarray]:
        logs = np.nan_to_num(log_density(x + stride * moves[:, None]), nan=-np.inf, neginf=-np.inf)
        return logs, 2 * logs[0] - logs[1] - logs[2]

    for _ in range(SEARCH_STEPS):
        logs, sag = around()
        move = moves[logs.argmax(axis=0)]
        is_found, is_wide = (move == 0) & (sag > FINE_SAG / 10) & (sag < FINE_SAG), (move == 0) & (sag >= FINE_SAG)
        if is_found.all():
            break
        x, stride = x + move * stride, stride * np.select([is_found, is_wide], [1, 0.5], 2)
    # The curvature is taken over most of an sd, since a peak may be a kink.
    for _ in range(WIDENINGS):
        stride = np.where(sag < BROAD_SAG, 2 * stride, stride)
        logs, sag = around()
    has_peak = is_found & np.isfinite(sag) & (logs[0] - logs[1:].max(axis=0) > BROAD_SAG / 10)
    return np.where(has_peak, x, start), logs[0], np.where(has_peak, sag / stride**2, 0)
