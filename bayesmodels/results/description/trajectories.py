"""Each chain's posterior through time."""

import numpy as np
import pandas as pd

from bayesmodels.catalog.choices import Categorical
from bayesmodels.catalog.domains import BINARY
from bayesmodels.model.steps import Timeline
from bayesmodels.records import frozen
from bayesmodels.results.draws import thinned
from bayesmodels.results.fit import Fit
from bayesmodels.results.summary import ESTIMATES, of_draws

MOST_LINES = 6
MOST_STEPS = 1000
MOST_DRAWS = 4000


@frozen()
class Trajectory:
    name: str
    clock: str
    """What `x` holds."""
    what: str
    table: pd.DataFrame
    """The `ESTIMATES` at each `x` of each `line`."""
    is_probability: bool = False


def trajectories(fit: Fit) -> list[Trajectory]:
    unknowns = fit.model.unknowns
    return [_of_chain(fit, name) for name in fit.model.reported if name in unknowns and unknowns[name].starts]


def _of_chain(fit: Fit, name: str) -> Trajectory:
    model, unknown = fit.model, fit.model.unknowns[name]
    timeline = Timeline(model.plates.levels_plate(unknown.key))
    clock, codes = timeline.clock, timeline.plate.codes[timeline.clock]
    steps, groups = np.unique(codes), timeline.group.max() + 1
    steps = steps[:: -(-len(steps) // MOST_STEPS)]
    numbers = model.columns.label_numbers(clock)
    x, axis = (steps + 1.0, f"step of {clock}") if numbers is None else (numbers[steps], clock)
    others = {index: labels for index, labels in timeline.plate.label_columns.items() if index != clock}
    is_binary = model.priors[name].support is BINARY
    has_classes = any(law.family is Categorical for law in unknown.laws)

    if groups <= MOST_LINES and not (is_binary or has_classes):
        lines = [", ".join(labels) for labels in zip(*others.values())] if groups > 1 else ""
        table = fit.summary.loc[model.element_names(name), ESTIMATES].assign(line=lines)
        table["x"] = pd.Series(x, steps).reindex(codes).to_numpy()
        return Trajectory(name, axis, name, table.dropna(subset="x"))

    draws = thinned({name: fit.result.values[name]}, MOST_DRAWS)[name]
    order = np.argsort(codes, kind="stable")
    starts, ends = np.searchsorted(codes[order], steps), np.searchsorted(codes[order], steps + 1)
    members = [order[start:end] for start, end in zip(starts, ends)]

    def words(own: str) -> str:
        column = fit.analysis.config.columns.get(own)
        return f"“{column.label}”" if column and column.label else own

    def line(label: str, at_steps: list[np.ndarray]) -> pd.DataFrame:
        estimates = of_draws(np.column_stack(at_steps).astype(float), fit.analysis.config.interval)
        means = {"mean": [np.mean(own) for own in at_steps]} if is_binary or has_classes else {}
        return pd.DataFrame(estimates, columns=ESTIMATES).assign(x=x, line=label, **means)

    over, called = " by ".join(map(words, others)), words(name)
    if not (is_binary or has_classes):
        table = line("", [draws[:, own].mean(axis=1) for own in members])
        return Trajectory(name, axis, f"mean of {called} over {over}", table)
    states = {"": 1} if is_binary else {f"{name} = {state:g}": state for state in np.unique(draws)[:MOST_LINES]}
    table = pd.concat(
        line(label, [np.sum(draws[:, own] == state, axis=1) for own in members]) for label, state in states.items()
    )
    if groups > 1:
        what = f"total of {called} over {over}" if is_binary else f"number in each state, over {over}"
        return Trajectory(name, axis, what, table)
    what = f"probability that {called} is 1" if is_binary else f"probability of each state of {called}"
    return Trajectory(name, axis, what, table.assign(lower=table["mean"], upper=table["mean"]), is_probability=True)
