"""What the model keeps of a statement with a Spline, a GP, an ICAR or a Related."""

from collections.abc import Sequence

import numpy as np

from bayesmodels.data.labels import positions_among
from bayesmodels.model.expr import Const, Expr, IndexMap, Law, Smooth, apply, combined
from bayesmodels.model.plate_keys import PlateKey
from bayesmodels.records import frozen


def trend_of(function: str) -> str:
    """The hidden unknown that is each group's straight line."""
    return f"{function}@trend"


def values_of(function: str) -> str:
    """The hidden unknown that is a spline's weights, or a GP's values at its fitted locations."""
    return f"{function}@values"


@frozen(eq=False)
class Process:
    name: str
    law: Law
    key: PlateKey
    """The levels of its indices."""


@frozen(eq=False)
class Function(Process):
    """An unknown function. The model has it as a definition, which reads hidden unknowns."""

    columns: tuple[Expr, ...]
    parts: frozenset[str]
    """Its hidden unknowns. A part whose scale is 0 is left out."""

    @property
    def period(self) -> Expr | None:
        return self.law.arguments.get("period")

    def at(self, columns: Sequence[Expr], group: IndexMap) -> Expr:
        if not self.parts:  # it still reads its columns, so that they can be set
            return apply("*", Const(0), combined("+", [*columns, *group.args]))
        args = (apply("/", columns[0], self.period),) if self.period else tuple(columns)
        return Smooth(group, args, self.name, self.parts, self.law, origin=self.law.origin)


@frozen(eq=False)
class Relatedness(Process):
    table: str
    labels: list[str]
    matrix: np.ndarray

    def rows_of(self, labels: list[str]) -> np.ndarray:
        """-1 for a label that the table lacks."""
        return np.array(positions_among(labels, self.labels), dtype=int)


@frozen(eq=False)
class Areas(Process):
    table: str
