"""Checks the data against the model, before anything is compiled."""

from collections.abc import Iterator
from functools import reduce
from itertools import product

import numpy as np

from bayesmodels.arrays import Array, broadcast, is_known
from bayesmodels.catalog import Family
from bayesmodels.catalog.composite import Between, Censored, Hurdle, Multinomial, Rescaled, ZeroInflated
from bayesmodels.catalog.domains import LAW, LAWS, NUMBERS
from bayesmodels.data.dataset import ROW
from bayesmodels.errors import InputError, Problems, listing
from bayesmodels.frontend.integrals import check_limits, integrals_in
from bayesmodels.frontend.joint import check_counts, check_ends
from bayesmodels.frontend.laws import BOUNDS, usage
from bayesmodels.frontend.processes import is_zero
from bayesmodels.frontend.reach import check_reach
from bayesmodels.model import expr as e
from bayesmodels.model.columns import As
from bayesmodels.model.evaluate import Evaluator
from bayesmodels.model.expr import Expr, Law, unwrap
from bayesmodels.model.model import Model, varies
from bayesmodels.model.plate_keys import Of
from bayesmodels.model.processes import Function, Process
from bayesmodels.model.variables import Outcome, Unknown

LEAST_ROWS_TO_TELL = 5
"""With fewer zeros or other values than this, two outcomes can agree by chance."""
TRIAL_VALUES = (1e-6, 0.37, 1e6)
INFINITY_ADVICE = "Look for a log of 0, or a division by 0. To give those rows another value, use where(x > 0, ..., 0)."


def all_at(model: Model, *numbers: float) -> dict[str, np.ndarray]:
    """One draw for each of `numbers`, at which every unknown has that value."""
    return {name: np.outer(numbers, np.ones(model.plate_of(name).size)) for name in model.unknowns}


def check_model(model: Model) -> None:
    """With Symbols for the unknowns, whatever evaluates to plain numbers is fixed by the data, and can be checked."""
    problems, values = Problems(), model.placeholders()
    with np.errstate(all="ignore"):
        for process in model.processes.values():
            with problems.gathering(process.law.where):
                _check_process(model, process, values)
        for unknown in model.unknowns.values():
            with problems.gathering(unknown.where):
                if model.has_own_prior(unknown):
                    _check_unknown(model, unknown, values)
        problems.raise_any()
        for outcome in model.outcomes.values():
            with problems.gathering(outcome.where):
                _check_outcome(model, outcome, model.evaluator(model.plate_of(outcome.name), values))
        for name in model.shown:
            with problems.gathering():
                _check_definition(model, name)
    problems.raise_any()


def check_nothing_missing(model: Model) -> None:
    """The part of `check_model` that decides whether blank cells must be estimated."""
    values = model.placeholders()
    with np.errstate(all="ignore"):
        for process in model.processes.values():
            for argument in process.law.arguments.values():
                check_reach(argument, model.evaluator(model.plates[process.key], values))
        for factor in model.factors:
            if factor.is_likelihood or model.has_own_prior(model.unknowns[factor.name]):
                check_reach(factor.law, factor.evaluator(values))
        for name in model.shown:
            _check_definition(model, name)


def _check_definition(model: Model, name: str) -> None:
    if name in model.definitions:
        check_reach(model.definitions[name], model.evaluator(model.plates[model.shown[name]]), complete=False)


def check_counted_once(model: Model) -> None:
    """An outcome that only marks another's zeros would count them twice, and halve the variance of what they share."""
    outcomes = model.outcomes.values()
    for amount, mark in product((o for o in outcomes if issubclass(o.law.family, ZeroInflated)), outcomes):
        if mark is not amount and mark.law.unknowns & amount.law.arguments["p_zero"].unknowns:
            evaluate = model.evaluator(model.plate_of(amount.name))
            is_zero, marks = evaluate(amount.value) == 0, evaluate(mark.value)
            is_clear = min(is_zero.sum(), (~is_zero).sum()) >= LEAST_ROWS_TO_TELL
            if is_clear and (np.all(marks == is_zero) or np.all(marks == ~is_zero)):
                what = f"`{mark.name}` only says whether `{amount.name}` is 0, so the model would count that twice."
                family = amount.law.family.name
                fix = f"Remove this line: {family} already learns the chance of a 0 from `{amount.name}`."
                raise InputError(what, fix, mark.where)


def _check_plate(model: Model, law: Law, name: str, indices: tuple[str, ...] | None) -> None:
    """Whatever the law reads must have one value for each of `indices`; with None, for each row."""
    columns = model.columns
    if law.is_random:
        raise law.error(f"the distribution of `{name}` rests on an unseen level.", "Keep that to questions.")
    for use in sorted(law.uses):
        if use.way is As.ENTRY:
            if use.column != name:
                fix = "Use it in dot(), pick an entry, as in b[x1], or reduce it with sum(...)."
                raise law.error(f"`{use.column}` is a list, where a number is needed.", fix)
        elif not columns.has(use) and use.column not in (indices or ()):
            own = columns.shared[use.column]
            what = f"`{use.column}` stands for several columns, so it has no one value here."
            raise law.error(what, f"Name the column, as in a[{own[0]}].")
        elif indices == () and varies(model.plates, use):
            fix = f"For one `{name}` a level write `{name}[{use.column if use.way is As.LEVEL else ROW}]`."
            fix += " If it is meant to be an outcome, spell it as its column."
            raise law.error(f"`{name}` is one number, but its prior varies with `{use.column}`.", fix)
        elif indices and not columns.is_constant_within(use, indices):
            what = f"must be constant within each `{listing(indices)}`, since the distribution of `{name}` uses it"
            rows = columns.varying_rows(use, indices)
            raise columns.error(use.column, f"{what}; it differs", rows, "Correct it, or move the term.")


def _check_process(model: Model, process: Process, values: dict[str, Array]) -> None:
    indices = process.key.indices if isinstance(process, Function) else ()
    evaluate = model.evaluator(model.plates[process.key], values)
    for role, argument in process.law.arguments.items():
        if varying := sorted(u.column for u in argument.uses if not model.columns.is_constant_within(u, indices)):
            each = f" for each {listing(indices)}" if indices else ""
            what = f"the `{role}` of `{process.name}` must be one number{each}, but it varies with `{varying[0]}`."
            raise argument.error(what, f"To scale it by a column, multiply `{process.name}` where it is used.")
        if argument.is_random:
            raise argument.error(f"the prior of `{process.name}` rests on an unseen level.", "Keep that to questions.")
        check_reach(argument, evaluate)
        if not is_zero(argument):
            _check_domain(model, argument, role, process.law.family, evaluate)


def _check_unknown(model: Model, unknown: Unknown, values: dict[str, Array]) -> None:
    for law in unknown.laws:
        _check_plate(model, law, unknown.name, None if unknown.key.kind is Of.GAPS else unknown.key.indices)
    for factor in model.prior_factors(unknown.name):
        evaluate, law = factor.evaluator(values), factor.law
        check_reach(law, evaluate)
        _check_arguments(model, law, evaluate)
        if not (prior := evaluate(law)).discrete and issubclass(law.family, Censored | ZeroInflated):
            raise law.error(f"{law.family.name} of a continuous law cannot be a prior.", "Use it for an outcome.")
        if not prior.discrete and prior.has_atoms:  # no sampler of a density would ever land on the spike
            fix = "For a spike and slab, write b = z * slab, with z ~ Bernoulli(0.5) and a prior for `slab`."
            raise law.error("a prior cannot mix single values with a continuous distribution.", fix)


def _check_outcome(model: Model, outcome: Outcome, evaluate: Evaluator) -> None:
    _check_plate(model, outcome.law, outcome.name, outcome.indices or None)
    check_reach(outcome.law, evaluate)
    if outcome.law.family is Multinomial:
        check_counts(model, outcome, evaluate)
    _check_arguments(model, outcome.law, evaluate)
    law, observed = evaluate(outcome.law), evaluate(outcome.value)
    if not law.proper or (isinstance(law, Rescaled) and law.discrete):
        what = f"this cannot be the distribution of `{outcome.name}`."
        raise outcome.law.error(what, "Use a proper, continuous one.")
    if model.columns.dataset.is_planned:
        return
    if outcome.law.family is Between:
        check_ends(outcome, evaluate)
    allowed = law.allows(observed)
    allowed = allowed if is_known(allowed) else law.support.holds(observed)
    if len(bad := np.flatnonzero(~broadcast(np.asarray(allowed, dtype=bool), observed.shape))):
        needs, fix = law.support.words, "Correct the data, or choose a distribution that allows such values."
        family = outcome.law.inner.family.name
        is_held = np.all(law.support.holds(observed[bad[0]]))
        if is_held:
            needs = _range_at(law, observed.shape, bad[0])
        if not law.discrete and len(bad) > 1 and not observed[bad].any():
            fix += f"\nTo model the zeros apart, write Hurdle(p_zero, {family}(...))."
        if law.support.upper == 1 and law.discrete and len(np.unique(observed)) == 2:
            fix = f"Give the two values as `levels` of {outcome.name} under `columns`; the second counts as 1."
        if (scale := outcome.law.fixed.get("scale")) and is_held:
            needs = f"such that {scale}({outcome.name}) is {_range_at(law.dist, observed.shape, bad[0])}"
        elif scale:
            family = f"{scale}(...)"
        raise evaluate.plate.error(
            outcome.name, f"has a value that {family} cannot give (it must be {needs})", bad, fix
        )


def _range_at(law: Family, shape: tuple[int, ...], member: int) -> str:
    ends = zip(law.bounds(), (-np.inf, np.inf))
    lower, upper = (broadcast(end, shape)[member] if is_known(end) else open_end for end, open_end in ends)
    return f"from {lower:g} to {upper:g}"


def _check_arguments(model: Model, law: Law, evaluate: Evaluator) -> None:
    laws = e.laws_in(law, inline_only=True)[::-1]  # inner ones first
    bounds = {inner.arguments[name] for inner in laws for name in BOUNDS if name in inner.arguments}
    for integral in integrals_in(law):
        check_limits(integral, evaluate)
        bounds |= {integral.lower, integral.upper}
    for node, counts in _fixed_parts(law, evaluate):
        value = evaluate(node)
        may_be_infinite = node in bounds or node.constant is not None
        if np.any(bad := counts & (np.isnan(value) if may_be_infinite else ~np.isfinite(value))):
            if node.origin or not isinstance(node, e.Const):
                raise _failure(node, "is not a finite number", bad, evaluate, INFINITY_ADVICE)
    for inner in laws:
        bound: Family = evaluate(inner)
        if isinstance(bound, Hurdle) and bound.discrete and inner.is_censored:
            fix = "Write Censored(Hurdle(p_zero, Poisson(mean)), right=...)."
            raise inner.error("a Hurdle of counts goes inside Censored, and not around it.", fix)
        if isinstance(bound, Hurdle) and bound.discrete and is_known(least := bound.bounds()[0]) and np.any(least < 0):
            raise inner.error("a Hurdle of counts takes no negative values.", "Write a Mixture, with Choice([0]).")
        for name, argument in inner.arguments.items():
            if inner.family.domain_of(name) not in (LAW, LAWS, NUMBERS) and bound.proper:
                _check_domain(model, argument, name, inner.family, evaluate)
        if is_known(valid := bound.valid()) and not np.all(valid):
            what = "has arguments that no such distribution can have"
            raise _failure(inner, what, np.logical_not(valid), evaluate, usage(inner.inner.family))


def _check_domain(model: Model, argument: Expr, name: str, family: type[Family], evaluate: Evaluator) -> None:
    value, domain, role = evaluate(argument), family.domain_of(name), f"`{name}` of {family.name}"
    if is_known(value):
        holds = domain.holds(value) & (np.isfinite(value) | (domain.lower == -np.inf and name in BOUNDS))
        if not np.all(holds):
            raise _failure(argument, f"is the {role}, which must be {domain.words}", ~holds, evaluate, usage(family))
        return
    if name not in BOUNDS:
        _check_finite(model, argument, evaluate)


def _fixed_parts(law: Law, evaluate: Evaluator) -> Iterator[tuple[Expr, Array]]:
    """The largest expressions of the data alone, each with whether it counts at each of this law's own members."""
    counts: dict[Expr, Array] = {law: True}
    for node in sorted(e.walk(law, inline_only=True), key=lambda node: -node.depth):
        if node not in counts or isinstance(node, e.IndexMap):
            continue
        if node.is_data and not isinstance(unwrap(node), Law | e.Items):
            yield node, counts[node]
            continue
        taken: list[Array] = [True] * len(node.inline)
        if isinstance(node, e.Apply) and node.function == "where" and node.args[0].is_data:
            taken[1:] = evaluate(node.args[0]) != 0, evaluate(node.args[0]) == 0
        for child, members in zip(node.inline, taken):
            counts[child] = counts.get(child, False) | (counts[node] & members)


def _check_finite(model: Model, argument: Expr, evaluate: Evaluator) -> None:
    """For a row at which `m / x` or `log(m * x)` is infinite whatever `m` is."""
    nodes = e.walk(argument, inline_only=True)
    steps = [
        node for node in nodes if isinstance(node, e.Apply) and node.function in ("/", "log") and not node.variables
    ]
    if poles := [step.args[-1] for step in steps if step.unknowns and step.args[-1].uses]:
        at_trials = model.evaluator(evaluate.plate, all_at(model, *TRIAL_VALUES))
        is_pole = reduce(np.logical_or, (at_trials(pole) == 0 for pole in poles))
        if np.any(bad := np.atleast_2d(is_pole & np.isinf(at_trials(argument))).all(axis=0)):
            raise _failure(argument, "is not a finite number", bad, evaluate, INFINITY_ADVICE)


def _failure(expr: Expr, what: str, bad: Array, evaluate: Evaluator, fix: str = "") -> InputError:
    plate = evaluate.plate
    columns = sorted(use.column for use in expr.uses if use.column in evaluate.plates.columns.dataset)
    if np.ndim(bad) == 0 or not columns:
        return expr.error(f"`{expr.text}` {what}.", fix)
    members = np.flatnonzero(broadcast(bad, (plate.size,)))
    return plate.error(columns[0], f"does not fit the model: `{expr.text}` {what}", members, fix)
