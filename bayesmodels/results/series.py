"""What can be left out of data that run through time: a group's whole history, or else all that comes later."""

from collections.abc import Iterable, Mapping

import numpy as np

from bayesmodels.errors import InputError, listing
from bayesmodels.model.columns import As, Use
from bayesmodels.model.expr import Column, IndexMap, Lookup, Reduce, Ref, columns_in, walk
from bayesmodels.model.model import Model
from bayesmodels.model.plate_keys import rows_of
from bayesmodels.records import frozen

FIRST_STEPS = 10
"""Steps that are only learned from, since a score before them would mostly judge the priors."""
LEAST_STEPS = 4
MOST_SCORED = 300
"""Each score takes a pass over the series, so a longer one is scored at its end."""


@frozen()
class Thread:
    """Ties together the rows that share the levels of `groups`, along `clock`."""

    clock: str
    groups: frozenset[str]
    """Empty for a single series."""
    is_indivisible: bool
    """A fit without a row would still read a lagged outcome, and a discrete chain is summed over all its rows."""


@frozen(eq=False)
class Steps:
    clock: str
    of_row: np.ndarray
    """For each row of the table, its position on the clock."""
    scored: np.ndarray
    first_label: str

    def of(self, model: Model) -> dict[str, np.ndarray]:
        """For each outcome, the step of each observation."""
        return {name: self.of_row[model.plates.rows[rows_of(name)]] for name in model.outcomes}

    def scored_part(self, model: Model) -> Model:
        return model.keeping({name: steps >= self.scored[0] for name, steps in self.of(model).items()})


def threads(model: Model) -> list[Thread]:
    laws = [outcome.law for outcome in model.outcomes.values()]
    laws += [law for name in model.fitted for law in model.unknowns[name].laws]
    outcomes, found = set(model.outcomes), []
    for node in walk(*laws):
        if not (isinstance(node, Ref | Lookup) and node.at.is_lag):
            continue
        clocks = [index for index in node.at.plate.indices if index in model.columns.clocks]
        if isinstance(node, Ref):
            found += [
                Thread(clock, _own_groups(model, [node.at]), model.priors[node.name].discrete) for clock in clocks
            ]
        elif columns_in(node.body) & outcomes:
            # A lagged total over the groups, say, ties them all together.
            pools = (part for part in walk(node) if isinstance(part, Lookup | Reduce) and columns_in(part) & outcomes)
            maps = [pool.at if isinstance(pool, Lookup) else pool.by for pool in pools]
            found += [Thread(clock, _own_groups(model, maps), True) for clock in clocks]
    return found


def _own_groups(model: Model, maps: Iterable[IndexMap]) -> frozenset[str]:
    """The indices with several levels that all of `maps` leave as they are."""
    columns = model.columns
    kept = [
        frozenset(
            index for index, arg in zip(at.plate.indices, at.args) if isinstance(arg, Column) and arg.name == index
        )
        for at in maps
    ]
    indices = frozenset.intersection(*kept) - columns.clocks
    return frozenset(index for index in indices if index in columns.dataset and len(columns.labels(index)) > 1)


def history_indices(model: Model) -> tuple[str, ...]:
    """Those whose groups can be left out whole. A continuous chain that they share is then one more parameter."""
    groups = [thread.groups for thread in threads(model) if thread.groups or thread.is_indivisible]
    return tuple(sorted(frozenset.intersection(*groups))) if groups else ()


def history_of_each_row(model: Model) -> np.ndarray:
    """Outcome after outcome."""
    groups = model.columns.groups(history_indices(model))
    rows = np.concatenate([model.plates.rows[rows_of(name)] for name in sorted(model.outcomes)])
    return np.unique(groups[rows], return_inverse=True)[1]


def steps_to_score(models: Mapping[str, Model]) -> Steps | None:
    """None unless the models must be scored as a single series."""
    timed = {name: own for name, model in models.items() if (own := threads(model))}
    single = [name for name in timed if not history_indices(models[name])]
    is_forced = any(thread.is_indivisible or thread.groups for name in single for thread in timed[name])
    if not single or (len(single) < len(timed) and not is_forced):
        return None
    reference, clock = models[single[0]], timed[single[0]][0].clock
    of_row = reference.columns.values(Use(clock, As.LEVEL))
    if different := [name for name, model in models.items() if model.columns.size != len(of_row)]:
        what = f"{listing(different)} and {single[0]} were fitted to different data, so their steps cannot be matched."
        raise InputError(what, "Fit each to the same table.")
    for name, own in timed.items():
        clocks = (models[name].columns.values(Use(thread.clock, As.LEVEL)) for thread in own)
        if not all(np.array_equal(steps, of_row, equal_nan=True) for steps in clocks):
            what = f"{name} lags another clock than `{clock}`, so there is no one order in which to predict the rows."
            raise InputError(what, "Compare them by their log evidence instead.")
    observed = [_steps_of(model, name, clock, of_row) for model in models.values() for name in model.outcomes]
    steps = np.unique(np.concatenate(observed))
    first = max(min(FIRST_STEPS, len(steps) // 2), len(steps) - MOST_SCORED)
    scored = steps[first:][steps[first:] > max(own.min() for own in observed)]
    if len(steps) < LEAST_STEPS or len(scored) < LEAST_STEPS // 2:
        what = f"a single series is scored one step ahead, and too few steps of `{clock}` have data for that."
        raise InputError(what, "Compare them by their log evidence instead.")
    return Steps(clock, of_row, scored, reference.columns.labels(clock)[int(scored[0])])


def _steps_of(model: Model, outcome: str, clock: str, of_row: np.ndarray) -> np.ndarray:
    steps, indices = of_row[model.plates.rows[rows_of(outcome)]], model.outcomes[outcome].indices
    spans_steps = bool(indices) and clock not in indices
    if spans_steps and clock in model.columns.dataset:
        spans_steps = not model.columns.is_constant_within(Use(clock, As.LEVEL), indices)
    if spans_steps or np.isnan(steps).any():
        what = f"a single series is scored one step ahead, and some values of `{outcome}` have no one `{clock}`."
        raise InputError(what, "Compare them by their log evidence instead.")
    return steps
