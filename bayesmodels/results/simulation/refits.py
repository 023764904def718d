"""Simulates many data sets and fits each, for calibration and for designs."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral

import numpy as np

from bayesmodels.config.schema import Inference
from bayesmodels.elimination.plan import check_summable
from bayesmodels.errors import InputError
from bayesmodels.frontend.analysis import Analysis
from bayesmodels.inference.choose import infer
from bayesmodels.inference.diagnostics import mixing
from bayesmodels.inference.posterior import Posterior
from bayesmodels.model.expr import columns_in
from bayesmodels.model.model import Model
from bayesmodels.model.variables import Quantity, Question
from bayesmodels.records import frozen
from bayesmodels.results.draws import evaluate_together
from bayesmodels.results.simulation.simulate import Simulation, refitted_to
from bayesmodels.system.parallel import parallel_map

LEAST_REPLICATES, MAX_REPLICATES = 20, 100_000
MOST_FAILED = 0.05
"""The share of the data sets that may give no trusted fit."""
BATCH = 5
"""So many data sets share their rows, which take about as long to lay out as one takes to fit."""


@frozen()
class Source:
    """Where data sets come from."""

    layout: Callable[[np.random.Generator], Analysis]
    simulate: Callable[[Analysis, int], Simulation]
    """From a layout and a seed."""


@frozen()
class Refit:
    """A trusted fit of a simulated data set."""

    analysis: Analysis
    simulation: Simulation
    result: Posterior
    rng: np.random.Generator

    def truths_and_draws(self, members: Mapping[str, Quantity]) -> tuple[np.ndarray, np.ndarray]:
        """One true value, and one row of draws, for each. As in any fit, no draw may be undefined."""
        at = partial(evaluate_together, self.analysis.model, quantities=list(members.values()))
        draws = at(self.result.values).T
        if undefined := [name for name, own in zip(members, draws) if np.isnan(own).any()]:
            raise InputError(f"`{undefined[0]}` is not a number at some draws.")
        return at(self.simulation.values)[0], draws


def fit_replicates[T](
    sources: Sequence[Source], replicates: int, settings: Inference, summarise: Callable[[Refit], T]
) -> list[list[T | str]]:
    """For each source and data set: its summary, or why it has no trusted fit. The sources share their seeds."""
    if not (isinstance(replicates, Integral) and LEAST_REPLICATES <= replicates <= MAX_REPLICATES):
        raise InputError(f"there must be {LEAST_REPLICATES} to {MAX_REPLICATES:,} replicates.", "200 is usual.")
    for source in sources:  # so that what can never be simulated says why at once
        analysis = source.layout(np.random.default_rng(settings.seed))
        check_summable(analysis.model)
        _check_functions(analysis.model)
        source.simulate(analysis, settings.seed)
    seeds = np.random.default_rng(settings.seed).integers(2**62, size=(replicates, 3)).tolist()
    batches = [(source, seeds[start : start + BATCH]) for source in sources for start in range(0, replicates, BATCH)]
    done = parallel_map(partial(_fit_batch, settings, summarise), batches, f"Replicates, in batches of {BATCH}")
    results = [result for batch in done for result in batch]
    return [results[start : start + replicates] for start in range(0, len(results), replicates)]


def _check_functions(model: Model) -> None:
    """Knots and locations come from a function's columns, so its true weights would be another curve in a refit."""
    for name, function in model.functions.items():
        if read := sorted(columns_in(*function.columns).intersection(model.outcomes)):
            what = f"`{name}` is a function of the outcome `{read[0]}`, so its prior would differ between data sets."
            raise InputError(what, f"Give it a column that is no outcome, such as a copy of `{read[0]}`.")


def _fit_batch[T](
    settings: Inference, summarise: Callable[[Refit], T], batch: tuple[Source, list[list[int]]]
) -> list[T | str]:
    source, seeds = batch
    try:
        analysis = source.layout(np.random.default_rng(seeds[0]))
    except InputError as error:
        return [error.problems[0].what] * len(seeds)
    return [_refit(source, analysis, settings, summarise, own) for own in seeds]


def _refit[T](
    source: Source, analysis: Analysis, settings: Inference, summarise: Callable[[Refit], T], seeds: list[int]
) -> T | str:
    of_data, of_fit, of_rest = seeds
    try:
        simulation = source.simulate(analysis, of_data)
        again = refitted_to(analysis, simulation)
        result = infer(again.model, replace(settings, seed=of_fit))
        if problems := result.problems or _recovered_problems(again.model, result):
            return problems[0]
        return summarise(Refit(again, simulation, result, np.random.default_rng(of_rest)))
    except InputError as error:
        return error.problems[0].what


def _recovered_problems(model: Model, result: Posterior) -> list[str]:
    """As in any fit, the continuous unknowns that were drawn after the method had run must pass its checks too."""
    problems = []
    for name, unknown in model.unknowns.items():
        draws = result.values[name]
        if draws.dtype.kind == "f" and np.isnan(draws).any():
            problems.append(f"The prior of {name} has invalid arguments at some draws.")
        elif result.is_chain and not (name in result.mixing or unknown.hidden or model.priors[name].discrete):
            problems += mixing(draws, result.chains).problems(model.element_names(name))
    return problems


def has_true_value(question: Question, model: Model) -> bool:
    reads_outcome = not columns_in(*(part.expr for part in question.parts)).isdisjoint(model.outcomes)
    return not (question.is_probability or question.is_random or reads_outcome)


def one_by_one(names: Sequence[str], parts: Iterable[Quantity]) -> dict[str, Quantity]:
    """The first members of `parts`, each under its name."""
    members = (replace(part, plate=part.plate.part(np.array([n]))) for part in parts for n in range(part.plate.size))
    return dict(zip(names, members))
