"""Runs a plan's density on Symbols. The record is what the builder builds from, and its shape is the cache's key."""

import hashlib
from functools import cached_property

import numpy as np

from bayesmodels.arrays import Array, Symbol, ancestry, broadcast, is_known, shape_of
from bayesmodels.catalog import Family
from bayesmodels.catalog.real import Flat
from bayesmodels.elimination.plan import Plan
from bayesmodels.model.factors import entry_log_density
from bayesmodels.model.variables import Unknown
from bayesmodels.records import frozen


@frozen(eq=False)
class Variable:
    """One random variable of the PyMC model. Its formulas are in `slots`, which stand for its `arguments`."""

    name: str
    value: Symbol
    arguments: list[Symbol]
    slots: list[Symbol]
    law: Family
    log_density: Array
    ordered: bool = False
    free: Symbol | None = None
    constrained: Array = None
    log_jacobian: Array = None
    unconstrained: Array = None

    def transform_data(self, matrices: bool) -> list[np.ndarray | np.generic]:
        """PyMC lets a transform read only its variable's arguments, so the data that it needs are passed as such.

        The one matrix, which adds up the steps between cutpoints, cannot be an argument, and is a constant.
        """
        data = (n for n in ancestry([self.constrained, self.log_jacobian]) if isinstance(n, np.ndarray | np.generic))
        return [array for array in data if (array.ndim == 2) == matrices]


@frozen(eq=False)
class Trace:
    plan: Plan
    variables: list[Variable]
    potentials: dict[str, Array]
    conditionals: list[list[Array]]
    """For each step, what recovering its unknowns needs."""
    jitters: list[np.ndarray]
    """Inputs that are 0 for the density itself, and are changed to draw from a step's conditional."""

    @cached_property
    def _outputs(self) -> list[Array]:
        outputs = [*self.potentials.values(), *(array for arrays in self.conditionals for array in arrays)]
        for v in self.variables:
            outputs += [v.value, v.free, *v.slots, *v.arguments, v.log_density, v.constrained, v.log_jacobian]
        return outputs

    @cached_property
    def _nodes(self) -> list[Array]:
        return ancestry(self._outputs)

    @cached_property
    def inputs(self) -> list[np.ndarray | np.generic]:
        """Everything that came from the data or the config. Python's own numbers are the formulas' constants."""
        return [node for node in self._nodes if isinstance(node, np.ndarray | np.generic)]

    @cached_property
    def signature(self) -> str:
        """The same for all traces that differ only in the values and lengths of their inputs."""
        position = {id(node): index for index, node in enumerate(self._nodes)}

        def describe(node: Array) -> object:
            pattern = [length == 1 for length in shape_of(node)]
            if isinstance(node, Symbol):
                return node.op, [position[id(child)] for child in node.inputs], pattern
            return (node.dtype.kind == "i", pattern) if isinstance(node, np.ndarray | np.generic) else node

        outputs = [position[id(node)] for node in self._outputs]
        counts = [len(self.potentials), [len(c) for c in self.conditionals], [len(v.slots) for v in self.variables]]
        counts.append([v.value.shape for v in self.variables if v.ordered])
        description = [describe(node) for node in self._nodes], outputs, counts, self.plan.jacobian
        return hashlib.sha256(repr(description).encode()).hexdigest()


def trace(plan: Plan) -> Trace:
    values, variables = dict[str, Array](), []
    potentials, conditionals = dict[str, Array](), []
    with np.errstate(all="ignore"):
        for unknown in plan.free:
            joint = plan.joint_transform(unknown, values)
            is_worked_out = bool(unknown.starts or joint)  # its variable then holds only the coordinates
            variables.append(_unknown(plan, unknown, Flat() if joint else plan.law(unknown, values), is_worked_out))
            values[unknown.name] = free = variables[-1].value
            if is_worked_out:
                values[unknown.name], potential = plan.transform(unknown, values).constrain(free)
                if joint and not plan.has_prior_in_step(unknown):
                    potential = joint.log_prior(free)
                potentials[f"coordinates of {unknown.name}"] = broadcast(potential, free.shape)
        for unknown in (unknown for unknown in plan.free if unknown.starts):
            for number, prior in enumerate(plan.chain_priors(unknown)):
                potentials[f"prior {number} of {unknown.name}"] = prior.log_density(values)
        jitters = {step.jitter: np.zeros(step.jitter_size) for step in plan.steps if step.jitter_size}
        values |= {name: Symbol("stop_gradient", (jitter,), jitter.shape) for name, jitter in jitters.items()}
        for number, factor in enumerate(plan.factors):
            potentials[f"likelihood {number}"] = factor.log_density(values)
        for step in plan.steps:
            potentials[f"{', '.join(step.eliminated)} integrated out"], conditional = step.integrate(values)
            conditionals.append(conditional)
    return Trace(plan, variables, potentials, conditionals, list(jitters.values()))


def _slotted(law: Family) -> tuple[Family, list[Symbol], list[Symbol]]:
    arguments = list({id(array): array for array in law.arrays() if not is_known(array)}.values())
    slots = {id(argument): Symbol("slot", (), argument.shape, argument.positive) for argument in arguments}
    return law.map(lambda array: slots.get(id(array), array)), arguments, list(slots.values())


def _unknown(plan: Plan, unknown: Unknown, prior: Family, is_worked_out: bool) -> Variable:
    law, arguments, slots = _slotted(prior)
    plate = plan.model.plate_of(unknown.name)
    name, shape = f"{unknown.name}_coordinates" if is_worked_out else unknown.name, plate.shape
    lower = law.bounds()[0]
    value = Symbol("value", (), shape, positive=not law.discrete and is_known(lower) and bool(np.all(lower >= 0)))
    free, transform = Symbol("free", (), shape), plan.transform_under(unknown, law)
    log_density = 0.0 * value if plan.has_prior_in_step(unknown) else entry_log_density(law, value, unknown.ordered)
    common = name, value, arguments, slots, law, log_density, unknown.ordered
    if law.discrete:
        return Variable(*common)
    return Variable(*common, free, *transform.constrain(free), transform.unconstrain(value))
