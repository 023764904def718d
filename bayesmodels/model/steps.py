"""Where along its clock each of a chain's statements holds."""

from functools import cached_property

import numpy as np

from bayesmodels.errors import InputError, listing
from bayesmodels.model.evaluate import Evaluator
from bayesmodels.model.factors import Factor
from bayesmodels.model.plate_keys import levels_of
from bayesmodels.model.plate_set import Plates
from bayesmodels.model.plates import Levels
from bayesmodels.model.variables import Unknown
from bayesmodels.records import frozen


def clock_of(plate: Levels) -> str:
    return next(index for index in plate.key.indices if index in plate.columns.clocks)


def begun(chain: Unknown, plates: Plates) -> np.ndarray:
    """Of the members with every step, those at or after the earliest step that has a statement of its own."""
    plate = plates.levels_plate(levels_of(*chain.key.indices))
    return np.flatnonzero(plate.codes[clock_of(plate)] >= np.min(_start_steps(chain, plates, plate), axis=0))


def statement_numbers(chain: Unknown, plates: Plates) -> np.ndarray:
    """For each member, the position in `chain.laws` of the one that holds there."""
    plate = plates.levels_plate(chain.key)
    holds = plate.codes[clock_of(plate)] == _start_steps(chain, plates, plate)
    if len(twice := np.flatnonzero(holds.sum(axis=0) > 1)):
        what = f"`{chain.name}` has two statements for {plate.key} {listing(plate.labels[member] for member in twice)}."
        raise InputError(what, "Remove one.", chain.where)
    return np.where(holds.any(axis=0), holds.argmax(axis=0) + 1, 0)


def _start_steps(chain: Unknown, plates: Plates, plate: Levels) -> np.ndarray:
    steps = np.stack([Evaluator(plates, plate).at_members(start.step) for start in chain.starts])
    columns, indices = plate.columns, tuple(index for index in plate.key.indices if index != clock_of(plate))
    for start, own in zip(chain.starts, steps):
        if varying := sorted(use for use in start.step.uses if not columns.is_constant_within(use, indices)):
            what = (
                f"says where `{chain.name}` begins, so it must be constant within each {listing(indices) or 'series'}"
            )
            rows = columns.varying_rows(varying[0], indices)
            raise columns.error(varying[0].column, f"{what}; it differs", rows, "Correct it.")
        if len(lost := np.flatnonzero(np.isnan(own))):
            group = [labels for index, labels in plate.label_columns.items() if index != clock_of(plate)]
            shown = listing(dict.fromkeys(",".join(labels[member] for labels in group) for member in lost))
            what = f"`{start.step.text}` is not a step of `{clock_of(plate)}` for {shown or 'any row'}."
            raise start.step.error(what, "Give it a value there, or remove those rows.")
    return steps


@frozen(eq=False)
class Timeline:
    """The members of a plate with a clock, group by group and step by step."""

    plate: Levels

    @property
    def clock(self) -> str:
        return clock_of(self.plate)

    @cached_property
    def group(self) -> np.ndarray:
        """Each member's position on the plate of its other indices."""
        others = [codes for index, codes in self.plate.codes.items() if index != self.clock]
        if not others:
            return np.zeros(self.plate.size, np.int64)
        return np.unique(np.ravel_multi_index(others, [codes.max() + 1 for codes in others]), return_inverse=True)[1]

    @cached_property
    def order(self) -> np.ndarray:
        return np.lexsort((self.plate.codes[self.clock], self.group))

    @cached_property
    def place(self) -> np.ndarray:
        """Where each member stands in `order`."""
        return np.argsort(self.order)

    @cached_property
    def starts(self) -> np.ndarray:
        """The place at which each group begins, and that at which the last one ends."""
        return np.r_[0, np.cumsum(np.bincount(self.group))]

    @cached_property
    def is_first(self) -> np.ndarray:
        return self.place == self.starts[self.group]

    def group_of(self, factor: Factor, names: list[str]) -> np.ndarray:
        """For each member of a factor that reads one of the chains `names`."""
        return self.group[factor.positions(next(ref for ref in factor.refs if ref.name in names).at)]

    def neighbours(self, offset: int) -> np.ndarray:
        """For each member, the one that stands `offset` places later in `order`, whatever its group."""
        return self.order[(self.place + offset) % self.plate.size]

    def members_of(self, groups: np.ndarray) -> np.ndarray:
        lengths = np.diff(self.starts)[groups]
        shifts = self.starts[groups] - np.r_[0, np.cumsum(lengths)[:-1]]
        return self.order[np.arange(lengths.sum()) + np.repeat(shifts, lengths)]
