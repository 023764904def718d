"""Refuses a model whose values show that it does not say what was meant. A saved fit is past these checks."""

from collections.abc import Container
from functools import reduce

import numpy as np

from bayesmodels.arrays import is_known
from bayesmodels.catalog import FUNCTIONS, LINKS
from bayesmodels.catalog.choices import Categorical
from bayesmodels.catalog.composite import Multinomial
from bayesmodels.catalog.domains import BINARY, PROBABILITY
from bayesmodels.catalog.functions import COMPARISONS
from bayesmodels.catalog.numerics import ROUNDING_OF_ARITHMETIC
from bayesmodels.catalog.processes import Basis
from bayesmodels.errors import Problems
from bayesmodels.frontend.fitted_groups import has_fixed_prior
from bayesmodels.frontend.lost_states import check_no_state_lost
from bayesmodels.frontend.multivariate import rounding_of_shares
from bayesmodels.frontend.outcome_slips import check_outcome_law
from bayesmodels.frontend.reach import on_each_plate
from bayesmodels.frontend.scope import Names
from bayesmodels.frontend.slopes import check_steps_are_resolved
from bayesmodels.frontend.totals import check_totals
from bayesmodels.frontend.totals.blanks import check_no_empty_sum, check_predictors_whole
from bayesmodels.frontend.trials import at_trials, states_given
from bayesmodels.model import expr as e
from bayesmodels.model.evaluate import Evaluator
from bayesmodels.model.expr import Expr, Law, Type, unwrap
from bayesmodels.model.factors import Factor
from bayesmodels.model.model import Model

LEAST_SHARE_OF_RANGE = 0.6


def check_values(model: Model) -> None:
    problems = Problems()
    with np.errstate(all="ignore"):
        for factor in model.factors:
            with problems.gathering(factor.law.where):
                check_rounding(model, factor.law)
                for part, evaluate in on_each_plate(factor.law, model.evaluator(factor.plate)):
                    check_no_empty_sum(model, part, evaluate)
                check_predictors_whole(model, factor.law)
                check_no_state_lost(model, factor)
                for node in e.walk(factor.law, inline_only=True):
                    _check_part(model, factor, node)
        for chain in (u for u in model.unknowns.values() if u.starts and u.type is Type.CONDITION):
            with problems.gathering(chain.where):
                _check_yes_or_no(model, chain.name)
        for name, function in model.functions.items():
            with problems.gathering(function.law.where):
                _check_range_is_fitted(model, name)
        for outcome in model.outcomes.values():
            with problems.gathering(outcome.where):
                if outcome.condition:
                    check_rounding(model, outcome.condition)
        for definition in model.definitions.values():
            with problems.gathering(definition.where):
                check_steps_are_informed(model, definition)
                check_totals(model, definition)
                if key := model.shown.get(definition.name):
                    check_each_plate(model, definition, model.evaluator(model.plates[key]))
    problems.raise_any()


def check_each_plate(model: Model, expr: Expr, outermost: Evaluator) -> None:
    """Of a question or a definition: the slips that show only at the members where a part is evaluated."""
    for part, evaluate in on_each_plate(expr, outermost):
        check_no_empty_sum(model, part, evaluate)
        check_steps_are_resolved(part, evaluate)


def _check_part(model: Model, factor: Factor, node: Expr) -> None:
    if isinstance(node, e.Among) and not (node.is_data or node.variables):
        _check_states_are_listed(node, factor.law, at_trials(model, factor, node))
    if not isinstance(node, Law):
        return
    for role, argument in node.arguments.items():
        _check_brackets(model, argument, node.family.parameters.get(role) in (PROBABILITY, BINARY))
    if node.family is Categorical and "p" in node.arguments and factor.law.family is not Multinomial:
        if "weights=" not in node.text:
            _check_adds_up(model, node.arguments["p"], at_trials(model, factor, node))
    if factor.is_likelihood:
        check_outcome_law(model, factor, node)


def _check_brackets(model: Model, argument: Expr, may_be_a_test: bool) -> None:
    """`a + b * year > 2010` is one comparison, of the whole sum."""
    test = unwrap(argument)
    if isinstance(test, e.Apply) and test.function in LINKS.values():
        test, may_be_a_test = unwrap(test.args[0]), False
    if isinstance(test, e.Apply) and test.function in COMPARISONS and not may_be_a_test:
        is_arithmetic = any(isinstance(side, e.Apply) and side.unknowns for side in test.args)
        if is_arithmetic and not all(model.priors[name].discrete for name in test.unknowns):
            what = f"the whole of `{test.text}` is one comparison, and so is 0 or 1."
            raise test.error(what, "Put the test in brackets, as in a + b * (x > 3).")


def _check_yes_or_no(model: Model, name: str) -> None:
    """`z[site, first] = 0.5` would pass for a yes."""
    for factor, law in model.prior_statements(name):
        if others := [state for state in states_given(law) if state not in (0, 1) and not np.isnan(state)]:
            what = f"`{name}` is 0 or 1 at its other steps, but `{factor.law.text}` can be {others[0]:g}."
            raise factor.law.error(what, "For a chance, write ~ Bernoulli(...). For a count, test it, as in (n > 0).")


def _check_states_are_listed(position: e.Among, law: Law, evaluate: Evaluator) -> None:
    """A state with no entry has no density, unless a `where` passes over it."""
    values = evaluate.at_members(position)
    if len(position.unknowns) == 1 and position.strays(values).any():
        is_lost = reduce(np.logical_or, map(np.isnan, evaluate(law).arrays())) & position.strays(values)
        if is_lost.any():
            what, fix = position.complaint(np.broadcast_to(values, is_lost.shape)[is_lost][0])
            raise position.error(f"{what}.", fix)


def _check_adds_up(model: Model, shares: Expr, evaluate: Evaluator) -> None:
    """Weights such as [1, exp(a), exp(b)] are evidently to be rescaled. Chances that leave out a fate are not."""
    items = unwrap(shares).inline
    if items[0].constant is not None and all(item.constant == items[0].constant for item in items):
        return
    if all(_is_a_weight(model, unwrap(item)) for item in items):
        return
    parts = evaluate(shares)
    sums = np.atleast_1d(sum(parts))
    is_off = (sums > 0) & (np.abs(sums - 1) > rounding_of_shares(len(parts)))
    for part in parts:
        is_off &= (part >= 0) & (part < 1)
    if is_off.any():
        found = f"{sums[is_off][0]:.3g}{'' if shares.is_data else ' at some values of the unknowns'}"
        what = f"the probabilities of Categorical must add up to 1, and `{shares.text}` adds up to {found}."
        fix = "Correct them. To have them rescaled, write Categorical(weights=...). For log odds, write `logits=`."
        raise shares.error(what, fix)


def _is_a_weight(model: Model, share: Expr) -> bool:
    if isinstance(share, e.Ref):
        upper = model.priors[share.name].bounds()[1]
        return is_known(upper) and bool(np.all(upper > 1))
    return isinstance(share, e.Apply) and share.function == "exp"


def check_steps_are_informed(model: Model, expr: Expr) -> None:
    """Nothing survives into the first year. So `mean(phi)` would average a draw from the prior with the estimates."""
    for whole in (node for node in e.walk(expr) if isinstance(node, e.Reduce)):
        for ref in (node for node in e.walk(whole.body, inline_only=True) if isinstance(node, e.Ref)):
            clocks = model.columns.clocks.intersection(ref.at.plate.indices).difference(whole.by.plate.indices)
            if clocks and _is_fixed_effect(model, ref.name):
                members = model.evaluator(model.evaluator().selection(whole).plate).at_members(ref.at)
                if len(unread := np.setdiff1d(members[members >= 0], _members_read(model, ref.name))):
                    level, clock = model.element_names(ref.name)[unread[0]], min(clocks)
                    what = f"`{whole.text}` takes in `{level}`, which no data inform, and which keeps its prior."
                    step = model.plate_of(ref.name).label_columns[clock][unread[0]]
                    fix = f"Leave that step out with `where=`, as in where=({clock} != {step})."
                    raise whole.error(what, f"{fix} A forecast needs the steps to share a fitted prior.")


def _is_fixed_effect(model: Model, name: str) -> bool:
    """Its levels tell nothing of each other."""
    unknown = model.unknowns[name]
    if name not in model.fitted or unknown.starts or model.is_process(name) or model.priors[name].discrete:
        return False
    return has_fixed_prior(unknown, Names.of(model))


def _members_read(model: Model, name: str) -> np.ndarray:
    others = [factor for factor in model.factors if factor.name != name]
    if any(name in factor.pooled for factor in others):
        return np.arange(model.plate_of(name).size)
    return np.concatenate([factor.positions(ref.at) for factor in others for ref in factor.refs if ref.name == name])


def check_rounding(model: Model, expr: Expr, settled: Container[Expr] = ()) -> None:
    """In `x + 0.1 > 0.3`, the rows with 0.2 would pass by a rounding error."""
    evaluate = model.evaluator(model.plates.used)
    for test in e.walk(expr):
        if not (isinstance(test, e.Apply) and test.function in COMPARISONS and test.origin and test.is_data):
            continue
        if test in settled:
            continue
        if any(map(_is_computed, test.args)) and model.columns.size and all(map(model.columns.has, test.uses)):
            left, right = map(evaluate.at_members, test.args)
            # What should cancel to 0 misses it by a share of its terms, for which the other rows stand.
            size = np.max(np.abs(left), initial=0, where=np.isfinite(left)) if _may_cancel(test.args[0]) else 0
            is_near = np.isclose(left, right, ROUNDING_OF_ARITHMETIC, ROUNDING_OF_ARITHMETIC * size)
            compare = FUNCTIONS[test.function].apply
            if len(astray := np.flatnonzero(is_near & (compare(left, right) != compare(right, right)))):
                what = f"a rounding error decides `{test.text}`: it compares {left[astray[0]]} with {right[astray[0]]}."
                raise test.error(what, "Compare with a number that lies between the values, or add a rounded column.")


def _is_computed(side: Expr) -> bool:
    if isinstance(inner := unwrap(side), e.Lookup):
        inner = inner.body
    return side.type is Type.NUMBER and isinstance(inner, e.Apply | e.Scaled | e.Reduce)


def _may_cancel(side: Expr) -> bool:
    return isinstance(inner := unwrap(side), e.Scaled) or (isinstance(inner, e.Apply) and inner.function in ("+", "-"))


def _check_range_is_fitted(model: Model, name: str) -> None:
    """A spline's priors are about its whole range, of which an `if` or another outcome's rows may leave little."""
    basis, function = model.plates.layouts[name].structure, model.functions[name]
    if not (isinstance(basis, Basis) and basis.span and basis.fitted is not None):
        return
    if np.ptp(basis.fitted) < LEAST_SHARE_OF_RANGE:
        column, (low, high) = function.columns[0].text, basis.span
        what = f"`{name}` would span {column} from {low:g} to {high:g}, but the rows that read it have far less."
        raise function.law.error(
            what, f"Cut it to the fitted range with min or max, as in Spline(min({column}, 2), ...)."
        )
