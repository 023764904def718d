"""Resolves `augment`: which outcomes are 0 for a level that was never seen, and whether the model suits that."""

from collections.abc import Collection
from itertools import product

import numpy as np

from bayesmodels.catalog.composite import ZeroInflated
from bayesmodels.catalog.counts import Bernoulli
from bayesmodels.config.schema import Config
from bayesmodels.data.augmented import Augmented
from bayesmodels.data.dataset import Dataset
from bayesmodels.errors import InputError, suggest
from bayesmodels.frontend.checks import all_at
from bayesmodels.frontend.declarations import mentioned
from bayesmodels.frontend.laws import find_family
from bayesmodels.language.syntax import Call, Statement
from bayesmodels.model.columns import As, Use
from bayesmodels.model.expr import Expr, IndexMap, Type, columns_in, walk
from bayesmodels.model.model import Model
from bayesmodels.model.variables import Outcome, Unknown

AS_PREDICTOR = (
    "To estimate it, give it a line of its own, as in `{name}[{index}] ~ Normal(m, s)`, and do without `missing: drop`."
)
AS_INDEX = (
    "To estimate it, give it a line such as `{name}[{index}] ~ Bernoulli(q)`, and choose by where({name} == ..., a, b)."
)
IN_CONDITION = "Leave out the `if`, and leave the outcome blank where it does not hold."
TRIAL_VALUE = 0.37
NEARLY_SURE = 0.999


def augmented(config: Config, dataset: Dataset, clocks: Collection[str], strict: bool) -> Dataset:
    if not config.augment or config.by or not config.readable:
        return dataset
    source, count = config.augment
    index, statements = source.text, [*config.model, *config.priors, *config.constants]
    if index not in dataset:
        fix = suggest(index, dataset.names, "columns")
        raise InputError(f"`augment` names `{index}`, which is not in the data.", fix, source.locate())
    if index in clocks or any(index in (own, *(c.text for c in columns)) for own, columns in config.indices.items()):
        what = f"`{index}` is lagged or stands under `indices`, so no levels can be added to it."
        raise InputError(what, "Name the column of the species or animals.", source.locate())
    declared = {statement.name for statement in statements}
    outcomes = [s.name for s in statements if s.relation == "~" and s.name in dataset]
    states = {s.name for s in statements if s.index == (index,) and s.name not in dataset and _is_zero_or_one(s)}
    resting = _resting_on(states, statements, outcomes)
    if not (detections := [name for name in outcomes if name in resting]):
        what = f"no outcome rests on an unknown that says whether a level of `{index}` exists."
        fix = f"Add `w[{index}] ~ Bernoulli(omega)`, and multiply the chance of being seen by `w`."
        raise InputError(what, fix, source.locate())
    indices = {name for statement in statements for name in statement.index if name in dataset} | set(clocks)
    indices = {name for name in indices - {index} if name in dataset.names}
    predictors = mentioned(*statements).intersection(dataset.names) - declared - indices - {index}
    try:
        return Augmented(dataset, index, count, detections, sorted(indices), sorted(predictors), outcomes, strict)
    except InputError as error:
        raise error.at(source.locate()) from None


def _is_zero_or_one(statement: Statement) -> bool:
    family = find_family(statement.right.name) if isinstance(statement.right, Call) else None
    return statement.relation == "~" and family is Bernoulli


def _resting_on(names: set[str], statements: list[Statement], outcomes: list[str]) -> set[str]:
    """`names`, and all that uses them. What uses an outcome uses the data, and not what lies behind them."""
    found = set(names)
    while more := {s.name for s in statements if mentioned(s) & found.difference(outcomes)} - found:
        found |= more
    return found


def check_known_when_added(
    dataset: Dataset, unknowns: list[Unknown], outcomes: list[Outcome], estimated: Collection[str]
) -> None:
    """Else the added rows would be dropped, or blamed on the file."""
    if not isinstance(dataset, Augmented):
        return

    def check(expr: Expr, names: set[str], fix: str) -> None:
        for name in sorted(names):
            if name in dataset and not dataset.is_known_when_added(name):
                what = f"`{name}` is not known for the levels that `augment` adds to `{dataset.index}`."
                raise expr.error(what, fix.format(name=name, index=dataset.index))

    for law in [*(law for unknown in unknowns for law in unknown.laws), *(outcome.law for outcome in outcomes)]:
        read = {use.column for use in law.uses}.difference(estimated)
        check(law, read & {name for at in walk(law) if isinstance(at, IndexMap) for name in columns_in(at)}, AS_INDEX)
        check(law, read, AS_PREDICTOR)
    for outcome in outcomes:
        if outcome.condition and outcome.name in dataset.detections:
            check(outcome.condition, {use.column for use in outcome.condition.uses}, IN_CONDITION)


def check_detections(model: Model) -> None:
    if not isinstance(dataset := model.columns.dataset, Augmented):
        return
    for outcome in (model.outcomes[name] for name in dataset.detections if name in model.outcomes):
        law = model.evaluator(model.plate_of(outcome.name), model.placeholders())(outcome.law)
        if outcome.classes or not (law.discrete or issubclass(outcome.law.family, ZeroInflated)):
            what = f"`{outcome.name}` is 0 for the levels that `augment` adds, so it must be a count or a detection."
            raise InputError(what, "Give it a distribution such as Bernoulli, Binomial or Poisson.", outcome.where)
        if _is_never_surely_zero(model, outcome, dataset.index):
            what = f"`{outcome.name}` would be 0 for the levels that `augment` adds, but no state makes it surely 0."
            fix = "If it counts detections, multiply its chance or rate by the state that says whether a level exists."
            raise InputError(what, f"{fix} If it is a trait, let it rest on no Bernoulli unknown.", outcome.where)
    _check_seen_are_fitted(model, dataset)


def _check_seen_are_fitted(model: Model, dataset: Augmented) -> None:
    """A level whose only detections a lag or an `if` passes over would not be known to exist."""
    level, seen, fitted = Use(dataset.index, As.LEVEL), [np.zeros(0)], [np.zeros(0)]
    for outcome in (model.outcomes[name] for name in dataset.detections if name in model.outcomes):
        for found, plate in ((seen, model.plates.used), (fitted, model.plate_of(outcome.name))):
            found.append(plate.values(level)[model.evaluator(plate).at_members(outcome.value) > 0])
    if len(lost := np.setdiff1d(np.concatenate(seen), np.concatenate(fitted))):
        label = model.columns.labels(dataset.index)[int(lost[0])]
        what = f"`{label}` was seen only in rows that a lag or an `if` leaves out, so it might not be counted."
        fix = (
            "Fit those rows too. Give a lag a value at the first step, as in where(visit > 1, y[animal, visit - 1], 0)."
        )
        raise InputError(what, fix, outcome.where)


def _is_never_surely_zero(model: Model, outcome: Outcome, index: str) -> bool:
    """As for a trait that rests on a hidden class. Told only if all its discrete unknowns are states of the level."""
    states = [model.unknowns[name] for name in outcome.law.unknowns if model.priors[name].discrete]
    if not states or any(state.key.indices != (index,) or state.type is not Type.CONDITION for state in states):
        return False
    corners = np.array(list(product((0.0, 1.0), repeat=len(states))))
    values = all_at(model, *np.full(len(corners), TRIAL_VALUE))
    for state, own in zip(states, corners.T):
        values[state.name] = np.outer(own, np.ones(model.plates[state.key].size))
    with np.errstate(all="ignore"):
        log_chances = model.evaluator(model.plate_of(outcome.name), values)(outcome.law).log_density(np.float64(0))
    is_unsure = np.isfinite(log_chances) & (log_chances < np.log(NEARLY_SURE))
    return bool(np.all(np.any(is_unsure, axis=-1)))
