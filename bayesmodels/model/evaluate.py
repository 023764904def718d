"""The one evaluator. Unknowns may be given as Symbols, or as arrays with a leading axis of draws."""

import zlib
from collections.abc import Callable, Mapping
from dataclasses import field, replace
from functools import partial
from typing import Any

import numpy as np

from bayesmodels import arrays
from bayesmodels.arrays import Array, broadcast, is_known, take
from bayesmodels.catalog import FUNCTIONS, REDUCTIONS, Family
from bayesmodels.catalog.domains import PROBABILITY, Chance
from bayesmodels.catalog.functions import AT_ZERO, COMPARISONS, ROUNDING, beside_zero, finite_quotient
from bayesmodels.catalog.joint import JointNormal
from bayesmodels.catalog.reductions import Groups
from bayesmodels.errors import InputError
from bayesmodels.model import expr as e
from bayesmodels.model.columns import Use
from bayesmodels.model.expr import Expr, Law
from bayesmodels.model.functions import function_values
from bayesmodels.model.integral import Integral, Variable
from bayesmodels.model.integration import integrate
from bayesmodels.model.new_levels import level_keys, level_ranks, subscripts_of
from bayesmodels.model.plate_set import Plates
from bayesmodels.model.plates import Plate
from bayesmodels.model.selection import Selection, select
from bayesmodels.records import frozen

type Values = Mapping[str, Array]

_NEVER = Chance.of(np.float64(0))


@frozen()
class Evaluator:
    """Gives an expression's value at each member of `plate`, along the last axis."""

    plates: Plates
    plate: Plate
    values: Values = field(default_factory=dict)
    seed: tuple[int, ...] = (0,)
    """For new observations and unseen levels."""
    draws: int = 1
    read_in_one_way: frozenset[str] = frozenset()
    """Unknowns whose unseen levels can be drawn directly, which is faster than by their ranks."""
    is_of_density: bool = False
    _memos: dict[Plate, dict[Expr, Any]] = field(default_factory=dict, repr=False)
    surfaces: dict[tuple[str, int, bytes], Any] = field(default_factory=dict, repr=False)
    """For each GP and group: the new points so far and their draws, on which further ones are conditioned."""

    def on(self, plate: Plate) -> "Evaluator":
        return replace(self, plate=plate)

    def __call__(self, expr: Expr) -> Any:
        if isinstance(expr, Law | e.Items):
            # A law's Chance refers to this evaluator. In the memo it would make a cycle, and keep large arrays alive.
            return self._evaluate(expr)
        memo = self.plate.computed if expr.is_data else self._memos.setdefault(self.plate, {})
        if expr not in memo:
            memo[expr] = self._evaluate(expr)
        return memo[expr]

    def at_members(self, expr: Expr) -> Array:
        """With one entry for each member, even if they are all the same."""
        return broadcast(self(expr), (self.plate.size,))

    def _evaluate(self, expr: Expr) -> Any:
        if expr.constant is not None:
            return np.float64(expr.constant)
        match expr:
            case e.Apply(function, (left, right)) if function in COMPARISONS and not expr.is_data:
                return FUNCTIONS[function].apply(self._without_rounding(left, right), self(right))
            case e.Apply(function, (first, *others)) if function in AT_ZERO and self._may_be_a_state(first):
                return beside_zero(function, self(first), *map(self, others))
            case e.Apply("/", (top, bottom)) if self._may_be_a_state(bottom):
                return finite_quotient(self(top), self(bottom))
            case e.Apply(function, args):
                return FUNCTIONS[function].apply(*[self(arg) for arg in args])
            case e.Named(body):
                return self(body)
            case e.Column(name, way):
                return self.plate.values(Use(name, way))
            case e.Ref(at, name):
                value = self._gather(self.values[name], at)
                # Recovered counts are stored in small integers, which would overflow.
                return value.astype(float, copy=False) if isinstance(value, np.ndarray) else value
            case e.IndexMap():
                return self.plates[expr.plate].locate(subscripts_of(self, expr))
            case e.Lookup(at, body):
                return self._gather(self.on(self.plates[at.plate])(body), at)
            case e.Recode():
                return _recoded(self(expr.body), expr)
            case e.Items(items):
                return [self(item) for item in items]
            case e.Dot(_, name):
                return arrays.combine(self.values[name], self._design(expr))
            case e.Scaled(body):
                centre, scale = self.scaling(expr)
                return (self(body) - centre) / scale
            case e.Reduce():
                return self._reduce(expr)
            case e.Replicate(name, law, settings):
                # The classes of a Multinomial are drawn together, under the name of the first.
                rng = self.rng(law.fixed.get("first", name), settings, self.plate.key.owner)
                return self(law).sample(rng, (self.draws, self.plate.size))
            case e.Expected(law, value):
                return self(law).expectation() if value is None else np.exp(self(law).log_density(np.float64(value)))
            case e.Smooth():
                return function_values(self, expr)
            case e.Relative():
                return self._relative(expr)
            case e.Unseen():
                return self._unseen(expr)
            case e.Forecast():
                return self._forecast(expr)
            case Integral():
                return self._integral(expr)
            case Variable():
                raise expr.unset()
            case Law():
                return self._law(expr)
        raise TypeError(expr)

    def _may_be_a_state(self, expr: Expr) -> bool:
        """In a compiled density, the states that are summed over are the only unknowns with values."""
        return self.is_of_density and any(is_known(self.values.get(name)) for name in expr.unknowns)

    def _without_rounding(self, left: Expr, right: Expr) -> Array:
        """`left`, made equal to `right` where only rounding parts them, as 0.4 - 0.3 and 0.1 on a grid of values."""
        value, other = self(left), self(right)
        is_computed = any(isinstance(e.unwrap(side), e.Apply | e.Lookup | e.Dot) for side in (left, right))
        if not (is_computed and is_known(value, other)):
            return value
        size = sum(np.abs(self(term)) for term in _terms(left, right))
        with np.errstate(invalid="ignore"):  # between two infinities
            return np.where(np.abs(value - other) < ROUNDING * size, other, value)

    def _gather(self, value: Array, at: e.IndexMap) -> Array:
        if at.plate.is_single or (at.is_own and self.plates[at.plate] is self.plate):
            return value
        positions = self(at)
        if is_known(value) and len(positions) and positions.min() < 0:
            return np.where(positions < 0, np.nan, take(value, positions))
        return take(value, np.maximum(positions, 0))

    def _law(self, law: Law) -> Family:
        if law.form:
            arguments = law.family.forms[law.form](**{name: self(arg) for name, arg in law.arguments.items()})
        else:
            arguments = {
                name: self.chance(arg) if law.family.parameters[name] is PROBABILITY else self(arg)
                for name, arg in law.arguments.items()
            }
        if issubclass(law.family, JointNormal):
            arguments["structure"] = self.plates.layouts[law.fixed["of"]].structure
        return law.family(**arguments, **law.fixed)

    def chance(self, expr: Expr, seen: dict[Expr, Chance] | None = None) -> Chance:
        """A probability whose logs are taken on the scale of its link, where they stay finite."""
        seen = {} if seen is None else seen
        if expr not in seen:
            seen[expr] = self._chance(expr, partial(self.chance, seen=seen))
        return seen[expr]

    def _chance(self, expr: Expr, chance: Callable[[Expr], Chance]) -> Chance:
        match expr:
            case e.Named(body):
                return chance(body)
            case e.Apply(function, (link,)) if logs := FUNCTIONS[function].logs:
                return Chance(lambda: self(expr), lambda: logs[0](self(link)), lambda: logs[1](self(link)))
            case e.Apply("where", (condition, then, otherwise)):
                return Chance.either(self(condition) != 0, chance(then), chance(otherwise))
            case e.Apply("-", (e.Const(1), other)):
                inner = chance(other)
                return Chance(lambda: self(expr), lambda: inner.log1m, lambda: inner.log)
            case e.Apply("*", (left, right)):
                for switch, other in ((left, right), (right, left)):
                    if switch.type is e.Type.CONDITION and _is_switch(on := self(switch)):
                        return Chance.either(on != 0, chance(other), _NEVER)
        return Chance.of(self(expr))

    def _integral(self, node: Integral) -> Array:
        """Once for each distinct member: a survey has many rows, but few distance bands."""
        singles = (
            part for part in e.walk(node, inline_only=True) if isinstance(part, e.Ref) and part.at.plate.is_single
        )
        # A stand-in for a chain's past is a single name with a value for each member.
        differs = node.is_random or any(arrays.shape_of(self(ref))[-1:] not in ((), (1,)) for ref in singles)
        plate, codes = (self.plate, None) if differs else self.plate.distinct(node.uses)
        leaves = {leaf: self.on(plate)(leaf) for leaf in node.leaves()}
        value = integrate(node, leaves, self.scaling, None if node.is_data else self.plates.rule)
        return value if codes is None else take(value, codes)

    def _design(self, dot: e.Dot) -> np.ndarray:
        if (key := ("design", dot)) not in self.plate.computed:
            rows = (np.atleast_1d(self(term)) for term in dot.args)
            self.plate.computed[key] = np.stack(np.broadcast_arrays(*rows))
        return self.plate.computed[key]

    def scaling(self, scaled: e.Scaled) -> tuple[float, float]:
        if taken_over := self.plates.columns.dataset.scalings.get(scaled.text):
            return taken_over
        plate, key = self.plates[scaled.plate], ("scaling", scaled.fitted, scaled.by_sd)
        if key not in plate.computed:
            fitted = self.on(plate).at_members(scaled.fitted)
            fitted = fitted[np.isfinite(fitted) & plate.is_given]
            if len(fitted) == 0 or (scaled.by_sd and np.ptp(fitted) == 0):
                raise self._cannot_scale(scaled)
            plate.computed[key] = fitted.mean(), fitted.std(ddof=1) if scaled.by_sd else 1.0
        return plate.computed[key]

    def _cannot_scale(self, scaled: e.Scaled) -> InputError:
        if simulated := sorted(e.columns_in(scaled) & self.plates.columns.dataset.stand_ins):
            what = f"`{simulated[0]}` is yet to be simulated, so it has no mean and sd to be scaled by."
            return scaled.error(what, f"Scale it by fixed numbers, as in ({scaled.fitted.text} - 10) / 2.")
        return scaled.error(f"`{scaled.fitted.text}` does not vary, so it cannot be scaled.", "Leave it out.")

    def selection(self, node: e.Reduce) -> Selection:
        computed = self.plates[node.plate].computed
        if (key := ("selection", node)) not in computed:
            computed[key] = select(node, self.plates, lambda expr, plate: self.on(plate).at_members(expr))
        return computed[key]

    def _reduce(self, node: e.Reduce) -> Array:
        selection = self.selection(node)

        def selected(expr: Expr) -> Array:
            if expr.is_random:  # drawn for every member, so that it is the same whichever are selected
                return self.on(self.plates[node.plate]).at_members(expr)[..., selection.members]
            return self.on(selection.plate).at_members(expr)

        holds = selected(node.condition) if node.condition and not node.condition.is_data else None
        groups = Groups(selection.groups, self.plates[node.by.plate].size, True if holds is None else holds != 0)
        values = selected(node.body)
        if isinstance(holds, np.ndarray) and np.isnan(holds).any():  # neither true nor false
            values = np.where(np.isnan(holds), np.nan, values)
        with np.errstate(invalid="ignore"):  # a level with nothing to reduce gets NaN, and no answer reads it
            result = REDUCTIONS[node.function](values, groups)
            if node.body.is_random and node.function in ("sum", "mean") and len(_terms(node.body)) > 1:
                # Differences of new counts can cancel exactly, as in mean(y() / n - y / n).
                size = REDUCTIONS[node.function](np.abs(values), groups)
                result = np.where(np.abs(result) < ROUNDING * size, 0.0, result)
        return result

    def rng(self, *identity: object) -> np.random.Generator:
        return np.random.default_rng([*self.seed, zlib.crc32(repr(identity).encode())])

    def steps_ahead(self, at: e.IndexMap) -> np.ndarray:
        """For each member, how far past the last step of its clock a chain's map leads."""
        columns = self.plates.columns
        clock, step = next(slot for slot in zip(at.plate.indices, at.args) if slot[0] in columns.clocks)
        return self.at_members(step) - (len(columns.labels(clock)) - 1)

    def _forecast(self, node: e.Forecast) -> Array:
        drawn: dict[Expr, Array] = {}
        for ahead, step in node.steps.items():
            drawn[ahead] = replace(self, _memos={self.plate: dict(drawn)})(step)
        result, distances = self(node.ref), self.steps_ahead(node.ref.at)
        for distance, ahead in enumerate(node.own, start=1):
            result = np.where(distances == distance, drawn[ahead], result)
        return result

    def _relative(self, node: e.Relative) -> Array:
        name, members = node.ref.name, np.flatnonzero(self.at_members(node.ref.at) < 0)
        law, rows = self(node.law).map(lambda array: take(array, members)), self.at_members(node.row)[members]
        result = np.array(self.at_members(node.ref), dtype=float)
        result[..., members] = law.of_relatives(self.values[name], rows, self.rng(name))
        return result

    def _unseen(self, node: e.Unseen) -> Array:
        at, fitted = node.ref.at, self(node.ref)
        if not len(members := np.flatnonzero(self.at_members(at) < 0)):
            return fitted
        subscripts = np.stack([self.at_members(subscript)[members] for subscript in at.args], axis=1)
        _, first, own = np.unique(subscripts, axis=0, return_index=True, return_inverse=True)
        law: Family = self(node.law).map(lambda array: take(array, members))
        rng = self.rng(node.ref.name, self.plate.key.owner)
        if node.ref.name not in self.read_in_one_way:
            # Seeded by its levels, so that it keeps its rank in the prior wherever one question mentions it.
            drawn = law.quantile(level_ranks(level_keys(self, at)[members], self.rng(node.ref.name), self.draws))
        elif all(np.array_equal(array, take(array, first[own]), equal_nan=True) for array in law.arrays()):
            drawn = law.map(lambda array: take(array, first)).sample(rng, (self.draws, len(first)))[:, own]
        else:
            drawn = law.quantile(rng.random((self.draws, len(first)))[:, own])
        result = np.array(broadcast(fitted, (self.draws, self.plate.size)), dtype=float)
        result[:, members] = drawn
        return result


def _recoded(keys: np.ndarray, node: e.Recode) -> np.ndarray:
    order = np.argsort(node.keys)
    positions = order[np.minimum(np.searchsorted(node.keys[order], keys), len(order) - 1)]
    recoded = np.where(node.keys[positions] == keys, node.values[positions], node.otherwise)
    return np.where(np.isnan(keys), np.nan, recoded)


def _terms(*sums: Expr) -> list[Expr]:
    """What they add up or take away. The rounding error of a sum is a share of these, however far they cancel."""
    terms, waiting, seen = [], list(sums), set()
    while waiting:
        if (node := e.unwrap(waiting.pop())) not in seen:
            seen.add(node)
            if isinstance(node, e.Apply) and node.function in ("+", "-", "negative", "abs"):
                waiting += node.args
            else:
                terms.append(node)
    return terms


def _is_switch(value: Array) -> bool:
    return is_known(value) and bool(np.all((value == 0) | (value == 1)))
