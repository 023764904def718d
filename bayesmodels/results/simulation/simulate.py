"""Simulated data: new outcomes for the same design, from the priors or from given values of the unknowns."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from numbers import Real

import numpy as np
import pandas as pd

from bayesmodels.data.tables import Table
from bayesmodels.data.types import DATED, Kind
from bayesmodels.data.wide import SHEET_ROW, Wide, as_in_files
from bayesmodels.errors import InputError, Problems, listing, suggest
from bayesmodels.frontend.analysis import Analysis
from bayesmodels.frontend.planned import Sizes, Survey
from bayesmodels.language.text import number_text
from bayesmodels.model.ancestral import draw_from_priors
from bayesmodels.model.columns import As, Columns, Use
from bayesmodels.model.expr import Column, Expr, Lookup, Replicate, columns_in, walk
from bayesmodels.model.model import Model
from bayesmodels.model.overrides import with_values
from bayesmodels.model.plate_keys import rows_of
from bayesmodels.model.variables import Outcome
from bayesmodels.records import frozen
from bayesmodels.results.added_levels import refuse_added
from bayesmodels.results.draws import Draws, evaluate, evaluate_together
from bayesmodels.results.simulation.parts import given_correlations, given_shares
from bayesmodels.results.simulation.recording import columns_needed, further_levels, is_recorded, recorded

SECONDS_A_DAY = 86_400
CALENDAR = (-354_285, 2_932_896)
"""In days since 1970: the years that have four digits."""


@frozen()
class Simulation:
    tables: list[Table]
    """The analysis's tables, with simulated outcomes. A missing outcome stays missing."""
    values: dict[str, np.ndarray]
    """The one draw of the unknowns that they came from."""
    truth: pd.Series
    """The same by name, as `summary.csv` has them."""
    wide: Wide
    notes: Sequence[str] = ()

    @cached_property
    def frames(self) -> list[pd.DataFrame]:
        """The tables in the shape of the config's own files, as `bm.load(config, data=...)` takes them."""
        return [table.reset_index(drop=True) for table in as_in_files(self.tables, self.wide)]


def simulate(
    analysis: Analysis, seed: int, given: Mapping[str, float] | None = None, others: Draws | None = None
) -> Simulation:
    """`others` is a draw of some unknowns, for all that is not `given`."""
    model, rng = analysis.model, np.random.default_rng(seed)
    _check_conditions(model)
    if not model.outcomes:
        raise InputError("this model has no outcome to simulate.", "Add a line such as `y ~ Normal(mu, sigma)`.")
    refuse_added(model, "the same design cannot be simulated", "List every level in the data, and remove `augment`.")
    if model.columns.gaps and (read := _outcomes_in_priors(model)):
        what = f"with missing values to estimate, no data can be simulated while an unknown rests on `{read[0]}`."
        raise InputError(what, "Simulate from data that have no gaps in their predictors.")
    values = {**(others or {}), **_given_values(model, given or {}, others or {})}
    _check_stand_ins(model, values)
    awaited = {name: _awaited(model, name, values) for name in model.unknowns}
    values = _drawn(model, values, [name for name in awaited if not awaited[name]], rng)
    tables, simulated = analysis.tables, dict[Use, np.ndarray]()
    for outcome in _in_order(model, awaited):
        if waiting := sorted(outcome.law.unknowns - values.keys()):
            values = _drawn(_with_outcomes(model, simulated), values, waiting, rng)
        if is_recorded(outcome):
            new = recorded(_with_outcomes(model, simulated), outcome, values, int(rng.integers(2**62)))
        else:
            new = dict.fromkeys(outcome.value.uses, _at_rows(model, outcome, values, simulated, rng))
        simulated |= new
        for (name, way), numbers in new.items():
            column = analysis.dataset[name]
            pair = column.type.levels if len(column.type.levels) == 2 else ()
            own = numbers[column.own_rows()]
            words = outcome.classes or (column.labels.names if way is As.LEVEL else pair)
            cells = _dates(own, outcome) if column.kind in DATED and not words else _cells(own, words)
            tables = [replace(t, cells=t.cells.assign(**{name: cells})) if name in t.cells else t for t in tables]
    model = _with_outcomes(model, simulated)
    _check_same_rows(analysis.model, model)
    values = _drawn(model, values, list(model.unknowns), rng)
    labels = [label for name in model.reported for label in model.element_names(name)]
    truth = evaluate_together(model, values, list(model.reported.values()))[0] if labels else []
    return Simulation(
        tables, values, pd.Series(truth, labels, name="value").rename_axis("parameter"), analysis.config.wide
    )


def simulate_survey(survey: Survey, sizes: Sizes, seed: int, given: Mapping[str, float] | None) -> Simulation:
    """Once, for data that will be written. A fit of them standardises by their own means and sds, and so does this."""
    analysis = survey.at(sizes, np.random.default_rng([seed, 1]), keep_scaling=False) if sizes else survey.analysis
    if analysis.config.wide:
        sheet = next((table for table in analysis.tables if SHEET_ROW in table.cells), None)
        visits = (name for table in analysis.tables if table.stacked for name in table.cells)
        if not sheet or not sizes.keys().isdisjoint(visits):
            what = "with `wide`, the visits that are simulated are those that the sheet has columns for."
            raise InputError(what, "Give the sheet a blank column for each, or remove `wide`.")
    return replace(simulate(analysis, seed, given), notes=survey.notes)


def _outcomes_in_priors(model: Model) -> list[str]:
    laws = (law for unknown in model.unknowns.values() for law in unknown.laws)
    return sorted(columns_in(*laws).intersection(model.outcomes))


def summarised_in_priors(model: Model, given: Collection[str] = ()) -> list[str]:
    """The outcomes whose observed values a prior reads, as in `Normal(mean(y), 10)` for the mean of `y` itself."""
    return sorted(
        {outcome for name in model.unknowns if name not in given for outcome in _circular(model, name, given)}
    )


def _circular(model: Model, name: str, given: Collection[str]) -> set[str]:
    """The outcomes that its prior reads only through summaries, and that cannot be simulated before it is drawn."""
    laws = model.unknowns[name].laws
    read_whole = columns_in(*laws).intersection(model.outcomes) - _read_singly(laws)
    return {outcome for outcome in read_whole if name in _rested_on(model, outcome, given)}


def _read_singly(exprs: Sequence[Expr]) -> set[str]:
    """The columns that are read outside any reduction."""
    nodes = list(walk(*exprs, inline_only=True))
    bodies = [node.body for node in nodes if isinstance(node, Lookup)]
    own = {node.name for node in nodes if isinstance(node, Column)}
    return own | _read_singly(bodies) if bodies else own


def _rested_on(model: Model, outcome: str, given: Collection[str]) -> set[str]:
    """Every unknown and outcome that it needs, however indirectly."""
    found, waiting = set[str](), [outcome]
    while waiting:
        name = waiting.pop()
        laws = model.unknowns[name].laws if name in model.unknowns else [model.outcomes[name].law]
        needed = columns_in(*laws).intersection(model.outcomes).union(*(law.unknowns for law in laws))
        waiting += needed.difference(found, given)
        found |= needed
    return found


def _awaited(model: Model, name: str, given: Draws) -> set[str]:
    """The outcomes that must be simulated before an unknown is drawn."""
    awaited: set[str] = set()
    for own in model.ancestors({name}) if name not in given else ():
        if own not in given:
            awaited |= columns_in(*model.unknowns[own].laws).intersection(model.outcomes) - _circular(model, own, given)
    return awaited


def _check_stand_ins(model: Model, given: Draws) -> None:
    """An outcome that the data lack has no observed values for anything to read."""
    rest_on_themselves = [name for name, outcome in model.outcomes.items() if name in columns_needed(outcome)]
    for name in [*rest_on_themselves, *summarised_in_priors(model, given)]:
        if name in model.columns.dataset.stand_ins:
            what = f"`{name}` cannot be simulated without observed values, which a lag or a prior starts from."
            raise InputError(what, f"Give `{name}` a value in every row.", model.outcomes[name].where)


def _drawn(model: Model, values: Draws, names: list[str], rng: np.random.Generator) -> dict[str, np.ndarray]:
    with np.errstate(all="ignore"):
        return draw_from_priors(model, values, 1, rng, names)


def _with_outcomes(model: Model, simulated: Mapping[Use, np.ndarray]) -> Model:
    if not simulated:
        return model
    return replace(model, plates=with_values(model.plates, _in_both_ways(model.columns, simulated)))


def _at_rows(
    model: Model, outcome: Outcome, values: Draws, simulated: Mapping[Use, np.ndarray], rng: np.random.Generator
) -> np.ndarray:
    """The outcome's column. Rows that its `if` passes over, or that only serve as lags, are a part of the design."""
    columns, (use,), rows = model.columns, outcome.value.uses, model.plates.rows[rows_of(outcome.name)]
    groups = columns.groups(outcome.indices) if outcome.indices else np.arange(columns.size)
    is_design = outcome.name not in columns.dataset.stand_ins and (
        outcome.condition
        or outcome.name in columns_in(outcome.law)
        or not columns.clocks.isdisjoint(columns_in(outcome.law))
    )
    numbers = columns.values(use).copy() if is_design else np.full(columns.size, np.nan)
    read = {own: array for own, array in simulated.items() if own.column in columns_in(outcome.law)}
    for stage in _stages(model, outcome, rows):
        given = read | {use: numbers} if len(stage) < len(rows) else read
        now = _with_outcomes(model, given)
        new = Replicate(outcome.name, outcome.law)
        drawn = evaluate(now, values, new, now.plates.used.at(stage), int(rng.integers(2**62)))[0]
        if not np.isfinite(drawn).all():
            what = f"`{outcome.name}` cannot be simulated: its arguments are invalid at these values of the unknowns."
            raise InputError(what, "Use narrower priors, or give the values.", outcome.where)
        of_group = np.full(groups.max() + 2, np.nan)
        of_group[groups[stage]] = drawn - 1 if outcome.classes else drawn
        numbers = np.where(np.isnan(of_group[groups]), numbers, of_group[groups])
    return numbers


def _stages(model: Model, outcome: Outcome, rows: np.ndarray) -> list[np.ndarray]:
    """All rows at once, unless the outcome rests on its own past."""
    lags = (node for node in walk(outcome.law) if isinstance(node, Lookup) and outcome.name in columns_in(node.body))
    if not (clocks := sorted({use.column for lag in lags for use in lag.uses} & model.columns.clocks)):
        return [rows]
    steps = sum(model.columns.values(Use(clock, As.LEVEL))[rows] for clock in clocks)  # any lag lowers their sum
    return [rows[steps == step] for step in np.unique(steps)]


def _in_both_ways(columns: Columns, given: Mapping[Use, np.ndarray]) -> dict[Use, np.ndarray]:
    """Another statement may compare an outcome with its labels, or use a label's number."""
    both = dict(given)
    for use, array in given.items():
        if (
            columns.dataset[use.column].kind is not Kind.NUMBER
            and (numbers := columns.label_numbers(use.column)) is not None
        ):
            if use.way is As.LEVEL:
                both[Use(use.column)] = np.append(numbers, np.nan)[np.nan_to_num(array, nan=-1).astype(int)]
            else:
                both[Use(use.column, As.LEVEL)] = np.where(
                    np.isnan(array), np.nan, pd.Index(numbers).get_indexer(array)
                )
    return both


def _cells(numbers: np.ndarray, labels: Sequence[str]) -> np.ndarray | pd.api.extensions.ExtensionArray:
    if not labels:
        return numbers
    return pd.array([*labels, ""], dtype=str).take(np.nan_to_num(numbers, nan=-1).astype(int))


def _dates(days: np.ndarray, outcome: Outcome) -> pd.api.extensions.ExtensionArray:
    """With times of day, unless all are whole days: rounding would add noise that the model does not have."""
    known = np.nan_to_num(days)
    if known.min() < CALENDAR[0] or known.max() > CALENDAR[1]:
        what = f"`{outcome.name}` cannot be simulated: at these values of the unknowns, its dates leave the calendar."
        raise InputError(what, "Use narrower priors, or give the values.", outcome.where)
    times = np.round(known * SECONDS_A_DAY).astype("datetime64[s]")
    texts = np.strings.replace(np.datetime_as_string(times, "s" if np.any(known % 1) else "D"), "T", " ")
    return pd.array(np.where(np.isnan(days), "", texts), dtype=str)


def _check_conditions(model: Model) -> None:
    """The rows that an `if` chooses were settled by the observed values."""
    for outcome in model.outcomes.values():
        if outcome.condition and (read := _read_singly([outcome.condition]).intersection(model.outcomes)):
            raise _chosen_by_outcome(outcome, min(read))


def _check_same_rows(observed: Model, simulated: Model) -> None:
    """An `if` may read a summary of an outcome that simulation leaves as it is, such as the first capture."""
    for outcome in observed.outcomes.values():
        if outcome.condition and (read := columns_in(outcome.condition).intersection(observed.outcomes)):
            before, after = (own.evaluator(own.plates.used)(outcome.condition) for own in (observed, simulated))
            if not np.array_equal(before, after, equal_nan=True):
                raise _chosen_by_outcome(outcome, min(read))


def _chosen_by_outcome(outcome: Outcome, read: str) -> InputError:
    what = f"`{outcome.name}` cannot be simulated, since its `if` reads the outcome `{read}`."
    fix = f"Move the condition into the distribution, as in Bernoulli(p * {read}[animal, week - 1]), or use Hurdle."
    return InputError(what, fix, outcome.where)


def _in_order(model: Model, awaited: Mapping[str, set[str]]) -> list[Outcome]:
    """An outcome that predicts another is simulated first."""
    waiting, ordered, needs = dict(model.outcomes), [], {}
    for outcome in waiting.values():
        needs[outcome.name] = columns_needed(outcome).difference(outcome.columns)
        for name in sorted(outcome.law.unknowns):
            if outcome.name in awaited[name]:
                what = f"`{outcome.name}` and `{name}` rest on each other, so neither can be simulated first."
                fix = f"Give the values of `{name}`, or let the statement of `{outcome.name}` read its own past."
                raise InputError(what, fix, outcome.where)
            needs[outcome.name] |= awaited[name]
    while waiting:
        if not (ready := [name for name in waiting if needs[name].isdisjoint(waiting)]):
            raise InputError(f"the outcomes {listing(waiting)} each depend on another, so none can be simulated first.")
        ordered += [waiting.pop(name) for name in ready]
    return ordered


def _given_values(model: Model, given: Mapping[str, float], others: Draws) -> dict[str, np.ndarray]:
    """`b=1` sets every level of `b`; `b[x1]=1` sets one, and then all must be given."""
    for name, value in given.items():
        if not (isinstance(value, Real) and math.isfinite(value)):
            raise InputError(f"the true value of `{name}` must be one finite number.", "Name each entry, as `b[x1]`.")
    unknowns = {name: unknown for name, unknown in model.unknowns.items() if not unknown.hidden}
    labels = {name: model.element_names(name) for name in unknowns}
    (of_shares, shares), (of_correlations, correlations) = given_shares(model, given), given_correlations(model, given)
    values, problems = of_shares | of_correlations, Problems()
    known = [*unknowns, *sorted(correlations), *(label for own in labels.values() for label in own), *shares]
    for name in given.keys() - set(known):
        problems.add(f"`{name}` is not an unknown of the model.", suggest(name, list(dict.fromkeys(known)), "unknowns"))
    for name, own in labels.items():
        numbers = np.array([[given.get(label, given.get(name, np.nan)) for label in own]], dtype=float)
        if np.isnan(numbers).all():
            continue
        numbers = np.where(np.isnan(numbers), others.get(name, np.nan), numbers)
        values[name], prior = numbers, model.priors[name]
        if np.isnan(numbers).any():
            problems.add(f"only some entries of `{name}` are given.", f"Add {name}=... for the rest.")
        elif len(bad := numbers[~np.broadcast_to(prior.support.holds(numbers), numbers.shape)]):
            problems.add(f"`{name}` must be {prior.support.words}, not {number_text(bad[0])}.")
    problems.raise_any()
    return values


def refitted_to(analysis: Analysis, simulation: Simulation) -> Analysis:
    """The analysis of the simulated data. An outcome's classes stay those of the design, even if one is never drawn."""
    dataset, levels = analysis.dataset, {}
    for name, outcome in analysis.model.outcomes.items():
        has_classes = outcome.classes or "classes" in outcome.law.fixed
        levels[name] = dataset[name].labels.names if has_classes else list(dataset[name].type.levels)
        levels |= further_levels(analysis.model, outcome)
    return analysis.with_data(dataset.with_outcomes(simulation.tables, levels))
