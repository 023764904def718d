"""What the steps that sum over listed states have in common: a count's window widens until it leaves nothing out."""

from dataclasses import replace
from typing import Self

from bayesmodels.elimination.states import MAX_CELLS, States
from bayesmodels.elimination.step import Step, refinements
from bayesmodels.model.evaluate import Values
from bayesmodels.records import frozen


@frozen(eq=False)
class OverStates(Step):
    states: dict[str, States]

    @property
    def is_approximate(self) -> bool:
        return any(states.is_window for states in self.states.values())

    def finer(self) -> Self | None:
        step = replace(self, states={name: states.wider() for name, states in self.states.items()})
        return step if step.work <= MAX_CELLS else None

    def covering(self, draws: Values) -> Self:
        for step in refinements(super().covering(draws)):
            if all(states.covers(draws[name]) for name, states in step.states.items()):
                break
        return step
