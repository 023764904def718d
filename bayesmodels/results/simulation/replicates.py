"""Data sets simulated from the priors and from the posterior, for the same rows as the real one."""

from collections.abc import Callable, Set
from functools import partial

import numpy as np

from bayesmodels.model.ancestral import draw_from_priors
from bayesmodels.model.expr import Apply, Law, Ref, Replicate, columns_in, own_map, unwrap, walk
from bayesmodels.model.factors import Factor
from bayesmodels.model.model import Model
from bayesmodels.model.plates import Rows
from bayesmodels.model.variables import Outcome
from bayesmodels.records import frozen
from bayesmodels.results.draws import Draws, count_of, evaluate, few_at_a_time, thinned
from bayesmodels.results.fit import Fit
from bayesmodels.results.simulation.selection import selected_predictors
from bayesmodels.results.simulation.stopping import stopped_outcomes
from bayesmodels.system.parallel import parallel_map

DATA_SETS = 1000
MOST_ROWS = 3000
MOST_CELLS = 20_000_000
LEAST_DATA_SETS = 200

type Summary = Callable[[np.ndarray], np.ndarray]
"""From data sets by rows to data sets by statistics."""


@frozen()
class Replicates:
    outcome: Outcome
    factor: Factor
    """Its likelihood at the rows that are simulated: all of them, or a random sample."""
    values: Draws
    """The unknowns behind each of the `posterior` data sets."""
    redrawn: frozenset[str]
    """Those among them that were drawn afresh: the hidden states, and what rests on them."""
    posterior: np.ndarray
    """Data sets by rows."""
    prior: np.ndarray | None
    """None if not asked for, or under an improper prior. NaN where the priors give the outcome invalid arguments."""
    sites: np.ndarray | None
    """Each row's group, if groups have hidden states."""
    of_all_rows: Callable[[Summary], tuple[np.ndarray, np.ndarray | None, np.ndarray]]
    """A summary of the data, and of each prior and posterior data set, with no row left out: one may be an outlier."""

    @property
    def plate(self) -> Rows:
        assert isinstance(self.factor.plate, Rows)
        return self.factor.plate

    @property
    def observed(self) -> np.ndarray:
        return self.factor.observed


def spaced(rows: np.ndarray, most: int) -> np.ndarray:
    """At most `most` of the rows, in order. They are picked at random, since files often repeat a pattern."""
    return rows if len(rows) <= most else np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


def replicates(
    fit: Fit,
    most_rows: int = MOST_ROWS,
    with_prior: bool = True,
    data_sets: int = DATA_SETS,
    ranks: np.ndarray | None = None,
) -> list[Replicates]:
    """Hidden states are drawn afresh: those recovered from the data would agree with the data by construction.

    With `ranks`, one for each joined row, the rows are taken in that order.
    """
    model, rng = fit.model, np.random.default_rng(fit.settings.seed)
    if not model.outcomes:
        return []
    count, hidden = int(np.clip(MOST_CELLS // (1 + model.size), 100, data_sets)), set(model.hidden_states)
    redrawn = frozenset(name for name in model.unknowns if not hidden.isdisjoint(model.ancestors({name})))
    fitted, nothing = thinned(fit.result.values, count), {"": np.zeros((count, 0))}
    kept = {name: values for name, values in fitted.items() if name not in redrawn}
    with np.errstate(all="ignore"):
        afresh = draw_from_priors(model, kept or nothing, count_of(kept or nothing), rng)
        before = draw_from_priors(model, nothing, count, rng) if with_prior and not model.improper else None
    # The classes of a Multinomial share a seed, and so add up to their total.
    found, seeds = [], {outcome.columns: int(rng.integers(2**62)) for outcome in model.outcomes.values()}
    unchecked = [*stopped_outcomes(model), *selected_predictors(model)]
    for outcome in (outcome for outcome in model.outcomes.values() if outcome.name not in unchecked):
        after, own = (fitted, frozenset[str]()) if _reads_earlier_outcomes(model, outcome) else (afresh, redrawn)
        factor = model.likelihood(outcome.name)
        if ranks is not None:
            factor = factor.part(np.argsort(ranks[model.plates.rows[factor.plate.key]]))
        members, sites = _sample_of(model, factor, hidden & own, most_rows)
        sample, seed = factor.part(members), seeds[outcome.columns]
        new = Replicate(outcome.name, outcome.law.uncensored)
        posterior = evaluate(model, after, new, sample.plate, seed)
        prior = None if before is None else evaluate(model, before, new, sample.plate, seed + 1)
        whole = partial(_of_all_rows, model, outcome, before, after, seed)
        if len(members) == factor.plate.size:
            whole = partial(_of_these_rows, sample.observed, prior, posterior)
        found.append(Replicates(outcome, sample, after, own, posterior, prior, sites, whole))
    return found


def laws_behind(model: Model, outcome: Outcome) -> list[Law]:
    """That of a new observation, and those of all the unknowns that it rests on."""
    unknowns = (model.unknowns[name] for name in model.ancestors(outcome.law.unknowns))
    return [outcome.law.uncensored, *(law for unknown in unknowns for law in unknown.laws)]


def _reads_earlier_outcomes(model: Model, outcome: Outcome) -> bool:
    """Whether a row's law holds what earlier rows found of a hidden state, which a fresh state would contradict."""

    def states_of(own: Outcome) -> set[str]:
        return set(model.ancestors(own.law.unknowns)).intersection(model.hidden_states)

    states = states_of(outcome)
    laws = [outcome.law.uncensored, *(law for name in states for law in model.unknowns[name].laws)]
    read = columns_in(*laws).intersection(model.outcomes).difference(outcome.together)  # a total is taken as given
    if any(states & states_of(model.outcomes[name]) for name in read):
        return True
    differences = (node.args for node in walk(outcome.law) if isinstance(node, Apply) and node.function == "-")
    return any(  # as in `N - removed`
        isinstance(left := unwrap(args[0]), Ref) and left.name in states and args[-1].is_data and args[-1].uses
        for args in differences
    )


def _sample_of(model: Model, factor: Factor, hidden: Set[str], most_rows: int) -> tuple[np.ndarray, np.ndarray | None]:
    """Some of an outcome's rows. If they have hidden states, whole groups are kept, and each row's is given too."""
    members = np.arange(factor.plate.size)
    if not (finest := factor.finest_of(hidden)):
        return spaced(members, most_rows), None
    groups = factor.positions(own_map(model.groups_of(finest.plate).key))  # a chain is kept whole
    distinct = np.unique(groups)
    members = members[np.isin(groups, spaced(distinct, max(1, len(distinct) * most_rows // len(members))))]
    members = spaced(members, 2 * most_rows)
    return members, np.unique(factor.positions(finest)[members], return_inverse=True)[1]


def _of_these_rows(
    observed: np.ndarray, prior: np.ndarray | None, posterior: np.ndarray, summary: Summary
) -> tuple[np.ndarray, np.ndarray | None, np.ndarray]:
    return summary(observed[None])[0], None if prior is None else summary(prior), summary(posterior)


def _of_all_rows(
    model: Model, outcome: Outcome, before: Draws | None, after: Draws, seed: int, summary: Summary
) -> tuple[np.ndarray, np.ndarray | None, np.ndarray]:
    plate, new = model.plate_of(outcome.name), Replicate(outcome.name, outcome.law.uncensored)
    count = max(MOST_ROWS * DATA_SETS // plate.size, LEAST_DATA_SETS)

    def simulated(values: Draws) -> np.ndarray:
        some = {name: array[spaced(np.arange(len(array)), count)] for name, array in values.items()}
        blocks = list(enumerate(few_at_a_time(some, plate.size)))
        return np.vstack(
            parallel_map(
                lambda job: summary(evaluate(model, job[1], new, plate, seed + job[0])), blocks, "Simulating data"
            )
        )

    observed = summary(model.likelihood(outcome.name).observed[None])[0]
    return observed, None if before is None else simulated(before), simulated(after)
