"""The true values that a design's data sets are simulated from."""

from collections.abc import Mapping, Set

import numpy as np
import pandas as pd

from bayesmodels.arrays import is_known
from bayesmodels.errors import InputError, listing
from bayesmodels.frontend.analysis import Analysis
from bayesmodels.model.model import Model
from bayesmodels.model.plate_keys import Of
from bayesmodels.model.variables import Unknown
from bayesmodels.records import frozen
from bayesmodels.results.design.codings import Codings, check_codings, codings_of
from bayesmodels.results.fit import Fit
from bayesmodels.results.simulation.simulate import Simulation, simulate


@frozen()
class Truth:
    """Those that are given; then one draw of a pilot's posterior for each data set; and the priors for the rest."""

    given: Mapping[str, float]
    pilot: Mapping[str, pd.DataFrame]
    """For each unknown that it settles, draws by the names of its members."""
    codings: Codings
    """The pilot's."""

    @staticmethod
    def of(model: Model, given: Mapping[str, float], pilot: Fit | None, renumbered: Set[str]) -> "Truth":
        draws = {}
        for name, unknown in model.unknowns.items():
            if pilot and name not in given and is_fixed(model, unknown) and renumbered.isdisjoint(unknown.key.indices):
                is_piloted = name in pilot.model.unknowns
                values = pilot.result.values[name] if is_piloted else np.zeros((1, 0))
                draws[name] = pd.DataFrame(values, columns=pilot.model.element_names(name) if is_piloted else [])
                if not unknown.hidden:
                    _check_support(model, draws[name], name, given)
        return Truth(given, draws, codings_of(pilot.model) if pilot and draws else {})

    def simulate(self, analysis: Analysis, seed: int) -> Simulation:
        check_codings(self.codings, codings_of(analysis.model))
        place, values = np.random.default_rng([seed, 1]).random(), {}
        for name, draws in self.pilot.items():
            labels = analysis.model.element_names(name)
            if lacking := [label for label in labels if label not in draws and label not in self.given]:
                raise InputError(f"the pilot has no `{lacking[0]}`.", f"Give it a true value: --set {lacking[0]}=...")
            values[name] = draws.iloc[[int(place * len(draws))]].reindex(columns=labels).to_numpy(dtype=float)
        simulation = simulate(analysis, seed, self.given, values)
        _check_in_order(analysis.model, simulation.values)
        return simulation

    def notes(self, model: Model) -> list[str]:
        settled = {*self.pilot, *(label.partition("[")[0] for label in self.given)}
        free = (
            u.part_of or name
            for name, u in model.unknowns.items()
            if is_fixed(model, u) and settled.isdisjoint({name, u.part_of})
        )
        notes = []
        if names := [f"`{name}`" for name in dict.fromkeys(free)]:
            notes.append(
                f"No true value is given for {listing(names)}, so each data set draws its own from the priors."
            )
        if names := [f"`{name}`" for name in model.processes if name not in settled]:
            notes.append(
                f"Each data set draws a new shape for {listing(names)}, from the true values of its arguments."
            )
        return notes


def _check_support(model: Model, draws: pd.DataFrame, name: str, given: Mapping[str, float]) -> None:
    support = model.priors[name].support
    for label in (label for label in model.element_names(name) if label in draws and label not in given):
        if not np.all(support.holds(draws[label].to_numpy())):
            what = f"`{label}` must be {support.words} in this design, and in the pilot it is not always so."
            raise InputError(what, f"Give it the same kind of prior in both, or a true value: --set {label}=...")


def _check_in_order(model: Model, values: dict[str, np.ndarray]) -> None:
    """Under `b ~ Normal(0, 2, lower=a)` with only `b` set, `a` could be drawn above it, where no fit can follow."""
    for name, unknown in model.unknowns.items():
        if unknown.parents and is_fixed(model, unknown) and not is_known(*model.priors[name].bounds()):
            lower, upper = model.prior(name, values).bounds()
            if np.any((values[name] < lower) | (values[name] > upper)):
                others = listing(f"`{parent}`" for parent in sorted(unknown.parents))
                what = f"the true `{name}` would lie beyond the bound that its prior takes from {others}."
                raise InputError(what, "Give them all true values that keep to it, with --set.")


def is_fixed(model: Model, unknown: Unknown) -> bool:
    """Whether another survey would find it the same.

    Hidden states, chains, curves and group effects are drawn afresh.
    """
    if unknown.key.kind is Of.GAPS or model.is_process(unknown.name) or unknown.part_of in model.functions:
        return False
    return not unknown.key.indices or not (unknown.parents or unknown.starts or model.priors[unknown.name].discrete)
