"""Log densities at each draw: of each unit of the data, and of the priors."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from bayesmodels.catalog.choices import Exactly
from bayesmodels.catalog.numerics import IMPOSSIBLE
from bayesmodels.elimination.kalman import Kalman
from bayesmodels.elimination.plan import EVERY_INTEGRATOR, Plan, make_plan
from bayesmodels.elimination.step import Step
from bayesmodels.model.factors import Factor
from bayesmodels.model.model import Model
from bayesmodels.model.plate_keys import Of
from bayesmodels.model.variables import Outcome
from bayesmodels.records import frozen
from bayesmodels.results.draws import CELLS_AT_ONCE, Draws, count_of, few_at_a_time, plate_blocks


@frozen(eq=False)
class RowUnits:
    """What is left out at once: a row of one outcome."""

    factor: Factor
    others: tuple[str, ...] = ()
    """The further classes of a Multinomial, whose first has the density of the whole row."""

    @property
    def name(self) -> str:
        return self.factor.name

    @property
    def size(self) -> int:
        return self.factor.plate.size

    @property
    def work(self) -> int:
        return self.size

    @property
    def eliminated(self) -> list[str]:
        return []

    @property
    def words(self) -> str:
        return f"{self.size:,} rows of `{', '.join((self.name, *self.others))}`"

    def members(self) -> dict[str, np.ndarray]:
        """For each outcome, the position among these units of each of its observations."""
        return dict.fromkeys((self.name, *self.others), np.arange(self.size))

    def log_likelihood(self, values: Draws, chosen: np.ndarray | slice = slice(None)) -> Iterator[np.ndarray]:
        """Draws by units, in successive blocks of the units."""
        count = count_of(values)
        for _, plate in plate_blocks(self.factor.plate.part(chosen), count):
            with np.errstate(all="ignore"):
                logs = replace(self.factor, plate=plate).log_density(values)
            yield np.broadcast_to(np.where(logs > IMPOSSIBLE, logs, -np.inf), (count, plate.size))


@frozen(eq=False)
class GroupUnits:
    """Or a whole group that has data, with its hidden states integrated out."""

    name: str
    step: Step

    @cached_property
    def groups(self) -> np.ndarray:
        return np.unique(np.concatenate(list(self.step.likelihood_units().values())))

    @property
    def size(self) -> int:
        return len(self.groups)

    @property
    def work(self) -> int:
        return self.step.work

    @property
    def eliminated(self) -> list[str]:
        return self.step.eliminated

    @property
    def words(self) -> str:
        return f"{self.size:,} levels of `{' by '.join(self.step.plate.key.indices)}`"

    def members(self) -> dict[str, np.ndarray]:
        return {name: np.searchsorted(self.groups, units) for name, units in self.step.likelihood_units().items()}

    def log_likelihood(self, values: Draws, chosen: np.ndarray | slice = slice(None)) -> Iterator[np.ndarray]:
        wanted = self.groups[chosen]
        for groups in np.array_split(wanted, -(-len(wanted) * count_of(values) // (8 * CELLS_AT_ONCE))):
            part = self.step.within(groups)
            with np.errstate(all="ignore"):
                logs = np.vstack([_integrated(part, few)[:, groups] for few in few_at_a_time(values, part.work)])
            yield np.where(logs > IMPOSSIBLE, logs, -np.inf)


type Units = RowUnits | GroupUnits


def shared_log_likelihoods(
    units: list[Units], shared: np.ndarray, values: Draws
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Block by block: the numbers of some shared units, and their log likelihoods as draws by units."""
    count, start = shared.max() + 1, 0
    sums = None if count == len(shared) else np.zeros((count, count_of(values)))
    for unit in units:
        for block in unit.log_likelihood(values):
            numbers = shared[start : start + block.shape[1]]
            start += len(numbers)
            if sums is None:
                yield numbers, block
            else:
                np.add.at(sums, numbers, block.T)
    if sums is not None:
        yield np.arange(count), sums.T


def _integrated(step: Step, values: Draws) -> np.ndarray:
    logs = step.integrate({name: array for name, array in values.items() if name not in step.eliminated})[0]
    return np.broadcast_to(logs.reshape(-1, step.plate.size), (count_of(values), step.plate.size))


def units_of(model: Model, values: Draws) -> list[Units]:
    """Groups are the units if they have hidden states or chains, or if each is one row, which fits its own unknown."""
    with np.errstate(all="ignore"):
        plan = make_plan(model, EVERY_INTEGRATOR, plain=True)
    steps = [step.covering(values) for outer in plan.steps for step in _of_groups(outer) if _is_unit(step)]
    grouped = {name for step in steps for name in step.likelihood_units()}
    groups: list[Units] = [GroupUnits(model.dimension(step.plate.key), step) for step in steps]
    firsts = (o for o in model.outcomes.values() if o.name == o.columns[0] and o.name not in grouped)
    return groups + [RowUnits(model.likelihood(o.name), _other_classes(model, o)) for o in firsts]


def _other_classes(model: Model, outcome: Outcome) -> tuple[str, ...]:
    return tuple(name for name in outcome.columns[1:] if name in model.outcomes)


def _of_groups(step: Step) -> list[Step]:
    """A single discrete number is a parameter like any other, so the steps inside it take its place."""
    return [own for inner in step.inner for own in _of_groups(inner)] if step.is_parameter else [step]


def _is_unit(step: Step) -> bool:
    if not step.plate.key.indices or any(inner.plate.key.kind is Of.GAPS for inner in step.nested()):
        return False
    units = step.likelihood_units().values()
    is_history = isinstance(step, Kalman) and step.plate.size > 1
    has_states = any(own.is_discrete for own in step.nested())
    return bool(units) and (has_states or is_history or all(len(np.unique(own)) == len(own) for own in units))


def log_priors(model: Model, values: Draws, names: list[str]) -> dict[str, np.ndarray]:
    """For each of `names`, its log prior density at each draw."""
    result = {}
    for name in names:
        factors = [factor for factor in model.prior_factors(name) if factor.law.family is not Exactly]
        own = {used: values[used] for used in (name, *model.unknowns[name].parents)}
        with np.errstate(all="ignore"):
            blocks = few_at_a_time(own, model.plate_of(name).size)
            logs = np.concatenate([sum(f.log_density(few).sum(axis=-1) for f in factors) for few in blocks])
        result[name] = np.where(logs > IMPOSSIBLE, logs, -np.inf)
    return result


def top_level(model: Model) -> list[str]:
    """The fitted unknowns whose priors are the user's own beliefs, not the model of a group or a hidden state."""
    unknowns = (model.unknowns[name] for name in model.fitted if not model.is_process(name))
    return [
        u.name for u in unknowns if not u.parents and u.name not in model.hidden_states and u.key.kind is not Of.GAPS
    ]


def log_likelihood(model: Model, values: Draws) -> np.ndarray:
    """At each draw, of all the data. Hidden states are summed out; the rest goes through the cheap forms of the fit."""
    with np.errstate(all="ignore"):
        plan = make_plan(model)
        return plan_log_likelihood(replace(plan, steps=[step.covering(values) for step in plan.steps]), values)


def plan_log_likelihood(plan: Plan, values: Draws) -> np.ndarray:
    steps = [step for outer in plan.steps for step in _of_groups(outer)]
    of_parameters = (step for outer in plan.steps for step in outer.nested() if step.is_parameter)
    factors = [*plan.factors, *(f for step in of_parameters for f in step.factors if f.is_likelihood)]
    totals = []
    for few in few_at_a_time(values, plan.work):
        parts = [*(factor.log_density(few) for factor in factors), *(_integrated(step, few) for step in steps)]
        totals.append(np.zeros(count_of(few)) + sum(np.atleast_1d(part).sum(axis=-1) for part in parts))
    return np.concatenate(totals)
