"""Unknowns that run along a clock, with statements of their own for single steps."""

from bayesmodels.catalog.choices import Exactly
from bayesmodels.errors import InputError
from bayesmodels.frontend import laws
from bayesmodels.frontend.declarations import FIRST, Declarations, clock_slot, lag_of
from bayesmodels.frontend.expressions import Expressions
from bayesmodels.frontend.scope import origin_of
from bayesmodels.frontend.steps import step_of
from bayesmodels.language import syntax
from bayesmodels.language.syntax import Index, Statement
from bayesmodels.model.expr import Law, Type
from bayesmodels.model.model import Model
from bayesmodels.model.plate_keys import Of, PlateKey
from bayesmodels.model.variables import Start


def is_chain(name: str, declarations: Declarations) -> bool:
    if not declarations.is_unknown(name) or not declarations.clocks.intersection(declarations.statements[name].index):
        return False
    return name in declarations.starts or lags_itself(declarations.statements[name])


def lags_itself(statement: Statement) -> bool:
    indexed = (node for node in syntax.walk(statement) if isinstance(node, Index))
    return any(node.name == statement.name and any(map(lag_of, node.keys)) for node in indexed)


def chain_key(name: str, declarations: Declarations) -> PlateKey:
    """One that has no statement for the first step has a plate that begins where it does. Chains alike share it."""

    def written(chain: str) -> set[tuple[str, ...]]:
        return {statement.index for statement in declarations.of(chain)}

    indices = declarations.statements[name].index
    if any(FIRST in start.index for start in declarations.starts.get(name, [])):
        return PlateKey(Of.LEVELS, indices)
    alike = (other for other in declarations.starts if written(other) == written(name))
    return PlateKey(Of.LEVELS, indices, next(alike, name))


def resolve_starts(name: str, declarations: Declarations, scope: Expressions) -> tuple[Start, ...]:
    general, starts = declarations.statements[name], declarations.starts.get(name, [])
    clocks = [index for index in general.index if index in declarations.clocks]
    if len(clocks) > 1:
        raise InputError(f"`{name}` runs along two clocks, {clocks[0]} and {clocks[1]}.", "Lag only one of them.")
    if not starts:
        first = ", ".join(FIRST if index in clocks else index for index in general.index)
        raise InputError(f"`{name}` rests on its own past, but has no beginning.", f"Add `{name}[{first}] ~ ...`.")
    resolved = []
    for start in starts:
        try:
            slot = clock_slot(general, start, declarations.clocks) or 0
            resolved.append(Start(step_of(scope, clocks[0], start.keys[slot]), _law(start, scope)))
        except InputError as error:
            raise error.at(start.where) from None
    return tuple(resolved)


def _law(start: Statement, scope: Expressions) -> Law:
    if start.link or start.condition:
        raise InputError("a statement for one step takes no link and no `if`.", "Leave it out.")
    if start.relation == "~":
        return laws.resolve_law(start.right, scope.argument)
    return Law(Exactly, {"value": scope.number(start.right)}, origin=origin_of(start.right))


def check_one_kind(model: Model) -> None:
    """A chain is summed over its states or else integrated, at all its steps alike."""
    for name in model.fitted:
        is_discrete = model.priors[name].discrete
        kind, other = ("discrete", "continuous") if is_discrete else ("continuous", "discrete")
        for factor, law in model.prior_statements(name):
            if not isinstance(law, Exactly):
                differs = law.discrete != is_discrete
            elif is_discrete and factor.law.arguments["value"].type is Type.CONDITION:
                differs = False
            else:
                differs = any(model.priors[read].discrete != is_discrete for read in factor.law.unknowns)
            if differs:
                what = f"`{name}` is {kind} at its other steps, but `{factor.law.text}` is {other}."
                example = "Poisson or DiscreteUniform" if is_discrete else "Normal or Uniform"
                raise factor.law.error(what, f"Give this step a {kind} distribution, such as {example}.")
