"""Divides the continuous unknowns into hyperparameters and a field, and the density into Gaussian and other terms.

A Gaussian term is a Normal prior or likelihood that is quadratic in the field. The hyperparameters are the unknowns
that would spoil that: sds, correlations, ranges. Every other unknown is in the field, whatever its own prior.
"""

from dataclasses import replace

import numpy as np

from bayesmodels.arrays import Array, Symbol, broadcast, shape_of, total
from bayesmodels.catalog.choices import Exactly
from bayesmodels.catalog.joint import JointNormal
from bayesmodels.catalog.numerics import LOG_2PI
from bayesmodels.catalog.positive import LogNormal
from bayesmodels.catalog.real import Flat, Normal
from bayesmodels.elimination.least_squares import LeastSquares
from bayesmodels.elimination.plan import FEW_GROUPS, Plan
from bayesmodels.elimination.structure import as_normal, normal_parts
from bayesmodels.inference import policy
from bayesmodels.inference.field.linear import is_linear
from bayesmodels.model.evaluate import Values
from bayesmodels.model.factors import Factor
from bayesmodels.model.variables import Unknown
from bayesmodels.records import frozen


@frozen(eq=False)
class Term:
    """Its log density is `log_normaliser` less half the sum of the squared `residuals`."""

    name: str
    residuals: Array
    log_normaliser: Array


@frozen(eq=False)
class Partition:
    whole: Plan
    """With every unknown centred."""
    leaves: dict[str, Symbol]
    """Each free unknown's coordinates, in which the `terms` are written."""
    hyper: list[str]
    terms: list[Term]

    @property
    def field(self) -> list[str]:
        return [name for name in self.leaves if name not in self.hyper]

    def coordinates(self, names: list[str]) -> np.ndarray:
        return np.r_[np.zeros(0, int), *(self.whole.slices[name] for name in names)]

    @property
    def rest(self) -> Plan:
        """The plan without the Gaussian terms."""
        names = frozenset(term.name for term in self.terms)
        factors = [factor for factor in self.whole.factors if plain(factor).name not in names]
        return replace(self.whole, factors=factors, without_prior=names.intersection(self.leaves))


def partitions(plan: Plan) -> list[Partition]:
    """Those that the sampler can use, the better first: with Normal outcomes among the Gaussian terms, and without."""
    plan = replace(plan, centrings={})
    normal = {unknown.name for unknown in plan.free if _has_normal_prior(plan, unknown)}
    found = _partitions(plan, normal)
    # Only the field is constrained. A hyperparameter that adds up to 0 must be read through its own transform.
    if centred := {name for own in found for name in own.hyper if sums_to_zero(plan, name) is not None}:
        return _partitions(plan, normal - centred)
    return found


def sums_to_zero(plan: Plan, name: str) -> np.ndarray | None:
    prior = plan.model.priors[name]
    return prior.sums_to_zero if isinstance(prior, JointNormal) else None


def _partitions(plan: Plan, normal: set[str]) -> list[Partition]:
    """The priors of the unknowns in `normal` may become Gaussian terms."""
    leaves = {unknown.name: Symbol("coordinates", (), plan.model.plate_of(unknown.name).shape) for unknown in plan.free}
    flat, values = replace(plan, without_prior=frozenset(normal)), dict[str, Array]()
    for unknown in plan.free:
        values[unknown.name] = flat.transform(unknown, values).constrain(leaves[unknown.name])[0]
    priors = {name: _terms(plan.model.prior_factors(name), values) for name in normal}
    effects = {id(leaves[u.name]) for u in plan.free if _are_effects(plan, u)}
    outcomes = [factor for factor in map(plain, plan.factors) if normal_parts(factor.law)]
    likelihood = _terms([plan.model.likelihood(factor.name) for factor in outcomes], values)
    likelihood = [term for term in likelihood if is_linear(term.residuals, effects)]
    found = [_divided(plan, leaves, priors, terms) for terms in ([likelihood, []] if likelihood else [[]])]
    return list(filter(_is_usable, found))


def _divided(plan: Plan, leaves: dict[str, Symbol], priors: dict[str, list[Term]], terms: list[Term]) -> Partition:
    """From the data upwards, an unknown joins the field if every term so far stays quadratic."""
    field, hyper = set[int](), list[str]()
    for name in _children_first(plan):
        joined = field | {id(leaves[name])}
        if not all(is_linear(term.residuals, joined) for term in terms):
            hyper.append(name)
            continue
        field = joined
        if name in priors and all(is_linear(term.residuals, field) for term in priors[name]):
            terms = terms + priors[name]
    return Partition(plan, leaves, [name for name in leaves if name in hyper], terms)


def _children_first(plan: Plan) -> list[str]:
    """And otherwise the largest first, so that of two unknowns that are multiplied, the smaller is left out."""
    waiting, order = sorted(plan.free, key=lambda unknown: -plan.model.plate_of(unknown.name).size), []
    while waiting:
        parents = {parent for unknown in waiting for parent in unknown.parents - {unknown.name}}
        waiting.remove(ready := next((unknown for unknown in waiting if unknown.name not in parents), waiting[0]))
        order.append(ready.name)
    return order


def _is_usable(partition: Partition) -> bool:
    """Many effects with some other prior would make a funnel with that prior's scale, which nothing here removes."""
    plan, gaussian = partition.whole, {term.name for term in partition.terms}
    field = [plan.model.unknowns[name] for name in partition.field]
    if any(_are_effects(plan, unknown) and unknown.name not in gaussian for unknown in field):
        return False
    is_small = len(partition.coordinates(partition.hyper)) <= policy.MAX_HYPERPARAMETERS
    return is_small and any(not unknown.key.is_single and unknown.name in gaussian for unknown in field)


def _are_effects(plan: Plan, unknown: Unknown) -> bool:
    if unknown.starts or isinstance(plan.model.priors[unknown.name], JointNormal):
        return True
    is_many = plan.model.plate_of(unknown.name).size > FEW_GROUPS
    return is_many and not unknown.parents.isdisjoint(plan.slices)


def _has_normal_prior(plan: Plan, unknown: Unknown) -> bool:
    if unknown.ordered or plan.has_prior_in_step(unknown):
        return False
    if unknown.starts:
        return all(law.family in (Normal, Exactly, Flat) for law in unknown.laws)
    return isinstance(plan.model.priors[unknown.name], Normal | LogNormal | JointNormal)


def _terms(factors: list[Factor], values: Values) -> list[Term]:
    return [_term(factor, values) for factor in factors if factor.law.family not in (Exactly, Flat)]


def _term(factor: Factor, values: Values) -> Term:
    evaluate, size = factor.evaluator(values), factor.plate.size
    law, value = evaluate(factor.law), evaluate(factor.value)
    if isinstance(law, JointNormal):
        residuals, log_normaliser = law.standardised(value)
        return Term(factor.name, residuals, total(log_normaliser))
    normal, value, log_slope = as_normal(law, value)
    log_normaliser = _sum(-np.log(normal.sd) - LOG_2PI / 2, size)
    if factor.is_likelihood:  # a log-Normal prior is taken as the density of its coordinate, which is the log
        log_normaliser = log_normaliser + _sum(log_slope, size)
    return Term(factor.name, broadcast(value - normal.mean, (size,)) / normal.sd, log_normaliser)


def _sum(array: Array, size: int) -> Array:
    return total(array) if shape_of(array) == (size,) else np.float64(size) * array


def plain(factor: Factor | LeastSquares) -> Factor:
    return factor.factor if isinstance(factor, LeastSquares) else factor
