"""Runs a plan's density on Symbols. The record is what the builder builds from, and its shape is the cache's key."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesmodels.arrays import Array, Symbol, ancestry, is_known, shape_of
from bayesmodels.catalog import Family
from bayesmodels.density.plan import Plan
from bayesmodels.density.terms import Term, entry_log_density
from bayesmodels.model.evaluate import Scope
from bayesmodels.model.expr import Key
from bayesmodels.model.parts import Unknown


@dataclass(frozen=True, eq=False)
class Variable:
    """One random variable of the PyMC model. Its formulas are in `slots`, which stand for its `arguments`."""

    name: str
    key: Key
    value: Symbol
    arguments: list[Symbol]
    slots: list[Symbol]
    law: Family
    log_density: Array
    ordered: bool = False
    observed: np.ndarray | None = None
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


@dataclass(frozen=True, eq=False)
class Trace:
    plan: Plan
    variables: list[Variable]
    potentials: dict[str, Array]
    conditionals: list[list[Array]]
    """For each block, what recovering its unknowns needs."""
    definitions: dict[str, tuple[Array, Key]]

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


def trace(plan: Plan, for_users: bool = False) -> Trace:
    """`for_users`, outcomes are observed variables and definitions are recorded; otherwise only the density counts."""
    analysis, values, variables = plan.analysis, dict[str, Array](), []
    with np.errstate(all="ignore"):
        for unknown in plan.free:
            variables.append(_unknown(plan, unknown, plan.law(unknown, values)))
            values[unknown.name] = variables[-1].value
        potentials, conditionals, definitions = {}, [], {}
        for number, term in enumerate(plan.terms):
            if for_users and isinstance(term, Term):
                variables.append(_outcome(term, term.scope(values)(term.law)))
            else:
                potentials[f"likelihood {number}"] = term.log_density(values)
        for block in plan.blocks:
            potentials[f"{', '.join(block.names)} integrated out"], conditional = block.integrate(values)
            conditionals.append(conditional)
        for name, (expr, key) in analysis.reported.items() if for_users else ():
            if name not in analysis.unknowns and expr.unknowns <= values.keys():
                definitions[name] = Scope(analysis.layout, values, analysis.layout.level(key).frame)(expr), key
    return Trace(plan, variables, potentials, conditionals, definitions)


def _slotted(law: Family) -> tuple[Family, list[Symbol], list[Symbol]]:
    arguments = list({id(array): array for array in law.arrays() if not is_known(array)}.values())
    slots = {id(argument): Symbol("slot", (), argument.shape, argument.positive) for argument in arguments}
    return law.map(lambda array: slots.get(id(array), array)), arguments, list(slots.values())


def _unknown(plan: Plan, unknown: Unknown, prior: Family) -> Variable:
    law, arguments, slots = _slotted(prior)
    shape = (plan.analysis.layout.level(unknown.key).size,) if unknown.key else ()
    lower = law.bounds()[0]
    value = Symbol("value", (), shape, positive=not law.discrete and is_known(lower) and bool(np.all(lower >= 0)))
    free, transform = Symbol("free", (), shape), plan.transform(unknown, law)
    log_density = 0.0 * value if plan.has_prior_in_block(unknown) else entry_log_density(law, value, unknown.ordered)
    common = unknown.name, unknown.key, value, arguments, slots, law, log_density, unknown.ordered
    if law.discrete:
        return Variable(*common)
    return Variable(*common, None, free, *transform.constrain(free), transform.unconstrain(value))


def _outcome(term: Term, likelihood: Family) -> Variable:
    law, arguments, slots = _slotted(likelihood)
    value = Symbol("value", (), (term.frame.size,))
    return Variable(term.name, (), value, arguments, slots, law, law.log_density(value), observed=term.observed)
