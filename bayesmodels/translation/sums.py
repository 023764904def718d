"""Writes the sum over a step's hidden states, as a function that gives each unit's log density."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from bayesmodels.elimination.chain import Chain
from bayesmodels.elimination.histories import Lagged
from bayesmodels.elimination.states import Joint, States
from bayesmodels.elimination.step import Step, positions_on
from bayesmodels.elimination.summed import Summed
from bayesmodels.model.expr import Ref, own_map
from bayesmodels.model.factors import Factor
from bayesmodels.model.plates import Part, Plate
from bayesmodels.model.stand_ins import stand_in, with_replaced
from bayesmodels.records import frozen
from bayesmodels.translation.code import Code, call, listed
from bayesmodels.translation.expressions import Writer
from bayesmodels.translation.laws import Laws, are_consecutive, options_of

MOST_WIDENING = 3
"""All members share one range of counts, which also suits other data, unless it is this much longer than their own."""
MOST_LISTED_STATES = 10


@frozen()
class Sums:
    """Members lie along the last axis. Each step puts an axis of states before those of the steps around it."""

    writer: Writer
    observed: Mapping[str, Code]

    def summed_out(self, step: Step, depth: int = 1) -> Code:
        if isinstance(step, Chain):
            return self._along_chain(step, depth)
        assert isinstance(step, Summed)
        for name, grid in Joint({name: _shared(own) for name, own in step.states.items()}).grid.items():
            self._bind(name, self.writer.script.own(name)[0], grid, depth)
        plate = self.writer.script.canonical(step.plate)
        terms = [self._term(factor, _ref_to(step.names, factor), plate) for factor in step.factors]
        terms += [self._inner(inner, plate, depth) for inner in step.inner]
        return call("sum_out", self._total(step, terms))

    def _bind(self, name: str, identifier: str, grid: np.ndarray, depth: int) -> None:
        """`grid` is states by members, or by 1."""
        values = grid[:, 0].tolist()
        if grid.shape[1] > 1 or (len(values) > MOST_LISTED_STATES and not are_consecutive(values)):
            code = self.writer.script.constant(f"{name}_states", grid.reshape(len(grid), *[1] * (depth - 1), -1))
        else:
            is_long = len(values) > MOST_LISTED_STATES
            code = call("np.arange", values[0], values[-1] + 1) if is_long else listed(values)
            code = call("states", code, depth) if depth > 1 else call("states", code)
        self.writer.values[name] = self.writer.assign(identifier, replace(code, varies=True))
        self.writer.states[name] = grid

    def _total(self, step: Step, terms: list[Code]) -> Code:
        total = self.writer.assign(self.writer.script.identifier(f"{step.names[0]}_joint"), terms[0])
        self.writer.lines += [f"{total} += {term}" for term in terms[1:]]
        return total

    def _term(self, factor: Factor, ref: Ref, units: Plate) -> Code:
        """Its log density, added up within the members of `units` that `ref` leads to."""
        logp, plate = self.log_density(factor), plate_of(factor, self.writer)
        if plate is units and ref.at.is_own:
            return logp
        positions = self.writer.spread(self.writer.code(ref.at, plate), plate)
        return call("sum_by", logp, positions, self.writer.length(units))

    def log_density(self, factor: Factor) -> Code:
        plate, recorded = plate_of(factor, self.writer), self.observed.get(factor.name)
        laws = Laws(self.writer, plate, is_drawn=False, recorded=recorded)
        if recorded:
            return laws.log_density(factor.law, recorded, is_position=is_by_position(factor))
        return laws.log_density(factor.law, self.writer.code(factor.value, plate))

    def _inner(self, inner: Step, units: Plate, depth: int) -> Code:
        logs = self.summed_out(inner, depth + 1)
        if inner.plate.key.is_single or units.key.begins_late:
            positions = self.writer.script.constant("units", positions_on(units, inner))
        else:
            plate = self.writer.script.canonical(inner.plate)
            positions = self.writer.spread(self.writer.code(own_map(units.key), plate), plate)
        return call("sum_by", logs, positions, self.writer.length(units))

    def _along_chain(self, step: Chain, depth: int) -> Code:
        """Each member's terms have an axis for its own state, and before that one for the state a step earlier."""
        script, timeline, joint = self.writer.script, step.timeline, step.joint
        lagged = [own for factor in step.factors if (own := Lagged.of(factor, step.names, timeline))]
        for (name, lag), grid in joint.grid.items():
            if lag == 0:
                self._bind(name, script.own(name)[0], grid, depth)
            before = script.identifier(f"{name}_{lag + 1}_before" if lag else f"{name}_before")
            self._bind(stand_in(name, lag + 1).name, before, grid, depth + 1)
        terms = []
        for own in lagged:
            earlier = {ref: stand_in(ref.name, lag, ref.type) for ref, lag in own.lags.items() if lag}
            factor = replace(own.factor, law=with_replaced(own.factor.law, earlier))
            terms.append(self._term(factor, min(own.lags, key=own.lags.__getitem__), timeline.plate))
        terms += [self._inner(inner, timeline.plate, depth) for inner in step.inner]
        if any(lag for _, lag in joint.states):
            terms.append(self._memory(step, depth))
        lengths = np.diff(timeline.starts)
        members = np.full((lengths.max(), len(lengths)), -1)
        members[timeline.place - timeline.starts[timeline.group], timeline.group] = np.arange(timeline.plate.size)
        return call(
            "forward", self._total(step, terms), script.constant(f"{step.names[0]}_timeline", members), depth + 2
        )

    def _memory(self, step: Chain, depth: int) -> Code:
        """Under a longer lag, a state holds several steps, which must agree with those of the state before it."""
        positions, script = step.joint.positions, self.writer.script
        remembered = [(name, lag) for name, lag in positions if lag]
        agrees = np.all([positions[name, lag - 1][:, None] == positions[name, lag] for name, lag in remembered], axis=0)
        # Before a chain begins, its remembered steps are given one value, so that they count once.
        is_blank = np.broadcast_to(np.all([positions[key] == 0 for key in remembered], axis=0), agrees.shape)
        shape, name = (*agrees.shape, *[1] * depth), step.names[0]
        first, later = (script.constant(f"{name}_fits", own.reshape(shape).astype(int)) for own in (is_blank, agrees))
        is_first = script.constant(f"{name}_is_first", step.timeline.is_first.astype(int))
        return call("pt.where", call("pt.where", is_first, first, later), 0, -np.inf)


def plate_of(factor: Factor, writer: Writer) -> Plate:
    plate = factor.plate
    if type(plate) is Part and plate.size == plate.whole.size:
        plate = plate.whole
    return writer.script.canonical(plate)


def is_by_position(likelihood: Factor) -> bool:
    """Whether PyMC is given each row's class as a position from 0. A Choice keeps its own values."""
    return options_of(likelihood.law) is not None and "values" not in likelihood.law.arguments


def _ref_to(names: list[str], factor: Factor) -> Ref:
    return next(ref for ref in factor.refs if ref.name in names)


def _shared(states: States) -> States:
    if states.floor is None:
        return states
    every = np.arange(states.floor.min(), states.values.max() + 1)
    return replace(states, values=every[:, None]) if len(every) <= MOST_WIDENING * len(states) else states
