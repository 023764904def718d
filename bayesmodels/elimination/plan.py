"""The Plan: which unknowns stay free, the steps that eliminate the others, and the factors in their cheapest form."""

from dataclasses import field, replace
from functools import cached_property
from typing import cast

import numpy as np

from bayesmodels.arrays import Array, broadcast, is_known
from bayesmodels.catalog import Family
from bayesmodels.catalog.bounded import Uniform
from bayesmodels.catalog.choices import Exactly
from bayesmodels.catalog.joint import JointNormal
from bayesmodels.catalog.positive import LogFlat, LogNormal
from bayesmodels.catalog.real import Flat, Laplace, Normal
from bayesmodels.elimination.conjugate import Conjugate
from bayesmodels.elimination.discrete import discrete_steps
from bayesmodels.elimination.ends import UNBOUNDED, Bounds, bounds_from_data
from bayesmodels.elimination.far_peaks import past_far_peaks
from bayesmodels.elimination.gaussian import Gaussian
from bayesmodels.elimination.joint import JointTransform
from bayesmodels.elimination.kalman import Kalman
from bayesmodels.elimination.least_squares import LeastSquares
from bayesmodels.elimination.paths import Path, PathTransform
from bayesmodels.elimination.quadrature import Quadrature
from bayesmodels.elimination.step import Step
from bayesmodels.elimination.structure import arguments_of, has_curve, is_link_of_linear, is_single_peaked, multipliers
from bayesmodels.elimination.summed import Summed
from bayesmodels.elimination.tangents import TangentTransform
from bayesmodels.elimination.transforms import Centring, Transform, Uncusped
from bayesmodels.model.evaluate import Values
from bayesmodels.model.expr import Law
from bayesmodels.model.factors import Factor
from bayesmodels.model.model import Model
from bayesmodels.model.plate_keys import Of
from bayesmodels.model.variables import Unknown
from bayesmodels.records import frozen

FEW_GROUPS = 12
"""Up to this many effects with fixed priors, and no unknown scale, are as cheap to fit as to integrate out."""
MAX_FREE_WITH_QUADRATURE = 30
MAX_STATES_WITH_QUADRATURE = 4
"""Each state has nodes of its own. With more, as for a count, it is cheaper to sample the effects."""

type Integrators = tuple[type[Conjugate | Gaussian | Kalman | Quadrature], ...]

EVERY_INTEGRATOR: Integrators = (Kalman, Gaussian, Quadrature)


@frozen(eq=False)
class Plan:
    model: Model
    free: list[Unknown]
    steps: list[Step]
    factors: list[Factor | LeastSquares]
    """The likelihood outside the steps."""
    centrings: dict[str, Centring] = field(default_factory=dict)
    paths: dict[str, Path] = field(default_factory=dict)
    """The free unknowns that are chains."""
    bounds: dict[str, Bounds] = field(default_factory=dict)
    """Those that the data set."""
    jacobian: bool = True
    without_prior: frozenset[str] = frozenset()
    """Unknowns that are flat in their coordinates, since the method adds their Gaussian priors itself."""

    @cached_property
    def slices(self) -> dict[str, slice]:
        """Each free unknown's place in a point of the unbounded space."""
        ends = np.cumsum([0, *(self.model.plate_of(unknown.name).size for unknown in self.free)]).tolist()
        return {unknown.name: slice(start, stop) for unknown, start, stop in zip(self.free, ends, ends[1:])}

    @property
    def size(self) -> int:
        return max((place.stop for place in self.slices.values()), default=0)

    @cached_property
    def coordinates(self) -> list[str]:
        """As users know them: a hidden part goes by the name of the whole."""
        return [label for u in self.free for label in self.model.plate_of(u.name).names(u.part_of or u.name)]

    @cached_property
    def work(self) -> int:
        """Roughly, the cells that one evaluation passes over."""
        return self.size + sum(part.work for part in [*self.factors, *self.steps])

    @cached_property
    def eliminated(self) -> set[str]:
        return {name for step in self.steps for name in step.eliminated}

    def has_prior_in_step(self, unknown: Unknown) -> bool:
        return not unknown.parents.isdisjoint(self.eliminated)

    def chain_priors(self, unknown: Unknown) -> list[Factor]:
        """The factors of a free chain's prior that no step holds."""
        if unknown.name in self.without_prior:
            return []
        factors = (statement.factor for statement in self.paths[unknown.name].statements if statement.bounded)
        return [factor for factor in factors if factor.unknowns.isdisjoint(self.eliminated)]

    def law(self, unknown: Unknown, values: Values) -> Family:
        """Its prior; or only its bounds, if its density is among the factors."""
        if unknown.starts:
            return Flat()
        if unknown.name in self.without_prior:
            return LogFlat() if unknown.law.family is LogNormal else Flat()
        if not self.has_prior_in_step(unknown):
            return self.model.prior(unknown.name, values)
        lower, upper = self.model.priors[unknown.name].bounds()
        if not is_known(lower, upper):
            raise unknown.law.error(f"the bounds of `{unknown.name}` cannot rest on a discrete unknown.")
        return Uniform(lower=lower, upper=upper)

    def transform(self, unknown: Unknown, values: Values) -> Transform | PathTransform | JointTransform:
        if unknown.starts:
            centring = self.centrings.get(unknown.name)
            kind = TangentTransform if centring and centring.anchor is not None else PathTransform
            return kind(self.paths[unknown.name], dict(values), centring and centring.given(values))
        return self.joint_transform(unknown, values) or self.transform_under(unknown, self.law(unknown, values))

    def joint_transform(self, unknown: Unknown, values: Values) -> JointTransform | None:
        """For members that are jointly Normal, unless their values are their coordinates."""
        if not issubclass(unknown.law.family, JointNormal):
            return None
        law = self.model.priors[unknown.name] if self.has_prior_in_step(unknown) else self.law(unknown, values)
        is_whitened = unknown.name in self.centrings
        is_moved = isinstance(law, JointNormal) and (is_whitened or law.sums_to_zero is not None)
        return JointTransform(cast(JointNormal, law), is_whitened) if is_moved else None

    def transform_under(self, unknown: Unknown, law: Family) -> Transform:
        has_own_transform = unknown.starts or issubclass(unknown.law.family, JointNormal)
        centring = None if has_own_transform else self.centrings.get(unknown.name)
        if centring and type(law) is Laplace and unknown.name not in self.bounds:
            return Uncusped(law, centring)
        return Transform(law, centring, unknown.ordered, self.bounds.get(unknown.name, UNBOUNDED))

    def constrain(self, points: np.ndarray) -> dict[str, np.ndarray]:
        """The free unknowns, each as draws by members, from points in rows."""
        values: dict[str, Array] = {}
        for unknown in self.free:
            values[unknown.name] = self.transform(unknown, values).constrain(points[:, self.slices[unknown.name]])[0]
        return values

    def unconstrain(self, values: Values) -> np.ndarray:
        parts = [self.transform(unknown, values).unconstrain(values[unknown.name]) for unknown in self.free]
        return np.hstack([broadcast(part, values[u.name].shape) for u, part in zip(self.free, parts)])

    def refined(self) -> "Plan | None":
        """The plan with every approximate step made more accurate; None if one cannot be."""
        steps = [step if step.is_exact else step.refined() for step in self.steps]
        return replace(self, steps=[step for step in steps if step]) if all(steps) else None

    def past_far_peaks(self, points: np.ndarray, rng: np.random.Generator) -> "Plan":
        free = self.constrain(points)
        return replace(self, steps=[past_far_peaks(step, self.model, free, len(points), rng) for step in self.steps])

    @property
    def is_exact(self) -> bool:
        return all(step.is_exact for step in self.steps)

    @property
    def has_optional_step(self) -> bool:
        return any(step.is_optional for step in self.steps)

    @cached_property
    def is_single_peaked(self) -> bool:
        """Whether there can be only one mode: a concave likelihood under Normal or flat priors."""
        is_plain = all(u.law.family in (Normal, Flat, Uniform) and not u.parents for u in self.free)
        laws = (outcome.law for outcome in self.model.outcomes.values())
        return is_plain and not self.steps and all(is_single_peaked(law, set(self.slices)) for law in laws)

    @cached_property
    def laws(self) -> list[Law]:
        """Those in which a predictor can stand: the outcomes', then those of hidden states and group effects."""
        return [*(outcome.law for outcome in self.model.outcomes.values()), *self._latent_laws]

    @cached_property
    def _latent_laws(self) -> list[Law]:
        unknowns = (self.model.unknowns[name] for name in self.model.fitted)
        return [law for u in unknowns if u.parents and not u.key.is_single for law in u.laws]

    @cached_property
    def is_nonlinear(self) -> bool:
        """Whether some law is more than linear predictors through links, which makes further modes likely."""
        names = set(self.slices)
        of_outcomes = arguments_of(outcome.law for outcome in self.model.outcomes.values())
        if not all(is_link_of_linear(argument, names) for argument in of_outcomes):
            return True
        return any(has_curve(argument, names) for argument in arguments_of(self._latent_laws))

    def is_curved_in(self, name: str) -> bool:
        return any(has_curve(argument, {name}) for argument in arguments_of(self.laws))


def check_summable(model: Model) -> None:
    with np.errstate(all="ignore"):
        discrete_steps(model, _discrete(model), model.factors)


def _discrete(model: Model) -> list[str]:
    return [name for name in model.fitted if model.priors[name].discrete]


def make_plan(model: Model, integrators: Integrators = (), plain: bool = False) -> Plan:
    """Discrete unknowns are always summed out. A `plain` plan keeps every row and every other unknown."""
    discrete = _discrete(model)
    factors = [factor for factor in model.factors if factor.name in discrete or factor.law.family is not Exactly]
    steps = discrete_steps(model, discrete, factors)
    if continuous := _continuous_step(model, factors, steps, integrators):
        steps = [*(step for step in steps if step not in continuous.inner), continuous]
    eliminated = {name for step in steps for name in step.eliminated}
    outside: list[Factor | LeastSquares] = []
    for factor in (factor for factor in factors if factor.is_likelihood and factor.unknowns.isdisjoint(eliminated)):
        outside.append(factor if plain else LeastSquares.of(factor, model) or factor.merged())
    if not plain:
        steps = [step.with_factors(Factor.merged) for step in steps]
    free = [model.unknowns[name] for name in _free_names(model, eliminated, plain)]
    paths = {u.name: Path(model, u.name) for u in free if u.starts}
    plan = Plan(model, free, steps, outside, paths=paths, bounds={} if plain else bounds_from_data(model))
    plan = replace(plan, centrings={u.name: _non_centred(plan, u) for u in free if _can_be_centred(plan, u)})
    if any(step.is_discrete and not step.is_exact for step in steps):
        values = plan.constrain(np.full((1, plan.size), 0.1))
        steps = [step.started_at(values) if step.is_discrete and not step.is_exact else step for step in steps]
    return replace(plan, steps=steps)


def _free_names(model: Model, eliminated: set[str], plain: bool) -> list[str]:
    """What rests on a summed unknown without bearing on the data has no place even in a plain plan."""

    def is_free(name: str) -> bool:
        if name in model.fitted:
            return name not in eliminated
        is_summable_chain = bool(model.unknowns[name].starts) and model.priors[name].discrete
        return plain and not is_summable_chain and eliminated.isdisjoint(model.ancestors({name}))

    return list(filter(is_free, model.unknowns))


def _can_be_centred(plan: Plan, unknown: Unknown) -> bool:
    if issubclass(unknown.law.family, JointNormal):
        return not plan.has_prior_in_step(unknown)
    if not unknown.parents or unknown.ordered or plan.has_prior_in_step(unknown):
        return False
    if unknown.starts:
        return any(s.line and s.factor.law is unknown.law for s in plan.paths[unknown.name].statements)
    return plan.model.priors[unknown.name].location_scale() is not None


def _non_centred(plan: Plan, unknown: Unknown) -> Centring:
    shape = plan.model.plate_of(unknown.name).shape
    return Centring(np.zeros(shape), np.zeros(shape))


def _continuous_step(model: Model, factors: list[Factor], summed: list[Step], integrators: Integrators) -> Step | None:
    """What can be integrated out: a Normal chain, the largest set of Normal effects on one plate, or conjugate ones."""
    # A chain's step that is given with `=` has no factor, and needs the values of what it reads.
    given = {name for factor in model.factors if factor.law.family is Exactly for name in factor.law.unknowns}
    busy = given.union(*map(_read_by, summed))
    unknowns = [model.unknowns[name] for name in model.fitted]
    sizes = {u.name: model.plate_of(u.name).size for u in unknowns if not model.priors[u.name].discrete}
    for chain in (u for u in unknowns if u.starts and u.name not in busy and Kalman in integrators and len(sizes) > 1):
        own = [factor for factor in factors if chain.name in factor.unknowns]
        if Kalman.applies(path := Path(model, chain.name), own):
            return Kalman([chain.name], model.groups_of(chain.key), own, path)
    effects = [
        u
        for u in unknowns
        if (u.key.indices or u.key.kind is Of.GAPS) and u.law.family is Normal and not u.starts and u.name not in given
    ]
    effects = [u for u in effects if all(f.member_of(u.name) is not None for f in factors if u.name in f.unknowns)]
    for key in sorted(dict.fromkeys(u.key for u in effects), key=lambda key: -model.plates[key].size):
        on_plate = [u for u in effects if u.key == key]
        members = [u for u in on_plate if u.name not in busy] or on_plate
        names = [u.name for u in members]
        inner = tuple(step for step in summed if not _read_by(step).isdisjoint(names))
        if inner and not _can_wrap(inner, members):
            continue
        states = [name for step in inner for name in step.names]
        own = [factor for factor in factors if not factor.unknowns.isdisjoint(names + states)]
        left = sum(size for name, size in sizes.items() if name not in names)
        scales = multipliers((factor.law for factor in own), set(names)).intersection(sizes)
        is_small = model.plates[key].size <= FEW_GROUPS and not (scales or any(u.parents for u in members))
        has_children = any(not factor.is_likelihood and factor.name not in names + states for factor in own)
        if is_small or not left or has_children or not all(_reads_one_member(f, names + states) for f in own):
            continue
        if Gaussian in integrators and not inner and Gaussian.applies(names, own):
            return Gaussian(names, model.plates[key], own)
        if Quadrature in integrators and Quadrature.applies(names, own) and left <= MAX_FREE_WITH_QUADRATURE:
            return Quadrature(names, model.plates[key], [f for f in own if f.unknowns.isdisjoint(states)], inner=inner)
    for unknown in (u for u in unknowns if Conjugate in integrators and u.name not in busy):
        own = [factor for factor in factors if unknown.name in factor.unknowns]
        if Conjugate.applies(unknown, own) and all(f.member_of(unknown.name) is not None for f in own):
            return Conjugate([unknown.name], model.plates[unknown.key], own)
    return None


def _read_by(outer: Step) -> set[str]:
    return {name for step in outer.nested() for factor in step.factors for name in factor.unknowns}


def _can_wrap(steps: tuple[Step, ...], effects: list[Unknown]) -> bool:
    """Whether they are one plain sum on the effects' own plate, of states that the effects' priors do not rest on."""
    step, *others = steps
    if others or step.inner or not (isinstance(step, Summed) and step.is_exact):
        return False
    is_few = step.joint.count <= MAX_STATES_WITH_QUADRATURE
    return is_few and all(u.key == step.plate.key and u.parents.isdisjoint(step.names) for u in effects)


def _reads_one_member(factor: Factor, names: list[str]) -> bool:
    first, *others = (factor.positions(ref.at) for ref in factor.refs if ref.name in names)
    return all(np.array_equal(first, other) for other in others)
