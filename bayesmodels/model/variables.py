"""The random variables of a model: unknowns and outcomes."""

from bayesmodels.errors import Where
from bayesmodels.model.expr import Expr, Law, Origin, Ref, Type, own_map
from bayesmodels.model.plate_keys import PlateKey
from bayesmodels.model.plates import Plate
from bayesmodels.records import frozen


@frozen(eq=False)
class Start:
    """A statement that takes the place of a chain's general one at one step."""

    step: Expr
    """Its position on the clock, which may differ between groups."""
    law: Law


@frozen(eq=False)
class Unknown:
    name: str
    law: Law
    key: PlateKey
    where: Where | None
    type: Type = Type.NUMBER
    ordered: bool = False
    """Cutpoints: the prior holds for each entry, restricted to increasing order."""
    part_of: str | None = None
    """For one that no table shows, the name that users know it by."""
    starts: tuple[Start, ...] = ()

    @property
    def hidden(self) -> bool:
        return self.part_of is not None

    @property
    def laws(self) -> list[Law]:
        return [self.law, *(start.law for start in self.starts)]

    @property
    def parents(self) -> frozenset[str]:
        return frozenset().union(*(law.unknowns for law in self.laws))

    @property
    def ref(self) -> Ref:
        return Ref(own_map(self.key), self.name, type=self.type)


@frozen(eq=False)
class Outcome:
    name: str
    law: Law
    value: Expr
    """The column, as the numbers that `law` is about."""
    indices: tuple[str, ...]
    """Those within which it counts once; none if that is every row."""
    where: Where | None
    classes: tuple[str, ...] = ()
    """For an outcome of words, the labels of the classes 1, 2, ..."""
    condition: Expr | None = None
    """The rows in which its statement holds."""
    together: tuple[str, ...] = ()
    """For Multinomial and Between, all the columns on the left of its statement."""

    @property
    def columns(self) -> tuple[str, ...]:
        return self.together or (self.name,)


@frozen(eq=False)
class Quantity:
    """Something to report, for each member of its plate."""

    expr: Expr
    plate: Plate
    period: float | None = None
    """For a direction, a whole turn in its unit."""


@frozen(eq=False)
class Question:
    origin: Origin
    parts: tuple[Quantity, ...]
    """Its answers are those of each part in turn."""
    columns: dict[str, list[str]]
    """For a table: under the name of each index or setting, each answer's label."""
    is_probability: bool

    @property
    def unknowns(self) -> frozenset[str]:
        return frozenset().union(*(part.expr.unknowns for part in self.parts))

    @property
    def is_random(self) -> bool:
        return any(part.expr.is_random for part in self.parts)

    def names(self, label: str) -> list[str]:
        """What each answer is called, if the question is called `label`."""
        return [f"{label}[{','.join(row)}]" for row in zip(*self.columns.values())] if self.columns else [label]
