"""Typed expressions. Each node knows what it depends on, so later layers never have to search for it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import field, replace
from enum import Enum
from functools import cached_property
from typing import Any, Self, cast

import numpy as np

from bayesmodels.catalog import FUNCTIONS, Family
from bayesmodels.catalog.composite import Censored, Multinomial
from bayesmodels.errors import InputError, Where, listing
from bayesmodels.model.columns import As, Use
from bayesmodels.model.plate_keys import Of, PlateKey
from bayesmodels.records import frozen

MAX_DEPTH = 200


class Type(Enum):
    """Each value is what a message calls it."""

    NUMBER = "a number"
    CONDITION = "a condition"
    LABEL = "a label"
    DATE = "a date"
    TIME = "a time of day"
    LIST = "a list"


@frozen()
class Origin:
    """What the user wrote, and where."""

    text: str
    where: Where | None = None


def too_deep(where: Where | None) -> InputError:
    what = f"with its definitions written out, this is nested more than {MAX_DEPTH} deep."
    return InputError(what, "Use dot() for a long sum, and an indexed name for many like unknowns.", where)


@frozen(eq=False)
class Expr:
    type: Type = field(default=Type.NUMBER, kw_only=True)
    like: str = field(default="", kw_only=True)
    """The column whose values it takes, if there is one. A label is held as its position among that column's."""
    origin: Origin | None = field(default=None, kw_only=True, repr=False)

    def __post_init__(self) -> None:
        # Worked out from the leaves up, so that no later question about a deep tree recurses.
        for name in ("unknowns", "uses", "variables", "is_random", "constant"):
            getattr(self, name)
        if self.depth > MAX_DEPTH:
            raise too_deep(self.where)

    @property
    def inline(self) -> tuple["Expr", ...]:
        """The parts that are evaluated at the same members as the whole."""
        return ()

    @property
    def elsewhere(self) -> tuple["Expr", ...]:
        """The parts that are evaluated on a plate of their own."""
        return ()

    def map(self, change: Callable[["Expr"], "Expr"]) -> Self:
        """With `change` applied to the inline parts."""
        return self

    @cached_property
    def children(self) -> tuple["Expr", ...]:
        return self.inline + self.elsewhere

    @cached_property
    def depth(self) -> int:
        return 1 + max((child.depth for child in self.children), default=0)

    @cached_property
    def unknowns(self) -> frozenset[str]:
        return frozenset().union(*(child.unknowns for child in self.children))

    @cached_property
    def uses(self) -> frozenset[Use]:
        """The columns that it reads at each member."""
        return frozenset().union(*(child.uses for child in self.inline))

    @cached_property
    def variables(self) -> frozenset["Expr"]:
        """Those of integrals that are not within it. With any, it has no value of its own."""
        return frozenset().union(*(child.variables for child in self.children))

    @cached_property
    def is_random(self) -> bool:
        return any(child.is_random for child in self.children)

    @cached_property
    def constant(self) -> float | None:
        """Its value, if that rests on no column and no unknown."""
        return None

    @property
    def is_data(self) -> bool:
        return not (self.unknowns or self.is_random or self.variables)

    @property
    def where(self) -> Where | None:
        return self.origin.where if self.origin else None

    @property
    def text(self) -> str:
        return self.origin.text if self.origin else "this"

    def error(self, what: str, fix: str = "") -> InputError:
        return InputError(what, fix, self.where)


@frozen(eq=False)
class Const(Expr):
    value: float

    @cached_property
    def constant(self) -> float:
        return float(self.value)


@frozen(eq=False)
class Column(Expr):
    name: str
    way: As = As.NUMBER

    @cached_property
    def uses(self) -> frozenset[Use]:
        return frozenset({Use(self.name, self.way)})


@frozen(eq=False)
class _OfBody(Expr):
    body: Expr

    @property
    def inline(self) -> tuple[Expr, ...]:
        return (self.body,)

    def map(self, change: Callable[[Expr], Expr]) -> Self:
        return replace(self, body=change(self.body))


@frozen(eq=False)
class Named(_OfBody):
    """A definition, or a nameless part whose plate is settled. Without a `plate`, it has that of its body."""

    name: str = ""
    plate: PlateKey | None = None
    pinned: frozenset[str] = frozenset()
    """The columns that its settings give one value in every row."""
    is_picked: bool = False
    """Whether it is read at another member than the row's own, as it is under a lag."""

    @cached_property
    def constant(self) -> float | None:
        return self.body.constant


@frozen(eq=False)
class Filled(Named):
    """A `column` with estimates in its blank cells. Where the column is set or comes from new data, so is this."""

    column: Column = field(kw_only=True)


@frozen(eq=False)
class Among(Named):
    """A number that picks an entry or a level, and so must be one of `allowed` wherever it is needed."""

    allowed: np.ndarray = field(kw_only=True)
    picks: str = field(kw_only=True)
    """As a message says it: entry of `m`."""

    def complaint(self, value: float) -> tuple[str, str]:
        """What is wrong, and the fix."""
        allowed = listing(f"{number:g}" for number in self.allowed)
        return f"`{self.text}` can be {value:g}, which is no {self.picks}", f"It must be one of {allowed}."

    def strays(self, values: np.ndarray) -> np.ndarray:
        return ~np.isin(values, self.allowed) & ~np.isnan(values)


@frozen(eq=False)
class Recode(_OfBody):
    """Where `body` is one of `keys`, the matching one of `values`; elsewhere `otherwise`."""

    keys: np.ndarray
    values: np.ndarray
    otherwise: float = np.nan


@frozen(eq=False)
class Scaled(_OfBody):
    """`center` or `standardize`, by the mean and sd that `fitted` has on `plate`, whatever is set in `body`."""

    fitted: Expr
    plate: PlateKey
    by_sd: bool

    @property
    def elsewhere(self) -> tuple[Expr, ...]:
        return (self.fitted,)


@frozen(eq=False)
class _OfArguments(Expr):
    args: tuple[Expr, ...]

    @property
    def inline(self) -> tuple[Expr, ...]:
        return self.args

    def map(self, change: Callable[[Expr], Expr]) -> Self:
        return replace(self, args=tuple(map(change, self.args)))


@frozen(eq=False)
class Apply(_OfArguments):
    function: str
    __match_args__ = ("function", "args")

    @cached_property
    def constant(self) -> float | None:
        values = [arg.constant for arg in self.args]
        if None in values:
            return None
        with np.errstate(all="ignore"):
            return float(FUNCTIONS[self.function].apply(*map(np.float64, values)))


@frozen(eq=False)
class Items(_OfArguments):
    type: Type = field(default=Type.LIST, kw_only=True)


@frozen(eq=False)
class Dot(_OfArguments):
    """The entries of the unknown `name`, each times one of `args`, which are data."""

    name: str

    @cached_property
    def unknowns(self) -> frozenset[str]:
        return frozenset({self.name})


@frozen(eq=False)
class IndexMap(_OfArguments):
    """For each member, the position on `plate` that the subscripts `args` lead to, or -1.

    A row's site, last year, the away team and a level that a question picks are all index maps.
    """

    plate: PlateKey
    may_miss: bool = False
    """Whether a member that leads nowhere is passed over, as the first year is under a lag. Else it is an error."""
    is_written: bool = False
    """Whether the user wrote the index out, as in `z[site]` rather than `z`."""

    @cached_property
    def is_own(self) -> bool:
        """Whether each member of `plate` leads to itself."""
        names = self.plate.indices or (self.plate.owner,)
        return all(isinstance(arg, Column) and arg.name == name for arg, name in zip(self.args, names))

    @property
    def is_lag(self) -> bool:
        return any(isinstance(arg, Apply) and arg.function == "-" and arg.uses for arg in self.args)


@frozen(eq=False)
class _Indexed(Expr):
    at: IndexMap

    @property
    def inline(self) -> tuple[Expr, ...]:
        return (self.at,)

    def map(self, change: Callable[[Expr], Expr]) -> Self:
        return replace(self, at=cast(IndexMap, change(self.at)))


@frozen(eq=False)
class Ref(_Indexed):
    """An unknown."""

    name: str

    @cached_property
    def unknowns(self) -> frozenset[str]:
        return frozenset({self.name})


@frozen(eq=False)
class Smooth(_Indexed):
    """The unknown function `name` at the values `args`, for the group that `at` leads to."""

    args: tuple[Expr, ...]
    name: str
    parts: frozenset[str]
    """The hidden unknowns that hold it."""
    law: "Law"
    """By which it is drawn where it was not fitted. It is read at the group, and so is no part of this."""
    new_law: "Law | None" = None
    """That of a group that the fit does not have, if such a group is drawn. It is read at each member."""

    @property
    def inline(self) -> tuple[Expr, ...]:
        return (self.at, *self.args, self.new_law) if self.new_law else (self.at, *self.args)

    def map(self, change: Callable[[Expr], Expr]) -> Self:
        new_law = self.new_law and cast(Law, change(self.new_law))
        return replace(self, at=cast(IndexMap, change(self.at)), args=tuple(map(change, self.args)), new_law=new_law)

    @cached_property
    def unknowns(self) -> frozenset[str]:
        return self.parts.union(*(child.unknowns for child in self.children))

    @cached_property
    def is_random(self) -> bool:
        return self.new_law is not None or any(child.is_random for child in self.children)


@frozen(eq=False)
class Lookup(_Indexed):
    """`body`, evaluated on the plate that `at` leads to."""

    body: Expr

    @property
    def elsewhere(self) -> tuple[Expr, ...]:
        return (self.body,)


@frozen(eq=False)
class Reduce(Expr):
    """`body` over the members of `plate` that meet `condition`: one value for each member of `by`'s plate."""

    function: str
    body: Expr
    plate: PlateKey
    by: IndexMap
    condition: Expr | None = None
    is_written: bool = False
    """Whether the user named the data's plate with `over=`."""

    @property
    def elsewhere(self) -> tuple[Expr, ...]:
        return (self.body, self.by, self.condition) if self.condition else (self.body, self.by)


@frozen(eq=False)
class Law(Expr):
    """A distribution, with its arguments under the names by which they were given."""

    family: type[Family]
    arguments: Mapping[str, Expr]
    form: tuple[str, ...] | None = None
    fixed: Mapping[str, Any] = field(default_factory=dict)
    limits: Mapping[str, Expr] = field(default_factory=dict)
    """Where a simulation censors it. They are no part of its density, so no fit reads them."""

    @property
    def inline(self) -> tuple[Expr, ...]:
        return tuple(self.arguments.values())

    def map(self, change: Callable[[Expr], Expr]) -> Self:
        return replace(self, arguments={name: change(argument) for name, argument in self.arguments.items()})

    @property
    def inner(self) -> "Law":
        """The law that truncation, a scale or the like was applied to."""
        inner = self.arguments.get("dist")
        return inner.inner if isinstance(inner, Law) else self

    @property
    def is_censored(self) -> bool:
        """Whether some of its values may be known only as bounds: by Censored or by Between."""
        return any(issubclass(law.family, Censored) for law in laws_in(self, inline_only=True))

    @property
    def uncensored(self) -> "Law":
        """The law of a new observation, which needs none of the columns that mark censoring, nor its row's counts."""
        if self.family is Multinomial:
            return replace(self, arguments={name: self.arguments[name] for name in ("n", "trial")})
        if not isinstance(inner := self.arguments.get("dist"), Law):
            return self
        if issubclass(self.family, Censored):
            return inner
        return replace(self, arguments={**self.arguments, "dist": inner.uncensored})


@frozen(eq=False)
class Replicate(Expr):
    """A new observation of the outcome `name`. Those with the same `settings` are the same one."""

    name: str
    law: Law
    settings: str = ""
    pinned: frozenset[str] = frozenset()
    """The columns that its settings give one value in every row."""

    @property
    def inline(self) -> tuple[Expr, ...]:
        return (self.law,)

    def map(self, change: Callable[[Expr], Expr]) -> Self:
        return replace(self, law=cast(Law, change(self.law)))

    @cached_property
    def is_random(self) -> bool:
        return True


@frozen(eq=False)
class Expected(_OfBody):
    """The mean of the law `body` or, with a `value`, its chance of that."""

    value: float | None = None


@frozen(eq=False)
class Unseen(Expr):
    """An unknown at levels that the fit may not have. Where `ref` leads nowhere, it is drawn from `law`."""

    ref: Ref
    law: Law

    @property
    def inline(self) -> tuple[Expr, ...]:
        return self.ref, self.law

    def map(self, change: Callable[[Expr], Expr]) -> Self:
        return replace(self, ref=self.ref.map(change), law=cast(Law, change(self.law)))

    @cached_property
    def is_random(self) -> bool:
        return True


@frozen(eq=False)
class Relative(Unseen):
    """The same under Related, where it is drawn given the fitted levels. `row` is its position in the table."""

    row: Expr

    @property
    def inline(self) -> tuple[Expr, ...]:
        return self.ref, self.law, self.row

    def map(self, change: Callable[[Expr], Expr]) -> Self:
        return replace(super().map(change), row=change(self.row))


@frozen(eq=False)
class Ahead(Expr):
    """Stands for one step of the `Forecast` that it is part of."""

    @cached_property
    def is_random(self) -> bool:
        return True


@frozen(eq=False)
class Forecast(Expr):
    """A chain, carried on past its last step. The steps stand side by side, so a far one makes no deep tree."""

    ref: Ref
    steps: Mapping[Ahead, Unseen]
    """Of this chain and of those that it rests on, in the order in which they are drawn."""
    own: tuple[Ahead, ...]
    """Those that follow the last step of `ref`."""

    @property
    def inline(self) -> tuple[Expr, ...]:
        return self.ref, *self.steps.values()

    def map(self, change: Callable[[Expr], Expr]) -> Self:
        steps = {ahead: step.map(change) for ahead, step in self.steps.items()}
        return replace(self, ref=self.ref.map(change), steps=steps)


def apply(function: str, *args: Expr, **fields: Any) -> Apply:
    if FUNCTIONS[function].is_condition:
        fields.setdefault("type", Type.CONDITION)
    return Apply(args, function, **fields)


def combined(function: str, items: Sequence[Expr], origin: Origin | None = None) -> Expr:
    """`function` over all of `items`, by halves, so that a long list makes no deep tree."""
    if (half := len(items) // 2) == 0:
        return items[0]
    return apply(function, combined(function, items[:half]), combined(function, items[half:]), origin=origin)


def level_of(index: str) -> Column:
    return Column(index, As.LEVEL, type=Type.LABEL, like=index)


def own_map(plate: PlateKey) -> IndexMap:
    """The map from any member to its own member of `plate`."""
    if plate.indices or plate.is_single:
        return IndexMap(tuple(map(level_of, plate.indices)), plate, may_miss=plate.begins_late)
    way = {Of.ENTRIES: As.ENTRY, Of.GAPS: As.GAP}.get(plate.kind, As.ROW)
    return IndexMap((Column(plate.owner, way),), plate)


def unwrap(expr: Expr) -> Expr:
    while isinstance(expr, Named):
        expr = expr.body
    return expr


def walk(*roots: Expr, inline_only: bool = False) -> Iterator[Expr]:
    """Every node once, parents first."""
    stack, seen = list(reversed(roots)), set()
    while stack:
        if (node := stack.pop()) not in seen:
            seen.add(node)
            yield node
            stack += reversed(node.inline if inline_only else node.children)


def factors(product: Expr) -> list[Expr]:
    return _operands(product, ("*", "/"))


def terms(total: Expr) -> list[Expr]:
    return _operands(total, ("+", "-"))


def _operands(whole: Expr, operators: tuple[str, str]) -> list[Expr]:
    """Each once, with definitions written out."""
    found, waiting, seen = [], [whole], set()
    while waiting:
        if (node := unwrap(waiting.pop())) not in seen:
            seen.add(node)
            if isinstance(node, Apply) and node.function in operators:
                waiting += node.args
            else:
                found.append(node)
    return found


def laws_in(*roots: Expr, inline_only: bool = False) -> list[Law]:
    """Each law, before those that it wraps or mixes."""
    return [node for node in walk(*roots, inline_only=inline_only) if isinstance(node, Law)]


def columns_in(*roots: Expr) -> set[str]:
    """Every column that is read, on whatever plate."""
    return {node.name for node in walk(*roots) if isinstance(node, Column) and node.way not in (As.ENTRY, As.ROW)}
